#include <algorithm>

#include "base/rel_path.h"
#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "emit/prefix_manifest.h"
#include "store/upkeep.h"

namespace curig {
namespace {

constexpr std::chrono::days kDefaultAge{30};

uint64_t total_size(const std::vector<EntryInfo>& entries) {
  uint64_t size = 0;
  for (const EntryInfo& entry : entries) size += entry.size;
  return size;
}

std::string ago(std::chrono::system_clock::time_point time) {
  const auto minutes =
      std::chrono::duration_cast<std::chrono::minutes>(std::chrono::system_clock::now() - time)
          .count();
  if (minutes < 1) return "just now";
  if (minutes < 60) return counted(minutes, "minute") + " ago";
  return (minutes < 1440 ? counted(minutes / 60, "hour") : counted(minutes / 1440, "day")) + " ago";
}

std::string table(const std::vector<EntryInfo>& entries) {
  if (entries.empty()) return "";
  std::string text = strf("{:<12}  {:>8}  {:<14}  FILE\n", "SHA256", "SIZE", "LAST USED");
  for (const EntryInfo& entry : entries) {
    text += strf("{}  {:>8}  {:<14}  {}{}\n", entry.sha256.substr(0, 12), human_size(entry.size),
                 ago(entry.last_used), printable(entry.file_name),
                 entry.complete ? "" : " (unfinished)");
  }
  return text;
}

void list(const Options& options, const Store& store, Terminal& terminal) {
  std::vector<EntryInfo> entries = list_entries(store);
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.file_name < b.file_name; });
  terminal.print(options.json ? cache_list_json(store.root(), entries) : table(entries));
  terminal.note(strf("{}, {} with what is unpacked, in {}", counted(entries.size(), "file"),
                     human_size(total_size(entries)), store.root()));
}

void verify(const Options& options, Store& store, Terminal& terminal) {
  const std::vector<EntryInfo> entries = list_entries(store);
  const std::vector<Damage> damages = verify_entries(store, entries);
  if (options.json) terminal.print(cache_verify_json(entries.size(), damages));
  if (damages.empty()) {
    return terminal.note(strf("Verified {} ({}): nothing is damaged",
                              counted(entries.size(), "file"), human_size(total_size(entries))));
  }
  std::string message = "the store had damage, which is now removed";
  for (const Damage& damage : damages) {
    message += strf("\n  {}: {}", damage.entry.file_name, join(damage.paths, ", "));
  }
  throw Error(ErrorKind::integrity, message, "run `curig sync` in each project that uses them");
}

// They would keep the entry's files on the disk.
void remove_sets_and_wheel(const fs::path& root, const EntryInfo& entry) {
  for (const std::string& name : list_folder(root / "v1/sets")) {
    const fs::path set = root / "v1/sets" / name;
    const PrefixManifest manifest = PrefixManifest::load(set / "prefix").value_or(PrefixManifest());
    if (std::any_of(manifest.packages.begin(), manifest.packages.end(),
                    [&](const Strings& package) { return package.back() == entry.sha256; }))
      discard_tree(set);
  }
  if (entry.file_name.ends_with(".whl") && is_file_name(entry.file_name))
    remove_tree(root / "v1/wheelhouse" / entry.file_name);
}

// What `run` and the library keep beside the entries.
void sweep_leftovers(const fs::path& root, std::chrono::seconds age) {
  for (const char* folder : {"v1/sets", "v1/runs"}) ScratchDir::sweep(root / folder);
  const time_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  for (const char* folder : {"v1/notes", "v1/runs"}) {
    for (const std::string& name : list_folder(root / folder)) {
      const auto status = link_status(root / folder / name);
      if (status && now - status->st_mtime > age.count()) discard_tree(root / folder / name);
    }
  }
}

void gc(const Options& options, Store& store, Terminal& terminal) {
  Collection collection{.dry_run = options.dry_run};
  if (options.max_size) collection.max_size = parse_size(*options.max_size);
  if (options.older_than) collection.older_than = parse_age(*options.older_than);
  if (!options.max_size && !options.older_than) collection.older_than = kDefaultAge;
  collection.before_removal = [&](const EntryInfo& entry) {
    remove_sets_and_wheel(store.root(), entry);
  };
  const Collected collected = collect(store, collection);
  // These are tiny, and a running program's children still need its run folder.
  if (!options.dry_run)
    sweep_leftovers(store.root(), std::max<std::chrono::seconds>(
                                      kDefaultAge, collection.older_than.value_or(kDefaultAge)));
  if (options.json) {
    terminal.print(cache_gc_json(collected, options.dry_run));
  } else if (options.dry_run) {
    terminal.print(table(collected.removed));
  }
  terminal.note(
      strf("{} {} ({}), leaving {}{}", options.dry_run ? "Would remove" : "Removed",
           counted(collected.removed.size(), "file"), human_size(total_size(collected.removed)),
           human_size(collected.size_left),
           collected.in_use > 0 ? strf("; {} in use", counted(collected.in_use, "file")) : ""));
}

}  // namespace

void cache_command(const Options& options, Terminal& terminal) {
  Store store(store_root(), current_boot());
  if (options.command == "cache list") return list(options, store, terminal);
  if (options.command == "cache verify") return verify(options, store, terminal);
  if (options.command == "cache gc") return gc(options, store, terminal);
  terminal.print(options.json ? cache_dir_json(store.root()) : store.root().native() + "\n");
}

}  // namespace curig
