#include "commands/doctor/explain.h"

#include <algorithm>

#include "base/process.h"
#include "base/rel_path.h"
#include "catalog/message_finder.h"

namespace curig {
namespace {

// The loader starts its complaint with the program's name.
std::optional<std::string> program_named_in(std::string_view line) {
  size_t end = line.find(": error while loading shared libraries: ");
  end = std::min(end, line.find(": symbol lookup error: "));
  if (contains(line, "not found (required by ")) end = std::min(end, line.find(": /"));
  // A log may have put a time before it.
  for (size_t start = 0; end != line.npos && start < end;
       start = std::min(line.find(' ', start), end) + 1) {
    const std::string name(line.substr(start, end - start));
    if (contains(name, "/") ? is_regular(name) : find_program(name).has_value()) return name;
  }
  return std::nullopt;
}

// `libcufft.so.11:` or `'/usr/lib/libcufft.so.11'`
Strings library_named_by(std::string_view word) {
  word = base_name(word);
  word.remove_prefix(std::min(word.find("lib"), word.size()));
  word = word.substr(0, word.find_first_of(":;,'\"`)"));
  eat_suffix(word, ".");
  return is_shared_object_name(word) ? Strings{std::string(word)} : Strings();
}

// A traceback names the environment that failed, which need not be the active one.
std::optional<std::string> environment_named_in(std::string_view line) {
  const size_t at = line.rfind("-packages/");
  for (size_t start = at; at != line.npos && start-- > 0;) {
    if (line[start] != '/' || (start > 0 && !contains(" \"'(", line.substr(start - 1, 1))))
      continue;
    const std::string site = strf("{}-packages", line.substr(start, at - start));
    if (is_folder(site)) return environment_holding(Root(), site);
  }
  return std::nullopt;
}

}  // namespace

ExplainReport explain(Session& session, const ExplainRequest& request) {
  constexpr size_t kLongestShown = 300;
  MessageFinder finder;
  for (std::string_view piece; !(piece = request.read()).empty();) finder.read(piece);
  finder.read("");
  if (finder.is_empty()) {
    throw Error(ErrorKind::usage, "there is no message to explain",
                "give it in quotes, or pipe a log: python app.py 2>&1 | curig explain");
  }
  ExplainReport report;
  DiagnoseRequest subject = request.subject;
  for (const FoundMessage& message : finder.found()) {
    Explanation& explanation = report.explanations.emplace_back();
    explanation.line = redact_output(message.line).substr(0, kLongestShown);
    for (const Code code : message.causes) explanation.causes.push_back({code});
    if (!subject.target) subject.target = program_named_in(message.line);
    for (const std::string_view word : words(message.line))
      add_new(subject.assumptions.failed_names, library_named_by(word));
  }
  if (!subject.target) subject.target = environment_named_in(finder.last_python_line());

  const Report judged = diagnose(session, subject);
  report.target = judged.subject;
  report.fix_command = judged.fix_command;
  for (const Finding& finding : judged.findings) {
    bool is_told = false;
    for (Explanation& explanation : report.explanations) {
      for (Cause& cause : explanation.causes) {
        if (cause.code != finding.code || finding.severity == Severity::note) continue;
        cause.here.push_back(finding);
        is_told = true;
      }
    }
    if (!is_told && finding.severity == Severity::error) report.other_errors.push_back(finding);
  }
  return report;
}

}  // namespace curig
