#include "inspect/python/python_env.h"

#include <algorithm>
#include <utility>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "inspect/machine/opened.h"
#include "inspect/python/opened_by_python.h"
#include "inspect/python/roles.h"

namespace curig {
namespace {

template <typename Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (!holds(list, item)) list.push_back(item);
}

// Which extras were installed is not recorded. One counts if its wheel is there, unless it is for
// the package's own developers.
bool is_dependency(const Requirement& requirement) {
  const auto names = [&](std::string_view word) { return contains(requirement.marker, word); };
  const auto extras = words("dev test doc lint bench all");
  return std::none_of(extras.begin(), extras.end(), names);
}

std::optional<Version> release_in(std::string_view source) {
  for (std::string_view line : words(source, '\n')) {
    if (!line.starts_with("cuda")) continue;
    const std::string text = replace_all(line, "\"", "'");
    const auto parts = split(text, '\'');
    if (parts.size() == 3) return Version::parse(parts[1]);
  }
  return std::nullopt;
}

Strings search_path_of(const PythonQuery& query) {
  Strings path = query.sites;
  if (!query.script.empty()) path.insert(path.begin(), parent_of(query.script));
  return path;
}

}  // namespace

CudaMajor major_in_project(std::string_view project) {
  for (std::string_view part : words(project, '-')) {
    eat_suffix(part, "x");
    const bool is_marked = eat_prefix(part, "cuda") || eat_prefix(part, "cu");
    // cupy-cuda91 is for 9.1.
    if (is_marked && part.size() >= 2 && parse_unsigned(part))
      return *parse_unsigned(part.substr(0, part[0] >= '7' ? 1 : 2));
  }
  return 0;
}

std::optional<Version> release_of_framework(Survey& survey, const Framework& framework,
                                            const std::string& site) {
  if (framework.release_file.empty()) return std::nullopt;
  return release_in(survey.root().read(absolute_path(site, framework.release_file)));
}

std::optional<std::string> on_own_run_path(Survey& survey, const std::string& path,
                                           const std::string& name) {
  const Elf& elf = survey.files.object(path).elf;
  const std::string origin = parent_of(path);
  const std::string list = elf.runpath.value_or(elf.rpath.value_or(""));
  for (const std::string_view entry : words(list, ':')) {
    const std::string folder =
        replace_all(replace_all(entry, "${ORIGIN}", origin), "$ORIGIN", origin);
    const std::string file = absolute_path(folder, name);
    if (folder.starts_with('/') && survey.root().exists(file)) return survey.tidy(file);
  }
  return std::nullopt;
}

PythonEnv::PythonEnv(Survey& survey, PythonQuery query)
    : survey_(survey), query_(std::move(query)), modules_(survey, search_path_of(query_)) {
  for (const std::string& site : query_.sites) read_site(site);
  const auto bindings = by_name_.find(std::string(kBindingsWheel));
  if (bindings != by_name_.end() && !bindings->second->wheels.empty())
    modules_.build_folder = strf("cu{}", bindings->second->wheels[0]->version.part(0));
  add_own_files();
  link_requirements();
  find_gpu_files();
  decide_use();
  for (const auto& [path, top, is_opened] : own_code_.files) {
    if (!is_opened) continue;
    imported_files_.insert(path);
    if (by_file_.at(path)->uses_gpu()) want(*by_file_.at(path));
  }
  for (PythonPackage& package : packages_) {
    if (package.use >= Use::optional && package.uses_gpu()) find_leaders(package);
  }
  for (PythonPackage& package : packages_) {
    if (package.use < Use::optional || !package.uses_gpu()) continue;
    find_release(package);
    package.entries = find_entries(survey_, package, {imported_files_, query_.file, query_.gpu});
  }
}

PythonPackage& PythonEnv::package_for(const std::string& name, const Framework* framework,
                                      const std::string& site) {
  PythonPackage*& package = by_name_[framework != nullptr ? std::string(framework->name) : name];
  if (package == nullptr)
    package = &packages_.emplace_back(PythonPackage{name, site, {}, framework});
  by_name_.emplace(name, package);
  return *package;
}

// For a file that no wheel lists. An editable install has its metadata in another site.
PythonPackage& PythonEnv::package_holding(const std::string& site, const std::string& path) {
  const std::string_view top = split(std::string_view(path).substr(site.size() + 1), '/')[0];
  const std::string folder(top.substr(0, top.find('.')));
  const std::string project = normalize_project(folder);
  return package_for(by_name_.contains(project) ? project : folder, framework_holding(folder),
                     site);
}

void PythonEnv::add_file(PythonPackage& package, std::string path) {
  by_file_[path] = &package;
  by_file_name_.emplace(base_name(path), path);
  package.files.push_back(std::move(path));
}

void PythonEnv::add_own_files() {
  for (const auto& [module, path] : modules_.redirected()) {
    if (!path.ends_with(".so")) continue;
    const std::string top(split(module, '.')[0]);
    if (!by_file_.contains(path)) {
      PythonPackage& package = package_for(normalize_project(top), nullptr, "");
      // Meson leaves each module in its own folder of the build.
      if (package.files.empty()) package.site = parent_of(path);
      while (package.site != "/" && !is_under(path, package.site))
        package.site = parent_of(package.site);
      add_file(package, path);
    }
    add_once(by_file_.at(path)->redirected, top);
  }
  own_code_ = read_own_code(survey_, modules_, query_.sites, query_.script, query_.imports);
  for (const OwnCode::File& file : own_code_.files) {
    if (by_file_.contains(file.path)) continue;
    PythonPackage& package = package_holding(file.top, file.path);
    // A build in the source tree hides one that is installed.
    if (package.site != file.top && !package.files.empty()) {
      package.files.clear();
      package.wheels.clear();
    }
    package.site = file.top;
    add_file(package, file.path);
  }
}

// A package in an earlier site hides one of its name in a later one.
void PythonEnv::read_site(const std::string& site) {
  std::map<std::string, PythonPackage*> owners;
  for (const Distribution& wheel : survey_.distributions(site)) {
    PythonPackage& package = package_for(wheel.project, framework_of_project(wheel.project), site);
    const bool is_hidden = package.site != site && !package.files.empty();
    if (!is_hidden) package.wheels.push_back(&wheel);
    for (const RecordRow& row : wheel.shared_objects())
      owners[absolute_path(site, row.path)] =
          is_hidden || wheel.nvidia_package() ? nullptr : &package;
  }
  for (std::string& path : shared_objects_in(survey_.files, site)) {
    if (const auto name = LibraryName::parse(path); name && !name->renamed) {
      add_once(bundled_, parent_of(path));
      continue;
    }
    const auto owner = owners.find(path);
    PythonPackage* package = owner != owners.end() ? owner->second : &package_holding(site, path);
    if (package == nullptr || (package->site != site && !package->files.empty())) continue;
    package->site = site;
    add_file(*package, std::move(path));
  }
  for (std::string& folder : curig::wheel_folders(survey_.files, site))
    wheel_folders_.push_back(std::move(folder));
}

void PythonEnv::link_requirements() {
  for (PythonPackage& package : packages_) {
    for (const Distribution* wheel : package.wheels) {
      for (const Requirement& requirement : wheel->requirements()) {
        auto needed = by_name_.find(requirement.project);
        // A wheel's build for another CUDA major has the same modules, so an import takes that.
        for (uint64_t major = kOldestCuda;
             major <= kNewestKnownCuda && needed == by_name_.end() &&
             spelled_major(requirement.project) && !is_nvidia_project(requirement.project) &&
             applies_with(requirement);
             ++major)
          needed = by_name_.find(strf(
              "{}-cu{}", requirement.project.substr(0, requirement.project.rfind('-')), major));
        if (needed == by_name_.end() || needed->second == &package) continue;
        // Two packages may name each other, one of them under an extra.
        const bool is_extra = contains(requirement.marker, "extra");
        if (is_extra && (!is_dependency(requirement) || needed->second->declares(wheel->project)))
          continue;
        add_once(package.dependencies, needed->second);
        add_once(needed->second->dependents, &package);
      }
    }
  }
}

bool PythonEnv::reaches_cuda(const std::string& path) {
  const ElfFile& object = survey_.files.object(path);
  const auto [known, is_new] = reaches_.emplace(&object, false);
  if (!is_new || !object.is_library_for(survey_.machine)) return known->second;
  if (uses_cuda(survey_, path)) return known->second = true;
  for (const std::string& name : object.elf.needed) {
    const auto other = by_file_name_.find(name);
    const auto linked =
        other != by_file_name_.end() ? other->second : on_own_run_path(survey_, path, name);
    if (linked && reaches_cuda(*linked)) return known->second = true;
  }
  return false;
}

// A library may only name CUDA's, and count on its wheel's Python to have loaded them.
void PythonEnv::mark_what_counts_on_python() {
  const auto mark = [&](const PythonPackage& package) {
    if (package.framework != nullptr || package.files.empty() ||
        named_in(loading_code(package)).empty())
      return;
    for (const std::string& path : package.files) {
      if (!contains(path, ".libs/")) reaches_[&survey_.files.object(path)] = true;
    }
  };
  for (const PythonPackage& package : packages_) {
    if (package.declares(kPathfinderWheel) &&
        std::ranges::none_of(package.files, is_compiled_module))
      mark(package);
  }
  // These come second, since their files may reach CUDA through one of those.
  for (const PythonPackage& package : packages_) {
    if (package.is_top_level() && package.is_gpu_wheel() &&
        std::ranges::none_of(package.files, [&](auto& path) { return reaches_cuda(path); }))
      mark(package);
  }
}

void PythonEnv::find_gpu_files() {
  mark_what_counts_on_python();
  for (PythonPackage& package : packages_) {
    Strings broken;
    for (const std::string& path : package.files) {
      const ElfFile& object = survey_.files.object(path);
      const bool is_damaged =
          object.elf.shape != Elf::Shape::corrupt || package.framework != nullptr;
      const auto is_spare_in = [&](const Distribution* wheel) {
        return is_under(path, wheel->site) &&
               is_other_build(*wheel, path.substr(wheel->site.size() + 1));
      };
      if (!object.elf.is_good() && !object.is_absent() && is_damaged &&
          !is_added_by_auditwheel(path) && std::ranges::none_of(package.wheels, is_spare_in))
        broken.push_back(path);
      if (reaches_cuda(path) || (object.elf.is_good() && family_bound_by(package, path)))
        package.gpu_files.push_back(path);
    }
    // A broken file cannot say what it needs.
    const auto leads = [](auto* one) { return one->framework != nullptr && one->framework->leads; };
    if (package.framework != nullptr || !package.gpu_files.empty() ||
        (!broken.empty() && std::ranges::any_of(package.wheels, &Distribution::is_gpu_build)) ||
        std::any_of(package.dependencies.begin(), package.dependencies.end(), leads)) {
      package.gpu_files.insert(package.gpu_files.end(), broken.begin(), broken.end());
    }
  }
  // Only the modules of what can lead to the GPU are worth reading.
  std::vector<PythonPackage*> relevant;
  for (PythonPackage& package : packages_) {
    // An extension need not require the framework that it links.
    const auto is_extension = [&](const std::string& path) {
      return std::ranges::any_of(survey_.files.object(path).elf.needed, [&](auto& name) {
        const auto file = by_file_name_.find(name);
        const PythonPackage* owner =
            file != by_file_name_.end() ? by_file_.at(file->second) : nullptr;
        return owner != nullptr && owner->framework != nullptr && owner->framework->leads &&
               !is_added_by_auditwheel(file->second);
      });
    };
    if (package.uses_gpu() || package.framework != nullptr ||
        std::ranges::any_of(package.files, is_extension))
      relevant.push_back(&package);
  }
  for (size_t at = 0; at < relevant.size(); ++at) {
    for (PythonPackage* dependent : relevant[at]->dependents) add_once(relevant, dependent);
    for (const std::string& module : relevant[at]->modules())
      by_module_.emplace(module, relevant[at]);
  }
}

PythonPackage* PythonEnv::package_of_module(std::string_view module) const {
  for (; !module.empty();
       module = module.substr(0, contains(module, ".") ? module.rfind('.') : 0)) {
    if (const auto found = by_module_.find(module); found != by_module_.end()) return found->second;
  }
  return nullptr;
}

Modules::Reached PythonEnv::follow(const std::vector<ImportStatement>& statements) {
  return modules_.follow(statements, [&](const std::string& module) {
    const PythonPackage* package = package_of_module(module);
    if (package != nullptr)
      return package->framework == nullptr || package->framework->essential.empty();
    if (!query_.imports) return false;
    const auto& file = modules_.find(module);
    return file && !site_holding(file->path);
  });
}

void PythonEnv::want(const PythonPackage& wanted) {
  PythonPackage& package = *by_name_.at(wanted.name);
  if (std::exchange(package.use, Use::wanted) == Use::wanted) return;
  std::vector<ImportStatement> statements;
  for (const auto& [module, owner] : by_module_) {
    if (owner == &package) statements.push_back({.module = module});
  }
  want_what_is_imported(follow(statements), &package);
}

void PythonEnv::want_what_is_imported(const Modules::Reached& reached, PythonPackage* importer) {
  std::vector<PythonPackage*> sure;
  for (const auto& [module, guard] : reached) {
    PythonPackage* package = package_of_module(module);
    if (package == nullptr) continue;
    package->use = std::max(package->use, Use::optional);
    const bool leads = package->framework != nullptr && package->framework->leads;
    if (importer != nullptr && importer != package && leads)
      add_once<const PythonPackage*>(importer->leaders, package);
    if (guard != ImportGuard::none) continue;
    if (const auto& file = modules_.find(module)) imported_files_.insert(file->path);
    if (package->uses_gpu() || package->framework != nullptr) add_once(sure, package);
  }
  for (const PythonPackage* package : sure) want(*package);
}

// What imports its dependencies only when they are used still needs one of them.
void PythonEnv::give_a_way_to_the_gpu(const PythonPackage& root) {
  const auto all = root.closure();
  const auto is_way = [](auto* one) { return one->use == Use::wanted && one->uses_gpu(); };
  if (std::any_of(all.begin(), all.end(), is_way)) return;
  for (const PythonPackage* package : all) {
    if (package->framework != nullptr && !package->framework->is_often_unused) want(*package);
  }
  const auto nearest =
      std::find_if(all.begin(), all.end(), [](auto* one) { return one->uses_gpu(); });
  if (nearest != all.end() && std::none_of(all.begin(), all.end(), is_way)) want(**nearest);
}

void PythonEnv::decide_use() {
  std::vector<const PythonPackage*> roots;
  if (!query_.file.empty()) {
    const auto owner = by_file_.find(query_.file);
    if (owner == by_file_.end()) return;
    add_once(owner->second->gpu_files, query_.file);
    owner->second->use = Use::wanted;
    return;
  }
  if (query_.imports) {
    std::vector<ImportStatement> statements = *query_.imports;
    for (ImportStatement& statement : statements) {
      statement.guard = ImportGuard::none;  // the user's own imports are all meant to work
      if (const PythonPackage* package = package_of_module(statement.module))
        add_once(roots, package);
    }
    want_what_is_imported(follow(statements), nullptr);
  } else {
    for (PythonPackage& package : packages_) package.use = std::max(package.use, Use::optional);
    for (const PythonPackage& package : packages_) {
      const bool is_known = package.framework != nullptr && !package.framework->is_often_unused;
      if (package.is_top_level()) roots.push_back(&package);
      if (package.is_top_level() || is_known) want(package);
    }
  }
  for (const PythonPackage* root : roots) {
    give_a_way_to_the_gpu(*root);
    for (const PythonPackage* needed : root->closure()) {
      Use& use = by_name_.at(needed->name)->use;
      use = std::max(use, Use::declared);
    }
  }
}

void PythonEnv::find_leaders(PythonPackage& package) {
  for (PythonPackage& leader : packages_) {
    if (leader.framework == nullptr || !leader.framework->leads || &leader == &package) continue;
    const auto links_it = [&](const std::string& path) {
      const Strings& needed = survey_.files.object(path).elf.needed;
      return std::any_of(needed.begin(), needed.end(), [&](const std::string& name) {
        const auto file = by_file_name_.find(name);
        return file != by_file_name_.end() && owner_of(file->second) == &leader;
      });
    };
    if (package.declares(leader.name) ||
        std::any_of(package.gpu_files.begin(), package.gpu_files.end(), links_it)) {
      add_once<const PythonPackage*>(package.leaders, &leader);
    }
    if (holds(package.leaders, &leader)) leader.use = std::max(leader.use, package.use);
  }
}

void PythonEnv::find_release(PythonPackage& package) {
  const PythonPackage& source = package.leaders.empty() ? package : *package.leaders[0];
  if (source.framework != nullptr)
    package.release = release_of_framework(survey_, *source.framework, source.site);
  CudaMajor major;
  for (const Distribution* wheel : package.wheels)
    major = std::max(major, major_in_project(wheel->project));
  const auto bindings = by_name_.find(std::string(kBindingsWheel));
  if (!major && bindings != by_name_.end() && !bindings->second->wheels.empty() &&
      holds(package.closure(), bindings->second)) {
    major = bindings->second->wheels[0]->version.part(0);
  }
  if (!package.release && major) package.release = Version::parse(std::to_string(*major));
}

const PythonPackage* PythonEnv::owner_of(const std::string& path) const {
  const auto found = by_file_.find(survey_.tidy(path));
  return found != by_file_.end() ? found->second : nullptr;
}

std::optional<std::string> PythonEnv::shipped(const PythonPackage& package,
                                              const std::string& name) const {
  const auto [first, end] = by_file_name_.equal_range(name);
  if (first == end) {
    // A wheel has no links, so Python opens its library under the longer name of the real file.
    const auto longer = by_file_name_.lower_bound(name + ".");
    const bool is_it = longer != by_file_name_.end() && longer->first.starts_with(name + ".") &&
                       survey_.files.object(longer->second).elf.soname == name;
    const auto opens_it = [&](auto code) { return contains(code, longer->first); };
    const auto links_it = [&](const Distribution* wheel) { return wheel->will_link(name); };
    return is_it && (std::ranges::any_of(loading_code(package), opens_it) ||
                     std::ranges::any_of(package.wheels, links_it))
               ? shipped(package, longer->first)
               : std::nullopt;
  }
  // A plugin in a wheel of its own is opened by the package that requires it.
  auto kin = package.closure();
  kin.insert(kin.end(), package.dependents.begin(), package.dependents.end());
  for (const PythonPackage* near : kin) {
    for (auto file = first; file != end; ++file) {
      if (owner_of(file->second) == near) return file->second;
    }
  }
  const PythonPackage& owner = *owner_of(first->second);
  const bool is_undeclared = owner.framework != nullptr || package.wheels.empty();
  return is_undeclared ? std::optional(first->second) : std::nullopt;
}

bool PythonEnv::is_other_build(const Distribution& wheel, const std::string& file) const {
  const std::string path = absolute_path(wheel.site, file);
  if (const auto owner = by_file_.find(path);
      owner != by_file_.end() &&
      std::ranges::any_of(owner->second->entries, [&](const NativeEntry& entry) {
        const Variants& builds = entry.variants;
        return holds(builds.shipped, path) && !builds.fitting.empty() &&
               !holds(builds.fitting, path);
      }))
    return true;
  const std::string& own = modules_.build_folder;
  return !own.empty() && std::ranges::any_of(split(dir_name(file), '/'), [&](auto folder) {
    return folder != own && major_in_project(folder) &&
           wheel.row_of(replace_all(file, strf("/{}/", folder), strf("/{}/", own))) != nullptr &&
           contains(file, strf("/{}/", folder));
  });
}

PythonEnv::Twin PythonEnv::twin_of(const std::string& path) const {
  // A wheel has no links, so libx.so is a copy of libx.so.0, and answers for it once it is open.
  const std::string plain = path.substr(0, path.rfind(".so")) + ".so";
  if (const PythonPackage* owner = owner_of(path);
      owner != nullptr && plain != path && survey_.files.object(plain).elf.is_good() &&
      survey_.files.object(plain).elf.soname == base_name(path)) {
    const auto opens_it = [&](std::string_view code) {
      return has_any(code, strf("{0}\"|{0}'", base_name(plain)));
    };
    if (std::ranges::any_of(loading_code(*owner), opens_it)) return Twin::may_serve;
  }
  const auto [first, end] = by_file_name_.equal_range(base_name(path));
  Twin twin = Twin::none;
  for (auto other = first; other != end && contains(path, ".libs/"); ++other) {
    if (other->second == path || !survey_.files.object(other->second).elf.is_good()) continue;
    const auto has_it = [&](const PythonPackage& package) {
      return std::ranges::any_of(package.wheels, [&](const Distribution* wheel) {
        return is_under(path, wheel->site) && wheel->row_of(path.substr(wheel->site.size() + 1));
      });
    };
    const auto owner = std::ranges::find_if(packages_, has_it);
    const PythonPackage* lender = owner_of(other->second);
    const auto links_it = [&](const std::string& file) {
      return holds(survey_.files.object(file).elf.needed, other->first);
    };
    // Such a wheel of libraries has a function that loads them, which its users call first.
    const auto loads_them = [](std::string_view code) {
      return contains(code, "def load_library(");
    };
    if (owner != packages_.end() && holds(owner->closure(), lender) &&
        std::ranges::any_of(lender->files, links_it) &&
        std::ranges::any_of(loading_code(*lender), loads_them))
      return Twin::comes_first;
    twin = Twin::may_serve;
  }
  return twin;
}

std::optional<std::string> PythonEnv::in_wheels(const std::string& name) const {
  // CUDA 12's wheel has libnvvm.so.4 only as libnvvm.so.
  const std::string unversioned = name.substr(0, name.find(".so")) + ".so";
  for (const std::string& folder : wheel_folders_) {
    const Strings& names = survey_.files.names(folder);
    if (holds(names, name)) return absolute_path(folder, name);
    const std::string path = absolute_path(folder, unversioned);
    if (holds(names, unversioned) && survey_.files.object(path).elf.soname == name) return path;
  }
  return std::nullopt;
}

const std::vector<std::string_view>& PythonEnv::loading_code(const PythonPackage& package) const {
  const auto [known, is_new] = loading_code_.try_emplace(&package);
  if (!is_new) return known->second;
  const Strings own = package.modules();
  std::vector<ImportStatement> statements;
  for (const std::string& module : own) statements.push_back({.module = module});
  const auto is_own = [&](const std::string& module) {
    return std::any_of(own.begin(), own.end(),
                       [&](auto& top) { return (module + ".").starts_with(top + "."); });
  };
  for (const auto& [module, guard] : modules_.follow(statements, is_own)) {
    if (is_own(module) && !modules_.loading_code(module).empty())
      known->second.push_back(modules_.loading_code(module));
  }
  return known->second;
}

}  // namespace curig
