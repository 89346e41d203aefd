#include "app/bundle.h"

#include <algorithm>

#include "app/inference.h"
#include "app/sync.h"
#include "base/rel_path.h"
#include "doctor/doctor.h"

namespace curig {
namespace {

std::string checked_file(Survey& survey, const std::string& named, bool is_program) {
  std::string path = locate_target(survey, named);
  const ElfFile& object = survey.files.object(path);
  const bool runs = object.elf.is_program || !object.elf.interpreter.empty();
  if (object.elf.is_good() && !object.elf.is_foreign_to(survey.machine) && (runs || !is_program))
    return path;
  throw Error(ErrorKind::usage,
              strf("cannot bundle {}: it is not a compiled {} for this machine", path,
                   is_program ? "program" : "library"),
              "name programs first, and libraries with --with");
}

std::string compat_folder_of(const Places& places) {
  for (const Place& place : places) {
    for (const char* name : {"/compat", "/cuda-compat"}) {
      if (is_regular(fs::path(place.path + name) / kDriverLibrary)) return place.path + name;
    }
  }
  throw Error(ErrorKind::usage, "there is no forward-compatibility driver to bundle",
              "curig add compat");
}

void warn_of_licences(const std::optional<Project>& project, const Bundle& bundle,
                      Reporter& reporter) {
  const auto& nodes = bundle.manifest.layout.nodes;
  for (const PrefixManifest::Package& package : bundle.manifest.packages) {
    const std::string folder = strf("licenses/{}/", package.name);
    if (const auto next = nodes.lower_bound(folder);
        next == nodes.end() || !next->first.starts_with(folder)) {
      reporter.warn(
          strf("no licence text came with {}; add NVIDIA's before you ship it", package.name));
    }
  }
  for (const auto& [path, node] : nodes) {
    const std::string_view file = base_name(node.file.path.native());
    if (holds(words("nvcc ptxas nvlink cicc cudafe++ fatbinary cuobjdump nvdisasm nvprune cuda-gdb "
                    "compute-sanitizer"),
              file)) {
      reporter.warn(strf("{} is a developer tool, which may not be redistributable", path));
    }
    const Package* package =
        project ? project->config.find(path.starts_with("compat/") ? "compat" : node.package)
                : nullptr;
    if (package == nullptr || !package->slice.patch || !node.target.empty()) continue;
    const Strings& globs = package->slice.patch->files;
    if (std::any_of(globs.begin(), globs.end(),
                    [&, &path = path](auto& glob) { return glob_matches(glob, path); })) {
      reporter.warn(strf("{} is patched; NVIDIA's licence covers only unmodified files", path));
    }
  }
}

// As the launcher sets it up, and with nothing of this shell's.
void check_bundle(const fs::path& folder, const BundleParts& parts) {
  Strings targets;
  for (const std::string& program : parts.programs)
    targets.push_back(folder / "libexec" / base_name(program));
  for (const std::string& plugin : parts.plugins)
    targets.push_back(folder / "lib" / base_name(plugin));
  for (const std::string& target : targets) {
    Survey survey(Root(), {});
    Subject subject = find_subject(survey, target);
    subject.enforced_folder = folder / "lib";
    // A program that was built for the CPU may be bundled too.
    const Report report =
        report_on(gather(survey, subject, {.no_driver = true}), {name_of(Code::cpu_only_build)});
    if (!report.is_ready())
      throw Error(ErrorKind::check,
                  strf("the bundle would not work\n{}", trim(report_text(report))));
  }
}

// Adds the plugins that the programs open to `parts`.
ChosenSet choose_set(Survey& survey, Wanted wanted, BundleParts& parts, bool is_in_project) {
  wanted.hints.target = survey.program = parts.programs[0];
  Strings opened;
  for (const Strings* files : {&parts.programs, &parts.plugins}) {
    for (const std::string& file : *files) {
      for (Need& need : needs_of_file(survey, file, wanted.hints, &opened))
        wanted.request.needs.push_back(std::move(need));
    }
  }
  for (const std::string& plugin : opened) {
    if (!holds(parts.plugins, plugin)) parts.plugins.push_back(plugin);
  }
  ChosenSet selection = select(survey, std::move(wanted));
  const Plan& plan = selection.plan;
  if (const Report report = explain_plan(survey, selection); !report.is_ready()) {
    const Finding& finding = report.findings[0];
    const Strings missing = packages_for_gaps(survey, plan, Necessity::required);
    throw Error(ErrorKind::usage,
                strf("cannot bundle: {}\n  {}",
                     is_in_project && !missing.empty()
                         ? strf("the project has no usable {}", join(missing, " or "))
                         : finding.message,
                     join(finding.evidence, "\n  ")),
                missing.empty() ? finding.command
                                : strf("curig add {} --cuda {}", join(missing, " "), plan.cuda));
  }
  return selection;
}

}  // namespace

BundleReport bundle(Session& session, const BundleRequest& request) {
  Environment variables = this_environment();
  variables.erase("LD_PRELOAD");
  Survey survey(Root(), std::move(variables), FactCache::in_cache());
  std::optional<Project> project;
  if (const auto folder = Project::nearest(session.settings))
    project = Project::load(session, *folder);
  if (session.has_store()) session.store();  // so that the guard knows of it
  Prefix prefix(session.guard, real_path(request.output), PrefixKind::bundle, Strays::refuse);
  // Of a release that is not listed, only the major counts.
  if (project && request.cuda && !project->try_release(*request.cuda) &&
      (request.locked ||
       !project->try_release(parse_cuda(std::to_string(request.cuda->part(0))))) &&
      !project->config.releases.empty())
    throw project->no_such_release(*request.cuda, request.locked);
  const FetchedSet set =
      project ? sync_release(session, *project, request.locked, Strays::set_aside) : FetchedSet();
  survey.files.forget_listings();

  BundleParts parts{.preferred_folder = project ? set.prefix / "lib" : fs::path()};
  Wanted wanted{
      .request = {.cuda = request.cuda ? request.cuda->part(0) : 0, .driver = DriverCheck::none},
      .reads_target = false};
  for (const std::string& program : request.programs)
    parts.programs.push_back(checked_file(survey, program, true));
  for (const std::string& item : request.with) {
    if (contains(item, "/") || is_regular(item)) {
      parts.plugins.push_back(checked_file(survey, item, false));
    } else {
      wanted.names.push_back(item);
    }
  }
  for (const Strings* files : {&parts.programs, &parts.plugins}) {
    for (const std::string& file : *files)
      session.guard.protect(file, strf("{}, which is being bundled", shown(file)));
  }
  // A project's bundle is made of its lock alone, whatever else this machine has.
  if (project) wanted.only_from = places_at(survey, set.prefix, "project");
  const ChosenSet selection = choose_set(survey, std::move(wanted), parts, project.has_value());
  if (request.compat) parts.compat_folder = compat_folder_of(selection.places);

  prefix.lock();
  const ScratchDir scratch(prefix.folder().parent_path());
  BundleReport report{prefix.folder(), make_bundle(survey, parts, selection.plan, scratch.path())};
  prefix.write(report.bundle.manifest);
  check_bundle(prefix.folder(), parts);
  warn_of_licences(project, report.bundle, session.reporter);
  return report;
}

}  // namespace curig
