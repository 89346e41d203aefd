#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/format.h"
#include "base/version.h"
#include "catalog/platform.h"

namespace curig {

Platform this_platform();

struct Gpus {
  Version driver_cuda;            // the newest CUDA that the driver knows: 13.0
  std::vector<int> capabilities;  // one per GPU: 90 for sm_90
};

// The argument that makes the command call describe_gpus() and print the result.
inline constexpr std::string_view kProbeArgument = "--probe-driver";

// Initialises the driver in this process, which can hang or crash: for the probe's child only.
std::string describe_gpus();

// Asks the driver in a child process with a time limit. Absent if there is no usable GPU.
std::optional<Gpus> probe_gpus(const fs::path& curig_command);

}  // namespace curig
