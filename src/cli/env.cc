#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/workspace.h"
#include "emit/environment.h"
#include "emit/placement.h"

namespace curig {

void env_command(const Options& options, Terminal& terminal) {
  const auto shell = shell_named(options.shell.value_or("sh"));
  if (!shell) {
    throw Error(ErrorKind::usage, strf("unknown shell {}", ticked(*options.shell)),
                "use sh, bash, zsh, fish, csh or tcsh, or --json");
  }
  // A prefix that is named needs no project, as in the last stage of an image.
  const Project project = options.target
                              ? Project()
                              : Project::load(Project::locate(options, Project::IfMissing::fail));
  const fs::path prefix = project.prefix(options);
  const Variables variables = prefix_variables(prefix, env_value);
  if (!is_regular(prefix / kPrefixManifest) || (!options.target && project.why_stale())) {
    terminal.warn(strf("{} is not up to date; run `curig sync`", shown(prefix)));
  }
  terminal.print(options.json ? env_json(variables) : print_exports(variables, *shell));
}

}  // namespace curig
