// Libraries that load, and do not belong together.
#include <algorithm>

#include "base/rel_path.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

std::string asker_of(Exam& exam, const Use& use) {
  const Distribution* wheel = exam.owner_of(use.asker().found.path);
  return exam.short_name(use.asker()) + (wheel != nullptr ? strf(" (of {})", wheel->title()) : "");
}

void check_majors_of(Exam& exam, const Process& process) {
  std::vector<std::pair<const Use*, Majors>> linked;
  for (const Use& use : process.uses) {
    const auto name = LibraryName::parse(use.name);
    if (name && !name->renamed && use.is_linked && !exam.is_explained(use))
      linked.emplace_back(&use, name->majors());
  }
  for (const auto& [newer, newer_majors] : linked) {
    for (const auto& [older, older_majors] : linked) {
      if (older_majors.last >= newer_majors.first) continue;
      bool resolves = true;
      for (const auto& [use, majors] : linked) {
        // Fetching the other major would only hide the cause.
        const bool is_contested =
            majors.last < newer_majors.first || majors.first > older_majors.last;
        if (!is_contested || use->answer().object != nullptr) continue;
        resolves = false;
        exam.explain(use->name);
      }
      return exam.add(resolves ? "resolves" : "",
                      {Code::mixed_cuda_majors,
                       strf("{} is built for CUDA {}, and {} for CUDA {}", asker_of(exam, *newer),
                            newer_majors.first, asker_of(exam, *older), older_majors.last),
                       {strf("{} needs {}", exam.path_of(newer->asker()), newer->name),
                        strf("{} needs {}", exam.path_of(older->asker()), older->name)},
                       advice("install builds of both for one CUDA major; fetching the other's "
                              "libraries only hides this"),
                       resolves ? Severity::warning : Severity::error});
    }
  }
}

// Two that are of one generation, and known to be of different releases.
std::optional<std::pair<const Loaded*, const Loaded*>> mixed_pair(
    Exam& exam, const std::vector<const Loaded*>& family) {
  for (const Loaded* one : family) {
    for (const Loaded* other : family) {
      const auto& version = exam.version_of(*one);
      if (version && exam.version_of(*other) &&
          !may_be_same_release(*version, *exam.version_of(*other)) &&
          cuda_name_of(*one)->generation() == cuda_name_of(*other)->generation()) {
        return std::pair(one, other);
      }
    }
  }
  return std::nullopt;
}

// cuDNN has one SONAME for all majors, and opens the cuBLAS of its own.
void check_cudnn_major(Exam& exam, const Process& process) {
  const uint64_t major = exam.cuda_major(process);
  for (const Loaded* loaded : process.libraries_of("cudnn")) {
    const uint64_t its = exam.survey.identify(loaded->found.path).cuda;
    if (major == 0 || its == 0 || its == major || exam.is_explained("cudnn") ||
        mixed_pair(exam, process.libraries_of("cudnn")))
      continue;
    exam.add("resolves", {Code::mixed_cuda_majors,
                          strf("{} is built for CUDA {}, and the cuDNN that it gets for CUDA {}",
                               exam.short_name(process.top()), major, its),
                          {exam.describe(*loaded)},
                          run_with_curig(exam, "--fetch"),
                          Severity::warning});
  }
}

}  // namespace

void check_majors(Exam& exam) {
  for (const Process& process : exam.processes) {
    check_majors_of(exam, process);
    check_cudnn_major(exam, process);
  }
}

void report_mixed(Exam& exam, const Process& process, std::string_view package,
                  const std::string& sign) {
  const auto family = process.libraries_of(package);
  const Loaded* front = family[0];
  for (const Loaded* loaded : family) {
    if (cuda_name_of(*loaded)->stem == core_stems(package, 0).back()) front = loaded;
  }
  const auto& version = exam.version_of(*front);
  Strings evidence;
  const Loaded* intruder = nullptr;
  for (const Loaded* loaded : family) {
    evidence.push_back(exam.describe(*loaded));
    const bool is_apart = parent_of(exam.path_of(*loaded)) != parent_of(exam.path_of(*front));
    const auto& its = exam.version_of(*loaded);
    if (intruder == nullptr && is_apart && !(its && version && may_be_same_release(*its, *version)))
      intruder = loaded;
  }
  if (!sign.empty()) evidence.push_back(sign);

  const auto is_forced = [](const Loaded* one) {
    return one->found.rule == SearchStep::library_path || one->found.rule == SearchStep::preload;
  };
  if (intruder != nullptr && !is_forced(intruder) && is_forced(front)) std::swap(intruder, front);
  std::string better;
  for (const Copy& copy : exam.copies()) {
    if (intruder == nullptr || base_name(copy.path) != intruder->object->elf.soname ||
        &exam.files.object(copy.path) == intruder->object)
      continue;
    const auto& its = exam.survey.identify(copy.path).version;
    const bool is_beside = parent_of(copy.path) == parent_of(exam.path_of(*front));
    if (is_beside || (better.empty() && its && version && may_be_same_release(*its, *version)))
      better = copy.path;
  }
  const Distribution* wheel = exam.survey.identify(front->found.path).wheel;
  std::string fix =
      wheel != nullptr
          ? reinstall(exam, *wheel)
          : get_libraries(
                exam, {front->object->elf.soname.empty() ? front->name : front->object->elf.soname},
                exam.cuda_major(process), version);
  if (intruder != nullptr && (!better.empty() || is_forced(intruder)))
    fix = displace(exam, intruder->found, better);
  const bool is_cudnn = package == "cudnn";
  exam.add("", {is_cudnn ? Code::cudnn_mixed_versions : Code::cublas_pair_mismatch,
                is_cudnn ? "the files of cuDNN come from different releases"
                         : "cuBLAS and cuBLASLt come from different releases",
                evidence, fix});
  exam.explain(std::string(package));
}

// Each family shares private symbols and structures, so a mixed one can load and then compute
// garbage.
void check_releases(Exam& exam) {
  for (const Process& process : exam.processes) {
    for (const char* package : {"cudnn", "cublas"}) {
      auto family = process.libraries_of(package);
      std::erase_if(family,
                    [&](const Loaded* one) { return exam.is_explained(exam.path_of(*one)); });
      if (!exam.is_explained(package) && mixed_pair(exam, family))
        report_mixed(exam, process, package, "");
    }
  }
}

}  // namespace curig
