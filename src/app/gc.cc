// The store's upkeep: list, verify and gc.
#include <unistd.h>

#include <algorithm>

#include "app/cache.h"
#include "app/fetched_set.h"
#include "output/run_folder.h"
#include "output/wheelhouse.h"
#include "store/holds.h"

namespace curig {
namespace {

bool is_closed(const Store& store) {
  return ::access(store.area(StoreArea::entries).c_str(), W_OK) != 0 && errno != ENOENT;
}

// Sets and the wheelhouse would keep the entry's files on the disk.
bool release(const Store& store, const EntryInfo& entry, RunningPrograms& programs, bool dry_run) {
  std::vector<File> claims;
  for (const fs::path& set : sets_with(store, entry.sha256)) {
    if (!claims.emplace_back(programs.try_claim(set))) return false;
  }
  if (dry_run) return true;
  for (const File& claim : claims) remove_set(claim.path());
  remove_from_wheelhouse(store.area(StoreArea::wheelhouse), entry.file_name);
  return true;
}

void remove_old_runs(const Store& store, std::chrono::seconds age, RunningPrograms& programs) {
  for (const std::string& name : list_folder(store.area(StoreArea::runs))) {
    const fs::path folder = store.area(StoreArea::runs) / name;
    const auto status = link_status(folder);
    if (!is_hex(name, 32) || !status || std::time(nullptr) - status->st_mtime <= age.count())
      continue;
    if (const File claim = programs.try_claim(folder)) remove_run_folder(folder);
  }
}

}  // namespace

std::vector<EntryInfo> list_store(Session& session) {
  std::vector<EntryInfo> entries;
  for (const Store* store : session.store().with_overflow()) {
    for (EntryInfo& entry : list_entries(*store)) entries.push_back(std::move(entry));
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.file_name < b.file_name; });
  return entries;
}

VerifyReport verify_store(Session& session) {
  VerifyReport report;
  for (Store* store : session.store().with_overflow()) {
    const std::vector<EntryInfo> entries = list_entries(*store);
    for (Damage& damage : verify_entries(*store, entries)) {
      report.is_mended = report.is_mended && !is_closed(*store);
      report.damages.push_back(std::move(damage));
    }
    report.entries.insert(report.entries.end(), entries.begin(), entries.end());
  }
  return report;
}

Collected gc(Session& session, const GcRequest& request) {
  // Of a store that cannot be written, only the overflow can be collected.
  Store& target =
      is_closed(session.store()) ? *session.store().with_overflow().back() : session.store();
  RunningPrograms programs(target.root());
  Collection collection{request.max_size, request.older_than, request.dry_run};
  if (!request.max_size && !request.older_than) collection.older_than = Collection::kUsualAge;
  collection.release = [&](const EntryInfo& entry) {
    return release(target, entry, programs, request.dry_run);
  };
  Collected collected = collect(target, collection);
  if (!request.dry_run) remove_old_runs(target, collection.leftovers_age(), programs);
  return collected;
}

}  // namespace curig
