#include "catalog/drivers.h"

#include <array>

#include "base/text.h"

namespace curig {
namespace {

// clang-format off
constexpr auto kBranches = std::to_array<std::pair<uint64_t, std::string_view>>({
    {450, "11.0"}, {455, "11.1"}, {460, "11.2"}, {465, "11.3"}, {470, "11.4"}, {495, "11.5"},
    {510, "11.6"}, {515, "11.7"}, {520, "11.8"}, {525, "12.0"}, {530, "12.1"}, {535, "12.2"},
    {545, "12.3"}, {550, "12.4"}, {555, "12.5"}, {560, "12.6"}, {565, "12.7"}, {570, "12.8"},
    {575, "12.9"}, {580, "13.0"}, {590, "13.1"}, {595, "13.2"},
});

// GeForce cards by series; the others by a whole word of the name.
constexpr auto kModels = std::to_array<std::pair<std::string_view, int>>({
    {" RTX 50", 120}, {" RTX 40", 89}, {" RTX 30", 86}, {" RTX 20", 75}, {" GTX 16", 75},
    {" GTX 10", 61}, {" GTX 9", 52},
});
constexpr auto kChips = std::to_array<std::pair<std::string_view, int>>({
    {"B300 GB300", 103}, {"B100 B200 GB200", 100}, {"GB10", 121}, {"H20 H100 H200 H800 GH200", 90},
    {"L4 L20 L40 L40S Ada", 89}, {"Orin", 87}, {"A2 A10 A10G A16 A40 A2000 A4000 A5000 A6000", 86},
    {"A30 A100 A800", 80}, {"T4", 75}, {"V100 V100S", 70}, {"P4 P40", 61}, {"P100", 60},
    {"M60", 52}, {"K80", 37},
});
// clang-format on

}  // namespace

std::optional<Version> driver_floor(uint64_t cuda_major) {
  if (cuda_major == 11) return Version::parse("450.80.02");
  if (cuda_major == 12) return Version::parse("525.60.13");
  return cuda_major == 13 ? Version::parse("580") : std::nullopt;
}

std::optional<Version> cuda_of_driver(const Version& driver) {
  for (const auto& [branch, cuda] : kBranches) {
    if (branch == driver.part(0)) return Version::parse(cuda);
  }
  return std::nullopt;
}

std::optional<Version> cuda_of_ptx(int ptx_version) {
  if (ptx_version < 70 || ptx_version > 93) return std::nullopt;
  const int major = ptx_version / 10 + 4;
  int minor = ptx_version % 10;
  if (major == 12 && minor >= 6) ++minor;  // CUDA 12.6 kept 12.5's
  return Version::parse(std::to_string(major) + "." + std::to_string(minor));
}

std::optional<uint64_t> last_cuda_for_gpu(int capability) {
  if (capability >= 75) return std::nullopt;
  if (capability >= 50) return 12;
  return capability >= 35 ? 11 : 10;
}

std::optional<int> capability_of_gpu(std::string_view model) {
  for (const auto& [series, capability] : kModels) {
    if (contains(model, "GeForce") && contains(model, series)) return capability;
  }
  const std::string spaced = replace_all(model, "-", " ");
  for (const auto& [chips, capability] : kChips) {
    for (const std::string_view chip : words(chips)) {
      if (holds(words(spaced), chip)) return capability;
    }
  }
  return std::nullopt;
}

bool is_consumer_gpu(std::string_view model) {
  return contains(model, "GeForce") || contains(model, "TITAN");
}

std::string_view driver_error_text(int code) {
  switch (code) {
    case 3:
      return "initialization error";
    case 34:
      return "stub library";
    case 100:
      return "no CUDA-capable device";
    case 101:
      return "invalid device";
    case 304:
      return "a system call failed";
    case 802:
      return "system not yet initialized";
    case 803:
      return "the library does not match the kernel module";
    case 804:
      return "forward compatibility on unsupported hardware";
    default:
      return "unknown error";
  }
}

}  // namespace curig
