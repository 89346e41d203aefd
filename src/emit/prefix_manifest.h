// curig.manifest: what a prefix holds. It marks the folder as curig's, and lets a sync with nothing
// to do say so from one stat for each file, even with the store gone.
#pragma once

#include "emit/layout.h"

namespace curig {

inline constexpr std::string_view kManifestHeader = "curig-prefix 1";

// What a prefix was made from.
struct Recipe {
  std::string fingerprint;  // of the artifacts and their slices
  std::string platform;
  bool only_runtime = false;
  bool copied = false;  // no file is shared with the store

  bool operator==(const Recipe&) const = default;
};

struct PrefixManifest {
  Recipe recipe;
  std::string boot;
  std::vector<Strings> packages;  // name, version, source, sha256
  Layout layout;                  // the files' paths in the store are not kept

  // Absent if it is missing or damaged.
  static std::optional<PrefixManifest> load(const fs::path& prefix);
  void save(const fs::path& prefix) const;
};

}  // namespace curig
