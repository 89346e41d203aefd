// Files that the loader opens and cannot use.
#include "base/rel_path.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

void report_broken(Exam& exam, const Use& use) {
  const Loaded& loaded = use.answer();
  const std::string path = exam.path_of(loaded);
  Finding finding{code_for_defect(*loaded.object),
                  strf("{} {}", path, loaded.object->defect()),
                  {},
                  restore(exam, path)};
  if (loaded.found.rule != SearchStep::path) {
    finding.evidence = {
        strf("{} asks for it and gets {}", exam.short_name(use.asker()), exam.describe(loaded)),
        "the loader stops at this file, so a good copy elsewhere does not help"};
  }
  if (finding.code == Code::empty_library && exam.machine.jetson_release) {
    finding.evidence.emplace_back(
        "in a Jetson's container it is a place for JetPack's library to be mounted: do not delete "
        "it");
    finding.fix = advice(
        "install it on the device (sudo apt install nvidia-jetpack), and start the container with "
        "--runtime nvidia");
  } else if (finding.fix.starts_with('#') && !losing_copies(exam, use).empty()) {
    finding.fix = displace(exam, loaded.found, losing_copies(exam, use)[0]);
  }
  // One full disk or one cut download leaves several such files.
  exam.add(parent_of(path), std::move(finding));
  exam.explain(use.name);
}

void check_soname(Exam& exam, const Use& use) {
  const Loaded& loaded = use.answer();
  const auto asked = LibraryName::parse(use.name);
  const auto has = LibraryName::parse(loaded.object->elf.soname);
  if (!asked || !has || contains(use.name, "/") || asked->suffix.empty() || has->suffix.empty() ||
      asked->generation() == has->generation()) {
    return;
  }
  const std::string path = exam.path_of(loaded);
  std::string fake = path;
  for (const Candidate& candidate : use.candidates()) {
    if (&exam.files.object(candidate.path) == loaded.object)
      fake = exam.survey.tidy(candidate.path);
  }
  exam.add(
      parent_of(fake),
      {Code::soname_mismatch,
       strf("{} is really {}: a copy or link under another major's name", use.name,
            loaded.object->elf.soname),
       {strf("{} asks for it and gets {}", exam.short_name(use.asker()), exam.describe(loaded)),
        "majors are not compatible, so remove that copy or link, and get the real library"},
       asked->is_driver() ? restore(exam, path)
                          : strf("rm {} && {}", shell_quote(fake),
                                 get_libraries(exam, {use.name}, asked->majors().only()))});
  exam.explain(use.name);
  exam.explain(path);
}

}  // namespace

void check_files(Exam& exam) {
  for (const Use& use : exam.uses) {
    const Loaded& loaded = use.answer();
    const auto name = LibraryName::parse(use.name);
    if (name && name->is_driver() && !exam.assumptions.checks_installed_driver()) continue;
    if (loaded.object == nullptr) continue;
    if (!loaded.is_good() || loaded.object->elf.is_program) {
      report_broken(exam, use);
    } else {
      check_soname(exam, use);
    }
  }
}

}  // namespace curig
