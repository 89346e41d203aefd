// Whether there is a GPU and a driver, and whether the loader finds the right libcuda.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/drivers.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "elf/contents.h"
#include "host/identity.h"

namespace curig {
namespace {

class DriverRules {
 public:
  explicit DriverRules(Exam& exam) : exam_(exam), survey_(exam.survey), machine_(exam.machine) {
    // Where nothing is known to ask, as with a static cudart, the target itself stands for it.
    const Process& process = exam.processes[0];
    for (const std::string& name :
         Strings{std::string(kDriverLibrary), "libcuda.so", std::string(kNvmlLibrary)}) {
      std::vector<Loaded>& found = answers_[name];
      for (const Use& use : exam.uses) {
        if (use.name == name) found.push_back(use.answer());
      }
      if (found.empty()) found.push_back(look_up(*process.loader, process.root, name));
    }
    for (const std::string_view stem : {"libcuda", "libnvidia-ml"}) gather_copies(stem);
  }

  void describe(const Driver* probed) {
    std::string path;
    for (const Loaded& loaded : answers_[std::string(kDriverLibrary)]) {
      if (path.empty() && loaded.is_good() && !is_stub(survey_, loaded.found.path))
        path = exam_.path_of(loaded);
    }
    Probe probe;
    if (probed != nullptr) {
      if (!probed->path.empty()) path = probed->path;
      probe = probed->probe;
    } else if (!path.empty() && exam_.assumptions.checks_installed_driver() &&
               !exam_.assumptions.no_probe) {
      const bool is_set_up =
          machine_.is_wsl_or_jetson() || holds(machine_.device_nodes, "/dev/nvidia-uvm");
      probe = probe_driver(survey_, path, is_set_up ? Privileges::keep : Privileges::drop);
    }
    exam_.driver = describe_driver(survey_, machine_, path, std::move(probe));
  }

  void check() {
    if (has_broken_file() || (!exam_.driver.probe.works() && is_absent())) {
      exam_.explain("driver");
      return exam_.explain("devices");
    }
    if (resolves_to_stub() || is_linux_driver_on_wsl() || is_off_the_path() ||
        is_of_another_version()) {
      exam_.explain("driver");
    }
  }

 private:
  Loaded look_up(Loader& loader, size_t from, const std::string& name) {
    if (const auto index = loader.find(name)) return loader[*index];
    for (const Candidate& candidate : loader.candidates(name, from)) {
      const ElfFile& object = exam_.files.object(candidate.path);
      if (object.error == 0 && !object.elf.is_foreign_to(survey_.machine))
        return {name, candidate, &object};
    }
    return {name};
  }

  Strings configured_folders(const std::string& file) {
    Strings folders;
    const std::string text = survey_.root().read(file);
    for (const std::string_view line : split(text, '\n')) {
      if (trim(line).starts_with('/'))
        folders.push_back(absolute_path("", trim(split(line, '#')[0])));
    }
    return folders;
  }

  void gather_copies(std::string_view stem) {
    Strings paths = installed_drivers(survey_, stem);
    for (const auto& [name, path] : survey_.interpreter("").cache->entries()) {
      if (name.starts_with(stem)) paths.emplace_back(path);
    }
    for (const std::string& file : exam_.files.children("/etc/ld.so.conf.d")) {
      for (const std::string& folder : configured_folders(file))
        paths.push_back(strf("{}/{}.so.1", folder, stem));
    }
    for (const Copy& copy : exam_.copies()) paths.push_back(copy.path);
    for (const auto& [name, found] : answers_) paths.push_back(found[0].found.path);
    for (const std::string& path : paths) {
      const auto name = LibraryName::parse(path);
      if (name && name->stem == stem && exam_.files.object(path).is_library_for(survey_.machine) &&
          !is_stub(survey_, path)) {
        (stem == "libcuda" ? real_drivers_ : nvmls_).push_back(survey_.tidy(path));
      }
    }
  }

  bool say(Code code, std::string message, Strings evidence, std::string fix) {
    exam_.add("", {code, std::move(message), std::move(evidence), std::move(fix)});
    return true;
  }

  bool has_broken_file() {
    for (const Loaded& loaded : answers_[std::string(kDriverLibrary)]) {
      if (loaded.object == nullptr || loaded.is_good()) continue;
      const std::string path = exam_.path_of(loaded);
      exam_.add(parent_of(path),
                {code_for_defect(*loaded.object),
                 strf("{} {}", path, loaded.object->defect()),
                 {strf("the driver is {}", exam_.describe(loaded))},
                 advice(machine_.is_container ? "start the container with NVIDIA's runtime (docker "
                                                "run --gpus all), from an image without this file"
                                              : "reinstall the NVIDIA driver")});
      return true;
    }
    return false;
  }

  bool is_absent() {
    const bool has_access = !machine_.device_nodes.empty() || !nvmls_.empty();
    if (machine_.is_container && !has_access && !machine_.jetson_release) {
      return say(
          Code::container_no_gpu, "this container was given no GPU",
          {"it has no /dev/nvidia* and no libnvidia-ml.so.1, which NVIDIA's runtime passes in",
           "do not install a driver in the image"},
          advice("start it with a GPU: docker run --gpus all, or nvidia.com/gpu in Kubernetes"));
    }
    if (machine_.is_container && real_drivers_.empty()) {
      return say(
          Code::container_no_compute,
          "this container has a GPU, but libcuda.so.1 was not passed in",
          {"NVIDIA's runtime passes it in only with the `compute` capability",
           "do not install a driver in the image"},
          advice(
              "start it with docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"));
    }
    if (!machine_.has_pci_gpu && !machine_.is_wsl_or_jetson()) {
      return say(
          Code::no_gpu, "this machine has no NVIDIA GPU",
          {"no NVIDIA kernel module is loaded, and no PCI device is an NVIDIA GPU"},
          advice(
              "use a machine with a GPU; `curig doctor --no-driver` judges the libraries alone"));
    }
    if (real_drivers_.empty()) {
      return say(
          Code::driver_missing, "there is a GPU, but NVIDIA's driver is not installed",
          {"no real libcuda.so.1 is on the machine; it comes with the driver, not with CUDA"},
          advice(machine_.is_wsl ? "install NVIDIA's driver in Windows, not in WSL"
                                 : "install your distribution's NVIDIA driver (on Ubuntu: sudo "
                                   "ubuntu-drivers install), and reboot"));
    }
    if (machine_.has_module || machine_.is_wsl_or_jetson()) return false;
    const bool has_nouveau = contains("\n" + survey_.root().read("/proc/modules"), "\nnouveau ");
    return say(
        Code::kernel_module_not_loaded,
        "NVIDIA's driver is installed, but its kernel module is not loaded",
        {has_nouveau ? "nouveau has the GPU instead" : "/proc/driver/nvidia/version does not exist",
         "the usual causes are a new kernel that the module was not built for, and Secure Boot "
         "refusing an unsigned module",
         "rebuild or sign the module, and reboot"},
        has_nouveau ? "sudo dkms autoinstall && sudo update-initramfs -u && echo now reboot"
                    : "sudo dkms autoinstall && sudo modprobe nvidia");
  }

  template <typename Test>
  const Loaded* libcuda_where(Test test) {
    for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
      for (const Loaded& loaded : answers_[name]) {
        if (loaded.is_good() && test(loaded)) return &loaded;
      }
    }
    return nullptr;
  }

  // The file of ld.so.conf.d that puts this library's folder in the cache.
  std::string conf_file_for(const Loaded& loaded) {
    const auto folder = survey_.root().real(parent_of(loaded.found.path));
    for (const std::string& file : exam_.files.children("/etc/ld.so.conf.d")) {
      for (const std::string& listed : configured_folders(file)) {
        const bool is_system = holds(survey_.interpreter("").default_folders, listed);
        if (loaded.found.rule == SearchStep::cache && !is_system &&
            survey_.root().real(listed) == folder)
          return file;
      }
    }
    return "";
  }

  bool say_intruder(Code code, const std::string& message, const Loaded& loaded, Strings evidence) {
    evidence.insert(evidence.begin(), strf("{} is {}", loaded.name, exam_.describe(loaded)));
    std::string better;
    for (const std::string& path : real_drivers_) {
      const bool is_the_machines =
          !machine_.module_version || survey_.identify(path).version == machine_.module_version;
      if (better.empty() && is_the_machines && &exam_.files.object(path) != loaded.object)
        better = path;
    }
    if (!better.empty())
      evidence.push_back(strf("the machine's own driver is {}", exam_.describe(better)));
    std::string fix = displace(exam_, loaded.found, better);
    if (const std::string file = conf_file_for(loaded); !file.empty()) {
      evidence.push_back(strf("{} puts its folder in ld.so.cache", file));
      fix = strf("sudo rm {} && sudo ldconfig", shell_quote(file));
    } else if (fix.starts_with("curig") || parent_of(better) == parent_of(exam_.path_of(loaded))) {
      fix = advice(strf("remove {}, and run sudo ldconfig", exam_.path_of(loaded)));
    }
    return say(code, message, std::move(evidence), fix);
  }

  bool resolves_to_stub() {
    const Loaded* stub =
        libcuda_where([&](const Loaded& one) { return is_stub(survey_, one.found.path); });
    if (stub == nullptr) return false;
    exam_.explain("stubs");
    return say_intruder(
        Code::stub_driver,
        strf("{} is a stub, which is only for linking, and not the driver", stub->name), *stub, {});
  }

  bool is_linux_driver_on_wsl() {
    const Loaded* wrong = libcuda_where([&](const Loaded& one) {
      const std::string real = survey_.root().real(one.found.path).value_or("");
      const auto name = LibraryName::parse(real);
      // A container has Windows's file mounted in the system's folder, but without a version.
      return machine_.is_wsl && !is_under(real, "/usr/lib/wsl") &&
             ((name && name->version()) ||
              (!machine_.is_container && survey_.root().exists("/usr/lib/wsl/lib/libcuda.so.1")));
    });
    return wrong != nullptr &&
           say(Code::wsl_linux_driver,
               "on WSL the driver must be the one from Windows, but a Linux driver is found first",
               {strf("{} is {}", wrong->name, exam_.describe(*wrong)),
                "the one from Windows is /usr/lib/wsl/lib/libcuda.so.1"},
               "sudo apt purge 'nvidia-driver-*' 'libnvidia-compute-*'");
  }

  bool is_off_the_path() {
    const auto& answers = answers_[std::string(kDriverLibrary)];
    if (real_drivers_.empty() ||
        std::all_of(answers.begin(), answers.end(), [](auto& one) { return one.is_good(); }))
      return false;
    const std::string folder = parent_of(real_drivers_[0]);
    const bool has_link = survey_.root().exists(strf("{}/{}", folder, kDriverLibrary));
    return say(
        Code::driver_not_on_search_path,
        strf("the driver is in {}, where the loader does not look", folder),
        {strf("libcuda.so.1 does not resolve for the loader {}",
              exam_.processes[0].loader->interpreter().path),
         strf("there is {}", exam_.describe(real_drivers_[0]))},
        has_link ? put_on_library_path({folder}) : strf("sudo ldconfig {}", shell_quote(folder)));
  }

  bool is_compat_copy(const Loaded& loaded) {
    const auto is_the_modules = [&](auto& path) {
      return survey_.identify(path).version == machine_.module_version;
    };
    return find_section(exam_.files.reader(*loaded.object), ".note.cuda.fwd_compatibility") ||
           std::any_of(real_drivers_.begin(), real_drivers_.end(), is_the_modules);
  }

  bool is_of_another_version() {
    if (!machine_.module_version) return false;
    const Version& module = *machine_.module_version;
    const auto differs = [&](const Loaded& one) {
      return one.is_good() && exam_.version_of(one) && *exam_.version_of(one) != module;
    };
    const auto& drivers = answers_[std::string(kDriverLibrary)];
    const auto found = std::find_if(drivers.begin(), drivers.end(), differs);
    const Loaded* odd = found != drivers.end() ? &*found : nullptr;
    if (odd != nullptr && is_compat_copy(*odd)) {
      const Version& version = *exam_.version_of(*odd);
      if (version < module && !exam_.driver.probe.works()) {
        return say_intruder(
            Code::compat_older_than_driver,
            strf("a forward-compatibility libcuda, {}, is used in place of the newer driver, {}",
                 version.str(), module.str()),
            *odd, {});
      }
      const auto& gpus = machine_.gpus;
      const auto consumer = std::find_if(gpus.begin(), gpus.end(),
                                         [](auto& gpu) { return is_consumer_gpu(gpu.name); });
      if (consumer != gpus.end() || exam_.driver.probe.code == 804) {
        return say_intruder(
            Code::compat_unsupported_gpu,
            strf("a forward-compatibility libcuda, {}, is used over the driver {}, and {} does not "
                 "support that",
                 version.str(), module.str(), consumer != gpus.end() ? consumer->name : "this GPU"),
            *odd, {"forward compatibility is only for data-centre GPUs; this is error 804"});
      }
      odd = nullptr;
    }
    const Loaded& nvml = answers_[std::string(kNvmlLibrary)][0];
    if (odd == nullptr && differs(nvml)) odd = &nvml;
    return odd != nullptr &&
           say(Code::driver_version_mismatch,
               strf("{} is {}, but the kernel module that is running is {}", odd->name,
                    exam_.version_of(*odd)->str(), module.str()),
               {exam_.describe(*odd),
                "the driver was upgraded under a running kernel; this is error 803"},
               advice("reboot; if that does not help, reinstall the driver"));
  }

  Exam& exam_;
  Survey& survey_;
  const Machine& machine_;
  std::map<std::string, std::vector<Loaded>> answers_;
  Strings real_drivers_;
  Strings nvmls_;
};

}  // namespace

void check_driver(Exam& exam, const Driver* probed) {
  const Assumptions& assumptions = exam.assumptions;
  if (!assumptions.no_driver) {
    DriverRules rules(exam);
    rules.describe(probed);
    if (assumptions.checks_installed_driver()) return rules.check();
  }
  exam.explain("driver");
  exam.explain("devices");
  if (assumptions.driver) {
    exam.driver.path.clear();
    exam.driver.version = assumptions.driver;
    exam.driver.cuda = cuda_of_driver(*assumptions.driver);
  }
  if (assumptions.gpu) exam.driver.gpus = {{.capability = assumptions.gpu}};
}

}  // namespace curig
