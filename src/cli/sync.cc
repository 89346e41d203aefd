#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "cli/syncer.h"
#include "host/machine.h"

namespace curig {

void sync_command(const Options& options, Terminal& terminal) {
  const auto start = std::chrono::steady_clock::now();
  if (options.link && options.link != "auto" && options.link != "copy") {
    throw Error(ErrorKind::usage,
                strf("--link must be auto or copy, not {}", ticked(*options.link)));
  }
  Project project = Project::load(Project::locate(options, Project::IfMissing::fail));
  const SyncRequest request{
      .prefix = project.prefix(options),
      .platform = options.platform ? parse_platform(*options.platform) : this_platform(),
      .only_runtime = wants_only_runtime(options),
      .copy = options.link == "copy"};
  const SyncReport report = sync_project(options, project, request, terminal);
  terminal.note(describe(report, shown(request.prefix), std::chrono::steady_clock::now() - start));
  if (options.json) terminal.print(sync_json(request, report));
}

}  // namespace curig
