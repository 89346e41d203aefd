// doctor's judgement of an environment as it would be.
#pragma once

#include "inspect/python/dependencies.h"
#include "inspect/target/diagnosis.h"
#include "write/site_packages/changes.h"

namespace curig {

// One error, as far as it can be told from another across changes: its code and one package.
using Fault = std::pair<Code, std::string>;
using Faults = std::set<Fault>;

Faults faults_of(const Finding& finding);  // none unless it is an error
Faults faults_in(const Findings& findings);

class Trial {
 public:
  // The driver is not asked again.
  Trial(const Diagnosis& real, const Changes& changes, Environment variables);

  const Target target;
  Survey& survey = target.survey;

  const Diagnosis& diagnosis();
  const Findings& findings();
  Distributions wheels();  // quicker than a diagnosis

 private:
  const Diagnosis& real_;
  std::optional<Diagnosis> diagnosis_;
  std::optional<Findings> findings_;
};

}  // namespace curig
