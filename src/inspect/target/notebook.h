#pragma once

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"

namespace curig {

// The Python in each of a Jupyter notebook's cells. Jupyter runs each cell alone, so an error in
// one hides nothing of the others. Outputs are skipped as they are read, whatever their size.
Strings cells_of_notebook(const Bytes& file, const std::string& path);

}  // namespace curig
