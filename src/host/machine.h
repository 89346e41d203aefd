// What the kernel says of the GPUs, in /proc, /sys and /dev. None of it touches the driver.
#pragma once

#include "catalog/platform.h"
#include "host/survey.h"

namespace curig {

Platform this_platform();

struct Gpu {
  std::string name;
  std::optional<int> capability;  // 90 for sm_90
  std::string uuid;
};

struct Machine {
  bool is_container = false;
  bool is_wsl = false;
  std::optional<uint64_t> jetson_release;  // 36 for R36
  bool has_module = false;
  std::optional<Version> module_version;
  bool has_pci_gpu = false;
  std::vector<Gpu> gpus;
  Strings device_nodes;  // /dev/nvidia*, or what stands for them on WSL and Jetson

  // These count as having a GPU, and have no module, PCI device or /dev/nvidia* to check.
  [[nodiscard]] bool is_wsl_or_jetson() const { return is_wsl || jetson_release; }
};

Machine read_machine(Survey& survey);

}  // namespace curig
