#pragma once

#include "inspect/machine/root.h"

namespace curig {

// The file systems from which the kernel maps no code.
class Mounts {
 public:
  explicit Mounts(const Root& root);

  // The mount that holds this path, if it is one of those.
  [[nodiscard]] std::optional<std::string> noexec_above(const std::string& path) const;

 private:
  const Root& root_;
  std::vector<std::pair<std::string, bool>> noexec_;  // in the order in which they were mounted
};

}  // namespace curig
