// Packages and programs that cannot reach the GPU because of how they were built or put together.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"
#include "inspect/loader/plugins.h"
#include "inspect/loader/programs.h"

namespace curig {
namespace {

Findings check_missing_modules(const Diagnosis& d) {
  Findings found;
  if (!d.subject.imports || !d.python) return found;
  for (const ImportStatement& statement : *d.subject.imports) {
    const std::string top(split(statement.module, '.')[0]);
    const Framework* framework = framework_holding(top);
    if (statement.level > 0 || statement.guard != ImportGuard::none || framework == nullptr ||
        d.python->modules().find(top))
      continue;
    found.push_back(
        {.code = Code::module_missing,
         .message = strf("{} is imported, and is not installed in {}", top, d.subject.environment),
         .fix = {fix::Advice{
             strf("install {} there, or activate the environment that has it", framework->name)}},
         .packages = {top},
         .cause = top});
  }
  return found;
}

// Wheels share a folder such as `nvidia`. Where they lie in several sites, an empty `__init__.py`
// in one of those makes Python look in that one alone.
Findings check_hidden_modules(const Diagnosis& d) {
  Findings found;
  if (d.subject.kind != Subject::Kind::environment || d.subject.sites.size() < 2) return found;
  for (const PythonPackage* package : d.packages()) {
    for (const std::string& module : package->is_on_gpu_side() ? package->modules() : Strings()) {
      const auto& outer = d.python->modules().find(std::string(split(module, '.')[0]));
      if (!outer || !outer->path.ends_with("/__init__.py") ||
          is_under(outer->path, package->site) || d.python->modules().find(module) ||
          package->wheels.empty() || package->wheels[0]->nvidia_package() ||
          !trim(d.survey.root().read(outer->path)).empty())
        continue;
      found.push_back(d.finding_for(
          package,
          {.code = Code::module_missing,
           .message = strf("{} cannot be imported, since {} hides it", module, outer->path),
           .evidence = {strf("with that file, Python does not look in {}", package->site)},
           .fix = {fix::RemoveFile{outer->path}},
           .cause = outer->path}));
    }
  }
  return found;
}

// Python reads the .pth files of its own sites, and not those of a folder on PYTHONPATH.
Findings check_skipped_path_files(const Diagnosis& d) {
  Findings found;
  const Strings listed = d.survey.folders_in("PYTHONPATH");
  if (d.subject.kind != Subject::Kind::environment || listed.empty()) return found;
  Strings own = sites_of(d.files, d.subject.environment);
  if (const auto home = d.survey.variable("HOME"))
    add_new(own, sites_of(d.files, *home + "/.local"));
  for (const PythonPackage* package : d.packages(PythonPackage::Use::none)) {
    // The user may have listed the folder that the file would add.
    const auto is_inside = [&](const std::string& folder) {
      return folder != package->site && is_under(folder, package->site);
    };
    if (!holds(listed, package->site) || holds(own, package->site) ||
        std::ranges::any_of(listed, is_inside) ||
        !std::ranges::any_of(package->closure(), &PythonPackage::uses_gpu))
      continue;
    for (const Distribution* wheel : package->wheels) {
      for (const RecordRow& row : parse_record(wheel->read("RECORD"), ".pth,")) {
        const std::string path = absolute_path(wheel->site, row.path);
        if (contains(row.path, "/") || !extends_import_path(d.survey.root().read(path))) continue;
        // A dependency may never be imported, and sitecustomize may add the folder as a site.
        const bool is_sure = package->is_top_level() && !d.python->modules().find("sitecustomize");
        found.push_back(d.finding_for(
            package, {.code = Code::module_missing,
                      .message = strf("{} adds its modules to the import path with {}, which "
                                      "Python skips in a folder on PYTHONPATH",
                                      wheel->title(), row.path),
                      .evidence = {strf("it is in {}", wheel->site)},
                      .fix = {fix::Advice{"install it into the environment, or pass that folder to "
                                          "site.addsitedir() before the import"}},
                      .severity = is_sure ? Severity::error : Severity::warning,
                      .leaves_doubt = !is_sure,
                      .cause = path}));
      }
    }
  }
  return found;
}

// The major of what is there already, else the newest that the machine can run.
CudaMajor major_to_install(const Diagnosis& d) {
  if (d.cuda_major()) return d.cuda_major();
  for (const Distribution* wheel : d.wheels()) {
    if (wheel->project == "nvidia-cuda-runtime") return wheel->version.part(0);
  }
  const bool runs_newest = d.driver.cuda && judge_fit({kNewestKnownCuda}, d.driver).empty();
  return runs_newest ? kNewestKnownCuda : kNewestKnownCuda - 1;
}

// A package that is only a dependency is often meant for the CPU, where something else has the GPU.
Severity severity_without_cuda(const Diagnosis& d, const PythonPackage& package) {
  const auto all = d.packages();
  const auto is_led = [&](const PythonPackage* other) {
    return other->uses_gpu() && holds(other->leaders, &package);
  };
  if (std::none_of(all.begin(), all.end(), [](auto* other) { return other->uses_gpu(); }) ||
      std::any_of(all.begin(), all.end(), is_led)) {
    return Severity::error;
  }
  if (package.name.ends_with("-cpu")) return Severity::note;
  if (package.is_top_level()) return Severity::error;
  return package.framework == nullptr || package.framework->leads ? Severity::warning
                                                                  : Severity::note;
}

std::optional<Finding> framework_without_cuda(const Diagnosis& d, const PythonPackage& package) {
  const Framework& framework = *package.framework;
  const bool is_built = !package.files.empty() || (framework.leads && !package.wheels.empty());
  if (!is_built || (framework.gpu_build.empty() && framework.essential.empty()))
    return std::nullopt;
  Fix fix{fix::Advice{strf("install a CUDA build of {}", framework.name)}};
  if (const auto owner = d.conda_owner_of(package)) {
    const std::string top = shell_quote(d.subject.environment);
    const bool is_held =
        std::ranges::any_of(conda_packages(d.survey, d.subject.environment),
                            [](const CondaPackage& one) { return one.name == "cpuonly"; });
    fix = {
        fix::ShellCommand{strf("{}conda install -p {} -c conda-forge {}",
                               is_held ? strf("conda remove --force -p {} cpuonly && ", top) : "",
                               top, shell_quote(owner->name + "=*=*cuda*"))}};
  } else if (!framework.gpu_build.empty()) {
    fix = {fix::InstallPackages{
        {replace_all(framework.gpu_build, "%", std::to_string(*major_to_install(d)))}}};
    // JAX's CUDA is a part that is added. The others' is another build.
    if (framework.parts.empty()) fix.insert(fix.begin(), fix::UninstallPackages{{package.name}});
  }
  return Finding{
      .message = strf("{} is a build of {} without CUDA", package.title(), framework.name),
      .evidence = {"none of its files links CUDA or holds GPU code"},
      .fix = fix};
}

Finding host_without_cuda(const Diagnosis& d, const std::string& title, const PluginHost& host,
                          const std::string& file) {
  Finding finding{.code = Code::cpu_only_build,
                  .message = strf("{} has no CUDA back end, so it runs on the CPU", title),
                  .evidence = {strf("{} is {}, whose back end is {}, and it has none", file,
                                    host.name, words(host.plugins).back())},
                  .fix = {fix::Advice{std::string(host.gpu_build)}},
                  .cause = title};
  for (const std::string_view pattern : words(host.folders)) {
    const std::string folder = d.survey.tidy(absolute_path(parent_of(file), pattern));
    if (d.files.children(folder, "libggml").empty() && pattern != ".") continue;
    if (!d.files.children(folder, "libggml-vulkan").empty())
      finding.remarks = {"it has a Vulkan back end, which may reach the GPU without CUDA"};
    finding.evidence.push_back(strf("it is not in {}", folder));
  }
  return finding;
}

Findings check_cpu_builds(const Diagnosis& d) {
  Findings found;
  for (const auto& [host, file] : d.hosts_without_cuda) {
    Finding finding = host_without_cuda(d, d.title_of(nullptr), *host, file);
    if (d.cuda_major()) finding.severity = Severity::warning;
    found.push_back(d.finding_for(nullptr, std::move(finding)));
  }
  const bool is_whole = d.subject.kind == Subject::Kind::environment && !d.subject.imports;
  for (const PythonPackage* package :
       d.packages(is_whole ? PythonPackage::Use::optional : PythonPackage::Use::wanted)) {
    if (package->uses_gpu() || d.subject.kind != Subject::Kind::environment) continue;
    auto finding =
        package->framework != nullptr ? framework_without_cuda(d, *package) : std::nullopt;
    for (const std::string& path : package->files) {
      const PluginHost* host = plugin_host_named(path);
      if (!finding && host != nullptr && host->is_rarely_for_cpus)
        finding = host_without_cuda(d, package->title(), *host, path);
    }
    if (!finding) continue;
    finding->code = Code::cpu_only_build;
    finding->severity = severity_without_cuda(d, *package);
    finding->cause = package->name;
    // Replacing it would leave the requirement of whatever brought it in unmet.
    if (finding->severity == Severity::note)
      finding->fix = {
          fix::Advice{"nothing, unless you want it on the GPU too; then install its GPU build"}};
    for (const PythonPackage* other : d.packages(PythonPackage::Use::optional)) {
      if (holds(other->leaders, package))
        finding->explains.push_back({Topic::Kind::package, other->name});
    }
    found.push_back(d.finding_for(package, std::move(*finding)));
  }
  return found;
}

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

Findings check_variants(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    for (const auto& [variants, role, is_loaded_by_import] : package->entries) {
      if (role != Role::essential || !variants.fitting.empty() || variants.wanted.empty()) continue;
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
      if (d.survey.variable(variable)) {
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
    for (const PythonPackage* leader : package->leaders) {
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
      found.push_back(d.finding_for(package, std::move(finding)));
    }
  }
  return found;
}

}  // namespace

Rules framework_rules() {
  return {{check_missing_modules}, {check_hidden_modules}, {check_skipped_path_files},
          {check_cpu_builds},      {check_parts},          {check_variants}};
}

Rules pairing_rules() { return {{check_import_order}, {check_embedded_python}, {check_pins}}; }

}  // namespace curig
