#include "ship/bundle.h"

#include <algorithm>

#include "base/rel_path.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/inference.h"
#include "cli/json_report.h"
#include "doctor/doctor.h"
#include "emit/prefix.h"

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
                      Terminal& terminal) {
  const auto& nodes = bundle.manifest.layout.nodes;
  for (const Strings& package : bundle.manifest.packages) {
    const std::string folder = strf("licenses/{}/", package[0]);
    if (const auto next = nodes.lower_bound(folder);
        next == nodes.end() || !next->first.starts_with(folder)) {
      terminal.warn(
          strf("no licence text came with {}; add NVIDIA's before you ship it", package[0]));
    }
  }
  for (const auto& [path, node] : nodes) {
    const std::string_view file = base_name(node.file.path.native());
    if (holds(words("nvcc ptxas nvlink cicc cudafe++ fatbinary cuobjdump nvdisasm nvprune cuda-gdb "
                    "compute-sanitizer"),
              file)) {
      terminal.warn(strf("{} is a developer tool, which may not be redistributable", path));
    }
    const Package* package =
        project ? project->config.find(path.starts_with("compat/") ? "compat" : node.package)
                : nullptr;
    if (package == nullptr || !package->slice.patch || !node.target.empty()) continue;
    const Strings& globs = package->slice.patch->files;
    if (std::any_of(globs.begin(), globs.end(),
                    [&, &path = path](auto& glob) { return glob_matches(glob, path); })) {
      terminal.warn(strf("{} is patched; NVIDIA's licence covers only unmodified files", path));
    }
  }
}

// As the launcher sets it up, and with nothing of this shell's.
void check_bundle(const fs::path& folder, const BundleRequest& request) {
  Strings targets;
  for (const std::string& program : request.programs)
    targets.push_back(folder / "libexec" / base_name(program));
  for (const std::string& plugin : request.plugins)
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

void print_bundle(const Options& options, const fs::path& folder, const Bundle& bundle,
                  Terminal& terminal) {
  std::vector<Strings> rows{{"FILE", "SIZE", "WHY"}};
  uint64_t total = 0;
  for (const auto& [path, node] : bundle.manifest.layout.nodes) {
    if (node.target.empty())
      rows.push_back({path, human_size(node.file.stamp.size), bundle.reasons.at(path)});
    total += node.file.stamp.size;
  }
  terminal.print(options.json ? bundle_json(folder, bundle) : table_text(rows));
  terminal.note(strf("Bundled {} ({}) in {}; doctor finds nothing wrong",
                     counted(rows.size() - 1, "file"), human_size(total), shown(folder)));
}

}  // namespace

void bundle_command(const Options& options, Terminal& terminal) {
  const fs::path folder = output_path(options);
  require_ours(folder, "bundle", "choose an empty or new folder with -o");
  if (const auto old = PrefixManifest::load(folder);
      old && (!is_bundle(*old) || !strays_in(folder, old->layout).empty())) {
    throw Error(ErrorKind::usage,
                strf("cannot bundle into {}: it holds more than a bundle", folder),
                "choose an empty or new folder with -o");
  }
  Environment variables = this_environment();
  variables.erase("LD_PRELOAD");
  std::optional<Project> project;
  const Strings dirs = project_dirs(options);
  if (!dirs.empty()) {
    project = Project::load(parent_of(dirs[0]));
    sync_project(options, *project,
                 {.prefix = project->prefix(options), .platform = this_platform()}, terminal);
  }
  Survey survey(Root(), std::move(variables), FactCache::in_cache());
  BundleRequest request{.preferred_folder = project ? dirs[0] + "/lib" : ""};
  Wanted wanted{.request = {.cuda = options.cuda ? parse_cuda(*options.cuda).part(0) : 0,
                            .driver = DriverCheck::none},
                .reads_target = false};
  for (const std::string& program : options.sources)
    request.programs.push_back(checked_file(survey, program, true));
  for (const std::string& item : options.with) {
    if (contains(item, "/") || is_regular(item)) {
      request.plugins.push_back(checked_file(survey, item, false));
    } else {
      wanted.names.push_back(item);
    }
  }
  wanted.hints.target = request.programs[0];
  Strings opened;
  for (const Strings* files : {&request.programs, &request.plugins}) {
    for (const std::string& file : *files) {
      for (Need& need : needs_of_file(survey, file, wanted.hints, &opened))
        wanted.request.needs.push_back(std::move(need));
    }
  }
  for (const std::string& plugin : opened) {
    if (!holds(request.plugins, plugin)) request.plugins.push_back(plugin);
  }
  // A project's bundle is made of its lock alone, whatever else this machine has.
  survey.program = request.programs[0];
  if (project) wanted.only_from = places_at(survey, dirs[0], "project");
  const ChosenSet selection = select(survey, std::move(wanted));
  const Plan& plan = selection.plan;
  if (const Report report = explain_plan(survey, selection); !report.is_ready()) {
    const Finding& finding = report.findings[0];
    const Strings missing = packages_for_gaps(survey, plan, Necessity::required);
    throw Error(ErrorKind::usage,
                strf("cannot bundle: {}\n  {}",
                     project && !missing.empty()
                         ? strf("the project has no usable {}", join(missing, " or "))
                         : finding.message,
                     join(finding.evidence, "\n  ")),
                missing.empty() ? finding.command
                                : strf("curig add {} --cuda {}", join(missing, " "), plan.cuda));
  }
  if (options.compat) request.compat_folder = compat_folder_of(selection.places);

  make_folders(folder.parent_path());
  const ScratchDir scratch(folder.parent_path());
  const Bundle bundle = make_bundle(survey, request, plan, scratch.path());
  write_prefix(folder, bundle.manifest);
  check_bundle(folder, request);
  warn_of_licences(project, bundle, terminal);
  print_bundle(options, folder, bundle, terminal);
}

}  // namespace curig
