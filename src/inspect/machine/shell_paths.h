// What a start script does to the search paths, read without running it.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

// `$NAME`, `${NAME}`, `${NAME:+text}` and `${NAME:-text}`, and a `~` at the start.
std::string expand_variables(std::string_view text, const Environment& variables);

// Applies each assignment to PATH, LD_LIBRARY_PATH or PYTHONPATH, and each virtualenv's `activate`.
// One under a condition counts too, and one that takes a command's output does not.
void set_paths_as_shell(std::string_view script, Environment& variables);

}  // namespace curig
