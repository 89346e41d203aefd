// What `sync` and `run` share: lock if needed, fetch, slice, and write the prefix.
#pragma once

#include "cli/workspace.h"
#include "emit/unpacked.h"

namespace curig {

struct SyncRequest {
  fs::path prefix;
  Platform platform;
  std::optional<bool> only_runtime;  // absent: as the prefix was last synced
  std::optional<bool> copy;
};

struct SyncReport {
  struct Package {
    Artifact artifact;
    bool fetched = false;
  };
  std::vector<Package> packages;
  uint64_t fetched_bytes = 0;
  bool changed = false;
};

SyncReport sync_project(const Options& options, Project& project, const SyncRequest& request,
                        Terminal& terminal);

void lock_if_stale(const Options& options, Project& project, Workspace& workspace);

// The first half of a sync, for those who write something other than a prefix.
std::vector<Unpacked> unpack_project(const Project& project, const Platform& platform,
                                     bool only_runtime, Fetcher& fetcher);

// Keeps gc from what a prefix was made of, as a sync does.
void mark_prefix_used(const fs::path& prefix);

// The closing line.
std::string describe(const SyncReport& report, const std::string& where,
                     std::chrono::duration<double> took);

}  // namespace curig
