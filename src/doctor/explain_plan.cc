#include <algorithm>

#include "base/rel_path.h"
#include "doctor/doctor.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

void explain_driver(Exam& exam, const Plan& plan) {
  exam.driver = plan.driver;
  if (plan.objection == Code::driver_too_old) return report_old_driver(exam, plan.cuda);
  if (plan.objection == Code::gpu_arch_unsupported)
    return report_dropped_gpu(exam, plan.cuda, plan.driver.gpus[0].capability.value_or(0));
  exam.machine = read_machine(exam.survey);
  Process& process = exam.processes.emplace_back(
      Process{std::make_unique<Loader>(exam.survey, exam.survey.program)});
  for (const std::string& path : exam.survey.loaded) {
    if (LibraryName::parse(path)) process.loader->adopt({path});
  }
  check_driver(exam, &plan.driver);
  check_devices(exam);
  if (!exam.has_error()) {
    exam.add("", {Code::driver_missing, "there is no libcuda.so.1 that works", {}, "curig doctor"});
  }
}

std::string title_of(const FamilyWant& want) {
  for (const Need& need : want.needs) {
    if (need.necessity == want.necessity) return need.name;
  }
  return want.package;
}

std::string fetch_command(const Exam& exam, const Plan& plan, Necessity necessity) {
  std::string options;
  for (const Gap& gap : plan.gaps) {
    if (gap.want.necessity < necessity) continue;
    const bool has_majors = gap.want.package == "cudnn" && gap.want.generation != 0;
    if (!has_majors || gap.want.generation == 9) options += " --with " + gap.want.package;
  }
  if (!exam.hints.target.empty())
    return strf("curig pin --fetch --cuda {} --for {}", plan.cuda, shell_quote(exam.hints.target));
  return strf("curig pin --fetch --cuda {}{}", plan.cuda, options);
}

// The copy that came closest says best what is wrong.
Code code_for(const Gap& gap) {
  for (const Rejection& rejection : gap.rejections) {
    if (rejection.code == Code::wrong_cuda_major || rejection.code == Code::wrong_cudnn_major)
      continue;
    return gap.conflicts_with_loaded && rejection.code == Code::library_too_old
               ? Code::shadowed_library
               : rejection.code;
  }
  return gap.rejections.empty() ? Code::missing_library : gap.rejections[0].code;
}

void explain_gaps(Exam& exam, const Plan& plan, Necessity necessity) {
  std::map<std::pair<Code, bool>, std::vector<const Gap*>> by_cause;
  for (const Gap& gap : plan.gaps) {
    if (gap.want.necessity == necessity)
      by_cause[{code_for(gap), gap.conflicts_with_loaded}].push_back(&gap);
  }
  for (const auto& [cause, gaps] : by_cause) {
    const auto [code, is_conflict] = cause;
    Strings names;
    Strings evidence;
    for (const Gap* gap : gaps) {
      names.push_back(title_of(gap->want));
      const Needs& needs = gap->want.needs;
      if (!needs.empty() && !needs[0].asker.empty())
        evidence.push_back(strf("{} {} {}", base_name(needs[0].asker),
                                needs[0].is_linked ? "needs" : "opens", needs[0].name));
      for (const Rejection& rejection : gap->rejections) {
        if (!holds(evidence, rejection.text())) evidence.push_back(rejection.text());
      }
    }
    Finding finding{
        code,
        strf("no place on this machine has a {}{} for CUDA {}",
             code == Code::missing_library ? "" : "usable ", join(names, " or "), plan.cuda),
        evidence, fetch_command(exam, plan, necessity),
        necessity == Necessity::required ? Severity::error : Severity::warning};
    if (is_conflict) {
      finding.message =
          strf("the process has already loaded a {} that does not fit, and it cannot be replaced",
               join(names, " and "));
      finding.fix =
          advice("preload before anything else loads CUDA, or start the program with `curig run`");
    }
    if (code == Code::missing_system_library || code == Code::glibc_too_old ||
        code == Code::libstdcxx_too_old) {
      finding.fix = advice("install or upgrade that system library");
    }
    exam.add(strf("{} {}", is_conflict, names[0]), std::move(finding));
  }
}

void explain_contradiction(Exam& exam, const PlanRequest& request) {
  Strings evidence;
  for (const Need& need : request.needs) {
    const uint64_t major = LibraryName::parse(need.name).value().majors().only();
    if (major != 0 && need.necessity == Necessity::required)
      evidence.push_back(strf("{} needs {}, of CUDA {}", base_name(need.asker), need.name, major));
  }
  const bool is_mixed = majors_of(request.needs).is_empty();
  exam.add("", {is_mixed ? Code::mixed_cuda_majors : Code::wrong_cuda_major,
                is_mixed ? "the target and what it links need two CUDA majors"
                         : strf("CUDA {} was asked for, and the target is built for another",
                                request.cuda),
                evidence, advice("use builds for one CUDA major")});
}

}  // namespace

Report explain_plan(Survey& survey, const PlanRequest& request, const Plan& plan,
                    const Hints& hints, const Places& places) {
  Exam exam(survey, {.path = hints.target}, {});
  exam.hints = hints;
  if (plan.objection) explain_driver(exam, plan);
  if (plan.cuda == 0) explain_contradiction(exam, request);
  explain_gaps(exam, plan, Necessity::required);
  explain_gaps(exam, plan, Necessity::usual);
  const auto is_runtime = [](const Family& family) { return family.package != "driver"; };
  if (!request.wishes.empty() && !plan.has_gap(Necessity::required) &&
      std::none_of(plan.families.begin(), plan.families.end(), is_runtime)) {
    Strings evidence;
    for (const Rejection& rejection : plan.passed_over) evidence.push_back(rejection.text());
    exam.add("", {Code::missing_library, "no usable CUDA library is on this machine", evidence,
                  strf("curig pin --fetch --cuda {} --with cublas --with cudnn", plan.cuda)});
  }

  Report report{.subject = hints.target,
                .cuda = plan.cuda,
                .driver_is_judged = request.driver != DriverCheck::none};
  report.set_driver(plan.driver);
  for (const Family& family : plan.families) {
    for (const SetFile& file : family.files) {
      LibraryRow row{
          file.name, file.path, family.version ? family.version->str() : "",
          file.is_loaded ? std::string(name_of(SearchStep::loaded)) : family.place.found_by};
      for (const Need& need : family.needs) {
        if (need.name == file.name && !need.asker.empty())
          row.needed_by.emplace_back(base_name(need.asker));
      }
      report.libraries.push_back(std::move(row));
    }
  }
  for (const Gap& gap : plan.gaps) {
    if (gap.want.necessity != Necessity::required) continue;
    const std::string stem = core_stems(gap.want.package, 0).back();
    report.libraries.push_back({gap.want.needs.empty()
                                    ? soname_in(stem, plan.cuda).value_or(stem + ".so")
                                    : title_of(gap.want)});
  }
  for (const Place& place : places) report.searched.push_back(place.path);
  for (const Rejection& rejection : plan.passed_over) {
    if (!holds(report.passed_over, rejection.text()))
      report.passed_over.push_back(rejection.text());
  }
  report.set_findings(std::move(exam.findings));
  return report;
}

}  // namespace curig
