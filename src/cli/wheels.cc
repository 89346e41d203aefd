#include <algorithm>

#include "base/process.h"
#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "wheels/chooser.h"
#include "wheels/install.h"

namespace curig {
namespace {

// pip and uv split their lists of constraints files at spaces, and have no way to quote one.
fs::path folder_for_lists(const fs::path& wheelhouse) {
  return wheelhouse.native().find_first_of(" \t\n") == std::string::npos
             ? wheelhouse
             : private_temporary_folder();
}

class WheelsJob {
 public:
  WheelsJob(const Options& options, Terminal& terminal)
      : options_(options),
        terminal_(terminal),
        store_(store_root(), current_boot()),
        filter_{Python::find(options.python), options.all} {
    if (options.cuda) filter_.cuda = parse_cuda(*options.cuda);
    if (options.dir == "") throw Error(ErrorKind::usage, "--dir is empty");
    folder_ = options.dir ? fs::weakly_canonical(fs::absolute(*options.dir))
                          : store_.side_folder("wheelhouse");
    if (options.lock_file)
      lock_ = parse_wheel_lock(read_file(*options.lock_file).value_or(""), *options.lock_file);
    read_requests();
  }

  void run() {
    const auto start = std::chrono::steady_clock::now();
    hold_all();
    fill_wheelhouse(folder_, held_);
    write_lock();
    const std::string installed = options_.install ? install() : "";
    const std::string fetched = fetched_bytes_ > 0 ? strf(" ({})", human_size(fetched_bytes_)) : "";
    terminal_.note(strf("{} in {} in {}: {} fetched{}, {} reused{}", counted(held_.size(), "wheel"),
                        shown(folder_), human_duration(std::chrono::steady_clock::now() - start),
                        fetched_.size(), fetched, held_.size() - fetched_.size(), installed));
    const Variables variables = options_.exports || options_.json ? exports() : Variables();
    if (options_.json) {
      terminal_.print(wheels_json(folder_, held_, fetched_, variables));
    } else if (options_.exports) {
      terminal_.print(print_exports(variables, Shell::posix));
    }
  }

 private:
  void read_requests() {
    home_ = Project::locate(options_, options_.sources.empty() || options_.project
                                          ? Project::IfMissing::fail
                                          : Project::IfMissing::start);
    const Project project = Project::load(home_);
    config_ = project.config;
    if (options_.sources.empty()) {
      project.require_fresh();
      sources_.requests = requests_in_curig_lock(*project.lock, filter_);
    } else {
      sources_ = read_sources(options_.sources, filter_, terminal_);
    }
    if (sources_.index) config_.index = sources_.index;
  }

  Origins origins() const {
    Origins origins = read_origins(options_, config_, home_);
    origins.folders.insert(origins.folders.begin(), folder_);
    origins.folders.insert(origins.folders.end(), sources_.folders.begin(), sources_.folders.end());
    return origins;
  }

  void hold(const std::vector<WheelRequest>& requests) {
    Fetcher fetcher([&] { return origins(); }, store_, terminal_);
    WheelChooser chooser(fetcher, filter_.python, lock_);
    std::vector<std::vector<ChosenWheel>> answers(requests.size());
    parallel_for(requests.size(), Fetcher::kConnections, [&](size_t i) {
      try {
        answers[i] = chooser.choose(requests[i]);
      } catch (const Error& error) {
        throw error.during(strf("cannot get {}", requests[i].key));
      }
    });
    std::vector<ChosenWheel> wheels;
    std::vector<Want> wants;
    std::vector<ChosenWheel> all;
    for (const auto& answer : answers) all.insert(all.end(), answer.begin(), answer.end());
    for (const ChosenWheel& wheel : all) {
      const auto is_it = [&](const ChosenWheel& other) {
        if (other.name.file != wheel.name.file || other.sha256 == wheel.sha256)
          return other.sha256 == wheel.sha256;
        throw Error(ErrorKind::integrity,
                    strf("{} is asked for with two different hashes", wheel.name.file));
      };
      if (std::any_of(wheels.begin(), wheels.end(), is_it) ||
          std::any_of(held_.begin(), held_.end(), [&](auto& one) { return is_it(one.wheel); }))
        continue;
      wheels.push_back(wheel);
      wants.push_back(chooser.want_for(wheel, options_.install && !filter_.python.site.empty()));
    }
    std::vector<Present> present = materialize(wants, fetcher);
    for (size_t i = 0; i < wheels.size(); ++i) {
      store_.mark_used(wheels[i].sha256);
      if (fetcher.has_fetched(wheels[i].sha256)) fetched_.push_back(wheels[i].sha256);
      held_.push_back({wheels[i], std::move(present[i].entry)});
    }
    fetched_bytes_ += fetcher.fetched_bytes();
    for (size_t i = 0; i < requests.size(); ++i) {
      const bool has_its_hash = requests[i].file && !requests[i].file->sha256.empty();
      if (!has_its_hash) lock_[chooser.key_of(requests[i])] = answers[i];
    }
  }

  // One failure cancels the rest, so --best-effort then takes each on its own.
  void hold_all() {
    try {
      return hold(sources_.requests);
    } catch (const Error&) {
      if (!options_.best_effort || sources_.requests.size() == 1) throw;
    }
    for (const WheelRequest& request : sources_.requests) {
      try {
        hold({request});
      } catch (const Error& error) {
        terminal_.warn(error.what());
      }
    }
  }

  void write_lock() {
    const std::string text = print_wheel_lock(lock_);
    if (options_.lock_file && read_file(*options_.lock_file) != text) {
      Replacement(fs::absolute(*options_.lock_file), text, Replacement::Flush::yes).commit();
    }
  }

  [[nodiscard]] bool is_only_version(const ChosenWheel& wheel) const {
    return std::count_if(held_.begin(), held_.end(), [&](auto& one) {
             return one.wheel.name.project == wheel.name.project;
           }) == 1;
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
    terminal_.note(strf("Installing {} with `{}`", counted(files.size(), "wheel"), program));
    const Outcome outcome = run_child(command);
    terminal_.detail(redact_urls(outcome.output));
    if (outcome.status == 0) return;
    throw Error(ErrorKind::io,
                strf("`{} install` failed\n{}", program, redact_urls(trim(outcome.output))),
                "PIP_CMD names the installer, and PIP_INSTALL_SUFFIX adds options");
  }

  std::string install() {
    Strings others;
    for (const HeldWheel& held : held_) {
      if (!is_only_version(held.wheel)) {
        throw Error(ErrorKind::usage,
                    strf("cannot install several versions of {}", held.wheel.name.project),
                    "name one, or choose from a lock with --cuda 13.0");
      }
      if (!filter_.python.site.empty() && can_be_linked(held)) {
        linked_.push_back(&held);
      } else {
        others.push_back(folder_ / held.wheel.name.file);
      }
    }
    const Installed result =
        linked_.empty() ? Installed() : install_wheels(filter_.python.site, linked_);
    if (!others.empty()) install_with_pip(others);
    if (result.copies > 0) {
      terminal_.note(
          strf("Copied {}: with CURIG_CACHE on the environment's filesystem they would be linked",
               counted(result.copies, "file")));
    }
    return strf("; {} installed{}", result.added + others.size(),
                result.repaired > 0 ? strf(", {} repaired", result.repaired) : "");
  }

  // A wheel that has been linked in needs no constraint, and one would make uv unpack it again.
  Variables exports() const {
    std::vector<const ChosenWheel*> constrained;
    for (const HeldWheel& held : held_) {
      if (!options_.no_constraints && !holds(linked_, &held) && is_only_version(held.wheel))
        constrained.push_back(&held.wheel);
    }
    return wheelhouse_variables(folder_, constrained.empty() ? folder_ : folder_for_lists(folder_),
                                constrained, env_value);
  }

  const Options& options_;
  Terminal& terminal_;
  Store store_;
  SourceFilter filter_;
  fs::path folder_;
  fs::path home_;
  Config config_;
  WheelSources sources_;
  WheelLock lock_;
  std::vector<HeldWheel> held_;
  std::vector<const HeldWheel*> linked_;
  Strings fetched_;
  uint64_t fetched_bytes_ = 0;
};

}  // namespace

void wheels_command(const Options& options, Terminal& terminal) {
  try {
    WheelsJob(options, terminal).run();
  } catch (const std::runtime_error& error) {
    if (!options.best_effort) throw;
    terminal.warn(error.what());
  }
}

}  // namespace curig
