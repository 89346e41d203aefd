// The compiled files of the user's own project, which was built in place and is in no wheel. Such a
// folder may hold millions of other files, so they are found by the imports and not by a walk.
#pragma once

#include "inspect/python/modules.h"

namespace curig {

struct OwnFile {
  std::string path;
  std::string top;         // the folder of the import path that holds it
  bool is_opened = false;  // by its path, where a module is imported
};

// `script` may be empty.
std::vector<OwnFile> own_files_of(Survey& survey, Modules& modules, const std::string& script,
                                  const std::vector<ImportStatement>& imports);

}  // namespace curig
