#pragma once

#include <set>

#include "seal/stamp.h"

namespace curig {

// Gives a stored file a second name: by reflink, else hard link, else copy. A way that the
// filesystem refuses once is not tried again.
class Linker {
 public:
  // With `copy`, no file shares an inode with the store. A reflink does not, so it is still used.
  explicit Linker(bool copy) : can_link_(!copy) {}

  // `bytes_left` is all that is still to be placed, for the message about a full disk.
  void place(const StoredFile& stored, const fs::path& path, uint64_t bytes_left);

  // For a file that takes the place of other bytes: it is dated, so that make sees it. Dating a
  // link dates the file in every prefix, so a small one is copied.
  void place_dated(const StoredFile& stored, const fs::path& path, uint64_t bytes_left,
                   const std::optional<struct stat>& replaced);

  // In one step, over what the guard has made way for; dated if `replaced` is given.
  void replace(const StoredFile& stored, const fs::path& path, uint64_t bytes_left,
               const std::optional<struct stat>& replaced = {});

  // Whether place() would make a plain hard link, which is known after the first file.
  [[nodiscard]] bool makes_hard_links() const { return can_link_ && !can_reflink_; }
  [[nodiscard]] size_t copies() const { return copies_; }

 private:
  bool can_reflink_ = true;
  bool can_link_;
  size_t copies_ = 0;
  std::set<std::string> swept_;
};

struct NewLink {
  std::string_view source;
  std::string_view path;  // from the top
  bool is_made = false;
};

// Many hard links at once, on all cores, with their folders. It replaces nothing and reports no
// failure: what is not made is left to a Linker.
void link_where_free(const fs::path& top, std::vector<NewLink>& links);

}  // namespace curig
