#include "app/lock.h"

#include "resolve/resolver.h"

namespace curig {
namespace {

// The version of each package. Platforms can differ, though they hardly ever do.
std::map<std::string, std::string> versions_in(const Lock& lock) {
  std::map<std::string, std::set<std::string>> all;
  for (const Artifact& artifact : lock.artifacts) all[artifact.name].insert(artifact.version);
  std::map<std::string, std::string> versions;
  for (const auto& [name, each] : all) versions[name] = join(each, ", ");
  return versions;
}

std::string reason_for(const Lock& lock, const std::string& name) {
  std::set<std::string> needers;
  for (const Artifact& artifact : lock.artifacts) {
    if (holds(artifact.needs, name)) needers.insert(artifact.name);
  }
  return lock.requests.contains(name) ? "" : strf(" (for {})", join(needers, ", "));
}

std::string describe_changes(const Lock& old, const Lock& lock) {
  const auto before = versions_in(old);
  const auto after = versions_in(lock);
  std::string text;
  for (const auto& [name, version] : after) {
    const auto was = before.find(name);
    if (was == before.end()) {
      text += strf("\n  + {}{}", trim(strf("{} {}", name, version)), reason_for(lock, name));
    } else if (was->second != version) {
      text += strf("\n  ~ {} {} -> {}", name, was->second, version);
    }
  }
  for (const auto& [name, version] : before) {
    if (!after.contains(name)) text += strf("\n  - {}", trim(strf("{} {}", name, version)));
  }
  return text;
}

// It has been read and understood, or is a lock in the middle of a merge.
FileRule project_file() {
  return {.is_ours = [](const fs::path& /*file*/) { return true; }, .is_input = true};
}

}  // namespace

void write_lock(Session& session, Project& project, Fetcher& fetcher, bool upgrade,
                const std::optional<std::string>& new_text) {
  const Stopwatch watch;
  const bool is_fresh = !upgrade && !project.why_stale();
  const Lock lock = is_fresh
                        ? *project.lock
                        : resolve(project.config, upgrade ? std::nullopt : project.lock, fetcher);
  const std::string printed = print_lock(lock);
  const bool changed = !project.lock || print_lock(*project.lock) != printed;

  // Both are on the disk before either takes its name, so a full disk changes neither.
  std::vector<std::unique_ptr<Replacement>> files;
  const auto prepare = [&](const fs::path& path, const std::string& text) {
    files.push_back(session.guard.prepare(path, text, project_file(), Replacement::Flush::yes));
  };
  if (new_text && *new_text != project.text) prepare(project.folder / kConfigFile, *new_text);
  if (changed) prepare(project.lock_path(), printed);
  for (const auto& file : files) file->commit();

  const std::string what = strf("{}{} for {}", counted(versions_in(lock).size(), "package"),
                                lock.cuda.empty() ? "" : strf(" (CUDA {})", lock.cuda),
                                join(names_of(lock.platforms), " and "));
  session.reporter.note(changed ? strf("Locked {} in {}{}", what, human_duration(watch.elapsed()),
                                       describe_changes(project.lock.value_or(Lock()), lock))
                                : strf("{} is up to date: {}", kLockFile, what));
  project.lock = parse_lock(printed, std::string(kLockFile));
}

void lock_if_stale(Session& session, Project& project, Fetcher& fetcher, bool locked) {
  if (locked) project.require_fresh();
  if (!project.why_stale()) return;
  const File guard = lock_folder(project.folder);
  project = Project::load(session, project.folder);  // another process may have locked it meanwhile
  if (project.why_stale()) write_lock(session, project, fetcher);
}

Lock lock(Session& session, const LockRequest& request) {
  const fs::path folder = Project::locate(session.settings, Project::IfMissing::fail);
  const File guard = lock_folder(folder);
  Project project = Project::without_lock(session, folder);
  if (!request.upgrade || !has_merge_markers(project.lock_text().value_or(""))) project.read_lock();
  if (request.check) project.require_fresh();
  Fetcher fetcher = session.fetcher(project.config, folder);
  write_lock(session, project, fetcher, request.upgrade);
  return std::move(project.lock).value();
}

}  // namespace curig
