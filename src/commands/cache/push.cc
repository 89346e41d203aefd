#include <fcntl.h>

#include <algorithm>

#include "commands/cache/cache.h"
#include "commands/project/lock.h"
#include "commands/project/sync.h"
#include "commands/wheels/wheel_lock_file.h"
#include "inspect/machine/machine.h"
#include "packages/fetch/pieces.h"

namespace curig {
namespace {

// This platform's are fetched if need be. Another's are pushed only if they are stored.
std::map<std::string, std::string> project_archives(Project project, Fetcher& fetcher) {
  std::map<std::string, std::string> names;
  for (const Lock& lock : project.locks) {
    project.lock = lock;
    for (const Artifact& artifact : artifacts_of(project, this_platform())) {
      if (!fetcher.store().find_archive(artifact.sha256) &&
          !fetcher.remote()->has_whole(artifact.sha256))
        fetch_archive_only(artifact, fetcher);
    }
    for (const Artifact& artifact : lock.artifacts) names[artifact.sha256] = artifact.file_name();
  }
  return names;
}

PushReport::State push_one(Store& store, Remote& remote, const PushReport::Archive& file) {
  if (remote.has_whole(file.sha256)) return PushReport::State::present;
  for (Store* each : store.with_overflow()) {
    Entry entry = each->open(file.sha256);
    if (!Entry::Writer(entry).has_archive()) continue;
    remote.put(file.sha256, entry.archive_path(), file.name);
    return PushReport::State::pushed;
  }
  return PushReport::State::not_stored;
}

// Where the archive is at hand, the digest is always made anew, since the lock's may be wrong.
void push_unpacked(PushReport::Archive& file, const std::string& locked, Fetcher& fetcher) {
  if (!fetcher.store().find_archive(file.sha256)) {
    if (!locked.empty() && has_whole_contents(*fetcher.remote(), locked, file.sha256))
      file.contents = locked;
    if (!file.contents.empty() || file.state == PushReport::State::not_stored) return;
  }
  // The remote has it, if the store does not.
  const Entry entry = fetch_archive_only(
      {.name = file.name, .source = Source::wheel, .location = file.name, .sha256 = file.sha256},
      fetcher);
  const PushedPieces pushed = push_pieces(entry, file.name, fetcher);
  if (!locked.empty() && locked != pushed.digest)
    fetcher.reporter().warn(
        strf("the lock's `contents` of {} was wrong or of an earlier format, and is corrected",
             file.name));
  file.contents = pushed.digest;
  if (pushed.uploaded > 0) file.state = PushReport::State::pushed;
}

bool record_in_wheel_lock(Session& session, const fs::path& path, const PushReport& report) {
  return WheelLockFile::update(session.guard, path, [&](WheelLockFile& lock) {
    for (const PushReport::Archive& file : report.files) {
      if (!file.contents.empty() && file.name.ends_with(".whl"))
        lock.digests[file.sha256] = file.contents;
    }
  });
}

}  // namespace

size_t PushReport::count(State state) const {
  return std::count_if(files.begin(), files.end(),
                       [&](const Archive& file) { return file.state == state; });
}

PushReport push(Session& session, const PushRequest& request) {
  const bool has_project = !request.wheel_lock && (!request.all || request.unpacked);
  if (has_project && request.all && !Project::nearest(session.settings)) {
    throw Error(ErrorKind::usage, "--unpacked needs a lock to record what it pushes",
                "run it in a project, or name the file of `curig wheels --lock` with --lock");
  }
  const Project project = has_project ? Project::load(session) : Project();
  if (has_project) project.require_fresh();
  Fetcher fetcher = session.fetcher(project.config, project.folder);
  Remote* remote = fetcher.remote();
  if (remote == nullptr) {
    throw Error(ErrorKind::usage, "there is no remote to push to",
                "set CURIG_REMOTE to s3://bucket/prefix, an http URL or a folder");
  }
  auto names =
      has_project ? project_archives(project, fetcher) : std::map<std::string, std::string>();
  ContentDigests digests = digests_in(project.locks);
  if (request.wheel_lock) {
    if (!request.all && !is_regular(*request.wheel_lock))
      throw Error(ErrorKind::usage, strf("there is no {}", *request.wheel_lock),
                  "`curig wheels --lock` writes it");
    const WheelLockFile file = WheelLockFile::read(session.guard, *request.wheel_lock);
    digests = file.digests;
    for (const auto& [question, wheels] : file.answers) {
      for (const ChosenWheel& wheel : wheels) names[wheel.sha256] = wheel.name.file;
    }
    if (names.empty() && !request.all) {
      throw Error(ErrorKind::usage, strf("{} lists no wheel", *request.wheel_lock),
                  "for a job, run its `curig wheels --lock` line in a new environment; for a file "
                  "that has its own hashes, add --all");
    }
  }
  for (const EntryInfo& entry : request.all ? list_store(session) : std::vector<EntryInfo>()) {
    if (entry.complete && format_of(entry.file_name)) names[entry.sha256] = entry.file_name;
  }
  PushReport report{remote->describe()};
  for (const auto& [sha256, name] : names) report.files.push_back({name, sha256});
  parallel_for(report.files.size(), Fetcher::kConnections / 2, [&](size_t i) {
    report.files[i].state = push_one(fetcher.store(), *remote, report.files[i]);
  });
  if (!request.unpacked) return report;

  // Reading an archive is serial, so two at once keep more cores busy.
  parallel_for(report.files.size(), 2, [&](size_t i) {
    PushReport::Archive& file = report.files[i];
    const auto known = digests.find(file.sha256);
    push_unpacked(file, known != digests.end() ? known->second : "", fetcher);
  });
  for (const PushReport::Archive& file : report.files) {
    if (!file.contents.empty()) digests[file.sha256] = file.contents;
  }
  if (request.wheel_lock ? record_in_wheel_lock(session, *request.wheel_lock, report)
                         : record_digests(session, project.folder, digests))
    report.changed_lock = request.wheel_lock.value_or(project.lock_path());
  return report;
}

}  // namespace curig
