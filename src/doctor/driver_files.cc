// Gathers what there is to know of the driver: which files its names give, what other copies there
// are, and what it answers.
#include "doctor/processes.h"
#include "host/identity.h"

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

Strings folders_in_conf(const std::string& text) {
  Strings folders;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with('/'))
      folders.push_back(absolute_path("", trim(split(line, '#')[0])));
  }
  return folders;
}

Strings real_copies(const Diagnosis& d, const DriverFiles& known, std::string_view stem) {
  Strings paths = installed_drivers(d.survey, stem);
  for (const auto& [name, path] : d.survey.interpreter("").cache->entries()) {
    if (name.starts_with(stem)) paths.emplace_back(path);
  }
  for (const auto& [file, folders] : known.configured_folders) {
    for (const std::string& folder : folders) paths.push_back(strf("{}/{}.so.1", folder, stem));
  }
  for (const Copy& copy : d.copies()) paths.push_back(copy.path);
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

DriverFiles find_driver_files(const Diagnosis& d) {
  DriverFiles found;
  for (const std::string& file : d.files.children("/etc/ld.so.conf.d"))
    found.configured_folders[file] = folders_in_conf(d.survey.root().read(file));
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
    probe = probe_driver(d.survey, path, is_set_up ? Privileges::keep : Privileges::drop);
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
