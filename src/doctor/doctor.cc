#include "doctor/doctor.h"

#include <algorithm>

#include "base/rel_path.h"
#include "doctor/rules.h"

namespace curig {
namespace {

void add_new(Strings& list, std::string item) {
  if (!holds(list, item)) list.push_back(std::move(item));
}

void list_libraries(Exam& exam, Report& report) {
  std::map<std::pair<std::string, const ElfFile*>, size_t> rows;
  for (const Use& use : exam.uses) {
    const Loaded& loaded = use.answer();
    const auto name = LibraryName::parse(use.name);
    const bool is_subject = use.name == exam.subject.path && !name;
    const bool is_waived =
        name && name->is_driver() && !exam.assumptions.checks_installed_driver() && !use.is_linked;
    if (is_subject ||
        (loaded.object == nullptr && (use.necessity == Necessity::optional || is_waived)))
      continue;
    const auto [known, is_new] =
        rows.emplace(std::pair(use.name, loaded.object), report.libraries.size());
    if (is_new) {
      const bool is_root = !use.is_linked && use.from == Loader::kProgram;
      LibraryRow& row = report.libraries.emplace_back(
          LibraryRow{.name = std::string(is_root ? base_name(use.name) : use.name),
                     .at_run_time = loaded.at_run_time});
      if (loaded.object != nullptr) {
        row.path = exam.path_of(loaded);
        row.found_by = name_of(loaded.found.rule);
        if (name && exam.version_of(loaded)) row.version = exam.version_of(loaded)->str();
      }
    }
    LibraryRow& row = report.libraries[known->second];
    if (!use.asker().name.empty()) add_new(row.needed_by, exam.short_name(use.asker()));
    if (name || is_new) {
      for (std::string& path : losing_copies(exam, use)) add_new(row.shadowed, std::move(path));
    }
    if (!name && loaded.object != nullptr) continue;
    for (const Candidate& step : use.loader->search_path(use.from))
      add_new(report.searched, exam.survey.tidy(step.path));
  }
}

void add_branches(Exam& exam, const Process& process, size_t from, size_t depth,
                  std::set<const ElfFile*>& shown, Strings& tree) {
  for (const Use& use : process.uses) {
    if (use.from != from) continue;
    const Loaded& loaded = use.answer();
    const bool is_new = loaded.object == nullptr || shown.insert(loaded.object).second;
    if (!is_new && !LibraryName::parse(use.name)) continue;
    const std::string where =
        loaded.object == nullptr
            ? (use.necessity == Necessity::optional ? "not found, and optional" : "not found")
        : is_new ? strf("{} [{}]", exam.path_of(loaded), name_of(loaded.found.rule))
                 : "as above";
    tree.push_back(strf("{}{}{} => {}", std::string(2 * depth, ' '),
                        use.is_linked || depth == 0 ? "" : "opens ", base_name(use.name), where));
    if (is_new && loaded.object != nullptr)
      add_branches(exam, process, use.to, depth + 1, shown, tree);
  }
}

}  // namespace

Report diagnose(Survey& survey, const Subject& subject, const Assumptions& assumptions) {
  Exam exam(survey, subject, assumptions);
  exam.machine = read_machine(survey);
  load_subject(exam);
  check_files(exam);
  check_wheels(exam);
  check_driver(exam);
  for (const auto check : {check_devices, check_fit, check_majors, check_names, check_releases,
                           check_symbols, check_requirements, check_tools, check_asides}) {
    check(exam);
  }
  Report report{.subject = subject.path,
                .cuda = exam.cuda_major(),
                .driver_is_judged = !assumptions.no_driver};
  report.set_driver(exam.driver);
  list_libraries(exam, report);
  std::set<const ElfFile*> shown;
  for (const Process& process : exam.processes) {
    add_branches(exam, process, Loader::kProgram, 0, shown, report.tree);
  }
  report.set_findings(std::move(exam.findings));
  return report;
}

}  // namespace curig
