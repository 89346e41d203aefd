#include "inspect/checks/imported.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "formats/python/wheel_name.h"
#include "inspect/python/dependencies.h"
#include "inspect/python/roles.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

// As `x-cuda12x` is of `x`.
bool is_back_end_of(const PythonPackage& package, const PythonPackage& other) {
  return other.name.starts_with(package.name + "-") && other.is_gpu_wheel();
}

// Either may require the other.
bool has_back_end(const PythonPackage& package) {
  const auto is_one = [&](const PythonPackage* other) { return is_back_end_of(package, *other); };
  return std::ranges::any_of(package.dependents, is_one) ||
         std::ranges::any_of(package.dependencies, is_one);
}

// Nothing requires it, but for its own back end, or a wheel that holds nothing and only names
// others.
bool is_asked_for(const PythonPackage& package) {
  return std::ranges::all_of(package.dependents, [&](const PythonPackage* one) {
    return one->is_top_level() &&
           (is_back_end_of(package, *one) || (one->files.empty() && one->modules().empty()));
  });
}

// By one of the user's own imports. It need have no GPU code itself, if what it requires has.
bool is_named(const Diagnosis& d, const PythonPackage& package) {
  const auto is_lost = [&](const std::string& path) { return d.files.object(path).is_absent(); };
  return d.subject.imports &&
         (package.use != PythonPackage::Use::none || package.is_gpu_wheel() ||
          std::ranges::any_of(package.files, is_lost)) &&
         std::ranges::any_of(*d.subject.imports, [&](const ImportStatement& statement) {
           return holds(package.modules(), split(statement.module, '.')[0]);
         });
}

}  // namespace

bool is_test(std::string_view path) { return contains(path, "/test") || contains(path, "_test"); }

Users users_in(const Diagnosis& d) {
  Users users;
  if (d.subject.kind != Subject::Kind::environment || d.subject.is_frozen) return users;
  std::vector<const PythonPackage*> queue;
  for (const PythonPackage* package : d.packages(PythonPackage::Use::none)) {
    if (package->use != PythonPackage::Use::wanted && !is_named(d, *package)) continue;
    const auto is_nvidias = [](auto* wheel) { return wheel->nvidia_package().has_value(); };
    if (std::ranges::any_of(package->wheels, is_nvidias)) continue;
    users[package] = package;
    queue.push_back(package);
  }
  for (size_t at = 0; at < queue.size(); ++at) {
    for (const PythonPackage* needed : queue[at]->dependencies) {
      if (users.emplace(needed, users[queue[at]]).second) queue.push_back(needed);
    }
  }
  return users;
}

Imported::Imported(const Diagnosis& d, const Users& users)
    : d_(d), loader_(*start_process(d).loader) {
  follow_imports(users);
  load_libraries(users);
}

void Imported::follow_imports(const Users& users) {
  const auto& given = d_.subject.imports;
  std::vector<ImportStatement> roots = given.value_or(std::vector<ImportStatement>());
  const bool has_gpu_package = std::ranges::any_of(d_.packages(), &PythonPackage::uses_gpu);
  for (const auto& [package, user] : users) {
    const bool is_for_gpus = package->is_on_gpu_side() || has_back_end(*package);
    const bool is_root = !given && (package == user || is_asked_for(*package));
    const bool is_all_used = is_root && is_asked_for(*package) && package->framework == nullptr &&
                             (is_for_gpus || !has_gpu_package);
    // A GPU package that is required and that no source imports may be imported out of sight.
    const bool may_be_root = !given && package->uses_gpu() && holds(package->dependents, user);
    for (const std::string& module : is_root || may_be_root ? package->modules() : Strings())
      roots.push_back({0, module, {}, is_root ? ImportGuard::none : ImportGuard::deferred});
    for (const Distribution* wheel : package->wheels) {
      // `from cuda import bindings` asks for a module, also where that is not installed.
      for (const Requirement& one : wheel->requirements()) {
        if (is_for_gpus && d_.installed(one.project) == nullptr)
          compiled_.push_back(replace_all(one.project, "-", "."));
      }
      for (const RecordRow& row : wheel->shared_objects()) {
        // CMake and Boost.Python leave the tag out of a module's name.
        const bool is_untagged =
            package->framework == nullptr && matches_any("_*.so", base_name(row.path));
        if ((!is_compiled_module(row.path) && !is_untagged) || is_test(row.path) ||
            d_.python->is_other_build(*wheel, row.path) || !is_importable(row.path))
          continue;
        if (is_for_gpus || (package == user && package->framework == nullptr) ||
            !d_.survey.root().exists(absolute_path(wheel->site, row.path)))
          compiled_.push_back(name_of_module(row.path));
        if (is_all_used) roots.push_back({.module = module_of(row.path)});
        // A wheel that is required only adds modules to another's package, and is there for those.
        if (!given && package->is_on_gpu_side() && holds(package->dependents, user) &&
            wheel->modules().empty())
          roots.push_back({.module = module_of(row.path), .guard = ImportGuard::conditional});
      }
    }
  }
  modules_ = d_.python->modules().follow_compiled(
      roots, [](auto&) { return true; }, compiled_);
}

void Imported::load_libraries(const Users& users) {
  loader_.fallback = [this, &users](const std::string& name) -> std::optional<std::string> {
    for (const auto& [package, user] : users) {
      if (auto path = package == user ? d_.python->shipped(*package, name) : std::nullopt)
        return path;
    }
    return std::nullopt;
  };
  loader_.start();
  for (const auto& [module, guard] : modules_) {
    if (guard == ImportGuard::deferred) continue;
    const auto& file = d_.python->modules().find(module);
    if (file && file->path.ends_with(".so")) loader_.open(file->path);
    const std::string& code = d_.python->modules().loading_code(module);
    if (!code.empty()) loading_code_.push_back(code);
  }
  for (const auto& [package, user] : users) {
    for (const std::string& path : user->framework == nullptr ? package->files : Strings()) {
      const bool is_main =
          package == user && !is_compiled_module(path) && is_named_after_its_folder(*package, path);
      if (is_main || is_opened_by_python(path)) loader_.open(path);
    }
  }
}

std::optional<ImportGuard> Imported::guard_of(const std::string& file) const {
  for (const std::string& name : {name_of_module(file), module_of(file)}) {
    if (modules_.contains(name)) return modules_.at(name);
  }
  return std::nullopt;
}

bool Imported::is_in_reach(const std::string& file, const Users& users) const {
  if (!in_reach_) {
    std::vector<ImportStatement> roots;
    for (const auto& [package, user] : users) {
      for (const std::string& module : package->is_on_gpu_side() ? package->modules() : Strings())
        roots.push_back({.module = module});
    }
    in_reach_ = d_.python->modules().follow_compiled(
        roots, [](auto&) { return true; }, compiled_);
  }
  return in_reach_->contains(name_of_module(file)) || in_reach_->contains(module_of(file));
}

bool Imported::needs_library(const std::string& path) const {
  const std::string_view name = base_name(path);
  const auto fails = [&](const Loaded& one) { return one.name == name && !one.is_good(); };
  return std::ranges::any_of(loader_.all(), fails) ||
         (!loader_.find(name) && is_opened_by_python(path));
}

bool Imported::may_open(std::string_view name) const {
  return std::ranges::any_of(loader_.all(), [&](const Loaded& one) {
    return one.is_good() && !one.is_glibc() && d_.files.opens_libraries(*one.object) &&
           !cuda_name_of(one) && holds(d_.files.strings(*one.object, "lib"), name);
  });
}

bool Imported::is_mentioned_by(const PythonPackage& package, std::string_view name) const {
  std::string_view stem = name.substr(0, name.find(".so"));
  eat_prefix(stem, "lib");
  const std::string forms = strf(
      "\"{0}\"|'{0}'|\"{0}.so|'{0}.so|/{0}.so|lib{0}\"|lib{0}'|lib{0}.|lib{0}*|lib{0}{{", stem);
  const Strings own = package.modules();
  return std::ranges::any_of(modules_, [&](const auto& entry) {
    const auto holds_it = [&](auto& top) { return (entry.first + ".").starts_with(top + "."); };
    const auto& file = d_.python->modules().find(entry.first);
    return entry.second != ImportGuard::deferred && std::ranges::any_of(own, holds_it) && file &&
           file->path.ends_with(".py") && has_any(d_.survey.root().read(file->path), forms);
  });
}

bool Imported::may_come_upon(std::string_view file) const {
  if (has_any(lower(file), "plugin|extension|backend|module|provider|driver|addon")) return true;
  const std::string_view name = base_name(file);
  std::string_view stem = name.substr(0, name.find('.'));
  eat_prefix(stem, "lib");
  // "nvqir-" for libnvqir-qpp.so.
  const std::string_view start =
      stem.substr(0, std::min(stem.find_first_of("-_", 1), stem.size() - 1) + 1);
  const auto is_in_code = [&](std::string_view code) {
    return has_any(code, strf("glob(|listdir(|iterdir(|scandir(|walk(|{}", start));
  };
  const auto is_in_file = [&](const Loaded& one) {
    if (!one.is_good() || cuda_name_of(one) || d_.wheel_of(one.found.path) == nullptr ||
        !d_.files.opens_libraries(*one.object))
      return false;
    const auto leads_to_it = [&](const std::string& text) {
      const std::string_view fixed = std::string_view(text).substr(0, text.find_first_of("%{."));
      return stem.starts_with(fixed) || name.starts_with(fixed);
    };
    return std::ranges::any_of(d_.files.strings(*one.object, start), leads_to_it) ||
           std::ranges::any_of(d_.files.strings(*one.object, strf("lib{}", start)), leads_to_it);
  };
  return stem.empty() || std::ranges::any_of(loading_code_, is_in_code) ||
         std::ranges::any_of(loader_.all(), is_in_file);
}

std::optional<std::string> Imported::module_from(const std::string& project,
                                                 ImportGuard least) const {
  for (const auto& [module, guard] : modules_) {
    const std::string name = normalize_project(module);
    if (guard <= least &&
        (project == name || project == name + "-gpu" || project.starts_with(name + "-cu")) &&
        !d_.python->modules().find(module))
      return module;
  }
  return std::nullopt;
}

std::optional<std::string> Imported::library_from(const std::string& project) const {
  for (const Loaded& one : loader_.all()) {
    if (one.object == nullptr && !one.library && is_library_of(one.name, project)) return one.name;
  }
  return std::nullopt;
}

bool Imported::is_opened_by_python(const std::string& path) const {
  const std::string_view name = base_name(path);
  if (LibraryName::parse(name) || is_compiled_module(name)) return false;
  // NumPy's `load_library` takes a name without its ending.
  const std::string_view stem = name.ends_with(".so") ? name.substr(0, name.size() - 3) : name;
  const auto adds_ending = [&](std::string_view code) {
    return name.ends_with(".so") && has_any(code, strf("f\"{0}.{{|f'{0}.{{", stem));
  };
  if (std::ranges::any_of(loading_code_, adds_ending)) return true;
  for (const std::string_view form : words("\"{}\" '{}' /{}\" /{}'")) {
    const auto names_it = [&](std::string_view code) {
      return contains(code, replace_all(form, "{}", name)) ||
             (stem.starts_with("lib") && contains(code, replace_all(form, "{}", stem)));
    };
    if (std::ranges::any_of(loading_code_, names_it)) return true;
  }
  return false;
}

std::string Imported::name_of_module(const std::string& file) const {
  return replace_all(module_of(file), strf(".{}.", d_.python->modules().build_folder), ".");
}

}  // namespace curig
