#pragma once

#include "fetch/materialize.h"
#include "layout/layout.h"

namespace curig {

// One package of a locked set, in the store and cut to what the project wants of it.
struct Unpacked : Stored {
  Part part;

  [[nodiscard]] std::string licence() const;  // its name; empty if it is not known
};

// Runs patchelf, on a private copy, for files that need it and are not in the store yet.
Layout lay_out(std::vector<Unpacked>& packages);

}  // namespace curig
