# The exports' fixed text is kept in files of its own language, and compiled in as strings.
foreach(name extension.bzl config.cmake)
  file(READ output/templates/${name} text_of_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS output/templates/${name})
endforeach()
set(bazel "${text_of_extension.bzl}")
set(cmake "${text_of_config.cmake}")
file(CONFIGURE OUTPUT templates.cc @ONLY CONTENT [[
#include "output/templates.h"
std::string_view curig::bazel_template() { return R"curig(@bazel@)curig"; }
std::string_view curig::cmake_template() { return R"curig(@cmake@)curig"; }
]])
target_sources(curig_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/templates.cc)
