// What has been read from a machine's files. Each is read once, and only as far as it is asked.
#pragma once

#include <deque>

#include "elf/gpu_code.h"
#include "elf/symbols.h"
#include "host/notebook.h"
#include "host/root.h"

namespace curig {

// One file, whatever names it has: two paths are the same file if they give the same Object.
class Object {
 public:
  int error = 0;  // why it cannot be opened
  struct stat status {};
  Elf elf;

  [[nodiscard]] bool is_absent() const { return error == ENOENT || error == ENOTDIR; }
  [[nodiscard]] bool is_library_for(uint16_t machine) const {
    return elf.is_good() && !elf.is_foreign_to(machine) && !elf.is_program;
  }
  // Why it is no such library: "is empty".
  [[nodiscard]] std::string defect() const;

 private:
  friend class Files;
  std::string path_;
  mutable std::optional<std::vector<Import>> imports_;
  mutable std::optional<std::vector<Import>> notable_imports_;
  mutable std::optional<VersionNeeds> version_needs_;
  mutable std::optional<VersionDefinitions> versions_;
  mutable std::map<std::string, Strings, std::less<>> strings_;
};

class Files {
 public:
  Files(Root root, Notebook notebook) : root_(std::move(root)), notebook_(std::move(notebook)) {}
  Files(Files&&) = delete;  // its readers point back at it

  [[nodiscard]] const Root& root() const { return root_; }
  [[nodiscard]] const Notebook& notebook() const { return notebook_; }
  // In the notebook, unless a read has failed: what that has cut short must not be kept.
  void remember(const std::string& key, const std::string& note);

  const Object& object(const std::string& path);
  const Strings& names(const std::string& folder);  // sorted; empty if it cannot be listed
  // The paths of those that start with `prefix`.
  Strings children(const std::string& folder, std::string_view prefix = "");

  void forget_listings();  // after something has been installed

  // Paths that exist, and that a link loop or a permission kept closed; with the errno.
  [[nodiscard]] const std::map<std::string, int>& obstacles() const { return obstacles_; }
  void note_obstacle(const std::string& path, int error);

  Reader& reader(const Object& object);  // valid until the next call of any function here
  const std::vector<Import>& imports(const Object& object);
  // Of a large file, only those that may be CUDA's, and dlopen and ioctl.
  const std::vector<Import>& notable_imports(const Object& object);
  bool opens_libraries(const Object& object);
  bool calls_ioctl(const Object& object);
  const VersionNeeds& version_needs(const Object& object);
  const VersionDefinitions& versions(const Object& object);
  bool defines(const Object& object, const Import& symbol);
  uint64_t string_bytes(const Object& object);

  // Its string constants that start with `start`; of a file that is not ELF, all such text. For
  // `lib`, only the names of NVIDIA's libraries.
  const Strings& strings(const Object& object, std::string_view start);

 private:
  Reader& add_reader(const Object& object, File file);
  Strings scan(const Object& object, const std::vector<Extent>& extents, std::string_view start);

  Root root_;
  Notebook notebook_;
  std::deque<Object> objects_;
  std::map<std::string, const Object*> by_path_;
  std::map<std::pair<dev_t, ino_t>, const Object*> by_inode_;
  std::map<std::string, Strings> listings_;
  std::map<std::string, int> obstacles_;
  std::deque<std::pair<const Object*, std::unique_ptr<Reader>>> readers_;
};

}  // namespace curig
