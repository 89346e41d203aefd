#include "inspect/machine/root.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/rel_path.h"

namespace curig {

std::string absolute_path(std::string_view folder, std::string_view path) {
  std::string result;
  for (const std::string_view whole : {path.starts_with('/') ? "" : folder, path}) {
    for (const std::string_view part : words(whole, '/')) {
      if (part != ".") result.append("/").append(part);
    }
  }
  return result.empty() ? "/" : result;
}

std::string parent_of(std::string_view path) {
  const std::string_view folder = dir_name(path);
  return std::string(folder.empty() ? "/" : folder);
}

Root::Root() : files_(disk_below("")), is_live_(true) {}

Root::Root(const fs::path& folder)
    : files_(disk_below(absolute_path("", fs::absolute(folder).native()))) {}

Root::Root(std::shared_ptr<const FileSystem> files) : files_(std::move(files)) {}

Root Root::through(std::shared_ptr<const FileSystem> files) const {
  Root root(std::move(files));
  root.is_live_ = is_live_;
  return root;
}

Root Root::with(Phantoms phantoms) const {
  return through(with_phantoms(files_, std::move(phantoms)));
}

// `folder` has no links in it, and is empty for the top.
std::optional<std::string> Root::follow(const std::string& folder, std::string_view path,
                                        int& links_left) const {
  std::string done = path.starts_with('/') ? "" : folder;
  for (const std::string_view part : words(path, '/')) {
    if (part == "..") done = std::string(dir_name(done));
    if (part == "." || part == "..") continue;
    const std::string next = done + "/" + std::string(part);
    if (const auto known = resolved_.find(next); known != resolved_.end()) {
      done = known->second;
      continue;
    }
    const auto text = files_->link_text(next);
    if (!text && errno != EINVAL) return std::nullopt;
    if (text && links_left-- == 0) {
      errno = ELOOP;
      return std::nullopt;
    }
    const auto target = text ? follow(done, *text, links_left) : next;
    if (!target) return std::nullopt;
    done = resolved_[next] = *target;
  }
  return done;
}

std::optional<std::string> Root::real(const std::string& path) const {
  int links_left = 40;  // the kernel's limit
  const std::string folder(dir_name(path));
  const auto known = resolved_.find(folder);
  const auto result = known != resolved_.end() ? follow(known->second, base_name(path), links_left)
                                               : follow("", path, links_left);
  return result == "" ? "/" : result;
}

// Only on this machine can links be left to the kernel.
std::optional<std::string> Root::reachable(const std::string& path) const {
  return is_live_ ? path : real(path);
}

std::optional<struct stat> Root::status(const std::string& path) const {
  const auto place = reachable(path);
  if (auto result = place ? files_->status(*place) : std::nullopt) return result;
  note_failure(path, errno);
  return std::nullopt;
}

void Root::require_all_was_read() const {
  for (const auto& [path, error] : failures_) throw io_error("read", path, error);
}

void Root::note_failure(const std::string& path, int error) const {
  if (holds(std::array{EIO, ESTALE, EMFILE, ENFILE, ENOMEM}, error)) failures_.emplace(path, error);
  errno = error;
}

bool Root::is_folder(const std::string& path) const {
  const auto found = status(path);
  return found && S_ISDIR(found->st_mode);
}

int Root::access_error(const std::string& path, int mode) const {
  const auto place = reachable(path);
  return place && files_->allows(*place, mode) ? 0 : errno;
}

Bytes Root::open(const std::string& path, const struct stat& status) const {
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    return {};
  }
  Bytes file = files_->open(reachable(path).value_or(""));
  if (!file) note_failure(path, errno);
  return file;
}

std::string Root::read(const std::string& path, size_t limit) const {
  const auto found = status(path);
  const Bytes file = found ? open(path, *found) : nullptr;
  std::string text;
  // Files in /proc have no size, and may give less than is asked for before their end.
  for (size_t step = file ? found->st_size + 4096 : 0; file && text.size() < limit; step = 4096) {
    const size_t had = text.size();
    text.resize(std::min(limit, had + step));
    const ssize_t got = file(had, text.data() + had, text.size() - had);
    if (got < 0) note_failure(path, errno);
    text.resize(had + std::max<ssize_t>(got, 0));
    if (got <= 0 || std::ssize(text) == found->st_size) break;
  }
  return text;
}

std::optional<std::vector<Root::Item>> Root::items(const std::string& folder) const {
  const auto place = reachable(folder);
  errno = place ? 0 : errno;
  auto found = place ? files_->items(*place) : std::nullopt;
  note_failure(folder, errno);
  if (found)
    std::sort(found->begin(), found->end(), [](auto& a, auto& b) { return a.name < b.name; });
  return found;
}

}  // namespace curig
