#include "inspect/python/modules.h"

#include <algorithm>
#include <set>

#include "base/rel_path.h"
#include "formats/elf/contents.h"

namespace curig {
namespace {

constexpr size_t kLargestSource = size_t{4} << 20U;
constexpr size_t kDeepestModule = 32;

std::string_view parent_module(std::string_view module) {
  const size_t dot = module.rfind('.');
  return module.substr(0, dot == module.npos ? 0 : dot);
}

bool opens_libraries(std::string_view code) {
  return has_any(code, "CDLL(|LoadLibrary(|load_library(|load_nvidia_dynamic_lib(");
}

}  // namespace

bool passes_paths_on(std::string_view code) {
  return has_any(code, "'nvidia-cu|\"nvidia-cu") && has_any(code, "'libcu|\"libcu") &&
         contains(code, "environ[") && !opens_libraries(code);
}

bool is_compiled_module(std::string_view path) {
  return contains(base_name(path), ".cpython-") || path.ends_with(".abi3.so");
}

bool is_for_another_python(std::string_view path) {
  constexpr std::string_view kFolder = "/python3.";
  const size_t at = path.rfind(kFolder);
  if (at == path.npos || !contains(base_name(path), ".cpython-3")) return false;
  const std::string_view minor = split(path.substr(at + kFolder.size()), '/')[0];
  return !contains(base_name(path), strf(".cpython-3{}-", minor)) &&
         !contains(base_name(path), strf(".cpython-3{}.", minor));
}

std::optional<ModuleFile> Modules::find_in(const std::string& folder, std::string_view name) {
  const Strings& names = survey_.files.names(folder);
  const std::string path = strf("{}/{}", folder, name);
  const std::string dotted = strf("{}.", name);
  const bool is_folder = std::binary_search(names.begin(), names.end(), name);
  if (is_folder && survey_.root().exists(path + "/__init__.py"))
    return ModuleFile{path + "/__init__.py", true};
  std::optional<ModuleFile> found;
  for (auto file = std::lower_bound(names.begin(), names.end(), dotted);
       file != names.end() && file->starts_with(dotted); ++file) {
    const ModuleFile module{strf("{}/{}", folder, *file)};
    if (file->ends_with(".so") && !is_for_another_python(module.path)) return module;
    if (file->ends_with(".so") || *file == dotted + "py") found = module;
  }
  if (!found && is_folder && survey_.root().is_folder(path)) found = ModuleFile{path, true};
  return found;
}

const std::optional<ModuleFile>& Modules::find(const std::string& module) {
  if (const auto known = found_.find(module); known != found_.end()) return known->second;
  const std::string parent(parent_module(module));
  const std::string_view name = std::string_view(module).substr(module.rfind('.') + 1);
  Strings folders = parent.empty() ? search_path_ : Strings();
  const bool is_sane = split(module, '.').size() <= kDeepestModule && !name.empty();
  if (const auto* outer = !parent.empty() && is_sane ? &find(parent) : nullptr;
      outer != nullptr && *outer && (*outer)->is_package) {
    if ((*outer)->path.ends_with(".py")) {
      folders = {parent_of((*outer)->path)};
      if (holds(survey_.files.names(folders[0]), build_folder))
        folders.push_back(absolute_path(folders[0], build_folder));
    } else {
      for (const std::string& top : search_path_)
        folders.push_back(strf("{}/{}", top, replace_all(parent, ".", "/")));
    }
  }
  std::optional<ModuleFile> best;
  for (const std::string& folder : is_sane ? folders : Strings()) {
    const auto file = find_in(folder, name);
    const bool is_namespace = file && file->is_package && !file->path.ends_with(".py");
    if (file && !is_namespace) return found_[module] = file;
    if (!best) best = file;
  }
  return found_[module] = std::move(best);
}

// With every name made absolute.
const std::vector<ImportStatement>& Modules::imports_of(const std::string& module) {
  const auto [known, is_new] = imports_.try_emplace(module);
  const auto& file = find(module);
  if (!is_new || !file || !(file->path.ends_with(".py") || file->path.ends_with(".so")))
    return known->second;
  // A module that Cython has compiled often comes with its source.
  const std::string stem = file->path.substr(0, file->path.find('.', file->path.rfind('/')));
  const std::string text =
      survey_.root().read(file->path.ends_with(".py") ? file->path : stem + ".pyx", kLargestSource);
  if (opens_libraries(text) || passes_paths_on(text)) loading_code_[module] = text;
  if (const std::string build = strf("{}.{}", module, build_folder);
      file->is_package && contains(text, "__path__") && find(build))
    known->second.push_back({.module = build});
  for (ImportStatement& statement : scan_imports(text)) {
    // A function that loads a wheel's library first has the wheels that it needs load theirs.
    if (statement.guard == ImportGuard::deferred) {
      if (!loading_code_.contains(module) || !contains(text, statement.module + ".load_library("))
        continue;
      statement.guard = ImportGuard::conditional;
    }
    std::string_view base = module;
    for (size_t up = file->is_package ? 1 : 0; up < statement.level; ++up)
      base = parent_module(base);
    if (statement.level > 0)
      statement.module =
          strf("{}{}{}", base, statement.module.empty() ? "" : ".", statement.module);
    const auto& source = find(statement.module);
    if (!source || !source->is_package) statement.names.clear();
    known->second.push_back(std::move(statement));
  }
  return known->second;
}

Modules::Reached Modules::follow(const std::vector<ImportStatement>& statements,
                                 const Enters& enters, const Strings& gone) {
  Reached reached;
  std::vector<std::pair<std::string, ImportGuard>> pending;
  const auto reach = [&](std::string_view module, ImportGuard guard) {
    for (; !module.empty(); module = parent_module(module)) {
      const auto [known, is_new] = reached.emplace(module, guard);
      if (!is_new && known->second <= guard) return;
      known->second = guard;
      pending.emplace_back(module, guard);
    }
  };
  const auto run = [&](const std::vector<ImportStatement>& list, ImportGuard outer) {
    for (const ImportStatement& statement : list) {
      const ImportGuard guard = std::max(outer, statement.guard);
      reach(statement.module, guard);
      for (const std::string& name : statement.names) {
        if (const std::string inner = strf("{}.{}", statement.module, name);
            find(inner) || holds(gone, inner))
          reach(inner, guard);
      }
    }
  };
  run(statements, ImportGuard::none);
  while (!pending.empty()) {
    const auto [module, guard] = std::move(pending.back());
    pending.pop_back();
    if (enters(module)) run(imports_of(module), guard);
  }
  return reached;
}

Modules::Reached Modules::follow_compiled(std::vector<ImportStatement> statements,
                                          const Enters& enters, const Strings& compiled) {
  std::set<std::string> tops;
  for (const std::string& module : compiled) tops.insert(strf("{}.", split(module, '.')[0]));
  const auto is_in_what_is_gone = [&](std::string_view text) {
    const std::string outer(parent_module(text));
    return holds(compiled, outer) && !find(outer);
  };
  for (Reached read;;) {
    const size_t known = statements.size();
    Reached reached = follow(statements, enters, compiled);
    for (const auto& [module, guard] : reached) {
      if (!holds(compiled, module) || !find(module) || !read.emplace(module, guard).second)
        continue;
      const ElfFile& object = survey_.files.object(find(module)->path);
      if (!object.elf.is_good()) continue;
      Reader& reader = survey_.files.reader(object);
      const auto add = [&, guard = guard](std::string_view text) {
        if (holds(compiled, text) || is_in_what_is_gone(text))
          statements.push_back({0, std::string(text), {}, guard});
        return true;
      };
      for (const std::string& top : tops)
        each_string(reader, string_extents(reader, object.elf), top, add);
    }
    if (statements.size() == known) return reached;
  }
}

}  // namespace curig
