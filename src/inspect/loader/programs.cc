#include "inspect/loader/programs.h"

#include <algorithm>

#include "base/rel_path.h"

namespace curig {
namespace {

std::string interpreter_of(Survey& survey, const std::string& path) {
  const std::string start = survey.root().read(path, 512);
  std::string_view line = split(start, '\n')[0];
  if (!eat_prefix(line, "#!")) return path;
  // pip writes `#!/bin/sh` and then `'''exec' /the/python` when that path is long or has spaces.
  if (contains(start, "'''exec' ")) {
    for (const char* name : {"/python", "/python3"}) {
      std::string beside = parent_of(survey.root().real(path).value_or(path)) + name;
      if (survey.root().exists(beside)) return beside;
    }
  }
  const auto parts = words(trim(line));
  if (parts.empty()) return path;
  for (size_t i = 1; base_name(parts[0]) == "env" && i < parts.size(); ++i) {
    if (parts[i].starts_with('-') || contains(parts[i], "=")) continue;
    return survey.find_on_path(parts[i]).value_or(std::string(parts[0]));
  }
  return absolute_path(survey.working_folder, parts[0]);
}

// pyenv takes PYENV_VERSION, else the nearest .python-version, else its own `version` file.
std::optional<std::string> behind_shim(Survey& survey, const std::string& path) {
  const std::string home = parent_of(dir_name(path));
  if (base_name(dir_name(path)) != "shims" || !survey.root().is_folder(home + "/versions"))
    return std::nullopt;
  std::string names = survey.variable("PYENV_VERSION").value_or("");
  for (std::string at = survey.working_folder; names.empty() && at != "/"; at = parent_of(at))
    names = survey.root().read(at + "/.python-version");
  if (names.empty()) names = survey.root().read(home + "/version");
  std::replace_if(
      names.begin(), names.end(), [](char c) { return c == ':' || is_control(c); }, ' ');
  for (const std::string_view name : words(names)) {
    // `3.12` stands for the newest 3.12.x.
    Strings versions = survey.files.children(home + "/versions", strf("{}.", name));
    std::sort(versions.begin(), versions.end(), [](auto& a, auto& b) {
      return Version::parse(base_name(a)) > Version::parse(base_name(b));
    });
    versions.insert(versions.begin(), strf("{}/versions/{}", home, name));
    for (const std::string& version : versions) {
      std::string program = strf("{}/bin/{}", version, base_name(path));
      if (survey.root().exists(program)) return program;
    }
  }
  return std::nullopt;
}

bool sees_user_site(Survey& survey, const std::string& environment) {
  const std::string settings = lower(survey.root().read(environment + "/pyvenv.cfg"));
  return !survey.variable("PYTHONNOUSERSITE") &&
         (settings.empty() || contains(settings, "include-system-site-packages = true"));
}

// For a line of a .pth file, which may also be a comment or code.
bool names_folder(std::string_view line) {
  return !trim(line).empty() && !line.starts_with('#') && !line.starts_with("import ");
}

// setuptools installs a flat project for editing as a module with a line such as
// `MAPPING = {'x': '/src/x'}`. These are the folders above its packages.
Strings folders_of_finder(std::string_view source) {
  Strings folders;
  for (const std::string_view line : words(source, '\n')) {
    const auto parts = split(line.starts_with("MAPPING") ? line : "", '\'');
    for (size_t at = 1; at + 2 < parts.size(); at += 4) {
      std::string_view folder = parts[at + 2];
      if (eat_suffix(folder, "/" + replace_all(parts[at], ".", "/")))
        add_new(folders, std::string(folder));
    }
  }
  return folders;
}

}  // namespace

std::string program_behind(Survey& survey, const std::string& path) {
  const std::string program = interpreter_of(survey, behind_shim(survey, path).value_or(path));
  return behind_shim(survey, program).value_or(program);
}

bool extends_import_path(std::string_view pth_text) {
  return std::ranges::any_of(words(pth_text, '\n'), [](std::string_view line) {
    return names_folder(line) || (line.starts_with("import ") && contains(line, "sys.path."));
  });
}

Strings folders_in_pth_files(Survey& survey, const std::string& site) {
  Strings folders;
  for (const std::string& name : survey.files.names(site)) {
    const bool is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
    if (!name.ends_with(".pth") && !is_finder) continue;
    std::string text = survey.root().read(absolute_path(site, name));
    if (is_finder) text = join(folders_of_finder(text), "\n");
    for (const std::string_view line : words(text, '\n')) {
      const std::string folder = absolute_path(site, trim(line));
      if (names_folder(line) &&
          (!is_under(survey.tidy(folder), site) || folder.ends_with(".egg")) &&
          survey.root().is_folder(folder)) {
        folders.push_back(survey.tidy(folder));
      }
    }
  }
  return folders;
}

Strings user_sites(Survey& survey) {
  const auto base = survey.variable("PYTHONUSERBASE");
  const auto home = survey.variable("HOME");
  if (!base && !home) return {};
  return sites_of(survey.files,
                  absolute_path(survey.working_folder, base ? *base : *home + "/.local"));
}

Strings import_path_of(Survey& survey, const std::string& environment, const std::string& python) {
  Strings sites = sites_of(survey.files, environment);
  if (sites.empty()) return sites;
  // A system has a site for each of its Pythons, and Debian one for all of them.
  const std::string real = survey.root().real(python).value_or("");
  const std::string name(base_name(real));
  const auto is_its = [&](const std::string& site) { return base_name(dir_name(site)) == name; };
  if (sees_user_site(survey, environment)) {
    for (std::string& site : user_sites(survey)) {
      if (is_its(site) && !holds(sites, site)) sites.insert(sites.begin(), std::move(site));
    }
  }
  if (std::any_of(sites.begin(), sites.end(), is_its)) {
    std::erase_if(
        sites, [&](auto& site) { return !is_its(site) && base_name(dir_name(site)) != "python3"; });
  }
  Strings path;
  const auto add = [&](const Strings& folders) {
    for (const std::string& folder : folders) {
      if (!holds(path, folder) && survey.root().is_folder(folder)) path.push_back(folder);
    }
  };
  add(survey.folders_in("PYTHONPATH"));
  for (const std::string& site : sites) {
    add({site});
    add(folders_in_pth_files(survey, site));
  }
  return path;
}

}  // namespace curig
