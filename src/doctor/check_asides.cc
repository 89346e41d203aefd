// Warnings and notes about a machine that may well work.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "host/identity.h"

namespace curig {
namespace {

const Loaded* with_version(Exam& exam, const Process& process, std::string_view package) {
  for (const Loaded* loaded : process.libraries_of(package)) {
    if (exam.version_of(*loaded)) return loaded;
  }
  return nullptr;
}

// The versions and conditions are those of JAX's start-up checks.
void check_known_bad(Exam& exam, const Process& process) {
  const Loaded* cublas = with_version(exam, process, "cublas");
  const Loaded* cudnn = with_version(exam, process, "cudnn");
  const auto is_from = [&](const Loaded* loaded, const char* version) {
    return loaded != nullptr && exam.version_of(*loaded) >= Version::parse(version);
  };
  const auto warn = [&](const Loaded& loaded, std::string_view name, std::string_view trouble,
                        const std::string& good) {
    const Distribution* wheel = exam.survey.identify(loaded.found.path).wheel;
    exam.add(std::string(name),
             {Code::known_bad_version,
              strf("{} {} {}", name, exam.version_of(loaded)->str(), trouble),
              {exam.describe(loaded)},
              wheel != nullptr && !good.empty()
                  ? pip(exam, "install", {wheel->project + good})
                  : advice(strf("use {} {}", name,
                                good.empty() ? "before 12.8, or 13.2 or later" : good)),
              Severity::warning});
  };
  const auto& gpus = exam.driver.gpus;
  const auto is_affected = [](const Gpu& gpu) {
    return gpu.capability >= 100 && gpu.capability < 120;
  };
  if (is_from(cublas, "12.8") && !is_from(cublas, "13.2") &&
      std::any_of(gpus.begin(), gpus.end(), is_affected)) {
    warn(*cublas, "cuBLAS", "can silently corrupt results on this GPU when streams run at once",
         is_from(cublas, "13") ? ">=13.2" : "");
  }
  if (cudnn == nullptr) return;
  if (is_known_bad("cudnn", *exam.version_of(*cudnn))) {
    warn(*cudnn, "cuDNN", "broke its own ABI", ">=9.10.1");
  } else if (!is_from(cudnn, "9.10.1") && is_from(cublas, "12.9") && gpus.size() > 1) {
    warn(*cudnn, "cuDNN", "gives wrong results with cuBLAS 12.9 or later on several GPUs",
         ">=9.10.1");
  }
}

void note_unused_copies(Exam& exam) {
  std::set<const ElfFile*> seen;
  std::set<std::string> names;
  // A wheel holds a library's links as copies, and a package's private copy is its own business.
  std::set<std::string> excused(exam.hints.bundled.begin(), exam.hints.bundled.end());
  for (const Use& use : exam.uses) {
    seen.insert(use.answer().object);
    if (!use.answer().is_good() || exam.is_explained(use)) continue;
    names.insert(use.answer().object->elf.soname);
    if (LibraryName::parse(use.name))
      excused.insert(parent_of(exam.path_of(use.answer())) + "/" + use.answer().object->elf.soname);
  }
  std::map<std::string, Strings> by_folder;
  uint64_t bytes = 0;
  for (const Copy& copy : exam.copies()) {
    const ElfFile& object = exam.files.object(copy.path);
    if (!seen.insert(&object).second || object.error != 0) continue;
    if (object.elf.shape == Elf::Shape::empty && !exam.has(Code::empty_library)) {
      exam.add("", {Code::empty_library,
                    strf("{} is empty, but nothing resolves to it", copy.path),
                    {},
                    advice("nothing needs to be done"),
                    Severity::note});
    }
    if (copy.name.is_driver() || !object.is_library_for(exam.survey.machine) ||
        object.elf.soname.empty() || !names.contains(object.elf.soname) ||
        excused.contains(parent_of(copy.path)) ||
        excused.contains(parent_of(copy.path) + "/" + object.elf.soname) ||
        is_stub(exam.survey, copy.path)) {
      continue;
    }
    by_folder[parent_of(copy.path)].push_back(object.elf.soname);
    bytes += object.status.st_size;
  }
  if (by_folder.empty()) return;
  Strings evidence;
  for (const auto& [folder, sonames] : by_folder) {
    evidence.push_back(strf("{} has {}{}", folder, sonames[0],
                            sonames.size() > 1 ? strf(" and {} more", sonames.size() - 1) : ""));
  }
  exam.add(
      "",
      {Code::duplicate_runtime,
       strf("second copies of these libraries take {}, and are not loaded", human_size(bytes)),
       evidence, advice("keep one copy, unless another program uses the other"), Severity::note});
}

void note_odd_paths(Exam& exam) {
  const auto variable = exam.survey.variable("LD_LIBRARY_PATH");
  if (variable && holds(split(*variable, ':'), "")) {
    exam.add("",
             {Code::working_folder_searched,
              "LD_LIBRARY_PATH has an empty entry, so libraries are sought in the working folder",
              {},
              displace(exam, {"", SearchStep::library_path, ""}, ""),
              Severity::note});
  }
  Strings evidence;
  for (const auto& [path, error] : exam.files.obstacles()) {
    const bool is_elsewhere = path.starts_with("/proc/") || path.starts_with("/sys/") ||
                              holds(exam.survey.folders_in("PATH"), path);
    const auto is_below = [&, &path = path](const auto& other) {
      return is_under(path, other.first);
    };
    const auto& all = exam.files.obstacles();
    if (!exam.is_explained(path) && !is_elsewhere &&
        std::none_of(all.begin(), all.end(), is_below)) {
      evidence.push_back(strf("{}: {}", path, std::generic_category().message(error)));
    }
  }
  if (evidence.empty()) return;
  const bool is_something_missing = exam.has(Code::missing_library) ||
                                    exam.has(Code::missing_system_library) ||
                                    exam.has(Code::wrong_cuda_major);
  exam.add("others",
           {Code::unreadable_path,
            strf("{} could not be read, so this report may lack what is there",
                 counted(evidence.size(), "path")),
            evidence, advice("mend those links or permissions, or take them off the search path"),
            // Wheels have run paths into their builder's home, so this matters only when a name is
            // not found.
            is_something_missing ? Severity::warning : Severity::note});
}

}  // namespace

void check_asides(Exam& exam) {
  for (const Process& process : exam.processes) check_known_bad(exam, process);
  note_unused_copies(exam);
  note_odd_paths(exam);
}

}  // namespace curig
