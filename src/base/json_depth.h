#pragma once

#include <string_view>

namespace curig {

// A JSON parser spends some 100 bytes on each open bracket, and copying a value recurses.
inline constexpr int kMaxJsonDepth = 64;

inline bool is_json_too_deep(std::string_view text) {
  int depth = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size() && depth <= kMaxJsonDepth; ++at) {
    const char c = text[at];
    if (c == '"') is_quoted = !is_quoted;
    if (is_quoted && c == '\\') ++at;
    if (!is_quoted && (c == '[' || c == '{')) ++depth;
    if (!is_quoted && (c == ']' || c == '}')) --depth;
  }
  return depth > kMaxJsonDepth;
}

}  // namespace curig
