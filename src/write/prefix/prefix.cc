#include "write/prefix/prefix.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "write/prefix/in_use.h"
#include "write/prefix/stage.h"

namespace curig {
namespace {

// Afterwards `from` is gone, or is what `to` was.
bool swap_in(const fs::path& from, const fs::path& to) {
  return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0 ||
         ::rename(from.c_str(), to.c_str()) == 0;
}

bool can_write(const fs::path& folder) { return ::access(folder.c_str(), W_OK) == 0; }

// Those of `paths` that the layout has a file, a link or a folder for.
Inspection::Paths named_in(const Layout& layout, Inspection::Paths paths) {
  const auto folders = paths.empty() ? std::set<std::string>() : layout.folders();
  std::erase_if(paths, [&](const std::string& path) {
    return !layout.nodes.contains(path) && !folders.contains(path);
  });
  return paths;
}

void forget_kept(const fs::path& folder, const Layout& next, Inspection& found) {
  const auto is_kept = [&](const std::string& path) {
    const auto node = next.nodes.find(path);
    return node != next.nodes.end() && node->second.file.path == folder / path;
  };
  std::erase_if(found.edited, is_kept);
  std::erase_if(found.foreign, is_kept);
}

}  // namespace

Prefix::Prefix(const Guard& guard, fs::path folder, PrefixKind kind, Strays strays)
    : guard_(guard), folder_(std::move(folder)), kind_(kind), strays_(strays) {
  read();
  // Before any work is done.
  if (kind == PrefixKind::bundle && manifest_) {
    lock();
    if (manifest_)
      admit_strays(inspect(folder_, manifest_->layout, Check::if_touched), manifest_->layout);
    unlock();
  }
  // What killed runs have left can be a whole old prefix.
  ScratchDir::sweep(folder_.parent_path());
  ScratchDir::sweep(folder_);
  remove_libraries_no_longer_in_use(folder_);
}

Prefix::~Prefix() {
  if (is_made_here_) ::rmdir(folder_.c_str());
}

void Prefix::read() {
  kind_is_known_ = guard_.admit_prefix(folder_, kind_);
  manifest_ = PrefixManifest::load(folder_);
}

// The lock is on the folder itself, which its last holder may have exchanged or removed.
void Prefix::lock() {
  if (lock_) return;
  for (bool is_locked = false; !is_locked;) {
    make_folders(folder_.parent_path());
    is_made_here_ = ::mkdir(folder_.c_str(), 0777) == 0;
    if (!is_made_here_ && errno != EEXIST) throw io_error("create", folder_, errno);
    lock_ = File::try_open(folder_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!lock_ && errno != ENOENT) throw io_error("open", folder_, errno);
    while (::flock(lock_.descriptor(), LOCK_EX) != 0 && errno == EINTR) continue;
    struct stat held {};
    const auto named = examine(folder_);
    is_locked = named && ::fstat(lock_.descriptor(), &held) == 0 && is_same_file(*named, held);
    if (!is_locked) lock_ = File();
  }
  read();
}

bool Prefix::can_be_renamed() const {
  const auto self = file_status(folder_);
  const auto here = file_status(".");
  // A shell that stands in the folder would be left in the deleted one.
  return self && !(here && is_same_file(*here, *self)) && self->st_uid == ::geteuid() &&
         can_write(folder_.parent_path()) && !is_mount_point(folder_);
}

void Prefix::admit_strays(const Inspection& found, const Layout& own) const {
  // Without its manifest, a folder that holds a user's files may not be a prefix at all.
  if (strays_ == Strays::leave || (strays_ == Strays::set_aside && manifest_)) return;
  const Inspection::Paths listed = named_in(own, found.foreign);
  for (const std::string& path : found.foreign) {
    if (listed.contains(path)) continue;
    throw Guard::refusal(
        folder_, kind_,
        strf("it holds more than {}: curig did not put {} there", noun_for(kind_), ticked(path)),
        "move that away");
  }
}

void Prefix::set_aside(const fs::path& top, const Inspection::Paths& paths) const {
  if (paths.empty()) return;
  guard_.set_aside(top, {paths.begin(), paths.end()}, Guard::aside_of(folder_));
}

void Prefix::warn_of_displaced(const Inspection& found, const Layout& layout) const {
  for (const std::string& path : named_in(layout, found.foreign)) {
    guard_.reporter().warn(
        strf("{} is not what curig put there, and is left as it is; `curig sync` "
             "moves it aside and restores the locked one",
             shown(folder_ / path)));
  }
}

bool Prefix::is_current(const Recipe& recipe) {
  if (!manifest_ || manifest_->recipe != recipe) return false;
  // A prefix that cannot be written, as in an image, could neither be healed nor marked.
  const bool is_suspect = !survives(manifest_->boot, current_boot()) && can_write(folder_);
  const auto look_under_lock = [&] {
    lock();
    return is_current(recipe);
  };
  if (is_suspect && !lock_) return look_under_lock();
  const Layout& layout = manifest_->layout;
  const Inspection found =
      inspect(folder_, layout, is_suspect ? Check::rehash_and_flush : Check::if_touched);
  if (!found.lost.empty() || !named_in(layout, found.bystanders).empty()) return false;
  if (strays_ == Strays::leave) {
    warn_of_displaced(found, layout);
  } else if (!found.foreign.empty()) {
    if (!lock_) return look_under_lock();
    if (!named_in(layout, found.foreign).empty()) return false;
    admit_strays(found, layout);
    set_aside(folder_, found.foreign);
  }
  if (is_suspect) {
    manifest_->boot = kFlushed;
    manifest_->save(folder_);
  }
  return true;
}

// `found` has what stays in the way.
void Prefix::move_up(const fs::path& stage, const Layout& own, const PrefixManifest& next,
                     const Inspection& found) const {
  // The old manifest stays until this is done, since it alone shows that all of it is curig's.
  for (const auto& [path, node] : own.nodes) {
    if (!next.layout.nodes.contains(path) && !found.is_taken(path) &&
        ::unlink((folder_ / path).c_str()) != 0 && errno != ENOENT)
      throw io_error("remove", folder_ / path, errno);
  }
  const std::set<std::string> folders = next.layout.folders();
  const std::set<std::string> old_folders = own.folders();
  for (auto folder = old_folders.rbegin(); folder != old_folders.rend(); ++folder) {
    if (!folders.contains(*folder) && !found.is_taken(*folder) &&
        ::rmdir((folder_ / *folder).c_str()) != 0 && errno != ENOTEMPTY && errno != ENOENT)
      throw io_error("remove", folder_ / *folder, errno);
  }
  next.save_unfinished(folder_);
  for (const std::string& folder : folders) {
    if (!found.is_taken(folder)) make_folders(folder_ / folder);
  }
  for (const auto& [path, node] : next.layout.nodes) {
    if (!found.is_taken(path)) rename_path(stage / path, folder_ / path);
  }
  if (link_status(stage / kIgnoreFile) && !found.is_taken(kIgnoreFile))
    rename_path(stage / kIgnoreFile, folder_ / kIgnoreFile);
  rename_path(stage / kPrefixManifest, folder_ / kPrefixManifest);
}

size_t Prefix::write(const PrefixManifest& next, FolderScheduler scheduler) {
  lock();
  const PrefixManifest old =
      manifest_
          ? *manifest_
          : PrefixManifest{.layout = recover_layout(folder_, next.layout,
                                                    kind_is_known_ || kind_ == PrefixKind::pin)};
  Inspection found = inspect(folder_, old.layout, Check::if_touched);
  forget_kept(folder_, next.layout, found);
  admit_strays(found, manifest_ || strays_ == Strays::refuse ? old.layout : next.layout);
  Inspection::Paths fixed = named_in(next.layout, found.bystanders);
  for (const std::string& folder : manifest_ ? old.layout.folders() : std::set<std::string>()) {
    if (!found.is_taken(folder) && is_mount_point(folder_ / folder)) fixed.insert(folder);
  }
  if (!fixed.empty())
    throw Guard::refusal(folder_, kind_, strf("its {} is a mount point", ticked(*fixed.begin())));

  const File waiting_programs = keep_libraries_in_use(folder_);
  Inspection staying{.bystanders = found.bystanders};
  Inspection::Paths leaving = found.edited;
  (strays_ == Strays::leave ? staying.foreign : leaving)
      .insert(found.foreign.begin(), found.foreign.end());
  if (staying.foreign.empty() && staying.bystanders.empty() && can_be_renamed()) {
    const ScratchDir scratch(folder_.parent_path());
    const fs::path stage = scratch.path() / "prefix";
    const size_t copies = build_stage(stage, next, {folder_, old, found}, scheduler);
    set_aside(folder_, std::exchange(leaving, {}));
    if (const auto status = file_status(folder_)) ::chmod(stage.c_str(), status->st_mode & 07777U);
    if (swap_in(stage, folder_)) {
      is_made_here_ = false;
      // Something may have been put in the old one while the new one was built.
      Inspection late = inspect(stage, old.layout, Check::if_touched);
      forget_kept(folder_, next.layout, late);
      late.foreign.merge(late.bystanders);
      set_aside(stage, late.foreign);
      return copies;
    }
  }
  const ScratchDir scratch(folder_);
  const size_t copies =
      build_stage(scratch.path() / "prefix", next, {folder_, old, found}, scheduler);
  set_aside(folder_, leaving);
  move_up(scratch.path() / "prefix", old.layout, next, staying);
  is_made_here_ = false;
  warn_of_displaced(staying, next.layout);
  return copies;
}

void discard_prefix(const fs::path& folder, std::string_view prefix,
                    const std::vector<std::string_view>& beside) {
  for (const std::string& name : list_folder(folder)) {
    if (name != prefix && !ScratchDir::is_name(name) &&
        !(holds(beside, name) && is_regular(folder / name)))
      return;
  }
  discard_if_untouched(folder / prefix, folder);
}

void discard_if_untouched(const fs::path& prefix, const fs::path& folder) {
  const auto manifest = PrefixManifest::load(prefix);
  const Inspection found =
      inspect(prefix, manifest ? manifest->layout : Layout(), Check::if_touched);
  if (found.foreign.empty() && found.bystanders.empty() && found.edited.empty())
    discard_tree(folder);
}

}  // namespace curig
