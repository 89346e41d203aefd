#include "inspect/python/own_code.h"

#include <algorithm>
#include <set>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "inspect/machine/opened.h"
#include "inspect/machine/site.h"
#include "inspect/python/python_env.h"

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
    script_ = script;
    const Modules::Reached reached = follow(imports);
    const auto is_reached = [&](const Framework& framework) {
      return reached.contains(std::string(framework.compiles_through));
    };
    may_compile_ = std::ranges::any_of(facts::frameworks, is_reached);
    std::set<std::string> folders;
    for (const auto& [module, guard] : reached) {
      if (!is_own(module) || modules_.redirected().contains(module)) continue;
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
      // It may build the library itself, or go to its folder first.
      if (has_any(code, "subprocess|os.system(|chdir(")) found.unopened.clear();
      note_compiling(script, ImportGuard::none);
    }
    if (!has_kernels_) found.compiling.clear();
    for (const std::string& folder : folders) add_unbuilt(folder, &imports);
  }

  void add_unbuilt(const std::string& folder, const std::vector<ImportStatement>* imports) {
    if (!holds(survey_.files.names(folder), "setup.py")) return;
    Strings gone = extensions_in(survey_.root().read(folder + "/setup.py", kLargestSource));
    // One that has CUDA shows that the project was built, and the others are then its choices.
    const auto is_whole = [&](const std::string& name) {
      const auto& file = modules_.find(name);
      if (!file || !file->path.ends_with(".so")) return file.has_value();
      // Its kernels may be in a library of the project's.
      const auto is_own_library = [&](const std::string& needed) {
        const auto path = on_own_run_path(survey_, file->path, needed);
        return contains(lower(needed), "cuda") ||
               (path && !site_holding(*path) && uses_cuda(survey_, *path));
      };
      return uses_cuda(survey_, file->path) ||
             std::ranges::any_of(survey_.files.object(file->path).elf.needed, is_own_library);
    };
    if (std::ranges::any_of(gone, is_whole)) return;
    for (const std::string& name : gone) {
      const std::vector<ImportStatement> its_own{{.module = std::string(split(name, '.')[0])}};
      if (imports == nullptr && !is_own(its_own[0].module)) continue;
      const auto reached = follow(imports != nullptr ? *imports : its_own, gone);
      if (const auto guard = reached.find(name); guard != reached.end())
        found.unbuilt.push_back(
            {name, folder, guard->second == ImportGuard::none, modules_.find(name).has_value()});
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

  // A path may be one string, or the strings of a line put together, as by os.path.join().
  void add_opened(std::string_view code, const std::string& source, const std::string& top) {
    const std::string text = replace_all(code, "'", "\"");
    const std::string folder = parent_of(source);
    for (const std::string_view line : words(text, '\n')) {
      const auto parts = split(line.substr(0, line.find('#')), '"');
      Strings names;
      for (size_t at = 1; at < parts.size(); at += 2) {
        for (std::string& name : names) name += strf("/{}", parts[at]);
        names.emplace_back(parts[at]);
        // NumPy takes a name without its ending, and then a folder.
        if (parts[at - 1].ends_with("ctypeslib.load_library("))
          add_existing(
              strf("{}/{}/{}.so", folder, at + 2 < parts.size() ? parts[at + 2] : ".", parts[at]),
              folder, top);
        if (!is_shared_object_name(parts[at]) || LibraryName::parse(parts[at])) continue;
        const auto is_there = [&](const std::string& name) {
          return add_existing(absolute_path(folder, name), folder, top) ||
                 add_existing(strf("{}/{}", folder, name), folder, top) ||
                 (contains(name, "/") &&
                  add_existing(absolute_path(survey_.working_folder, name), folder, top));
        };
        const bool was_found = std::ranges::any_of(names, is_there);
        const bool is_sure = source == script_ && at == 1 && trim(line).data() == line.data() &&
                             has_any(parts[0], "CDLL(|LoadLibrary(|ops.load_library(") &&
                             parts[0].ends_with('(') && parts.size() == 3 &&
                             std::ranges::count(parts[0], '(') == 1;
        if (is_sure && was_found != contains(parts[at], "/"))
          found.unopened.emplace_back(parts[at]);
      }
    }
  }

  // A file in a package's folder belongs to that package, and any other stands alone.
  bool add_existing(const std::string& named, const std::string& folder, const std::string& top) {
    const std::string path = survey_.tidy(absolute_path("/", named));
    if (!survey_.root().exists(path)) return false;
    if (!site_holding(path))
      found.files.push_back(
          {path, folder != top && is_under(path, folder) ? top : parent_of(path), true});
    return true;
  }

  void note_compiling(const std::string& path, ImportGuard guard) {
    const std::string code = may_compile_ ? survey_.root().read(path, kLargestSource) : "";
    has_kernels_ = has_kernels_ || has_any(code, kKernels);
    if (!contains(code, "cpp_extension")) return;
    const auto calls = [](std::string_view line) {
      const std::string_view callee = trim(line.substr(0, line.find('(')));
      return contains(line, "(") && !contains(callee, "#") && !callee.starts_with("def ") &&
             matches_any("load load_inline cpp_extension.load* *.cpp_extension.load*",
                         trim(callee.substr(callee.find_last_of("= ") + 1)));
    };
    const auto lines = words(code, '\n');
    const auto call = std::ranges::find_if(lines, calls);
    if (call != lines.end())
      found.compiling.push_back({path, guard == ImportGuard::none &&
                                           trim(*call).data() == call->data() &&
                                           has_any(code, kKernels)});
  }

  static constexpr std::string_view kKernels = ".cu\"|.cu'|cuda_sources";

  Survey& survey_;
  Modules& modules_;
  std::string script_;
  bool may_compile_ = false;
  bool has_kernels_ = false;  // one source may name them, and another compile them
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
