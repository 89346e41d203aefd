// The Python strings of a module that Cython has compiled, among them the modules that it imports.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace curig {

// Since 3.2, Cython joins all those strings with nothing between them, and most often compresses
// the result. `constants` is the module's read-only data. The text is empty for an older Cython,
// which keeps each string by itself, and absent if it cannot be read. Other bytes may follow it.
std::optional<std::string> cython_string_table(std::string_view constants);

}  // namespace curig
