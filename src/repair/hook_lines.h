// What a variable would have done for a package, as lines for the import hook.
#pragma once

#include "repair/trial.h"

namespace curig {

// Loads each library that a package gets in `wanted` and not in `plain`, leaves first.
HookLines loads_for(const Diagnosis& wanted, const Diagnosis& plain);

// Adds the hook's three files, which it writes in `folder`.
void add_hook(Changes& changes, const HookLines& lines, const fs::path& folder);

std::string_view hook_script();

}  // namespace curig
