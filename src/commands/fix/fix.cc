#include "commands/fix/fix.h"

#include <algorithm>

#include "commands/fix/fixer.h"
#include "commands/fix/search.h"
#include "inspect/target/target.h"

namespace curig {

Findings errors_in(Findings findings) {
  std::erase_if(findings,
                [](const Finding& finding) { return finding.severity != Severity::error; });
  for (Finding& finding : findings) finding.remarks.clear();
  return findings;
}

bool FixReport::has_proof(Proof::Result result) const {
  return std::ranges::find(proofs, result, &Proof::result) != proofs.end();
}

Snapshot::Snapshot(const Target& target, const Driver* probed)
    : diagnosis(gather(target.read_again(Root(), this_environment()), probed)),
      report(report_on(diagnosis)) {
  diagnosis.survey.root().require_all_was_read();
}

Fixer::Fixer(Session& session, const FixRequest& request)
    : session_(session),
      request_(request),
      target_(find_target({Root(), this_environment()}, request.subject)) {
  if (is_python_lock(subject_.path))
    throw Error(ErrorKind::usage, strf("{} is a lock, and fix changes environments", subject_.path),
                "`curig doctor` judges a lock, and names the builds to put in it");
  survey_.root().require_all_was_read();
  report_.target = subject_.title();
}

std::optional<FixReport> Fixer::run() && {
  if (subject_.is_python() || subject_.kind == Subject::Kind::environment) {
    fix_environment();
  } else if (subject_.kind == Subject::Kind::program) {
    request_.undo ? undo_launcher() : fix_program();
  } else if (!request_.undo) {
    take_stock(*snapshot());
  }
  return has_changed_ ? std::nullopt : std::optional(std::move(report_));
}

std::unique_ptr<Snapshot> Fixer::snapshot(const Driver* probed) {
  return std::make_unique<Snapshot>(target_, probed);
}

void Fixer::take_stock(const Snapshot& now) {
  report_.left = errors_in(now.report.findings);
  report_.doubt = now.report.doubt;
}

bool Fixer::offer(const Findings& before, Findings left) {
  const Faults staying = faults_in(left);
  report_.left = std::move(left);
  for (const Finding& finding : errors_in(before)) {
    if (!std::ranges::includes(staying, faults_of(finding))) report_.cured.push_back(finding);
  }
  report_.state = FixReport::State::offered;
  request_.on_plan(report_);
  return !request_.dry_run && (request_.yes || session_.reporter.confirm("Make these changes?"));
}

void Fixer::offer_download(Downloads downloads, std::string remedy) {
  report_.state = FixReport::State::offered;
  report_.steps.clear();
  for (const Download& one : downloads) {
    report_.steps.push_back(
        {"download", one.title,
         one.size == 0 ? "" : strf("{}{}", one.is_guess ? "about " : "", human_size(one.size))});
  }
  report_.downloads = std::move(downloads);
  report_.first_remedy = std::move(remedy);
}

DownloadConsent Fixer::download_consent() const {
  if (request_.yes || env_flag("CURIG_FETCH")) return nullptr;
  return [this](const Downloads& downloads) {
    const std::string question =
        download_question("To try a plan on the real files, curig needs these", downloads);
    return env_flag("CURIG_FETCH", true) &&
           session_.reporter.confirm(question +
                                     ", and what they require? Nothing is installed yet.");
  };
}

fs::path Fixer::scratch_before_consent() const {
  if (!session_.has_store()) return private_temporary_folder();
  fs::path folder = session_.store().area_to_write(StoreArea::scratch);
  make_folders(folder);
  return folder;
}

bool Fixer::has_same_errors(const Snapshot& before) {
  const auto messages_of = [](const Snapshot& one) {
    Strings messages;
    for (const Finding& finding : errors_in(one.report.findings))
      messages.push_back(finding.message);
    return messages;
  };
  return messages_of(*snapshot(&before.diagnosis.driver)) == messages_of(before);
}

FixReport repair(Session& session, const FixRequest& request) {
  constexpr int kMostRounds = 5;
  for (int round = 0; round < kMostRounds; ++round) {
    if (auto report = Fixer(session, request).run()) return std::move(*report);
    session.reporter.notice(
        "the target has changed since that plan was made, so curig plans again");
  }
  throw Error(ErrorKind::check, "the target keeps changing, so nothing was done",
              "wait until the installer has finished, and run this again");
}

}  // namespace curig
