#include "store/upkeep.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace curig {
namespace {

using Clock = std::chrono::system_clock;

uint64_t disk_usage(const fs::path& path) {
  constexpr uint64_t kBlock = 512;
  const auto info = link_status(path);
  if (!info) return 0;
  uint64_t size = info->st_blocks * kBlock;
  if (S_ISDIR(info->st_mode)) {
    for (const std::string& name : list_folder(path)) size += disk_usage(path / name);
  }
  return size;
}

Strings verify_entry(Store& store, const EntryInfo& info) {
  Entry entry = store.open(info.sha256);
  const auto before = link_status(entry.folder());
  if (!before) return {};  // collected meanwhile
  const auto recorded = Record::load(entry.folder() / "record");
  Entry::Writer writer(entry);
  writer.drop_damaged(Check::rehash);

  Strings damaged;
  if (is_regular(entry.archive_path()) && !writer.has_archive()) damaged.push_back(info.file_name);
  // Making the writer may have dropped files already, after a reboot.
  const auto left = Record::load(entry.folder() / "record");
  if (recorded && left) {
    for (const auto& [name, stamp] : recorded->files) {
      if (!left->files.contains(name)) damaged.push_back(recorded->path_of(name));
    }
  } else if (!left && link_status(entry.folder() / "record")) {
    damaged.emplace_back("the record of its files");
    remove_tree(entry.folder() / "record");
  }
  const std::array<timespec, 2> times{before->st_atim, before->st_mtim};
  ::utimensat(AT_FDCWD, entry.folder().c_str(), times.data(), 0);  // verifying is not using
  return damaged;
}

void remove_leftovers(const Store& store) {
  ScratchDir::sweep(store.scratch_folder());
  for (const std::string& name : list_folder(store.aliases_folder())) {
    const fs::path alias = store.aliases_folder() / name;
    if (!is_folder(alias)) remove_tree(alias);
  }
}

}  // namespace

std::vector<EntryInfo> list_entries(const Store& store) {
  std::vector<EntryInfo> entries;
  for (const std::string& name : list_folder(store.entries_folder())) {
    const fs::path folder = store.entries_folder() / name;
    const auto info = link_status(folder);
    if (!info || !is_sha256(name)) continue;
    const auto used = std::chrono::seconds(info->st_mtim.tv_sec) +
                      std::chrono::nanoseconds(info->st_mtim.tv_nsec);
    entries.push_back({.sha256 = name,
                       .file_name = read_file(folder / "name").value_or(name),
                       .size = disk_usage(folder),
                       .complete = is_regular(folder / "archive") || is_regular(folder / "record"),
                       .last_used = Clock::time_point(used)});
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.last_used < b.last_used; });
  return entries;
}

std::vector<Damage> verify_entries(Store& store, const std::vector<EntryInfo>& entries) {
  std::vector<Damage> found(entries.size());
  parallel_for(entries.size(), usable_cpus(), [&](size_t i) {
    found[i] = {entries[i], verify_entry(store, entries[i])};
  });
  std::erase_if(found, [](const Damage& damage) { return damage.paths.empty(); });
  return found;
}

Collected collect(Store& store, const Collection& collection) {
  const std::vector<EntryInfo> entries = list_entries(store);
  const auto now = Clock::now();
  Collected result;
  for (const EntryInfo& entry : entries) result.size_left += entry.size;
  for (const EntryInfo& entry : entries) {
    const auto age = std::chrono::duration_cast<std::chrono::seconds>(now - entry.last_used);
    const bool too_old = collection.older_than && age >= *collection.older_than;
    const bool too_much = collection.max_size &&
                          (result.size_left > *collection.max_size || *collection.max_size == 0);
    if (entry.complete && !too_old && !too_much) continue;
    const File claim = store.try_claim(entry.sha256);
    if (!claim) {
      ++result.in_use;
      continue;
    }
    if (!collection.dry_run) {
      if (collection.before_removal) collection.before_removal(entry);
      // The record goes first: without it, whatever a kill leaves behind is not trusted.
      remove_tree(store.entries_folder() / entry.sha256 / "record");
      remove_tree(store.entries_folder() / entry.sha256);
    }
    result.size_left -= entry.size;
    result.removed.push_back(entry);
  }
  if (!collection.dry_run) remove_leftovers(store);
  return result;
}

}  // namespace curig
