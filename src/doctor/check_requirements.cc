// Libraries that are older than a wheel which uses them declares.
#include <algorithm>

#include "catalog/components.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

struct Demand {
  const Distribution* by;
  const Requirement* requirement;

  [[nodiscard]] std::string text() const {
    return requirement->project + requirement->versions.str();
  }
};

const Distribution* installed(Exam& exam, std::string_view project) {
  const auto& all = exam.wheels();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](auto* wheel) { return wheel->project == project; });
  return found != all.end() ? *found : nullptr;
}

bool applies_with(const Requirement& requirement, const std::string& extra) {
  MarkerValues values = linux_marker_values("", extra);
  values.erase("platform_machine");
  return requirement.marker.empty() || evaluate_marker(requirement.marker, values) == true;
}

// Which extras were installed is not recorded, so one counts if the wheel that it names is there.
void add_demands(Exam& exam, const Distribution& wheel, std::vector<Demand>& demands) {
  for (const Requirement& requirement : wheel.requirements()) {
    const Distribution* named = installed(exam, requirement.project);
    if (named == nullptr && !applies_with(requirement, "")) continue;
    demands.push_back({&wheel, &requirement});
    if (named == nullptr || requirement.project != "cuda-toolkit") continue;
    for (const Requirement& pinned : named->requirements()) {
      const auto brings_it = [&](const std::string& extra) { return applies_with(pinned, extra); };
      if (std::any_of(requirement.extras.begin(), requirement.extras.end(), brings_it))
        demands.push_back({named, &pinned});
    }
  }
}

std::vector<Demand> demands_of(Exam& exam, const Process& process) {
  std::vector<const Distribution*> users;
  for (const Loaded& loaded : process.loader->all()) {
    if (!loaded.is_good()) continue;
    const Framework* framework = framework_of(exam.path_of(loaded));
    const Distribution* owner = exam.owner_of(loaded.found.path);
    for (const Distribution* wheel : exam.wheels()) {
      const bool is_user =
          wheel == owner || (framework != nullptr && framework->has_project(wheel->project));
      if (is_user && !holds(users, wheel)) users.push_back(wheel);
    }
  }
  std::vector<Demand> demands;
  for (const Distribution* wheel : users) add_demands(exam, *wheel, demands);
  return demands;
}

bool is_below(const std::optional<Version>& version, const Version& floor) {
  return version && *version < floor && !may_be_same_release(*version, floor);
}

void check_demand(Exam& exam, const Use& use, const LibraryName& name, const Demand& demand) {
  const Requirement& requirement = *demand.requirement;
  const auto floor = requirement.versions.floor();
  if (!floor || !requirement.project.starts_with("nvidia-") ||
      package_identity(requirement.project) != name.package)
    return;
  const Identity& identity = exam.survey.identify(use.answer().found.path);
  const auto major = spelled_major(requirement.project);
  if (!is_below(identity.version, *floor) || identity.version->part(0) != floor->part(0) ||
      (major && identity.cuda != 0 && *major != identity.cuda)) {
    return;
  }
  std::string better;
  for (const std::string& path : losing_copies(exam, use)) {
    const auto& its = exam.survey.identify(path).version;
    if (better.empty() && its && !is_below(its, *floor)) better = path;
  }
  Strings evidence{strf("{} requires {}", demand.by->title(), demand.text())};
  for (const Distribution* wheel : exam.wheels()) {
    for (const Requirement& other : wheel->requirements()) {
      if (other.project != requirement.project || wheel == demand.by ||
          !other.versions.matches(*identity.version) || other.versions.matches(*floor) ||
          wheel->project == "cuda-toolkit") {
        continue;
      }
      evidence.push_back(
          strf("{} requires {}, so upgrade it too, or give it an environment of its own",
               wheel->title(), Demand{wheel, &other}.text()));
    }
  }
  report_lack(
      exam, use,
      strf("is below the {} that {} requires", requirement.versions.str(), demand.by->project),
      better, evidence, pip(exam, "install", {demand.text()}));
  exam.explain(std::string(name.package));
}

}  // namespace

void check_requirements(Exam& exam) {
  if (exam.wheels().empty()) return;
  for (const Process& process : exam.processes) {
    const std::vector<Demand> demands = demands_of(exam, process);
    std::set<size_t> checked;
    for (const Use& use : process.uses) {
      const auto name = LibraryName::parse(use.name);
      if (!name || name->renamed || !use.answer().is_good() || !checked.insert(use.to).second)
        continue;
      for (const Demand& demand : demands) {
        if (!exam.is_explained(use)) check_demand(exam, use, *name, demand);
      }
    }
  }
}

}  // namespace curig
