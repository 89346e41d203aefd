#include "host/machine.h"

#include <dlfcn.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/process.h"

namespace curig {
namespace {

// Without persistence mode, cuInit takes seconds for each GPU.
constexpr std::chrono::seconds kProbeLimit{20};
constexpr int kCapabilityMajor = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
constexpr int kCapabilityMinor = 76;
constexpr std::string_view kAnswer = "gpus:";

template <typename... Args>
bool succeeds(void* driver, const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(::dlsym(driver, name));
  return function != nullptr && function(args...) == 0;
}

}  // namespace

Platform this_platform() {
  utsname system{};
  ::uname(&system);
  const auto platform =
      platform_of(system.machine, read_file("/etc/nv_tegra_release").value_or(""));
  if (!platform) {
    throw Error(Kind::usage, strf("NVIDIA publishes nothing for {}", ticked(system.machine)),
                "name the platforms in curig.toml and pass --platform");
  }
  return *platform;
}

std::string describe_gpus() {
  void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  int version = 0;
  int count = 0;
  if (driver == nullptr || !succeeds(driver, "cuInit", 0U) ||
      !succeeds(driver, "cuDriverGetVersion", &version) ||
      !succeeds(driver, "cuDeviceGetCount", &count)) {
    return "";
  }
  std::string answer = strf("\n{} {}.{}", kAnswer, version / 1000, version % 1000 / 10);
  for (int index = 0; index < count; ++index) {
    int device = 0;
    int major = 0;
    int minor = 0;
    if (succeeds(driver, "cuDeviceGet", &device, index) &&
        succeeds(driver, "cuDeviceGetAttribute", &major, kCapabilityMajor, device) &&
        succeeds(driver, "cuDeviceGetAttribute", &minor, kCapabilityMinor, device)) {
      answer += strf(" {}", major * 10 + minor);
    }
  }
  return answer + "\n";
}

std::optional<Gpus> probe_gpus(const fs::path& curig_command) {
  const Outcome outcome = run_child(
      {.arguments = {curig_command, std::string(kProbeArgument)}, .time_limit = kProbeLimit});
  for (const std::string_view line : split(outcome.output, '\n')) {
    const auto fields = words(line);
    if (fields.size() < 3 || fields[0] != kAnswer) continue;
    const auto version = Version::parse(fields[1]);
    if (!version) continue;
    Gpus gpus{.driver_cuda = *version};
    for (size_t i = 2; i < fields.size(); ++i) {
      gpus.capabilities.push_back(static_cast<int>(parse_unsigned(fields[i]).value_or(0)));
    }
    return gpus;
  }
  return std::nullopt;
}

}  // namespace curig
