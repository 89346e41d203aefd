// What `run` points a program at: a folder of links to the set, and the auditor that enforces it.
#pragma once

#include <map>

#include "emit/environment.h"

namespace curig {

using RunLinks = std::map<std::string, std::string>;  // a library's name, and its absolute path

// Named by its content, so it is made once and never changed. It lies in the store, or else in the
// temporary folder where the store cannot be written or run from.
fs::path make_run_folder(const RunLinks& links, const std::optional<fs::path>& store);

// LD_AUDIT with this folder's auditor in place of any that an outer `curig run` has set.
std::string audit_list(const fs::path& run_folder, const Lookup& current);

}  // namespace curig
