#pragma once

#include "base/text.h"

namespace curig {

// Columns two spaces apart, with each cell escaped for a terminal and kept on one line.
std::string table_text(std::vector<Strings> rows);

}  // namespace curig
