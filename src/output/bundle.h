// A folder that holds programs with all that they load, but for glibc and the driver.
//
//   bin/NAME       a launcher (launch/bin/launcher.cc)
//   libexec/NAME   the program, as it was
//   lib/           its libraries, as they were
#pragma once

#include "output/prefix_manifest.h"
#include "plan/planner.h"

namespace curig {

struct BundleParts {
  Strings programs;
  Strings plugins;
  std::string preferred_folder;  // for other libraries than CUDA's; may be empty
  std::string compat_folder;     // likewise
};

struct Bundle {
  PrefixManifest manifest;
  std::map<std::string, std::string> reasons;  // by path
};

bool is_left_to_the_host(std::string_view library);

// The files that curig itself adds are written to `scratch`.
Bundle make_bundle(Survey& survey, const BundleParts& request, const Plan& plan,
                   const fs::path& scratch);

}  // namespace curig
