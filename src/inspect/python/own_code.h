// The user's own project, which is in no wheel. Its folder may hold millions of other files, so
// what matters is found by the imports and not by a walk.
#pragma once

#include "inspect/python/modules.h"

namespace curig {

struct OwnCode {
  struct File {
    std::string path;
    std::string top;         // the folder of the import path that holds it
    bool is_opened = false;  // by its path, where a module is imported
  };
  // A CUDA extension of a setup.py that is imported, and is not there or has no CUDA in it.
  struct Unbuilt {
    std::string module;
    std::string folder;
    bool is_sure = false;
    bool is_for_cpus = false;
  };
  // A source that has its framework compile CUDA code as it runs.
  struct Compiling {
    std::string path;
    bool is_sure = false;
  };

  std::vector<File> files;
  std::vector<Unbuilt> unbuilt;
  std::vector<Compiling> compiling;
  // What the script is sure to open: a path that leads nowhere, or the bare name of a file beside
  // it.
  Strings unopened;
};

// `script` may be empty. With no `imports`, it has only the unbuilt extensions of `sites`.
OwnCode read_own_code(Survey& survey, Modules& modules, const Strings& sites,
                      const std::string& script,
                      const std::optional<std::vector<ImportStatement>>& imports);

}  // namespace curig
