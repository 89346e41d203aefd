#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstdlib>

#include "catalog/components.h"
#include "cli/commands.h"
#include "cli/inference.h"
#include "cli/settings.h"
#include "launch/auditor_config.h"
#include "project/config_edit.h"

namespace curig {
namespace {

fs::path sync_own_prefix(const Options& options, Project& project, Terminal& terminal) {
  const auto start = std::chrono::steady_clock::now();
  const SyncRequest request{.prefix = project.prefix(options), .platform = this_platform()};
  require_searchable(request.prefix);
  const SyncReport report = sync_project(options, project, request, terminal);
  if (report.changed)
    terminal.note(
        describe(report, shown(request.prefix), std::chrono::steady_clock::now() - start));
  return request.prefix;
}

// The project's set and --with. Absent if there is neither.
std::optional<fs::path> given_prefix(Options options, Inference& inference, Terminal& terminal) {
  options.offline = options.offline || options.no_fetch;
  const bool must_exist = options.project || options.target || options.locked;
  const fs::path folder =
      Project::locate(options, must_exist ? Project::IfMissing::fail : Project::IfMissing::start);
  std::optional<Project> project;
  if (link_status(folder / kConfigFile)) project = Project::load(folder);
  if (project && options.with.empty() && !options.cuda)
    return sync_own_prefix(options, *project, terminal);
  if (!project && options.with.empty()) return std::nullopt;

  if (options.locked) project->require_fresh();
  SideRequest request{options.with};
  if (!options.cuda && !(project && project->config.cuda)) {
    request.cuda_major = inference.cuda_major();
    for (const std::string& package : options.with) {
      request.cuda_major =
          spelled_major(Addition::parse(package).spelling).value_or(request.cuda_major);
    }
    if (!options.no_driver) request.driver = working_driver();
  }
  return sync_side_set(options, project, request, terminal);
}

// Before 2.35, glibc slows every call between libraries once there is an auditor.
bool auditing_is_free() {
  return Version::parse(::gnu_get_libc_version()) >= Version::parse("2.35");
}

void put_on_path(const Strings& folders) {
  std::string path = env_value("LD_LIBRARY_PATH").value_or("");
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder)
    path = put_first(*folder, path);
  ::setenv("LD_LIBRARY_PATH", path.c_str(), 1);
}

void use_auditor(RunSetup setup) {
  if (setup.auditor.empty()) return;
  ::setenv("LD_AUDIT", audit_list(setup.auditor, env_value).c_str(), 1);
  static File kept;
  kept = std::move(setup.memory);
}

// The program names no CUDA library, but may start or open something that does. Each process that
// then seeks one asks for a set of its own.
void leave_it_to_the_auditor(const Options& options, Terminal& terminal) {
  Strings command{fs::read_symlink("/proc/self/exe"), "run"};
  for (const auto& [is_given, flag] : {std::pair(options.quiet, "--quiet"),
                                       {options.verbose, "--verbose"},
                                       {options.offline, "--offline"},
                                       {options.fetch, "--fetch"},
                                       {options.no_fetch, "--no-fetch"},
                                       {options.no_driver, "--no-driver"}}) {
    if (is_given) command.emplace_back(flag);
  }
  if (options.cuda) command.push_back("--cuda=" + *options.cuda);
  if (options.index) command.push_back("--index=" + *options.index);
  command.emplace_back("--");
  RunSetup setup = env_flag("CURIG_AUDIT", true) && auditing_is_free()
                       ? set_up_asking(command, cache_folder())
                       : RunSetup();
  if (setup.auditor.empty())
    terminal.warn(
        strf("cannot see what {} starts without the auditor, so no set is applied; name that "
             "program with --for",
             options.program[0]));
  use_auditor(std::move(setup));
}

// What the auditor reads: names and their paths, each ended by a NUL.
void answer_the_auditor(const Options& options, const std::string& question, Terminal& terminal) {
  const auto lines = split(question, '\n');
  Inference inference(options, terminal);
  inference.add_question(std::string(lines[0]), std::string(lines.back()));
  for (const auto& [name, path] : inference.links())
    terminal.print(strf("{1}{0}{2}{0}", '\0', name, path));
}

}  // namespace

bool prepare_run(const Options& options, Terminal& terminal) {
  if (options.program.empty())
    throw Error(ErrorKind::usage, "there is no program to run", "curig run -- ./my_program");
  if (options.cuda) parse_cuda(*options.cuda);
  if (const auto question = env_value(kQuestionVariable)) {
    ::unsetenv(kQuestionVariable);
    answer_the_auditor(options, *question, terminal);
    return false;
  }
  Inference inference(options, terminal);
  const auto prefix = given_prefix(options, inference, terminal);
  if (!prefix && inference.cannot_see_the_program()) {
    leave_it_to_the_auditor(options, terminal);
    return true;
  }
  RunLinks links = prefix ? inference.compat_links(*prefix) : inference.links();
  const bool needs_path = !links.empty();
  if (prefix) {
    for (const auto& [name, value] : prefix_variables(*prefix, env_value))
      ::setenv(name.c_str(), value.c_str(), 1);
    for (const std::string& name : list_folder(*prefix / "lib")) {
      if (is_shared_object_name(name)) links.emplace(name, *prefix / "lib" / name);
    }
  }
  if (links.empty()) return true;

  RunSetup setup = set_up_run(links, cache_folder());
  const bool audits = env_flag("CURIG_AUDIT", true) &&
                      (auditing_is_free() || inference.has_rpath()) && !setup.auditor.empty();
  // The libraries' own folders hold other things too, so they go on the path only if nothing else
  // works.
  if (needs_path && (!setup.memory || !audits || inference.is_under_valgrind()))
    put_on_path(setup.library_path);
  if (audits) use_auditor(std::move(setup));
  return true;
}

// The program takes this process over, so signals, stdio and the exit status are simply its own.
int exec_program(Strings program, Terminal& terminal) {
  std::vector<char*> arguments;
  for (std::string& argument : program) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  ::execvp(arguments[0], arguments.data());
  const int code = errno;
  const bool is_here = code == ENOENT && !contains(program[0], "/") && is_regular(program[0]);
  terminal.fail(io_error("run", program[0], code)
                    .or_hint(is_here ? strf("write {}", shell_quote("./" + program[0])) : ""));
  return code == ENOENT ? 127 : 126;
}

}  // namespace curig
