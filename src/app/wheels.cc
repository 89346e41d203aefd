#include "app/wheels.h"

#include <algorithm>

#include "app/project.h"
#include "base/process.h"
#include "output/install.h"
#include "output/wheelhouse.h"
#include "project/toml_tree.h"
#include "wheels/chooser.h"

namespace curig {
namespace {

WheelLock read_wheel_lock(const fs::path& path) {
  return parse_wheel_lock(read_file(path).value_or(""), path);
}

FileRule wheel_lock_rule() {
  return {.is_ours =
              [](const fs::path& file) {
                const std::string text = decode_text(read_file(file).value_or(""), file);
                return contains(text, "wheels-version") || trim(text).empty();
              },
          .hint = "name a new file with --lock"};
}

class WheelsJob {
 public:
  WheelsJob(Session& session, const WheelsRequest& request)
      : session_(session),
        request_(request),
        filter_{Python::find(request.python), request.all, request.cuda} {
    report_.folder = request.folder ? real_path(*request.folder)
                                    : session.store().area_to_write(StoreArea::wheelhouse);
    read_requests();
    if (!request.lock_file) return;
    if (is_regular(*request.lock_file)) lock_ = read_wheel_lock(*request.lock_file);
    session.guard.admit_file(*request.lock_file, wheel_lock_rule());
  }

  WheelsReport run() && {
    const Stopwatch watch;
    hold_all();
    fill_wheelhouse(session_.guard, report_.folder, held_);
    write_lock();
    if (request_.install) install();
    if (request_.wants_variables) report_.variables = exports();
    report_.took = watch.elapsed();
    return std::move(report_);
  }

 private:
  void read_requests() {
    const bool needs_project = request_.sources.empty() || session_.settings.project;
    home_ = Project::locate(session_.settings,
                            needs_project ? Project::IfMissing::fail : Project::IfMissing::start);
    Project project = Project::without_lock(session_, home_);
    config_ = project.config;
    if (request_.sources.empty()) {
      project.read_lock();
      project.require_fresh();
      sources_.requests = requests_in_curig_lock(project.lock.value(), filter_);
    } else {
      sources_ = read_sources(request_.sources, filter_, session_.reporter);
    }
    for (const fs::path& file : sources_.files) session_.guard.protect(file, "one of the sources");
    if (sources_.index) config_.index = sources_.index;
  }

  [[nodiscard]] Origins origins() const {
    Origins origins = read_origins(session_.settings, config_, home_);
    origins.folders.insert(origins.folders.begin(), report_.folder);
    origins.folders.insert(origins.folders.end(), sources_.folders.begin(), sources_.folders.end());
    return origins;
  }

  void hold(const std::vector<WheelRequest>& requests) {
    Fetcher fetcher([&] { return origins(); }, session_.store(), session_.reporter);
    WheelChooser chooser(fetcher, filter_.python, lock_);
    std::vector<std::vector<ChosenWheel>> answers(requests.size());
    parallel_for(requests.size(), Fetcher::kConnections, [&](size_t i) {
      try {
        answers[i] = chooser.choose(requests[i]);
      } catch (const Error& error) {
        throw error.during(strf("cannot get {}", requests[i].key));
      }
    });
    std::map<std::string, std::string> hashes;  // by file name
    for (const Stored& wheel : held_) hashes[wheel.artifact.location] = wheel.artifact.sha256;
    std::vector<Want> wants;
    for (const auto& answer : answers) {
      for (const ChosenWheel& wheel : answer) {
        const auto [known, is_new] = hashes.emplace(wheel.name.file, wheel.sha256);
        if (known->second != wheel.sha256) {
          throw Error(ErrorKind::integrity,
                      strf("{} is asked for with two different hashes", wheel.name.file));
        }
        if (is_new)
          wants.push_back(
              chooser.want_for(wheel, request_.install && !filter_.python.site.empty()));
      }
    }
    for (Stored& wheel : materialize(wants, fetcher)) {
      report_.wheels.push_back({wheel.artifact, fetcher.has_fetched(wheel.artifact.sha256)});
      held_.push_back(std::move(wheel));
    }
    report_.fetched_bytes += fetcher.fetched_bytes();
    for (size_t i = 0; i < requests.size(); ++i) {
      const bool has_its_hash = requests[i].file && !requests[i].file->sha256.empty();
      if (!has_its_hash) answers_[chooser.key_of(requests[i])] = answers[i];
    }
  }

  // One failure cancels the rest, so --best-effort then takes each on its own.
  void hold_all() {
    try {
      return hold(sources_.requests);
    } catch (const Error&) {
      if (!request_.best_effort || sources_.requests.size() == 1) throw;
    }
    for (const WheelRequest& request : sources_.requests) {
      try {
        hold({request});
      } catch (const Error& error) {
        session_.reporter.warn(error.what());
      }
    }
  }

  // Another process may have added answers of its own meanwhile.
  void write_lock() {
    if (!request_.lock_file) return;
    const fs::path folder = real_path(*request_.lock_file).parent_path();
    make_folders(folder);
    const File turn = lock_folder(folder);
    WheelLock lock = read_wheel_lock(*request_.lock_file);
    for (const auto& [key, wheels] : answers_) lock[key] = wheels;
    session_.guard.write(fs::absolute(*request_.lock_file), print_wheel_lock(lock),
                         wheel_lock_rule(), Replacement::Flush::yes);
  }

  [[nodiscard]] bool is_only_version(const Artifact& wheel) const {
    return std::count_if(held_.begin(), held_.end(),
                         [&](const Stored& one) { return one.artifact.name == wheel.name; }) == 1;
  }

  void install_with_pip(const Strings& files) {
    const std::string program = env_value("PIP_CMD").value_or("pip");
    const std::string suffix = env_value("PIP_INSTALL_SUFFIX").value_or("");
    Command command;
    for (const std::string_view word : words(program)) command.arguments.emplace_back(word);
    command.arguments.insert(command.arguments.end(), {"install", "--no-deps"});
    command.arguments.insert(command.arguments.end(), files.begin(), files.end());
    for (const std::string_view word : words(suffix)) command.arguments.emplace_back(word);
    const std::string& python = filter_.python.program;
    if (!python.empty()) command.environment = {{"PIP_PYTHON", python}, {"UV_PYTHON", python}};
    session_.reporter.note(
        strf("Installing {} with `{}`", counted(files.size(), "wheel"), program));
    const Outcome outcome = run_child(command);
    session_.reporter.detail(outcome.output);
    if (outcome.status == 0) return;
    throw Error(ErrorKind::io, strf("`{} install` failed\n{}", program, trim(outcome.output)),
                "PIP_CMD names the installer, and PIP_INSTALL_SUFFIX adds options");
  }

  void install() {
    Strings others;
    for (const Stored& held : held_) {
      if (!is_only_version(held.artifact)) {
        throw Error(ErrorKind::usage,
                    strf("cannot install several versions of {}", held.artifact.name),
                    "name one, or choose from a lock with --cuda 13.0");
      }
      if (!filter_.python.site.empty() && can_be_linked(held)) {
        linked_.push_back(&held);
      } else {
        others.push_back(report_.folder / held.artifact.location);
      }
    }
    const Installed result = linked_.empty()
                                 ? Installed()
                                 : install_wheels(session_.guard, filter_.python.site, linked_);
    if (!others.empty()) install_with_pip(others);
    if (result.copies > 0) {
      session_.reporter.note(
          strf("Copied {}: with CURIG_CACHE on the environment's filesystem they would be linked",
               counted(result.copies, "file")));
    }
    report_.installed = result.added + others.size();
    report_.repaired = result.repaired;
  }

  // A wheel that has been linked in needs no constraint, and one would make uv unpack it again.
  [[nodiscard]] Variables exports() const {
    std::vector<Artifact> constrained;
    for (const Stored& held : held_) {
      if (!request_.no_constraints && !holds(linked_, &held) && is_only_version(held.artifact))
        constrained.push_back(held.artifact);
    }
    return wheelhouse_variables(session_.guard, report_.folder, constrained, env_value);
  }

  Session& session_;
  const WheelsRequest& request_;
  SourceFilter filter_;
  fs::path home_;
  Config config_;
  WheelSources sources_;
  WheelLock lock_;
  WheelLock answers_;
  std::vector<Stored> held_;
  std::vector<const Stored*> linked_;
  WheelsReport report_;
};

}  // namespace

std::optional<WheelsReport> keep_wheels(Session& session, const WheelsRequest& request) {
  try {
    return WheelsJob(session, request).run();
  } catch (const std::runtime_error& error) {
    if (!request.best_effort) throw;
    session.reporter.warn(error.what());
    return std::nullopt;
  }
}

}  // namespace curig
