// Gathers what there is to know of the driver: which files its names give, what other copies there
// are, and what it answers.
#include <dlfcn.h>

#include <algorithm>

#include "inspect/machine/identity.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

Loaded look_up(const Diagnosis& d, const Process& process, const std::string& name) {
  Loader& loader = *process.loader;
  if (const auto index = loader.find(name)) return loader[*index];
  for (const Candidate& candidate : loader.candidates(name, process.root)) {
    const ElfFile& object = d.files.object(candidate.path);
    if (object.error == 0 && !object.elf.is_foreign_to(d.survey.machine))
      return {name, candidate, &object};
  }
  return {name};
}

Strings real_copies(const Diagnosis& d, const DriverFiles& known, std::string_view stem) {
  Strings paths = installed_drivers(d.survey, stem);
  for (const Copy& copy : d.installed_copies()) paths.push_back(copy.path);
  for (const auto& [name, found] : known.answers) paths.push_back(found[0].found.path);

  Strings real;
  for (const std::string& path : paths) {
    const auto name = LibraryName::parse(path);
    if (name && name->stem == stem && d.files.object(path).is_library_for(d.survey.machine) &&
        !is_stub(d.survey, path)) {
      real.push_back(d.survey.tidy(path));
    }
  }
  return real;
}

// Asking a driver runs its code, so doctor asks only one that any program of this user's would get,
// and none that comes with the target or lies in it.
bool is_the_machines_own(const Diagnosis& d, const std::string& path) {
  if (!d.survey.root().is_live() || !d.runs.empty()) return true;
  if (void* const handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD))
    return ::dlclose(handle) == 0;
  Survey plain(Root(), {});
  const auto is_it = [&](const std::string& other) {
    return &plain.files.object(other) == &plain.files.object(path);
  };
  const std::string name(kDriverLibrary);
  if (std::ranges::any_of(installed_drivers(plain, "libcuda"), is_it)) return true;

  const bool is_folder = plain.root().is_folder(d.subject.path);
  const std::string target = real_path(is_folder ? d.subject.path : parent_of(d.subject.path));
  const std::string list =
      d.assumptions.library_path.value_or(env_value("LD_LIBRARY_PATH").value_or(""));
  return std::ranges::any_of(words(list, ':'), [&](std::string_view entry) {
    const std::string folder = real_path(entry);
    const bool is_in_target =
        !d.subject.path.empty() && (folder == target || (is_folder && is_under(folder, target)));
    return entry.starts_with('/') && !is_in_target && is_it(absolute_path(folder, name));
  });
}

DriverFiles find_driver_files(const Diagnosis& d) {
  DriverFiles found{.configured_folders = configured_folders(d.survey)};
  const auto uses = d.uses();
  for (const std::string& name :
       Strings{std::string(kDriverLibrary), "libcuda.so", std::string(kNvmlLibrary)}) {
    std::vector<Loaded>& answers = found.answers[name];
    for (const Use* use : uses) {
      if (use->name == name) answers.push_back(use->answer());
    }
    // Where nothing is known to ask, the target itself stands for it.
    if (answers.empty()) answers.push_back(look_up(d, d.processes[0], name));
  }
  found.real_drivers = real_copies(d, found, "libcuda");
  found.nvmls = real_copies(d, found, "libnvidia-ml");
  return found;
}

}  // namespace

void gather_driver(Diagnosis& d, const Driver* probed) {
  const Assumptions& assumptions = d.assumptions;
  if (assumptions.no_driver) return;
  d.driver_files = find_driver_files(d);
  std::string path;
  for (const Loaded& loaded : d.driver_files.answers[std::string(kDriverLibrary)]) {
    if (path.empty() && loaded.is_good() && !is_stub(d.survey, loaded.found.path))
      path = d.path_of(loaded);
  }
  Probe probe;
  if (probed != nullptr) {
    if (!probed->path.empty()) path = probed->path;
    probe = probed->probe;
  } else if (!path.empty() && assumptions.checks_installed_driver() && !assumptions.no_probe) {
    // doctor changes nothing, so it keeps root's powers only where there is nothing left to set up.
    const bool is_set_up =
        d.machine.is_wsl_or_jetson() || holds(d.machine.device_nodes, "/dev/nvidia-uvm");
    if (is_the_machines_own(d, path)) {
      probe = probe_driver(d.survey, path, is_set_up ? Privileges::keep : Privileges::drop);
    } else {
      d.driver_files.not_asked = path;
    }
  }
  d.driver = describe_driver(d.survey, d.machine, path, std::move(probe));
  if (assumptions.driver) {
    d.driver.path.clear();
    d.driver.version = assumptions.driver;
    d.driver.cuda = cuda_of_driver(*assumptions.driver);
  }
  if (!assumptions.gpus.empty()) d.driver.gpus = assumptions.gpus;
}

}  // namespace curig
