// Packages and programs whose parts do not belong together.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

// The first of a package's requirements on `other` that its installed release does not meet.
std::optional<std::pair<const Distribution*, const Requirement*>> unmet_on(
    const PythonPackage& package, const Distribution& other) {
  for (const Distribution* wheel : package.wheels) {
    for (const Requirement& one : wheel->requirements()) {
      // A build from source has a version that no specifier foresees.
      if (one.project == other.project && !other.version.is_prerelease() && applies_with(one) &&
          !one.versions.matches(other.version) &&
          !one.versions.matches(other.version.without_local())) {
        return std::pair(wheel, &one);
      }
    }
  }
  return std::nullopt;
}

Findings check_parts(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    if (package->framework == nullptr) continue;
    std::vector<const Distribution*> parts = package->wheels;
    std::erase_if(parts, [&](auto* wheel) {
      return !matches_any(package->framework->parts, wheel->project);
    });
    const auto is_apart = [&](const Distribution* part) {
      return !part->version.same_release(parts[0]->version) || unmet_on(*package, *part);
    };
    if (std::none_of(parts.begin(), parts.end(), is_apart)) continue;
    Strings titles;
    Strings pins;
    for (const Distribution* wheel : package->wheels) {
      titles.push_back(wheel->title());
      pins.push_back(strf("{}=={}", wheel->project, package->wheels[0]->version.str()));
    }
    found.push_back(d.finding_for(
        package,
        {.code = Code::framework_parts_mismatch,
         .message = strf("the parts of {} are of different releases, so it does not use the GPU",
                         package->framework->name),
         .evidence = {strf("there are {}", join(titles, ", "))},
         .fix = {fix::InstallPackages{pins}},
         .explains = {{Topic::Kind::package, package->name}},
         .cause = package->name}));
  }
  return found;
}

// The parts for CUDA have names that differ only in their ends, as in `jax-cuda*-plugin`.
Findings check_lacking_parts(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    auto globs = words(package->framework != nullptr ? package->framework->parts : "");
    std::erase_if(globs, [](std::string_view glob) { return !contains(glob, "*"); });
    const auto is_part = [&](auto* wheel) { return matches_any(join(globs, " "), wheel->project); };
    const auto other = std::ranges::find_if(package->wheels, is_part);
    if (other == package->wheels.end() || d.subject.is_frozen || (*other)->is_condas()) continue;
    for (const std::string_view glob : globs) {
      const std::string& known = (*other)->project;
      const std::string project =
          strf("{}{}", known.substr(0, known.rfind('-')), glob.substr(glob.rfind('-')));
      if (d.installed(project) != nullptr) continue;
      found.push_back(d.finding_for(
          package,
          {.code = Code::framework_parts_mismatch,
           .message = strf("{} is not installed, so some operations of {} fail on a GPU", project,
                           package->framework->name),
           .evidence = {strf("it goes with {}", (*other)->title())},
           .fix = {fix::InstallPackages{{strf("{}=={}", project, (*other)->version.str())}}},
           .severity = Severity::warning,
           .about = {{Topic::Kind::failure}},
           .leaves_doubt = true,
           .cause = project}));
    }
  }
  return found;
}

Findings check_variants(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    for (const auto& [variants, role, is_loaded_by_import] : package->entries) {
      if (!variants.fitting.empty() || variants.wanted.empty()) continue;
      // Its import may put the name together from torch's release, and fail if there is no such
      // file.
      const std::string start = variants.wanted.substr(0, variants.wanted.rfind('_') + 1);
      const bool is_by_torch = start.ends_with(strf("{}_", kTorchProject));
      const auto opens_it = [&](std::string_view code) { return contains(code, start + "{"); };
      const bool is_sure =
          role == Role::essential ||
          (is_by_torch && std::ranges::any_of(d.python->loading_code(*package), opens_it));
      if (!is_sure && !is_by_torch) continue;
      Strings names;
      for (const std::string& path : variants.shipped) names.emplace_back(base_name(path));
      const std::string_view variable =
          package->framework != nullptr ? package->framework->variant_variable : "";
      Finding finding{
          .code = Code::variant_missing,
          .message = strf("{} opens {}, and has no such build", package->title(), variants.wanted),
          .evidence = {strf("it has {}", join(names, " "))},
          .fix = {fix::InstallPackages{{package->name}, "--upgrade --no-deps"}},
          .cause = package->name};
      if (is_by_torch) {
        finding.fix = {fix::Advice{
            strf("install one of those releases of {}, or the build of {} that is for {}",
                 kTorchProject, package->name, package->leaders.at(0)->title())}};
        finding.severity = is_sure ? Severity::error : Severity::warning;
        finding.leaves_doubt = true;
      } else if (d.survey.variable(variable)) {
        finding.evidence.push_back(strf("{} chooses it", variable));
        finding.fix = {fix::ShellCommand{strf("unset {}", variable)}};
      } else if (package->release) {
        finding.evidence.push_back(
            strf("it goes by {}, which is built for CUDA {}",
                 d.title_of(package->leaders.empty() ? package : package->leaders[0]),
                 package->release->str()));
        const Variants near =
            group_variants(variants.shipped, package->site, {.cuda = package->release}).at(0);
        if (!variable.empty() && near.release)
          finding.fix = {
              fix::SetVariable{std::string(variable), replace_all(near.release->str(), ".", "")}};
      }
      found.push_back(d.finding_for(package, std::move(finding)));
    }
  }
  return found;
}

Findings check_import_order(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    if (process.counts_on == nullptr) continue;
    const std::string_view leader = process.counts_on->framework->module();
    found.push_back(d.finding_for(
        process.package,
        {.code = Code::import_order,
         .message = strf("{} finds its CUDA libraries only if {} has been imported",
                         process.package->title(), leader),
         .evidence = {strf("{} loads them, and nothing else puts them where the loader looks",
                           process.counts_on->title())},
         .fix = {fix::Advice{strf("import {} first, or start Python with `curig run`", leader),
                             strf("import {} first", leader)}},
         .severity = Severity::warning,
         .cause = process.package->name}));
  }
  return found;
}

// Python's packages get the copies that their host has loaded, whichever they were built for.
Findings check_embedded_python(const Diagnosis& d) {
  if (d.subject.kind != Subject::Kind::program || !d.runs.empty()) return {};
  const auto& all = d.processes.at(0).loader->all();
  const auto python = std::ranges::find_if(
      all, [](const Loaded& one) { return one.name.starts_with("libpython3"); });
  const auto library = std::ranges::find_if(all, [](const Loaded& one) {
    return one.is_good() && one.library && !one.library->is_driver() && !one.library->renamed;
  });
  if (python == all.end() || library == all.end()) return {};
  return {d.finding_for(
      nullptr,
      {.code = Code::not_known,
       .message = strf("{} embeds Python, whose packages will get its {} in place of their own",
                       d.title_of(nullptr), library->name),
       .evidence = {d.describe(*library)},
       .fix = {fix::Advice{"trace a run that imports them"}},
       .severity = Severity::note})};
}

// An extension can have every symbol that it imports and still be for another release.
Findings check_pins(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    // A framework also pins those that it drives, as torch does Triton.
    std::vector<const PythonPackage*> pinned = package->leaders;
    for (const PythonPackage* needed : package->dependencies) {
      if (package->framework != nullptr && needed->framework != nullptr && !holds(pinned, needed))
        pinned.push_back(needed);
    }
    for (const PythonPackage* leader : pinned) {
      const auto unmet =
          leader->wheels.empty() ? std::nullopt : unmet_on(*package, *leader->wheels[0]);
      if (!unmet) continue;
      Finding finding{.code = Code::requirement_unmet,
                      .message = strf("{} requires {}{}, and there is {}", package->title(),
                                      leader->name, unmet->second->versions.str(), leader->title()),
                      .fix = {fix::Advice{strf("install the release of {} that is for {}",
                                               package->name, leader->title())}},
                      .severity = Severity::warning,
                      .about = {{Topic::Kind::abi, package->name}},
                      .cause = package->name};
      if (!holds(package->leaders, leader))
        finding.fix = {fix::InstallPackages{{leader->name + unmet->second->versions.str()}}};
      found.push_back(d.finding_for(package, std::move(finding)));
    }
  }
  return found;
}

}  // namespace

Rules framework_rules() { return {{check_parts}, {check_lacking_parts}, {check_variants}}; }

Rules pairing_rules() { return {{check_import_order}, {check_embedded_python}, {check_pins}}; }

}  // namespace curig
