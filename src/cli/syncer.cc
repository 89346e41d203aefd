#include "cli/syncer.h"

#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "cli/settings.h"
#include "emit/prefix.h"
#include "fetch/materialize.h"
#include "store/hash.h"

namespace curig {
namespace {

// Raise it when the same lock and curig.toml come to give another prefix, so that old ones are
// remade.
constexpr int kLayoutRevision = 1;

struct Ingredient {
  Artifact artifact;
  Slice slice;
  uint64_t cuda_major = 0;
  std::optional<Url> address;
};
using Set = std::vector<Ingredient>;

Set locked_set(const Project& project, const Platform& platform, bool only_runtime) {
  Set set;
  for (const Artifact& artifact : project.lock->artifacts) {
    if (artifact.platform != platform || (only_runtime && is_build_only(artifact.name))) continue;
    set.push_back({.artifact = artifact, .cuda_major = project.lock->cuda_major(artifact.name)});
    if (const Package* package = project.config.find(artifact.name)) {
      set.back().slice = package->slice;
      if (const PinnedUrl* pinned = package->url_for(platform)) set.back().address = pinned->url;
    }
  }
  return set;
}

std::string fingerprint(const Set& set) {
  std::string text = std::to_string(kLayoutRevision);
  for (const auto& [artifact, slice, cuda_major, address] : set) {
    const Patch patch = slice.patch.value_or(Patch());
    text += strf("\n{} {} {} {} {}\n", artifact.title(), artifact.sha256, name_of(artifact.source),
                 artifact.file_name(), cuda_major);
    text += strf("{}\t{}\n", slice.files.has_value(), join(slice.files.value_or(Strings()), "\t"));
    text += strf("{} {} {} {}\n", slice.static_libraries, slice.strip.has_value(),
                 slice.strip.value_or(0), slice.into);
    text += strf("{}\n{} {} {}", join(patch.files, "\t"), patch.soname, patch.runpath.has_value(),
                 patch.runpath.value_or(""));
  }
  return hash_text<Checksum>(text);
}

void check_request(const Project& project, const SyncRequest& request, const fs::path& store) {
  project.require_platform(request.platform);
  for (const fs::path& precious : {project.folder, store}) {
    if (precious == request.prefix || is_under(precious.native(), request.prefix.native())) {
      throw Error(ErrorKind::usage,
                  strf("cannot sync into {}: it holds the {}", request.prefix,
                       precious == store ? "store" : "project"),
                  "choose an empty or new folder with --target");
    }
  }
  require_ours(request.prefix);
}

// On the prefix's own filesystem, so that files are linked and not copied.
fs::path scratch_parent(const fs::path& prefix) {
  make_folders(prefix.parent_path());
  const auto self = file_status(prefix);
  const bool is_beside =
      !self || (self->st_dev == file_status(prefix.parent_path()).value().st_dev &&
                ::access(prefix.parent_path().c_str(), W_OK) == 0);
  return is_beside ? prefix.parent_path() : prefix;
}

std::vector<Unpacked> unpack_set(const Set& set, bool only_runtime, Fetcher& fetcher) {
  std::vector<Part> parts(set.size());
  std::vector<Slicer> slicers;
  std::vector<Want> wants;
  slicers.reserve(set.size());
  for (size_t i = 0; i < set.size(); ++i) {
    const Slicer* slicer =
        &slicers.emplace_back(set[i].artifact, set[i].slice, set[i].cuda_major, only_runtime);
    const auto needed = [slicer, part = &parts[i]](const Members& members) {
      *part = slicer->cut(members);
      return part->contents();
    };
    const auto likely = [slicer](const Member& member) { return slicer->likely(member); };
    wants.push_back({set[i].artifact, set[i].address, {needed, likely}});
  }
  std::vector<Present> present = materialize(wants, fetcher);
  std::vector<Unpacked> packages;
  for (size_t i = 0; i < set.size(); ++i) {
    for (const std::string& warning : parts[i].warnings) fetcher.reporter().warn(warning);
    fetcher.store().mark_used(set[i].artifact.sha256);
    packages.push_back({set[i].artifact, set[i].address, std::move(parts[i]),
                        std::move(present[i].entry), present[i].is_new});
  }
  return packages;
}

void name_new_licences(const std::vector<Unpacked>& packages, const fs::path& prefix,
                       Terminal& terminal) {
  std::map<std::string, Strings> licences;
  for (const Unpacked& package : packages) {
    if (package.is_new) licences[package.licence()].push_back(package.artifact.name);
  }
  licences.erase("");
  for (const auto& [licence, names] : licences) {
    terminal.note(strf("Licence of {}: {} (see {})", join(names, ", "),
                       replace_all(licence, "\n", " "), shown(prefix / "licenses")));
  }
}

}  // namespace

void lock_if_stale(const Options& options, Project& project, Workspace& workspace) {
  if (options.locked) project.require_fresh();
  if (!project.why_stale()) return;
  const File guard = lock_folder(project.folder);
  project = Project::load(project.folder);  // another process may have locked it meanwhile
  if (project.why_stale()) workspace.lock(false);
}

std::vector<Unpacked> unpack_project(const Project& project, const Platform& platform,
                                     bool only_runtime, Fetcher& fetcher) {
  return unpack_set(locked_set(project, platform, only_runtime), only_runtime, fetcher);
}

SyncReport sync_project(const Options& options, Project& project, const SyncRequest& request,
                        Terminal& terminal) {
  const fs::path& prefix = request.prefix;
  check_request(project, request,
                options.no_cache ? fs::path() : fs::weakly_canonical(store_root()));
  std::optional<ScratchDir> scratch;
  if (options.no_cache) scratch.emplace(scratch_parent(prefix));
  Workspace workspace(options, project, scratch ? scratch->path() : store_root(), terminal);
  lock_if_stale(options, project, workspace);
  Fetcher& fetcher = workspace.fetcher();

  sweep_around(prefix);
  auto old = PrefixManifest::load(prefix);
  PrefixManifest manifest{
      .recipe = {.platform = std::string(request.platform.name),
                 .only_runtime = request.only_runtime.value_or(old && old->recipe.only_runtime),
                 .copied = request.copy.value_or(old && old->recipe.copied)},
      // An image is run in other boots, and should not have to be rehashed in each.
      .boot = options.no_cache ? std::string(kFlushed) : fetcher.store().boot()};
  const Set set = locked_set(project, request.platform, manifest.recipe.only_runtime);
  manifest.recipe.fingerprint = fingerprint(set);
  SyncReport report;
  for (const auto& member : set) {
    const Artifact& artifact = member.artifact;
    report.packages.push_back({artifact});
    manifest.packages.push_back(
        {artifact.name, artifact.version, std::string(name_of(artifact.source)), artifact.sha256});
    fetcher.store().mark_used(artifact.sha256);
  }
  if (old && old->recipe == manifest.recipe && is_whole(prefix, *old, fetcher.store().boot()))
    return report;

  std::vector<Unpacked> packages = unpack_set(set, manifest.recipe.only_runtime, fetcher);
  manifest.layout = lay_out(packages);
  name_new_licences(packages, prefix, terminal);
  for (auto& package : report.packages)
    package.fetched = fetcher.has_fetched(package.artifact.sha256);
  const Strings strays = old ? strays_in(prefix, old->layout) : Strings();
  const size_t copies = write_prefix(prefix, manifest);
  if (!strays.empty()) {
    terminal.warn(strf("removed {} that curig had not put in {}, such as {}",
                       counted(strays.size(), "path"), shown(prefix), ticked(strays[0])));
  }
  if (copies > 0 && !manifest.recipe.copied) {
    terminal.note(
        strf("Copied {}: with CURIG_CACHE on the prefix's filesystem they would be linked",
             counted(copies, "file")));
  }
  report.changed = true;
  report.fetched_bytes = fetcher.fetched_bytes();
  return report;
}

void mark_prefix_used(const fs::path& prefix) {
  const Store store(store_root(), "");
  const PrefixManifest manifest = PrefixManifest::load(prefix).value_or(PrefixManifest());
  for (const Strings& package : manifest.packages) {
    if (is_sha256(package.back())) store.mark_used(package.back());
  }
}

std::string describe(const SyncReport& report, const std::string& where,
                     std::chrono::duration<double> took) {
  const std::string packages = counted(report.packages.size(), "package");
  const auto fetched =
      static_cast<size_t>(std::count_if(report.packages.begin(), report.packages.end(),
                                        [](const auto& package) { return package.fetched; }));
  const std::string counts =
      strf("{} fetched{}, {} reused", fetched,
           report.fetched_bytes > 0 ? strf(" ({})", human_size(report.fetched_bytes)) : "",
           report.packages.size() - fetched);
  return report.changed
             ? strf("Synced {} into {} in {}: {}", packages, where, human_duration(took), counts)
             : strf("{} is up to date, checked in {}: {}", where, human_duration(took), counts);
}

}  // namespace curig
