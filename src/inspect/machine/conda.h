// What a conda environment records of its packages, in conda-meta/NAME-VERSION-BUILD.json.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

// One package held all of the toolkit's libraries until CUDA 12.
inline constexpr std::string_view kCondaToolkit = "cudatoolkit";

struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string record;  // that file's path

  [[nodiscard]] std::string spec() const { return strf("{}={}={}", name, version, build); }
};

struct CondaRecord {
  Strings files;         // from the environment's top
  Strings dependencies;  // their names
  std::string unpacked;  // its folder in conda's cache of packages
};

// One of NVIDIA's, one that depends on those, or a build for one CUDA release. Others, such as UCX,
// have a plugin for CUDA that most of their users never load.
struct CondaGpuPackage {
  CondaPackage package;
  CondaRecord record;
  bool is_nvidias = false;
};

// Empty if `top` is no conda environment.
std::vector<CondaPackage> conda_packages(Survey& survey, const std::string& top);
std::optional<CondaPackage> conda_owner(Survey& survey, const std::string& top,
                                        const std::string& path);
std::vector<CondaGpuPackage> conda_gpu_packages(Survey& survey, const std::string& top);
// Empty if the text is no such record.
CondaRecord parse_conda_record(const std::string& text);
CudaMajor cuda_of_conda(Survey& survey, const std::string& top);

}  // namespace curig
