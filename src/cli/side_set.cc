#include "cli/side_set.h"

#include <algorithm>

#include "base/digest.h"
#include "catalog/components.h"
#include "cli/settings.h"
#include "project/config_edit.h"
#include "resolve/resolver.h"

namespace curig {
namespace {

Version choose_release(const Options& options, const SideRequest& request, Project& project,
                       Terminal& terminal) {
  const Driver& driver = request.driver;
  if (request.cuda_major == 0 && !driver.cuda) {
    throw Error(ErrorKind::usage, "cannot choose a CUDA release: there is no usable GPU to go by",
                "name one with --cuda 13.0");
  }
  if (!driver.cuda) return parse_cuda(std::to_string(request.cuda_major));
  Workspace workspace(options, project, store_root(), terminal);
  const auto release =
      release_for(driver, request.cuda_major, project.config.source, workspace.fetcher());
  if (release) return *release;
  // Any minor runs on a driver of the same major, which is better than none.
  if (request.cuda_major != 0) return parse_cuda(std::to_string(request.cuda_major));
  throw Error(ErrorKind::usage,
              "cannot choose a CUDA release: none of those listed suits this GPU and driver",
              "name one with --cuda 13.0");
}

std::string side_key(const Options& options, const std::optional<Project>& base,
                     const SideRequest& request) {
  std::string key = strf("{}\n{} {} {}", join(request.packages, " "), options.cuda.value_or(""),
                         request.cuda_major, request.driver.cuda ? request.driver.cuda->str() : "");
  for (const Gpu& gpu : request.driver.gpus) key += strf(" {}", gpu.capability.value_or(0));
  if (base) key += base->text + (base->lock ? print_lock(*base->lock) : "");
  return short_key(key);
}

// A front library that a wheel has renamed takes parts of its own release.
std::optional<Version> version_of_renamed_front(Survey& survey, const FamilyWant& want) {
  for (const Need& need : want.needs) {
    const auto asker = LibraryName::parse(need.asker);
    if (asker && asker->renamed && asker->package == want.package)
      return survey.identify(need.asker).version;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Version> release_for(const Driver& driver, uint64_t cuda_major, Source source,
                                   Fetcher& fetcher) {
  const auto minor_of = [](const Version& v) { return std::pair(v.part(0), v.part(1)); };
  const auto suits = [&](const Version& release) {
    const auto is_supported = [&](const Gpu& gpu) {
      return !gpu.capability || release_supports_gpu(release, *gpu.capability);
    };
    return (cuda_major == 0 || release.part(0) == cuda_major) &&
           minor_of(release) <= minor_of(driver.cuda.value()) &&
           std::all_of(driver.gpus.begin(), driver.gpus.end(), is_supported);
  };
  const auto release = newest_release(source, suits, fetcher);
  if (!release) return std::nullopt;
  return parse_cuda(strf("{}.{}", release->part(0), release->part(1)));
}

void cap_for_gpus(Edit& edit, const std::vector<Gpu>& gpus, Terminal& terminal) {
  for (Addition& addition : edit.additions) {
    const Caveat* cap = cap_for(addition.name, gpus);
    if (cap == nullptr) continue;
    const Specifier good = Specifier::parse(cap->good).value();
    // `cudnn@9` leaves as much open as `cudnn` does.
    const auto named = addition.version ? addition.version->named() : std::nullopt;
    const bool is_open = !addition.version || addition.version->is_any() ||
                         (named && named->release().size() == 1 && good.matches(*named));
    if (!is_open) continue;
    addition.version = good;
    terminal.note(strf("Using {} {}, since {} and later {}", addition.name, cap->good, cap->since,
                       replace_all(cap->trouble, "has ", "have ")));
  }
}

Driver working_driver() {
  Survey survey(Root(), this_environment(), FactCache::in_cache());
  Rejections ignored;
  Driver driver = find_driver(survey, read_machine(survey), DriverCheck::probe, ignored);
  return driver.is_usable ? driver : Driver();
}

fs::path sync_side_set(const Options& options, const std::optional<Project>& base,
                       const SideRequest& request, Terminal& terminal) {
  const auto start = std::chrono::steady_clock::now();
  Edit edit;
  for (const std::string& package : request.packages)
    edit.additions.push_back(Addition::parse(package));
  if (options.cuda) edit.cuda = parse_cuda(*options.cuda);

  const fs::path folder =
      Store(store_root(), "").side_folder("sets") / side_key(options, base, request);
  Project project = Project::load(folder);
  if (base) project.home = base->folder;
  if (project.text.empty()) {
    const Config config = base ? base->config : project.config;
    if (!edit.cuda && !config.cuda) edit.cuda = choose_release(options, request, project, terminal);
    cap_for_gpus(edit, request.driver.gpus, terminal);
    const std::string text = edit_config(base ? base->text : "", config, edit);
    project.config = project.parse(text);
    if (base) project.lock = base->lock;
    make_folders(folder);
    const File guard = lock_folder(folder);
    if (base && base->lock)
      Replacement(folder / kLockFile, print_lock(*base->lock), Replacement::Flush::no).commit();
    Workspace(options, project, store_root(), terminal).lock(false, text);
  }
  const SyncRequest sync{.prefix = fs::weakly_canonical(folder / "prefix"),
                         .platform = this_platform()};
  const SyncReport report = sync_project(options, project, sync, terminal);
  if (report.changed)
    terminal.note(describe(report, "the store", std::chrono::steady_clock::now() - start));
  return sync.prefix;
}

Place side_set_place(const fs::path& prefix) {
  return {"prefix", prefix, "fetched by curig", {prefix / "lib"}};
}

Places side_set_places(Survey& survey) {
  Places places;
  const auto store = cache_folder();
  for (const std::string& set : store ? survey.files.children(*store / "v1/sets") : Strings()) {
    places.push_back(side_set_place(set + "/prefix"));
  }
  return places;
}

Strings packages_for_gaps(Survey& survey, const Plan& plan, Necessity at_least) {
  Strings packages;
  for (const Gap& gap : plan.gaps) {
    const FamilyWant& want = gap.want;
    if (want.necessity < at_least) continue;
    const auto version = version_of_renamed_front(survey, want);
    const bool has_generations =
        family_of_package(want.package)->has_generations && want.generation != 0;
    packages.push_back(want.package + (version           ? "@" + version->str()
                                       : has_generations ? strf("@{}", want.generation)
                                                         : ""));
  }
  return packages;
}

}  // namespace curig
