#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"

namespace curig {

struct Platform {
  std::string_view name;  // NVIDIA's: `linux-sbsa` is Arm servers, `linux-aarch64` is Jetson
  std::string_view cpu;   // as in wheel tags
  bool has_wheels;        // the aarch64 wheels are built for servers, not for Jetson

  bool operator==(const Platform& other) const { return name == other.name; }
  bool operator<(const Platform& other) const { return name < other.name; }
};

using Platforms = std::vector<Platform>;

Platforms all_platforms();

// Any letter case, with or without `linux-`. Throws a usage error that lists the platforms.
Platform parse_platform(std::string_view text);

// `tegra_release` is the content of /etc/nv_tegra_release, which only a Jetson has.
std::optional<Platform> platform_of(std::string_view cpu, std::string_view tegra_release);

Strings names_of(const Platforms& platforms);

}  // namespace curig
