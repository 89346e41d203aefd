#include "inspect/python/modules.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/rel_path.h"
#include "formats/elf/contents.h"
#include "formats/python/cython.h"
#include "inspect/python/editable.h"

namespace curig {
namespace {

constexpr size_t kLargestConstants = size_t{32} << 20U;
constexpr size_t kDeepestModule = 32;
constexpr size_t kLongestName = 128;

std::string_view parent_module(std::string_view module) {
  const size_t dot = module.rfind('.');
  return module.substr(0, dot == module.npos ? 0 : dot);
}

std::string stem_of(const std::string& path) {
  return path.substr(0, path.find('.', path.rfind('/')));
}

std::string python_3_after(std::string_view name, std::string_view start) {
  if (!contains(name, start)) return "";
  const std::string_view rest = name.substr(name.find(start) + start.size());
  return strf("3.{}", rest.substr(0, rest.find_first_not_of("0123456789")));
}

}  // namespace

std::string python_of_module(std::string_view path) {
  return python_3_after(base_name(path), ".cpython-3");
}

bool opens_libraries(std::string_view code) {
  return has_any(code, "CDLL(|LoadLibrary(|load_library(|load_nvidia_dynamic_lib(");
}

bool passes_paths_on(std::string_view code) {
  return has_any(code, "'nvidia-cu|\"nvidia-cu") && has_any(code, "'libcu|\"libcu") &&
         contains(code, "environ[") && !opens_libraries(code);
}

bool is_compiled_module(std::string_view path) {
  return contains(base_name(path), ".cpython-") || path.ends_with(".abi3.so");
}

bool is_for_another_python(std::string_view path) {
  const std::string_view from_folder = path.substr(std::min(path.rfind("/python3."), path.size()));
  const std::string own = python_3_after(from_folder, "/python3.");
  return !own.empty() && !python_of_module(path).empty() && python_of_module(path) != own;
}

Modules::Modules(Survey& survey, Strings search_path)
    : survey_(survey),
      search_path_(std::move(search_path)),
      python_(
          python_3_after(base_name(survey.root().real(survey.program).value_or("")), "python3.")) {
  for (const std::string& site : search_path_) redirected_.merge(redirected_modules(survey, site));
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
    const std::string its_python = python_of_module(*file);
    const bool suits = python_.empty() ? !is_for_another_python(module.path)
                                       : its_python.empty() || its_python == python_;
    if (file->ends_with(".so") && suits) return module;
    if (file->ends_with(".so") || *file == dotted + "py") found = module;
  }
  if (!found && is_folder && survey_.root().is_folder(path)) found = ModuleFile{path, true};
  return found;
}

const std::optional<ModuleFile>& Modules::find(const std::string& module) {
  if (const auto known = found_.find(module); known != found_.end()) return known->second;
  if (const auto file = redirected_.find(module); file != redirected_.end())
    return found_[module] = ModuleFile{file->second, file->second.ends_with("/__init__.py")};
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
  const std::string text = survey_.root().read(
      file->path.ends_with(".py") ? file->path : stem_of(file->path) + ".pyx", kLargestSource);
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

// Empty for a module that Cython has not compiled.
std::optional<std::string> Modules::string_table(const ElfFile& object) {
  if (!survey_.files.has_string(object, "cython_runtime")) return "";
  Reader& reader = survey_.files.reader(object);
  std::string constants;
  for (const Extent& extent : string_extents(reader, object.elf)) {
    const size_t start = constants.size();
    if (start + extent.size > kLargestConstants) return std::nullopt;
    constants.resize(start + extent.size);
    reader.stream(extent.offset, constants.data() + start, extent.size);
  }
  return cython_string_table(constants);
}

// The module that `text` starts with, where nothing marks the end of its name.
std::string Modules::module_at(std::string_view text, const Strings& compiled) {
  size_t size = 0;
  while (size < text.size() && size < kLongestName && is_made_of(text.substr(size, 1), "_."))
    ++size;
  std::string name(text.substr(0, size));
  while (!name.empty() && !holds(compiled, name) && !find(name)) name.pop_back();
  return name;
}

std::vector<ImportStatement> Modules::imports_of_compiled(const std::string& module,
                                                          const Strings& compiled) {
  std::vector<ImportStatement> found;
  const ElfFile& object = survey_.files.object(find(module)->path);
  if (!object.elf.is_good()) return found;
  std::set<std::string> tops;
  for (const std::string& one : compiled) tops.insert(strf("{}.", split(one, '.')[0]));
  const auto add = [&](std::string_view text) {
    const std::string outer(parent_module(text));
    if (holds(compiled, text) || (holds(compiled, outer) && !find(outer)))
      found.push_back({.module = std::string(text)});
    return true;
  };
  const auto read = string_table(object);
  const std::string_view table = read ? *read : std::string_view();
  Reader& reader = survey_.files.reader(object);
  for (const std::string& top : tops)
    each_string(reader, string_extents(reader, object.elf), top, add);
  // The table does not show which imports wait for a call, and a stub lists those that do not.
  const std::string stem = stem_of(find(module)->path);
  const std::string stub = survey_.root().read(stem + ".pyi", kLargestSource);
  const auto guard_of = [&, has_source = survey_.root().exists(stem + ".pyx")](auto& name) {
    const bool is_sure =
        stub.empty() ? !has_source : has_any(stub, strf("from {0} |import {0}\n", name));
    return is_sure ? ImportGuard::none : ImportGuard::deferred;
  };
  for (const std::string& top : tops) {
    for (size_t at = 0; (at = table.find(top, at)) != table.npos; ++at) {
      const bool is_in_prose = at > 0 && contains(" `~'\"(<[:\n", table.substr(at - 1, 1));
      if (std::string name = is_in_prose ? "" : module_at(table.substr(at), compiled);
          !name.empty())
        found.push_back({.module = name, .guard = guard_of(name)});
    }
  }
  // `from package import module` leaves the two names apart, and the second may be any other word.
  std::set<std::string, std::less<>> packages{std::string(parent_module(module))};
  for (const ImportStatement& statement : found) packages.insert(statement.module);
  for (const std::string& one : compiled) {
    const std::string_view last = std::string_view(one).substr(one.rfind('.') + 1);
    if (!read ? split(one, '.')[0] == split(module, '.')[0]
              : packages.contains(parent_module(one)) && contains(table, last))
      found.push_back({.module = one, .guard = ImportGuard::deferred});
  }
  return found;
}

Modules::Reached Modules::follow_compiled(std::vector<ImportStatement> statements,
                                          const Enters& enters, const Strings& compiled) {
  for (Reached read;;) {
    const size_t known = statements.size();
    Reached reached = follow(statements, enters, compiled);
    for (const auto& [module, guard] : reached) {
      if (!holds(compiled, module) || !find(module)) continue;
      const auto [before, is_new] = read.emplace(module, guard);
      if (!is_new && std::exchange(before->second, guard) == guard) continue;
      for (ImportStatement& statement : imports_of_compiled(module, compiled)) {
        statement.guard = std::max(statement.guard, guard);
        statements.push_back(std::move(statement));
      }
    }
    if (statements.size() == known) return reached;
  }
}

}  // namespace curig
