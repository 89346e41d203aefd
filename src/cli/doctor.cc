#include "doctor/doctor.h"

#include "base/rel_path.h"
#include "cli/commands.h"

namespace curig {
namespace {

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
  if (options.gpu) {
    const std::string text = replace_all(lower(*options.gpu), ".", "");
    std::string_view number = text;
    if (!eat_prefix(number, "sm_")) eat_prefix(number, "sm");
    if (!eat_suffix(number, "a")) eat_suffix(number, "f");
    const uint64_t capability = parse_unsigned(number).value_or(0);
    if (capability < 20 || capability > 999) {
      throw Error(ErrorKind::usage, strf("{} is not a GPU architecture", ticked(*options.gpu)),
                  "write it like sm_90");
    }
    assumptions.gpu = static_cast<int>(capability);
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

}  // namespace

int doctor_command(const Options& options, Terminal& terminal) {
  const Assumptions assumptions = read_assumptions(options);
  const auto survey = survey_for(options);
  const Subject subject =
      options.pid ? process_subject(*survey) : find_subject(*survey, options.path.value_or(""));
  Report report = diagnose(*survey, subject, assumptions);
  if (options.redact) {
    std::map<std::string, std::string> folders{{subject.environment, "<env>"}};
    if (subject.environment.empty())
      folders[survey->root().is_folder(subject.path) ? subject.path : parent_of(subject.path)] =
          "<target>";
    redact(report, *survey, folders);
  }
  terminal.print(options.json ? report_json(report)
                              : report_text(report, {options.verbose, Terminal::colours_data()}));
  return report.is_ready() ? 0 : static_cast<int>(ErrorKind::check);
}

}  // namespace curig
