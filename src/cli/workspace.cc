#include "cli/workspace.h"

#include "cli/settings.h"
#include "host/machine.h"
#include "resolve/resolver.h"

namespace curig {
namespace {

constexpr size_t kMaxFileSize = size_t{16} << 20U;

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

}  // namespace

std::string shown(const fs::path& path) {
  std::error_code ignored;
  const fs::path relative = path.lexically_relative(fs::current_path(ignored));
  return relative.empty() || relative.native().starts_with("..") ? path : relative;
}

fs::path Project::locate(const Options& options, IfMissing if_missing) {
  fs::path start = fs::weakly_canonical(fs::absolute(options.project.value_or(".")));
  if (start.filename() == kConfigFile && is_regular(start)) return start.parent_path();
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (link_status(folder / kConfigFile)) return folder;
    if (options.project || !folder.has_relative_path()) break;
  }
  if (if_missing == IfMissing::start) return start;
  throw Error(
      ErrorKind::usage,
      strf("there is no {} in {}{}", kConfigFile, start, options.project ? "" : " or above it"),
      "start a project with `curig add cublas --cuda 13.0`, or name one with --project");
}

Strings project_dirs(const Options& options) {
  const fs::path folder = Project::locate(
      options, options.project ? Project::IfMissing::fail : Project::IfMissing::start);
  return link_status(folder / kConfigFile) ? Strings{folder / ".curig"} : Strings();
}

Project Project::load(const fs::path& folder) {
  Project project{.folder = folder,
                  .text = read_file(folder / kConfigFile, kMaxFileSize).value_or("")};
  project.config = project.parse(project.text);
  if (const auto text = read_file(folder / kLockFile, kMaxFileSize)) {
    project.lock = parse_lock(*text, shown(folder / kLockFile));
  }
  return project;
}

Config Project::parse(std::string_view new_text) const {
  return parse_config(new_text, shown(folder / kConfigFile), this_platform());
}

std::optional<std::string> Project::why_stale() const {
  return lock ? curig::why_stale(*lock, config) : "it does not exist";
}

void Project::require_fresh() const {
  if (const auto reason = why_stale()) {
    throw Error(ErrorKind::check, strf("{} is stale: {}", shown(folder / kLockFile), *reason),
                "run `curig lock`");
  }
}

void Project::require_platform(const Platform& platform) const {
  if (!holds(config.platforms, platform)) {
    throw Error(ErrorKind::usage,
                strf("the project is not for {}, only for {}", platform.name,
                     join(names_of(config.platforms), " and ")),
                strf("curig add --platform {}", platform.name));
  }
}

fs::path output_path(const Options& options) {
  if (options.output.value_or("").empty()) throw Error(ErrorKind::usage, "-o is missing or empty");
  const fs::path path = fs::weakly_canonical(fs::absolute(*options.output));
  return path.has_filename() ? path : path.parent_path();
}

fs::path Project::prefix(const Options& options) const {
  if (options.target == "") throw Error(ErrorKind::usage, "--target is empty");
  const fs::path path =
      fs::weakly_canonical(options.target ? fs::absolute(*options.target) : folder / ".curig");
  return path.has_filename() ? path : path.parent_path();
}

Workspace::Workspace(const Options& options, Project& project, const fs::path& store_root,
                     Terminal& terminal)
    : project_(project),
      terminal_(terminal),
      store_(store_root, current_boot()),
      fetcher_(
          [&] {
            return read_origins(options, project.config, project.home.value_or(project.folder));
          },
          store_, terminal) {}

void Workspace::lock(bool upgrade, const std::optional<std::string>& new_text) {
  const auto start = std::chrono::steady_clock::now();
  const bool is_fresh = !upgrade && !project_.why_stale();
  Lock lock = is_fresh ? *project_.lock
                       : resolve(project_.config, upgrade ? std::nullopt : project_.lock, fetcher_);
  const std::string printed = print_lock(lock);
  const bool changed = !project_.lock || print_lock(*project_.lock) != printed;

  // Both are on the disk before either takes its name, so a full disk changes neither.
  std::optional<Replacement> config_file;
  std::optional<Replacement> lock_file;
  if (new_text && *new_text != project_.text) {
    config_file.emplace(project_.folder / kConfigFile, *new_text, Replacement::Flush::yes);
  }
  if (changed) lock_file.emplace(project_.folder / kLockFile, printed, Replacement::Flush::yes);
  if (config_file) config_file->commit();
  if (lock_file) lock_file->commit();

  const std::string what = strf("{}{} for {}", counted(versions_in(lock).size(), "package"),
                                lock.cuda.empty() ? "" : strf(" (CUDA {})", lock.cuda),
                                join(names_of(lock.platforms), " and "));
  terminal_.note(changed ? strf("Locked {} in {}{}", what,
                                human_duration(std::chrono::steady_clock::now() - start),
                                describe_changes(project_.lock.value_or(Lock()), lock))
                         : strf("{} is up to date: {}", kLockFile, what));
  project_.lock = parse_lock(printed, std::string(kLockFile));
}

}  // namespace curig
