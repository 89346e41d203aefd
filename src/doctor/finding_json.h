#pragma once

#include <nlohmann/json.hpp>

#include "doctor/finding.h"

namespace curig {

nlohmann::ordered_json findings_json(const Findings& findings);

}  // namespace curig
