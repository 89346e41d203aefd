#include "app/fix.h"

#include <unistd.h>

#include <algorithm>

#include "app/lock_check.h"
#include "app/pin.h"
#include "app/project.h"
#include "app/wheels.h"
#include "base/rel_path.h"
#include "doctor/rules.h"
#include "repair/journal.h"
#include "repair/launcher.h"

namespace curig {
namespace {

using State = FixReport::State;

Findings errors_in(Findings findings) {
  std::erase_if(findings,
                [](const Finding& finding) { return finding.severity != Severity::error; });
  for (Finding& finding : findings) finding.remarks.clear();
  return findings;
}

bool is_within(const Faults& some, const Faults& all) {
  return std::includes(all.begin(), all.end(), some.begin(), some.end());
}

// The machine as it is at one moment.
struct Look {
  Look(const DiagnoseRequest& request, const Subject& subject_then, const Survey& first,
       const Driver* probed)
      : survey(Root(), this_environment()) {
    survey.program = first.program;
    survey.machine = first.machine;
    diagnosis.emplace(gather(survey, subject_then, request.assumptions, probed));
    report = report_on(*diagnosis);
    require_all_read(survey);
  }

  Survey survey;
  std::optional<Diagnosis> diagnosis;
  Report report;
};

class Fixer {
 public:
  Fixer(Session& session, const FixRequest& request)
      : session_(session),
        request_(request),
        survey_(Root(), this_environment()),
        subject_(find_subject(survey_, request.subject.target.value_or(""))) {
    if (is_python_lock(subject_.path))
      throw Error(ErrorKind::usage,
                  strf("{} is a lock, and fix changes environments", subject_.path),
                  "`curig doctor` judges a lock, and names the builds to put in it");
    if (subject_.kind == Subject::Kind::machine && is_regular(".venv/pyvenv.cfg"))
      subject_ = find_subject(survey_, "./.venv");
    require_all_read(survey_);
    report_.target = subject_.script.empty() ? subject_.path : subject_.script;
  }

  FixReport run() && {
    const bool is_python = subject_.kind == Subject::Kind::environment ||
                           (subject_.kind == Subject::Kind::library && !subject_.sites.empty());
    if (is_python) {
      fix_environment();
    } else if (subject_.kind == Subject::Kind::program) {
      request_.undo ? undo_launcher() : fix_program();
    } else if (!request_.undo) {
      take_stock(*look());
    }
    return std::move(report_);
  }

 private:
  std::unique_ptr<Look> look(const Driver* probed = nullptr) {
    if (!request_.subject.imports.empty() && probed == nullptr)
      narrow_to_imports(survey_, subject_, request_.subject.imports);
    return std::make_unique<Look>(request_.subject, subject_, survey_, probed);
  }

  void take_stock(const Look& now) {
    report_.left = errors_in(now.report.findings);
    report_.doubt = now.report.doubt;
  }

  // Returns whether to go ahead.
  bool offer(const Findings& before, Findings left) {
    const Faults staying = faults_in(left);
    report_.left = std::move(left);
    for (const Finding& finding : errors_in(before)) {
      if (!is_within(faults_of(finding), staying)) report_.cured.push_back(finding);
    }
    report_.state = State::offered;
    request_.on_plan(report_);
    return !request_.dry_run && (request_.yes || session_.reporter.confirm("Make these changes?"));
  }

  // Where the environment's installer puts things.
  [[nodiscard]] std::string own_site() {
    const Strings own =
        subject_.environment.empty() ? Strings() : sites_of(survey_.files, subject_.environment);
    return own.empty() || !is_under(own[0], subject_.environment) ? "" : real_path(own[0]).native();
  }

  void fix_environment() {
    const std::string site = own_site();
    // The distribution's own packages are not for pip to change, nor for curig.
    if (site.empty() || is_under(site, "/usr/lib") || is_under(site, "/usr/lib64")) {
      if (request_.undo) return;
      take_stock(*look());
      for (Finding& finding : report_.left) {
        if (!finding.remedies().empty() && !is_of_the_machine(finding.code))
          finding.remarks = {
              "this is no virtualenv, conda environment or Python of your own, so curig does not "
              "change it"};
      }
      return;
    }
    const File turn = lock_folder(site);
    Journal journal(site);
    if (request_.undo) return undo(journal, site);
    if (journal.is_unfinished()) {
      report_.steps = {{"finish", "the fix that was stopped"}};
      if (!offer({}, {})) return;
      journal.finish();
      report_ = {.target = report_.target, .state = State::applied};
    }
    if (request_.yes && !request_.dry_run) ScratchDir::sweep(site);
    const auto before = look();
    take_stock(*before);
    if (!report_.left.empty()) cure_environment(*before, site, journal);
  }

  void undo(Journal& journal, const std::string& site) {
    const size_t count = journal.count();
    report_.earlier_fixes = count - std::min<size_t>(count, 1);
    if (count > 0) report_.state = request_.dry_run ? State::offered : State::undone;
    if (request_.dry_run) return;
    ScratchDir::sweep(site);
    journal.undo();
  }

  void cure_environment(const Look& before, const std::string& site, Journal& journal) {
    const Diagnosis& real = *before.diagnosis;
    Python python = Python::find(survey_.program.empty() ? subject_.environment : survey_.program);
    python.site = site;
    const fs::path home = Project::locate(session_.settings, Project::IfMissing::start);
    std::optional<Fetcher> fetcher;
    const auto origins = [&] {
      return wheel_origins(session_.settings, Project::without_lock(session_, home).config, home,
                           {});
    };
    const auto fetcher_when_needed = [&]() -> Fetcher& {
      return fetcher ? *fetcher : fetcher.emplace(origins, session_.store(), session_.reporter);
    };
    WheelUnpacker unpacker(fetcher_when_needed, session_.guard, python,
                           real.installed("pip") != nullptr);
    const Cure cure = find_cure(real, this_environment(), unpacker);
    report_.left = cure.left;
    if (cure.changes.is_empty()) return;
    report_.steps = steps_of(cure, real);
    report_.pyproject = pyproject_lines(cure, real);
    if (!offer(before.report.findings, cure.left)) return;
    if (::access(site.c_str(), W_OK) != 0)
      throw io_error("write in", site, errno).or_hint("run this as the environment's owner");
    for (const std::string& path : cure.changes.removed)
      report_.kept_bytes += examine(path).value().st_size;
    journal.apply(cure.changes, unpacker.new_folder());
    const auto after = look(&real.driver);
    for (const Finding& finding : after->report.findings) {
      if (is_within(faults_of(finding), faults_in(cure.left))) continue;
      journal.undo();
      throw Error(ErrorKind::check,
                  strf("the fix was taken back, since afterwards {}", finding.message),
                  "please report this, with the output of `curig doctor --redact`");
    }
    report_.state = State::applied;
    report_.doubt = after->report.doubt;
    report_.journal = journal.folder();
  }

  void undo_launcher() {
    const fs::path folder = launcher_folder(survey_, subject_.path);
    if (!examine(folder)) return;
    report_.state = request_.dry_run ? State::offered : State::undone;
    if (!request_.dry_run) remove_launcher(folder, subject_.path);
  }

  // Returns why it could not, if it could not.
  std::string pin_into(const fs::path& folder) {
    try {
      const PinReport pinned = pin(
          session_, {.folder = folder / kLauncherPin, .for_target = subject_.path, .fetch = true});
      for (const PinReport::Package& package : pinned.packages)
        report_.steps.push_back({"pin", package.name,
                                 strf("{}{}", package.version ? package.version->str() + ", " : "",
                                      human_size(package.size))});
      return "";
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::io) throw;
      return error.what();
    }
  }

  void fix_program() {
    const auto before = look();
    take_stock(*before);
    const auto may_help = [](const Finding& finding) { return !finding.remedies().empty(); };
    if (std::none_of(report_.left.begin(), report_.left.end(), may_help)) return;
    const Faults first = faults_in(report_.left);
    const auto cures = [&](const LauncherPlan& launch) {
      return is_within(faults_in(launch.left), first) && faults_in(launch.left) != first;
    };
    const fs::path folder = launcher_folder(survey_, subject_.path);
    const std::string launcher = folder / launcher_name(subject_.path);
    if (const LauncherPlan old = is_regular(launcher)
                                     ? try_launch(*before->diagnosis, this_environment(), folder)
                                     : LauncherPlan{{}, report_.left};
        cures(old) && std::none_of(old.left.begin(), old.left.end(), may_help)) {
      report_.left = errors_in(old.left);
      report_.launcher = launcher;
      return;
    }
    make_folders(folder.parent_path().parent_path());
    const ScratchDir scratch(folder.parent_path().parent_path());
    const fs::path staged = scratch.path() / "launcher";
    make_folders(staged);
    const std::string obstacle = pin_into(staged);
    const LauncherPlan launch = try_launch(*before->diagnosis, this_environment(), staged);
    if (!cures(launch)) {
      report_.steps.clear();
      for (Finding& finding : report_.left) {
        if (may_help(finding))
          finding.remarks = {!obstacle.empty() ? obstacle
                                               : "even with a pin, " + launch.left.at(0).message};
      }
      return;
    }
    write_launcher(launch, subject_.path, staged, folder);
    report_.steps.push_back({"write", launcher});
    if (!offer(before->report.findings, errors_in(launch.left))) return;
    put_launcher(staged, folder, subject_.path);
    report_.left = errors_in(try_launch(*before->diagnosis, this_environment(), folder).left);
    report_.launcher = launcher;
    report_.doubt.clear();
    report_.state = State::applied;
  }

  Session& session_;
  const FixRequest& request_;
  Survey survey_;
  Subject subject_;
  FixReport report_;
};

}  // namespace

FixReport repair(Session& session, const FixRequest& request) {
  return Fixer(session, request).run();
}

}  // namespace curig
