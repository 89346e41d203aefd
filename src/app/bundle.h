// Makes a movable folder of programs and the libraries that they need, and checks it with doctor.
#pragma once

#include "app/session.h"
#include "output/bundle.h"

namespace curig {

struct BundleRequest {
  Strings programs;
  fs::path output;
  Strings with;  // packages and plugins
  std::optional<Version> cuda;
  bool compat = false;
  bool locked = false;
};

struct BundleReport {
  fs::path folder;
  Bundle bundle;
};

BundleReport bundle(Session& session, const BundleRequest& request);

}  // namespace curig
