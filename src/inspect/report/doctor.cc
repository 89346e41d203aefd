#include "inspect/report/doctor.h"

#include <algorithm>

#include "base/rel_path.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/opened.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

void list_libraries(const Diagnosis& d, Report& report) {
  std::map<std::pair<std::string, const ElfFile*>, size_t> rows;
  for (const Use* one : d.uses()) {
    const Use& use = *one;
    const Loaded& loaded = use.answer();
    const auto& name = use.library;
    const bool is_subject = use.name == d.subject.path && !name;
    const bool is_waived = name && name->is_driver() && !d.assumptions.checks_installed_driver();
    if (is_subject ||
        (loaded.object == nullptr && (use.necessity == Necessity::optional || is_waived)))
      continue;
    const auto [known, is_new] =
        rows.emplace(std::pair(base_name(use.name), loaded.object), report.libraries.size());
    if (is_new) {
      LibraryRow& row = report.libraries.emplace_back(
          LibraryRow{.name = std::string(use.is_linked ? use.name : base_name(use.name)),
                     .at_run_time = loaded.at_run_time});
      if (loaded.object != nullptr) {
        row.path = d.path_of(loaded);
        row.found_by = name_of(loaded.found.rule);
        if (name && d.version_of(loaded)) row.version = d.version_of(loaded)->str();
      }
    }
    LibraryRow& row = report.libraries[known->second];
    if (!use.asker().name.empty() || use.package != nullptr)
      add_new(row.needed_by, d.asker_name(use));
    if (name || is_new) {
      for (std::string& path : d.losing_copies(use)) add_new(row.shadowed, std::move(path));
    }
    if (!name && loaded.object != nullptr) continue;
    for (const Candidate& step : use.loader->search_path(use.from))
      add_new(report.searched, d.survey.tidy(step.path));
  }
}

using UsesByAsker = std::map<size_t, std::vector<const Use*>>;

void add_branches(const Diagnosis& d, UsesByAsker& uses, size_t from, size_t depth,
                  std::set<const ElfFile*>& shown, Strings& tree) {
  for (const Use* one : uses[from]) {
    const Use& use = *one;
    const Loaded& loaded = use.answer();
    const bool is_new = loaded.object == nullptr || shown.insert(loaded.object).second;
    if (!is_new && !use.library) continue;
    const std::string where =
        loaded.object == nullptr
            ? (use.necessity == Necessity::optional ? "not found, and optional" : "not found")
        : is_new ? strf("{} [{}]", d.path_of(loaded), name_of(loaded.found.rule))
                 : "as above";
    tree.push_back(strf("{}{}{} => {}", std::string(2 * depth, ' '),
                        use.is_linked || depth == 0 ? "" : "opens ", base_name(use.name), where));
    if (is_new && loaded.object != nullptr) add_branches(d, uses, use.to, depth + 1, shown, tree);
  }
}

// cuda-bindings opens whatever its callers ask for, so reaching it shows nothing of what they need,
// unless NVRTC is there for them.
bool is_only_a_binding(const Diagnosis& d, const Process& process) {
  const PythonPackage* package = process.package;
  if (package == nullptr || package->framework != nullptr || package->is_top_level() ||
      !package->declares(kPathfinderWheel) || !process.libraries_of(kNvrtcPackage).empty())
    return false;
  return std::none_of(
      package->gpu_files.begin(), package->gpu_files.end(), [&](const std::string& path) {
        const ElfFile& file = d.files.object(path);
        const auto is_runtime = [](const std::string& name) {
          return LibraryName::parse(name) && !is_given(name);
        };
        return d.files.has_gpu_code(file) ||
               std::any_of(file.elf.needed.begin(), file.elf.needed.end(), is_runtime);
      });
}

// A library that would do the work is named and is not there, in any version. Whether the program
// can do without it is known only of the frameworks.
std::string doubt_about_names(const Diagnosis& d, const Process& process) {
  if (process.package != nullptr && process.package->framework != nullptr) return "";
  const std::vector<size_t> own = process.own_files();
  // Outside its wheel, such a file has no record of the names that it puts together.
  for (const size_t index : process.package == nullptr ? own : std::vector<size_t>()) {
    const std::string name(base_name((*process.loader)[index].found.path));
    for (const Framework& framework : facts::frameworks) {
      const auto is_it = [&](std::string_view glob) { return matches_any(base_name(glob), name); };
      if (framework.is_xla && std::ranges::any_of(words(framework.opens_declared), is_it))
        return strf("{} puts the names of NVIDIA's libraries together as it runs", name);
    }
  }
  for (const Use& use : process.uses) {
    const auto& name = use.library;
    const bool is_by_python = process.package != nullptr && use.from == Loader::kProgram &&
                              use.necessity == Necessity::usual;
    if (!name || name->is_driver() || (name->family().entry_point.empty() && !is_by_python) ||
        cuda_name_of(use.asker()))
      continue;
    const auto is_found = [&](const Loaded& other) {
      return other.is_good() && cuda_name_of(other) &&
             cuda_name_of(other)->package == name->package;
    };
    if ((is_by_python || std::ranges::binary_search(own, use.from)) &&
        std::none_of(process.loader->all().begin(), process.loader->all().end(), is_found))
      return strf("{} may open {}, which is not found", d.asker_name(use), use.name);
  }
  return "";
}

bool shows_how_it_reaches_cuda(const Diagnosis& d, const Process& process) {
  if (is_only_a_binding(d, process)) return false;
  // Such a framework opens NVIDIA's libraries, so its GPU code alone shows too little.
  const Framework* framework = process.package != nullptr ? process.package->framework : nullptr;
  const auto is_runtime = [](const Use& use) { return use.library && !use.library->is_driver(); };
  if (framework != nullptr && !framework->opens_declared.empty() && !framework->vital.empty() &&
      d.runs.empty())
    return std::ranges::any_of(process.uses, is_runtime);
  for (const size_t index : process.own_files()) {
    const Loaded& file = (*process.loader)[index];
    const auto name = cuda_name_of(file);
    if (name ? !name->is_driver() : uses_cuda(d.survey, file.found.path)) return true;
  }
  return framework != nullptr;
}

std::string doubt_about_run(const Diagnosis& d, const TracedRun& run) {
  if (run.failed()) return strf("{} did not succeed", run.what);
  if (!run.was_seen)
    return strf("the loader did not report on {}, which may be static or setuid", run.what);
  bool has_cuda = false;
  for (const Use* use : d.uses()) {
    if (use->matters() && !use->answer().is_good() && !is_given(use->name))
      return strf("{} went on without {}", run.what, base_name(use->name));
    has_cuda = has_cuda || (use->answer().is_good() && use->library && use->name != kNvmlLibrary);
  }
  return has_cuda ? "" : strf("{} loaded no CUDA library in this run", run.what);
}

std::string doubt_about(const Diagnosis& d, const Findings& findings) {
  for (const Finding& finding : findings) {
    if (finding.code == Code::not_known || (finding.leaves_doubt && d.runs.empty()))
      return finding.message;
  }
  if (d.subject.kind == Subject::Kind::lock) return coverage_of_lock(d).doubt;
  for (const TracedRun& run : d.runs) {
    if (run.stage == TracedRun::Stage::program) return doubt_about_run(d, run);
    if (run.has_computed) return "";
  }
  if (!d.driver_files.not_asked.empty())
    return strf("{} is not this machine's own driver, so it was not run", d.driver_files.not_asked);
  if (d.subject.kind == Subject::Kind::machine)
    return d.assumptions.checks_installed_driver() ? "" : "there is no target to judge";
  const auto is_video = [](const WantedPart& one) {
    return one.package == nullptr && one.part->capability == "video";
  };
  const auto is_warning = [](const Finding& one) { return one.severity == Severity::warning; };
  bool is_seen = false;
  for (const Process& process : d.processes) {
    if (std::string doubt = doubt_about_names(d, process); !doubt.empty()) return doubt;
    is_seen = is_seen || shows_how_it_reaches_cuda(d, process);
  }
  // A program such as FFmpeg needs nothing but the driver, with its parts for video.
  is_seen = is_seen || (std::ranges::none_of(findings, is_warning) &&
                        std::ranges::any_of(driver_parts_wanted(d), is_video));
  return is_seen ? "" : "how it reaches CUDA was not seen";
}

std::string trace_command_for(const Diagnosis& d) {
  const Subject& subject = d.subject;
  if (!d.runs.empty() || subject.kind == Subject::Kind::machine) return "";
  std::string program =
      subject.kind == Subject::Kind::program ? shell_quote(subject.path) : "PROGRAM";
  if (is_python_name(d.survey.program))
    program = strf("{} {}", shell_quote(d.survey.program),
                   subject.script.empty() ? "SCRIPT" : shell_quote(subject.script));
  return "curig doctor --trace -- " + program;
}

}  // namespace

Diagnosis gather(const Target& target, const Driver* probed) {
  Diagnosis d(target);
  const Subject& subject = d.subject;
  d.machine = read_machine(d.survey);
  if (subject.is_python()) {
    const bool is_library = subject.kind == Subject::Kind::library;
    const auto& gpus = d.assumptions.gpus.empty() ? d.machine.gpus : d.assumptions.gpus;
    d.python = std::make_shared<PythonEnv>(
        d.survey, PythonQuery{subject.sites, subject.imports, is_library ? subject.path : "",
                              subject.script, gpus.empty() ? std::nullopt : gpus[0].capability});
    d.hints.bundled = d.python->bundled();
  }
  load_subject(d);
  gather_driver(d, probed);
  return d;
}

Report report_on(const Diagnosis& d, const Strings& ignored, const Topics& excused) {
  Report report{.subject = d.subject.title(),
                .cuda = d.cuda_major(),
                .driver_is_judged = !d.assumptions.no_driver};
  report.set_driver(d.driver);
  report.findings = judge(d, ignored, excused);
  report.doubt = doubt_about(d, report.findings);
  if (d.subject.kind == Subject::Kind::lock) {
    report.all_clear = coverage_of_lock(d).all_clear;
    return report;
  }
  report.trace_command = trace_command_for(d);
  list_libraries(d, report);
  std::set<const ElfFile*> shown;
  for (const Process& process : d.processes) {
    UsesByAsker uses;
    for (const Use& use : process.uses) uses[use.from].push_back(&use);
    add_branches(d, uses, Loader::kProgram, 0, shown, report.tree);
  }
  return report;
}

}  // namespace curig
