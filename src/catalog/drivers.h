// Drivers and GPUs, by what they are called. Absent means not known, which newer ones are.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/version.h"
#include "catalog/cuda_major.h"

namespace curig {

struct Gpu {
  std::string name;
  std::optional<int> capability;  // 90 for sm_90
  std::string uuid;
};

// The oldest driver that runs any minor of this CUDA major.
std::optional<Version> driver_floor(CudaMajor cuda_major);
// The CUDA release that a driver came with: 13.0 for 580.65.06.
std::optional<Version> cuda_of_driver(const Version& driver);
// The first CUDA release whose compiler reads this PTX: 12.8 for 87.
std::optional<Version> cuda_of_ptx(int ptx_version);
// The CUDA release whose driver first had this function, for those since 11.2.
std::optional<Version> first_cuda_with_function(std::string_view function);
// The newest major for a GPU that later ones have dropped.
std::optional<uint64_t> last_cuda_for_gpu(int capability);
// The first release that compiles for it.
std::optional<Version> first_cuda_for_gpu(int capability);
bool release_supports_gpu(const Version& cuda, int capability);

// The drivers that builds of FFmpeg state as the oldest for their NVENC encoders, one for each
// release of NVIDIA's header. Source: nvenc_print_driver_requirement in libavcodec/nvenc.c.
constexpr std::string_view kEncoderDrivers =
    "418.30 435.21 445.87 455.28 470.57.02 520.56.06 530.41.03 550.54.14 570.0 610.00";

// By the name that the kernel module gives it, or as people type that: "rtx5090".
std::optional<int> capability_of_gpu(std::string_view model);
std::optional<int> capability_of_pci_device(uint64_t device);
// Forward compatibility is for data-centre GPUs, some professional ones and Jetson.
bool is_consumer_gpu(std::string_view model);

// What a result of cuInit means, in a few words.
std::string_view driver_error_text(int code);

}  // namespace curig
