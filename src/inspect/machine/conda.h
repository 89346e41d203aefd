// What a conda environment records of its packages, in conda-meta/NAME-VERSION-BUILD.json.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string record;  // that file's path

  [[nodiscard]] std::string spec() const { return strf("{}={}={}", name, version, build); }
};

// Empty if `top` is no conda environment.
std::vector<CondaPackage> conda_packages(Survey& survey, const std::string& top);
std::optional<CondaPackage> conda_owner(Survey& survey, const std::string& top,
                                        const std::string& path);

}  // namespace curig
