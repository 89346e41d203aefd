// From a lock to a prefix: fetch, slice and write.
#pragma once

#include "commands/project/environment_cuda.h"
#include "commands/session/project.h"
#include "packages/store/uses.h"
#include "write/prefix/prefix.h"
#include "write/slicer/unpacked.h"

namespace curig {

struct SyncRequest {
  std::optional<fs::path> target;    // absent: the project's own prefix
  std::optional<Platform> platform;  // absent: this machine's
  std::optional<bool> only_runtime;  // absent: as the prefix was last synced
  std::optional<bool> copy;          // likewise
  bool locked = false;
  bool no_cache = false;
  Strays strays = Strays::set_aside;
  const EnvironmentCuda* borrowed = nullptr;
};

struct SyncReport {
  struct Package {
    Artifact artifact;
    bool fetched = false;
  };

  fs::path prefix;
  Platform platform;
  std::vector<Package> packages;
  uint64_t fetched_bytes = 0;
  bool changed = false;
  Duration took{};

  [[nodiscard]] Strings fetched() const;  // the sha256 of each package that was downloaded
  [[nodiscard]] std::string summary(const std::string& where) const;
};

// Locks first, if the lock is stale.
SyncReport sync(Session& session, Project& project, const SyncRequest& request);
// For a project whose lock is fresh, with a fetcher that may have been used to make it.
SyncReport sync_locked(Session& session, const Project& project, const SyncRequest& request,
                       Fetcher& fetcher);

// What to do where a package lacks a part that its user would expect, such as the compiler.
enum class Gaps { warn, ignore };

// The first half of a sync, for those who write something other than a prefix.
std::vector<Unpacked> unpack_project(const Project& project, const Platform& platform,
                                     bool only_runtime, Fetcher& fetcher, Gaps gaps = Gaps::warn);

// Absent for a runtime.
std::optional<ToolkitFacts> toolkit_facts(const Project& project, const Platform& platform,
                                          bool only_runtime);

// The lock's artifacts for one platform, each with its address.
std::vector<Artifact> artifacts_of(const Project& project, const Platform& platform);

// Whether a prefix was made from the project as it is now.
bool is_made_from(const PrefixManifest& manifest, const Project& project);

StoreUse use_of(const Project& project);  // all that its lock names

}  // namespace curig
