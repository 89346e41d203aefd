#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "cli/workspace.h"

namespace curig {

void lock_command(const Options& options, Terminal& terminal) {
  const fs::path folder = Project::locate(options, Project::IfMissing::fail);
  const File guard = lock_folder(folder);
  Project project = Project::load(folder);
  if (options.check) project.require_fresh();
  Workspace(options, project, store_root(), terminal).lock(options.upgrade);
  if (options.json) terminal.print(lock_json(*project.lock));
}

}  // namespace curig
