// Loads the subject in the model: first what is linked, then what each object opens by name.
#include <algorithm>

#include "base/rel_path.h"
#include "doctor/subject.h"

namespace curig {
namespace {

// cuDNN asks for a part by its own full version first, then by its minor, along the whole path.
std::string name_cudnn_finds(Exam& exam, Loader& loader, size_t from, const std::string& name) {
  const auto own = cuda_name_of(loader[from]);
  const auto& version = exam.version_of(loader[from]);
  if (!name.starts_with("libcudnn_") || !own || own->generation() != 9 || !version) return name;
  for (std::string longer : {strf("{}.{}.{}", name, version->part(1), version->part(2)),
                             strf("{}.{}", name, version->part(1))}) {
    if (!loader.candidates(longer, from).empty()) return longer;
  }
  return name;
}

void follow_names(Exam& exam, Process& process) {
  Loader& loader = *process.loader;
  Majors majors;
  for (const Loaded& loaded : loader.all()) {
    if (const auto name = LibraryName::parse(loaded.name)) majors = majors & name->majors();
  }
  for (size_t from = 0; from < loader.all().size(); ++from) {
    const Loaded& asker = loader[from];
    for (size_t i = 0; i < asker.needs.size(); ++i) {
      process.uses.push_back(
          {&loader, from, asker.needs[i], asker.object->elf.needed[i], Necessity::required, true});
    }
    if (!asker.is_good()) continue;
    for (const auto& [listed, necessity] : opened_by(exam.survey, exam.path_of(asker))) {
      // Code that can use either of two majors names both.
      const bool is_other_major = (majors & LibraryName::parse(listed).value().majors()).is_empty();
      if (is_other_major && necessity == Necessity::optional && !majors.is_empty()) continue;
      const std::string name = name_cudnn_finds(exam, loader, from, listed);
      process.uses.push_back({&loader, from, loader.open(name, from), name, necessity, false});
    }
  }
}

Process start_process(Exam& exam) {
  Process process{std::make_unique<Loader>(exam.survey, exam.survey.program)};
  if (const std::string& folder = exam.assumptions.enforced_folder; !folder.empty()) {
    process.loader->first = [&folder](const std::string& name) {
      return absolute_path(folder, name);
    };
  }
  return process;
}

void open_root(Process& process, const std::string& path) {
  process.root = process.loader->open(path);
  process.uses.push_back(
      {process.loader.get(), Loader::kProgram, process.root, path, Necessity::required, false});
}

std::string_view top_folder(const std::string& path, const Strings& sites) {
  for (const std::string& site : sites) {
    if (is_under(path, site)) return split(std::string_view(path).substr(site.size() + 1), '/')[0];
  }
  return "";
}

// The shared objects of a Python environment, and how its packages help the loader.
class Packages {
 public:
  explicit Packages(Exam& exam) : exam_(exam), survey_(exam.survey) {
    for (const std::string& site : exam.subject.sites) {
      for (std::string& path : shared_objects_in(exam.files, site)) {
        const auto name = LibraryName::parse(path);
        if (name && !name->renamed) {
          if (!holds(exam.hints.bundled, parent_of(path)))
            exam.hints.bundled.push_back(parent_of(path));
        } else {
          shipped_.emplace(base_name(path), path);
          objects_.push_back(std::move(path));
        }
      }
      for (std::string& folder : wheel_folders(exam.files, site))
        wheel_folders_.push_back(std::move(folder));
    }
  }

  // Those that reach CUDA, in an order that leaves a library until after what loads it.
  Strings roots() {
    exam_.cuda_objects = cuda_objects_in(survey_, objects_);
    Strings reaching = exam_.cuda_objects;
    std::set<std::string_view> needed;
    for (size_t i = 0; i < reaching.size(); ++i) {
      const std::string name(base_name(reaching[i]));
      for (const std::string& path : objects_) {
        if (!holds(exam_.files.object(path).elf.needed, name)) continue;
        needed.insert(shipped_.find(name)->first);
        if (!holds(reaching, path)) reaching.push_back(path);
      }
    }
    for (const std::string& path : objects_) {  // a broken file cannot say what it needs
      const ElfFile& object = exam_.files.object(path);
      if (!object.elf.is_good() && !object.is_absent() && framework_of(path) != nullptr)
        reaching.push_back(path);
    }
    const auto rank = [&](const std::string& path) {
      return std::pair(!is_core_object(survey_, path), needed.contains(base_name(path)));
    };
    std::stable_sort(reaching.begin(), reaching.end(),
                     [&](auto& a, auto& b) { return rank(a) < rank(b); });
    return reaching;
  }

  Process load(const std::string& root) {
    Process process = start_process(exam_);
    Loader& loader = *process.loader;
    loader.start();
    // An extension of torch is imported after torch, and counts on what that has loaded.
    Strings earlier;
    for (const std::string& name : exam_.files.object(root).elf.needed) {
      const auto other = shipped_.find(name);
      const Strings& sites = exam_.subject.sites;
      if (other != shipped_.end() && framework_of(other->second) != nullptr &&
          top_folder(other->second, sites) != top_folder(root, sites) &&
          framework_of(other->second) != framework_of(root)) {
        earlier.push_back(other->second);
      }
    }
    const std::string& leader = earlier.empty() ? root : earlier[0];
    const Framework* framework = framework_of(leader);
    const bool falls_back = framework != nullptr && framework->falls_back_on_wheels;
    if (loads_wheels_first(leader)) {
      loader.first = [this](const std::string& name) {
        return name.starts_with("libcudnn_") ? std::nullopt : in_wheels(name);
      };
    }
    loader.fallback = [this, falls_back](const std::string& name) -> std::optional<std::string> {
      if (const auto other = shipped_.find(name); other != shipped_.end()) return other->second;
      return falls_back && !name.starts_with("libcudnn_") ? in_wheels(name) : std::nullopt;
    };
    for (const std::string& path : earlier) loader.open(path);
    open_root(process, root);
    follow_names(exam_, process);
    loader.first = loader.fallback = nullptr;
    return process;
  }

 private:
  std::optional<std::string> in_wheels(const std::string& name) {
    for (const std::string& folder : wheel_folders_) {
      if (holds(exam_.files.names(folder), name)) return absolute_path(folder, name);
    }
    return std::nullopt;
  }

  bool loads_wheels_first(const std::string& path) {
    const Framework* framework = framework_of(path);
    if (framework != nullptr && !framework->loads_wheels_first.empty()) {
      for (std::string folder = parent_of(path); framework_of(folder) != nullptr;
           folder = parent_of(folder)) {
        if (contains(survey_.root().read(folder + "/__init__.py"), framework->loads_wheels_first))
          return true;
      }
    }
    // NVIDIA's own finder prefers the wheels too.
    const Distribution* wheel = exam_.owner_of(path);
    const auto is_finder = [](const Requirement& one) { return one.project == "cuda-pathfinder"; };
    return wheel != nullptr &&
           std::any_of(wheel->requirements().begin(), wheel->requirements().end(), is_finder);
  }

  Exam& exam_;
  Survey& survey_;
  Strings objects_;
  Strings wheel_folders_;
  std::map<std::string, std::string, std::less<>> shipped_;
};

bool can_load(const Process& process) {
  return std::all_of(process.uses.begin(), process.uses.end(), [](const Use& use) {
    const auto name = LibraryName::parse(use.name);
    return use.answer().is_good() || use.necessity != Necessity::required ||
           (name && name->is_driver());
  });
}

void load_environment(Exam& exam) {
  Packages packages(exam);
  std::set<const ElfFile*> covered;
  for (const std::string& root : packages.roots()) {
    if (covered.contains(&exam.files.object(root))) continue;
    Process process = packages.load(root);
    if (!is_core_object(exam.survey, root) && !can_load(process)) continue;
    for (const Loaded& loaded : process.loader->all()) covered.insert(loaded.object);
    exam.processes.push_back(std::move(process));
  }
}

// As `curig env` sets it up. Each family's front library stands for it.
void load_prefix(Exam& exam) {
  Strings folders;
  for (const Place& place : places_at(exam.survey, exam.subject.path, "")) {
    for (const std::string& folder : place.folders) {
      if (!copies_in(exam.files, {folder}).empty()) folders.push_back(folder);
    }
  }
  std::string& path = exam.survey.environment["LD_LIBRARY_PATH"];
  path = join(folders, ":") + (path.empty() || folders.empty() ? "" : ":") + path;
  std::set<const ElfFile*> seen;
  for (const Copy& copy : copies_in(exam.files, folders)) {
    const ElfFile& object = exam.files.object(copy.path);
    const bool is_by_soname = object.elf.is_good() ? object.elf.soname == base_name(copy.path)
                                                   : !copy.name.suffix.empty();
    if (copy.name.is_driver() || copy.name.is_companion ||
        copy.name.stem.starts_with("libcudnn_") || !is_by_soname || !seen.insert(&object).second) {
      continue;
    }
    if (object.elf.is_good() && seen.size() == 1) exam.survey.machine = object.elf.machine;
    Process process = start_process(exam);
    process.loader->start();
    open_root(process, std::string(base_name(copy.path)));
    follow_names(exam, process);
    exam.processes.push_back(std::move(process));
  }
}

Process load_program(Exam& exam) {
  Process process = start_process(exam);
  Loader& loader = *process.loader;
  loader.adopt(exam.survey.loaded);
  loader.start();
  for (size_t index = 1; index < loader.all().size(); ++index) {
    const SearchStep rule = loader[index].found.rule;
    if (rule != SearchStep::loaded && rule != SearchStep::preload) continue;
    process.uses.push_back({&loader, Loader::kProgram, index, loader[index].name,
                            rule == SearchStep::loaded ? Necessity::required : Necessity::optional,
                            false});
  }
  follow_names(exam, process);
  if (exam.subject.kind == Subject::Kind::process) {  // it is running, so it had all that it links
    std::erase_if(process.uses, [](const Use& use) {
      return use.is_linked && use.answer().found.rule != SearchStep::loaded;
    });
  }
  return process;
}

}  // namespace

void load_subject(Exam& exam) {
  const Subject& subject = exam.subject;
  exam.hints.target = subject.path;
  exam.hints.sites = subject.sites;
  if (subject.kind == Subject::Kind::library)
    exam.processes.push_back(Packages(exam).load(subject.path));
  if (subject.kind == Subject::Kind::environment) load_environment(exam);
  if (subject.kind == Subject::Kind::prefix) load_prefix(exam);
  if (exam.processes.empty()) exam.processes.push_back(load_program(exam));

  std::set<std::tuple<const ElfFile*, std::string, const ElfFile*, Necessity>> seen;
  for (const Process& process : exam.processes) {
    for (const Use& use : process.uses) {
      if (seen.emplace(use.asker().object, use.name, use.answer().object, use.necessity).second) {
        exam.uses.push_back(use);
      }
    }
  }
}

}  // namespace curig
