// Why the kernel module of an installed driver is not loaded.
#include <algorithm>

#include "base/rel_path.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

using MaybeFinding = std::optional<Finding>;

Finding not_loaded(const std::string& reason, Strings evidence, fix::Step step) {
  return {Code::kernel_module_not_loaded,
          "NVIDIA's driver is installed, but its kernel module is not loaded" + reason,
          std::move(evidence),
          {std::move(step)}};
}

MaybeFinding unfit_for_the_gpu(const Diagnosis& d) {
  const auto& version = d.survey.identify(d.driver_files.real_drivers[0]).version;
  std::optional<DriverMisfit> misfit;
  for (const std::string& device : d.machine.pci_gpus) {
    const auto gpu = capability_of_device(d.survey.root(), device);
    misfit = gpu && version ? judge_driver(*version, *gpu) : std::nullopt;
    if (!misfit) break;
  }
  if (!misfit) return std::nullopt;
  return Finding{misfit->code,
                 misfit->text,
                 {"so its kernel module does not load"},
                 {fix::Advice{misfit->advice}}};
}

MaybeFinding held_for_a_guest(const Diagnosis& d) {
  const auto is_held = [&](const std::string& device) {
    return base_name(d.survey.root().real(device + "/driver").value_or("")) == "vfio-pci";
  };
  if (!std::ranges::all_of(d.machine.pci_gpus, is_held)) return std::nullopt;
  return not_loaded(", since vfio-pci holds the GPU for a virtual machine",
                    {strf("{}/driver is vfio-pci", d.machine.pci_gpus[0])},
                    fix::Advice{"take the GPU out of vfio-pci's options in /etc/modprobe.d and on "
                                "the kernel's command line, and reboot"});
}

// The file has a line for each BAR, which starts with its address.
MaybeFinding without_addresses(const Diagnosis& d) {
  const auto lacks_them = [&](const std::string& device) {
    const std::string text = d.survey.root().read(device + "/resource");
    const auto lines = words(text, '\n');
    return lines.size() > 1 && lines[1].starts_with("0x0000000000000000 ");
  };
  if (!std::ranges::all_of(d.machine.pci_gpus, lacks_them)) return std::nullopt;
  return not_loaded(", since the firmware has given the GPU's BAR1 no address",
                    {strf("see {}/resource", d.machine.pci_gpus[0])},
                    fix::Advice{"turn on Above 4G Decoding, or boot with pci=realloc; give a "
                                "virtual machine UEFI and a larger 64-bit MMIO window"});
}

MaybeFinding barred(const Diagnosis& d) {
  for (const char* folder : {"/etc/modprobe.d", "/lib/modprobe.d"}) {
    for (const std::string& path : d.files.children(folder)) {
      const std::string text = path.ends_with(".conf") ? d.survey.root().read(path) : "";
      for (const std::string_view line : words(text, '\n')) {
        const auto parts = words(trim(line));
        // `blacklist` alone does not stop a load by name, as CUDA's is.
        if (parts.size() < 3 || parts[1] != "nvidia" ||
            !(parts[0] == "alias"
                  ? parts[2] == "off"
                  : parts[0] == "install" && holds(words("false true"), base_name(parts[2]))))
          continue;
        return not_loaded(
            strf(", since {} forbids it", path), {strf("it has the line {}", ticked(line))},
            fix::Advice{"remove that line (on Ubuntu: sudo prime-select on-demand), and reboot"});
      }
    }
  }
  return std::nullopt;
}

MaybeFinding not_built(const Diagnosis& d) {
  const std::string kernel(trim(d.survey.root().read("/proc/sys/kernel/osrelease")));
  const std::string list = strf("/lib/modules/{}/modules.dep", kernel);
  const std::string text = d.survey.root().read(list);
  if (text.empty() || has_any(text, "/nvidia.ko|/nvidia-current")) return std::nullopt;
  return not_loaded(
      strf(", since none was built for the running kernel, {}", kernel),
      {strf("{} has no nvidia.ko", list)},
      fix::ShellCommand{strf("sudo apt install {} && sudo dkms autoinstall && sudo modprobe nvidia",
                             shell_quote("linux-headers-" + kernel))});
}

MaybeFinding behind_nouveau(const Diagnosis& d) {
  if (!contains("\n" + d.survey.root().read("/proc/modules"), "\nnouveau ")) return std::nullopt;
  return not_loaded(
      "",
      {"nouveau has the GPU instead", "rebuild the module, or sign it for Secure Boot, and reboot"},
      fix::ShellCommand{"sudo dkms autoinstall && sudo update-initramfs -u && echo now reboot"});
}

// The variable's last byte is its value.
MaybeFinding under_secure_boot(const Diagnosis& d) {
  const Strings variables = d.files.children("/sys/firmware/efi/efivars", "SecureBoot-");
  if (variables.empty() || !d.survey.root().read(variables[0]).ends_with('\1')) return std::nullopt;
  return not_loaded(
      ", and Secure Boot is on", {"the kernel then refuses a module whose key is not enrolled"},
      fix::Advice{"enrol the module's key with mokutil --import, or turn Secure Boot off"});
}

}  // namespace

Finding module_not_loaded(const Diagnosis& d) {
  for (const auto cause : {unfit_for_the_gpu, held_for_a_guest, without_addresses, barred,
                           not_built, under_secure_boot, behind_nouveau}) {
    if (auto finding = cause(d)) return *finding;
  }
  return not_loaded(
      "",
      {"/proc/driver/nvidia/version does not exist",
       "the usual causes are a new kernel that the module was not built for, and Secure Boot "
       "refusing an unsigned module",
       "rebuild or sign the module, and reboot"},
      fix::ShellCommand{"sudo dkms autoinstall && sudo modprobe nvidia"});
}

}  // namespace curig
