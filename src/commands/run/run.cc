#include "commands/run/run.h"

#include <gnu/libc-version.h>

#include <algorithm>

#include "base/process.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "commands/project/sync.h"
#include "commands/project/this_machine.h"
#include "commands/run/host_compiler.h"
#include "commands/run/program_needs.h"
#include "helpers/auditor_config.h"
#include "write/prefix/in_use.h"

namespace curig {
namespace {

// Before 2.35, glibc slows every call between libraries once there is an auditor.
bool auditing_is_free() {
  return Version::parse(::gnu_get_libc_version()) >= Version::parse("2.35");
}

class Runner {
 public:
  Runner(Session& session, const RunRequest& request)
      : session_(session), request_(request), needs_(session, request, launch_) {}

  Launch run() && {
    const auto prefix = given_prefix();
    if (!prefix && needs_.cannot_see_the_program()) {
      leave_it_to_the_auditor();
    } else {
      apply(prefix);
    }
    return std::move(launch_);
  }

 private:
  // The project's set and `with`. Absent if there is neither.
  std::optional<fs::path> given_prefix() {
    if (request_.fetch == Consent::refused) session_.settings.offline = true;
    std::optional<Project> project;
    if (request_.target || request_.locked || Project::nearest(session_.settings))
      project = Project::load(session_);
    const bool is_listed = project && (!request_.cuda || project->try_release(*request_.cuda));
    if (project && request_.locked && !is_listed)
      throw project->no_such_release(*request_.cuda, true);
    if (is_listed && request_.with.empty()) {
      fs::path prefix = sync_own_prefix(*project);
      PrefixInUse use = use_prefix(prefix);
      launch_.inherited.push_back(std::move(use.hold));  // until the auditor takes its own
      old_libraries_ = use.old_libraries;
      return prefix;
    }
    if (!project && request_.with.empty()) return std::nullopt;

    if (project && request_.locked) project->require_fresh();
    SetRequest wanted{.packages = request_.with,
                      .cuda = is_listed ? std::nullopt : request_.cuda,
                      .is_for_builds = true};
    if (!project || !project->config.cuda) follow_environment(wanted);
    if (!wanted.cuda && !(project && project->config.cuda)) {
      wanted.cuda_major = needs_.cuda_major();
      for (const std::string& package : request_.with) {
        wanted.cuda_major =
            spelled_major(Addition::parse(package).spelling).or_else(wanted.cuda_major);
      }
      if (!request_.no_driver) wanted.driver = working_driver();
    }
    return launch_.hold(fetch_set(session_, project, wanted));
  }

  // A toolkit is for building with the environment's framework, so it is of that one's release.
  void follow_environment(SetRequest& wanted) {
    Edit edit;
    if (wanted.cuda) edit.cuda = {*wanted.cuda};
    for (const std::string& package : request_.with) edit.add(package);
    const auto is_added = [&](std::string_view name) {
      return std::any_of(edit.additions.begin(), edit.additions.end(),
                         [&](const Addition& addition) { return addition.name == name; });
    };
    auto own = is_added(kToolkit) ? needs_.cuda_of_environment() : std::nullopt;
    if (!own) return;
    const Version& release = own->release;
    const Version asked = edit.cuda.empty() ? release : edit.cuda[0];
    if (asked.part(0) != release.part(0)) {
      session_.reporter.warn(strf("{} is built for CUDA {}, and will not take an nvcc of {}",
                                  own->framework, release.str(), asked.str()));
    }
    if (!release.starts_with(asked, std::min<size_t>(2, asked.release().size()))) return;
    std::erase_if(own->wheels,
                  [&](const EnvironmentCuda::Wheel& wheel) { return is_added(wheel.package); });
    if (asked.release().size() > release.release().size()) own->release = asked;
    wanted.cuda = own->release;
    for (std::string& package : wanted.packages) {
      if (package_identity(Addition::parse(package).name) == kToolkit) package = kToolkit;
    }
    wanted.borrowed = std::move(own);
  }

  fs::path sync_own_prefix(Project& project) {
    require_searchable(project.prefix(request_.target));
    if (!request_.target)
      return launch_.hold(sync_release(session_, project, request_.locked, Strays::leave));
    const SyncReport report =
        sync(session_, project,
             {.target = request_.target, .locked = request_.locked, .strays = Strays::leave});
    if (report.changed) session_.reporter.note(report.summary(shown(report.prefix)));
    return report.prefix;
  }

  void check_compiler(const fs::path& prefix) {
    check_host_compiler(prefix, session_.reporter);
    const Strings& line = request_.program;
    // CMake takes the toolkit of the first nvcc that it finds, whatever the variables say.
    const bool configures = base_name(line[0]) == "cmake" && line.size() > 1 &&
                            !holds(words("--build --install --version -E -P"), line[1]);
    if ((!configures && line[0] != kCompilerPackage) || is_regular(prefix / "bin/nvcc")) return;
    const auto other = find_program(kCompilerPackage);
    if (!other) return;
    session_.reporter.warn(
        strf("this set has no nvcc, so {}; `curig add toolkit` or `--with toolkit` brings one that "
             "matches",
             configures ? strf("CMake's CUDAToolkit would be that of {}", *other)
                        : strf("{} is run", *other)));
  }

  // The program names no CUDA library, but may start or open something that does. Each process that
  // then seeks one asks for a set of its own.
  void leave_it_to_the_auditor() {
    RunSetup setup = env_flag("CURIG_AUDIT", true) && auditing_is_free()
                         ? set_up_asking(request_.asking_command, cache_folder())
                         : RunSetup();
    if (setup.auditor.empty()) {
      return session_.reporter.warn(
          strf("cannot see what {} starts without the auditor, so no set is applied; name that "
               "program with --for",
               request_.program[0]));
    }
    if (session_.settings.index) {
      const std::string& index = *session_.settings.index;
      launch_.variables["CURIG_INDEX"] = is_folder(index) ? real_path(index).native() : index;
    }
    launch_.enforce(std::move(setup), {});
  }

  void apply(const std::optional<fs::path>& prefix) {
    RunLinks links = prefix ? needs_.compat_links(*prefix) : needs_.links();
    const bool needs_path = !links.empty();
    if (prefix) {
      check_compiler(*prefix);
      for (const auto& [name, value] : prefix_variables(*prefix, env_value, contents_of(*prefix)))
        launch_.variables[name] = value;
      add_links(*prefix / "lib", links);
    }
    if (links.empty()) return;
    if (!old_libraries_.empty()) {
      links[kOldLibrariesLink] = old_libraries_;
      links[kManifestLink] = *prefix / kPrefixManifest;
    }
    const std::string python = prefix ? "" : needs_.python_folder();
    if (!python.empty()) links[kPythonLink] = python;

    RunSetup setup = set_up_run(links, cache_folder());
    const bool audits = env_flag("CURIG_AUDIT", true) &&
                        (auditing_is_free() || needs_.has_rpath() || !python.empty()) &&
                        !setup.auditor.empty();
    // The libraries' own folders hold other things too, so they go on the path only if nothing else
    // works.
    const bool by_path = needs_path && (!setup.memory || !audits || needs_.is_under_valgrind());
    launch_.enforce(std::move(setup), {audits, by_path});
  }

  Session& session_;
  const RunRequest& request_;
  Launch launch_;
  ProgramNeeds needs_;
  std::string old_libraries_;  // see write/prefix/in_use.h
};

}  // namespace

Launch prepare_run(Session& session, const RunRequest& request) {
  return Runner(session, request).run();
}

RunLinks answer_auditor(Session& session, const RunRequest& request, const std::string& name,
                        const std::string& asker) {
  Launch unused;
  ProgramNeeds needs(session, request, unused);
  needs.add_question(name, asker);
  return needs.links();
}

}  // namespace curig
