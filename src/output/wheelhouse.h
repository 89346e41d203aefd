// A folder of wheels under their own names, with a PEP 503 index of them in simple/.
#pragma once

#include "fetch/materialize.h"
#include "output/environment.h"
#include "output/guard.h"

namespace curig {

// Adds to what is there, each file in one step. It changes nothing if a wheel or a page of the
// user's is in the way; a file that is no valid wheel is moved aside.
void fill_wheelhouse(const Guard& guard, const fs::path& folder, const std::vector<Stored>& wheels);

// Only if curig put it there.
void remove_from_wheelhouse(const fs::path& folder, const std::string& file_name);

// The variables that make pip and uv take these wheels from the folder. Find-links alone loses to
// an index, so `constrained` are also tied to their files by a constraints file.
Variables wheelhouse_variables(const Guard& guard, const fs::path& folder,
                               const std::vector<Artifact>& constrained, const Lookup& current);

}  // namespace curig
