#include "write/site_packages/changes.h"

#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "write/prefix/guard.h"

namespace curig {
namespace {

bool is_real_folder(const std::string& path) {
  const auto status = examine(path);
  return status && S_ISDIR(status->st_mode);
}

void remove_folder(Changes& changes, const Root& root, const std::string& folder) {
  for (const Root::Item& item : root.items(folder).value_or(std::vector<Root::Item>())) {
    const std::string path = strf("{}/{}", folder, item.name);
    item.is_folder ? remove_folder(changes, root, path) : changes.remove(path);
  }
}

class ChangedDisk : public FileSystem {
 public:
  explicit ChangedDisk(const Changes& changes) : sources_(changes.added), gone_(changes.removed) {
    gone_.merge(changes.emptied());
    for (const auto& file : changes.added)
      new_items_[parent_of(file.first)].push_back({std::string(base_name(file.first))});
    for (const std::string& folder : changes.made()) {
      made_.emplace(folder, made_.size() + 1);
      new_items_[parent_of(folder)].push_back({std::string(base_name(folder)), true});
      sources_[folder] = changes.site;  // any folder can stand for it
    }
  }

  // Folders are told apart by their inodes, so each new one gets its own, on a device that is none.
  [[nodiscard]] std::optional<struct stat> status(const std::string& path) const override {
    auto result = disk_->status(source_of(path));
    if (const auto folder = made_.find(path); result && folder != made_.end()) {
      result->st_dev = 0;
      result->st_ino = folder->second;
    }
    return result;
  }

  [[nodiscard]] std::optional<std::string> link_text(const std::string& path) const override {
    return disk_->link_text(source_of(path));
  }
  [[nodiscard]] bool allows(const std::string& path, int mode) const override {
    return disk_->allows(source_of(path), mode);
  }
  [[nodiscard]] Bytes open(const std::string& path) const override {
    return disk_->open(source_of(path));
  }

  [[nodiscard]] std::optional<std::vector<Item>> items(const std::string& folder) const override {
    auto found = made_.contains(folder) ? std::vector<Item>() : disk_->items(source_of(folder));
    if (!found) return found;
    std::erase_if(*found,
                  [&](const Item& item) { return gone_.contains(folder + "/" + item.name); });
    if (const auto more = new_items_.find(folder); more != new_items_.end())
      found->insert(found->end(), more->second.begin(), more->second.end());
    return found;
  }

 private:
  // Nothing is ever at the empty path.
  [[nodiscard]] std::string source_of(const std::string& path) const {
    if (const auto source = sources_.find(path); source != sources_.end()) return source->second;
    return gone_.contains(path) || made_.contains(parent_of(path)) ? "" : path;
  }

  std::shared_ptr<const FileSystem> disk_ = disk_below("");
  std::map<std::string, std::string> sources_;
  std::set<std::string> gone_;
  std::map<std::string, ino_t> made_;
  std::map<std::string, std::vector<Item>> new_items_;
};

}  // namespace

RecordRows recorded_files(const Distribution& wheel, const std::string& site) {
  RecordRows rows;
  for (RecordRow& row : parse_record(wheel.read("RECORD")))
    rows[(fs::path(site) / row.path).lexically_normal()] = std::move(row);
  return rows;
}

void require_replaceable(const Distribution& wheel) {
  const bool is_condas = wheel.is_condas();
  if (is_condas || trim(wheel.read("RECORD")).empty())
    throw Error(ErrorKind::usage,
                strf("{} was not installed by pip or uv, so it is left to {}", wheel.title(),
                     is_condas ? "conda" : "whatever installed it"));
  if (contains(replace_all(wheel.read("direct_url.json"), " ", ""), "\"editable\":true"))
    throw Error(ErrorKind::usage, strf("{} is an editable install", wheel.title()));
}

void Changes::add(const std::string& path, const std::string& source) {
  remove(path);
  added[path] = source;
}

void Changes::remove(const std::string& path) {
  added.erase(path);
  const auto status = examine(path);
  if (!status || S_ISDIR(status->st_mode)) return;
  removed.insert(path);
  for (std::string& compiled : bytecode_of(path)) removed.insert(std::move(compiled));
}

Uninstalled Changes::uninstall(const Root& root, const std::vector<const Distribution*>& going,
                               const std::vector<const Distribution*>& installed) {
  Uninstalled result;
  for (const Distribution* wheel : going) {
    result.files.merge(recorded_files(*wheel, site));
    remove_folder(*this, root, strf("{}/{}", site, base_name(wheel->folder())));
  }
  for (const Distribution* wheel : installed) {
    if (result.files.empty() || holds(going, wheel) || real_path(wheel->site) != site) continue;
    for (const auto& [path, row] : recorded_files(*wheel, site)) {
      const auto shared = result.files.extract(path);
      if (shared && shared.mapped().hash != row.hash && is_shared_object_name(path) &&
          !holds(result.overwritten, wheel))
        result.overwritten.push_back(wheel);
    }
  }
  std::erase_if(result.files, [&](const auto& file) {
    if (!is_under(file.first, top())) return true;
    const auto detour = detour_to(file.first);
    if (detour) result.detour = detour;
    return detour.has_value();
  });
  for (const auto& file : result.files) remove(file.first);
  return result;
}

// A RECORD goes last, so that a run that is killed here can be finished.
void Changes::remove_now() const {
  const std::set<std::string> folders = emptied();
  Strings paths(removed.begin(), removed.end());
  std::stable_partition(paths.begin(), paths.end(),
                        [](auto& path) { return !path.ends_with("/RECORD"); });
  for (const std::string& path : paths) remove_tree(path);
  std::for_each(folders.rbegin(), folders.rend(),
                [](const std::string& folder) { ::rmdir(folder.c_str()); });
}

std::optional<fs::path> Changes::detour_to(const std::string& path) const {
  return Guard::detour(is_under(path, site) ? site : top(), parent_of(path));
}

std::string Changes::top() const { return parent_of(dir_name(dir_name(site))); }

std::set<std::string> Changes::made() const {
  std::set<std::string> seen;
  std::set<std::string> folders;
  for (const auto& file : added) {
    for (std::string at = parent_of(file.first); seen.insert(at).second && !is_real_folder(at);
         at = parent_of(at))
      folders.insert(at);
  }
  return folders;
}

std::set<std::string> Changes::emptied() const {
  std::set<std::string> touched;
  for (const std::string& path : removed) {
    for (std::string at = parent_of(path); is_under(at, site) && touched.insert(at).second;)
      at = parent_of(at);
  }
  std::set<std::string> folders;
  // Backwards, a folder comes after all that it holds.
  for (auto folder = touched.rbegin(); folder != touched.rend(); ++folder) {
    const auto next = added.lower_bound(*folder + "/");
    const Strings names = list_folder(*folder);
    const auto goes = [&](const std::string& name) {
      return removed.contains(*folder + "/" + name) || folders.contains(*folder + "/" + name);
    };
    if ((next == added.end() || !is_under(next->first, *folder)) &&
        std::all_of(names.begin(), names.end(), goes))
      folders.insert(*folder);
  }
  return folders;
}

Strings bytecode_of(const std::string& source) {
  std::string_view stem = base_name(source);
  const std::string folder = parent_of(source) + "/__pycache__";
  Strings paths;
  if (!eat_suffix(stem, ".py") || !is_real_folder(folder)) return paths;
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(strf("{}.", stem)) && name.ends_with(".pyc"))
      paths.push_back(strf("{}/{}", folder, name));
  }
  return paths;
}

void remove_bytecode(const std::string& source) {
  for (const std::string& compiled : bytecode_of(source)) remove_tree(compiled);
  if (source.ends_with(".py")) ::rmdir((parent_of(source) + "/__pycache__").c_str());
}

Root root_with(const Changes& changes) { return Root(std::make_shared<ChangedDisk>(changes)); }

}  // namespace curig
