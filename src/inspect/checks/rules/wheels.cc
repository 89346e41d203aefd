// Wheels that have overwritten each other's files, or whose files are yet to come.
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "base/store_paths.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/identity.h"
#include "inspect/python/dependencies.h"
#include "inspect/target/thin_site.h"

namespace curig {
namespace {

const PythonPackage* used_package_of(const Diagnosis& d, const Distribution& wheel) {
  for (const PythonPackage* package : d.packages()) {
    if (holds(package->wheels, &wheel)) return package;
  }
  return nullptr;
}

// The one build for the GPU, else the one wheel that another requires, else that for this major.
const Distribution* wheel_to_keep(const Diagnosis& d, const Distributions& owners, CudaMajor cuda) {
  const auto is_for_gpus = [](const Distribution* one) { return one->is_gpu_build(); };
  const Dependencies installed(d.wheels());
  const auto is_required = [&](const Distribution* one) {
    return !installed.on(one->project).empty();
  };
  if (std::ranges::count_if(owners, is_for_gpus) == 1)
    return *std::ranges::find_if(owners, is_for_gpus);
  if (std::ranges::count_if(owners, is_required) == 1)
    return *std::ranges::find_if(owners, is_required);
  for (const Distribution* wheel : owners) {
    if (spelled_major(wheel->project) == cuda) return wheel;
  }
  return *std::max_element(owners.begin(), owners.end(),
                           [](auto* a, auto* b) { return a->version < b->version; });
}

// NCCL's build for one CUDA major serves programs of another, since it needs only the driver.
bool may_serve_all(const Diagnosis& d, const Distribution* holder) {
  if (holder == nullptr || !holder->nvidia_package()) return false;
  const auto major = spelled_major(holder->project);
  return major && needs_of(*holder->nvidia_package(), *major).empty() &&
         !d.driver.objection_to(*major);
}

// faster-whisper requires onnxruntime, so onnxruntime-gpu can only be installed over that.
bool is_required_and_covered(const Diagnosis& d, const Distributions& owners,
                             const Distribution* keep, const Strings& paths) {
  const Dependencies installed(d.wheels());
  const auto is_required = [&](const Distribution* wheel) {
    return wheel == keep || !installed.on(wheel->project).empty();
  };
  const auto is_covered = [&](const std::string& path) {
    return whose_bytes(d.survey, path, owners) == keep;
  };
  return contains(keep->project, "gpu") && std::all_of(owners.begin(), owners.end(), is_required) &&
         std::all_of(paths.begin(), paths.end(), is_covered);
}

Finding conflict_between(const Diagnosis& d, const Distributions& owners, const Strings& paths) {
  Finding finding{.code = Code::wheel_file_conflict, .severity = Severity::warning};
  Strings titles;
  Strings projects;
  const PythonPackage* affected = nullptr;
  for (const Distribution* wheel : owners) {
    titles.push_back(wheel->title());
    if (!holds(projects, wheel->project)) projects.push_back(wheel->project);
    // Python imports a framework's own modules, whether or not they are the ones that use CUDA.
    const PythonPackage* package = used_package_of(d, *wheel);
    if (package != nullptr && package->framework != nullptr &&
        d.subject.kind == Subject::Kind::environment) {
      affected = package;
      finding.explains.push_back({Topic::Kind::package, package->name});
    }
  }
  std::string shown = paths[0];
  std::map<CudaMajor, std::string> users;
  for (const Process& process : d.processes) {
    for (const Use& use : process.uses) {
      const auto path = std::find_if(paths.begin(), paths.end(), [&](auto& one) {
        return use.answer().object == &d.files.object(one);
      });
      if (path == paths.end() || !use.matters()) continue;
      if (users.empty() && affected == nullptr)
        std::tie(shown, affected) = std::pair(*path, use.package);
      users.emplace(process.is_cuda_guessed ? 0 : process.cuda, d.title_of(use.package));
      finding.explains.push_back({Topic::Kind::file, *path});
      if (const auto name = LibraryName::parse(*path))
        finding.explains.push_back({Topic::Kind::family, std::string(name->package)});
    }
  }
  const Distribution* holder = whose_bytes(d.survey, shown, owners);
  const Distribution* keep =
      wheel_to_keep(d, owners, users.empty() ? d.cuda_major() : users.rbegin()->first);
  // A CPU twin has replaced the GPU build's files, so nothing is left that would ask for CUDA.
  if (holder != nullptr && !holder->is_gpu_build() && keep->is_gpu_build() && affected == nullptr &&
      d.subject.kind == Subject::Kind::environment) {
    affected = used_package_of(d, *keep);
    // The build may also be a back end, which only the package that requires it loads.
    for (const PythonPackage* user : d.packages()) {
      const auto is_it = [&](const PythonPackage* one) { return holds(one->wheels, keep); };
      if (affected == nullptr && !user->files.empty() &&
          (!user->uses_gpu() || user->declares(keep->project)) &&
          std::ranges::any_of(user->dependencies, is_it))
        affected = user;
    }
    if (affected != nullptr) finding.explains.push_back({Topic::Kind::package, affected->name});
  }
  finding.message =
      strf("{} have overwritten each other's {}", join(titles, " and "), base_name(shown));
  finding.evidence = {strf("both list {}{}", shown,
                           paths.size() > 1 ? strf(", and {} more", paths.size() - 1) : ""),
                      holder != nullptr ? strf("the bytes there are those of {}", holder->title())
                                        : "whose bytes are there is not known"};
  finding.fix = {
      fix::UninstallPackages{projects},
      fix::InstallPackages{{strf("{}=={}", keep->project, keep->version.str())}, "--no-deps"}};
  finding.cause = join(projects, " ");
  if (is_required_and_covered(d, owners, keep, paths)) {
    finding.explains.clear();
    for (const Distribution* wheel : owners) {
      if (wheel != keep) finding.explains.push_back({Topic::Kind::file, wheel->folder()});
    }
    finding.fix = {fix::Advice{strf(
        "nothing, until the other is installed again; then install {} again too", keep->project)}};
    return d.finding_for(affected, std::move(finding));
  }
  const bool matters = affected != nullptr || !users.empty();
  users.erase(0);
  if (users.size() > 1) {
    const auto& [older, its_user] = *users.begin();
    finding.evidence.push_back(strf("{} asks for the one for CUDA {}, and {} for CUDA {}'s",
                                    its_user, older, users.rbegin()->second,
                                    users.rbegin()->first));
    finding.fix = {
        fix::Advice{"give each its own environment, or install builds of both for one CUDA major"}};
  }
  // Whether one GPU build of a package works with the rest of another shows only in a run.
  const auto is_a_build = [](const Distribution* one) {
    return !one->nvidia_package() && one->is_gpu_build();
  };
  const bool is_one_build =
      (holder != nullptr ? is_a_build(holder) : std::ranges::all_of(owners, is_a_build)) &&
      affected != nullptr && affected->framework == nullptr;
  // That is not in question where one has replaced every file of the other.
  const auto is_holders = [&](const std::string& path) {
    return whose_bytes(d.survey, path, owners) == holder;
  };
  finding.leaves_doubt =
      is_one_build && (holder == nullptr || !std::ranges::all_of(paths, is_holders));
  finding.rises = is_one_build || may_serve_all(d, holder);
  if (finding.rises)
    finding.remarks = {"that file has all that is asked of it, until either wheel is removed"};
  if (matters && !finding.rises) finding.severity = Severity::error;
  return matters ? d.finding_for(affected, std::move(finding)) : finding;
}

Findings check_conflicts(const Diagnosis& d) {
  std::map<std::string, std::vector<std::pair<const Distribution*, const RecordRow*>>> claims;
  for (const Distribution* wheel : d.wheels()) {
    for (const RecordRow& row : wheel->shared_objects()) {
      if (!row.hash.empty()) claims[absolute_path(wheel->site, row.path)].emplace_back(wheel, &row);
    }
  }
  std::map<Distributions, Strings> conflicts;
  for (const auto& [path, claimants] : claims) {
    Distributions owners;
    bool differ = false;
    for (const auto& [wheel, row] : claimants) {
      if (!holds(owners, wheel)) owners.push_back(wheel);
      differ = differ || row->hash != claimants[0].second->hash;
    }
    if (differ && owners.size() > 1 && d.survey.root().exists(path))
      conflicts[owners].push_back(path);
  }
  Findings found;
  for (const auto& [owners, paths] : conflicts) {
    const auto is_about_gpus = [&](const Distribution* wheel) {
      const PythonPackage* package = used_package_of(d, *wheel);
      return wheel->nvidia_package() || wheel->is_gpu_build() ||
             (package != nullptr && (package->uses_gpu() || package->framework != nullptr));
    };
    if (std::any_of(owners.begin(), owners.end(), is_about_gpus))
      found.push_back(conflict_between(d, owners, paths));
  }
  return found;
}

// Only a user who may write to the environment can finish such an install.
Findings check_unmade_links(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const Loaded& answer = use->answer();
    const Distribution* wheel = use->matters() && answer.is_good() &&
                                        answer.found.rule == SearchStep::package &&
                                        base_name(answer.found.path) != use->name
                                    ? d.wheel_of(answer.found.path)
                                    : nullptr;
    const std::string folder = parent_of(answer.found.path);
    if (wheel == nullptr || !wheel->will_link(use->name) || !d.survey.root().is_live() ||
        d.survey.root().access_error(folder, W_OK) == 0)
      continue;
    found.push_back(d.finding_for(
        *use, {.code = Code::wheel_files_missing,
               .message = strf("{} makes its link {} when Python first starts, and you may not "
                               "write there",
                               wheel->title(), use->name),
               .evidence = {strf("the link belongs in {}", folder)},
               .fix = {fix::Advice{"start that Python once as the user who owns the environment"}},
               .cause = wheel->project}));
  }
  return found;
}

Findings check_unfinished_fix(const Diagnosis& d) {
  for (const std::string& site : d.subject.sites) {
    for (const std::string& path : d.files.children(absolute_path(site, kJournalFolder))) {
      if (!contains(base_name(path), ".")) continue;
      return {{.code = Code::wheel_files_mixed,
               .message = "a `curig fix` was stopped half way",
               .evidence = {strf("{} holds the files that it has not yet moved", path)},
               .fix = {fix::ShellCommand{strf("curig fix --yes {}", shell_quote(d.subject.path)),
                                         "create the environment again"}}}};
    }
  }
  return {};
}

Findings check_thin(const Diagnosis& d) {
  Findings found;
  for (const std::string& site : d.subject.sites) {
    const Distributions wheels = put_off_wheels(d.survey, site);
    if (wheels.empty()) continue;
    const auto store = d.survey.root().is_live() ? cache_folder() : std::nullopt;
    uint64_t size = 0;
    bool is_stored = store.has_value();
    Strings pins;
    for (const Distribution* wheel : wheels) {
      size += wheel->put_off()->size;
      is_stored =
          is_stored && is_folder(store_area(*store, StoreArea::entries) / wheel->put_off()->sha256);
      pins.push_back(strf("{}=={}", wheel->project, wheel->version.str()));
    }
    Finding& finding = found.emplace_back(Finding{
        .code = Code::thin_environment,
        .message = strf(
            "this environment is thin: the first import on a GPU gets {} of NVIDIA's ({}){}",
            counted(wheels.size(), "wheel"), human_size(size), is_stored ? " from the store" : ""),
        .evidence =
            {"a wheel that is put off is judged by its version, since its files are not here"},
        .severity = Severity::note});
    const bool has_hook = has_thin_hook(d.survey.root(), site);
    const bool is_barred =
        holds(words("0 false no off"), lower(d.survey.variable("CURIG_FETCH").value_or("")));
    if (has_hook && (is_stored || !is_barred || !store)) continue;
    finding.severity = Severity::error;
    finding.message = strf(
        "this environment has put off {} of NVIDIA's, and {}", counted(wheels.size(), "wheel"),
        has_hook ? "CURIG_FETCH forbids their download" : "the hook that fetches them is gone");
    finding.evidence = {has_hook ? strf("the store at {} lacks them", *store)
                                 : strf("{}/{}.pth or its folder is missing", site, kThinHook)};
    finding.fix = {fix::ShellCommand{strf("curig wheels --install --python {} {}",
                                          shell_quote(d.subject.environment), join(pins, " ")),
                                     "install the environment again"}};
    if (!has_hook) finding.explains = {{Topic::Kind::runtime, ""}};
    for (const Distribution* wheel : has_hook ? Distributions() : wheels)
      finding.explains.push_back({Topic::Kind::file, wheel->folder()});
  }
  return found;
}

}  // namespace

Rules wheel_rules() {
  return {{check_unfinished_fix}, {check_thin}, {check_conflicts}, {check_unmade_links}};
}

}  // namespace curig
