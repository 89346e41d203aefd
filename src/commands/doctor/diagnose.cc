#include "commands/doctor/diagnose.h"

#include <algorithm>

#include "base/rel_path.h"
#include "commands/session/project.h"
#include "formats/python/wheel_name.h"
#include "formats/yaml/yaml_tree.h"
#include "inspect/image/image_target.h"
#include "inspect/trace/trace.h"
#include "packages/installer/sources.h"

namespace curig {
namespace {

Subject lock_subject(Survey& survey, const DiagnoseRequest& request) {
  if (request.trace || !request.imports.empty())
    throw Error(ErrorKind::usage, "--trace and --import need an environment, and this is a lock");
  const fs::path path = request.target.value();
  Subject subject{Subject::Kind::lock,
                  survey.tidy(absolute_path(survey.working_folder, path.native()))};
  for (const PlannedPackage& package : packages_in_lock_file(
           path, {.python = {.platform = this_platform()}, .parse_yaml = parse_yaml})) {
    // A lock may leave the label out of the version, where the file's name has it.
    const auto version =
        package.wheel ? package.wheel->name.version : Version::parse(package.version);
    if (version) subject.releases.push_back({package.project, *version});
  }
  return subject;
}

// Locks and images are read here, since their parsers are not part of libcurig.
Target target_of(const Session& session, const DiagnoseRequest& request) {
  if (request.root && !is_folder(*request.root))
    throw Error(ErrorKind::usage, strf("--root {} is not a folder", ticked(*request.root)));
  Survey survey =
      request.root ? Survey(Root(*request.root), {}) : Survey(Root(), this_environment());
  const bool is_file = request.target && !request.root;
  if (is_file && is_python_lock(*request.target))
    return {survey, lock_subject(survey, request), request.assumptions};
  const auto image = is_file ? open_image(*request.target, this_platform().cpu) : std::nullopt;
  if (image ? request.trace : request.inside.has_value())
    throw Error(ErrorKind::usage,
                image ? "--trace cannot run an image" : "--in needs an image as the target");
  if (image) return find_target_in(*image, request.inside, request);
  TargetRequest here = request;
  if (!request.root && !request.pid) here.project_dirs = project_dirs(session.settings);
  return find_target(survey, here);
}

void warn_of_idle_ignores(const DiagnoseRequest& request, const Diagnosis& diagnosis,
                          Reporter& reporter) {
  Strings known = code_names();
  known.emplace_back(base_name(diagnosis.subject.path));
  for (const PythonPackage* package : diagnosis.packages(PythonPackage::Use::none))
    known.push_back(package->name);
  for (const LockedRelease& release : diagnosis.subject.releases) known.push_back(release.project);
  for (const std::string& word : request.ignored) {
    if (holds(known, word) || holds(known, normalize_project(word))) continue;
    const auto similar = closest(word, known);
    reporter.warn(strf("--ignore {} names no code and no package here{}", ticked(word),
                       similar ? strf("; did you mean `{}`?", *similar) : ""));
  }
}

std::string options_for(const Assumptions& assumptions) {
  std::set<std::string> gpus;
  for (const Gpu& gpu : assumptions.gpus)
    gpus.insert(gpu.capability ? strf("sm_{}", *gpu.capability) : shell_quote(gpu.name));
  return (assumptions.driver ? " --driver " + assumptions.driver->str() : "") +
         (gpus.empty() ? "" : " --gpu " + join(gpus, ",")) +
         (assumptions.no_driver ? " --no-driver" : "");
}

std::string fix_command_for(const DiagnoseRequest& request, const Diagnosis& d,
                            const Report& report) {
  const auto has_remedy = [](const Finding& finding) {
    return finding.severity == Severity::error && !is_of_the_machine(finding.code) &&
           !finding.remedies().empty();
  };
  const bool is_here = d.survey.root().is_live() && !request.pid && request.variables.empty() &&
                       request.program.empty();
  if (!is_here || d.subject.is_frozen || d.judges_optional_parts ||
      (!d.python && d.subject.kind != Subject::Kind::program) ||
      std::none_of(report.findings.begin(), report.findings.end(), has_remedy))
    return "";
  std::string command = "curig fix " + shell_quote(request.target.value_or(d.subject.path));
  if (request.target.value_or("").starts_with('-'))
    command = "curig fix " + shell_quote(report.subject);
  for (const std::string& module : request.imports) command += " --import " + module;
  return command + options_for(request.assumptions);
}

}  // namespace

Report diagnose(Session& session, const DiagnoseRequest& request) {
  const Diagnosis foreseen = gather(target_of(session, request));
  const Subject& subject = foreseen.subject;
  const auto on_start = [&](const std::string& what) {
    session.reporter.note(strf("Tracing `{}`", what));
  };
  const Diagnosis diagnosis =
      request.trace ? trace(foreseen, {request.program, request.on_output, on_start}) : foreseen;
  warn_of_idle_ignores(request, diagnosis, session.reporter);
  Report report = report_on(diagnosis, request.ignored);
  report.fix_command = fix_command_for(request, diagnosis, report);
  if (request.redact) {
    std::map<std::string, std::string> folders{{diagnosis.subject.environment, "<env>"}};
    if (!subject.script.empty()) folders.emplace(parent_of(subject.script), "<target>");
    if (subject.environment.empty())
      folders[foreseen.survey.root().is_folder(subject.path) ? subject.path
                                                             : parent_of(subject.path)] =
          "<target>";
    redact(report, foreseen.survey, folders);
  }
  return report;
}

}  // namespace curig
