#include "inspect/target/driver.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/drivers.h"
#include "formats/elf/contents.h"
#include "inspect/machine/identity.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

constexpr size_t kMostProbes = 3;
constexpr std::string_view kIsStub = "is a stub, which is only for linking";

bool is_real_driver(Survey& survey, const std::string& path, Rejections& rejections) {
  const ElfFile& object = survey.files.object(path);
  if (object.is_absent()) return false;
  if (!object.is_library_for(survey.machine)) {
    rejections.push_back(
        {Code::corrupt_library, std::string(kDriverPackage), path, object.defect()});
    return false;
  }
  if (!is_stub(survey, path)) return true;
  rejections.push_back(
      {Code::stub_driver, std::string(kDriverPackage), path, std::string(kIsStub)});
  return false;
}

Strings on_the_loaders_path(Survey& survey, std::string_view stem) {
  Strings paths;
  for (Candidate& one :
       Loader(survey, survey.program).candidates(strf("{}.so.1", stem), Loader::kProgram))
    paths.push_back(std::move(one.path));
  return paths;
}

std::optional<std::string> loaded_driver(const Survey& survey) {
  for (const std::string& path : survey.loaded) {
    const auto name = LibraryName::parse(path);
    if (name && name->stem == "libcuda" && !name->renamed) return path;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Code> Driver::objection_to(CudaMajor cuda_major) const {
  for (const Misfit& misfit : judge_fit({cuda_major}, *this)) {
    if (misfit.reason == Misfit::Reason::driver_too_old) return Code::driver_too_old;
    if (misfit.stops_every_gpu) return Code::gpu_arch_unsupported;
  }
  return std::nullopt;
}

// The note is JSON, and its key `driver` has the list.
std::optional<Strings> branches_served_by(Reader& libcuda) {
  const auto note = find_section(libcuda, ".note.cuda.fwd_compatibility");
  if (!note) return std::nullopt;
  std::string text(std::min<uint64_t>(note->size, 4096), '\0');
  const size_t key =
      libcuda.read(note->offset, text.data(), text.size()) ? text.find("\"driver\"") : text.npos;
  const size_t start = text.find('[', key);
  Strings branches;
  if (start == text.npos) return branches;
  const std::string list = text.substr(start + 1, text.find(']', start) - start - 1);
  for (const std::string_view branch : words(list, ',')) branches.emplace_back(trim(branch));
  return branches;
}

bool opens_driver_part(Files& files, const ElfFile& file, const DriverPart& part) {
  constexpr uint64_t kMostRead = uint64_t{20} << 20U;
  const auto is_it = [&](const std::string& name) {
    return name == part.library || name + ".1" == part.library;
  };
  return file.elf.is_good() && files.opens_libraries(file) &&
         files.string_bytes(file) <= kMostRead &&
         std::ranges::any_of(files.strings(file, "lib"), is_it) && !holds_curig(files, file);
}

Privileges privileges_for(const Machine& machine) {
  return machine.has_pci_gpu || machine.has_gpu_node() ? Privileges::keep : Privileges::drop;
}

std::map<std::string, Strings> configured_folders(Survey& survey) {
  std::map<std::string, Strings> by_file;
  for (const std::string& file : survey.files.children("/etc/ld.so.conf.d"))
    by_file[file] = folders_in_conf(survey.files, file);
  return by_file;
}

Strings driver_folders(Survey& survey) {
  const std::string system =
      strf("/usr/lib/{}-linux-gnu", survey.machine == EM_AARCH64 ? "aarch64" : "x86_64");
  Strings folders{"/usr/lib/wsl/lib",
                  "/run/opengl-driver/lib",
                  "/usr/local/nvidia/lib64",
                  system,
                  system + "/nvidia/current",
                  system + "/nvidia",
                  system + "/tegra",
                  "/usr/lib64",
                  "/usr/lib",
                  system.substr(4),
                  "/lib64",
                  "/run/nvidia/driver" + system,
                  "/run/nvidia/driver/usr/lib64",
                  "/usr/lib64-nvidia",
                  "/usr/lib64/nvidia",
                  "/usr/local/nvidia/lib",
                  "/home/kubernetes/bin/nvidia/lib64",
                  "/var/lib/snapd/lib/gl",
                  "/.singularity.d/libs"};
  add_new(folders, survey.files.children("/usr/lib", "nvidia"));
  return folders;
}

Strings installed_drivers(Survey& survey, std::string_view stem) {
  Strings paths = on_the_loaders_path(survey, stem);
  for (const std::string& folder : driver_folders(survey)) {
    for (std::string& path : survey.files.children(folder, strf("{}.so", stem))) {
      if (LibraryName::parse(path)) paths.push_back(std::move(path));
    }
  }
  for (const auto& [name, path] : survey.interpreter("").cache->entries()) {
    if (name.starts_with(stem)) paths.emplace_back(path);
  }
  for (const auto& [file, listed] : configured_folders(survey)) {
    for (const std::string& folder : listed) paths.push_back(strf("{}/{}.so.1", folder, stem));
  }
  return paths;
}

Driver describe_driver(Survey& survey, const Machine& machine, const std::string& path,
                       Probe probe) {
  Driver driver{{.gpus = probe.works() ? probe.gpus : machine.gpus}, path};
  if (!path.empty()) driver.version = survey.identify(path).version;
  if (!driver.version) driver.version = machine.module_version;
  driver.cuda = probe.cuda || !driver.version ? probe.cuda : cuda_of_driver(*driver.version);
  driver.is_usable = !path.empty() && (probe.works() || probe.end == Probe::End::not_started);
  driver.probe = std::move(probe);
  return driver;
}

Driver find_driver(Survey& survey, const Machine& machine, DriverCheck check,
                   Rejections& rejections) {
  std::optional<Driver> first;
  std::vector<const ElfFile*> tried;
  size_t probes = 0;
  const auto works = [&](const std::string& path, bool is_default) {
    const ElfFile* object = &survey.files.object(path);
    if (holds(tried, object) || probes == kMostProbes) return false;
    tried.push_back(object);
    if (!is_real_driver(survey, path, rejections)) return false;
    ++probes;
    Driver driver = describe_driver(survey, machine, path,
                                    check == DriverCheck::probe
                                        ? probe_driver(survey, path, privileges_for(machine))
                                        : Probe());
    driver.is_default = is_default;
    if (driver.probe.is_stub()) {
      rejections.push_back(
          {Code::stub_driver, std::string(kDriverPackage), path, std::string(kIsStub)});
      return false;
    }
    if (!driver.is_usable) {
      rejections.push_back({Code::driver_init_failed, std::string(kDriverPackage), path,
                            "fails: " + driver.probe.failure()});
    }
    // A kernel module that hangs would hang the next one too.
    if (driver.probe.end == Probe::End::timed_out) probes = kMostProbes;
    if (!first || driver.is_usable) first = std::move(driver);
    return first->is_usable;
  };
  const auto result = [&] { return first ? *first : describe_driver(survey, machine, "", {}); };

  if (const auto path = loaded_driver(survey)) {
    works(*path, true);
    return result();
  }
  Loader loader(survey, survey.program);
  const std::string name(kDriverLibrary);
  const ElfFile* by_default = loader[loader.open(name)].object;
  const auto is_the_one = [&](const std::string& path) {
    return base_name(path) == name && works(path, &survey.files.object(path) == by_default);
  };
  // Listing the other folders takes a millisecond, and is seldom needed.
  if (std::ranges::none_of(on_the_loaders_path(survey, "libcuda"), is_the_one)) {
    for (const std::string& path : installed_drivers(survey, "libcuda")) {
      if (is_the_one(path)) break;
    }
  }
  return result();
}

std::optional<Driver> compat_driver(Survey& survey, const Machine& machine, const Place& place,
                                    const Driver& host, CudaMajor cuda_major,
                                    Rejections& rejections) {
  if (loaded_driver(survey)) return std::nullopt;
  // A place that is a lib/ folder has it beside that.
  const std::string top =
      base_name(place.path).starts_with("lib") ? parent_of(place.path) : place.path;
  for (const std::string_view folder : {"compat", "cuda-compat"}) {
    const std::string path = strf("{}/{}/{}", top, folder, kDriverLibrary);
    if (!is_real_driver(survey, path, rejections)) continue;
    const auto& version = survey.identify(path).version;
    if (version && host.version && *version <= *host.version) continue;
    Driver driver =
        describe_driver(survey, machine, path, probe_driver(survey, path, privileges_for(machine)));
    driver.version = version;
    if (!driver.probe.works()) {
      rejections.push_back({Code::driver_init_failed, std::string(kDriverPackage), path,
                            "fails: " + driver.probe.failure()});
    } else if (!driver.objection_to(cuda_major)) {
      return driver;
    }
  }
  return std::nullopt;
}

}  // namespace curig
