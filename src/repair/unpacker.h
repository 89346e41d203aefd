// Gets wheels and unpacks them, away from the environment that they are for. NVIDIA's come from the
// store, and all others from the environment's own installer.
#pragma once

#include "fetch/fetcher.h"
#include "prefix/guard.h"
#include "wheels/own_installer.h"

namespace curig {

class WheelUnpacker {
 public:
  // `fetcher` is made on first use. `has_pip` is of the environment.
  WheelUnpacker(std::function<Fetcher&()> fetcher, const Guard& guard, Python python, bool has_pip);

  [[nodiscard]] const Python& python() const { return python_; }

  // Each returns the site-packages that it has filled. Dependencies are left out.
  std::string from_store(const std::vector<Requirement>& requirements);
  std::string from_installer(const Strings& requirements, const std::string& index);
  // The pins that the installer would add to the real environment.
  Strings resolve(const Strings& requirements, const Strings& constraints,
                  const std::string& index);

  // A new folder. It is in site-packages if that can be written, so that its files can be renamed.
  fs::path new_folder();

 private:
  std::unique_ptr<OwnInstaller> installer(const std::string& index);

  std::function<Fetcher&()> fetcher_;
  const Guard& guard_;
  Python python_;
  bool has_pip_;
  std::optional<ScratchDir> scratch_;
  size_t folders_ = 0;
};

}  // namespace curig
