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

// A checkout that was never built comes before the installed package, or a file has its name.
Findings check_shadowed_packages(const Diagnosis& d) {
  Findings found;
  if (d.subject.kind != Subject::Kind::environment || d.subject.is_frozen) return found;
  const Root& root = d.survey.root();
  for (const PythonPackage* package : d.packages()) {
    for (const std::string& module : package->uses_gpu() ? package->modules() : Strings()) {
      const std::string own = absolute_path(package->site, module);
      const auto& other = d.python->modules().find(module);
      if (!other || !other->path.ends_with(".py") || is_under(other->path, package->site) ||
          !root.exists(own + "/__init__.py") ||
          root.real(other->path) == root.real(own + "/__init__.py"))
        continue;
      const std::string hider = other->is_package ? parent_of(other->path) : other->path;
      const auto is_inside = [&](const std::string& path) { return is_under(path, own); };
      if (!d.survey.distributions(parent_of(hider)).empty() ||
          contains(root.read(other->path), "__path__") ||
          (other->is_package && std::ranges::none_of(package->gpu_files, is_inside)))
        continue;
      found.push_back(d.finding_for(
          package,
          {.code = Code::module_missing,
           .message = strf("`import {}` takes {}, which hides the installed {}", module, hider,
                           package->title()),
           .evidence = {strf("the compiled files are in {}", package->site)},
           .fix = {fix::Advice{other->is_package
                                   ? "build that checkout, or keep its folder off the import path"
                                   : "rename that file"}},
           .explains = {{Topic::Kind::package, package->name}},
           .cause = hider}));
    }
  }
  return found;
}

// Such a setup.py often leaves its extension out, with no error, where it finds no CUDA toolkit.
Findings check_own_code(const Diagnosis& d) {
  Findings found;
  if (!d.python || d.subject.kind != Subject::Kind::environment) return found;
  for (const auto& [module, folder, is_sure, is_for_cpus] : d.python->own_code().unbuilt) {
    found.push_back(
        {.code = is_for_cpus ? Code::cpu_only_build : Code::module_missing,
         .message = is_for_cpus
                        ? strf("the extension {} was built without its CUDA code", module)
                        : strf("the CUDA extension {} is imported, and has not been built", module),
         .evidence = {strf("{}/setup.py builds it", folder)},
         .fix = {fix::Advice{strf("where a GPU is visible and CUDA_HOME names a toolkit, run pip "
                                  "install --no-build-isolation -e {}",
                                  shell_quote(folder))}},
         .severity = is_sure ? Severity::error : Severity::warning,
         .leaves_doubt = true,
         .cause = std::string(split(module, '.')[0])});
  }
  for (const std::string& name : d.python->own_code().unopened) {
    const bool is_bare = !contains(name, "/");
    const std::string folder = parent_of(d.subject.script);
    if (is_bare && !d.processes[0].loader->candidates(name, Loader::kProgram).empty()) continue;
    found.push_back(
        {.code = is_bare ? Code::not_on_search_path : Code::missing_system_library,
         .message = is_bare ? strf("{} is in {}, where the loader does not look", name, folder)
                            : strf("{} opens {}, which is not there", d.subject.script, name),
         .evidence = {is_bare ? "a name with no slash is sought only on the loader's path"
                              : "it is neither in the script's folder nor in the working folder"},
         .fix = {is_bare ? put_on_library_path({folder})
                         : fix::Advice{"build it, or mend that path"}},
         .cause = name});
  }
  return found;
}

// Python takes only the modules with its own tag. PYTHONPATH, a build in place or an upgrade of the
// system's Python can give it another's.
Findings check_python_of_modules(const Diagnosis& d) {
  Findings found;
  if (d.subject.kind != Subject::Kind::environment || !d.python) return found;
  const std::string& own = d.python->modules().python();
  if (own.empty()) return found;
  for (const PythonPackage* package : d.packages()) {
    const auto suits = [&](const std::string& path) {
      return python_of_module(path) == own || path.ends_with(".abi3.so");
    };
    const auto is_needed = [&](const std::string& path) {
      return !python_of_module(path).empty() &&
             (d.python->is_imported(path) || base_name(path).starts_with("_C."));
    };
    const auto file = std::ranges::find_if(package->files, is_needed);
    if (!package->uses_gpu() || file == package->files.end() ||
        std::ranges::any_of(package->files, suits))
      continue;
    found.push_back(d.finding_for(
        package,
        {.code = Code::module_missing,
         .message = strf("{} was built for Python {}, and this is Python {}", package->title(),
                         python_of_module(*file), own),
         .evidence = {strf("{} does not import {}", d.survey.program, *file)},
         .fix = {fix::Advice{"use that Python, or install or build it again with this one"}},
         .explains = {{Topic::Kind::package, package->name}},
         .cause = package->site}));
  }
  return found;
}

// A wheel may put a module into another wheel's package, which it can do only from the same site.
Findings check_parted_modules(const Diagnosis& d) {
  Findings found;
  if (d.subject.kind != Subject::Kind::environment || d.subject.sites.size() < 2) return found;
  for (const PythonPackage* package : d.packages(PythonPackage::Use::declared)) {
    for (const std::string& path : package->is_on_gpu_side() ? package->files : Strings()) {
      if (!is_compiled_module(path) || !is_under(path, package->site) ||
          !package->redirected.empty())
        continue;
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
  add_new(own, user_sites(d.survey));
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
  return {{check_missing_modules},   {check_hidden_modules},    {check_shadowed_packages},
          {check_own_code},          {check_python_of_modules}, {check_parted_modules},
          {check_skipped_path_files}};
}

}  // namespace curig
