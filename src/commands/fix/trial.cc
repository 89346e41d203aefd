#include "commands/fix/trial.h"

#include "inspect/checks/rules.h"
#include "inspect/report/doctor.h"

namespace curig {

Faults faults_of(const Finding& finding) {
  Faults faults;
  if (finding.severity != Severity::error) return faults;
  for (const std::string& package : finding.packages) faults.emplace(finding.code, package);
  if (faults.empty()) faults.emplace(finding.code, "");
  return faults;
}

Faults faults_in(const Findings& findings) {
  Faults faults;
  for (const Finding& finding : findings) faults.merge(faults_of(finding));
  return faults;
}

Trial::Trial(const Diagnosis& real, const Changes& changes, Environment variables)
    : target(real.read_again(root_with(changes), std::move(variables))), real_(real) {}

const Diagnosis& Trial::diagnosis() {
  if (!diagnosis_) diagnosis_.emplace(gather(target, &real_.driver));
  return *diagnosis_;
}

const Findings& Trial::findings() {
  if (!findings_) findings_ = judge(diagnosis());
  survey.root().require_all_was_read();
  return *findings_;
}

Distributions Trial::wheels() {
  Distributions all;
  for (const std::string& site : real_.subject.sites) {
    for (const Distribution& wheel : survey.distributions(site)) {
      static_cast<void>(wheel.requirements());
      all.push_back(&wheel);
    }
  }
  survey.root().require_all_was_read();
  return all;
}

}  // namespace curig
