#include "inspect/python/wheel_loading.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"

namespace curig {

bool loads_from_wheel(std::string_view code, const LibraryName& library, WheelPlace place) {
  const std::string text = lower(code);
  // cuda-pathfinder does not look along PYTHONPATH.
  if (contains(replace_all(text, "'", "\""),
               strf("load_nvidia_dynamic_lib(\"{}\"", lower(library.stem.substr(3)))))
    return !place.is_apart;
  const bool by_import = has_any(code, "import nvidia|from nvidia|\"nvidia.|'nvidia.");
  const bool by_path = has_any(code, "\"nvidia\"|'nvidia'|nvidia/");
  const bool by_record = seeks_in_records(code) || passes_paths_on(code);
  const bool is_in_sight =
      by_record || (by_import && place.is_importable) ||
      (by_path && has_any(code, "sys.path|find_spec")) ||
      (!place.is_apart && (by_path || has_any(code, "load_nvidia_dynamic_lib(")));
  if (!is_in_sight) return false;
  const auto is_named = [&](const LibraryFamily& family) {
    return contains(text, lower(family.core.substr(3))) || contains(text, family.package);
  };
  const auto is_other = [&](const LibraryFamily& family) {
    return family.package != kDriverPackage && is_named(family);
  };
  return is_named(library.family()) ||
         ((by_import || by_path || by_record) && std::ranges::none_of(facts::families, is_other));
}

bool is_loaded_by_import(const PythonEnv& python, const PythonPackage& package,
                         const std::string& library) {
  Modules& modules = python.modules();
  const std::string home(base_name(dir_name(library)));
  const auto& file = modules.find(home);
  if (!file || parent_of(file->path) != parent_of(library)) return false;
  std::vector<ImportStatement> roots = python.user_imports();
  for (const std::string& module : package.modules()) roots.push_back({.module = module});
  const auto reached = modules.follow(roots, [](const std::string& module) {
    return framework_holding(split(module, '.')[0]) == nullptr;
  });
  return reached.contains(home) && !modules.loading_code(home).empty();
}

bool gives_up(const PythonEnv& python, std::string_view code, const std::string& site,
              const std::string& module) {
  const auto lines = words(code, '\n');
  const auto is_absent = [&](const std::string& one) { return !python.modules().find(one); };
  Strings together;
  for (size_t at = 0; at <= lines.size(); ++at) {
    const std::string_view line = at < lines.size() ? trim(lines[at]) : "";
    if (line.starts_with("import nvidia") || line.starts_with("from nvidia ")) {
      for (const ImportStatement& statement : scan_imports(line)) {
        for (const std::string& name : statement.names) together.push_back("nvidia." + name);
        const auto parts = split(statement.module, '.');
        if (parts.size() > 1) together.push_back(strf("{}.{}", parts[0], parts[1]));
      }
    } else if (holds(together, module) && std::ranges::any_of(together, is_absent)) {
      return true;
    } else {
      together.clear();
    }
  }
  const auto returns_if_absent = [&](size_t at) {
    return trim(lines[at - 1]).starts_with("for ") && trim(lines[at]).starts_with("if not ") &&
           has_any(lines[at], "is_file(|isfile(|exists(") &&
           trim(lines[at + 1]).starts_with("return");
  };
  bool tests_each = false;
  for (size_t at = 1; at + 1 < lines.size(); ++at) tests_each = tests_each || returns_if_absent(at);
  const std::string text = tests_each ? replace_all(code, "'", "\"") : "";
  return std::ranges::any_of(words(text, '"'), [&](std::string_view word) {
    const auto name = is_made_of(word, "_.-") ? LibraryName::parse(word) : std::nullopt;
    return name && !name->is_driver() && !name->suffix.empty() &&
           !is_under(python.in_wheels(std::string(word)).value_or(""), site);
  });
}

}  // namespace curig
