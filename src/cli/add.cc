// `add` and `remove`.
#include <algorithm>

#include "catalog/components.h"
#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "cli/side_set.h"
#include "project/config_edit.h"

namespace curig {
namespace {

Error ask_for_cuda(std::string_view reason, const Options& options) {
  std::string cuda = "13.0";
  Strings words;
  for (const std::string& package : options.packages) {
    if (const auto major = spelled_major(Addition::parse(package).spelling))
      cuda = std::to_string(*major);
    words.push_back(shell_quote(package));
  }
  return {ErrorKind::usage, strf("cannot choose a CUDA release: {}", reason),
          strf("name one: curig add {} --cuda {}", join(words, " "), cuda)};
}

Version cuda_for_this_machine(const Options& options, Source source, Fetcher& fetcher) {
  const Driver driver = working_driver();
  if (!driver.cuda || driver.gpus.empty())
    throw ask_for_cuda("this machine has no usable GPU to go by", options);
  const std::string machine = strf("this GPU (sm_{}) and driver (CUDA {})",
                                   driver.gpus[0].capability.value_or(0), driver.cuda->str());
  const auto cuda = release_for(driver, 0, source, fetcher);
  if (!cuda) throw ask_for_cuda(strf("none of those listed suits {}", machine), options);
  fetcher.reporter().note(strf("Using CUDA {}, the newest for {}", cuda->str(), machine));
  return *cuda;
}

void warn_of_other_major(const Edit& edit, const Config& config, Terminal& terminal) {
  for (const Addition& addition : edit.additions) {
    const auto major = spelled_major(addition.spelling);
    if (!major || !config.cuda || *major == config.cuda->part(0) ||
        find_component(addition.name) == nullptr)
      continue;
    terminal.warn(strf("{} is taken as {} for this project's CUDA {}", addition.spelling,
                       addition.name, config.cuda->str()));
  }
}

void edit_and_lock(const Options& options, Edit edit, const fs::path& folder, Terminal& terminal) {
  const File guard = lock_folder(folder);  // two edits at once would lose one
  Project project = Project::load(folder);
  Workspace workspace(options, project, store_root(), terminal);
  const bool needs_cuda = std::any_of(
      edit.additions.begin(), edit.additions.end(),
      [&](const auto& addition) { return project.config.find(addition.name) == nullptr; });
  if (needs_cuda && !edit.cuda && !project.config.cuda) {
    edit.cuda = cuda_for_this_machine(options, edit.source.value_or(project.config.source),
                                      workspace.fetcher());
  }
  const auto may_be_capped = [&](const Addition& addition) {
    const auto has_row = [&](const Caveat& row) {
      return row.package == addition.name && row.cannot_run;
    };
    return project.config.find(addition.name) == nullptr &&
           std::any_of(facts::caveats.begin(), facts::caveats.end(), has_row);
  };
  // A project for a CUDA that has dropped this machine's GPU is not for this machine.
  if (std::any_of(edit.additions.begin(), edit.additions.end(), may_be_capped)) {
    const Driver driver = working_driver();
    const auto& cuda = edit.cuda ? edit.cuda : project.config.cuda;
    if (cuda && !driver.objection_to(cuda->part(0))) cap_for_gpus(edit, driver.gpus, terminal);
  }
  const std::string text = edit_config(project.text, project.config, edit);
  project.config = project.parse(text);
  warn_of_other_major(edit, project.config, terminal);
  workspace.lock(false, text);
  if (options.json) terminal.print(lock_json(*project.lock));
}

}  // namespace

void add_command(const Options& options, Terminal& terminal) {
  if (options.packages.empty() && !options.cuda && options.platforms.empty()) {
    throw Error(ErrorKind::usage, "nothing to add",
                "name packages: curig add nvrtc cublas --cuda 13.0");
  }
  Edit edit;
  for (const std::string& package : options.packages)
    edit.additions.push_back(Addition::parse(package));
  for (const std::string& platform : options.platforms)
    edit.platforms.push_back(parse_platform(platform));
  if (options.cuda) edit.cuda = parse_cuda(*options.cuda);
  if (options.source) edit.source = parse_source(*options.source);
  const fs::path folder = Project::locate(options, Project::IfMissing::start);
  make_folders(folder);
  edit_and_lock(options, edit, folder, terminal);
}

void remove_command(const Options& options, Terminal& terminal) {
  edit_and_lock(options, {.removals = options.packages},
                Project::locate(options, Project::IfMissing::fail), terminal);
}

}  // namespace curig
