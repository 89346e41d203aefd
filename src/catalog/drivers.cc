#include "catalog/drivers.h"

#include "base/format.h"
#include "base/rel_path.h"
#include "base/text.h"
#include "catalog/facts.h"

namespace curig {
namespace {

// " nvidia geforce rtx 4090 "
std::string spaced_words(std::string_view model) {
  std::string text = lower(model);
  for (char& c : text) c = is_alnum(c) ? c : ' ';
  text = replace_all(replace_all(text, "rtx", " rtx "), "gtx", " gtx ");
  return " " + join(words(text), " ") + " ";
}

}  // namespace

std::optional<Version> driver_floor(CudaMajor cuda_major) {
  for (const MajorFacts& row : facts::cuda_majors) {
    if (row.major == cuda_major) return Version::parse(row.oldest_driver);
  }
  // curig supplies nothing for these, but clusters still run them. Source: the CUDA release notes.
  if (cuda_major == 9 || cuda_major == 10)
    return Version::parse(cuda_major == 9 ? "384.81" : "410.48");
  return std::nullopt;
}

std::optional<Version> cuda_of_driver(const Version& driver) {
  // The drivers of Windows, which WSL reports, lie between the rows and follow the row below them.
  // Jetson's 540 has come with several releases.
  constexpr uint64_t kJetsonBranch = 540;
  constexpr uint64_t kWidthOfBranch = 5;
  const uint64_t its = driver.part(0);
  if (its == kJetsonBranch || its >= facts::driver_branches.back().number + kWidthOfBranch)
    return std::nullopt;
  std::string_view release;
  for (const auto& [branch, cuda] : facts::driver_branches) {
    if (static_cast<uint64_t>(branch) <= its) release = cuda;
  }
  return Version::parse(release);
}

std::optional<Version> cuda_of_ptx(int ptx_version) {
  if (ptx_version < 70 || ptx_version > facts::newest_ptx) return std::nullopt;
  const int major = ptx_version / 10 + 4;
  int minor = ptx_version % 10;
  if (major == 12 && minor >= 6) ++minor;  // CUDA 12.6 kept 12.5's
  return Version::parse(strf("{}.{}", major, minor));
}

std::optional<Version> first_cuda_with_function(std::string_view function) {
  std::string_view first;
  for (const auto& [release, starts] : facts::driver_functions) {
    for (const std::string_view start : words(starts)) {
      if (function.starts_with(start)) first = release;
    }
  }
  return Version::parse(first);
}

std::optional<uint64_t> last_cuda_for_gpu(int capability) {
  for (const MajorFacts& row : facts::cuda_majors) {
    if (capability < row.oldest_gpu) return row.major - 1;
  }
  return std::nullopt;
}

std::optional<Version> first_cuda_for_gpu(int capability) {
  for (const GpuGeneration& row : facts::gpu_generations) {
    if (row.capability == capability) return Version::parse(row.first_release);
  }
  return std::nullopt;
}

bool release_supports_gpu(const Version& cuda, int capability) {
  const auto first = first_cuda_for_gpu(capability);
  return (!first || cuda >= *first) &&
         cuda.part(0) <= last_cuda_for_gpu(capability).value_or(cuda.part(0));
}

std::optional<int> capability_of_gpu(std::string_view model) {
  const std::string text = spaced_words(model);
  for (const auto& [capability, names] : facts::gpu_models) {
    for (const std::string_view name : split(names, '|')) {
      if (glob_matches(strf("* {} *", name), text)) return capability;
    }
  }
  return std::nullopt;
}

std::optional<int> capability_of_pci_device(uint64_t device) {
  for (const auto& [first, last, capability] : facts::pci_ranges) {
    if (first <= device && device <= last) return capability;
  }
  return std::nullopt;
}

bool is_consumer_gpu(std::string_view model) {
  return contains(model, "GeForce") || contains(model, "TITAN");
}

std::string_view driver_error_text(int code) {
  for (const auto& [number, text] : facts::driver_errors) {
    if (number == code) return text;
  }
  return "an error that is not known";
}

}  // namespace curig
