// Installs wheels by linking their files from the store.
//
// A wheel's files are placed first, each in one step, and its dist-info last. So a kill never
// leaves a wheel that looks installed and is not, and running it again finishes the job.
#pragma once

#include "wheels/wheelhouse.h"

namespace curig {

// False if it has scripts, data folders or links, which take a real installer.
bool can_be_linked(const HeldWheel& held);

struct Installed {
  size_t added = 0;
  size_t repaired = 0;
  size_t copies = 0;  // files that could not be linked
};

// Throws a usage error before it changes anything if two wheels, new or installed, own one path.
Installed install_wheels(const std::string& site, const std::vector<const HeldWheel*>& wheels);

}  // namespace curig
