// What has been read from a machine's files. Each is read once, and only as far as it is asked.
#pragma once

#include <deque>

#include "formats/elf/gpu_code.h"
#include "formats/elf/symbols.h"
#include "inspect/machine/fact_cache.h"
#include "inspect/machine/root.h"

namespace curig {

// One file, whatever names it has: two paths are the same file if they give the same ElfFile.
class ElfFile {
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
  mutable std::optional<std::optional<ExportTable>> exports_;
  mutable std::optional<bool> has_gpu_code_;
  mutable std::map<std::string, Strings, std::less<>> strings_;
};

class Files {
 public:
  Files(Root root, FactCache fact_cache)
      : root_(std::move(root)), fact_cache_(std::move(fact_cache)) {}
  Files(Files&&) = delete;  // its readers point back at it

  [[nodiscard]] const Root& root() const { return root_; }
  [[nodiscard]] const FactCache& fact_cache() const { return fact_cache_; }
  // In the FactCache, unless a read has failed: what that has cut short must not be kept.
  void remember(const std::string& key, const std::string& note);

  const ElfFile& object(const std::string& path);
  const Strings& names(const std::string& folder);  // sorted; empty if it cannot be listed
  // The paths of those that start with `prefix`.
  Strings children(const std::string& folder, std::string_view prefix = "");

  bool is_dead_link(const std::string& path);  // its folder lists it, and it leads nowhere

  void forget_listings();  // after something has been installed

  // Paths that exist, and that a link loop or a permission kept closed; with the errno.
  [[nodiscard]] const std::map<std::string, int>& obstacles() const { return obstacles_; }
  void note_obstacle(const std::string& path, int error);

  Reader& reader(const ElfFile& object);  // valid until the next call of any function here
  const std::vector<Import>& imports(const ElfFile& object);
  // Of a large file, only those that may be CUDA's, or that open libraries, devices or programs.
  const std::vector<Import>& notable_imports(const ElfFile& object);
  bool opens_libraries(const ElfFile& object);
  bool starts_programs(const ElfFile& object);
  bool calls(const ElfFile& object, std::string_view function);  // one of the notable ones
  const VersionNeeds& version_needs(const ElfFile& object);
  const VersionDefinitions& versions(const ElfFile& object);
  bool defines(const ElfFile& object, const Import& symbol);
  // In any version. `hash` is ExportTable's of the name.
  bool exports(const ElfFile& object, const std::string& name, uint32_t hash);
  bool has_gpu_code(const ElfFile& object);

  uint64_t string_bytes(const ElfFile& object);

  // Its string constants that start with `start`; of a file that is not ELF, all such text. For
  // `lib`, only the names of shared objects.
  const Strings& strings(const ElfFile& object, std::string_view start);
  bool has_string(const ElfFile& object, std::string_view text);  // as a whole

 private:
  Reader& add_reader(const ElfFile& object, Bytes file);
  Strings scan(const ElfFile& object, const std::vector<Extent>& extents, std::string_view start);

  Root root_;
  FactCache fact_cache_;
  std::deque<ElfFile> objects_;
  std::map<std::string, const ElfFile*> by_path_;
  std::map<std::pair<dev_t, ino_t>, const ElfFile*> by_inode_;
  std::map<std::string, Strings> listings_;
  std::map<std::string, int> obstacles_;
  std::deque<std::pair<const ElfFile*, std::unique_ptr<Reader>>> readers_;
};

}  // namespace curig
