#include "inspect/machine/machine.h"

#include <sys/utsname.h>
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/drivers.h"

namespace curig {
namespace {

constexpr std::string_view kTegraRelease = "/etc/nv_tegra_release";

std::optional<Version> module_version_in(std::string_view text) {
  for (const std::string_view word : words(split(text, '\n')[0])) {
    auto version = Version::parse(word);
    if (version && version->release().size() >= 2) return version;
  }
  return std::nullopt;
}

Gpu read_gpu(std::string_view information) {
  Gpu gpu;
  for (std::string_view line : split(information, '\n')) {
    if (eat_prefix(line, "Model:")) gpu.name = trim(line);
    if (eat_prefix(line, "GPU UUID:")) gpu.uuid = trim(line);
  }
  gpu.capability = capability_of_gpu(gpu.name);
  return gpu;
}

// Under CDI, /proc lists all of the host's GPUs, and a container has only those whose nodes it has.
bool is_kept_out(const Machine& machine, std::string_view information) {
  for (std::string_view line : split(information, '\n')) {
    if (eat_prefix(line, "Device Minor:"))
      return machine.has_gpu_node() &&
             !holds(machine.device_nodes, strf("/dev/nvidia{}", trim(line)));
  }
  return false;
}

// NVIDIA also makes bridges and sound devices, whose class does not start with 03.
Strings nvidia_display_devices(Files& files) {
  Strings found;
  for (const std::string& device : files.children("/sys/bus/pci/devices")) {
    if (trim(files.root().read(device + "/vendor")) != "0x10de") continue;
    const std::string kind = files.root().read(device + "/class");
    if (kind.empty() || kind.starts_with("0x03")) found.push_back(device);
  }
  return found;
}

}  // namespace

Platform this_platform() {
  utsname system{};
  ::uname(&system);
  const auto platform = platform_of(system.machine, read_file(kTegraRelease).value_or(""));
  if (!platform) {
    throw Error(ErrorKind::usage, strf("NVIDIA publishes nothing for {}", ticked(system.machine)),
                "name the platforms in curig.toml and pass --platform");
  }
  return *platform;
}

bool Machine::has_gpu_node() const {
  return std::any_of(device_nodes.begin(), device_nodes.end(), [](std::string_view node) {
    return !eat_prefix(node, "/dev/nvidia") || parse_unsigned(node);
  });
}

std::optional<int> capability_of_device(const Root& root, const std::string& device) {
  const std::string id = root.read(device + "/device");
  std::string_view digits = trim(id);
  eat_prefix(digits, "0x");
  return capability_of_pci_device(parse_unsigned(digits, 16).value_or(0));
}

Machine read_machine(Survey& survey) {
  const Root& root = survey.root();
  Files& files = survey.files;
  Machine machine{.is_container = root.exists("/.dockerenv") || root.exists("/run/.containerenv") ||
                                  survey.variable("KUBERNETES_SERVICE_HOST") ||
                                  survey.variable("container"),
                  .is_apptainer = root.exists("/.singularity.d"),
                  .is_flatpak = root.exists("/.flatpak-info"),
                  .is_wsl = contains(lower(root.read("/proc/version")), "microsoft"),
                  .has_module = root.exists("/proc/driver/nvidia/version")};
  if (const std::string release = root.read(std::string(kTegraRelease));
      root.exists(std::string(kTegraRelease))) {
    std::string_view text = release;
    eat_prefix(text, "# R");
    machine.jetson_release = parse_unsigned(trim(split(text, ' ')[0])).value_or(0);
  }
  // A Jetson's module gives its L4T release, which is no driver version.
  if (machine.has_module && !machine.is_wsl_or_jetson()) {
    const std::string text = root.read("/proc/driver/nvidia/version");
    machine.module_version = module_version_in(text);
    machine.is_open_module = contains(text, "Open Kernel Module");
  }
  for (const std::string& node : files.children("/dev")) {
    const std::string_view name = base_name(node);
    const bool is_gpu =
        name.starts_with("nvidia") || name == "dxg" || name == "nvgpu" || name == "nvhost-gpu";
    if (is_gpu && name != "nvidia-caps") machine.device_nodes.push_back(node);
  }
  for (const std::string& gpu : files.children("/proc/driver/nvidia/gpus")) {
    const std::string information = root.read(gpu + "/information");
    if (machine.is_container && is_kept_out(machine, information)) continue;
    Gpu& added = machine.gpus.emplace_back(read_gpu(information));
    if (added.capability) continue;
    added.capability = capability_of_device(root, strf("/sys/bus/pci/devices/{}", base_name(gpu)));
  }
  if (!machine.has_module) machine.pci_gpus = nvidia_display_devices(files);
  machine.has_pci_gpu = machine.has_module || !machine.pci_gpus.empty();
  return machine;
}

}  // namespace curig
