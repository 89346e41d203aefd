// The variables that put a program on a prefix, and how each shell spells them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/format.h"

namespace curig {

using Variables = std::vector<std::pair<std::string, std::string>>;
using Lookup = std::function<std::optional<std::string>(const char*)>;

// Whole values, with the prefix first and the current ones after it. Applying them twice is the
// same as once.
Variables prefix_variables(const fs::path& prefix, const Lookup& current);

std::string put_first(const std::string& folder, const std::string& list);

// Throws a usage error if the loader would misread this folder's name.
void require_searchable(const fs::path& folder);

enum class Shell { posix, fish, csh };

std::optional<Shell> shell_named(std::string_view name);  // a name or a path
std::string print_exports(const Variables& variables, Shell shell);

}  // namespace curig
