#include "commands/wheels/job/job.h"

#include <algorithm>
#include <utility>

#include "commands/session/project.h"
#include "commands/wheels/job/job_parts.h"
#include "commands/wheels/wheels.h"
#include "packages/store/uses.h"
#include "write/site_packages/bytecode.h"
#include "write/site_packages/supply.h"

namespace curig {
namespace {

using Origin = JobReport::Origin;

// For each dist-info or egg-info, what shows that it has been installed anew.
using SiteState = std::map<std::string, std::string>;

SiteState state_of(const fs::path& site) {
  SiteState state;
  for (const std::string& name : list_folder(site)) {
    // uv writes into the dist-info of a package that it leaves installed, and the wheel's own files
    // there are links, whose ctime changes when another job links them too.
    auto status =
        name.ends_with(".dist-info") ? link_status(site / name / "INSTALLER") : std::nullopt;
    if (!status && name.ends_with(".dist-info")) status = link_status(site / name / "METADATA");
    if (name.ends_with(".egg-info")) status = link_status(site / name);
    if (status)
      state[name] =
          strf("{} {}.{}", status->st_ino, status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
  }
  return state;
}

std::string project_of(const std::string& info) {
  const std::string stem = info.substr(0, info.rfind('.'));
  return normalize_project(info.ends_with(".egg-link") ? stem : stem.substr(0, stem.find('-')));
}

// Returns whether it worked.
bool or_warn(Reporter& reporter, std::string_view what_then, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    reporter.warn(strf("{}: {}", what_then, error.what()));
    return false;
  }
}

class Job {
 public:
  Job(Session& session, const JobRequest& request)
      : session_(session), request_(request), command_{request.command}, thin_(request.thin) {}

  void plan() {
    if (request_.lock_file) lock_ = WheelLockFile::read(session_.guard, *request_.lock_file);
    fetcher_.emplace([this] { return origins(); }, session_.store(), session_.reporter);
    installer_ = JobInstaller::for_command(request_.command, *fetcher_);
    plan_ = installer_->plan(!request_.dry_run, request_.refresh);
    site_ = installer_->environment.python.site;
    for (PlannedPackage& package : plan_.packages) {
      if (package.obstacle.empty()) package.obstacle = why_not_replaced(package.project);
      if (package.obstacle.empty() && !package.wheel && !package.source && package.folder.empty())
        package.obstacle = "no lock or answer names its file";
      parts_.push_back({&package, package.obstacle});
      take_locked_hash(package);
    }
    // The key of a build has the hash of each wheel around it.
    const bool has_sdists =
        std::ranges::any_of(plan_.packages, [](auto& one) { return one.source.has_value(); });
    if (!thin_.is_on || request_.all || has_sdists) return;
    for (JobPart& part : parts_) part.may_be_left = !thin_.puts_off(part.package->project);
    leave_far_parts(parts_, lock_.digests, *fetcher_);
  }

  void supply() {
    bool has_all = fetch();
    look_up_builds();  // only now is the hash of each wheel around them known
    has_all = fetch() && has_all;
    if (has_all && !plan_.is_recalled && !request_.thin.is_on) installer_->remember(plan_);
    leave_what_cannot_be_linked();
    link();
    if (!thin_.is_on || !thin_.kept.empty()) settle_thin();
    prepare_builds();
    before_ = state_of(site_);
  }

  // The command then finds the environment as the job had it.
  void take_back() {
    command_ = {request_.command};
    if (supply_) supply_->take_back();
    supply_.reset();
    if (request_.thin.is_on && installer_) settle_thin();
  }

  [[nodiscard]] const Command& command() const { return command_; }

  void finish(int status) {
    const auto after = state_of(site_);
    if (status != 0 && after == before_) take_back();
    report.installer = installer_->name();
    if (!supply_) return;
    if (!std::ranges::includes(after, before_)) supply_->restore_shared_files();
    for (const auto& [info, mark] : after) {
      const auto part = std::ranges::find(parts_, project_of(info),
                                          [](const JobPart& one) { return one.package->project; });
      const bool is_installers = !before_.contains(info) || before_.at(info) != mark;
      if (is_installers && part != parts_.end() && status == 0) keep_build(*part, info);
      if (!is_installers && (part == parts_.end() || !part->stored)) continue;
      JobReport::Package package =
          part != parts_.end()
              ? row_of(*part)
              : JobReport::Package{.name = project_of(info), .origin = Origin::downloaded};
      if (const auto name = DistName::parse(info)) package.version = name->version.str();
      if (is_installers && package.is_supplied()) {
        package.origin = part->package->wheel ? Origin::downloaded : Origin::built;
        package.reason = part->stored ? "the installer has replaced curig's copy" : "";
      }
      if (is_installers &&
          contains(read_file(fs::path(site_) / info / "direct_url.json").value_or(""), "dir_info"))
        package.origin = Origin::folder;
      report.packages.push_back(std::move(package));
    }
    if (thin_.is_on) settle_thin();
    if (thin_.is_on && parts_.empty()) {
      const size_t count = put_off_in(site_).size();
      session_.reporter.note(
          count > 0 ? strf("The environment stays thin, with {} put off", counted(count, "wheel"))
                    : "Nothing is put off, since wheels that are installed already stay whole");
    }
    for (JobReport::Package& package : made_whole_) {
      const auto row = std::ranges::find(report.packages, package.name, &JobReport::Package::name);
      if (row == report.packages.end()) {
        report.packages.push_back(std::move(package));
      } else if (row->origin == Origin::put_off) {
        *row = std::move(package);
      }
    }
    note_what_is_used(after);
  }

  void list_plan() {
    look_up_builds();
    report.installer = installer_->name();
    for (JobPart& part : parts_) {
      part.is_fetched =
          part.wheel() != nullptr && !session_.store().has_package(part.wheel()->sha256);
      part.is_put_off = thin_.puts_off(part.package->project);
      report.packages.push_back(row_of(part));
    }
    for (const PutOffWheel& wheel : put_off_in(site_)) {
      const std::string& project = wheel.name.project;
      if (thin_.puts_off(project) || holds(plan_.removed, project) ||
          std::ranges::count(report.packages, project, &JobReport::Package::name) > 0)
        continue;
      report.packages.push_back(
          {project, wheel.name.version.str(),
           session_.store().has_package(wheel.sha256) ? Origin::store : Origin::fetched,
           wheel.name.file, wheel.sha256, wheel.size});
    }
  }

  JobReport report;

 private:
  [[nodiscard]] Origins origins() const {
    const fs::path home = Project::locate(session_.settings, Project::IfMissing::start);
    Origins found =
        wheel_origins(session_.settings, Project::without_lock(session_, home).config, home, ".");
    found.pip_takes_addresses = found.is_pip_asked_for;
    found.net.offline = found.net.offline || (installer_ && installer_->habits.is_offline);
    return found;
  }

  bool fetch() {
    const FetchedParts fetched = fetch_parts(
        parts_, *installer_, lock_.digests, thin_, [this] { return origins(); }, session_);
    report.fetched_bytes += fetched.bytes;
    return fetched.has_all;
  }

  // A failure leaves the environment thin, and working.
  void settle_thin() {
    or_warn(session_.reporter, "the environment stays as thin as it was", [&] {
      Fetcher fetcher([this] { return origins(); }, session_.store(), session_.reporter);
      const Login login = [&](const Url& url) { return installer_->with_login(url); };
      for (const Artifact& wheel :
           settle_thin_site(session_, site_, thin_, request_.copy || installer_->habits.copies,
                            fetcher, login)) {
        made_whole_.push_back({wheel.name, wheel.version,
                               fetcher.has_fetched(wheel.sha256) ? Origin::fetched : Origin::store,
                               wheel.location, wheel.sha256, wheel.size});
      }
      report.fetched_bytes += fetcher.fetched_bytes();
    });
  }

  void give_real_wheels_to(const PlannedPackage& built) {
    if (!std::exchange(thin_.is_on, false)) return;
    session_.reporter.note(why_nothing_is_put_off(built.project));
    for (JobPart& part : parts_) {
      if (std::exchange(part.is_put_off, false)) part.stored.reset();
    }
  }

  [[nodiscard]] WheelLock::key_type lock_key() const {
    const Python& python = installer_->environment.python;
    const JobLine line = JobLine::parse(request_.command);
    return {redact_urls(strf("{} {} {} for Python 3.{}{}", lower(installer_->name()),
                             join(line.verbs, " "),
                             join(line.without("--python --cache-dir --quiet --verbose"), " "),
                             python.minor.value_or(0), python.is_free_threaded ? "t" : "")),
            std::string(python.platform.cpu)};
  }

  // An empty runner needs a hash to ask the remote, and some indexes give none.
  void take_locked_hash(PlannedPackage& package) const {
    if (!package.wheel || !package.wheel->sha256.empty() || package.is_direct || request_.refresh ||
        !lock_.answers.contains(lock_key()))
      return;
    if (package.wheel->url && package.wheel->url->is_file()) return;
    for (const ChosenWheel& locked : lock_.answers.at(lock_key())) {
      if (locked.name.file == package.wheel->name.file) package.wheel->sha256 = locked.sha256;
    }
  }

  // Empty if curig may install or uninstall it before the installer starts.
  [[nodiscard]] std::string why_not_replaced(const std::string& project) {
    if (project == "pip" || (project == "uv" && installer_->name() == "uv"))
      return "it is an installer";
    for (const std::string& name : site_.empty() ? Strings() : files_.names(site_)) {
      const bool is_egg =
          name.ends_with(".egg-info") || name.ends_with(".egg-link") || name.ends_with(".egg");
      if ((!is_egg && !name.ends_with(".dist-info")) || project_of(name) != project) continue;
      const auto info = DistName::parse(name);
      if (!info) return "its installed release has no RECORD";
      if (installer_->habits.runs_in_environment)
        return "the installer may need its installed release";
      try {
        require_replaceable(Distribution(files_.root(), site_, name, *info));
      } catch (const Error& error) {
        return error.what();
      }
    }
    return "";
  }

  void look_up_builds() {
    builds_.emplace(*installer_, plan_, lock_.answers, *fetcher_);
    bool does_a_build_see_environment = false;
    for (JobPart& part : parts_) {
      PlannedPackage& package = *part.package;
      if (package.wheel) continue;
      try {
        if (package.source && part.reason.empty() && !site_.empty())
          part.build = builds_->look_up(package);
      } catch (const std::exception& error) {
        part.reason = error.what();
      }
      if (part.build && request_.refresh) part.build->kept.reset();
      const bool has_pyproject =
          package.folder.empty() || is_regular(package.folder / "pyproject.toml");
      const bool sees = part.build
                            ? part.build->sees_environment && !part.build->kept
                            : installer_->build_sees_environment(package.project, has_pyproject);
      does_a_build_see_environment = does_a_build_see_environment || sees;
      if (sees || (package.source && !(part.build && part.build->kept)))
        give_real_wheels_to(package);
    }
    if (!does_a_build_see_environment || !installer_->habits.builds_first) return;
    for (JobPart& part : parts_) {
      const auto is_its = [&](const std::string& name) {
        return name.ends_with("-info") && project_of(name) == part.package->project;
      };
      if (part.wheel() != nullptr && (is_gpu_package(part.package->project) ||
                                      std::ranges::any_of(files_.names(site_), is_its)))
        part.reason = "pip installs it only after a build that would see it";
    }
  }

  void leave_what_cannot_be_linked() {
    std::vector<const Stored*> wheels;
    for (const JobPart& part : parts_) {
      if (part.stored) wheels.push_back(&*part.stored);
    }
    const auto overlaps =
        installer_->habits.orders_overlaps ? overlapping(wheels) : std::set<std::string>();
    for (JobPart& part : parts_) {
      if (!part.stored) continue;
      const Artifact& wheel = part.stored->artifact;
      if (!can_be_linked(*part.stored)) part.reason = "it has links, or an unusual layout";
      if (!installer_->environment.is_virtual && has_headers(*part.stored))
        part.reason = "only the installer knows where its headers go";
      if (overlaps.contains(wheel.name))
        part.reason = "another wheel has one of its paths, so the order of installing counts";
      if (!part.build && !installer_->inputs.allows(wheel.name, part.package->wheel.value().sha256))
        part.reason = "the requirements do not list its sha256";
      if (!part.reason.empty()) part.stored.reset();
    }
  }

  [[nodiscard]] Compiler compiler() const {
    const Python& python = installer_->environment.python;
    return {python.interpreter, python.full_version() + python.abi()};
  }

  void link() {
    const JobHabits& habits = installer_->habits;
    std::vector<const Stored*> stored;
    std::vector<WheelToInstall> wheels;
    for (const JobPart& part : parts_) {
      if (!part.stored) continue;
      wheels.push_back({stored.emplace_back(&*part.stored), installer_->notes_for(*part.package)});
    }
    bytecode_ = bytecode_for(habits.compiles ? stored : std::vector<const Stored*>(), compiler(),
                             *fetcher_);
    for (size_t i = 0; i < bytecode_.size(); ++i)
      wheels[i].bytecode = bytecode_[i] ? &*bytecode_[i] : nullptr;
    // What the installer removes later could take a new wheel's files with it.
    Strings removed = plan_.removed;
    std::erase_if(removed, [&](const std::string& project) {
      return wheels.empty() || !why_not_replaced(project).empty();
    });
    const Python& python = installer_->environment.python;
    supply_.emplace(session_.guard, site_);
    if (wheels.empty()) return;
    if (std::ranges::any_of(parts_, &JobPart::is_put_off)) prepare_thin_site(site_);
    supply_->apply(wheels, removed,
                   {.copy = request_.copy || habits.copies,
                    .is_writable = true,
                    .records_bytecode = habits.records_bytecode,
                    .interpreter = python.interpreter,
                    .is_relocatable = installer_->name() == "uv" &&
                                      contains(read_file(python.top() / "pyvenv.cfg").value_or(""),
                                               "relocatable = true"),
                    .script = plan_.script});
  }

  // An installer keeps its own built wheels whatever the torch, so one of those must not get a key.
  void prepare_builds() {
    const auto may_be_stale = [&](const JobPart& part) {
      return part.build && !part.build->kept &&
             !plan_.not_in_its_cache.contains(part.package->project);
    };
    if (std::ranges::none_of(parts_, may_be_stale) || installer_->bypass_cache(command_)) return;
    for (JobPart& part : parts_) {
      if (may_be_stale(part))
        part.reason = "offline, the installer may take an older build from its own cache";
    }
  }

  void keep_build(JobPart& part, const std::string& info) {
    if (!part.build || part.build->kept || !part.reason.empty()) return;
    try {
      builds_->keep(*part.build, fs::path(site_) / info);
      if (request_.lock_file)
        fetcher_->offer_to_remote(session_.store().open(part.build->kept->sha256),
                                  part.package->project);
    } catch (const std::exception& error) {
      part.reason = error.what();
    }
  }

  static JobReport::Package row_of(JobPart& part) {
    const PlannedPackage& package = *part.package;
    JobReport::Package row{package.project, package.version,
                           package.source ? Origin::built : Origin::downloaded};
    if (!package.folder.empty()) row.origin = Origin::folder;
    if (part.wheel() != nullptr)
      row.origin =
          part.build ? Origin::kept_build : (part.is_fetched ? Origin::fetched : Origin::store);
    if (part.wheel() != nullptr && part.is_put_off) row.origin = Origin::put_off;
    if (const auto& wheel = part.build ? part.build->kept : package.wheel) {
      row.file = wheel->name.file;
      row.sha256 = wheel->sha256;
      row.size = part.stored && !part.is_put_off ? download_size(*part.stored) : wheel->size;
    }
    row.reason = part.reason;
    return row;
  }

  // With what earlier jobs have put into this environment, since the next empty one needs that too.
  void note_what_is_used(const SiteState& installed) {
    StoreUse use{user_of_wheels(request_.command, installer_->environment.python)};
    for (const auto& entry : installed)
      use.sha256s.insert(installed_from(fs::path(site_) / entry.first));
    for (const JobReport::Package& package : report.packages) use.sha256s.insert(package.sha256);
    for (const PutOffWheel& wheel : put_off_in(site_)) use.sha256s.insert(wheel.sha256);
    use.sha256s.erase("");
    for (const std::string& sha256 : Strings(use.sha256s.begin(), use.sha256s.end())) {
      if (const auto bytecode = stored_bytecode(sha256, compiler(), session_.store()))
        use.sha256s.insert(*bytecode);
    }
    for (const std::string& sha256 : use.sha256s) session_.store().mark_used(sha256);
    note_use(session_.store(), use);
    if (request_.lock_file)
      WheelLockFile::update(session_.guard, *request_.lock_file,
                            [&](WheelLockFile& file) { record(file, use, installed); });
  }

  // Installed before the command, and not by curig, so that nothing says which file it came from.
  [[nodiscard]] std::vector<DistName> of_unknown_origin(const SiteState& installed) const {
    std::vector<DistName> found;
    for (const auto& [info, mark] : installed) {
      const auto name = DistName::parse(info);
      if (name && before_.contains(info) && before_.at(info) == mark &&
          installed_from(fs::path(site_) / info).empty())
        found.push_back(*name);
    }
    return found;
  }

  void record(WheelLockFile& file, const StoreUse& use, const SiteState& installed) {
    std::vector<ChosenWheel>& wheels = file.answers[lock_key()];
    const std::vector<DistName> unknown = of_unknown_origin(installed);
    const auto is_of = [](const ChosenWheel& wheel, const DistName& name) {
      return wheel.name.project == name.project && wheel.name.version == name.version;
    };
    std::erase_if(wheels, [&](const ChosenWheel& wheel) {
      return !use.sha256s.contains(wheel.sha256) &&
             std::ranges::none_of(unknown, [&](auto& name) { return is_of(wheel, name); });
    });
    Strings lacking;
    for (const DistName& name : unknown) {
      if (is_gpu_package(name.project) &&
          std::ranges::none_of(wheels, [&](auto& wheel) { return is_of(wheel, name); }))
        lacking.push_back(name.project);
    }
    if (!lacking.empty()) {
      session_.reporter.warn(
          strf("{} leaves out what was installed without curig, such as {}; run this line in a new "
               "environment to record it all",
               shown(*request_.lock_file), lacking[0]));
    }
    for (JobPart& part : parts_) {
      if (part.wheel() == nullptr) continue;
      if (part.build) {
        file.answers[builds_->lock_key(part.package->project, part.build->key)] = {*part.wheel()};
      } else if (std::ranges::count(wheels, part.wheel()->sha256, &ChosenWheel::sha256) == 0) {
        wheels.push_back(*part.wheel());
      }
    }
    // An environment that an earlier job has filled leaves this one nothing to plan.
    for (const std::string& sha256 : use.sha256s) {
      const auto name = WheelName::parse(session_.store().file_name_of(sha256));
      const auto is_planned = [&](const JobPart& part) {
        return part.package->project == name->project;
      };
      if (name && std::ranges::none_of(parts_, is_planned) &&
          std::ranges::count(wheels, sha256, &ChosenWheel::sha256) == 0)
        wheels.push_back({.name = *name, .sha256 = sha256});
    }
    std::ranges::sort(wheels, {}, [](const ChosenWheel& wheel) { return wheel.name.file; });
  }

  Session& session_;
  const JobRequest& request_;
  Command command_;
  ThinChoice thin_;
  WheelLockFile lock_;
  Files files_{Root(), {}};
  std::optional<Fetcher> fetcher_;
  std::unique_ptr<JobInstaller> installer_;
  JobPlan plan_;
  std::string site_;  // empty in a dry run, if the command would make the environment
  std::vector<JobPart> parts_;
  std::optional<BuiltWheels> builds_;
  std::vector<std::optional<Stored>> bytecode_;
  std::optional<Supply> supply_;
  SiteState before_;
  std::vector<JobReport::Package> made_whole_;
};

}  // namespace

JobReport run_job(Session& session, const JobRequest& request) {
  const Stopwatch watch;
  Job job(session, request);
  if (request.dry_run) {
    job.plan();
    job.list_plan();
  } else {
    const bool is_supplied = or_warn(session.reporter, "running the command as it is", [&] {
      job.plan();
      job.supply();
    });
    if (!is_supplied)
      or_warn(session.reporter, "some of curig's wheels stay in the environment",
              [&] { job.take_back(); });
    job.report.status = request.run(job.command());
    if (is_supplied)
      or_warn(session.reporter, "after the command", [&] { job.finish(job.report.status); });
  }
  std::ranges::stable_sort(job.report.packages, std::greater(), &JobReport::Package::size);
  job.report.took = watch.elapsed();
  return std::move(job.report);
}

}  // namespace curig
