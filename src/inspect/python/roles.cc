#include "inspect/python/roles.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"

namespace curig {
namespace {

std::string_view stem_of_file(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(0, name.find('.'));
}

VariantTarget variant_target(Survey& survey, const PythonPackage& package, std::optional<int> gpu) {
  VariantTarget target{.cuda = package.release, .gpu = gpu};
  if (!package.leaders.empty() && !package.leaders[0]->wheels.empty())
    target.torch = package.leaders[0]->wheels[0]->version;
  const Framework* framework = package.framework;
  if (framework == nullptr || framework->variant_variable.empty()) return target;
  const std::string digits = survey.variable(framework->variant_variable).value_or("");
  const bool is_forced = digits.size() == 3 && parse_unsigned(digits);
  if (is_forced) target.cuda = Version::parse(strf("{}.{}", digits.substr(0, 2), digits[2]));
  const std::string source =
      survey.root().read(absolute_path(package.site, framework->variant_file));
  target.needs_exact_minor = target.cuda && target.cuda->release().size() > 1 &&
                             (is_forced || !contains(source, framework->variant_marker));
  return target;
}

// Those that no other file of the package links.
Strings unlinked_files(Survey& survey, const PythonPackage& package) {
  std::set<std::string_view> linked;
  for (const std::string& path : package.files) {
    for (const std::string& name : survey.files.object(path).elf.needed) linked.insert(name);
  }
  Strings files = package.gpu_files;
  std::erase_if(files, [&](const std::string& path) {
    return linked.contains(base_name(path)) || LibraryName::parse(path) ||
           linked.contains(survey.files.object(path).elf.soname);
  });
  return files;
}

Strings files_matching(const PythonPackage& package, std::string_view globs) {
  Strings found;
  for (const std::string_view glob : words(globs)) {
    for (const std::string& path : package.files) {
      if (matches_any(glob, std::string_view(path).substr(package.site.size() + 1)))
        found.push_back(path);
    }
  }
  return found;
}

void single_out(Survey& survey, const PythonPackage& package, const RoleEvidence& evidence,
                std::vector<NativeEntry>& entries) {
  const auto mark = [&](const auto& is_it) {
    bool has_marked = false;
    for (NativeEntry& entry : entries) {
      const Strings& paths = entry.variants.shipped;
      if (std::none_of(paths.begin(), paths.end(), is_it)) continue;
      entry.role = Role::essential;
      has_marked = true;
    }
    return has_marked;
  };
  const bool is_imported = mark([&](auto& path) { return evidence.imported.contains(path); });
  // A broken file of a dependency is among these only because it cannot say what it needs. The
  // check of its wheel's RECORD works out whether an import reaches it.
  const auto is_broken = [&](auto& path) { return !survey.files.object(path).elf.is_good(); };
  const bool is_named =
      mark([&](auto& path) {
        if (!package.is_top_level() && is_compiled_module(path) && is_broken(path)) return false;
        return stem_of_file(path) == "_C" || is_named_after_its_folder(package, path);
      }) ||
      mark([](auto& path) { return stem_of_file(path).starts_with("_C_"); });
  if (is_imported || is_named) return;
  for (NativeEntry& entry : entries) {
    if (package.is_top_level() || !std::ranges::all_of(entry.variants.shipped, is_broken))
      entry.role = entries.size() == 1 ? Role::essential : Role::one_of_several;
  }
}

}  // namespace

bool is_named_after_its_folder(const PythonPackage& package, const std::string& path) {
  const auto bare = [](std::string_view name) {
    eat_prefix(name, "_");
    eat_prefix(name, "lib");
    return lower(name);
  };
  const auto parts = split(std::string_view(path).substr(package.site.size() + 1), '/');
  return parts.size() > 1 && bare(stem_of_file(path)) == bare(parts[0]);
}

std::vector<NativeEntry> find_entries(Survey& survey, const PythonPackage& package,
                                      const RoleEvidence& evidence) {
  const VariantTarget target = variant_target(survey, package, evidence.gpu);
  std::vector<NativeEntry> entries;
  Strings others = unlinked_files(survey, package);
  const auto add = [&](const Strings& paths, Role role, bool is_loaded_by_import) {
    for (Variants& variants : group_variants(paths, package.site, target))
      entries.push_back({std::move(variants), role, is_loaded_by_import});
  };
  const auto add_listed = [&](std::string_view globs, bool is_loaded_by_import) {
    const Strings paths = files_matching(package, globs);
    std::erase_if(others, [&](const std::string& path) { return holds(paths, path); });
    add(paths, Role::essential, is_loaded_by_import);
  };
  const Framework* framework = package.framework;
  if (holds(package.files, evidence.named)) {
    if (framework != nullptr && framework->leads) add_listed(framework->essential, true);
    entries.push_back({{{evidence.named}, {evidence.named}}, Role::essential});
    return entries;
  }
  if (framework != nullptr) add_listed(framework->essential, true);
  const size_t listed = entries.size();
  if (listed > 0) add_listed(framework->on_first_use, false);
  add(others, Role::optional, true);
  if (listed == 0) single_out(survey, package, evidence, entries);
  for (NativeEntry& entry : entries) {
    const Strings& paths = entry.variants.shipped;
    if (paths.size() == 1 && evidence.imported.contains(paths[0])) entry.role = Role::essential;
  }
  return entries;
}

}  // namespace curig
