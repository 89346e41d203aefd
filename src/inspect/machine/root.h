// A machine's files: this one's, or those of an image unpacked in a folder. Paths are absolute and
// as seen from inside, and links never lead out. Nothing here throws, or opens a device or FIFO.
#pragma once

#include <map>
#include <memory>

#include "base/file.h"
#include "inspect/machine/file_system.h"

namespace curig {

// `path` from `folder`, with no `.` parts or doubled slashes. `..` stays, as it depends on links.
std::string absolute_path(std::string_view folder, std::string_view path);
std::string parent_of(std::string_view path);  // "/" at the top

class Root {
 public:
  using Item = FileSystem::Item;

  Root();  // this machine
  explicit Root(const fs::path& folder);
  explicit Root(std::shared_ptr<const FileSystem> files);

  // The same machine, read through `files`.
  [[nodiscard]] Root through(std::shared_ptr<const FileSystem> files) const;
  // The same machine, on which these files seem to be there too.
  [[nodiscard]] Root with(Phantoms phantoms) const;

  [[nodiscard]] bool is_live() const { return is_live_; }

  // On failure, errno says why.
  [[nodiscard]] std::optional<std::string> real(const std::string& path) const;
  [[nodiscard]] std::optional<struct stat> status(const std::string& path) const;
  [[nodiscard]] Bytes open(const std::string& path, const struct stat& status) const;
  [[nodiscard]] std::optional<std::vector<Item>> items(const std::string& folder) const;  // sorted
  [[nodiscard]] int access_error(const std::string& path, int mode) const;  // 0 if it is allowed

  [[nodiscard]] bool exists(const std::string& path) const { return status(path).has_value(); }
  [[nodiscard]] bool is_folder(const std::string& path) const;
  // Empty if it cannot be read. Cut at `limit`.
  [[nodiscard]] std::string read(const std::string& path, size_t limit = size_t{16} << 20U) const;

  // Where the system itself failed, as with a bad disk, so that what was read may be less than is
  // there; with the errno. Other errors are not noted.
  [[nodiscard]] const std::map<std::string, int>& failures() const { return failures_; }
  // Throws the first of those, so that nothing is decided on a part of what is there.
  void require_all_was_read() const;
  void note_failure(const std::string& path, int error) const;

 private:
  [[nodiscard]] std::optional<std::string> reachable(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> follow(const std::string& folder, std::string_view path,
                                                  int& links_left) const;

  std::shared_ptr<const FileSystem> files_;
  bool is_live_ = false;  // its programs can be run
  mutable std::map<std::string, std::string> resolved_;
  mutable std::map<std::string, int> failures_;
};

}  // namespace curig
