// Editable installs whose modules lie in several folders, and reach Python through an import hook.
#pragma once

#include <map>

#include "inspect/machine/survey.h"

namespace curig {

// The file of each module that a hook of scikit-build-core or meson-python in this site serves.
std::map<std::string, std::string> redirected_modules(Survey& survey, const std::string& site);

}  // namespace curig
