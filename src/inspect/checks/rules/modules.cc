// Modules that Python's import does not find.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"
#include "inspect/loader/programs.h"

namespace curig {
namespace {

// An `__init__.py` with none only marks a folder that many wheels share.
bool has_code(const Diagnosis& d, const std::string& path) {
  const std::string text = d.survey.root().read(path);
  return std::ranges::any_of(words(text, '\n'), [](std::string_view line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
}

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
          has_code(d, outer->path))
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

// A wheel may put a module into another wheel's package, which it can do only from the same site.
Findings check_parted_modules(const Diagnosis& d) {
  Findings found;
  if (d.subject.kind != Subject::Kind::environment || d.subject.sites.size() < 2) return found;
  for (const PythonPackage* package : d.packages(PythonPackage::Use::declared)) {
    for (const std::string& path : package->is_on_gpu_side() ? package->files : Strings()) {
      if (!is_compiled_module(path) || !is_under(path, package->site)) continue;
      const std::string init = parent_of(path).substr(package->site.size()) + "/__init__.py";
      const auto has_it = [&](const std::string& site) {
        return d.survey.root().exists(site + init);
      };
      const auto home = std::ranges::find_if(d.subject.sites, has_it);
      const bool is_sure = package->is_top_level() ||
                           std::ranges::any_of(package->dependents, &PythonPackage::is_top_level);
      if (has_it(package->site) || home == d.subject.sites.end() || !has_code(d, *home + init))
        continue;
      found.push_back(d.finding_for(
          package, {.code = Code::module_missing,
                    .message = strf("{} is in {}, apart from the package that it adds modules to",
                                    package->title(), package->site),
                    .evidence = {strf("{} belongs beside {}{}", base_name(path), *home, init)},
                    .fix = {fix::Advice{"install both wheels into one folder"}},
                    .severity = is_sure ? Severity::error : Severity::warning,
                    .leaves_doubt = true,
                    .cause = package->name}));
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

}  // namespace

Rules module_rules() {
  return {{check_missing_modules},
          {check_hidden_modules},
          {check_parted_modules},
          {check_skipped_path_files}};
}

}  // namespace curig
