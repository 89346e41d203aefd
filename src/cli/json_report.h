// What --json prints. Fields may be added within a schema, but never renamed or removed.
#pragma once

#include "cli/syncer.h"
#include "emit/environment.h"
#include "plan/inventory.h"
#include "plan/planner.h"
#include "ship/bundle.h"
#include "store/upkeep.h"
#include "wheels/wheelhouse.h"

namespace curig {

std::string lock_json(const Lock& lock);
std::string sync_json(const SyncRequest& request, const SyncReport& sync);
std::string env_json(const Variables& variables);
std::string list_json(const std::vector<Install>& installs);
std::string pin_json(const fs::path& prefix, const Plan& plan, const Strings& missing,
                     bool changed);
std::string wheels_json(const fs::path& folder, const std::vector<HeldWheel>& wheels,
                        const Strings& fetched, const Variables& variables);
// Each outcome is a file's name, its sha256 and what became of it.
std::string cache_push_json(const std::string& remote, const std::vector<Strings>& outcomes);
std::string bundle_json(const fs::path& folder, const Bundle& bundle);
std::string export_json(const std::string& format, const fs::path& path);
std::string cache_dir_json(const fs::path& root);
std::string cache_list_json(const fs::path& root, const std::vector<EntryInfo>& entries);
std::string cache_verify_json(size_t checked, const std::vector<Damage>& damages);
std::string cache_gc_json(const Collected& collected, bool dry_run);

}  // namespace curig
