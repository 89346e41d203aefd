// Copies a set from this machine into a prefix that outlives its sources.
//
// The pin may be the only copy that is left, so a family in it is replaced only when it is named;
// or, where nothing is named, when a place is, or a newer one is found; or when it will not do for
// the target. All else is carried over file by file, whether or not it can be loaded now.
#pragma once

#include "app/session.h"

namespace curig {

struct PinRequest {
  std::optional<fs::path> folder;  // absent: the user's, or for root the shared one
  Strings with;
  std::optional<std::string> for_target;
  std::optional<std::string> from;
  std::optional<Version> cuda;
  bool fetch = false;
};

struct PinReport {
  struct Package {
    std::string name;
    std::optional<Version> version;
    Strings files;  // where they came from
    uint64_t size = 0;
  };

  fs::path prefix;
  uint64_t cuda = 0;
  std::vector<Package> packages;
  Strings missing;
  bool lacks_required = false;
  bool changed = false;
};

PinReport pin(Session& session, const PinRequest& request);

}  // namespace curig
