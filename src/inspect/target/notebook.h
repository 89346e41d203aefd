#pragma once

#include "base/bytes.h"
#include "base/file.h"
#include "inspect/machine/survey.h"

namespace curig {

struct Notebook {
  Strings cells;       // the Python of each; Jupyter runs it alone, so an error hides no other
  std::string kernel;  // its name
};

// Outputs are skipped as they are read, whatever their size.
Notebook read_notebook(const Bytes& file, const std::string& path);

// The Python that the user has registered under this name. Jupyter's own kernel has none, since it
// is the Python that runs Jupyter.
std::optional<std::string> python_of_kernel(Survey& survey, const std::string& kernel);

}  // namespace curig
