#include "doctor/exam.h"

#include <algorithm>

#include "base/rel_path.h"

namespace curig {

std::optional<LibraryName> cuda_name_of(const Loaded& loaded) {
  auto name =
      loaded.object != nullptr ? LibraryName::parse(loaded.object->elf.soname) : std::nullopt;
  return name ? name : LibraryName::parse(loaded.name);
}

std::vector<const Loaded*> Process::libraries_of(std::string_view package) const {
  std::vector<const Loaded*> found;
  for (const Loaded& loaded : loader->all()) {
    const auto name = loaded.is_good() ? cuda_name_of(loaded) : std::nullopt;
    if (name && name->package == package) found.push_back(&loaded);
  }
  return found;
}

void Exam::add(const std::string& cause, Finding finding) {
  if (causes_.emplace(finding.code, cause).second) findings.push_back(std::move(finding));
}

bool Exam::has(Code code) const {
  return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    return finding.code == code && finding.severity == Severity::error;
  });
}

bool Exam::has_error() const {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& one) { return one.severity == Severity::error; });
}

bool Exam::is_explained(const Use& use) const {
  const auto name = LibraryName::parse(use.name);
  return is_explained(use.name) || (name && is_explained(name->package)) ||
         is_explained(path_of(use.asker())) || is_explained(path_of(use.answer()));
}

const std::optional<Version>& Exam::version_of(const Loaded& loaded) {
  return survey.identify(loaded.found.path).version;
}

std::string Exam::describe(const std::string& path) {
  const auto& version = survey.identify(path).version;
  return survey.tidy(path) + (version ? strf(" ({})", version->str()) : "");
}

std::string Exam::describe(const Loaded& loaded) {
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

std::string Exam::short_name(const Loaded& loaded) const {
  if (!loaded.name.empty()) return std::string(base_name(loaded.name));
  return subject.path.empty() ? "a program" : std::string(base_name(subject.path));
}

const std::vector<Copy>& Exam::copies() {
  if (copies_) return *copies_;
  Hints wider = hints;
  for (const Use& use : uses) {
    if (!LibraryName::parse(use.name)) continue;
    for (const Candidate& step : use.loader->search_path(use.from)) {
      if (step.rule != SearchStep::cache && !holds(wider.searched, step.path))
        wider.searched.push_back(step.path);
    }
  }
  for (std::string& folder : wider.searched) folder = survey.tidy(folder);
  // Nothing is loaded from these, but people do put libraries there.
  for (std::string& folder : survey.folders_in("PATH")) wider.searched.push_back(std::move(folder));
  if (const auto home = survey.variable("HOME")) {
    for (const std::string& site : sites_of(files, absolute_path(*home, ".local"))) {
      for (std::string& folder : wheel_folders(files, site))
        wider.searched.push_back(std::move(folder));
    }
  }
  copies_.emplace();
  for (const Place& place : find_places(survey, wider)) {
    for (Copy& copy : copies_in(files, place.folders)) {
      if (!copy.name.renamed) copies_->push_back(std::move(copy));
    }
  }
  return *copies_;
}

const std::vector<const Distribution*>& Exam::wheels() {
  if (wheels_) return *wheels_;
  wheels_.emplace();
  for (const std::string& site : subject.sites) {
    for (const Distribution& wheel : survey.distributions(site)) wheels_->push_back(&wheel);
  }
  return *wheels_;
}

const Distribution* Exam::owner_of(const std::string& path) {
  const std::string plain = survey.tidy(path);
  for (const Distribution* wheel : wheels()) {
    if (is_under(plain, wheel->site) &&
        wheel->row_of(plain.substr(wheel->site.size() + 1)) != nullptr)
      return wheel;
  }
  return survey.identify(path).wheel;
}

uint64_t Exam::cuda_major(const Process& process) {
  uint64_t named = 0;
  uint64_t found = 0;
  for (const Use& use : process.uses) {
    const auto name = LibraryName::parse(use.name);
    if (!name || use.necessity != Necessity::required) continue;
    if (!cuda_name_of(use.asker())) named = std::max(named, name->majors().only());
    if (use.answer().is_good() && !is_explained(use))
      found = std::max(found, survey.identify(use.answer().found.path).cuda);
  }
  return named != 0 ? named : found;
}

uint64_t Exam::cuda_major() {
  uint64_t newest = 0;
  for (const Process& process : processes) newest = std::max(newest, cuda_major(process));
  return newest;
}

}  // namespace curig
