# libcurig, shared and static, and the files that let other builds find it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

target_include_directories(curig_capi PRIVATE ${PROJECT_SOURCE_DIR}/include)
foreach(module base launch elf pyenv catalog host plan doctor capi)
  list(APPEND objects $<TARGET_OBJECTS:curig_${module}>)
endforeach()

add_library(curig_shared SHARED ${objects})
add_library(curig_static STATIC ${objects})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
target_link_options(curig_shared PRIVATE -Wl,--version-script=${exports})
target_link_libraries(curig_shared PRIVATE ${CMAKE_DL_LIBS} pthread)
target_link_libraries(curig_static INTERFACE stdc++ m ${CMAKE_DL_LIBS} pthread)
set_target_properties(curig_shared PROPERTIES EXPORT_NAME libcurig LINK_DEPENDS ${exports})
set_target_properties(curig_static PROPERTIES EXPORT_NAME libcurig_static)
foreach(target curig_shared curig_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME curig LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

if(SKBUILD)
  # A wheel cannot hold links.
  set_target_properties(curig_shared PROPERTIES SUFFIX .so.1)
  install(TARGETS curig_shared LIBRARY DESTINATION curig)
  return()
endif()

set_target_properties(curig_shared PROPERTIES SOVERSION 1)
install(TARGETS curig_shared curig_static EXPORT libcurig INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/include/curig.h TYPE INCLUDE)

# The package is `libcurig`, since `curig` is the one that `curig export cmake` writes.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/libcurig)
install(EXPORT libcurig NAMESPACE curig:: FILE libcurigConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(libcurigConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libcurigConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT curig.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_include@

Name: curig
Description: Finds and loads one coherent set of NVIDIA's CUDA libraries
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lcurig
Libs.private: -lstdc++ -lm -ldl -lpthread
]])
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/curig.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
