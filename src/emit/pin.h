// A prefix made of copies of libraries that are on this machine.
#pragma once

#include "emit/prefix_manifest.h"
#include "plan/planner.h"

namespace curig {

bool is_pin(const PrefixManifest& manifest);

// Reads each file once, for its checksum.
PrefixManifest pin_manifest(Survey& survey, const Plan& plan, const Platform& platform);

}  // namespace curig
