# libcurig and libcurig_fetch, shared and static, and the files that let other builds find them.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

target_include_directories(curig_frontends_capi PUBLIC ${PROJECT_SOURCE_DIR}/include)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/frontends/capi/exports.map)

# curig_library(NAME MODULE...) defines NAME_shared and NAME_static. 
function(curig_library name)
  foreach(module ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:${module}>)
  endforeach()
  add_library(${name}_shared SHARED ${objects})
  add_library(${name}_static STATIC ${objects})
  target_link_options(${name}_shared PRIVATE -Wl,--version-script=${exports})
  if(NOT CURIG_SANITIZE) # a sanitizer's functions come from the program
    target_link_options(${name}_shared PRIVATE -Wl,-z,defs)
  endif()
  target_link_libraries(${name}_shared PRIVATE ${CMAKE_DL_LIBS} pthread)
  target_link_libraries(${name}_static INTERFACE stdc++ m ${CMAKE_DL_LIBS} pthread)
  set_target_properties(${name}_shared PROPERTIES EXPORT_NAME lib${name} LINK_DEPENDS ${exports})
  set_target_properties(${name}_static PROPERTIES EXPORT_NAME lib${name}_static)
  foreach(target ${name}_shared ${name}_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE CXX
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  endforeach()
  if(SKBUILD)
    # A wheel cannot hold links.
    set_target_properties(${name}_shared PROPERTIES SUFFIX .so.1)
    install(TARGETS ${name}_shared LIBRARY DESTINATION curig)
  else()
    set_target_properties(${name}_shared PROPERTIES SOVERSION 1)
    install(TARGETS ${name}_shared ${name}_static EXPORT libcurig
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(FILES ${PROJECT_SOURCE_DIR}/include/${name}.h TYPE INCLUDE)
  endif()
endfunction()

set(fetch_needs archive isal lzma zstd bz2 crypto)
set(inflater dep::isal)
if(NOT CURIG_isal_LIBRARY MATCHES "\\.a$") # see frontends/capi/fetch/optional_isal.cc
  target_compile_definitions(curig_frontends_capi_fetch PRIVATE CURIG_OPTIONAL_ISAL)
  list(TRANSFORM fetch_needs REPLACE isal z)
  set(inflater z)
endif()
curig_library(curig ${curig_frontends_capi_closure})
curig_library(curig_fetch ${curig_frontends_capi_fetch_closure})
target_link_libraries(curig_fetch_shared PRIVATE
  dep::libarchive ${inflater} dep::lzma dep::zstd dep::bz2 dep::curl dep::crypto)
target_link_options(curig_fetch_shared PRIVATE -Wl,--exclude-libs,ALL
  -Wl,--wrap=stdin,--wrap=stdout,--wrap=stderr) # see frontends/capi/fetch/bz2_streams.cc
if(CURIG_STATIC_CURL)
  list(PREPEND fetch_needs curl ssl)
  list(APPEND fetch_needs z)
endif()
target_link_libraries(curig_fetch_static INTERFACE ${fetch_needs})
if(SKBUILD)
  return()
endif()

# The package is `libcurig`, since `curig` is the one that `curig export cmake` writes.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/libcurig)
install(EXPORT libcurig NAMESPACE curig:: FILE libcurigConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(libcurigConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libcurigConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(curig_pkg_config name description)
  list(TRANSFORM ARGN PREPEND -l)
  list(JOIN ARGN " " needs)
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_include@

Name: @name@
Description: @description@ one coherent set of NVIDIA's CUDA libraries
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -l@name@
Libs.private: @needs@
]])
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
curig_pkg_config(curig "Finds and loads" stdc++ m dl pthread)
curig_pkg_config(curig_fetch "Fetches, finds and loads" ${fetch_needs} stdc++ m dl pthread)
