// Libraries that are older than a wheel which uses them declares.
#include <algorithm>

#include "catalog/components.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/built_with.h"
#include "inspect/select/demands.h"

namespace curig {
namespace {

std::vector<Demand> demands_in(const Diagnosis& d, const Process& process) {
  std::vector<const Distribution*> users;
  if (process.package != nullptr) users = process.package->wheels;
  for (const size_t index : process.own_files()) {
    const Distribution* owner = d.wheel_of((*process.loader)[index].found.path);
    if (owner != nullptr && !holds(users, owner)) users.push_back(owner);
  }
  std::vector<Demand> demands;
  for (const Distribution* wheel : users)
    std::ranges::copy(demands_of(*wheel, d.wheels()), std::back_inserter(demands));
  return demands;
}

std::optional<Finding> judge_demand(const Diagnosis& d, const Use& use, const LibraryName& name,
                                    const Demand& demand) {
  const Requirement& requirement = *demand.requirement;
  const Identity& identity = d.survey.identify(use.answer().found.path);
  if (!falls_short(identity, name.package, requirement)) return std::nullopt;
  const auto floor = requirement.versions.floor();

  std::string better;
  for (const std::string& path : d.losing_copies(use)) {
    const Identity& other = d.survey.identify(path);
    if (better.empty() && other.version && !falls_short(other, name.package, requirement))
      better = path;
  }
  Strings evidence{strf("{} requires {}", demand.by->title(), demand.text())};
  for (const Distribution* wheel : d.wheels()) {
    for (const Requirement& other : wheel->requirements()) {
      if (other.project != requirement.project || wheel == demand.by ||
          !other.versions.matches(*identity.version) || other.versions.matches(*floor) ||
          wheel->project == kToolkitWheel) {
        continue;
      }
      evidence.push_back(
          strf("{} requires {}, so upgrade it too, or give it an environment of its own",
               wheel->title(), Demand{wheel, &other}.text()));
    }
  }
  Finding finding = lack_finding(
      d, use,
      strf("is below the {} that {} requires", requirement.versions.str(), demand.by->project),
      better, evidence, fix::InstallPackages{{demand.text()}});
  finding.explains.push_back({Topic::Kind::family, std::string(name.package)});
  if (!is_version_checked(name.family(), use.package != nullptr ? use.package->framework : nullptr))
    finding.severity = Severity::warning;
  return finding;
}

Findings check_requirements(const Diagnosis& d) {
  Findings found;
  if (d.wheels().empty()) return found;
  for (const Process& process : d.processes) {
    const std::vector<Demand> demands = demands_in(d, process);
    std::set<size_t> checked;
    for (const Use& use : process.uses) {
      const auto& name = use.library;
      if (!name || name->renamed || !use.matters() || !use.answer().is_good() ||
          !checked.insert(use.to).second)
        continue;
      for (const Demand& demand : demands) {
        if (auto finding = judge_demand(d, use, *name, demand))
          found.push_back(std::move(*finding));
      }
    }
  }
  return found;
}

// XLA refuses a cuDNN of an earlier minor than it was compiled with, wherever that comes from.
Findings check_cudnn_of_xla(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const PythonPackage* package = use->package;
    if (package == nullptr || package->framework == nullptr || !package->framework->is_xla ||
        !use->library || use->library->stem != "libcudnn" || !use->matters() ||
        !use->answer().is_good())
      continue;
    const auto& has = d.version_of(use->answer());
    std::optional<Version> built;
    for (const Distribution* wheel : package->wheels) {
      if (has) built = std::max(built, cudnn_built_with(*package->framework, *wheel, has->part(0)));
    }
    if (!built || has->part(1) >= built->part(1)) continue;
    const std::string wanted = strf("{}.{}", built->part(0), built->part(1));
    const Strings others = d.losing_copies(*use);
    const auto better = std::ranges::find_if(others, [&](const std::string& path) {
      return d.survey.identify(path).version >= Version::parse(wanted);
    });
    found.push_back(lack_finding(
        d, *use, strf("is below the {} that {} was compiled with", wanted, package->title()),
        better != others.end() ? *better : "", {},
        fix::Advice{
            strf("install cuDNN {} or a later {}.x in its place", wanted, built->part(0))}));
  }
  return found;
}

}  // namespace

Rules requirement_rules() { return {{check_requirements}, {check_cudnn_of_xla}}; }

}  // namespace curig
