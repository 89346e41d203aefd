// Sets that are fetched for `run` and `pin`, outside any project. Each is a small project of its
// own in the store, named by what was asked for, so that asking again needs no network.
#pragma once

#include "cli/syncer.h"
#include "plan/planner.h"
#include "project/config_edit.h"

namespace curig {

struct SideRequest {
  Strings packages;         // PKG[@VERSION]
  uint64_t cuda_major = 0;  // where neither --cuda nor the project says; 0 for any
  Driver driver;            // the release must suit it and its GPUs
};

// On top of `base`, if there is one. Returns the prefix.
fs::path sync_side_set(const Options& options, const std::optional<Project>& base,
                       const SideRequest& request, Terminal& terminal);

// Keeps packages that were named without a version below the release that dropped these GPUs.
void cap_for_gpus(Edit& edit, const std::vector<Gpu>& gpus, Terminal& terminal);

Place side_set_place(const fs::path& prefix);
Places side_set_places(Survey& survey);

// What would fill the plan's gaps of at least this necessity.
Strings packages_for_gaps(Survey& survey, const Plan& plan, Necessity at_least);

// The newest release, up to the driver's own, that supports each of its GPUs.
std::optional<Version> release_for(const Driver& driver, uint64_t cuda_major, Source source,
                                   Fetcher& fetcher);

// The driver that works on this machine, if one does.
Driver working_driver();

}  // namespace curig
