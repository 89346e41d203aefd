// A Bazel module extension in which Bazel itself fetches the locked archives.
#pragma once

#include "output/export_file.h"
#include "output/unpacked.h"

namespace curig {

struct BazelRepository {
  const Unpacked* package;
  Url url;
  std::optional<std::string> build_text;  // the user's own
};

// By file name.
std::map<std::string, std::string> bazel_files(const Lock& lock,
                                               const std::vector<BazelRepository>& repositories);

}  // namespace curig
