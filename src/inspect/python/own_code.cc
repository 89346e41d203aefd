#include "inspect/python/own_code.h"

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

void add_opened(Survey& survey, std::string_view code, const std::string& source,
                const std::string& top, std::vector<OwnFile>& found) {
  const std::string text = replace_all(code, "'", "\"");
  for (const std::string_view line : words(text, '\n')) {
    for (const std::string_view word : split(line.substr(0, line.find('#')), '"')) {
      if (!is_shared_object_name(word) || LibraryName::parse(word)) continue;
      std::string path = survey.tidy(absolute_path(parent_of(source), word));
      if (is_under(path, top) && !site_holding(path) && survey.root().exists(path))
        found.push_back({std::move(path), top, true});
    }
  }
}

}  // namespace

std::vector<OwnFile> own_files_of(Survey& survey, Modules& modules, const std::string& script,
                                  const std::vector<ImportStatement>& imports) {
  const auto is_own = [&](const std::string& module) {
    const auto& file = modules.find(module);
    return file && !site_holding(file->path) && framework_holding(split(module, '.')[0]) == nullptr;
  };
  std::vector<OwnFile> found;
  for (const auto& [module, guard] : modules.follow(imports, is_own)) {
    if (!is_own(module)) continue;
    const ModuleFile& file = *modules.find(module);
    if (file.path.ends_with(".so")) found.push_back({file.path, top_of(module, file)});
    if (guard == ImportGuard::none)
      add_opened(survey, modules.loading_code(module), file.path, top_of(module, file), found);
  }
  if (!script.empty() && !script.ends_with(".ipynb")) {
    const std::string code = survey.root().read(script, kLargestSource);
    if (opens_libraries(code)) add_opened(survey, code, script, parent_of(script), found);
  }
  return found;
}

}  // namespace curig
