#include "emit/prefix.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/rel_path.h"
#include "emit/linker.h"

namespace curig {
namespace {

constexpr std::string_view kIgnoreFile = ".gitignore";

// Left alone at the top of a prefix: our own work in progress, and what a new volume comes with.
bool is_bystander(std::string_view name) {
  return name.starts_with(ScratchDir::kPrefix) || name == "lost+found";
}

size_t build(const fs::path& stage, const PrefixManifest& manifest, bool hide_from_git) {
  const auto make_folder = [](const fs::path& path) {
    if (::mkdir(path.c_str(), 0777) != 0) throw io_error("create", path, errno);
  };
  make_folder(stage);
  for (const std::string& folder : manifest.layout.folders()) make_folder(stage / folder);
  uint64_t bytes_left = 0;
  for (const auto& [path, node] : manifest.layout.nodes) bytes_left += node.file.stamp.size;

  Linker linker(manifest.recipe.copied);
  for (const auto& [path, node] : manifest.layout.nodes) {
    const fs::path place = stage.native() + "/" + path;
    if (node.target.empty()) {
      linker.place(node.file, place, bytes_left);
      bytes_left -= node.file.stamp.size;
    } else if (::symlink(relative_link(path, node.target).c_str(), place.c_str()) != 0) {
      throw io_error("create", place, errno);
    }
  }
  if (hide_from_git) File::open(stage / kIgnoreFile, O_WRONLY | O_CREAT | O_EXCL).write("*\n");
  if (manifest.boot == kFlushed && ::syncfs(File::open(stage, O_RDONLY).descriptor()) != 0) {
    throw io_error("flush", stage, errno);
  }
  manifest.save(stage);
  return linker.copies();
}

// Afterwards `from` is gone, or is what `to` was.
bool swap_in(const fs::path& from, const fs::path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0) return true;
  if (::rename(from.c_str(), to.c_str()) == 0) return true;
  // Another sync may have made `to` between the two tries.
  return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0;
}

bool can_be_renamed(const fs::path& prefix) {
  const auto self = file_status(prefix);
  const auto parent = file_status(prefix.parent_path());
  const auto here = file_status(".");
  if (!self) return true;
  // A shell that stands in the folder would be left in the deleted one.
  const bool is_here = here && here->st_dev == self->st_dev && here->st_ino == self->st_ino;
  return !is_here && parent && parent->st_dev == self->st_dev && self->st_uid == ::geteuid() &&
         ::access(prefix.parent_path().c_str(), W_OK) == 0 && !is_folder(prefix / "lost+found");
}

void move_up(const fs::path& stage, const fs::path& prefix) {
  const File lock = lock_folder(prefix);
  // A bare header: the folder is ours, but no list of files is true of it.
  Replacement(prefix / kPrefixManifest, strf("{}\n", kManifestHeader), Replacement::Flush::no)
      .commit();
  const Strings names = list_folder(stage);
  for (const std::string& name : list_folder(prefix)) {
    if (!holds(names, name) && !is_bystander(name)) remove_tree(prefix / name);
  }
  for (const std::string& name : names) {
    if (name == kPrefixManifest || swap_in(stage / name, prefix / name)) continue;
    remove_tree(prefix / name);
    rename_path(stage / name, prefix / name);
  }
  rename_path(stage / kPrefixManifest, prefix / kPrefixManifest);
}

bool link_is(const fs::path& path, const std::string& text) {
  std::error_code ignored;
  return fs::read_symlink(path, ignored).native() == text;
}

}  // namespace

void require_ours(const fs::path& prefix, std::string_view verb, const std::string& hint) {
  if (link_status(prefix) && !is_folder(prefix)) {
    throw Error(ErrorKind::usage, strf("cannot {} into {}: it is not a folder", verb, prefix),
                hint);
  }
  Strings names = list_folder(prefix);
  std::erase_if(names, is_bystander);
  if (names.empty()) return;
  if (is_regular(prefix / kPrefixManifest)) {
    const File file = File::open(prefix / kPrefixManifest, O_RDONLY | O_NONBLOCK);
    std::string start(kManifestHeader.size() + 1, '\0');
    file.read_at(0, start.data(), start.size());
    // A power cut can leave it empty or full of zeros.
    if (start == strf("{}\n", kManifestHeader) || start[0] == '\0') return;
    if (start.starts_with(split(kManifestHeader, ' ')[0])) {
      throw Error(ErrorKind::usage, strf("cannot {} into {}: a newer curig made it", verb, prefix),
                  "upgrade curig, or delete that folder");
    }
  }
  throw Error(ErrorKind::usage,
              strf("cannot {} into {}: it holds {}, and curig did not make it", verb, prefix,
                   ticked(names[0])),
              hint);
}

Strings strays_in(const fs::path& prefix, const Layout& layout) {
  std::set<std::string> folders = layout.folders();
  folders.emplace();
  Strings strays;
  for (const std::string& folder : folders) {
    for (const std::string& name : list_folder(prefix / folder)) {
      const std::string path = folder.empty() ? name : strf("{}/{}", folder, name);
      const bool is_own =
          folder.empty() && (name == kPrefixManifest || name == kIgnoreFile || is_bystander(name));
      if (!is_own && !layout.nodes.contains(path) && !folders.contains(path))
        strays.push_back(path);
    }
  }
  return strays;
}

bool is_whole(const fs::path& prefix, PrefixManifest& manifest, const std::string& boot) {
  // A prefix that cannot be written, as in an image, could neither be healed nor marked.
  const bool suspect = !survives(manifest.boot, boot) && ::access(prefix.c_str(), W_OK) == 0;
  for (const auto& [path, node] : manifest.layout.nodes) {
    const fs::path place = prefix.native() + "/" + path;
    const bool whole = node.target.empty()
                           ? is_intact(place, node.file.stamp,
                                       suspect ? Check::rehash_and_flush : Check::if_touched)
                           : link_is(place, relative_link(path, node.target));
    if (!whole) return false;
  }
  if (!is_folder(prefix / "lib") || !strays_in(prefix, manifest.layout).empty()) return false;
  if (suspect) {
    const auto latest =
        PrefixManifest::load(prefix);  // rehashing takes long enough to be overtaken
    if (!latest || latest->recipe.fingerprint != manifest.recipe.fingerprint) return false;
    manifest.boot = kFlushed;
    manifest.save(prefix);
  }
  return true;
}

void sweep_around(const fs::path& prefix) {
  ScratchDir::sweep(prefix.parent_path());
  ScratchDir::sweep(prefix);
}

size_t write_prefix(const fs::path& prefix, const PrefixManifest& manifest) {
  const bool hide_from_git = prefix.filename() == ".curig";
  make_folders(prefix.parent_path());
  if (can_be_renamed(prefix)) {
    const ScratchDir scratch(prefix.parent_path());
    const fs::path stage = scratch.path() / "prefix";
    const size_t copies = build(stage, manifest, hide_from_git);
    require_ours(prefix);  // again: downloading may have taken minutes
    if (const auto old = file_status(prefix)) ::chmod(stage.c_str(), old->st_mode & 07777U);
    if (swap_in(stage, prefix)) return copies;
  }
  make_folders(prefix);
  const ScratchDir scratch(prefix);
  const size_t copies = build(scratch.path() / "prefix", manifest, hide_from_git);
  require_ours(prefix);
  move_up(scratch.path() / "prefix", prefix);
  return copies;
}

}  // namespace curig
