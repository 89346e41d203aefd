// What the installed wheels say that they hold, against what is there.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "host/identity.h"

namespace curig {
namespace {

using Wheels = std::vector<const Distribution*>;

bool is_loaded(Exam& exam, const std::string& path) {
  const ElfFile* object = &exam.files.object(path);
  return std::any_of(exam.uses.begin(), exam.uses.end(),
                     [&](auto& use) { return use.answer().object == object; });
}

const Framework* framework_of_wheel(const Distribution& wheel) {
  for (const Framework& framework : frameworks()) {
    if (framework.has_project(wheel.project)) return &framework;
  }
  return nullptr;
}

// The GPU build of a framework, or the wheel for the major that is needed.
const Distribution* wheel_to_keep(Exam& exam, const Wheels& owners) {
  for (const Distribution* wheel : owners) {
    if (contains(wheel->project, "gpu") || spelled_major(wheel->project) == exam.cuda_major())
      return wheel;
  }
  return *std::max_element(owners.begin(), owners.end(),
                           [](auto* a, auto* b) { return a->version < b->version; });
}

void report_conflict(Exam& exam, const Wheels& owners, const Strings& paths) {
  Strings titles;
  Strings projects;
  // Python imports a framework's own modules, whether or not they are the ones that use CUDA.
  bool matters = false;
  for (const Distribution* wheel : owners) {
    titles.push_back(wheel->title());
    projects.push_back(wheel->project);
    matters = matters || (framework_of_wheel(*wheel) != nullptr &&
                          exam.subject.kind == Subject::Kind::environment);
  }
  std::string shown = paths[0];
  for (const std::string& path : paths) {
    if (!is_loaded(exam, path)) continue;
    if (!matters) shown = path;
    matters = true;
    exam.explain(path);
    if (const auto name = LibraryName::parse(path)) exam.explain(std::string(name->package));
  }
  const Distribution* holder = whose_bytes(exam.survey, shown, owners);
  const Distribution* keep = wheel_to_keep(exam, owners);
  exam.add(
      join(projects, " "),
      {Code::wheel_file_conflict,
       strf("{} have overwritten each other's {}", join(titles, " and "), base_name(shown)),
       {strf("both list {}{}", shown,
             paths.size() > 1 ? strf(", and {} more", paths.size() - 1) : ""),
        holder != nullptr ? strf("the bytes there are those of {}", holder->title())
                          : "whose bytes are there is not known"},
       strf("{} && {}", pip(exam, "uninstall", projects),
            pip(exam, "install --no-deps", {strf("{}=={}", keep->project, keep->version.str())})),
       matters ? Severity::error : Severity::warning});
}

void check_conflicts(Exam& exam) {
  std::map<std::string, std::vector<std::pair<const Distribution*, const RecordRow*>>> claims;
  for (const Distribution* wheel : exam.wheels()) {
    for (const RecordRow& row : wheel->shared_objects()) {
      if (!row.hash.empty()) claims[absolute_path(wheel->site, row.path)].emplace_back(wheel, &row);
    }
  }
  std::map<Wheels, Strings> conflicts;
  for (const auto& [path, claimants] : claims) {
    Wheels owners;
    bool differ = false;
    for (const auto& [wheel, row] : claimants) {
      if (!holds(owners, wheel)) owners.push_back(wheel);
      differ = differ || row->hash != claimants[0].second->hash;
    }
    if (differ && owners.size() > 1 && exam.survey.root().exists(path))
      conflicts[owners].push_back(path);
  }
  for (const auto& [owners, paths] : conflicts) report_conflict(exam, owners, paths);
}

void check_absent_files(Exam& exam, const Distribution& wheel) {
  Strings absent;
  bool matters = false;
  for (const RecordRow& row : wheel.shared_objects()) {
    const std::string path = absolute_path(wheel.site, row.path);
    if (exam.survey.root().exists(path) || errno != ENOENT) continue;
    const std::string name(base_name(path));
    const auto asks = [&](const Use& use) { return use.name == name; };
    const bool is_asked =
        std::any_of(exam.uses.begin(), exam.uses.end(), asks) ||
        (exam.subject.kind == Subject::Kind::environment && framework_of(path) != nullptr &&
         !framework_of(path)->core.empty() && is_core_object(exam.survey, path));
    absent.insert(is_asked && !matters ? absent.begin() : absent.end(), path);
    matters = matters || is_asked;
    exam.explain(name);
  }
  if (absent.empty()) return;
  if (const auto package = wheel.nvidia_package(); package && matters)
    exam.explain(std::string(*package));
  exam.add(wheel.project,
           {Code::wheel_files_missing,
            strf("{} is installed, but its {} is gone", wheel.title(), base_name(absent[0])),
            {strf("its RECORD lists {}{}", absent[0],
                  absent.size() > 1 ? strf(", and {} more that are gone", absent.size() - 1) : ""),
             "uninstalling another wheel with the same paths does this"},
            reinstall(exam, wheel),
            matters ? Severity::error : Severity::warning});
}

// Builds without CUDA also look for the driver, to say that it is there.
bool uses_a_runtime(Exam& exam, const std::string& path) {
  const Strings& needed = exam.files.object(path).elf.needed;
  const auto opened = opened_by(exam.survey, path);
  return std::any_of(needed.begin(), needed.end(),
                     [](auto& name) { return LibraryName::parse(name).has_value(); }) ||
         std::any_of(opened.begin(), opened.end(),
                     [](auto& one) { return !LibraryName::parse(one.name)->is_driver(); }) ||
         (framework_of(path) != nullptr && contains(base_name(path), "cuda"));
}

void check_cpu_only(Exam& exam) {
  if (exam.subject.kind != Subject::Kind::environment || exam.has_error() ||
      std::any_of(exam.cuda_objects.begin(), exam.cuda_objects.end(),
                  [&](auto& path) { return uses_a_runtime(exam, path); })) {
    return;
  }
  for (const Distribution* wheel : exam.wheels()) {
    const Framework* framework = framework_of_wheel(*wheel);
    if (framework == nullptr || framework->gpu_build.empty()) continue;
    std::string fix = pip(exam, "install", {std::string(framework->gpu_build)});
    if (wheel->project != "jaxlib")
      fix = strf("{} && {}", pip(exam, "uninstall", {wheel->project}), fix);
    return exam.add("", {Code::cpu_only_build,
                         strf("{} is a build of {} without CUDA", wheel->title(), framework->name),
                         {"nothing else in this environment uses CUDA either"},
                         fix});
  }
}

}  // namespace

void check_wheels(Exam& exam) {
  check_conflicts(exam);
  for (const Distribution* wheel : exam.wheels()) check_absent_files(exam, *wheel);
  check_cpu_only(exam);
}

}  // namespace curig
