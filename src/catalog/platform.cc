#include "catalog/platform.h"

#include <array>

#include "base/error.h"

namespace curig {
namespace {

constexpr Platform kX86{"linux-x86_64", "x86_64", true};
constexpr Platform kSbsa{"linux-sbsa", "aarch64", true};
constexpr Platform kJetson{"linux-aarch64", "aarch64", false};
constexpr Platform kPower{"linux-ppc64le", "ppc64le", false};
constexpr std::array kPlatforms{kX86, kSbsa, kJetson, kPower};

// From this Jetson Linux release on (Thor, CUDA 13), Jetson runs the server builds.
constexpr uint64_t kFirstSbsaJetsonRelease = 38;

}  // namespace

Platforms all_platforms() { return {kPlatforms.begin(), kPlatforms.end()}; }

Platform parse_platform(std::string_view text) {
  std::string wanted = replace_all(lower(trim(text)), "x86-64", "x86_64");
  if (!wanted.starts_with("linux-")) wanted = "linux-" + wanted;
  for (const Platform& platform : kPlatforms) {
    if (platform.name == wanted) return platform;
  }
  throw Error(ErrorKind::usage, strf("unknown platform {}", ticked(text)),
              "use linux-x86_64, linux-sbsa (Arm servers), linux-aarch64 (Jetson) or "
              "linux-ppc64le");
}

std::optional<Platform> platform_of(std::string_view cpu, std::string_view tegra_release) {
  if (cpu == kX86.cpu) return kX86;
  if (cpu == kPower.cpu) return kPower;
  if (cpu != kSbsa.cpu) return std::nullopt;
  if (!eat_prefix(tegra_release, "# R")) return kSbsa;
  const uint64_t release = parse_unsigned(split(tegra_release, ' ')[0]).value_or(0);
  return release >= kFirstSbsaJetsonRelease ? kSbsa : kJetson;
}

Strings names_of(const Platforms& platforms) {
  Strings names;
  for (const Platform& platform : platforms) names.emplace_back(platform.name);
  return names;
}

}  // namespace curig
