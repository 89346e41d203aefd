// Whether there is a GPU and a driver, and whether the loader finds the right libcuda. Each step
// takes for granted that those before it have found nothing.
#include <algorithm>

#include "base/rel_path.h"
#include "formats/elf/contents.h"
#include "inspect/checks/remedies.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/identity.h"

namespace curig {
namespace {

using MaybeFinding = std::optional<Finding>;

const std::vector<Loaded>& answers_to(const Diagnosis& d, std::string_view name) {
  return d.driver_files.answers.find(name)->second;
}

// The libcuda that goes with the kernel module, other than `loaded`. Empty if there is none.
std::string machines_own_driver(const Diagnosis& d, const Loaded& loaded) {
  const auto& version = d.machine.module_version;
  for (const std::string& path : d.driver_files.real_drivers) {
    if ((!version || d.survey.identify(path).version == version) &&
        &d.files.object(path) != loaded.object)
      return path;
  }
  return "";
}

MaybeFinding broken_driver(const Diagnosis& d) {
  for (const Loaded& loaded : answers_to(d, kDriverLibrary)) {
    if (loaded.object == nullptr || loaded.is_good()) continue;
    const std::string path = d.path_of(loaded);
    Finding finding{
        code_for_defect(*loaded.object),
        strf("{} {}", path, loaded.object->defect()),
        {strf("the driver is {}", d.describe(loaded))},
        {fix::Advice{d.machine.is_container ? "start the container with NVIDIA's runtime (docker "
                                              "run --gpus all), from an image without this file"
                                            : "reinstall the NVIDIA driver"}}};
    // An image can keep an empty file where the runtime would have put its link.
    const std::string own = machines_own_driver(d, loaded);
    if (d.machine.module_version && !own.empty()) {
      finding.evidence.push_back(strf("the machine's own driver is {}", own));
      const std::string_view target = parent_of(own) == parent_of(path) ? base_name(own) : own;
      finding.fix = {
          fix::ShellCommand{strf("sudo ln -sf {} {}", shell_quote(target), shell_quote(path))}};
    }
    return finding;
  }
  return std::nullopt;
}

MaybeFinding absent_from_container(const Diagnosis& d) {
  const Machine& machine = d.machine;
  if (machine.is_apptainer && machine.has_module && d.driver_files.real_drivers.empty()) {
    return Finding{
        Code::container_no_gpu,
        "this container was not given the driver's libraries",
        {"Apptainer passes them in only with --nv", "do not install a driver in the image"},
        {fix::Advice{"start it with apptainer exec --nv"}}};
  }
  if (machine.is_apptainer && machine.has_module && !machine.has_gpu_node() &&
      !d.driver.probe.works()) {
    return Finding{
        Code::container_no_gpu,
        "this container was not given the GPU's device nodes",
        {"it has no /dev/nvidia0"},
        {fix::Advice{"start it with --nv, and without --contain; or bind /dev into it"}}};
  }
  if (machine.is_flatpak && machine.module_version && d.driver_files.real_drivers.empty()) {
    const std::string extension = "org.freedesktop.Platform.GL.nvidia-" +
                                  replace_all(machine.module_version->str(), ".", "-");
    return Finding{Code::container_no_compute,
                   "this Flatpak has no libraries for the driver that is running",
                   {strf("it gets them from the extension {}", extension)},
                   {fix::Advice{"on the host, run flatpak update, which installs that extension"}}};
  }
  if (!machine.is_container || d.driver.probe.works()) return std::nullopt;
  if (!machine.has_gpu_node() && d.driver_files.nvmls.empty() && !machine.jetson_release) {
    return Finding{
        Code::container_no_gpu,
        "this container was given no GPU",
        {"it has no /dev/nvidia0 and no libnvidia-ml.so.1, which NVIDIA's runtime passes in",
         "do not install a driver in the image"},
        {fix::Advice{
            "start it with a GPU: docker run --gpus all, or nvidia.com/gpu in Kubernetes"}}};
  }
  const bool has_nodes = machine.has_gpu_node() && holds(machine.device_nodes, "/dev/nvidiactl");
  if (!d.driver_files.real_drivers.empty() && machine.has_module && !has_nodes &&
      !machine.is_wsl_or_jetson()) {
    return Finding{
        Code::container_no_gpu,
        "this container has the driver's libraries, and not the GPU's device nodes",
        {strf("it has no {}", machine.has_gpu_node() ? "/dev/nvidiactl" : "/dev/nvidia0")},
        {fix::Advice{"start it with a GPU: docker run --gpus all, with NVIDIA_VISIBLE_DEVICES not "
                     "set to none, or nvidia.com/gpu in Kubernetes"}}};
  }
  if (!d.driver_files.real_drivers.empty()) return std::nullopt;
  return Finding{
      Code::container_no_compute,
      "this container has a GPU, but libcuda.so.1 was not passed in",
      {"NVIDIA's runtime passes it in only with the `compute` capability",
       "do not install a driver in the image"},
      {fix::Advice{
          "start it with docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"}}};
}

MaybeFinding absent_from_machine(const Diagnosis& d) {
  const Machine& machine = d.machine;
  if (d.driver.probe.works()) return std::nullopt;
  if (!machine.has_pci_gpu && !machine.is_wsl_or_jetson()) {
    return Finding{
        Code::no_gpu,
        "this machine has no NVIDIA GPU",
        {"no NVIDIA kernel module is loaded, and no PCI device is an NVIDIA GPU"},
        {fix::Advice{
            "use a machine with a GPU; `curig doctor --no-driver` judges the libraries alone",
            "use a machine with a GPU"}}};
  }
  if (d.driver_files.real_drivers.empty()) {
    return Finding{
        Code::driver_missing,
        "there is a GPU, but NVIDIA's driver is not installed",
        {"no real libcuda.so.1 is on the machine; it comes with the driver, not with CUDA"},
        {fix::Advice{machine.is_wsl ? "install NVIDIA's driver in Windows, not in WSL"
                                    : "install your distribution's NVIDIA driver (on Ubuntu: sudo "
                                      "ubuntu-drivers install), and reboot"}}};
  }
  if (machine.has_module || machine.is_wsl_or_jetson()) return std::nullopt;
  return module_not_loaded(d);
}

MaybeFinding without_glibc(const Diagnosis& d) {
  if (d.files.children("/lib", "ld-musl-").empty() || destination_of(d).glibc) return std::nullopt;
  return Finding{Code::host_library_unusable,
                 "NVIDIA's driver needs glibc, and this system has musl, as Alpine does",
                 {"a layer such as gcompat lacks functions that the driver calls"},
                 {fix::Advice{"use a system with glibc, such as Debian or Ubuntu"}}};
}

// From driver 555 on, Windows's libcuda opens a file that older container runtimes leave out.
MaybeFinding half_given_on_wsl(const Diagnosis& d) {
  constexpr std::string_view kPart = "libnvdxgdmal.so.1";
  if (!d.machine.is_wsl || !d.machine.is_container || d.driver.probe.works()) return std::nullopt;
  for (const std::string& folder : d.files.children("/usr/lib/wsl/drivers")) {
    const ElfFile& driver = d.files.object(folder + "/libcuda.so.1.1");
    if (!driver.elf.is_good() || d.survey.root().exists(absolute_path(folder, kPart)) ||
        !d.files.has_string(driver, kPart))
      continue;
    return Finding{
        Code::driver_part_missing,
        strf("this container was not given {}, which Windows's driver opens", kPart),
        {strf("it is not in {}", folder), "this is error 500, \"named symbol not found\""},
        {fix::Advice{"upgrade NVIDIA's Container Toolkit or Docker Desktop"}}};
  }
  return std::nullopt;
}

// A GPU that the module has started has a UUID.
MaybeFinding wrong_module(const Diagnosis& d) {
  const Machine& machine = d.machine;
  const auto cannot_start = [&](const Gpu& gpu) {
    if (!gpu.capability || (!gpu.uuid.empty() && !contains(gpu.uuid, "?"))) return false;
    return machine.is_open_module ? *gpu.capability < facts::first_gpu_of_open_module
                                  : *gpu.capability >= facts::first_gpu_without_closed_module;
  };
  if (d.driver.probe.works() || !machine.module_version || machine.gpus.empty() ||
      !std::all_of(machine.gpus.begin(), machine.gpus.end(), cannot_start)) {
    return std::nullopt;
  }
  const Gpu& gpu = machine.gpus[0];
  const uint64_t branch = machine.module_version->part(0);
  return Finding{
      Code::wrong_kernel_module,
      strf("the {} kernel module is loaded, and cannot start {} (sm_{})",
           machine.is_open_module ? "open" : "proprietary", gpu.name, *gpu.capability),
      {machine.is_open_module ? "the open kernel module supports only Turing and later"
                              : "Blackwell and later work only with the open kernel module"},
      {fix::Advice{machine.is_open_module
                       ? "install the proprietary driver of branch 580 or earlier, and reboot"
                       : strf("install the open module (on Ubuntu: sudo apt install "
                              "nvidia-driver-{}-open), and reboot",
                              branch)}}};
}

template <typename Test>
const Loaded* libcuda_where(const Diagnosis& d, Test test) {
  for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
    for (const Loaded& loaded : answers_to(d, name)) {
      if (loaded.is_good() && test(loaded)) return &loaded;
    }
  }
  return nullptr;
}

// The file of ld.so.conf.d that puts this library's folder in the cache.
std::string conf_file_for(const Diagnosis& d, const Loaded& loaded) {
  const auto folder = d.survey.root().real(parent_of(loaded.found.path));
  for (const auto& [file, folders] : d.driver_files.configured_folders) {
    for (const std::string& listed : folders) {
      const bool is_system = holds(d.survey.interpreter("").default_folders, listed);
      if (loaded.found.rule == SearchStep::cache && !is_system &&
          d.survey.root().real(listed) == folder)
        return file;
    }
  }
  return "";
}

Finding intruder(const Diagnosis& d, Code code, const std::string& message, const Loaded& loaded,
                 Strings evidence) {
  evidence.insert(evidence.begin(), strf("{} is {}", loaded.name, d.describe(loaded)));
  const std::string better = machines_own_driver(d, loaded);
  if (!better.empty())
    evidence.push_back(strf("the machine's own driver is {}", d.describe(better)));
  fix::Step step = displace(loaded.found, better);
  if (const std::string file = conf_file_for(d, loaded); !file.empty()) {
    evidence.push_back(strf("{} puts its folder in ld.so.cache", file));
    step = fix::ShellCommand{strf("sudo rm {} && sudo ldconfig", shell_quote(file))};
  } else if (std::holds_alternative<fix::RunWithCurig>(step) ||
             parent_of(better) == parent_of(d.path_of(loaded))) {
    step = fix::Advice{strf("remove {}, and run sudo ldconfig", d.path_of(loaded))};
  }
  return {code, message, std::move(evidence), {step}};
}

MaybeFinding stub_wins(const Diagnosis& d) {
  const Loaded* stub = libcuda_where(d, [&](const Loaded& one) {
    return is_stub(d.survey, one.found.path) ||
           (d.driver.probe.is_stub() && d.path_of(one) == d.driver.path);
  });
  if (stub == nullptr) return std::nullopt;
  Finding finding = intruder(
      d, Code::stub_driver,
      strf("{} is a stub, which is only for linking, and not the driver", stub->name), *stub, {});
  finding.explains = {{Topic::Kind::stubs}};
  return finding;
}

MaybeFinding linux_driver_on_wsl(const Diagnosis& d) {
  const Loaded* wrong = libcuda_where(d, [&](const Loaded& one) {
    const std::string real = d.survey.root().real(one.found.path).value_or("");
    const auto name = LibraryName::parse(real);
    // A container has Windows's file mounted in the system's folder, but without a version.
    return d.machine.is_wsl && !d.driver.probe.works() && !is_under(real, "/usr/lib/wsl") &&
           ((name && name->version()) ||
            (!d.machine.is_container && d.survey.root().exists("/usr/lib/wsl/lib/libcuda.so.1")));
  });
  if (wrong == nullptr) return std::nullopt;
  return Finding{
      Code::wsl_linux_driver,
      "on WSL the driver must be the one from Windows, but a Linux driver is found first",
      {strf("{} is {}", wrong->name, d.describe(*wrong)),
       "the one from Windows is /usr/lib/wsl/lib/libcuda.so.1"},
      {fix::ShellCommand{"sudo apt purge 'nvidia-driver-*' 'libnvidia-compute-*'"}}};
}

Finding off_the_path(const Diagnosis& d, std::string_view what, std::string_view name,
                     const std::string& copy) {
  const std::string folder = parent_of(copy);
  const bool has_link = d.survey.root().exists(strf("{}/{}", folder, name));
  return {Code::driver_not_on_search_path,
          strf("{} is in {}, where the loader does not look", what, folder),
          {strf("{} does not resolve for the loader {}", name,
                d.processes[0].loader->interpreter().path),
           strf("there is {}", d.describe(copy))},
          {has_link ? put_on_library_path({folder})
                    : fix::ShellCommand{strf("sudo ldconfig {}", shell_quote(folder))}}};
}

MaybeFinding driver_off_the_path(const Diagnosis& d) {
  const auto& answers = answers_to(d, kDriverLibrary);
  if (d.driver_files.real_drivers.empty() ||
      std::all_of(answers.begin(), answers.end(), [](auto& one) { return one.is_good(); }))
    return std::nullopt;
  return off_the_path(d, "the driver", kDriverLibrary, d.driver_files.real_drivers[0]);
}

bool is_compat_copy(const Diagnosis& d, const Loaded& loaded) {
  const Strings& drivers = d.driver_files.real_drivers;
  return branches_served_by(d.files.reader(*loaded.object)) ||
         std::any_of(drivers.begin(), drivers.end(), [&](auto& path) {
           return d.survey.identify(path).version == d.machine.module_version;
         });
}

MaybeFinding unfit_compat(const Diagnosis& d, const Loaded& compat) {
  const Version& version = *d.version_of(compat);
  const Version& module = *d.machine.module_version;
  if (d.driver.probe.works()) return std::nullopt;
  if (version < module) {
    return intruder(
        d, Code::compat_older_than_driver,
        strf("a forward-compatibility libcuda, {}, is used in place of the newer driver, {}",
             version.str(), module.str()),
        compat, {});
  }
  const auto& gpus = d.machine.gpus;
  const auto consumer =
      std::find_if(gpus.begin(), gpus.end(), [](auto& gpu) { return is_consumer_gpu(gpu.name); });
  if (consumer == gpus.end() && d.driver.probe.code != 804) {
    const Strings branches = branches_served_by(d.files.reader(*compat.object)).value_or(Strings());
    if (branches.empty() || holds(branches, std::to_string(module.part(0)))) return std::nullopt;
    return intruder(d, Code::driver_version_mismatch,
                    strf("a forward-compatibility libcuda, {}, does not run on the driver {}",
                         version.str(), module.str()),
                    compat, {strf("it runs on the branches {}", join(branches, ", "))});
  }
  return intruder(
      d, Code::compat_unsupported_gpu,
      strf("a forward-compatibility libcuda, {}, is used over the driver {}, and {} does not "
           "support that",
           version.str(), module.str(), consumer != gpus.end() ? consumer->name : "this GPU"),
      compat, {"forward compatibility is only for data-centre GPUs; this is error 804"});
}

// Older drivers do not hold their version, so a copy under the plain SONAME shows only its size.
MaybeFinding stray_copy_wins(const Diagnosis& d) {
  const Loaded* stray = libcuda_where(d, [&](const Loaded& one) {
    if (!d.machine.module_version || d.driver.probe.works() || d.version_of(one) ||
        branches_served_by(d.files.reader(*one.object)))
      return false;
    const std::string own = machines_own_driver(d, one);
    return !own.empty() && d.files.object(own).status.st_size != one.object->status.st_size;
  });
  if (stray == nullptr) return std::nullopt;
  return intruder(d, Code::driver_version_mismatch,
                  strf("the {} that is found first is not that of the running driver", stray->name),
                  *stray, {});
}

MaybeFinding of_another_version(const Diagnosis& d) {
  if (!d.machine.module_version) return std::nullopt;
  const Version& module = *d.machine.module_version;
  const auto differs = [&](const Loaded& one) {
    return one.is_good() && d.version_of(one) && *d.version_of(one) != module;
  };
  const auto& drivers = answers_to(d, kDriverLibrary);
  const auto found = std::find_if(drivers.begin(), drivers.end(), differs);
  const Loaded* odd = found != drivers.end() ? &*found : nullptr;
  if (odd != nullptr && is_compat_copy(d, *odd)) {
    if (auto finding = unfit_compat(d, *odd)) return finding;
    odd = nullptr;
  }
  if (const Loaded& nvml = answers_to(d, kNvmlLibrary)[0]; odd == nullptr && differs(nvml))
    odd = &nvml;
  if (odd == nullptr) return std::nullopt;
  return Finding{
      Code::driver_version_mismatch,
      strf("{} is {}, but the kernel module that is running is {}", odd->name,
           d.version_of(*odd)->str(), module.str()),
      {d.describe(*odd), "the driver was upgraded under a running kernel; this is error 803"},
      {fix::Advice{"reboot; if that does not help, reinstall the driver"}}};
}

Findings check_driver(const Diagnosis& d) {
  if (!d.assumptions.checks_installed_driver()) return {};
  // A hang was seen, whatever else the files say.
  if (d.driver.probe.end == Probe::End::timed_out) return {};
  const auto first_of =
      [&](std::initializer_list<MaybeFinding (*)(const Diagnosis&)> steps) -> MaybeFinding {
    for (const auto step : steps) {
      if (auto finding = step(d)) return finding;
    }
    return std::nullopt;
  };
  MaybeFinding finding = first_of({broken_driver, absent_from_container, absent_from_machine,
                                   wrong_module, without_glibc, half_given_on_wsl});
  if (finding) finding->explains.push_back({Topic::Kind::devices});
  if (!finding)
    finding = first_of(
        {stub_wins, linux_driver_on_wsl, driver_off_the_path, stray_copy_wins, of_another_version});
  if (!finding) return {};
  finding->explains.insert(finding->explains.end(),
                           {{Topic::Kind::driver}, {Topic::Kind::machine}});
  return {*finding};
}

// An image that was committed from a running container keeps an empty file under this name. In a
// file with kernels, the name with a version is only the CUDA runtime's, and no second choice.
Findings check_plain_driver(const Diagnosis& d) {
  if (!d.assumptions.checks_installed_driver()) return {};
  const Loaded& plain = answers_to(d, "libcuda.so")[0];
  if (plain.object == nullptr || plain.is_good()) return {};
  for (const Process& process : d.processes) {
    for (const size_t index : process.own_files()) {
      const Loaded& file = (*process.loader)[index];
      if (cuda_name_of(file) || !d.files.opens_libraries(*file.object) ||
          !holds(d.files.strings(*file.object, "lib"), plain.name))
        continue;
      const std::string path = d.path_of(plain);
      return {d.finding_for(
          process.package,
          {.code = code_for_defect(*plain.object),
           .message = strf("{} {}", path, plain.object->defect()),
           .evidence = {strf("{} opens the driver by that name", d.short_name(file))},
           .fix = {fix::ShellCommand{
               strf("sudo ln -sf {} {}", shell_quote(d.driver.path), shell_quote(path))}},
           .severity = d.files.has_gpu_code(*file.object) ? Severity::error : Severity::warning,
           .about = {{Topic::Kind::driver}}})};
    }
  }
  return {};
}

// It comes with the driver, and a forward-compatibility libcuda comes without it.
Findings check_nvml(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    if (use->name != kNvmlLibrary || !use->matters() || !d.assumptions.checks_installed_driver())
      continue;
    const bool is_a_stub = use->answer().is_good() && is_stub(d.survey, use->answer().found.path);
    if (use->answer().object != nullptr && !is_a_stub) continue;
    const Strings& copies = d.driver_files.nvmls;
    Finding finding{
        Code::nvml_missing,
        strf("{}, which comes with the driver, is not on this machine", kNvmlLibrary),
        {},
        {fix::Advice{d.machine.is_container
                         ? "start the container with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"
                         : "reinstall the NVIDIA driver"}}};
    if (!copies.empty()) finding = off_the_path(d, "the driver's NVML", kNvmlLibrary, copies[0]);
    if (is_a_stub) {
      finding = {Code::stub_driver,
                 strf("{} is a stub, which is only for linking", kNvmlLibrary),
                 {d.describe(use->answer())},
                 {displace(use->answer().found, copies.empty() ? "" : copies[0])}};
    }
    finding.evidence.insert(finding.evidence.begin(),
                            strf("{} looks for GPUs through {}", d.asker_name(*use), kNvmlLibrary));
    finding.explains = {{Topic::Kind::name, use->name}};
    found.push_back(d.finding_for(*use, std::move(finding)));
  }
  return found;
}

}  // namespace

Rules driver_rules() { return {{check_driver}, {check_plain_driver}, {check_nvml}}; }

}  // namespace curig
