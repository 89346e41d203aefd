#include <algorithm>

#include "app/cache.h"
#include "app/sync.h"
#include "host/machine.h"

namespace curig {
namespace {

// This platform's are fetched if need be. Another's are pushed only if they are stored.
std::map<std::string, std::string> project_archives(Project project, Fetcher& fetcher) {
  std::map<std::string, std::string> names;
  for (const Lock& lock : project.locks) {
    project.lock = lock;
    for (const Artifact& artifact : artifacts_of(project, this_platform())) {
      if (!fetcher.store().find_archive(artifact.sha256) && !fetcher.remote()->ask(artifact.sha256))
        fetch_archive_only(artifact, fetcher);
    }
    for (const Artifact& artifact : lock.artifacts) names[artifact.sha256] = artifact.file_name();
  }
  return names;
}

PushReport::State push_one(Store& store, Remote& remote, const PushReport::Archive& file) {
  const auto path = store.find_archive(file.sha256);
  const auto own = path ? file_status(*path) : std::nullopt;
  const auto there = remote.ask(file.sha256);
  if (there && (!own || there->size == static_cast<uint64_t>(own->st_size)))
    return PushReport::State::present;
  for (Store* each : store.with_overflow()) {
    Entry entry = each->open(file.sha256);
    if (!Entry::Writer(entry).has_archive()) continue;
    remote.put(file.sha256, entry.archive_path(), file.name);
    return PushReport::State::pushed;
  }
  return PushReport::State::not_stored;
}

}  // namespace

size_t PushReport::count(State state) const {
  return std::count_if(files.begin(), files.end(),
                       [&](const Archive& file) { return file.state == state; });
}

PushReport push(Session& session, bool all) {
  const Project project = all ? Project() : Project::load(session);
  if (!all) project.require_fresh();
  Fetcher fetcher = session.fetcher(project.config, project.folder);
  Remote* remote = fetcher.remote();
  if (remote == nullptr) {
    throw Error(ErrorKind::usage, "there is no remote to push to",
                "set CURIG_REMOTE to s3://bucket/prefix, an http URL or a folder");
  }
  auto names = all ? std::map<std::string, std::string>() : project_archives(project, fetcher);
  for (const EntryInfo& entry : all ? list_store(session) : std::vector<EntryInfo>()) {
    if (entry.complete && format_of(entry.file_name)) names[entry.sha256] = entry.file_name;
  }
  PushReport report{remote->describe()};
  for (const auto& [sha256, name] : names) report.files.push_back({name, sha256});
  parallel_for(report.files.size(), Fetcher::kConnections / 2, [&](size_t i) {
    report.files[i].state = push_one(fetcher.store(), *remote, report.files[i]);
  });
  return report;
}

}  // namespace curig
