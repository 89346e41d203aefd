#include "commands/wheels/wheels.h"

#include <algorithm>
#include <cstdio>

#include "commands/wheels/thin_import.h"
#include "frontends/cli/job.h"
#include "frontends/cli/json_report.h"
#include "frontends/cli/subcommand.h"

namespace curig {
namespace {

std::string wheels_summary(const WheelsRequest& request, const WheelsReport& report) {
  const auto fetched = static_cast<size_t>(std::count_if(
      report.wheels.begin(), report.wheels.end(), [](const auto& wheel) { return wheel.fetched; }));
  std::string text = strf("{} in {} in {}: {} fetched", counted(report.wheels.size(), "wheel"),
                          shown(report.folder), human_duration(report.took), fetched);
  if (report.fetched_bytes > 0) text += strf(" ({})", human_size(report.fetched_bytes));
  const auto is_unused = [](const auto& wheel) { return wheel.is_put_off && !wheel.fetched; };
  const auto put_off = std::ranges::count(report.wheels, true, &WheelsReport::Wheel::is_put_off);
  text += strf(", {} reused",
               report.wheels.size() - fetched - std::ranges::count_if(report.wheels, is_unused));
  if (put_off > 0) text += strf(", {} put off", put_off);
  if (request.install) text += strf("; {} installed", report.installed);
  if (report.repaired > 0) text += strf(", {} repaired", report.repaired);
  return text;
}

std::string savings(const WheelsReport& report) {
  std::string text = strf("The installer is spared {}",
                          report.spared_bytes ? human_size(*report.spared_bytes)
                                              : counted(report.wheels.size(), "wheel"));
  if (!report.remaining) return text + ", and downloads whatever else it needs";
  const auto& remaining = *report.remaining;
  if (remaining.empty()) return text + ", and has nothing left to download";
  text += strf(", and will still download {}", counted(remaining.size(), "package"));
  uint64_t total = 0;
  for (const WheelsReport::Remaining& package : remaining) total += package.size.value_or(0);
  if (const auto largest = remaining[0].size) {
    return text + strf(" ({}{}), of which {} is {}", remaining.back().size ? "" : "at least ",
                       human_size(total), remaining[0].name, human_size(*largest));
  }
  Strings names;
  for (size_t i = 0; i < remaining.size() && i < 3; ++i) names.push_back(remaining[i].name);
  return text +
         strf(": {}{}", join(names, ", "), remaining.size() > names.size() ? " and more" : "");
}

InstallerKind parse_installer(const std::string& name) {
  if (name == "uv") return InstallerKind::uv;
  if (name == "pip") return InstallerKind::pip;
  throw Error(ErrorKind::usage, strf("--installer must be uv or pip, not {}", ticked(name)));
}

class WheelsCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.list("sources", "SOURCE", request_.sources,
                "Requirements, project or lock files, requirements, or URLs; or -- and the job's "
                "install command [curig.lock]");
    syntax.value("--dir", "DIR", folder_, "The wheelhouse [in the store]");
    syntax.flag("--env", exports_, "Print exports that make pip and uv use it");
    syntax.flag("--install", request_.install, "Link the wheels into the environment");
    syntax.value("--python", "P", request_.python,
                 "An interpreter or environment [the active one, or .venv]");
    syntax.flag("--all", request_.all, "Every wheel of a file or of a thin job, not only NVIDIA's");
    syntax.flag("--thin", thin_, "Put off NVIDIA's large wheels until a GPU needs them");
    syntax.list("--keep", "PKG", kept_, "With --thin, install this one for real; may be repeated");
    syntax.list("--extra", "NAME", request_.extras,
                "An extra of the pyproject.toml; may be repeated");
    syntax.list("--group", "NAME", request_.groups, "A dependency group of it; may be repeated");
    syntax.list("--override", "FILE", overrides_,
                "Requirements that replace those of any package, as in uv");
    syntax.value("--installer", "uv|pip", installer_, "Which to ask [the environment's own]");
    syntax.flag("--refresh", request_.refresh, "Ask it again, and choose unpinned names anew");
    syntax.value("--link", "auto|copy", link_, "copy: share no file with the store [auto]");
    syntax.value("--cuda", "V", cuda_,
                 "The release to take from a lock; a wheel of another is an error");
    syntax.value("--lock", "FILE", lock_file_, "Record the names and hashes here, and use them");
    syntax.flag("--no-constraints", request_.no_constraints,
                "Let pip and uv install other versions");
    syntax.flag("--dry-run", dry_run_,
                "With a command: list what would be supplied, downloaded and built");
    syntax.flag("--best-effort", request_.best_effort, "Make failures warnings");
  }

  // `curig wheels --install -- FILE` names a source, as it may for a name that starts with a dash.
  [[nodiscard]] bool takes_program(const Strings& words) const override {
    return std::ranges::none_of(words, [](const std::string& word) {
      return word == "--install" || word == "--env" || word.starts_with("--dir");
    });
  }

  int run_whole_job(const Context& context) {
    const bool has_own_choices = !request_.sources.empty() || request_.python || cuda_ ||
                                 installer_ || !request_.extras.empty() ||
                                 !request_.groups.empty() || !overrides_.empty();
    if (has_own_choices) {
      throw Error(
          ErrorKind::usage, "the command after `--` decides what is installed, and where",
          "leave out the sources, --python, --cuda, --installer, --extra, --group and --override");
    }
    return run_and_report_job(
        context, {program, parse_path(lock_file_, "--lock"), dry_run_, request_.refresh,
                  parse_link(link_), request_.thin, request_.all});
  }

  int run(const Context& context) override {
    if (!kept_.empty() && !thin_) throw Error(ErrorKind::usage, "--keep needs --thin");
    request_.thin = ThinChoice::of(thin_, kept_);
    if (!program.empty()) return run_whole_job(context);
    const Strings& sources = request_.sources;
    if (sources.size() > 1 && holds(words("pip pip3 uv poetry"), sources[0]) &&
        holds(words("install sync pip"), sources[1])) {
      throw Error(ErrorKind::usage, "an installer's command goes after `--`",
                  strf("write `curig wheels -- {} {} ...`", sources[0], sources[1]));
    }
    if (thin_ && (!request_.install || folder_)) {
      throw Error(
          ErrorKind::usage, "--thin is for an environment, and not for a wheelhouse",
          "write `curig wheels --thin -- uv sync`, or `curig wheels --thin --install FILE`");
    }
    if (dry_run_)
      throw Error(ErrorKind::usage, "--dry-run needs a command",
                  "write `curig wheels --dry-run -- pip install ...`");
    request_.folder = parse_path(folder_, "--dir");
    request_.lock_file = parse_path(lock_file_, "--lock");
    request_.cuda = parse_given(cuda_, parse_cuda);
    request_.overrides.assign(overrides_.begin(), overrides_.end());
    request_.installer = parse_given(installer_, parse_installer);
    request_.copy = parse_link(link_);
    request_.wants_variables = exports_ || context.options.json;
    const auto report = keep_wheels(context.session, request_);
    if (!report) return 0;
    context.terminal.note(wheels_summary(request_, *report));
    context.terminal.note(savings(*report));
    if (context.options.json) {
      context.terminal.print(wheels_json(*report));
    } else if (exports_) {
      context.terminal.print(print_exports({report->variables}, Shell::posix));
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
  Strings overrides_;
  Typed installer_;
  Typed link_;
  bool exports_ = false;
  bool dry_run_ = false;
  bool thin_ = false;
  Strings kept_;
};

}  // namespace

int serve_thin_import(const Strings& arguments) {
  if (arguments.size() < 4 || (arguments[2] == "fetch" && arguments.size() < 5))
    throw Error(ErrorKind::usage, "only the hook of a thin environment may do that");
  ::setenv("LD_LIBRARY_PATH", arguments[1].c_str(), 1);
  Terminal terminal(false, false);
  Session session({}, terminal);
  try {
    const Strings answer = arguments[2] == "fetch"
                               ? bring_put_off(session, arguments[3], arguments[4],
                                               {arguments.begin() + 5, arguments.end()})
                               : Strings{current_thin_list(session, arguments[3])};
    terminal.print(strf("done\n{}\n", join(answer, "\n")));
    return 0;
  } catch (const Error& cause) {
    const Error error = cause.during("cannot get NVIDIA's libraries for this thin environment");
    terminal.fail(error);
    terminal.print(printable(strf("failed\n{}\n{}\n", error.what(), error.hint())));
    return static_cast<int>(error.kind());
  }
}

std::unique_ptr<Subcommand> wheels_command() { return std::make_unique<WheelsCommand>(); }

}  // namespace curig
