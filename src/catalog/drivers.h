// Which driver and GPU can run what. Absent means not known, which newer releases are.
#pragma once

#include <optional>
#include <string_view>

#include "base/version.h"

namespace curig {

// The oldest driver that runs any minor of this CUDA major.
std::optional<Version> driver_floor(uint64_t cuda_major);

// The CUDA release that a driver came with: 13.0 for 580.65.06.
std::optional<Version> cuda_of_driver(const Version& driver);

// The first CUDA release whose compiler reads this PTX: 12.8 for 87.
std::optional<Version> cuda_of_ptx(int ptx_version);

// The newest major for a GPU that later ones have dropped. `capability` is 90 for sm_90.
std::optional<uint64_t> last_cuda_for_gpu(int capability);

// By the name that the kernel module gives it.
std::optional<int> capability_of_gpu(std::string_view model);

// Forward compatibility is for data-centre GPUs, some professional ones and Jetson.
bool is_consumer_gpu(std::string_view model);

// What a result of cuInit means, in a few words.
std::string_view driver_error_text(int code);

}  // namespace curig
