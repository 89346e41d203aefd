// Notes about a machine that may well work.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/identity.h"
#include "inspect/python/dependencies.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

Findings note_unused_copies(const Diagnosis& d) {
  std::set<const ElfFile*> seen;
  std::map<std::string, CudaMajor> names;  // two majors' libraries may have one name
  // A wheel holds a library's links as copies, and a package's private copy is its own business.
  std::set<std::string> excused(d.hints.bundled.begin(), d.hints.bundled.end());
  for (const Use* use : d.uses()) {
    const Loaded& answer = use->answer();
    seen.insert(answer.object);
    if (!answer.is_good() || !use->library) continue;
    names[answer.object->elf.soname] = d.survey.identify(answer.found.path).cuda;
    excused.insert(parent_of(d.path_of(answer)) + "/" + answer.object->elf.soname);
  }
  Findings found;
  std::map<std::string, Strings> by_folder;
  uint64_t bytes = 0;
  for (const Copy& copy : d.installed_copies()) {
    const ElfFile& object = d.files.object(copy.path);
    if (!seen.insert(&object).second || object.error != 0) continue;
    if (object.elf.shape == Elf::Shape::empty) {
      found.push_back({.code = Code::empty_library,
                       .message = strf("{} is empty, but nothing resolves to it", copy.path),
                       .fix = {fix::Advice{"nothing needs to be done"}},
                       .severity = Severity::note,
                       .about = {{Topic::Kind::failure}, {Topic::Kind::file, copy.path}}});
    }
    const std::string folder = parent_of(copy.path);
    if (copy.name.is_driver() || !object.is_library_for(d.survey.machine) ||
        object.elf.soname.empty() || !names.contains(object.elf.soname) ||
        excused.contains(folder) || excused.contains(folder + "/" + object.elf.soname) ||
        is_stub(d.survey, copy.path) ||
        d.survey.identify(copy.path).cuda.conflicts_with(names.at(object.elf.soname))) {
      continue;
    }
    by_folder[folder].push_back(object.elf.soname);
    bytes += object.status.st_size;
  }
  if (by_folder.empty()) return found;
  Strings evidence;
  for (const auto& [folder, sonames] : by_folder)
    evidence.push_back(strf("{} has {}{}", folder, sonames[0],
                            sonames.size() > 1 ? strf(" and {} more", sonames.size() - 1) : ""));
  // While something is wrong, the copy that is not loaded may be the one that should be.
  found.push_back({.code = Code::duplicate_runtime,
                   .message = strf("second copies of these libraries take {}, and are not loaded",
                                   human_size(bytes)),
                   .evidence = evidence,
                   .fix = {fix::Advice{"keep one copy, unless another program uses the other"}},
                   .severity = Severity::note,
                   .about = {{Topic::Kind::failure}}});
  return found;
}

Findings note_unused_wheels(const Diagnosis& d) {
  // With no package that could use a GPU, the wheels may be there for a program.
  const auto is_framework = [](const PythonPackage* one) { return one->framework != nullptr; };
  if (d.subject.kind != Subject::Kind::environment || d.subject.imports ||
      (!d.cuda_major() && std::ranges::none_of(d.packages(), is_framework)))
    return {};
  Projects wanted;
  for (const Distribution* wheel : d.wheels()) {
    if (!wheel->nvidia_package() && wheel->project != kToolkitWheel) wanted.insert(wheel->project);
  }
  for (const auto* processes : {&d.processes, &d.optional_processes}) {
    for (const Process& process : *processes) {
      for (const Use& use : process.uses) {
        const auto* wheel = use.answer().is_good() && cuda_name_of(use.answer())
                                ? d.survey.identify(use.answer().found.path).wheel
                                : nullptr;
        if (wheel != nullptr) wanted.insert(wheel->project);
      }
    }
  }
  wanted = Dependencies(d.wheels()).closure(wanted, true);

  // A wheel for a major that is in use may be opened by a name that no file shows.
  Strings unused;
  uint64_t bytes = 0;
  for (const Distribution* wheel : d.wheels()) {
    const CudaMajor major = cuda_major_of_wheel(wheel->project, wheel->version);
    const auto may_open_it = [&](const Process& one) {
      return one.cuda == major && (one.package == nullptr || one.package->framework == nullptr ||
                                   !one.package->framework->leads);
    };
    if (!wheel->nvidia_package() || wanted.contains(wheel->project) ||
        wheel->shared_objects().empty() || family_of_package(*wheel->nvidia_package()) == nullptr ||
        std::ranges::any_of(d.processes, may_open_it))
      continue;
    // Uninstalling a wheel also takes the files that it shares with another.
    const auto shares_files = [&](const Distribution* other) {
      return other != wheel && other->row_of(wheel->shared_objects()[0].path) != nullptr;
    };
    if (std::ranges::any_of(d.wheels(), shares_files)) continue;
    unused.push_back(wheel->project);
    for (const RecordRow& row : wheel->shared_objects())
      bytes += d.files.object(absolute_path(wheel->site, row.path)).status.st_size;
  }
  if (unused.empty()) return {};
  return {{.code = Code::unused_wheels,
           .message = strf("no installed package requires or loads {} of {}",
                           counted(unused.size(), "CUDA wheel"), human_size(bytes)),
           .evidence = {join(unused, " ")},
           .fix = {fix::UninstallPackages{unused}},
           .severity = Severity::note,
           .about = {{Topic::Kind::failure}}}};
}

Findings note_empty_entry(const Diagnosis& d) {
  const auto variable = d.survey.variable("LD_LIBRARY_PATH");
  if (!variable || !holds(split(*variable, ':'), "")) return {};
  return {{Code::working_folder_searched,
           "LD_LIBRARY_PATH has an empty entry, so libraries are sought in the working folder",
           {},
           {fix::DropEntry{"LD_LIBRARY_PATH", ""}},
           Severity::note}};
}

Findings note_closed_paths(const Diagnosis& d) {
  const auto uses = d.uses();
  const bool is_something_missing = std::any_of(uses.begin(), uses.end(), [](const Use* use) {
    return use->necessity == Necessity::required && use->answer().object == nullptr &&
           !is_given(use->name);
  });
  Findings found;
  const auto all = d.files.obstacles();
  for (const auto& [path, error] : all) {
    const bool is_elsewhere = path.starts_with("/proc/") || path.starts_with("/sys/") ||
                              holds(d.survey.folders_in("PATH"), path);
    const auto is_below = [&, &path = path](const auto& other) {
      return is_under(path, other.first);
    };
    if (is_elsewhere || std::any_of(all.begin(), all.end(), is_below)) continue;
    constexpr std::string_view kRest = "could not be read, so this report may lack what is there";
    // Wheels have run paths into their builder's home, so this matters only when a name is not
    // found.
    found.push_back(
        {.code = Code::unreadable_path,
         .message = strf("{} {}", path, kRest),
         .evidence = {strf("{}: {}", path, std::generic_category().message(error))},
         .fix = {fix::Advice{"mend those links or permissions, or take them off the search path"}},
         .severity = is_something_missing ? Severity::warning : Severity::note,
         .about = {{Topic::Kind::file, path}},
         .cause = "others",
         .item = path,
         .plural = strf("several paths {}", kRest)});
  }
  return found;
}

}  // namespace

Rules oddity_rules() {
  return {{note_unused_copies}, {note_unused_wheels}, {note_empty_entry}, {note_closed_paths}};
}

}  // namespace curig
