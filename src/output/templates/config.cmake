# find_package(curig CONFIG) gives curig::NAME for each package and each library, curig_PREFIX,
# and curig_install_runtime().
cmake_policy(PUSH)
cmake_policy(VERSION 3.18)

set(curig_PREFIX "${CMAKE_CURRENT_LIST_DIR}/prefix")
if(NOT DEFINED CUDAToolkit_ROOT)
  set(CUDAToolkit_ROOT "${curig_PREFIX}")
endif()

# _curig_target(NAME FILE [NEEDS...]); FILE is empty for a package that only gathers others.
function(_curig_target name file)
  if(TARGET curig::${name})
    return()
  elseif(file STREQUAL "")
    add_library(curig::${name} INTERFACE IMPORTED)
  elseif(file MATCHES "\\.a$")
    add_library(curig::${name} STATIC IMPORTED)
    target_link_libraries(curig::${name} INTERFACE ${CMAKE_DL_LIBS} pthread rt)
  else()
    add_library(curig::${name} SHARED IMPORTED)
    # NVRTC has no run path to its builtins, and a DT_RPATH, unlike a DT_RUNPATH, is passed down.
    target_link_options(curig::${name} INTERFACE "$<HOST_LINK:LINKER:--disable-new-dtags>")
  endif()
  if(NOT file STREQUAL "")
    set_target_properties(curig::${name} PROPERTIES IMPORTED_LOCATION "${curig_PREFIX}/${file}")
  endif()
  foreach(folder include include/cccl)
    if(IS_DIRECTORY "${curig_PREFIX}/${folder}")
      target_include_directories(curig::${name} INTERFACE "${curig_PREFIX}/${folder}")
    endif()
  endforeach()
  list(TRANSFORM ARGN PREPEND curig::)
  set_property(TARGET curig::${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${ARGN})
endfunction()

# curig_install_runtime([DESTINATION lib] [TARGETS program...])
# Installs the shared libraries and their licences. The programs, which are to be installed one
# folder below the top, as in bin/, get a run path to them.
function(curig_install_runtime)
  cmake_parse_arguments(PARSE_ARGV 0 ARG "" DESTINATION TARGETS)
  if(NOT ARG_DESTINATION)
    set(ARG_DESTINATION lib)
  endif()
  set(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/prefix")
  install(DIRECTORY "${prefix}/lib/" DESTINATION "${ARG_DESTINATION}"
          FILES_MATCHING REGEX "\\.so(\\.[0-9]+)*$" PATTERN stubs EXCLUDE)
  install(DIRECTORY "${prefix}/licenses" DESTINATION share/curig OPTIONAL)
  if(ARG_TARGETS)
    set_property(TARGET ${ARG_TARGETS} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${ARG_DESTINATION}")
  endif()
endfunction()

cmake_policy(POP)
