#include "base/rel_path.h"

#include <fnmatch.h>

#include <algorithm>
#include <climits>

#include "base/text.h"

namespace curig {

std::optional<RelPath> RelPath::parse(std::string_view text) {
  if (text.size() > kMaxLength) return std::nullopt;
  size_t depth = 0;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size() && text[i] != '/') {
      if (is_control(text[i]) || text[i] == '\\') return std::nullopt;
      continue;
    }
    const std::string_view part = text.substr(start, i - start);
    if (part.empty() || part == "." || part == ".." || part.size() > NAME_MAX) return std::nullopt;
    if (++depth > kMaxDepth) return std::nullopt;
    start = i + 1;
  }
  return RelPath(text);
}

bool is_file_name(std::string_view text) { return RelPath::parse(text) && !contains(text, "/"); }

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view dir_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

bool is_under(std::string_view path, std::string_view folder) {
  return eat_prefix(path, folder) && path.starts_with('/');
}

std::string relative_link(std::string_view link, std::string_view target) {
  if (target.starts_with('/')) return std::string(target);
  const auto from = words(dir_name(link), '/');
  const auto to = words(target, '/');
  const auto [up, down] = std::mismatch(from.begin(), from.end(), to.begin(), to.end());
  std::vector<std::string_view> parts(from.end() - up, "..");
  parts.insert(parts.end(), down, to.end());
  return parts.empty() ? "." : join(parts, "/");
}

bool glob_matches(std::string_view pattern, std::string_view path) {
  if (pattern == path) return true;
  const size_t literal = pattern.find_first_of("*?[");
  if (literal == std::string_view::npos || !path.starts_with(pattern.substr(0, literal))) {
    return false;
  }
  const auto parts = split(path, '/');
  // reached[n]: the pattern so far can match exactly the first n parts.
  std::vector<bool> reached(parts.size() + 1);
  reached[0] = true;
  for (const std::string_view piece : split(pattern, '/')) {
    std::vector<bool> next(reached.size());
    for (size_t n = 0; n < reached.size(); ++n) {
      if (piece == "**") {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else if (n > 0 && reached[n - 1]) {
        next[n] = ::fnmatch(std::string(piece).c_str(), std::string(parts[n - 1]).c_str(), 0) == 0;
      }
    }
    reached = std::move(next);
  }
  return reached.back();
}

bool is_glob(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

}  // namespace curig
