#include "commands/project/sync.h"

#include <unistd.h>

#include <algorithm>

#include "catalog/components.h"
#include "commands/project/lock.h"
#include "inspect/machine/fact_cache.h"
#include "inspect/machine/machine.h"
#include "packages/store/hash.h"
#include "write/slicer/shares.h"

namespace curig {
namespace {

// Raise it when the same lock and curig.toml come to give another prefix, so that old ones are
// remade. The second added the files for builds, which a runtime does not have.
constexpr int kLayoutRevision = 2;

std::vector<Slicer> slicers_for(const Project& project, const Platform& platform,
                                bool only_runtime) {
  return slicers_for(project.config, project.lock.value(), artifacts_of(project, platform),
                     only_runtime);
}

std::string fingerprint(const std::vector<Slicer>& slicers, int revision, const std::string& more) {
  std::string text = std::to_string(revision);
  for (const Slicer& slicer : slicers) text += "\n" + slicer.describe();
  return hash_text<Checksum>(text + more);
}

std::string fingerprint(const Project& project, const std::vector<Slicer>& slicers,
                        bool only_runtime, const EnvironmentCuda* borrowed = nullptr) {
  if (only_runtime) return fingerprint(slicers, 1, "");
  const auto release = project.release();
  return fingerprint(
      slicers, kLayoutRevision,
      strf("\n{}\n{}", release ? release->str() : "", borrowed != nullptr ? borrowed->key() : ""));
}

// A whole prefix of the first revision has every file of its packages, and lacks only the files for
// builds. So its migration needs neither the store nor the network.
std::optional<Layout> migrated_layout(Prefix& prefix, Recipe recipe,
                                      const std::vector<Slicer>& slicers,
                                      const ToolkitFacts& toolkit) {
  recipe.fingerprint = fingerprint(slicers, 1, "");
  if (!prefix.is_current(recipe)) return std::nullopt;
  Layout layout = prefix.manifest()->layout;
  for (auto& [path, node] : layout.nodes) node.file.path = prefix.folder() / path;
  add_build_files(layout, toolkit);
  finish_layout(layout);
  return layout;
}

// rsync tells two files of one size apart by their seconds alone. So a prefix that is made in place
// of a deleted one, with other packages, is not dated in the second of the last.
void wait_for_a_new_second(const std::string& note, const Recipe& recipe) {
  const auto fields = words(note);
  if (fields.size() != 2 || fields[1] == recipe.fingerprint) return;
  const timespec next{static_cast<time_t>(parse_unsigned(fields[0]).value_or(0) + 1), 0};
  if (next.tv_sec <= std::time(nullptr) + 2)
    ::clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &next, nullptr);
}

// On the prefix's own filesystem, so that files are linked and not copied.
fs::path scratch_parent(const fs::path& prefix) {
  make_folders(prefix.parent_path());
  const auto self = file_status(prefix);
  const bool is_beside =
      !self || (!is_mount_point(prefix) && ::access(prefix.parent_path().c_str(), W_OK) == 0);
  return is_beside ? prefix.parent_path() : prefix;
}

std::vector<Unpacked> unpack(const std::vector<Slicer>& slicers, Fetcher& fetcher,
                             Gaps gaps = Gaps::warn) {
  std::vector<Part> parts(slicers.size());
  std::vector<Want> wants;
  for (size_t i = 0; i < slicers.size(); ++i) {
    const Slicer* slicer = &slicers[i];
    const auto needed = [slicer, part = &parts[i]](const Members& members) {
      *part = slicer->cut(members);
      return part->contents();
    };
    const auto likely = [slicer](const Member& member) { return slicer->likely(member); };
    wants.push_back({slicer->artifact(), {needed, likely, slicer->artifact().contents}});
  }
  std::vector<Stored> stored = materialize(wants, fetcher);
  std::vector<Unpacked> packages;
  for (size_t i = 0; i < stored.size(); ++i) {
    for (const std::string& warning : gaps == Gaps::warn ? parts[i].warnings : Strings())
      fetcher.reporter().warn(warning);
    packages.push_back({std::move(stored[i]), std::move(parts[i])});
  }
  return packages;
}

void name_new_licences(const std::vector<Unpacked>& packages, const fs::path& prefix,
                       Fetcher& fetcher) {
  // A prefix in the store's scratch area is gone when the command ends.
  const bool stays = !is_under(real_path(prefix).native(),
                               real_path(fetcher.store().area(StoreArea::scratch)).native());
  const std::string where = stays ? strf(" (see {})", shown(prefix / "licenses")) : "";
  std::map<std::string, Strings> licences;
  for (const Unpacked& package : packages) {
    if (package.is_new) licences[package.licence()].push_back(package.artifact.name);
  }
  licences.erase("");
  for (const auto& [licence, names] : licences) {
    fetcher.reporter().note(
        strf("Licence of {}: {}{}", join(names, ", "), replace_all(licence, "\n", " "), where));
  }
}

SyncReport fill(Prefix& prefix, const Project& project, const SyncRequest& request,
                Fetcher& fetcher, const Stopwatch& watch) {
  const auto& old = prefix.manifest();
  SyncReport report{prefix.folder(), request.platform.value_or(this_platform())};
  PrefixManifest manifest{
      .recipe = {.platform = std::string(report.platform.name),
                 .only_runtime = request.only_runtime.value_or(old && old->recipe.only_runtime),
                 .copied = request.copy.value_or(old && old->recipe.copied)}};
  const auto slicers = slicers_for(project, report.platform, manifest.recipe.only_runtime);
  manifest.recipe.fingerprint =
      fingerprint(project, slicers, manifest.recipe.only_runtime, request.borrowed);
  for (const Slicer& slicer : slicers) {
    const Artifact& artifact = slicer.artifact();
    report.packages.push_back({artifact});
    manifest.packages.push_back(
        {artifact.name, artifact.version, std::string(name_of(artifact.source)), artifact.sha256});
    fetcher.store().mark_used(artifact.sha256);
  }
  const bool is_current = prefix.is_current(manifest.recipe);
  auto toolkit = toolkit_facts(project, report.platform, manifest.recipe.only_runtime);
  auto migrated = is_current || !toolkit
                      ? std::nullopt
                      : migrated_layout(prefix, manifest.recipe, slicers, *toolkit);
  if (migrated) {
    manifest.layout = std::move(*migrated);
    report.changed = ::access(prefix.folder().c_str(), W_OK) == 0;
    if (report.changed) {
      prefix.write(manifest);
    } else {
      fetcher.reporter().warn(
          strf("{} has no stubs or .pc files, and cannot be written", shown(prefix.folder())));
    }
  } else if (!is_current) {
    prefix.unlock();  // fetching may take minutes, and takes locks of its own
    std::vector<Unpacked> packages = unpack(slicers, fetcher);
    const Layout borrowed =
        request.borrowed != nullptr && toolkit ? request.borrowed->lay_out(*toolkit) : Layout();
    manifest.layout = lay_out(packages, toolkit, borrowed);
    name_new_licences(packages, prefix.folder(), fetcher);
    for (auto& package : report.packages)
      package.fetched = fetcher.has_fetched(package.artifact.sha256);
    const FactCache notes = toolkit && !request.no_cache ? FactCache::in_cache() : FactCache();
    const std::string key = "last sync of " + prefix.folder().native();
    if (!old) wait_for_a_new_second(notes.recall(key).value_or(""), manifest.recipe);
    const size_t copies = prefix.write(manifest, for_each_folder);
    const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(3);
    notes.remember(key, strf("{} {}", std::chrono::system_clock::to_time_t(soon),
                             manifest.recipe.fingerprint));
    if (copies > 0 && !manifest.recipe.copied) {
      fetcher.reporter().note(
          strf("Copied {}: with CURIG_CACHE on the prefix's filesystem they would be linked",
               counted(copies, "file")));
    }
    report.changed = true;
    report.fetched_bytes = fetcher.fetched_bytes();
  }
  report.took = watch.elapsed();
  return report;
}

}  // namespace

std::vector<Artifact> artifacts_of(const Project& project, const Platform& platform) {
  std::vector<Artifact> artifacts;
  for (const Artifact& artifact : project.lock.value().artifacts) {
    if (artifact.platform != platform) continue;
    artifacts.push_back(artifact);
    const Package* package = project.config.find(artifact.name);
    if (const HashedUrl* given = package != nullptr ? package->url_for(platform) : nullptr)
      artifacts.back().address = given->url;
  }
  return artifacts;
}

std::optional<ToolkitFacts> toolkit_facts(const Project& project, const Platform& platform,
                                          bool only_runtime) {
  if (only_runtime) return std::nullopt;
  ToolkitFacts facts{platform, project.release()};
  for (const Artifact& artifact : artifacts_of(project, platform)) {
    if (artifact.source != Source::url || find_component(artifact.name) != nullptr)
      facts.versions[artifact.name] = artifact.version;
  }
  return facts;
}

std::vector<Unpacked> unpack_project(const Project& project, const Platform& platform,
                                     bool only_runtime, Fetcher& fetcher, Gaps gaps) {
  return unpack(slicers_for(project, platform, only_runtime), fetcher, gaps);
}

bool is_made_from(const PrefixManifest& manifest, const Project& project) {
  const Recipe& recipe = manifest.recipe;
  const auto is_for = [&](const Platform& platform) {
    return platform.name == recipe.platform &&
           recipe.fingerprint == fingerprint(project,
                                             slicers_for(project, platform, recipe.only_runtime),
                                             recipe.only_runtime);
  };
  const Platforms& platforms = project.config.platforms;
  return !project.why_stale() && std::any_of(platforms.begin(), platforms.end(), is_for);
}

SyncReport sync(Session& session, Project& project, const SyncRequest& request) {
  const Stopwatch watch;
  project.require_platform(request.platform.value_or(this_platform()));
  if (!request.no_cache) session.store();  // so that the guard knows of it
  Prefix prefix(session.guard, project.prefix(request.target), PrefixKind::project, request.strays);
  std::optional<ScratchDir> scratch;
  if (request.no_cache) session.use_store(scratch.emplace(scratch_parent(prefix.folder())).path());
  Fetcher fetcher = session.fetcher(project.config, project.folder);
  lock_if_stale(session, project, fetcher, request.locked);
  SyncReport report = fill(prefix, project, request, fetcher, watch);
  if (const auto own = request.target ? std::nullopt : project.prefix_of_release()) {
    prefix.unlock();
    const Recipe recipe = PrefixManifest::load(prefix.folder()).value_or(PrefixManifest()).recipe;
    SyncRequest same = request;
    same.only_runtime = request.only_runtime.value_or(recipe.only_runtime);
    same.copy = request.copy.value_or(recipe.copied);
    Prefix second(session.guard, *own, PrefixKind::project, request.strays);
    fill(second, project, same, fetcher, watch);
  }
  if (!request.no_cache) note_use(fetcher.store(), use_of(project));
  return report;
}

StoreUse use_of(const Project& project) {
  StoreUse use{"project " + real_path(project.folder).native()};
  for (const Lock& lock : project.locks) {
    for (const Artifact& artifact : lock.artifacts) use.sha256s.insert(artifact.sha256);
    for (const auto& [path, sha256] : lock.manifests) use.sha256s.insert(sha256);
  }
  return use;
}

SyncReport sync_locked(Session& session, const Project& project, const SyncRequest& request,
                       Fetcher& fetcher) {
  const Stopwatch watch;
  project.require_platform(request.platform.value_or(this_platform()));
  Prefix prefix(session.guard, project.prefix(request.target), PrefixKind::project, request.strays);
  return fill(prefix, project, request, fetcher, watch);
}

Strings SyncReport::fetched() const {
  Strings hashes;
  for (const Package& package : packages) {
    if (package.fetched) hashes.push_back(package.artifact.sha256);
  }
  return hashes;
}

std::string SyncReport::summary(const std::string& where) const {
  const size_t fetched = this->fetched().size();
  const std::string counts = strf("{} fetched{}, {} reused", fetched,
                                  fetched_bytes > 0 ? strf(" ({})", human_size(fetched_bytes)) : "",
                                  packages.size() - fetched);
  return changed ? strf("Synced {} into {} in {}: {}", counted(packages.size(), "package"), where,
                        human_duration(took), counts)
                 : strf("{} is up to date, checked in {}: {}", where, human_duration(took), counts);
}

}  // namespace curig
