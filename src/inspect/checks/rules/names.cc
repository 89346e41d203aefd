// Why a name that matters does not resolve.
#include <algorithm>
#include <filesystem>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"
#include "inspect/checks/rules/plain_names.h"
#include "inspect/machine/identity.h"
#include "inspect/python/dependencies.h"
#include "inspect/python/wheel_loading.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

std::vector<Candidate> near_misses(const Diagnosis& d, const Use& use) {
  return contains(use.name, "/")
             ? std::vector<Candidate>{{absolute_path(d.survey.working_folder, use.name)}}
             : use.candidates();
}

std::optional<Finding> unreadable(const Diagnosis& d, const Use& use) {
  for (const Candidate& candidate : near_misses(d, use)) {
    const ElfFile& object = d.files.object(candidate.path);
    if (object.error == 0 || object.is_absent() ||
        !holds(d.files.names(parent_of(candidate.path)), base_name(candidate.path)))
      continue;
    const std::string path = d.survey.tidy(candidate.path);
    return Finding{
        .code = Code::unreadable_path,
        .message = strf("{} {}", path, object.defect()),
        .evidence = {d.asked(use)},
        .fix = {object.error == EACCES
                    ? fix::Step(fix::ShellCommand{strf("sudo chmod a+r {}", shell_quote(path))})
                    : fix::Restore{path}},
        .explains = {{Topic::Kind::file, candidate.path}},
        .cause = path};
  }
  return std::nullopt;
}

std::optional<Finding> only_foreign(const Diagnosis& d, const Process& process, const Use& use) {
  for (const Candidate& candidate : near_misses(d, use)) {
    const Elf& elf = d.files.object(candidate.path).elf;
    if (!elf.is_foreign_to(d.survey.machine)) continue;
    const std::string wanted = Elf{.machine = d.survey.machine}.architecture();
    fix::Step step = fix::Advice{strf("install the {} build of {}", wanted, use.name)};
    if (const auto& name = use.library; name && !name->is_driver())
      step = fix::GetLibraries{{use.name}, process.cuda};
    if (const auto twin = versioned_twin(d, use)) step = fix::LinkPlainNames{{*twin}};
    return Finding{.code = Code::wrong_architecture,
                   .message = strf("the only {} is built for {}, not for {}", base_name(use.name),
                                   elf.architecture(), wanted),
                   .evidence = {d.asked(use),
                                strf("the loader passes over {}", d.survey.tidy(candidate.path))},
                   .fix = {step},
                   .cause = parent_of(candidate.path)};
  }
  return std::nullopt;
}

// Most requirements are plain Python, and could not have supplied a library to the asker.
bool may_hold_libraries(const Diagnosis& d, const Use& use, const std::string& project) {
  const std::string folder = "/" + replace_all(project, "-", "_");
  const auto leads_there = [&](const Candidate& step) {
    const std::string path = d.survey.tidy(step.path);
    return site_holding(path) && contains(path.substr(site_holding(path)->size()), folder);
  };
  return project.starts_with("lib") || is_nvidia_project(project) || major_in_project(project) ||
         framework_of_project(project) != nullptr ||
         std::ranges::any_of(use.loader->search_path(use.from), leads_there);
}

// What the asker's package requires and does not have. One that is named like the library wins,
// also if it is only in an extra.
Strings unmet_requirements(const Diagnosis& d, const Use& use) {
  Strings unmet;
  const Distribution* wheel = use.asker().is_good() ? d.wheel_of(use.asker().found.path) : nullptr;
  if (wheel == nullptr) return unmet;
  for (const Requirement& one : wheel->requirements()) {
    if (d.installed(one.project) != nullptr) continue;
    const std::string text = Requirement{one.project, {}, one.versions}.str();
    if (is_library_of(use.name, one.project)) return {text};
    if (applies_with(one) && may_hold_libraries(d, use, one.project)) unmet.push_back(text);
  }
  return unmet;
}

// A folder that has the library, and that a mistake has kept off the search path.
std::optional<StrayFolder> stray_holding(const Diagnosis& d, const Use& use) {
  if (contains(use.name, "/") || use.loader->is_secure()) return std::nullopt;
  const auto has_it = [&](const std::string& folder) {
    return d.files.object(absolute_path(folder, use.name)).is_library_for(d.survey.machine);
  };
  for (const StrayFolder& stray : d.stray_folders()) {
    if (!stray.mistake.empty() && has_it(stray.path)) return stray;
  }
  if (use.from != Loader::kProgram || !use.is_linked) return std::nullopt;
  for (const char* near : {".", "../lib", "../lib64"}) {
    const std::string folder =
        d.survey.tidy(absolute_path(parent_of(d.path_of(use.asker())), near));
    if (has_it(folder)) return StrayFolder{folder, "no run path leads there"};
  }
  return std::nullopt;
}

Finding missing_system_library(const Diagnosis& d, const Use& use) {
  Finding finding{.code = Code::missing_system_library,
                  .message = strf("{}, which is not found", d.asked(use)),
                  .fix = {install_system_library(use.name)},
                  .cause = use.name};
  if (use.asker().is_good())
    finding.evidence = {strf("{} is {}", d.short_name(use.asker()), d.describe(use.asker()))};
  if (const Strings unmet = unmet_requirements(d, use); !unmet.empty()) {
    finding.evidence.push_back(
        strf("its package requires {}, which is not installed", join(unmet, " and ")));
    if (std::holds_alternative<fix::Advice>(finding.fix[0]))
      finding.fix = {fix::InstallPackages{unmet}};
    // Its own requirements may have the other libraries that the file lacks.
    for (const std::string& name : use.asker().object->elf.needed) {
      if (!LibraryName::parse(name) &&
          std::holds_alternative<fix::Advice>(install_system_library(name)))
        finding.explains.push_back({Topic::Kind::name, name});
    }
  }
  if (const auto stray = stray_holding(d, use)) {
    finding.evidence.push_back(strf("it is in {}; {}", stray->path, stray->mistake));
    finding.fix = {put_on_library_path({stray->path})};
  }
  // libtorch_cuda_cu.so, which torch had until 2.0.
  for (const PythonPackage* leader : leaders_of(use.package)) {
    if (!use.name.starts_with("lib" + leader->name)) continue;
    finding.evidence.push_back(
        strf("that is a file of another build of {} than {}", leader->name, leader->title()));
    finding.fix = {fix::Advice{
        strf("install the build of {} that is for {}", use.package->name, leader->title())}};
  }
  return finding;
}

// A copy that would do, wherever it is: beside `neighbour` if there is one there.
std::optional<std::string> good_copy(const Diagnosis& d, const std::string& name, CudaMajor cuda,
                                     const std::string& neighbour) {
  Strings paths{absolute_path(dir_name(neighbour), name)};
  for (const Copy& copy : d.copies()) {
    if (base_name(copy.path) == name) paths.push_back(copy.path);
  }
  for (const std::string& path : paths) {
    const ElfFile& object = d.files.object(path);
    if (!object.is_library_for(d.survey.machine) || is_stub(d.survey, path)) continue;
    const auto soname = LibraryName::parse(object.elf.soname);
    const uint64_t wanted = LibraryName::parse(name)->generation();
    if (soname && wanted != 0 && soname->generation() != wanted) continue;
    const CudaMajor its = d.survey.identify(path).cuda;
    if (!its.conflicts_with(cuda)) return path;
  }
  return std::nullopt;
}

// The same library, or for cuDNN any file of it, that is there and of another major.
std::optional<std::string> other_major(const Diagnosis& d, const LibraryName& name,
                                       CudaMajor cuda) {
  for (const Copy& copy : d.copies()) {
    const bool is_kin =
        name.family().has_parts ? copy.name.package == name.package : copy.name.stem == name.stem;
    if (!is_kin || copy.name.suffix.empty() || name.suffix.empty() ||
        copy.name.generation() > 100 ||
        !d.files.object(copy.path).is_library_for(d.survey.machine)) {
      continue;
    }
    const CudaMajor its = d.survey.identify(copy.path).cuda;
    // Before CUDA 11, each minor had names of its own.
    const bool is_other_minor =
        name.predates_wheels() && !name.family().has_parts && contains(name.suffix, ".") &&
        !copy.name.suffix.starts_with(name.suffix) && contains(copy.name.suffix, ".");
    if (copy.name.generation() != name.generation() || its.conflicts_with(cuda) || is_other_minor)
      return copy.path;
  }
  return std::nullopt;
}

// One of NVIDIA's libraries that does not resolve, and what there is in its place.
struct Lack {
  const Use& use;
  LibraryName name;
  CudaMajor cuda;
  std::optional<std::string> copy;
  std::optional<std::string> other;
  Code code;
};

Lack describe_lack(const Diagnosis& d, const Process& process, const Use& use,
                   const LibraryName& name) {
  const CudaMajor cuda = name.majors().only().or_else(process.cuda);
  Lack lack{use, name, cuda,
            good_copy(d, std::string(base_name(use.name)), cuda, d.path_of(use.asker())),
            other_major(d, name, cuda)};
  lack.code = lack.copy    ? Code::not_on_search_path
              : lack.other ? Code::wrong_cuda_major
                           : Code::missing_library;
  if (!name.family().has_parts) return lack;
  if (const auto asker = cuda_name_of(use.asker()); asker && asker->package == name.package)
    lack.code = Code::cudnn_sublibrary_missing;
  const auto is_its_generation = [&](const Copy& one) {
    return one.name.package == name.package && one.name.generation() == name.generation();
  };
  if (lack.other && !lack.copy &&
      std::none_of(d.copies().begin(), d.copies().end(), is_its_generation))
    lack.code = Code::wrong_cudnn_major;
  return lack;
}

// Parts must be of their front library's release.
fix::Step get_parts(const Diagnosis& d, const Lack& lack) {
  if (!cuda_name_of(lack.use.asker())) return fix::GetLibraries{{lack.use.name}, lack.cuda};
  const Identity& front = d.survey.identify(lack.use.asker().found.path);
  if (front.wheel != nullptr) return fix::Reinstall{front.wheel};
  // cuDNN's first wheel is 8.5, and an older front library has to take a newer release's parts.
  const bool has_wheel = !front.version || *front.version >= Version::parse("8.5").value();
  return fix::GetLibraries{{lack.use.name}, lack.cuda, has_wheel ? front.version : std::nullopt};
}

// The package requires the wheel that has it, and its Python opens libraries whose names its source
// does not show.
bool may_be_loaded_by_python(const Diagnosis& d, const Lack& lack) {
  const PythonPackage* package = lack.use.package;
  return lack.copy && package != nullptr && package->framework == nullptr &&
         is_under(*lack.copy, package->site) && package->requires_library(lack.name.package) &&
         std::ranges::any_of(d.python->loading_code(*package),
                             [](std::string_view code) { return !contains(code, ".so"); });
}

// Nothing would lead the package to NVIDIA's wheels once they are installed: no run path, no
// framework that loads them first, and no Python of its own.
bool overlooks_wheels(const Diagnosis& d, const Use& use, std::string_view folder) {
  const PythonPackage* package = use.package;
  if (package == nullptr || !package->leaders.empty() || d.subject.is_frozen) return false;
  const Framework* framework = package->framework;
  if (framework != nullptr &&
      (!framework->falls_back_on.empty() || !framework->preloads[0].packages.empty()))
    return false;
  if ((framework != nullptr || !use.is_linked) && package->declares(kPathfinderWheel)) return false;
  const auto leads_there = [&](const Candidate& step) {
    return std::filesystem::path(step.path + "/").lexically_normal() ==
           absolute_path(package->site, folder) + "/";
  };
  const auto seeks_them = [&](std::string_view code) {
    return loads_from_wheel(code, use.library.value(), {.is_apart = false, .is_importable = true});
  };
  return std::ranges::none_of(use.loader->search_path(use.from), leads_there) &&
         (framework != nullptr ||
          std::ranges::none_of(d.python->loading_code(*package), seeks_them));
}

Finding lacking_library(const Diagnosis& d, const Lack& lack) {
  const auto& [use, name, cuda, copy, other, code] = lack;
  Finding finding{.code = code, .cause = std::to_string(*cuda), .item = use.name};
  const auto say = [&](const std::string& one, const std::string& several) {
    finding.message = replace_all(one, "{}", lack.use.name);
    finding.plural = several;
  };
  finding.fix = {copy ? put_on_library_path({parent_of(*copy)})
                      : fix::GetLibraries{{use.name}, cuda}};
  finding.evidence = {
      copy ? strf("{}; there is {}", d.asked(use), d.describe(*copy))
      : other && code != Code::cudnn_sublibrary_missing
          ? strf("{} ({}); there is only {}", d.asked(use), name.package, d.describe(*other))
          : strf("{}, from the package {}", d.asked(use), name.package)};
  if (code == Code::not_on_search_path) {
    say(strf("{} is in {}, where the loader does not look", use.name, parent_of(*copy)),
        "{} are on this machine, where the loader does not look");
    const auto stray = std::ranges::find(d.stray_folders(), parent_of(*copy), &StrayFolder::path);
    if (stray != d.stray_folders().end() && !stray->mistake.empty())
      finding.remarks = {stray->mistake};
    // Whoever names the environment's folder may well start it activated.
    if (stray != d.stray_folders().end() && stray->comes_with_activation &&
        d.subject.path == d.subject.environment && d.subject.script.empty()) {
      finding.severity = Severity::warning;
      finding.leaves_doubt = true;
      finding.remarks.emplace_back("to judge it as it is then, activate it and run doctor again");
    }
    if (use.loader->is_secure()) {
      finding.remarks = {"a program that is setuid or has capabilities ignores LD_LIBRARY_PATH"};
      finding.fix = {fix::ShellCommand{
          strf("echo {} | sudo tee -a /etc/ld.so.conf.d/cuda.conf && sudo ldconfig",
               shell_quote(parent_of(*copy)))}};
    }
  } else if (code == Code::cudnn_sublibrary_missing) {
    say("cuDNN loads, but does not find its part {}",
        "cuDNN loads, but does not find its parts {}");
    finding.remarks = {
        "it opens them on first use; every file of the release must be in one folder"};
    if (!copy) finding.fix = {get_parts(d, lack)};
  } else if (code == Code::wrong_cudnn_major) {
    const std::string text = strf("cuDNN {} is needed, and this machine has cuDNN {}",
                                  name.generation(), LibraryName::parse(*other)->generation());
    say(text, text);
    finding.fix = {get_parts(d, lack)};
    // The wheels of both have one name, so installing one removes the other.
    if (const Distribution* wheel = d.survey.identify(*other).wheel;
        wheel != nullptr && use.package != nullptr) {
      finding.fix = {
          fix::Advice{strf("upgrade {} to a release for that cuDNN, or put cuDNN {} outside this "
                           "environment, on LD_LIBRARY_PATH; in it, it would replace {}",
                           use.package->name, name.generation(), wheel->title())}};
      const fix::Step parts = get_parts(d, lack);
      const auto* libraries = std::get_if<fix::GetLibraries>(&parts);
      if (libraries != nullptr && !predates_wheels(parts))
        finding.alternatives = {{fix::InstallApart{wheels_for(d, *libraries)}}};
    }
  } else if (code == Code::wrong_cuda_major) {
    const CudaMajor has = other ? d.survey.identify(*other).cuda : 0;
    const auto is_of_its_major = [&, needed = cuda](const Use* one) {
      return one->library && one->answer().is_good() && one->library->majors().only() == needed;
    };
    if (!has.conflicts_with(cuda)) {
      const std::string_view kind =
          other && LibraryName::parse(*other)->generation() == name.generation() ? "release"
                                                                                 : "major";
      say(strf("{{}} is needed, and this machine has another {}", kind),
          strf("{{}} are needed, and this machine has another {}", kind));
    } else {
      const std::string text =
          std::ranges::any_of(d.uses(), is_of_its_major)
              ? strf("CUDA {} is needed, and this machine lacks its {{}}", cuda)
              : strf("CUDA {} is needed, and this machine has CUDA {}", cuda, has);
      say(text, text);
    }
    finding.remarks = {
        "majors are not compatible: get the right one or another build, and never link one name to "
        "another"};
  } else {
    say("{} is not on this machine", "{} are not on this machine");
  }
  if (may_be_loaded_by_python(d, lack)) {
    finding.severity = Severity::warning;
    finding.leaves_doubt = true;
    finding.remarks.emplace_back("the package's Python opens libraries, and may open this one");
  }
  if (copy) {
    const bool is_part = code == Code::cudnn_sublibrary_missing;
    finding.alternatives = {{is_part ? get_parts(d, lack) : fix::GetLibraries{{use.name}, cuda}}};
    if (std::ranges::count(d.stray_folders(), parent_of(*copy), &StrayFolder::path) == 0)
      finding.remarks.push_back(strf("`curig run`{} would load the set with no variable",
                                     d.subject.sites.empty() ? "" : " or curig.preload()"));
  } else if (use.necessity == Necessity::required) {
    finding.explains = {{Topic::Kind::runtime}};
    const auto folder =
        record_of(name.package).folder_in_wheel(major_to_get(d, {{use.name}, cuda}));
    if (folder && overlooks_wheels(d, use, *folder))
      finding.afterwards = {put_on_library_path({absolute_path(use.package->site, *folder)})};
  }
  return finding;
}

// With the wrong major installed, what is missing altogether has the same cause and fix.
void join_missing_to_wrong_major(std::vector<Lack>& lacks, std::vector<const Lack*>& ordered) {
  const auto is_wrong = [](const Lack& one) { return one.code == Code::wrong_cuda_major; };
  for (Lack& lack : lacks) ordered.push_back(&lack);
  std::stable_partition(ordered.begin(), ordered.end(),
                        [&](const Lack* one) { return is_wrong(*one); });
  for (Lack& lack : lacks) {
    const auto is_its = [&](const Lack& other) {
      return is_wrong(other) && other.cuda == lack.cuda;
    };
    if (lack.code == Code::missing_library && std::any_of(lacks.begin(), lacks.end(), is_its))
      lack.code = Code::wrong_cuda_major;
  }
}

Findings check_names(const Diagnosis& d) {
  Findings found;
  const auto add = [&](const Use& use, Finding finding) {
    if (use.necessity == Necessity::required)
      finding.explains.push_back({Topic::Kind::name, use.name});
    found.push_back(d.finding_for(use, std::move(finding)));
  };
  std::vector<Lack> lacks;
  for (const Process& process : d.processes) {
    // A wheel that is gone may be the one whose run path or Python led to NVIDIA's, or the one at
    // which Python gave up loading those.
    const bool has_lost_wheel = std::ranges::any_of(process.uses, [&](const Use& use) {
      if (use.necessity != Necessity::required || use.answer().object != nullptr ||
          is_given(use.name))
        return false;
      if (!use.library) return !unmet_requirements(d, use).empty();
      const auto names_it = [&](std::string_view code) {
        return contains(code, use.library->stem + ".so");
      };
      return use.package != nullptr && use.package->framework == nullptr &&
             std::ranges::any_of(d.python->loading_code(*use.package), names_it) &&
             !good_copy(d, use.name, process.cuda, d.path_of(use.asker()));
    });
    for (const Use& use : process.uses) {
      // The interpreter that imports an extension has its own library.
      const bool is_pythons = use.name.starts_with("libpython") && use.from != Loader::kProgram;
      if (use.answer().object != nullptr || !use.matters() || is_pythons) continue;
      const auto& name = use.library;
      auto finding = unreadable(d, use);
      if (!finding) finding = only_foreign(d, process, use);
      if (!finding) finding = only_versioned(d, use);
      if (!finding) finding = lacking_by_plain_name(d, process, use);
      if (!finding && (!name || name->is_driver() || name->renamed))
        finding = missing_system_library(d, use);
      if (finding) {
        add(use, std::move(*finding));
      } else if (name->stem != "libnvrtc-builtins") {
        Lack lack = describe_lack(d, process, use, *name);
        if (!has_lost_wheel || lack.code != Code::not_on_search_path)
          lacks.push_back(std::move(lack));
      }
    }
  }
  std::vector<const Lack*> ordered;
  join_missing_to_wrong_major(lacks, ordered);
  for (const Lack* lack : ordered) add(lack->use, lacking_library(d, *lack));
  return found;
}

// A variable such as OPENMM_PLUGIN_DIR replaces the folder in which a package seeks its plugins.
Findings check_plugin_folders(const Diagnosis& d) {
  Findings found;
  for (const auto& [variable, value] : d.survey.environment) {
    std::string_view host = variable;
    if (!eat_suffix(host, "_PLUGIN_DIR") || host.size() < 3 || value.empty()) continue;
    for (const Use* use : d.uses()) {
      const std::string path = use->answer().is_good() ? d.path_of(use->answer()) : "";
      const std::string folder = parent_of(path);
      const auto has_it = [&](const std::string& named) {
        return d.survey.root().exists(absolute_path(named, base_name(path)));
      };
      if (use->from != Loader::kProgram || !use->matters() || base_name(folder) != "plugins" ||
          !contains(lower(base_name(path)), lower(host)) ||
          std::ranges::any_of(d.survey.folders_in(variable), has_it))
        continue;
      found.push_back(d.finding_for(
          use->package,
          {.code = Code::not_on_search_path,
           .message = strf("{} is {}, which has no {}", variable, value, base_name(path)),
           .evidence = {strf("that plugin is in {}", folder)},
           .fix = {fix::SetVariable{variable, folder}},
           .cause = variable}));
    }
  }
  return found;
}

Findings check_builtins(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    if (!use->name.starts_with("libnvrtc-builtins") || use->answer().object != nullptr) continue;
    // A wheel that has renamed NVRTC links its renamed builtins, and NVRTC finds those.
    const auto is_renamed_builtins = [](const Loaded& other) {
      const auto name = cuda_name_of(other);
      return other.is_good() && name && name->renamed && name->is_companion;
    };
    if (std::ranges::any_of(use->loader->all(), is_renamed_builtins)) continue;
    // cuBLAS and cuDNN compile only some of their kernels.
    if (!use->matters() && d.subject.kind == Subject::Kind::environment) continue;
    const std::string nvrtc = d.path_of(use->asker());
    const std::string& soname = use->asker().object->elf.soname;
    const auto copy = good_copy(d, use->name, 0, nvrtc);
    fix::Step step = fix::GetLibraries{{soname.empty() ? use->name : soname}};
    if (const Distribution* wheel = d.wheel_of(nvrtc)) step = fix::Reinstall{wheel};
    if (copy) step = put_on_library_path({parent_of(*copy)});
    found.push_back(d.finding_for(
        *use,
        {.code = Code::nvrtc_builtins_missing,
         .message = strf("NVRTC opens {} when it first compiles, and does not find it", use->name),
         .evidence = {strf("NVRTC is {}", d.describe(use->asker())),
                      copy ? strf("there is {}, but NVRTC has no run path to it", *copy)
                           : "builtins of another minor do not serve"},
         .fix = {step},
         .cause = use->name}));
  }
  return found;
}

Findings check_stubs(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const auto& name = use->library;
    if (!name || name->is_driver() || !use->matters() || !use->answer().is_good() ||
        !is_stub(d.survey, use->answer().found.path))
      continue;
    const Strings others = d.losing_copies(*use);
    found.push_back(d.finding_for(
        *use, {.code = Code::stub_library,
               .message = strf("{} is a stub, which is only for linking", use->name),
               .evidence = {d.describe(use->answer())},
               .fix = {displace(use->answer().found, others.empty() ? "" : others[0])},
               .about = {{Topic::Kind::stubs}},
               .explains = {{Topic::Kind::family, std::string(name->package)}},
               .cause = parent_of(d.path_of(use->answer()))}));
  }
  return found;
}

Findings check_interpreter(const Diagnosis& d) {
  const std::string& interpreter = d.files.object(d.survey.program).elf.interpreter;
  if (!d.survey.root().is_live() || interpreter.empty() || d.survey.root().exists(interpreter))
    return {};
  return {d.finding_for(nullptr,
                        {.code = Code::missing_system_library,
                         .message = strf("the program's loader, {}, does not exist", interpreter),
                         .fix = {fix::Advice{"use a build for this distribution"}},
                         .cause = interpreter})};
}

}  // namespace

fix::Step install_system_library(const std::string& name) {
  for (const auto& [library, package] : facts::debian_packages) {
    if (library == name) return fix::ShellCommand{strf("sudo apt install {}", package)};
  }
  return fix::Advice{
      strf("install the package that has {}, or add its folder to LD_LIBRARY_PATH", name)};
}

Rules name_rules() {
  return {{check_stubs},
          {check_names, Rule::Scope::any_part},
          {check_plugin_folders},
          {check_builtins},
          {check_interpreter}};
}

}  // namespace curig
