// Folders that no loader searches, and in which people's libraries often are.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

struct StrayFolder {
  std::string path;
  std::string mistake;  // that has kept it off the search path, if one shows
  bool comes_with_activation = false;
};

// `environment` is the top of the target's Python environment, or empty.
std::vector<StrayFolder> find_stray_folders(Survey& survey, const std::string& environment);

}  // namespace curig
