#include "base/store_paths.h"

#include <array>

#include "base/file.h"

namespace curig {

std::optional<fs::path> cache_folder() {
  if (const auto folder = env_value("CURIG_CACHE")) return fs::absolute(*folder).lexically_normal();
  const auto cache = env_value("XDG_CACHE_HOME");
  if (cache && cache->starts_with('/')) return fs::path(*cache) / "curig";
  if (const auto home = env_value("HOME")) return fs::absolute(*home) / ".cache/curig";
  return std::nullopt;
}

fs::path store_area(const fs::path& root, StoreArea area) {
  constexpr std::array kNames{"v1",       "v1/entries", "v1/aliases", "v1/tmp",
                              "v1/notes", "v1/runs",    "v1/sets",    "v1/wheelhouse"};
  return root / kNames.at(static_cast<size_t>(area));
}

}  // namespace curig
