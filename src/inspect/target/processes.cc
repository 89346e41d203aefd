#include "inspect/target/processes.h"

#include <algorithm>
#include <utility>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/loader/plugins.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

// The names that will be tried for one that is listed, in order.
Strings spellings_of(const Diagnosis& d, const Loaded& asker, const Opened& opened) {
  const std::string& listed = opened.name;
  const LibraryName& name = opened.library;
  Strings names{listed};
  if (opened.has_endings) {
    for (uint64_t major = kNewestKnownCuda; major >= kOldestCuda; --major) {
      if (auto soname = soname_in(name.stem, major)) names.push_back(std::move(*soname));
    }
  }
  // cuDNN 9 asks for a part by its own full version first, then by its minor, along the whole path.
  const auto own = cuda_name_of(asker);
  if (name.is_part() && own && own->generation() == 9) {
    if (const auto& version = d.version_of(asker)) {
      names = {strf("{}.{}.{}", listed, version->part(1), version->part(2)),
               strf("{}.{}", listed, version->part(1)), listed};
    }
  }
  return names;
}

void open_name(const Diagnosis& d, Process& process, size_t from, const Opened& opened) {
  Loader& loader = *process.loader;
  const Strings names = loader.skips ? Strings() : spellings_of(d, loader[from], opened);
  const auto found =
      names.size() <= 1 ? names.end() : std::find_if(names.begin(), names.end(), [&](auto& name) {
        return loader.find(name) || !loader.candidates(name, from).empty();
      });
  const std::string& name = found != names.end() ? *found : opened.name;
  const size_t to = loader.open(name, from);
  Necessity necessity = opened.necessity;
  // A program that names a library will use it if it is there. A Python package may well not.
  if (!cuda_name_of(loader[from]) && loader[to].object != nullptr && !is_given(name))
    necessity =
        std::max(necessity, process.package == nullptr ? Necessity::required : Necessity::usual);
  // cuDNN takes any copy of a part that it names, even of a part that its own release lacks.
  if (loader[to].object != nullptr && opened.library.is_part() && cuda_name_of(loader[from]))
    necessity = Necessity::required;
  process.uses.push_back({&loader, from, to, name, necessity, false, process.package});
}

// As cuDNN 8.5 to 8.7 load their part for convolutions, it tries some names with no version. With
// glibc 2.34 or later, the front library takes a failure of the last for the part's own, and
// aborts. So torch opens that part itself first.
std::optional<std::string> plain_name_for_cudnn(const Diagnosis& d, const Process& process,
                                                size_t part) {
  Loader& loader = *process.loader;
  const auto& version = d.version_of(loader[part]);
  const auto comes_first = [&](const Use& use) {
    return use.to == part && !cuda_name_of(use.asker());
  };
  const auto libcs = loader.candidates("libc.so.6", Loader::kProgram);
  const auto is_2_34 = [](const auto& entry) { return entry.second == "GLIBC_2.34"; };
  if (!version || version->part(1) < 5 || version->part(1) > 7 ||
      std::ranges::any_of(process.uses, comes_first) ||
      (!libcs.empty() &&
       std::ranges::none_of(d.files.versions(d.files.object(libcs[0].path)), is_2_34)))
    return std::nullopt;
  return version->part(1) == 7 ? "libnvrtc.so" : "libcuda.so";
}

// TensorRT opens a file that is named for its exact release, once it is asked to build an engine.
void open_builder_resource(const Diagnosis& d, Process& process, size_t from) {
  Loader& loader = *process.loader;
  const auto builds = [&](const Loaded& one) {
    return one.is_good() && std::ranges::count(d.files.imports(*one.object),
                                               "createInferBuilder_INTERNAL", &Import::name) > 0;
  };
  const std::string real = d.survey.root().real(loader[from].found.path).value_or("");
  const Strings files = d.files.children(parent_of(real), "libnvinfer_builder_resource.so.");
  // A wheel's Python may have a way to it that no run path shows.
  if (files.size() != 1 || (process.package != nullptr &&
                            loader.candidates(std::string(base_name(files[0])), from).empty()))
    return;
  const bool is_needed = std::ranges::any_of(loader.all(), builds);
  open_name(d, process, from,
            {std::string(base_name(files[0])), is_needed ? Necessity::required : Necessity::usual});
}

// As `curig env` sets it up. Each family's front library stands for it.
void load_prefix(Diagnosis& d) {
  Strings folders;
  for (const Place& place : places_at(d.survey, d.subject.path, "")) {
    for (const std::string& folder : place.folders) {
      if (!copies_in(d.files, {folder}).empty()) folders.push_back(folder);
    }
  }
  std::set<const ElfFile*> seen;
  for (const Copy& copy : copies_in(d.files, folders)) {
    const ElfFile& object = d.files.object(copy.path);
    const bool is_by_soname = object.elf.is_good() ? object.elf.soname == base_name(copy.path)
                                                   : !copy.name.suffix.empty();
    if (copy.name.is_driver() || copy.name.is_companion || copy.name.is_part() || !is_by_soname ||
        !seen.insert(&object).second) {
      continue;
    }
    Process process = start_process(d);
    if (!folders.empty()) process.loader->prepend_to_library_path(folders);
    process.loader->start();
    open_root(process, std::string(base_name(copy.path)));
    follow_names(d, process);
    settle(d, process);
    d.processes.push_back(std::move(process));
  }
}

// Nothing is installed yet, so each CUDA major of its wheels stands for a process.
void load_lock(Diagnosis& d) {
  std::set<CudaMajor> majors;
  for (const auto& [project, version] : d.subject.releases) {
    if (const CudaMajor major = cuda_major_of_wheel(project, version)) majors.insert(major);
  }
  if (majors.empty()) majors.emplace();
  for (const CudaMajor major : majors) d.processes.emplace_back(start_process(d)).cuda = major;
}

void load_program(Diagnosis& d) {
  const Subject::Kind kind = d.subject.kind;
  Process process = start_process(d);
  process.loader->adopt(d.survey.loaded);
  start_program(process);
  if (kind == Subject::Kind::library) open_root(process, d.subject.path);
  if (kind == Subject::Kind::library || kind == Subject::Kind::program)
    d.hosts_without_cuda = add_plugins(d, process).without_cuda;
  follow_names(d, process);
  if (kind == Subject::Kind::process) {  // it is running, so it had all that it links
    std::erase_if(process.uses, [](const Use& use) {
      return use.is_linked && use.answer().found.rule != SearchStep::loaded;
    });
  }
  settle(d, process);
  d.processes.push_back(std::move(process));
}

// A message has shown that an optional part is used, so what that lacks is a fault.
void heed_failed_names(Diagnosis& d) {
  const auto has_failed = [&](const Use& use) {
    return holds(d.assumptions.failed_names, use.name) && use.matters() && !use.answer().is_good();
  };
  for (Process process : d.optional_processes) {
    std::erase_if(process.uses, std::not_fn(has_failed));
    if (process.uses.empty()) continue;
    d.processes.push_back(std::move(process));
    d.judges_optional_parts = true;
  }
}

}  // namespace

bool is_given(const std::string& name) {
  const auto library = LibraryName::parse(name);
  return library ? library->is_driver()
                 : name.starts_with("libpython") || driver_part_named(name) != nullptr;
}

Process start_process(const Diagnosis& d) {
  Process process{std::make_shared<Loader>(d.survey, d.survey.program)};
  if (const std::string& folder = d.subject.enforced_folder; !folder.empty())
    process.loader->first = [folder, &root = d.survey.root()](const std::string& name) {
      return root.real(absolute_path(folder, name));
    };
  return process;
}

void start_program(Process& process) {
  Loader& loader = *process.loader;
  loader.start();
  for (size_t index = 1; index < loader.all().size(); ++index) {
    const SearchStep rule = loader[index].found.rule;
    if (rule != SearchStep::loaded && rule != SearchStep::preload) continue;
    process.uses.push_back(
        {&loader, Loader::kProgram, index, loader[index].name, Necessity::required, false});
    if (rule == SearchStep::loaded) process.proven.insert(index);
  }
}

Plugins add_plugins(const Diagnosis& d, Process& process) {
  const auto& stated = d.assumptions.driver ? d.assumptions.driver : d.machine.module_version;
  const auto newest = stated ? cuda_of_driver(*stated) : std::nullopt;
  Plugins plugins = open_plugins(d.survey, *process.loader, newest ? newest->part(0) : 0);
  for (const auto& [from, to, name, necessity, host] : plugins.opened)
    process.uses.push_back({process.loader.get(), from, to, name, necessity, false});
  return plugins;
}

size_t open_root(Process& process, const std::string& name, Necessity necessity) {
  const size_t index = process.loader->open(name);
  if (process.root == Loader::kProgram) process.root = index;
  process.uses.push_back(
      {process.loader.get(), Loader::kProgram, index, name, necessity, false, process.package});
  return index;
}

void follow_names(const Diagnosis& d, Process& process) {
  Loader& loader = *process.loader;
  Majors majors;
  for (const Loaded& loaded : loader.all()) {
    if (const auto name = loaded.library) majors = majors & name->majors();
  }
  for (size_t from = process.first_own; from < loader.all().size(); ++from) {
    const Loaded& asker = loader[from];
    for (size_t i = 0; i < asker.needs.size(); ++i) {
      process.uses.push_back({&loader, from, asker.needs[i], asker.object->elf.needed[i],
                              Necessity::required, true, process.package});
    }
    if (!asker.is_good() || asker.is_glibc()) continue;
    for (const Opened& opened : d.survey.opened_by(d.path_of(asker))) {
      // Code that can use either of two majors names both.
      const bool is_other_major = (majors & opened.library.majors()).is_empty();
      if (!is_other_major || opened.necessity != Necessity::optional || majors.is_empty())
        open_name(d, process, from, opened);
    }
    const std::string stem = asker.library && !asker.library->renamed ? asker.library->stem : "";
    if (stem == "libnvinfer") open_builder_resource(d, process, from);
    if (const auto name =
            stem == "libcudnn_cnn_infer" ? plain_name_for_cudnn(d, process, from) : std::nullopt)
      open_name(d, process, from, {*name, Necessity::required});
  }
}

std::vector<Necessity> weigh_uses(Process& process) {
  std::vector<Necessity> levels(process.loader->all().size(), Necessity::optional);
  std::fill_n(levels.begin(), std::max<size_t>(process.first_own, 1), Necessity::required);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Use& use : process.uses) {
      const Necessity level = std::min(levels[use.from], use.necessity);
      has_changed = has_changed || level > levels[use.to];
      levels[use.to] = std::max(levels[use.to], level);
    }
  }
  for (Use& use : process.uses) use.necessity = std::min(use.necessity, levels[use.from]);
  return levels;
}

void settle(const Diagnosis& d, Process& process) {
  const std::vector<Necessity> levels = weigh_uses(process);
  CudaMajor found;
  for (const Use& use : process.uses) {
    const auto& name = use.library;
    if (!name || use.necessity != Necessity::required) continue;
    if (!cuda_name_of(use.asker())) process.cuda = std::max(process.cuda, name->majors().only());
    if (use.answer().is_good())
      found = std::max(found, d.survey.identify(use.answer().found.path).cuda);
  }
  for (const size_t index : process.own_files()) {
    const Loaded& loaded = (*process.loader)[index];
    if (!cuda_name_of(loaded) && !loaded.is_glibc() && levels[index] == Necessity::required)
      process.cuda = std::max(process.cuda, cuda_major_of_file(d.survey, d.path_of(loaded)));
  }
  process.is_cuda_guessed = !process.cuda;
  if (process.is_cuda_guessed) process.cuda = found;
}

void load_subject(Diagnosis& d) {
  if (d.python) load_packages(d);
  if (d.subject.kind == Subject::Kind::lock) return load_lock(d);
  const bool is_conda =
      !d.subject.path.empty() && d.survey.root().exists(d.subject.path + "/conda-meta");
  if (is_conda && !d.subject.imports) load_conda_programs(d);
  if (!is_conda && d.subject.kind == Subject::Kind::prefix) load_application(d);
  if (d.subject.kind == Subject::Kind::prefix && d.processes.empty()) load_prefix(d);
  if (d.processes.empty()) load_program(d);
  heed_failed_names(d);
}

}  // namespace curig
