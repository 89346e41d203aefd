// What the kernel says of the GPUs, in /proc, /sys and /dev. None of it touches the driver.
#pragma once

#include "catalog/drivers.h"
#include "catalog/platform.h"
#include "inspect/machine/survey.h"

namespace curig {

Platform this_platform();

struct Machine {
  bool is_container = false;
  bool is_apptainer = false;  // which has the host's /proc and /dev, and its own libraries
  bool is_flatpak = false;    // likewise
  bool is_wsl = false;
  std::optional<uint64_t> jetson_release;  // 36 for R36
  bool has_module = false;
  bool is_open_module = false;
  std::optional<Version> module_version;
  bool has_pci_gpu = false;
  Strings pci_gpus;  // their folders in /sys, if no module is loaded
  std::vector<Gpu> gpus;
  Strings device_nodes;  // /dev/nvidia*, or what stands for them on WSL and Jetson

  // A control node alone is no sign of one: cuInit makes that when root calls it, GPU or not.
  [[nodiscard]] bool has_gpu_node() const;
  // These count as having a GPU, and have no module, PCI device or /dev/nvidia* to check.
  [[nodiscard]] bool is_wsl_or_jetson() const { return is_wsl || jetson_release; }
};

// Of the device with this folder in /sys.
std::optional<int> capability_of_device(const Root& root, const std::string& device);

Machine read_machine(Survey& survey);

}  // namespace curig
