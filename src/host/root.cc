#include "host/root.h"

#include <dirent.h>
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

Root::Root(const fs::path& folder) : folder_(absolute_path("", fs::absolute(folder).native())) {
  if (folder_ == "/") folder_ = "/.";  // this machine's files, but still nothing is run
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
    std::array<char, PATH_MAX> text;
    const ssize_t size = ::readlink((folder_ + next).c_str(), text.data(), text.size());
    if (size < 0 && errno != EINVAL) return std::nullopt;
    if (size >= 0 && links_left-- == 0) {
      errno = ELOOP;
      return std::nullopt;
    }
    const auto target = size < 0 ? next : follow(done, {text.data(), size_t(size)}, links_left);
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

std::optional<std::string> Root::outside(const std::string& path) const {
  if (is_live()) return path;
  const auto inside = real(path);
  return inside ? std::optional(folder_ + *inside) : std::nullopt;
}

std::optional<struct stat> Root::status(const std::string& path) const {
  const auto place = outside(path);
  struct stat result {};
  if (place && ::stat(place->c_str(), &result) == 0) return result;
  note_failure(path, errno);
  return std::nullopt;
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
  const auto place = outside(path);
  return place && ::access(place->c_str(), mode) == 0 ? 0 : errno;
}

File Root::open(const std::string& path, const struct stat& status) const {
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    return {};
  }
  File file = File::try_open(outside(path).value_or(""), O_RDONLY | O_NONBLOCK);
  if (!file) note_failure(path, errno);
  return file;
}

std::string Root::read(const std::string& path, size_t limit) const {
  const auto found = status(path);
  const File file = found ? open(path, *found) : File();
  std::string text;
  // Files in /proc have no size, and may give less than is asked for before their end.
  for (size_t step = file ? found->st_size + 4096 : 0; file && text.size() < limit; step = 4096) {
    const size_t had = text.size();
    text.resize(std::min(limit, had + step));
    const ssize_t got = ::read(file.descriptor(), text.data() + had, text.size() - had);
    if (got < 0) note_failure(path, errno);
    text.resize(had + std::max<ssize_t>(got, 0));
    if (got <= 0 || std::ssize(text) == found->st_size) break;
  }
  return text;
}

std::optional<std::vector<Root::Item>> Root::items(const std::string& folder) const {
  const auto place = outside(folder);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(place ? ::opendir(place->c_str()) : nullptr,
                                                   ::closedir);
  if (!stream) {
    note_failure(folder, errno);
    return std::nullopt;
  }
  std::vector<Item> found;
  for (const dirent* entry = nullptr; errno = 0, entry = ::readdir(stream.get());) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    struct stat own {};
    const bool is_folder =
        entry->d_type == DT_DIR ||
        (entry->d_type == DT_UNKNOWN &&
         ::fstatat(::dirfd(stream.get()), entry->d_name, &own, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISDIR(own.st_mode));
    found.push_back({std::string(name), is_folder});
  }
  note_failure(folder, errno);
  std::sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.name < b.name; });
  return found;
}

}  // namespace curig
