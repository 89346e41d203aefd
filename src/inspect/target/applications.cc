// The programs of an application's folder or of a conda environment, each in a process of its own.
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"

#include "catalog/frameworks.h"
#include "inspect/loader/plugins.h"
#include "inspect/machine/conda.h"
#include "inspect/machine/opened.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

// Links to folders are not followed. Past these limits, the folder is no one application.
void add_files_below(const Root& root, const std::string& folder, int depth, Strings& paths) {
  constexpr size_t kMostFiles = 50'000;
  for (const Root::Item& item : root.items(folder).value_or(std::vector<Root::Item>())) {
    const std::string path = absolute_path(folder, item.name);
    if (paths.size() >= kMostFiles || item.name.starts_with('.')) continue;
    if (!item.is_folder) paths.push_back(path);
    if (item.is_folder && depth > 0) add_files_below(root, path, depth - 1, paths);
  }
}

bool is_a_program(const Diagnosis& d, const std::string& path) {
  if (is_shared_object_name(base_name(path)) || d.survey.root().access_error(path, X_OK) != 0)
    return false;
  const Elf& elf = d.files.object(path).elf;
  return elf.is_good() && !elf.is_foreign_to(d.survey.machine) && !elf.interpreter.empty() &&
         !is_python_name(path);
}

bool leads_to_cuda(const Diagnosis& d, const Process& process) {
  return std::ranges::any_of(process.loader->all(), [&](const Loaded& one) {
    return one.library || (one.is_good() && !one.is_glibc() && uses_cuda(d.survey, one.found.path));
  });
}

Process started(const Diagnosis& d, const std::string& path, const Loader::Override& fallback) {
  Process process{std::make_shared<Loader>(d.survey, path)};
  process.loader->fallback = fallback;
  process.loader->start();
  add_plugins(d, process);
  return process;
}

// `fallback` stands for what a start script puts on the path. The library that would lead to CUDA
// may be one that only `shipped` finds.
void add_program(Diagnosis& d, const std::string& path, const Loader::Override& fallback,
                 const Loader::Override& shipped = nullptr) {
  Process process = started(d, path, fallback);
  if (!leads_to_cuda(d, process) && !(shipped && leads_to_cuda(d, started(d, path, shipped))))
    return;
  follow_names(d, process);
  settle(d, process);
  d.processes.push_back(std::move(process));
}

// No program shows a way to CUDA, so it opens one of these. Their host has loaded its own libraries
// by then, which `fallback` stands for. Of several, some may be for other machines.
void add_libraries(Diagnosis& d, const Strings& paths, const Loader::Override& fallback) {
  std::vector<Process> plugins;
  std::set<const ElfFile*> seen;
  for (const std::string& path : paths) {
    if (LibraryName::parse(path) || !d.files.object(path).is_library_for(d.survey.machine) ||
        !seen.insert(&d.files.object(path)).second || !uses_cuda(d.survey, path))
      continue;
    Process& process = plugins.emplace_back(start_process(d));
    process.loader->fallback = fallback;
    process.loader->start();
    open_root(process, path);
  }
  const auto loads = [](const Process& one) {
    const auto files = one.loader->closure_of(one.root);
    return std::ranges::all_of(files, [&](size_t at) {
      return (*one.loader)[at].is_good() || is_given((*one.loader)[at].name);
    });
  };
  const bool has_one_that_loads = std::ranges::any_of(plugins, loads);
  for (Process& process : plugins) {
    if (has_one_that_loads && !loads(process)) process.uses[0].necessity = Necessity::usual;
    follow_names(d, process);
    settle(d, process);
    d.processes.push_back(std::move(process));
  }
}

Strings libraries_of_gpu_packages(const Diagnosis& d) {
  Strings paths;
  for (const auto& [package, record, is_nvidias] : conda_gpu_packages(d.survey, d.subject.path)) {
    if (is_nvidias) continue;
    for (const std::string& file : record.files) {
      if (!is_shared_object_name(base_name(file)) || has_any(file, "site-packages/|/stubs/"))
        continue;
      if (auto real = d.survey.root().real(absolute_path(d.subject.path, file)))
        paths.push_back(std::move(*real));
    }
  }
  return paths;
}

}  // namespace

void load_conda_programs(Diagnosis& d) {
  // NVIDIA's own tools need much that no user's program does.
  constexpr std::string_view kTools = "nv* cuda* ncu* nsys* compute-sanitizer cuobjdump __*";
  // GROMACS has a script in bin/, and a build for each CPU in a folder such as bin.AVX2_256.
  Strings paths;
  for (const std::string& folder : d.files.children(d.subject.path, "bin"))
    add_files_below(d.survey.root(), folder, 0, paths);
  std::set<const ElfFile*> seen;
  for (const std::string& path : paths) {
    if (!matches_any(kTools, base_name(path)) && is_a_program(d, path) &&
        seen.insert(&d.files.object(path)).second)
      add_program(d, d.survey.root().real(path).value_or(path), nullptr);
  }
  if (d.processes.empty()) add_libraries(d, libraries_of_gpu_packages(d), nullptr);
}

void load_application(Diagnosis& d) {
  const Strings& names = d.files.names(d.subject.path);
  const auto is_toolkits = [&](const std::string& name) {
    return matches_any("curig.manifest nvvm targets", name);
  };
  if (std::ranges::any_of(names, is_toolkits)) return;
  Strings paths;
  add_files_below(d.survey.root(), d.subject.path, 8, paths);
  auto by_name = std::make_shared<std::map<std::string, std::string, std::less<>>>();
  bool has_start_script = false;
  for (const std::string& path : paths) {
    if ((is_shared_object_name(base_name(path)) || path.ends_with(".node")) &&
        !contains(path, "/stubs/"))
      by_name->emplace(base_name(path), path);
    const std::string folder = parent_of(path);
    if (LibraryName::parse(path) && !holds(d.hints.dirs, folder)) d.hints.dirs.push_back(folder);
    if ((folder != d.subject.path && folder != d.subject.path + "/bin") ||
        d.survey.root().access_error(path, X_OK) != 0)
      continue;
    const std::string start = d.survey.root().read(path, 65536);
    has_start_script =
        has_start_script || ((start.starts_with("#!") || base_name(path) == "AppRun") &&
                             contains(start, "LD_LIBRARY_PATH"));
  }
  const Loader::Override from_the_folder = [by_name](const std::string& name) {
    const auto found = by_name->find(name);
    return found != by_name->end() ? std::optional(found->second) : std::nullopt;
  };

  std::set<const ElfFile*> seen;
  for (const std::string& path : paths) {
    if (is_a_program(d, path) && seen.insert(&d.files.object(path)).second)
      has_start_script ? add_program(d, path, from_the_folder)
                       : add_program(d, path, nullptr, from_the_folder);
  }
  if (!d.processes.empty()) return;

  Strings libraries;
  for (const auto& [name, path] : *by_name) libraries.push_back(path);
  add_libraries(d, libraries, [=](const std::string& needed) {
    return has_start_script || !LibraryName::parse(needed) ? from_the_folder(needed) : std::nullopt;
  });
}

}  // namespace curig
