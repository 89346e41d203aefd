// From curig.toml to curig.lock.
#pragma once

#include "app/project.h"

namespace curig {

struct LockRequest {
  bool upgrade = false;
  bool check = false;  // only fail if it is stale
};

Lock lock(Session& session, const LockRequest& request);

// Resolves the project's config, then writes the lock, and `new_text` as curig.toml if given.
// Nothing is written unless all of it succeeds. The caller holds the folder's lock.
void write_lock(Session& session, Project& project, Fetcher& fetcher, bool upgrade = false,
                const std::optional<std::string>& new_text = {});

// With `locked`, a stale lock is an error.
void lock_if_stale(Session& session, Project& project, Fetcher& fetcher, bool locked);

}  // namespace curig
