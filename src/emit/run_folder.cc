#include "emit/run_folder.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "launch/embedded.h"
#include "store/hash.h"

namespace curig {
namespace {

bool holds_run_links(const fs::path& folder, const RunLinks& links) {
  std::error_code ignored;
  for (const auto& [name, path] : links) {
    if (fs::read_symlink(folder / "lib" / name, ignored) != path) return false;
  }
  return is_regular(folder / kAuditorName) && read_file(folder / kAuditorName) == auditor_library();
}

void fill_run_folder(const fs::path& folder, const RunLinks& links) {
  make_folders(folder.parent_path());
  const File lock = lock_folder(folder.parent_path());
  if (holds_run_links(folder, links)) return;
  const ScratchDir scratch(folder.parent_path());
  const fs::path stage = scratch.path() / "run";
  make_folders(stage / "lib");
  for (const auto& [name, path] : links) fs::create_symlink(path, stage / "lib" / name);
  File::open(stage / kAuditorName, O_WRONLY | O_CREAT | O_EXCL, 0555).write(auditor_library());
  remove_tree(folder);
  rename_path(stage, folder);
}

fs::path use_run_folder(const fs::path& folder, const RunLinks& links) {
  require_searchable(folder);
  if (!holds_run_links(folder, links)) fill_run_folder(folder, links);
  struct statvfs volume {};
  if (::statvfs(folder.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) != 0) {
    throw Error(ErrorKind::io, strf("cannot load from {}: it is mounted noexec", folder),
                "set CURIG_CACHE to another folder");
  }
  ::utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);  // for gc
  return folder;
}

}  // namespace

fs::path make_run_folder(const RunLinks& links, const std::optional<fs::path>& store) {
  std::string content(auditor_library());
  for (const auto& [name, path] : links) content += strf("{}/{}{}", name, path, '\0');
  const std::string name = hash_text<Checksum>(content);
  try {
    if (store) return use_run_folder(*store / "v1/runs" / name, links);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): there is a second place
  }
  return use_run_folder(private_temporary_folder() / name, links);
}

std::string audit_list(const fs::path& run_folder, const Lookup& current) {
  Strings entries{run_folder / kAuditorName};
  const std::string old = current("LD_AUDIT").value_or("");
  for (const std::string_view entry : words(old, ':')) {
    if (!entry.ends_with(kAuditorName)) entries.emplace_back(entry);
  }
  return join(entries, ":");
}

}  // namespace curig
