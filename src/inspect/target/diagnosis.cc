#include "inspect/target/diagnosis.h"

#include <algorithm>

#include "base/rel_path.h"
#include "inspect/loader/programs.h"
#include "inspect/machine/identity.h"

namespace curig {

std::optional<LibraryName> cuda_name_of(const Loaded& loaded) {
  auto name =
      loaded.object != nullptr ? LibraryName::parse(loaded.object->elf.soname) : std::nullopt;
  return name ? name : loaded.library;
}

std::vector<const PythonPackage*> leaders_of(const PythonPackage* package) {
  return package != nullptr ? package->leaders : std::vector<const PythonPackage*>();
}

std::vector<size_t> Process::own_files() const {
  std::set<size_t> found;
  if (package == nullptr && (*loader)[Loader::kProgram].is_good()) found.insert(Loader::kProgram);
  for (const Use& use : uses) {
    if (use.matters() && use.answer().is_good() && use.to >= first_own &&
        !borrowed.contains(use.to))
      found.insert(use.to);
  }
  return {found.begin(), found.end()};
}

std::vector<const Loaded*> Process::libraries_of(std::string_view wanted) const {
  std::vector<const Loaded*> found;
  for (const Use& use : uses) {
    const Loaded& loaded = use.answer();
    const auto name = use.matters() && loaded.is_good() ? cuda_name_of(loaded) : std::nullopt;
    if (name && name->package == wanted && !holds(found, &loaded)) found.push_back(&loaded);
  }
  return found;
}

Diagnosis::Diagnosis(const Target& target) : Target(target), files(survey.files) {
  hints.target = subject.path;
  hints.sites = subject.sites;
  hints.dirs = subject.project_dirs;
  for (const std::string& site : subject.sites) {
    for (const Distribution& wheel : survey.distributions(site)) wheels_.push_back(&wheel);
  }
}

std::vector<const Use*> Diagnosis::uses() const {
  std::vector<const Use*> all;
  std::set<std::tuple<const ElfFile*, std::string_view, const ElfFile*, Necessity>> seen;
  for (const Process& process : processes) {
    for (const Use& use : process.uses) {
      if (seen.emplace(use.asker().object, use.name, use.answer().object, use.necessity).second)
        all.push_back(&use);
    }
  }
  return all;
}

CudaMajor Diagnosis::cuda_major() const {
  CudaMajor newest;
  for (const Process& process : processes) newest = std::max(newest, process.cuda);
  return newest;
}

std::vector<const PythonPackage*> Diagnosis::packages(PythonPackage::Use least) const {
  std::vector<const PythonPackage*> found;
  if (!python) return found;
  for (const PythonPackage& package : python->packages()) {
    if (package.use >= least) found.push_back(&package);
  }
  return found;
}

Severity Diagnosis::severity_for_one_gpu() const {
  const auto differs = [&](const Gpu& gpu) { return gpu.capability != driver.gpus[0].capability; };
  const bool has_another = std::any_of(driver.gpus.begin(), driver.gpus.end(), differs);
  return has_another && assumptions.gpus.empty() ? Severity::warning : Severity::error;
}

std::optional<CondaPackage> Diagnosis::conda_owner_of(const PythonPackage& package) const {
  // pip leaves conda's record behind when it installs over conda's package.
  if (package.files.empty() || subject.environment.empty() ||
      (!package.wheels.empty() && std::ranges::none_of(package.wheels, &Distribution::is_condas)))
    return std::nullopt;
  return conda_owner(survey, subject.environment, package.files[0]);
}

Finding Diagnosis::finding_for(const PythonPackage* package, Finding finding) const {
  const std::string name =
      package != nullptr ? package->name : std::string(base_name(subject.path));
  if (!name.empty()) finding.packages = {name};
  finding.about.push_back({Topic::Kind::package, name});
  advise_on_old_libraries(finding, name.empty() ? title_of(nullptr) : name);
  return finding;
}

Finding Diagnosis::finding_for(const Use& use, Finding finding) const {
  using enum Topic::Kind;
  finding.severity = std::max(finding.severity, use.severity());
  finding.about.insert(finding.about.end(), {{name, use.name}, {file, path_of(use.asker())}});
  if (use.answer().object != nullptr) finding.about.push_back({file, path_of(use.answer())});
  if (const auto library = use.library) {
    finding.about.push_back(library->is_driver() ? Topic{Topic::Kind::driver}
                                                 : Topic{family, std::string(library->package)});
  }
  if (driver_part_named(use.name) != nullptr) finding.about.push_back({Topic::Kind::driver});
  return finding_for(use.package, std::move(finding));
}

std::string Diagnosis::title_of(const PythonPackage* package) const {
  if (package != nullptr) return package->title();
  return subject.path.empty() ? "the program" : std::string(base_name(subject.path));
}

const std::optional<Version>& Diagnosis::version_of(const Loaded& loaded) const {
  return survey.identify(loaded.found.path).version;
}

std::string Diagnosis::describe(const std::string& path) const {
  const auto& version = survey.identify(path).version;
  return survey.tidy(path) + (version ? strf(" ({})", version->str()) : "");
}

std::string Diagnosis::describe(const Loaded& loaded) const {
  const auto& [path, rule, via] = loaded.found;
  std::string text = describe(path);
  if (rule == SearchStep::path) return text;
  if (rule == SearchStep::loaded) return text + ", which is already loaded";
  if (rule == SearchStep::package) return text + ", which its Python package loads";
  if (rule == SearchStep::default_folder) return text + ", found in a default folder";
  if (rule == SearchStep::library_path)
    return strf("{}, found by the LD_LIBRARY_PATH entry {}", text, via.empty() ? "\"\"" : via);
  const bool is_run_path = rule == SearchStep::rpath || rule == SearchStep::runpath;
  return strf("{}, found by {}{}", text, is_run_path ? strf("{}'s ", base_name(via)) : "",
              name_of(rule));
}

std::string Diagnosis::short_name(const Loaded& loaded) const {
  if (!loaded.name.empty()) return std::string(base_name(loaded.name));
  return subject.path.empty() ? "a program" : std::string(base_name(subject.path));
}

std::string Diagnosis::asker_name(const Use& use) const {
  return use.from == Loader::kProgram && use.package != nullptr ? use.package->title()
                                                                : short_name(use.asker());
}

std::string Diagnosis::asked(const Use& use) const {
  return strf("{} {} {}", asker_name(use), use.is_linked ? "needs" : "opens", use.name);
}

std::optional<Version> Diagnosis::tool_version(const std::string& path) const {
  for (const Distribution* wheel : wheels_) {
    if (wheel->nvidia_package() == kCompilerPackage && is_under(path, wheel->site) &&
        contains(wheel->read("RECORD"), path.substr(wheel->site.size() + 1))) {
      return wheel->version;
    }
  }
  const ElfFile& object = files.object(path);
  // Debian's is a script that starts the real one.
  const std::string behind = strf("/usr/lib/nvidia-cuda-toolkit/bin/{}", base_name(path));
  const bool is_debians = !object.elf.is_good() && dir_name(path) == "/usr/bin";
  if (auto version = compiler_version(files, is_debians ? files.object(behind) : object))
    return version;
  const std::string real = survey.root().real(path).value_or(path);
  std::string_view top = base_name(dir_name(dir_name(real)));
  return eat_prefix(top, "cuda-") ? Version::parse(top) : std::nullopt;
}

Strings Diagnosis::losing_copies(const Use& use) const {
  Strings paths;
  if (contains(use.name, "/")) return paths;
  for (const Candidate& candidate : use.candidates()) {
    const ElfFile& object = files.object(candidate.path);
    if (&object != use.answer().object && object.is_library_for(survey.machine))
      paths.push_back(survey.tidy(candidate.path));
  }
  return paths;
}

const std::vector<StrayFolder>& Diagnosis::stray_folders() const {
  if (!searches_->stray_folders)
    searches_->stray_folders = find_stray_folders(survey, subject.environment);
  return *searches_->stray_folders;
}

const std::vector<Copy>& Diagnosis::installed_copies() const {
  if (!searches_->installed) searches_->installed = find_copies({});
  return *searches_->installed;
}

const std::vector<Copy>& Diagnosis::copies() const {
  if (searches_->all) return *searches_->all;
  Strings folders;
  for (const StrayFolder& stray : stray_folders()) folders.push_back(stray.path);
  return searches_->all.emplace(find_copies(folders));
}

std::vector<Copy> Diagnosis::find_copies(const Strings& more) const {
  SearchOptions wider = hints;
  for (const Use* one : uses()) {
    const Use& use = *one;
    if (!use.library) continue;
    for (const Candidate& step : use.loader->search_path(use.from)) {
      if (step.rule != SearchStep::cache && !holds(wider.searched, step.path))
        wider.searched.push_back(step.path);
    }
  }
  for (std::string& folder : wider.searched) folder = survey.tidy(folder);
  add_new(wider.searched, more);
  for (const std::string& site : user_sites(survey)) {
    for (std::string& folder : wheel_folders(files, site))
      wider.searched.push_back(std::move(folder));
  }
  std::vector<Copy> all;
  for (const Place& place : find_places(survey, wider)) {
    for (Copy& copy : copies_in(files, place.folders)) {
      if (!copy.name.renamed) all.push_back(std::move(copy));
    }
  }
  return all;
}

const Distribution* Diagnosis::installed(std::string_view project) const {
  const auto found = std::find_if(wheels_.begin(), wheels_.end(),
                                  [&](auto* wheel) { return wheel->project == project; });
  return found != wheels_.end() ? *found : nullptr;
}

const Distribution* Diagnosis::wheel_of(const std::string& path) const {
  const std::string plain = survey.tidy(path);
  for (const Distribution* wheel : wheels()) {
    if (is_under(plain, wheel->site) &&
        wheel->row_of(plain.substr(wheel->site.size() + 1)) != nullptr)
      return wheel;
  }
  return survey.identify(path).wheel;
}

}  // namespace curig
