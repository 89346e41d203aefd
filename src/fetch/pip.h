// `index = "pip"`: this machine's pip looks up and downloads, with its own settings and
// credentials.
#pragma once

#include <functional>

#include "fetch/origin.h"

namespace curig {

WheelFiles pip_list(const std::string& project, Reporter& reporter);

// pip has no command that lists files. `pip index versions -vv` logs every link that it weighs,
// for all platforms, and this reads them from the log.
WheelFiles wheels_in_pip_log(std::string_view log, std::string_view project);

// Returns the file, which lies under the empty folder `scratch`. `on_progress` gets the bytes so
// far, and may throw to stop pip.
fs::path pip_download(const WheelName& wheel, const fs::path& scratch, Reporter& reporter,
                      const std::function<void(uint64_t)>& on_progress);

}  // namespace curig
