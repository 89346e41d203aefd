// What else of the driver a target asks for, and copies of the driver that it must not have.
#include <algorithm>

#include "inspect/checks/rules.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

constexpr std::string_view kOptixLibrary = "libnvoptix.so.1";

// The variable that takes the place of the part's folders, if it names only other makers' files.
std::optional<std::string> diverted_by(const Diagnosis& d, const DriverPart& part) {
  const auto is_nvidias = [&](const std::string& path) {
    return contains(path, "nvidia") || d.survey.root().is_folder(path) ||
           contains(d.survey.root().read(path), "nvidia");
  };
  std::optional<std::string> other;
  for (const std::string_view name : words(part.variables)) {
    const Strings paths = d.survey.folders_in(name);
    if (std::ranges::any_of(paths, is_nvidias)) return std::nullopt;
    if (!paths.empty() && name != "VK_ADD_DRIVER_FILES") other = name;
  }
  return other;
}

bool is_served(const Diagnosis& d, const DriverPart& part) {
  Loader& loader = *d.processes[0].loader;
  if (part.folders.empty())
    return !loader.candidates(std::string(part.library), Loader::kProgram).empty();
  if (diverted_by(d, part)) return false;
  const auto lists_nvidia = [&](std::string_view folder) {
    return std::ranges::any_of(d.files.names(std::string(folder)),
                               [](const std::string& name) { return contains(name, "nvidia"); });
  };
  const auto is_set = [&](std::string_view name) { return d.survey.variable(name).has_value(); };
  return d.machine.is_wsl_or_jetson() || std::ranges::any_of(words(part.folders), lists_nvidia) ||
         std::ranges::any_of(words(part.variables), is_set);
}

// The library behind a part that is found through a file in a folder: libEGL_nvidia.so.0 for EGL,
// and libGLX_nvidia.so.0 for Vulkan.
std::optional<std::string> back_end_of(const Diagnosis& d, const DriverPart& part) {
  const std::string name = strf("lib{}_nvidia.so.0", contains(part.library, "EGL") ? "EGL" : "GLX");
  const bool is_there =
      !part.folders.empty() && !d.processes[0].loader->candidates(name, Loader::kProgram).empty();
  return is_there ? std::optional(name) : std::nullopt;
}

Finding lacking_part(const Diagnosis& d, const DriverPart& part, const std::string& sign) {
  Finding finding{
      .code = Code::driver_part_missing,
      .message = strf("the driver's {} is not on this machine", part.title),
      .evidence = {sign},
      .fix = {fix::Advice{
          d.machine.is_container
              ? strf("start the container with -e NVIDIA_DRIVER_CAPABILITIES=compute,utility,{}",
                     part.capability)
              : strf("install the {} libraries of your NVIDIA driver", part.capability)}},
      .about = {{Topic::Kind::driver}, {Topic::Kind::machine}},
      .explains = {{Topic::Kind::name, std::string(part.library)}},
      .cause = std::string(part.capability)};
  for (const std::string& folder : part.folders.empty() ? driver_folders(d.survey) : Strings()) {
    if (!d.files.object(absolute_path(folder, part.library)).is_library_for(d.survey.machine))
      continue;
    finding.code = Code::driver_not_on_search_path;
    finding.message =
        strf("the driver's {} is in {}, where the loader does not look", part.title, folder);
    finding.fix = {put_on_library_path({folder})};
  }
  if (const auto back_end = back_end_of(d, part)) {
    const std::string_view folder = words(part.folders).back();
    finding.message = strf("no file in {} names the driver's {}", folder, part.title);
    finding.evidence.push_back(
        strf("{} is there, and is found only through such a file", *back_end));
    finding.fix = {fix::Advice{strf(
        "copy the file for {} from the driver's package or the host into {}", *back_end, folder)}};
  }
  if (const auto variable = diverted_by(d, part)) {
    finding.message = strf("{} is {}, which leaves out the driver's {}", *variable,
                           ticked(*d.survey.variable(*variable)), part.title);
    finding.evidence = {sign};
    finding.fix = {fix::ShellCommand{"unset " + *variable}};
  }
  return finding;
}

// A package that the user has installed for its own sake, and that leads to the GPU. Frameworks and
// toolkits for windows name these libraries for features that few use.
bool is_gpu_application(const PythonPackage& package) {
  return package.is_top_level() && package.framework == nullptr &&
         std::ranges::any_of(package.closure(), &PythonPackage::uses_gpu);
}

// A container's runtime passes in the driver's files, and none of the system's that those link.
std::optional<Finding> unloadable_part(const Diagnosis& d, const DriverPart& part,
                                       const std::string& sign) {
  const auto name = part.folders.empty() ? std::string(part.library) : back_end_of(d, part);
  if (!name) return std::nullopt;
  Loader loader = *d.processes[0].loader;
  for (const size_t index : loader.closure_of(loader.open(*name))) {
    const Loaded& needed = loader[index];
    if (needed.object != nullptr || needed.is_glibc()) continue;
    return Finding{
        .code = Code::missing_system_library,
        .message = strf("the driver's {} needs {}, which is not found", part.title, needed.name),
        .evidence = {sign},
        .fix = {install_system_library(needed.name)},
        .about = {{Topic::Kind::driver}, {Topic::Kind::machine}},
        .cause = needed.name};
  }
  return std::nullopt;
}

// As FFmpeg or vulkaninfo does. A renderer that opens the driver beside OptiX can do with CUDA.
bool uses_only_parts(const Diagnosis& d, const std::vector<WantedPart>& wanted) {
  if (d.subject.kind != Subject::Kind::program || d.cuda_major()) return false;
  const auto is_video = [](const WantedPart& one) { return one.part->capability == "video"; };
  const auto is_optix = [](const WantedPart& one) { return one.part->library == kOptixLibrary; };
  return std::ranges::none_of(d.uses(),
                              [](const Use* use) { return use->name == kDriverLibrary; }) ||
         (std::ranges::any_of(wanted, is_video) && std::ranges::none_of(wanted, is_optix));
}

Findings check_driver_parts(const Diagnosis& d) {
  Findings found;
  if (!d.assumptions.checks_installed_driver()) return found;
  const std::vector<WantedPart> wanted = driver_parts_wanted(d);
  for (const auto& [part, package, sign, severity, opener] : wanted) {
    auto finding =
        is_served(d, *part) ? unloadable_part(d, *part, sign) : lacking_part(d, *part, sign);
    if (!finding) continue;
    found.push_back(d.finding_for(package, *finding));
    found.back().severity = severity;
    // Whoever has given the machine a part means a program to use it.
    if (package == nullptr && finding->code == Code::missing_system_library &&
        part->folders.empty())
      found.back().severity = Severity::error;
  }
  // With none of its parts, such a program has no GPU.
  if (found.size() == wanted.size() && uses_only_parts(d, wanted)) {
    for (Finding& finding : found) finding.severity = Severity::error;
  }
  return found;
}

// FFmpeg's encoder works only with a driver as new as the header that it was built with. It holds
// that driver's number for its own error message.
std::optional<Version> newer_driver_for_encoder(const Diagnosis& d, const ElfFile& file) {
  for (const std::string_view text : words(kEncoderDrivers)) {
    auto least = Version::parse(text);
    if (d.driver.version->part(0) < least->part(0) &&
        !d.files.strings(file, "The minimum required Nvidia driver for nvenc").empty() &&
        d.files.has_string(file, text))
      return least;
  }
  return std::nullopt;
}

Findings check_encoder(const Diagnosis& d) {
  Findings found;
  for (const WantedPart& wanted :
       d.driver.version ? driver_parts_wanted(d) : std::vector<WantedPart>()) {
    const auto least = contains(wanted.part->library, "encode") && !wanted.opener.empty()
                           ? newer_driver_for_encoder(d, d.files.object(wanted.opener))
                           : std::nullopt;
    if (!least) continue;
    found.push_back(d.finding_for(
        wanted.package,
        {.code = Code::driver_too_old,
         .message = strf("the NVENC encoders of {} need driver {} or later, and this one is {}",
                         base_name(wanted.opener), least->str(), d.driver.version->str()),
         .evidence = {"they fail with \"Driver does not support the required nvenc API version\""},
         .fix = {fix::Advice{"upgrade the driver, or use a build with older nv-codec-headers"}},
         .severity = Severity::warning,
         .about = {{Topic::Kind::machine}},
         .cause = "encoder"}));
  }
  return found;
}

// auditwheel copies all that a module links into the wheel, unless it is told to leave libcuda out.
Findings check_second_driver(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const auto& name = use->library;
    if (!name || !name->is_driver() || !name->renamed || !use->matters() ||
        !use->answer().is_good())
      continue;
    const bool is_libcuda = name->stem == name->family().core;
    found.push_back(d.finding_for(
        use->package,
        {.code = Code::second_driver,
         .message =
             strf("{} has its own copy of the driver, {}", d.title_of(use->package), use->name),
         .evidence =
             {d.describe(use->answer()),
              "such a copy works only with the kernel module of its own version, and CUDA's "
              "libraries open the machine's copy beside it"},
         .fix = {fix::Advice{
             strf("use a build that was repaired with auditwheel --exclude {}.so.1", name->stem)}},
         .severity = is_libcuda ? use->severity() : Severity::warning,
         .cause = use->name}));
  }
  return found;
}

}  // namespace

std::vector<WantedPart> driver_parts_wanted(const Diagnosis& d) {
  std::vector<WantedPart> wanted;
  for (const DriverPart& part : facts::driver_parts) {
    const auto add_opener = [&](const PythonPackage* package, const std::string& path) {
      if (!opens_driver_part(d.files, d.files.object(path), part)) return;
      // A codec is one of several that are tried, and a package with CUDA code has that as well. An
      // application that only renders has no other way in a container.
      // A program that links the driver has no other back ends, so its OptiX is not one of several.
      const bool is_vital =
          package != nullptr ? !package->uses_gpu() && d.machine.is_container &&
                                   part.library == "libvulkan.so.1" && is_gpu_application(*package)
                             : part.library == kOptixLibrary &&
                                   holds(d.files.object(path).elf.needed, kDriverLibrary);
      wanted.push_back({&part, package, strf("{} opens {}", base_name(path), part.library),
                        is_vital ? Severity::error : Severity::warning, path});
    };
    for (const Process& process : d.processes) {
      for (const Use& use : process.uses) {
        if (use.name != part.library || !use.matters()) continue;
        const std::string sign = strf("{} needs {}", d.asker_name(use), use.name);
        if (part.folders.empty() && use.answer().object == nullptr)
          wanted.push_back({&part, use.package, sign, use.severity()});
        // A program that links Vulkan beside CUDA shares its images between the two.
        if (use.from == Loader::kProgram && use.is_linked && use.name == "libvulkan.so.1")
          wanted.push_back({&part, nullptr, sign, Severity::warning});
      }
      // Toolkits for windows name Vulkan and EGL too, so only the program's own mention counts.
      const Loaded& program = (*process.loader)[Loader::kProgram];
      if (process.package == nullptr && !part.folders.empty() && program.is_good() &&
          !holds(program.object->elf.needed, kDriverLibrary) && !process.cuda &&
          d.subject.kind == Subject::Kind::program && !is_python_name(program.found.path))
        add_opener(nullptr, program.found.path);
      if (process.package != nullptr || !part.folders.empty()) continue;
      for (const size_t index : process.own_files())
        add_opener(nullptr, (*process.loader)[index].found.path);
    }
    const bool is_half_there = !d.processes.empty() && back_end_of(d, part) && !is_served(d, part);
    for (const PythonPackage* package : d.packages(PythonPackage::Use::none)) {
      // Whoever has given the machine the back end means it to be used, by any package.
      const bool counts =
          (package->use == PythonPackage::Use::wanted && is_gpu_application(*package)) ||
          (is_half_there && !d.subject.imports && package->framework == nullptr);
      for (const std::string& path : counts ? package->files : Strings()) add_opener(package, path);
    }
  }
  return wanted;
}

Rules driver_part_rules() { return {{check_driver_parts}, {check_encoder}, {check_second_driver}}; }

}  // namespace curig
