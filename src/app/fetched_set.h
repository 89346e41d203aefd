// Sets that are fetched for `run` and `pin`, outside any project. Each is a lock and a prefix in
// the store, named by what was asked for, so that asking again needs no network.
#pragma once

#include "app/borrowed.h"
#include "app/project.h"
#include "plan/planner.h"
#include "prefix/prefix.h"

namespace curig {

struct SetRequest {
  Strings packages;  // PKG[@VERSION]
  std::optional<Version> cuda;
  uint64_t cuda_major = 0;     // where neither `cuda` nor the project says; 0 for any
  Driver driver;               // the release must suit it and its GPUs
  bool is_for_builds = false;  // so it has what its headers include
  std::optional<Borrowed> borrowed;
};

struct FetchedSet {
  fs::path prefix;
  File hold;  // keeps gc away
};

// Makes the folder of a set, and keeps gc from it.
File hold_set(const fs::path& folder);

// On top of `base`, if there is one.
FetchedSet fetch_set(Session& session, const std::optional<Project>& base,
                     const SetRequest& request);

// The prefix of the release that the project is at. Only the default one takes .curig over, so that
// the jobs of a matrix can run side by side.
FetchedSet sync_release(Session& session, Project& project, bool locked, Strays strays);

Places fetched_places(Session& session, Survey& survey);

// If the place is a fetched set, marks its packages as used and holds it.
File use_place(Session& session, const Place& place);

// The folders of those that have this package. gc removes one only if it has nothing of a user's.
std::vector<fs::path> sets_with(const Store& store, const std::string& sha256);
void remove_set(const fs::path& folder);

}  // namespace curig
