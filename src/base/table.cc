#include "base/table.h"

namespace curig {

std::string table_text(std::vector<Strings> rows) {
  std::vector<size_t> widths;
  for (Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = replace_all(printable(row[i]), "\n", "\\n");
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace curig
