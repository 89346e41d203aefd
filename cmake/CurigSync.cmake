# curig_sync([PROJECT folder])
#
# Syncs the project's locked set into the build folder while CMake configures, and finds it as the
# package `curig`. It runs again when curig.toml or curig.lock changes. Called before
# enable_language(CUDA), it also chooses the set's nvcc. Copy this file into your project.
macro(curig_sync)
  _curig_export(${ARGN})
  set(curig_DIR "${CMAKE_CURRENT_BINARY_DIR}/curig")
  find_package(curig CONFIG REQUIRED)
  if(NOT DEFINED CMAKE_CUDA_COMPILER AND EXISTS "${curig_PREFIX}/bin/nvcc")
    set(CMAKE_CUDA_COMPILER "${curig_PREFIX}/bin/nvcc")
  endif()
endmacro()

function(_curig_export)
  cmake_parse_arguments(PARSE_ARGV 0 ARG "" PROJECT "")
  get_filename_component(project "${ARG_PROJECT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
  find_program(CURIG_COMMAND curig REQUIRED)
  execute_process(
    COMMAND "${CURIG_COMMAND}" export cmake --locked --project "${project}"
            -o "${CMAKE_CURRENT_BINARY_DIR}/curig"
    COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               "${project}/curig.toml" "${project}/curig.lock")
endfunction()
