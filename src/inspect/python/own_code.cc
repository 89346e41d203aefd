#include "inspect/python/own_code.h"

#include <algorithm>
#include <set>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "inspect/machine/site.h"

namespace curig {
namespace {

// The folder of the import path in which this module was found.
std::string top_of(const std::string& module, const ModuleFile& file) {
  std::string top = file.is_package ? parent_of(file.path) : file.path;
  for (size_t depth = split(module, '.').size(); depth > 0; --depth) top = parent_of(top);
  return top;
}

// The names in calls such as `CUDAExtension(name="ops._C", ...)`. Many a setup.py chooses between
// that and a class for CPUs first, and calls its choice `extension`.
Strings extensions_in(std::string_view setup) {
  Strings names;
  if (!contains(setup, "CUDAExtension")) return names;
  const std::string text = replace_all(setup, "'", "\"");
  constexpr std::string_view kCall = "xtension(";
  for (size_t at = 0; (at = text.find(kCall, at)) != text.npos;) {
    std::string_view rest = trim(std::string_view(text).substr(at += kCall.size()));
    if (eat_prefix(rest, "name")) rest = trim(trim(rest).substr(trim(rest).empty() ? 0 : 1));
    if (eat_prefix(rest, "\"")) names.emplace_back(rest.substr(0, rest.find('"')));
  }
  std::erase_if(names, [](auto& name) { return name.empty() || !is_made_of(name, "_."); });
  return names;
}

class OwnCodeReader {
 public:
  OwnCodeReader(Survey& survey, Modules& modules) : survey_(survey), modules_(modules) {}

  void read_imports(const std::string& script, const std::vector<ImportStatement>& imports) {
    const Modules::Reached reached = follow(imports);
    const auto is_reached = [&](const Framework& framework) {
      return reached.contains(std::string(framework.compiles_through));
    };
    may_compile_ = std::ranges::any_of(facts::frameworks, is_reached);
    std::set<std::string> folders;
    for (const auto& [module, guard] : reached) {
      if (!is_own(module)) continue;
      const ModuleFile& file = *modules_.find(module);
      const std::string top = top_of(module, file);
      if (file.path.ends_with(".so")) found.files.push_back({file.path, top});
      if (!file.path.ends_with(".py")) continue;
      if (guard == ImportGuard::none) add_opened(modules_.loading_code(module), file.path, top);
      note_compiling(file.path, guard);
      for (std::string at = file.path; at != top && at != "/";) folders.insert(at = parent_of(at));
    }
    if (!script.empty()) folders.insert(parent_of(script));
    if (!script.empty() && !script.ends_with(".ipynb")) {
      const std::string code = survey_.root().read(script, kLargestSource);
      if (opens_libraries(code)) add_opened(code, script, parent_of(script));
      note_compiling(script, ImportGuard::none);
    }
    for (const std::string& folder : folders) add_unbuilt(folder, &imports);
  }

  void add_unbuilt(const std::string& folder, const std::vector<ImportStatement>* imports) {
    if (!holds(survey_.files.names(folder), "setup.py")) return;
    Strings gone = extensions_in(survey_.root().read(folder + "/setup.py", kLargestSource));
    // One that is there shows that the project was built, and the others are then its choices.
    if (std::ranges::any_of(gone, [&](auto& name) { return modules_.find(name).has_value(); }))
      return;
    for (const std::string& name : gone) {
      const std::vector<ImportStatement> its_own{{.module = std::string(split(name, '.')[0])}};
      if (imports == nullptr && !is_own(its_own[0].module)) continue;
      const auto reached = follow(imports != nullptr ? *imports : its_own, gone);
      if (const auto guard = reached.find(name); guard != reached.end())
        found.unbuilt.push_back({name, folder, guard->second == ImportGuard::none});
    }
  }

  OwnCode found;

 private:
  bool is_own(const std::string& module) {
    const auto& file = modules_.find(module);
    return file && !site_holding(file->path) && framework_holding(split(module, '.')[0]) == nullptr;
  }

  Modules::Reached follow(const std::vector<ImportStatement>& imports, const Strings& gone = {}) {
    return modules_.follow(
        imports, [&](const std::string& module) { return is_own(module); }, gone);
  }

  void add_opened(std::string_view code, const std::string& source, const std::string& top) {
    const std::string text = replace_all(code, "'", "\"");
    for (const std::string_view line : words(text, '\n')) {
      for (const std::string_view word : split(line.substr(0, line.find('#')), '"')) {
        if (!is_shared_object_name(word) || LibraryName::parse(word)) continue;
        std::string path = survey_.tidy(absolute_path(parent_of(source), word));
        if (is_under(path, top) && !site_holding(path) && survey_.root().exists(path))
          found.files.push_back({std::move(path), top, true});
      }
    }
  }

  void note_compiling(const std::string& path, ImportGuard guard) {
    const std::string code = may_compile_ ? survey_.root().read(path, kLargestSource) : "";
    if (!contains(code, "cpp_extension") || !has_any(code, ".cu\"|.cu'|cuda_sources")) return;
    const auto calls = [](std::string_view line) {
      const std::string_view callee = trim(line.substr(0, line.find('(')));
      return contains(line, "(") && !contains(callee, "#") && !callee.starts_with("def ") &&
             matches_any("load load_inline cpp_extension.load* *.cpp_extension.load*",
                         trim(callee.substr(callee.find_last_of("= ") + 1)));
    };
    const auto lines = words(code, '\n');
    const auto call = std::ranges::find_if(lines, calls);
    if (call != lines.end())
      found.compiling.push_back({path, guard == ImportGuard::none && is_alnum((*call)[0])});
  }

  Survey& survey_;
  Modules& modules_;
  bool may_compile_ = false;
};

}  // namespace

OwnCode read_own_code(Survey& survey, Modules& modules, const Strings& sites,
                      const std::string& script,
                      const std::optional<std::vector<ImportStatement>>& imports) {
  OwnCodeReader reader(survey, modules);
  if (imports) reader.read_imports(script, *imports);
  for (const std::string& site : imports ? Strings() : sites) {
    if (!site_holding(site)) reader.add_unbuilt(site, nullptr);
  }
  return std::move(reader.found);
}

}  // namespace curig
