#include <unistd.h>

#include <cstdlib>

#include "cli/commands.h"
#include "cli/syncer.h"
#include "emit/environment.h"
#include "host/machine.h"

namespace curig {

void prepare_run(const Options& options, Terminal& terminal) {
  const auto start = std::chrono::steady_clock::now();
  if (options.program.empty())
    throw Error(Kind::usage, "there is no program to run", "curig run -- ./my_program");
  Project project = Project::load(Project::locate(options, Project::IfMissing::fail));
  const SyncRequest request{.prefix = project.prefix(options), .platform = this_platform()};
  const Variables variables = prefix_variables(request.prefix, env_value);
  const SyncReport report = sync_project(options, project, request, terminal);
  if (report.changed)
    terminal.note(describe(report, request.prefix, std::chrono::steady_clock::now() - start));
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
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
