// Which of a Python package's native files it opens, and how much each matters.
#pragma once

#include "inspect/python/python_env.h"

namespace curig {

struct RoleEvidence {
  const std::set<std::string>& imported;  // files that an unguarded import reaches
  const std::string& named;               // a file that the user has asked about
  std::optional<int> gpu;
};

// In the order of loading. The catalog's list of essential files decides, where there is one.
// Otherwise a file is essential if an import is sure to load it, if it is called `_C` or after its
// package, or if it is the only one; the rest are then optional.
std::vector<NativeEntry> find_entries(Survey& survey, const PythonPackage& package,
                                      const RoleEvidence& evidence);

// libxgboost.so in xgboost, warp.so in warp, _torchaudio.so in torchaudio.
bool is_named_after_its_folder(const PythonPackage& package, const std::string& path);

}  // namespace curig
