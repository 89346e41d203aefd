// Keeps wheels for pip and uv in a wheelhouse, and installs them.
#pragma once

#include "app/session.h"
#include "output/environment.h"

namespace curig {

struct WheelsRequest {
  Strings sources;                 // none: curig.lock
  std::optional<fs::path> folder;  // absent: in the store
  std::optional<std::string> python;
  std::optional<fs::path> lock_file;
  std::optional<Version> cuda;
  bool all = false;
  bool install = false;
  bool wants_variables = false;
  bool no_constraints = false;
  bool best_effort = false;
};

struct WheelsReport {
  struct Wheel {
    Artifact artifact;
    bool fetched = false;
  };

  fs::path folder;
  std::vector<Wheel> wheels;
  uint64_t fetched_bytes = 0;
  size_t installed = 0;
  size_t repaired = 0;
  Variables variables;
  Duration took{};
};

// Absent if it failed, and `best_effort` made that a warning.
std::optional<WheelsReport> keep_wheels(Session& session, const WheelsRequest& request);

}  // namespace curig
