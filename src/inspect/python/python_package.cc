// What one package of an environment is, by its wheels and its files.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/python/python_env.h"

namespace curig {

std::string PythonPackage::title() const {
  for (const Distribution* wheel : wheels) {
    if (wheel->project == name) return wheel->title();
  }
  return name;
}

Strings PythonPackage::modules() const {
  Strings found = redirected;
  for (const Distribution* wheel : wheels) {
    add_new(found, wheel->modules());
  }
  if (framework != nullptr) {
    for (const std::string_view folder : words(framework->folders))
      add_new(found, std::string(folder));
  }
  if (found.empty() && !files.empty())
    found = {module_of(split(std::string_view(files[0]).substr(site.size() + 1), '/')[0])};
  return found;
}

Strings PythonPackage::importable_names() const {
  Strings names = modules();
  const auto has_no_module = [](const Distribution* wheel) { return wheel->modules().empty(); };
  if (framework == nullptr && !dependents.empty() && std::ranges::all_of(wheels, has_no_module)) {
    names.clear();
    for (const PythonPackage* host : dependents) add_new(names, host->modules());
  }
  for (const std::string& path : gpu_files) {
    if (!is_under(path, site)) continue;
    const std::string inside = path.substr(site.size() + 1);
    const std::string top(split(inside, '/')[0]);
    const auto holds_it = [&](const std::string& module) {
      return is_under(inside, replace_all(module, ".", "/"));
    };
    if (is_made_of(top, "_") && !contains(inside, "/site-packages/") &&
        std::ranges::none_of(names, holds_it))
      add_new(names, top);
  }
  return names;
}

bool PythonPackage::uses_gpu() const {
  const bool is_pure =
      framework != nullptr && framework->essential.empty() && !framework->opens_from_python.empty();
  return !gpu_files.empty() || is_pure;
}

bool PythonPackage::is_gpu_wheel() const {
  return std::ranges::any_of(wheels, [](const Distribution* wheel) {
    return wheel->is_gpu_build() || is_nvidia_project(wheel->project);
  });
}

bool PythonPackage::declares(std::string_view project) const {
  return std::any_of(wheels.begin(), wheels.end(), [&](const Distribution* wheel) {
    const auto& all = wheel->requirements();
    return std::any_of(all.begin(), all.end(),
                       [&](auto& one) { return one.project == project && applies_with(one); });
  });
}

bool PythonPackage::requires_library(std::string_view family) const {
  for (const Distribution* wheel : wheels) {
    for (const Requirement& one : wheel->requirements()) {
      const bool is_toolkit = one.project == kToolkitWheel;
      if ((!is_toolkit && !is_nvidia_project(one.project)) || !applies_with(one)) continue;
      for (const std::string& item : is_toolkit ? one.extras : Strings{one.project}) {
        if (package_identity(item) == family) return true;
      }
    }
  }
  return false;
}

std::vector<const PythonPackage*> PythonPackage::closure() const {
  std::vector<const PythonPackage*> found{this};
  for (size_t at = 0; at < found.size(); ++at) {
    for (const PythonPackage* needed : found[at]->dependencies) {
      if (!holds(found, needed)) found.push_back(needed);
    }
  }
  return found;
}

}  // namespace curig
