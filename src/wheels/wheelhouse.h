// A folder of wheels under their own names, with a PEP 503 index of them in simple/.
#pragma once

#include "emit/environment.h"
#include "store/store.h"
#include "wheels/sources.h"

namespace curig {

struct HeldWheel {
  ChosenWheel wheel;
  Entry entry;
};

// Adds to what is there. A file of the same name is replaced in one step.
void fill_wheelhouse(const fs::path& folder, const std::vector<HeldWheel>& wheels);

// The variables that make pip and uv take these wheels from the folder. Find-links alone loses to
// an index, so `constrained` are also tied to their files by a constraints file, in `lists`.
Variables wheelhouse_variables(const fs::path& folder, const fs::path& lists,
                               const std::vector<const ChosenWheel*>& constrained,
                               const Lookup& current);

}  // namespace curig
