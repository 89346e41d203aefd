// How the big Python frameworks reach CUDA, where their ELF files do not tell.
#pragma once

#include <span>
#include <string_view>

namespace curig {

// Lists are separated by spaces, and paths are below site-packages.
struct Framework {
  std::string_view name;
  std::string_view projects;  // `*` ends a prefix
  std::string_view folders;
  std::string_view gpu_build;  // what to install in place of a build without CUDA

  // Globs of the objects that using the GPU takes. Its others are plugins, which may be unusable.
  std::string_view core;
  // Of the packages that it opens by name, those that it cannot do without, and those that most
  // models need.
  std::string_view vital;
  std::string_view usual;
  // This object puts library names together at run time, so METADATA is the only list of them.
  std::string_view opens_declared;

  // It loads NVIDIA's wheels by path before anything else, if an __init__.py above the object
  // holds this text.
  std::string_view loads_wheels_first;
  bool falls_back_on_wheels = false;  // for a name that the loader does not find

  bool is_xla = false;  // it runs ptxas and reads libdevice
  bool compiles_with_headers = false;

  [[nodiscard]] bool has_project(std::string_view project) const;
};

std::span<const Framework> frameworks();

const Framework* framework_holding(std::string_view path);

}  // namespace curig
