// Paths that come from archives, manifests and users, as text with `/` separators.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace curig {

// A path that cannot leave the folder that it is joined to. Bad paths are refused, never repaired.
class RelPath {
 public:
  static constexpr size_t kMaxLength = 2048;
  static constexpr size_t kMaxDepth = 64;

  static std::optional<RelPath> parse(std::string_view text);

  [[nodiscard]] const std::string& str() const { return text_; }
  bool operator==(const RelPath&) const = default;
  std::strong_ordering operator<=>(const RelPath& other) const {
    return text_.compare(other.text_) <=> 0;
  }

 private:
  explicit RelPath(std::string_view text) : text_(text) {}
  std::string text_;
};

bool is_file_name(std::string_view text);  // a RelPath of one part

std::string_view base_name(std::string_view path);
std::string_view dir_name(std::string_view path);  // empty at the top
bool is_under(std::string_view path, std::string_view folder);

// What a symbolic link at `link` must say to reach `target`. Both are relative to one root, unless
// the target is absolute.
std::string relative_link(std::string_view link, std::string_view target);

// `*`, `?` and `[...]` match within one part, `**` any number of parts.
bool glob_matches(std::string_view pattern, std::string_view path);
bool is_glob(std::string_view pattern);

}  // namespace curig
