#include "doctor/doctor.h"

#include <csignal>
#include <cstdio>
#include "base/rel_path.h"
#include "cli/commands.h"
#include "doctor/trace.h"
#include "pyenv/wheel_name.h"

namespace curig {
namespace {

Gpu parse_gpu(std::string_view typed) {
  const std::string text = replace_all(lower(typed), ".", "");
  std::string_view number = text;
  if (!eat_prefix(number, "sm_")) eat_prefix(number, "sm");
  if (!eat_suffix(number, "a")) eat_suffix(number, "f");
  const uint64_t capability = parse_unsigned(number).value_or(0);
  if (capability >= 20 && capability <= 299) return {.capability = static_cast<int>(capability)};
  // People say 4090 for the RTX 4090.
  for (const char* series : {"", "rtx ", "gtx "}) {
    if (const auto known = capability_of_gpu(series + std::string(typed)))
      return {std::string(typed), known};
  }
  throw Error(ErrorKind::usage, strf("{} is not a GPU that curig knows", ticked(typed)),
              "give its architecture, like sm_90; `nvidia-smi --query-gpu=compute_cap "
              "--format=csv` shows that as 9.0");
}

Assumptions read_assumptions(const Options& options) {
  Assumptions assumptions{.no_driver = options.no_driver};
  if (options.driver) {
    assumptions.driver = Version::parse(*options.driver);
    if (!assumptions.driver || !assumptions.driver->is_plain() ||
        assumptions.driver->part(0) < 100) {
      throw Error(
          ErrorKind::usage, strf("{} is not a driver's version", ticked(*options.driver)),
          "write it as nvidia-smi shows it, such as 580.65.06; that is not the CUDA version");
    }
  }
  for (const std::string& list : options.gpus) {
    for (const std::string_view gpu : split(list, ','))
      assumptions.gpus.push_back(parse_gpu(trim(gpu)));
  }
  return assumptions;
}

std::unique_ptr<Survey> survey_for(const Options& options) {
  if (options.root && !is_folder(*options.root)) {
    throw Error(ErrorKind::usage, strf("--root {} is not a folder", ticked(*options.root)));
  }
  const auto pid = parse_unsigned(options.pid.value_or(""));
  if (options.pid && !pid)
    throw Error(ErrorKind::usage, strf("--pid {} is not a number", ticked(*options.pid)));
  auto survey = pid            ? survey_process(*pid)
                : options.root ? std::make_unique<Survey>(Root(*options.root), Environment())
                               : std::make_unique<Survey>(Root(), this_environment());
  for (const std::string& setting : options.variables) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw Error(ErrorKind::usage, strf("--env {} is not NAME=VALUE", ticked(setting)));
    }
    survey->environment[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return survey;
}

Subject subject_for(const Options& options, Survey& survey) {
  if (!options.program.empty()) {
    if (options.path || !options.imports.empty())
      throw Error(ErrorKind::usage,
                  "--trace takes a program to run, or an environment, and not both");
    return subject_of_command(survey, options.program[0]);
  }
  Subject subject =
      options.pid ? process_subject(survey) : find_subject(survey, options.path.value_or(""));
  if (!options.imports.empty()) narrow_to_imports(survey, subject, options.imports);
  return subject;
}

// The program's output goes to stderr, so that the report is alone on stdout. Ctrl-C ends the
// program, which is the way to trace a server, and the report still comes.
Diagnosis traced(const Diagnosis& foreseen, const Options& options, Terminal& terminal) {
  const auto before =
      options.program.empty() ? SIG_ERR : std::signal(SIGINT, [](int /*signal*/) {});
  Diagnosis seen = trace(
      foreseen, {options.program,
                 [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); },
                 [&](const std::string& what) { terminal.note(strf("Tracing `{}`", what)); }});
  if (before != SIG_ERR) std::signal(SIGINT, before);
  return seen;
}

void warn_of_idle_ignores(const Options& options, const Diagnosis& diagnosis, Terminal& terminal) {
  Strings known = code_names();
  known.emplace_back(base_name(diagnosis.subject.path));
  for (const PythonPackage* package : diagnosis.packages(PythonPackage::Use::none))
    known.push_back(package->name);
  for (const std::string& word : options.ignored) {
    if (holds(known, word) || holds(known, normalize_project(word))) continue;
    const auto similar = closest(word, known);
    terminal.warn(strf("--ignore {} names no code and no package here{}", ticked(word),
                       similar ? strf("; did you mean `{}`?", *similar) : ""));
  }
}

}  // namespace

int doctor_command(const Options& options, Terminal& terminal) {
  const Assumptions assumptions = read_assumptions(options);
  const auto survey = survey_for(options);
  const Subject subject = subject_for(options, *survey);
  const Diagnosis foreseen = gather(*survey, subject, assumptions);
  const Diagnosis diagnosis = options.trace ? traced(foreseen, options, terminal) : foreseen;
  warn_of_idle_ignores(options, diagnosis, terminal);
  Report report = report_on(diagnosis, options.ignored);
  if (options.redact) {
    std::map<std::string, std::string> folders{{diagnosis.subject.environment, "<env>"}};
    if (!subject.script.empty()) folders.emplace(parent_of(subject.script), "<target>");
    if (subject.environment.empty())
      folders[survey->root().is_folder(subject.path) ? subject.path : parent_of(subject.path)] =
          "<target>";
    redact(report, *survey, folders);
  }
  terminal.print(options.json ? report_json(report)
                              : report_text(report, {options.verbose, Terminal::colours_data()}));
  const bool is_spotless =
      report.verdict() == Verdict::ready && report.count(Severity::warning) == 0;
  return (options.strict ? is_spotless : report.is_ready()) ? 0
                                                            : static_cast<int>(ErrorKind::check);
}

}  // namespace curig
