#include "inspect/python/editable.h"

#include "base/rel_path.h"
#include "inspect/machine/json_text.h"
#include "inspect/machine/site.h"

namespace curig {
namespace {

using Redirects = std::map<std::string, std::string>;

bool is_module_file(std::string_view path) {
  return path.ends_with(".py") || path.ends_with(".so");
}

// The hook ends with `install({'x': '/src/x/__init__.py'}, {'x._C': 'x/_C.so'}, ...)`.
void add_scikit_builds(std::string_view hook, const std::string& site, Redirects& found) {
  const size_t call = hook.rfind("\ninstall(");
  const auto parts = split(call != hook.npos ? hook.substr(call) : "", '\'');
  for (size_t at = 1; at + 2 < parts.size(); at += 2) {
    if (parts[at + 1] == ": " && is_module_file(parts[at + 2]))
      found.emplace(parts[at], absolute_path(site, parts[at + 2]));
  }
}

// The hook names its build folder, where Meson lists what it would install.
void add_mesons(const Root& root, std::string_view hook, Redirects& found) {
  const size_t call = hook.rfind("MesonpyMetaFinder(");
  for (const std::string_view word : split(call != hook.npos ? hook.substr(call) : "", '\'')) {
    if (!word.starts_with('/')) continue;
    const auto plan = nlohmann::json::parse(
        root.read(strf("{}/meson-info/intro-install_plan.json", word)), nullptr, false);
    for (const auto& group : plan.is_object() ? plan : nlohmann::json::object()) {
      for (const auto& [source, entry] : group.items()) {
        const std::string destination = text_in(entry, "/destination");
        std::string_view place = destination;
        if ((eat_prefix(place, "{py_platlib}/") || eat_prefix(place, "{py_purelib}/")) &&
            is_module_file(place) && source.starts_with('/'))
          found.emplace(module_of(place), source);
      }
    }
    return;
  }
}

}  // namespace

Redirects redirected_modules(Survey& survey, const std::string& site) {
  Redirects found;
  for (const std::string& name : survey.files.names(site)) {
    if (!name.starts_with('_') || !name.ends_with(".py") || !contains(name, "_editable")) continue;
    const std::string hook = survey.root().read(absolute_path(site, name));
    add_scikit_builds(hook, site, found);
    add_mesons(survey.root(), hook, found);
  }
  return found;
}

}  // namespace curig
