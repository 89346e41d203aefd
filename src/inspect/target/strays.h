// Folders that no loader searches, and in which people's libraries often are.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

struct StrayFolder {
  std::string path;
  std::string mistake;  // that has kept it off the search path, if one shows
};

std::vector<StrayFolder> find_stray_folders(Survey& survey);

}  // namespace curig
