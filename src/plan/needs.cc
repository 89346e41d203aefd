#include "plan/needs.h"

#include <algorithm>

#include "base/rel_path.h"

namespace curig {
namespace {

// A copy that auditwheel has renamed is private to its wheel, and is read like any other library.
bool is_shared_cuda_name(const std::string& text) {
  const auto name = LibraryName::parse(text);
  return name && !name->renamed;
}

void add_needs_of(Survey& survey, const std::string& path, Necessity most, Needs& needs) {
  for (const std::string& name : survey.files.object(path).elf.needed) {
    if (is_shared_cuda_name(name))
      needs.push_back({std::string(base_name(name)), path, most, true});
  }
  for (const auto& [name, necessity] : opened_by(survey, path)) {
    needs.push_back({name, path, std::min(most, necessity)});
  }
}

// A need without a name stands for a CUDA library that a package bundles.
Needs read_site(Survey& survey, const std::string& site) {
  Needs needs;
  for (const std::string& path : shared_objects_in(survey.files, site)) {
    if (is_shared_cuda_name(path)) {
      needs.push_back({"", path});
    } else if (survey.files.object(path).is_library_for(survey.machine)) {
      add_needs_of(survey, path,
                   is_core_object(survey, path) ? Necessity::required : Necessity::optional, needs);
    }
  }
  return needs;
}

std::optional<Needs> recall_site(Survey& survey, const std::string& key) {
  const auto note = survey.files.fact_cache().recall(key);
  if (!note) return std::nullopt;
  Needs needs;
  const auto fields = split(*note, '\0');
  for (size_t i = 0; i + 3 < fields.size(); i += 4) {
    const std::string asker(fields[i + 1]);
    if (needs.empty() || needs.back().asker != asker) {
      const auto status = survey.root().status(asker);
      if (!status || file_key(*status) != fields[i + 2]) return std::nullopt;
    }
    const uint64_t kind = parse_unsigned(fields[i + 3]).value_or(0);
    needs.push_back(
        {std::string(fields[i]), asker, static_cast<Necessity>(kind / 2), kind % 2 != 0});
  }
  return needs;
}

// Reading a large environment takes a tenth of a second. An installer always changes the folder
// itself, so the answer holds for as long as that, and the files that it names, are untouched.
Needs needs_of_site(Survey& survey, const std::string& site) {
  const std::string key = strf("needs {} {} {}", site, file_key(survey.files.object(site).status),
                               join(survey.files.names(site), "/"));
  if (auto needs = recall_site(survey, key)) return std::move(*needs);
  Needs needs = read_site(survey, site);
  std::string note;
  for (const Need& need : needs) {
    note += strf("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', need.name, need.asker,
                 file_key(survey.files.object(need.asker).status),
                 2 * static_cast<int>(need.necessity) + static_cast<int>(need.is_linked));
  }
  survey.files.remember(key, note);
  return needs;
}

std::optional<std::string> find_in_site(Survey& survey, const std::string& site,
                                        const std::string& name) {
  for (const Distribution& wheel : survey.distributions(site)) {
    for (const RecordRow& row : parse_record(wheel.read("RECORD"), name)) {
      std::string path = absolute_path(site, row.path);
      if (base_name(path) == name && survey.root().exists(path)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

Needs needs_of_file(Survey& survey, const std::string& path, Hints& hints) {
  const Elf& elf = survey.files.object(path).elf;
  const bool is_program = elf.is_program || !elf.interpreter.empty();
  Loader loader(survey, is_program ? path : survey.program);
  loader.skips = is_shared_cuda_name;
  if (is_program) {
    loader.start();
  } else {
    loader.open(path);
  }
  Needs needs;
  for (size_t index = is_program ? 0 : 1; index < loader.all().size(); ++index) {
    const Loaded& loaded = loader[index];
    // The C library's own strings name nothing of CUDA's.
    if (!loaded.is_good() || loaded.name.starts_with("libc.so") || loaded.name.starts_with("ld-"))
      continue;
    const size_t before = needs.size();
    add_needs_of(survey, loaded.found.path, Necessity::required, needs);
    if (needs.size() == before) continue;
    for (const Candidate& step : loader.search_path(index)) {
      if (step.rule == SearchStep::rpath || step.rule == SearchStep::runpath) {
        hints.searched.push_back(survey.tidy(step.path));
      }
    }
  }
  if (is_shared_cuda_name(elf.soname)) needs.push_back({elf.soname});
  return needs;
}

Needs needs_of_sites(Survey& survey, const Strings& sites, Hints& hints) {
  Needs needs;
  for (const std::string& site : sites) {
    for (Need& need : needs_of_site(survey, site)) {
      if (!need.name.empty()) {
        needs.push_back(std::move(need));
      } else if (!holds(hints.bundled, parent_of(need.asker))) {
        hints.bundled.push_back(parent_of(need.asker));
      }
    }
  }
  return needs;
}

std::string program_behind(Survey& survey, const std::string& path) {
  const std::string start = survey.root().read(path, 512);
  std::string_view line = split(start, '\n')[0];
  if (!eat_prefix(line, "#!")) return path;
  // pip writes `#!/bin/sh` and then `'''exec' /the/python` when that path is long or has spaces.
  if (const size_t at = start.find("'''exec' "); at != std::string::npos) {
    for (const char* name : {"/python", "/python3"}) {
      std::string beside = parent_of(path) + name;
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

Needs needs_of_target(Survey& survey, Hints& hints) {
  const std::string path = program_behind(survey, hints.target);
  const ElfFile& object = survey.files.object(path);
  if (is_python_name(path) || object.error == EISDIR) {
    Strings sites = sites_of(survey.files, environment_holding(survey.root(), path).value_or(path));
    if (sites.empty() && object.error == EISDIR) sites = {path};
    hints.sites.insert(hints.sites.begin(), sites.begin(), sites.end());
    return needs_of_sites(survey, sites, hints);
  }
  if (!object.elf.is_good() || object.elf.is_foreign_to(survey.machine)) {
    throw Error(ErrorKind::usage, strf("{} {}", path, object.defect()),
                "name a program or library for this machine");
  }
  return needs_of_file(survey, path, hints);
}

Majors majors_of(const Needs& needs) {
  Majors majors;
  for (const Need& need : needs) {
    if (need.necessity != Necessity::required) continue;
    majors = majors & LibraryName::parse(need.name).value().majors();
  }
  return majors;
}

std::vector<Needs> split_by_major(const Needs& needs) {
  std::map<std::string, Needs> by_asker;
  for (const Need& need : needs) by_asker[need.asker].push_back(need);
  std::vector<Needs> groups;
  for (const auto& [asker, own] : by_asker) {
    const Majors majors = majors_of(own);
    const auto fits = [&](const Needs& group) { return !(majors_of(group) & majors).is_empty(); };
    const auto found = std::find_if(groups.begin(), groups.end(), fits);
    Needs& group = found != groups.end() ? *found : groups.emplace_back();
    group.insert(group.end(), own.begin(), own.end());
  }
  return groups;
}

std::optional<std::string> find_target(Survey& survey, const std::string& target,
                                       const Hints& hints) {
  Strings paths{absolute_path(survey.working_folder, target)};
  if (!contains(target, "/")) {
    const std::string beside = parent_of(survey.root().real(survey.program).value_or("/"));
    paths = {absolute_path(beside, target), absolute_path(parent_of(beside), "lib/" + target)};
  }
  for (const std::string& path : paths) {
    if (survey.root().exists(path)) return path;
  }
  if (contains(target, "/") || target.empty()) return std::nullopt;
  const Strings sites = python_sites(survey, hints);
  for (const std::string& site : sites) {
    if (auto path = find_in_site(survey, site, target)) return path;
  }
  for (const std::string& site : sites) {
    for (std::string& path : shared_objects_in(survey.files, site)) {
      if (base_name(path) == target) return std::move(path);
    }
  }
  return std::nullopt;
}

}  // namespace curig
