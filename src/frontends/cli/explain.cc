#include "commands/doctor/explain.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/file.h"
#include "frontends/cli/assumptions.h"
#include "frontends/cli/json_report.h"
#include "frontends/cli/subcommand.h"

namespace curig {
namespace {

// One word that is a file's name stands for that file, and no word for the standard input.
std::unique_ptr<std::istream> log_to_explain(const Strings& words, Terminal& terminal) {
  if (words.empty() || words == Strings{"-"}) {
    if (::isatty(STDIN_FILENO) != 0) terminal.note("Paste the message, and end it with Ctrl-D.");
    return std::make_unique<std::istream>(std::cin.rdbuf());
  }
  const std::string& name = words[0];
  const bool is_file = ::access(name.c_str(), F_OK) == 0
                           ? !is_folder(name)
                           : !contains(name, " ") && name.ends_with(".log");
  if (words.size() > 1 || !is_file) return std::make_unique<std::istringstream>(join(words, " "));
  auto log = std::make_unique<std::ifstream>(name);
  if (!*log) throw Error(ErrorKind::usage, io_error("read", name, errno).what());
  return log;
}

std::string explanation_text(const ExplainReport& report) {
  const TextStyle style{false, Terminal::colours_data()};
  const std::string place =
      report.target.empty() ? "on this machine" : "in " + printable(report.target);
  std::string text = report.explanations.empty() ? "This message is not known to curig.\n\n" : "";
  std::string holding;
  std::set<Code> told;
  for (const Explanation& explanation : report.explanations) {
    text += strf("{}\nThat usually means:\n", printable(explanation.line));
    for (const Cause& cause : explanation.causes) {
      const char* const unfound = is_only_in_messages(cause.code) ? "?" : "-";
      text += strf("  {} {}: {} {}\n", cause.here.empty() ? unfound : "*", name_of(cause.code),
                   record_of(cause.code).cause, record_of(cause.code).usual_fix);
      for (const Finding& finding : told.insert(cause.code).second ? cause.here : Findings())
        holding += finding_text(finding, style);
    }
    text += "\n";
  }
  if (!holding.empty()) text += strf("What is marked * holds {}:\n{}", place, holding);
  const auto unchecked = std::ranges::count_if(told, is_only_in_messages);
  if (holding.empty() && unchecked < std::ssize(told))
    text += strf("None of these was found {}.\n", place);
  if (holding.empty() && unchecked > 0) text += "doctor does not look for what is marked ?.\n";
  if (!report.other_errors.empty())
    text += strf("{}doctor finds this {}:\n", holding.empty() ? "" : "\nBesides, ", place);
  for (const Finding& finding : report.other_errors) text += finding_text(finding, style);
  if (!report.fix_command.empty())
    text += strf("\nTo mend it for good, run: {}\n", printable(report.fix_command));
  if (report.target.empty() && holding.empty() && (told.empty() || unchecked < std::ssize(told)))
    text += "\nTo have the program or environment that failed judged, name it with --for.\n";
  return text;
}

class ExplainCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.list("text", "TEXT", words_,
                "An error message, a log's name, or one of doctor's codes [a log on stdin]");
    syntax.value("--for", "TARGET", request_.subject.target,
                 "What has failed [what the text names, the active environment, or .venv]");
    assumptions_.declare(syntax);
  }

  int run(const Context& context) override {
    request_.subject.assumptions = assumptions_.parse();
    const auto log = log_to_explain(words_, context.terminal);
    std::array<char, 1U << 16U> buffer{};
    request_.read = [&] {
      return std::string_view(buffer.data(), log->read(buffer.data(), buffer.size()).gcount());
    };
    const ExplainReport report = explain(context.session, request_);
    context.terminal.print(context.options.json ? explain_json(report) : explanation_text(report));
    return report.explanations.empty() ? static_cast<int>(ErrorKind::check) : 0;
  }

  ExplainRequest request_;
  Strings words_;
  AssumptionOptions assumptions_;
};

}  // namespace

std::unique_ptr<Subcommand> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace curig
