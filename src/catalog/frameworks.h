// Finding a framework's row.
#pragma once

#include "catalog/facts.h"

namespace curig {

// Whether one of a row's list of patterns matches.
bool matches_any(std::string_view globs, std::string_view text);

const Framework* framework_of_project(std::string_view project);
const Framework* framework_holding(std::string_view path);  // from site-packages

}  // namespace curig
