// `cache push`.
#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "fetch/materialize.h"

namespace curig {
namespace {

// This platform's are fetched if need be. Another's are pushed only if they are stored.
void fetch_own_archives(const Project& project, Fetcher& fetcher) {
  for (const Artifact& artifact : project.lock->artifacts) {
    if (artifact.platform != this_platform() || fetcher.store().holds_archive(artifact.sha256) ||
        fetcher.remote()->ask(artifact.sha256)) {
      continue;
    }
    const Package* package = project.config.find(artifact.name);
    const PinnedUrl* pinned = package != nullptr ? package->url_for(artifact.platform) : nullptr;
    fetch_archive_only({artifact, pinned != nullptr ? std::optional(pinned->url) : std::nullopt},
                       fetcher);
  }
}

}  // namespace

void push_command(const Options& options, Terminal& terminal) {
  Project project =
      options.all ? Project() : Project::load(Project::locate(options, Project::IfMissing::fail));
  if (!options.all) project.require_fresh();
  Workspace workspace(options, project, store_root(), terminal);
  Fetcher& fetcher = workspace.fetcher();
  Remote* remote = fetcher.remote();
  if (remote == nullptr)
    throw Error(ErrorKind::usage, "there is no remote to push to",
                "set CURIG_REMOTE to s3://bucket/prefix, an http URL or a folder");

  std::map<std::string, std::string> names;  // by sha256
  if (options.all) {
    for (const EntryInfo& entry : list_entries(fetcher.store())) {
      if (entry.complete && format_of(entry.file_name)) names[entry.sha256] = entry.file_name;
    }
  } else {
    fetch_own_archives(project, fetcher);
    for (const Artifact& artifact : project.lock->artifacts)
      names[artifact.sha256] = artifact.file_name();
  }
  const std::vector<std::pair<std::string, std::string>> archives(names.begin(), names.end());
  std::vector<Strings> outcomes(archives.size());
  parallel_for(archives.size(), Fetcher::kConnections / 2, [&](size_t i) {
    const auto& [sha256, name] = archives[i];
    Entry entry = fetcher.store().open(sha256);
    const auto own = file_status(entry.archive_path());
    const auto there = remote->ask(sha256);
    const bool is_there = there && (!own || there->size == static_cast<uint64_t>(own->st_size));
    const bool is_pushed = !is_there && Entry::Writer(entry).has_archive();
    if (is_pushed) remote->put(sha256, entry.archive_path(), name);
    outcomes[i] = {name, sha256, is_there ? "present" : is_pushed ? "pushed" : "not stored"};
  });
  std::map<std::string, size_t> counts;
  for (const Strings& outcome : outcomes) ++counts[outcome[2]];
  if (options.json) terminal.print(cache_push_json(remote->describe(), outcomes));
  terminal.note(strf("Pushed {} to {}; it had {} already", counted(counts["pushed"], "file"),
                     remote->describe(), counts["present"]));
  if (counts["not stored"] > 0) {
    terminal.warn(strf(
        "left out {} that the store lacks; `curig sync --platform P` fetches another platform's",
        counted(counts["not stored"], "file")));
  }
}

}  // namespace curig
