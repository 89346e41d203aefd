#include "doctor/subject.h"

#include <algorithm>

#include "base/rel_path.h"

namespace curig {
namespace {

using SubjectKind = Subject::Kind;

void join_environment(Survey& survey, const std::string& path, Subject& subject) {
  if (const auto top = environment_holding(survey.root(), path)) {
    subject.environment = *top;
    subject.sites = sites_of(survey.files, *top);
  }
  if (const auto site = site_holding(path);
      site && !holds(subject.sites, *site) &&
      (site->ends_with("-packages") || holds(survey.files.names(*site), "nvidia"))) {
    subject.sites.insert(subject.sites.begin(), *site);
  }
}

Subject environment_subject(Survey& survey, const std::string& path) {
  Subject subject{SubjectKind::environment, path};
  join_environment(survey, path, subject);
  if (subject.environment.empty() && subject.sites.empty()) {
    subject.environment = path;
    subject.sites = sites_of(survey.files, path);
    if (subject.sites.empty()) subject = {SubjectKind::environment, path, "", {path}};
  }
  for (const std::string& python :
       {path, subject.environment + "/bin/python", subject.environment + "/bin/python3"}) {
    if (survey.files.object(python).elf.is_good() && !subject.environment.empty()) {
      survey.program = python;
      break;
    }
  }
  return subject;
}

Subject folder_subject(Survey& survey, const std::string& path) {
  const Strings& names = survey.files.names(path);
  const auto is_dist = [](const std::string& name) { return name.ends_with(".dist-info"); };
  const bool is_python = holds(names, "pyvenv.cfg") || path.ends_with("-packages") ||
                         std::any_of(names.begin(), names.end(), is_dist) ||
                         !sites_of(survey.files, path).empty();
  return is_python ? environment_subject(survey, path) : Subject{SubjectKind::prefix, path};
}

Subject file_subject(Survey& survey, const std::string& named) {
  const std::string path = program_behind(survey, named);
  if (is_python_name(path)) return environment_subject(survey, path);
  const Elf& elf = survey.files.object(path).elf;
  if (elf.is_good() && !elf.is_64_bit) {
    throw Error(ErrorKind::usage, strf("{} is built for {}, and CUDA is only for 64-bit programs",
                                       path, elf.architecture()));
  }
  if (path != named) {
    throw Error(ErrorKind::usage,
                strf("{} is a script for {}, and what it starts cannot be told", named, path),
                "name the program that it starts, or use --pid while that runs");
  }
  const bool is_program =
      elf.is_good() && (elf.is_program || (!elf.interpreter.empty() && elf.soname.empty()));
  Subject subject{is_program ? SubjectKind::program : SubjectKind::library, path};
  if (is_program) survey.program = path;
  if (elf.is_good()) survey.machine = elf.machine;
  join_environment(survey, path, subject);
  return subject;
}

std::string link_in_proc(const std::string& path) {
  std::error_code failure;
  const fs::path text = fs::read_symlink(path, failure);
  if (!failure) return text;
  throw io_error("read", path, failure.value())
      .or_hint("run curig as that process's user, or as root");
}

}  // namespace

Subject find_subject(Survey& survey, const std::string& target) {
  std::string path = absolute_path(survey.working_folder, target);
  if (target.empty()) {
    const auto active = survey.variable("VIRTUAL_ENV") ? survey.variable("VIRTUAL_ENV")
                                                       : survey.variable("CONDA_PREFIX");
    if (!active || sites_of(survey.files, *active).empty()) return {};
    path = absolute_path(survey.working_folder, *active);
  }
  path = survey.tidy(path);
  if (survey.files.object(path).is_absent()) {
    const auto found = contains(target, "/") ? std::nullopt : survey.find_on_path(target);
    if (!found) {
      throw Error(ErrorKind::usage, strf("there is no {}", ticked(target)),
                  "name a program, a library, a Python environment or a prefix");
    }
    path = *found;
  }
  Subject subject =
      survey.root().is_folder(path) ? folder_subject(survey, path) : file_subject(survey, path);
  if (const Elf& elf = survey.files.object(survey.program).elf; elf.is_good())
    survey.machine = elf.machine;
  return subject;
}

Subject process_subject(Survey& survey) {
  Subject subject{SubjectKind::process, survey.program};
  for (const std::string& path : survey.loaded) {
    if (subject.sites.empty()) join_environment(survey, path, subject);
  }
  return subject;
}

std::unique_ptr<Survey> survey_process(uint64_t pid) {
  const std::string folder = strf("/proc/{}", pid);
  if (!is_folder(folder)) throw Error(ErrorKind::usage, strf("there is no process {}", pid));
  const std::string program = link_in_proc(folder + "/exe");
  Environment variables;
  const std::string block = Root().read(folder + "/environ");
  for (const std::string_view entry : words(block, '\0')) {
    const size_t equals = entry.find('=');
    if (equals != entry.npos) variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  std::error_code ignored;
  const bool shares_files = fs::read_symlink(folder + "/ns/mnt", ignored) ==
                            fs::read_symlink("/proc/self/ns/mnt", ignored);
  auto survey = std::make_unique<Survey>(shares_files ? Root() : Root(folder + "/root"),
                                         std::move(variables));
  survey->program = program;
  survey->working_folder = link_in_proc(folder + "/cwd");
  const std::string maps = Root().read(folder + "/maps", size_t{256} << 20U);
  for (const std::string_view line : words(maps, '\n')) {
    const size_t slash = line.find('/');
    const auto fields = words(line.substr(0, slash));
    if (slash == line.npos || fields.size() < 2 || !contains(fields[1], "x")) continue;
    const std::string path(line.substr(slash));
    if (path != program && !holds(survey->loaded, path)) survey->loaded.push_back(path);
  }
  return survey;
}

}  // namespace curig
