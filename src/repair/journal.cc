#include "repair/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/rel_path.h"
#include "host/import_hook.h"
#include "output/install.h"
#include "seal/stamp.h"

namespace curig {
namespace {

constexpr std::string_view kListHeader = "curig-fix 1";

std::optional<uint64_t> number_in(std::string_view name) {
  return parse_unsigned(split(name, '.')[0]);
}

std::string fingerprint_of(const fs::path& path) {
  if (path.filename() == kSourceNote) return "";  // curig itself rewrites it after a reboot
  const auto status = examine(path);
  if (status && S_ISLNK(status->st_mode)) return "link to " + link_text(path);
  return status && S_ISREG(status->st_mode) ? stamp_of(path).checksum : "";
}

void remove_if_empty(const fs::path& folder) {
  if (::rmdir(folder.c_str()) != 0 &&
      !holds(std::array{ENOENT, ENOTEMPTY, EEXIST, ENOTDIR, EBUSY}, errno))
    throw io_error("remove", folder, errno);
}

// One fix.
class KeptFix {
 public:
  KeptFix(fs::path folder, const std::string& top) : folder_(std::move(folder)) {
    const std::string text = read_file(folder_ / "list").value_or("");
    const auto fields = split(text, '\0');
    if (fields[0] != kListHeader || fields.size() % 3 != 2) throw damaged();
    for (size_t at = 1; at + 3 < fields.size(); at += 3) {
      if (!RelPath::parse(fields[at + 1])) throw damaged();
      auto& items = items_[std::string(fields[at])];
      const fs::path kept = folder_ / (fields[at] == "in" ? "new" : "old");
      items.push_back({absolute_path(top, fields[at + 1]), std::string(fields[at + 2]),
                       strf("{}/{}", kept.filename(), items.size())});
    }
  }

  void go_forward() {
    for (const Item& item : items_["out"]) {
      if (!is_kept(item) && examine(item.path)) rename_path(item.path, folder_ / item.name);
    }
    remove_folders(items_["emptied"]);
    for (const Item& item : items_["made"]) make_folders(item.path);
    for (const Item& item : items_["in"]) {
      if (!is_kept(item)) continue;
      if (examine(item.path)) throw in_the_way(item);
      rename_path(folder_ / item.name, item.path);
    }
    enter("");
  }

  void go_back() {
    if (folder_.extension() != ".restoring") {
      require_untouched();
      enter(".undoing");
      for (const Item& item : items_["in"]) take_out(item);
      remove_folders(items_["made"]);
      enter(".restoring");
    }
    for (const Item& item : items_["emptied"]) {
      make_folders(item.path);
      ::chmod(item.path.c_str(), static_cast<mode_t>(parse_unsigned(item.note).value_or(0755)));
    }
    for (const Item& item : items_["out"]) {
      if (!is_kept(item)) continue;
      make_folders(parent_of(item.path));
      if (examine(item.path) && !item.path.ends_with(".pyc")) throw in_the_way(item);
      rename_path(folder_ / item.name, item.path);
    }
    // Out of the journal in one step, to where a later run sweeps it.
    const ScratchDir bin(folder_.parent_path().parent_path());
    rename_path(folder_, bin.path() / "undone");
    remove_if_empty(folder_.parent_path());
  }

 private:
  struct Item {
    std::string path;
    std::string note;
    std::string name;  // in the journal
  };

  [[nodiscard]] bool is_kept(const Item& item) const {
    return examine(folder_ / item.name).has_value();
  }

  [[nodiscard]] Error damaged() const {
    return {ErrorKind::integrity,
            strf("{} is damaged, or was written by a newer curig", folder_ / "list"),
            "delete its folder to give up undoing that fix"};
  }

  static Error in_the_way(const Item& item) {
    return {ErrorKind::usage, strf("{} has changed since the fix was made", item.path),
            "take back what was installed since, or move that file away, and run this again"};
  }

  void require_untouched() {
    std::set<std::string> ours;
    for (const Item& item : items_["in"]) {
      if (is_kept(item)) continue;
      if (examine(item.path) && fingerprint_of(item.path) != item.note) throw in_the_way(item);
      ours.insert(item.path);
    }
    for (const Item& item : items_["made"]) ours.insert(item.path);
    for (const Item& item : items_["out"]) {
      if (is_kept(item) && !ours.contains(item.path) && !item.path.ends_with(".pyc") &&
          examine(item.path))
        throw in_the_way(item);
    }
  }

  void take_out(const Item& item) {
    if (is_kept(item)) return;
    for (const std::string& compiled : bytecode_of(item.path)) remove_tree(compiled);
    if (item.path.ends_with(".py")) remove_if_empty(parent_of(item.path) + "/__pycache__");
    if (examine(item.path)) rename_path(item.path, folder_ / item.name);
  }

  static void remove_folders(const std::vector<Item>& folders) {
    for (auto item = folders.rbegin(); item != folders.rend(); ++item) remove_if_empty(item->path);
  }

  void enter(const char* state) {
    const fs::path next = fs::path(folder_).replace_extension(state);
    rename_path(folder_, next);
    folder_ = next;
  }

  fs::path folder_;
  std::map<std::string, std::vector<Item>> items_;
};

void write_record(const Changes& changes, const fs::path& folder) {
  const std::string top = changes.top();
  std::string list = strf("{}{}", kListHeader, '\0');
  const auto add = [&](std::string_view kind, const std::string& path, const std::string& note) {
    list += strf("{1}{0}{2}{0}{3}{0}", '\0', kind, fs::path(path).lexically_relative(top), note);
  };
  make_folders(folder / "old");
  make_folders(folder / "new");
  for (const std::string& path : changes.removed) add("out", path, "");
  for (const std::string& path : changes.emptied())
    add("emptied", path, std::to_string(examine(path).value().st_mode & 07777U));
  for (const std::string& path : changes.made()) add("made", path, "");
  // After a power cut, a fix that has begun must have all of its files. Flushing the filesystem
  // waits for other programs' writes too, so it is worth it only for many.
  constexpr size_t kMostFlushedSingly = 500;
  const bool is_few = changes.added.size() <= kMostFlushedSingly;
  size_t number = 0;
  for (const auto& [path, source] : changes.added) {
    if (is_few && S_ISREG(examine(source).value().st_mode)) File::open(source, O_RDONLY).flush();
    add("in", path, fingerprint_of(source));
    rename_path(source, strf("{}/new/{}", folder, number++));
  }
  File file = File::open(folder / "list", O_WRONLY | O_CREAT | O_EXCL);
  file.write(list);
  file.flush();
  if (!is_few && ::syncfs(file.descriptor()) != 0) throw io_error("write", folder, errno);
  file.close();
}

}  // namespace

Journal::Journal(std::string site) : site_(std::move(site)) {}

fs::path Journal::folder() const { return absolute_path(site_, kJournalFolder); }

std::string Journal::last() const {
  std::string newest;
  for (const std::string& name : list_folder(folder())) {
    if (number_in(name) > number_in(newest)) newest = name;
  }
  return newest;
}

size_t Journal::count() const {
  const Strings names = list_folder(folder());
  return std::count_if(names.begin(), names.end(),
                       [](auto& name) { return number_in(name).has_value(); });
}

bool Journal::is_unfinished() const { return contains(last(), "."); }

void Journal::apply(const Changes& changes, const fs::path& scratch) {
  const std::string name = strf("{}.applying", number_in(last()).value_or(0) + 1);
  // The first comes with the journal's folder, so that a kill cannot leave that empty.
  const fs::path ready = scratch / "journal";
  write_record(changes, ready / name);
  examine(folder()) ? rename_path(ready / name, folder() / name) : rename_path(ready, folder());
  try {
    finish();
  } catch (const Error& error) {
    try {
      undo();
    } catch (const Error&) {
      throw Error(error.kind(), error.what(),
                  "the fix is half made: `curig fix --yes` finishes it, and `curig fix --undo` "
                  "takes it back");
    }
    throw error.or_hint("the environment is as it was");
  }
}

void Journal::finish() {
  const std::string name = last();
  KeptFix record(folder() / name, Changes{site_}.top());
  name.ends_with(".applying") ? record.go_forward() : record.go_back();
}

void Journal::undo() {
  const std::string name = last();
  name.empty() ? remove_if_empty(folder())
               : KeptFix(folder() / name, Changes{site_}.top()).go_back();
}

}  // namespace curig
