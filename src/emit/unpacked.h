#pragma once

#include "emit/layout.h"

namespace curig {

// One package of a locked set, in the store and cut to what the project wants of it.
struct Unpacked {
  Artifact artifact;
  std::optional<Url> address;  // of a `url` package
  Part part;
  Entry entry;
  bool is_new = false;

  [[nodiscard]] std::string licence() const;  // its name; empty if it is not known
};

Layout lay_out(std::vector<Unpacked>& packages);

}  // namespace curig
