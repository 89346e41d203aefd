#pragma once

#include "output/unpacked.h"

namespace curig {

// curigConfig.cmake, for a prefix in the folder `prefix` beside it.
std::string cmake_config(const Lock& lock, const std::vector<Unpacked>& packages);

}  // namespace curig
