#pragma once

#include <optional>
#include <string>

#include "base/format.h"

namespace curig {

// `index-url` from the text of a pip.conf.
std::optional<std::string> pip_conf_index(std::string_view text);

// The index that the user's pip settings name: PIP_INDEX_URL, then pip's configuration files.
std::optional<std::string> pip_configured_index();

// All that tells pip where to look, as one text without credentials.
std::string pip_source_settings();

// $XDG_CONFIG_HOME, or its default.
std::optional<fs::path> user_config_folder();

}  // namespace curig
