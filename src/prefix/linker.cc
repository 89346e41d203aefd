#include "prefix/linker.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <map>

#include "base/parallel.h"
#include "base/rel_path.h"

namespace curig {
namespace {

constexpr uint64_t kLargestDatedCopy = uint64_t{8} << 20U;  // more than any header of NVIDIA's
// A file on its way in. The folder's lock is held, so what a kill left under this name can go.
constexpr const char* kNewName = ".curig-new-5f0c9e7a41d8b263";

void copy_bytes(const File& from, File& to, uint64_t size) {
  to.reserve(size);
  uint64_t done = 0;
  for (ssize_t got = 1; got > 0 && done < size;) {
    got = ::copy_file_range(from.descriptor(), nullptr, to.descriptor(), nullptr, size - done, 0);
    if (got > 0) done += got;
  }
  // The kernel cannot copy between all filesystems. Real errors come up again here.
  std::string buffer(std::min<uint64_t>(kChunkSize, size - done), '\0');
  while (done < size) {
    const size_t got = from.read_at(done, buffer.data(), buffer.size());
    if (got == 0) throw io_error("read", from.path(), EIO);
    to.write({buffer.data(), got});
    done += got;
  }
}

}  // namespace

void link_where_free(const fs::path& top, std::vector<NewLink>& links) {
  constexpr size_t kLinksForAThread = 200;
  std::map<std::string_view, std::vector<NewLink*>> by_folder;
  for (NewLink& link : links) by_folder[dir_name(link.path)].push_back(&link);
  const std::vector<std::pair<std::string_view, std::vector<NewLink*>>> folders(by_folder.begin(),
                                                                                by_folder.end());
  const File base = File::try_open(top, O_PATH | O_DIRECTORY);
  const File source = File::try_open(dir_name(links.at(0).source), O_PATH | O_DIRECTORY);
  const std::string source_start = source.path().native() + "/";
  const std::function<void(const std::string&)> make = [&](const std::string& folder) {
    if (::mkdirat(base.descriptor(), folder.c_str(), 0777) == 0 || errno != ENOENT ||
        !contains(folder, "/"))
      return;
    make(std::string(dir_name(folder)));
    ::mkdirat(base.descriptor(), folder.c_str(), 0777);
  };
  // Each thread takes a run of folders, since neighbours share their parent's lock.
  const size_t threads = std::min<size_t>(usable_cpus(), 1 + links.size() / kLinksForAThread);
  const size_t runs = std::min(folders.size(), 8 * threads);
  parallel_for(runs, threads, [&](size_t run) {
    for (size_t i = run * folders.size() / runs; i < (run + 1) * folders.size() / runs; ++i) {
      const std::string folder(folders[i].first.empty() ? "." : folders[i].first);
      errno = 0;
      make(folder);
      const bool is_old = errno == EEXIST;
      const File to(::openat(base.descriptor(), folder.c_str(),
                             O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                    {});
      if (is_old) ::unlinkat(to.descriptor(), kNewName, 0);
      for (NewLink* link : folders[i].second) {
        std::string_view from = link->source;
        eat_prefix(from, source_start);
        link->is_made = ::linkat(source.descriptor(), std::string(from).c_str(), to.descriptor(),
                                 std::string(base_name(link->path)).c_str(), 0) == 0;
      }
    }
  });
}

void Linker::place(const StoredFile& stored, const fs::path& path, uint64_t bytes_left) {
  if (!can_reflink_ && can_link_) {
    if (::link(stored.path.c_str(), path.c_str()) == 0) return;
    if (errno == ENOSPC) throw io_error("create", path, errno);
    can_link_ = errno == EMLINK;
  }
  const File from = File::open(stored.path, O_RDONLY);
  File to = File::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  const bool tries_reflink = can_reflink_;
  can_reflink_ = can_reflink_ && ::ioctl(to.descriptor(), FICLONE, from.descriptor()) == 0;
  if (!can_reflink_ && tries_reflink && can_link_) {
    remove_tree(path);
    return place(stored, path, bytes_left);
  }
  if (!can_reflink_) {
    if (copies_++ == 0 && !can_link_) require_space(path.parent_path(), bytes_left);
    copy_bytes(from, to, stored.stamp.size);
  }
  seal(to, stored.stamp);
  to.close();
}

void Linker::place_dated(const StoredFile& stored, const fs::path& path, uint64_t bytes_left,
                         const std::optional<struct stat>& replaced) {
  const time_t second = replaced ? replaced->st_mtim.tv_sec : 0;
  if (stored.stamp.size > kLargestDatedCopy) {
    place(stored, path, bytes_left);
    if (date(path, stored.stamp, second)) return;
    remove_tree(path);
  }
  Linker(true).place(stored, path, stored.stamp.size);
  date(path, stored.stamp, second);
}

void Linker::replace(const StoredFile& stored, const fs::path& path, uint64_t bytes_left,
                     const std::optional<struct stat>& replaced) {
  const fs::path beside = path.parent_path() / kNewName;
  if (swept_.insert(beside.native()).second) ::unlink(beside.c_str());
  if (!replaced && !can_reflink_ && can_link_ && ::link(stored.path.c_str(), path.c_str()) == 0)
    return;
  try {
    replaced ? place_dated(stored, beside, bytes_left, replaced)
             : place(stored, beside, bytes_left);
    rename_path(beside, path);
  } catch (const Error&) {
    ::unlink(beside.c_str());
    throw;
  }
  ::unlink(beside.c_str());  // renaming onto another name of the same file leaves both
}

}  // namespace curig
