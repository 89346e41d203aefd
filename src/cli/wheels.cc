#include "app/wheels.h"

#include <algorithm>
#include <cstdio>

#include "cli/json_report.h"
#include "cli/subcommand.h"

namespace curig {
namespace {

std::string wheels_summary(const WheelsRequest& request, const WheelsReport& report) {
  const auto fetched = static_cast<size_t>(std::count_if(
      report.wheels.begin(), report.wheels.end(), [](const auto& wheel) { return wheel.fetched; }));
  std::string text = strf("{} in {} in {}: {} fetched", counted(report.wheels.size(), "wheel"),
                          shown(report.folder), human_duration(report.took), fetched);
  if (report.fetched_bytes > 0) text += strf(" ({})", human_size(report.fetched_bytes));
  text += strf(", {} reused", report.wheels.size() - fetched);
  if (request.install) text += strf("; {} installed", report.installed);
  if (report.repaired > 0) text += strf(", {} repaired", report.repaired);
  return text;
}

class WheelsCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.list("sources", "SOURCE", request_.sources,
                "URLs, name==version, requirements or lock files [curig.lock]");
    syntax.value("--dir", "DIR", folder_, "The wheelhouse [in the store]");
    syntax.flag("--env", exports_, "Print exports that make pip and uv use it");
    syntax.flag("--install", request_.install, "Link the wheels into the environment");
    syntax.value("--python", "P", request_.python,
                 "An interpreter or environment [the active one]");
    syntax.flag("--all", request_.all, "Every wheel of a file, not only NVIDIA's");
    syntax.value("--cuda", "V", cuda_, "Which to take from a lock that has several");
    syntax.value("--lock", "FILE", lock_file_, "Record the names and hashes here, and use them");
    syntax.flag("--no-constraints", request_.no_constraints,
                "Let pip and uv install other versions");
    syntax.flag("--best-effort", request_.best_effort, "Make failures warnings");
  }

  int run(const Context& context) override {
    request_.folder = parse_path(folder_, "--dir");
    request_.lock_file = parse_path(lock_file_, "--lock");
    request_.cuda = parse_given(cuda_, parse_cuda);
    request_.wants_variables = exports_ || context.options.json;
    const auto report = keep_wheels(context.session, request_);
    if (!report) return 0;
    context.terminal.note(wheels_summary(request_, *report));
    if (context.options.json) {
      context.terminal.print(wheels_json(*report));
    } else if (exports_) {
      context.terminal.print(print_exports(report->variables, Shell::posix));
    }
    return 0;
  }

  // `eval "$(...)"` has the status of what it is given, not of the command that gave it.
  int failed(const Error& error, const Strings& arguments) override {
    const auto code = static_cast<int>(error.kind());
    if (holds(arguments, "--env") && !holds(arguments, "--json")) std::printf("(exit %d)\n", code);
    return code;
  }

  WheelsRequest request_;
  Typed folder_;
  Typed cuda_;
  Typed lock_file_;
  bool exports_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> wheels_command() { return std::make_unique<WheelsCommand>(); }

}  // namespace curig
