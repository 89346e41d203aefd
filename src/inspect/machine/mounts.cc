#include "inspect/machine/mounts.h"

#include "base/rel_path.h"

namespace curig {

Mounts::Mounts(const Root& root) : root_(root) {
  const std::string text = root.read("/proc/mounts");
  for (const std::string_view line : words(text, '\n')) {
    if (const auto fields = words(line); fields.size() > 3)
      noexec_.emplace_back(replace_all(fields[1], "\\040", " "),
                           holds(split(fields[3], ','), "noexec"));
  }
}

// Of the mounts above a path, the last counts.
std::optional<std::string> Mounts::noexec_above(const std::string& path) const {
  const std::string real = root_.real(path).value_or(path);
  std::optional<std::string> found;
  for (const auto& [top, is_noexec] : noexec_) {
    if (top == "/" || top == real || is_under(real, top))
      found = is_noexec ? std::optional(top) : std::nullopt;
  }
  return found;
}

}  // namespace curig
