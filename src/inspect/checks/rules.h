// doctor's rules. Each reads the facts and returns what it finds, knowing nothing of the others;
// judge() puts that together. Each file of rules/ holds one family, and ends with its list.
#pragma once

#include "inspect/select/family.h"
#include "inspect/target/diagnosis.h"

namespace curig {

struct Rule {
  // A rule about loading is also asked about optional parts, and what it finds there is a note.
  enum class Scope { essential, any_part };
  Findings (*check)(const Diagnosis& diagnosis);
  Scope scope = Scope::essential;
};
using Rules = std::vector<Rule>;

// In the order in which they explain each other: causes before their effects.
Rules file_rules();
Rules wheel_rules();
Rules module_rules();
Rules cpu_build_rules();
Rules framework_rules();
Rules driver_rules();
Rules device_rules();
Rules setting_rules();
Rules probe_rules();
Rules driver_part_rules();
Rules driver_function_rules();
Rules image_rules();
Rules record_rules();
Rules conda_record_rules();
Rules uninstalled_rules();
Rules fit_rules();
Rules gpu_code_rules();
Rules major_rules();
Rules name_rules();
Rules plain_name_rules();
Rules release_rules();
Rules symbol_rules();
Rules requirement_rules();
Rules caveat_rules();
Rules pairing_rules();
Rules tool_rules();
Rules compiler_rules();
Rules run_rules();
Rules oddity_rules();
Rules lock_rules();

struct LockCoverage {
  std::string doubt;      // what the table of builds cannot speak for
  std::string all_clear;  // what "Ready" then means
};
LockCoverage coverage_of_lock(const Diagnosis& diagnosis);

// A part of the driver that the target links or names.
struct WantedPart {
  const DriverPart* part;
  const PythonPackage* package;
  std::string sign;
  Severity severity;   // of its absence
  std::string opener;  // the file that names it, unless it is linked
};
std::vector<WantedPart> driver_parts_wanted(const Diagnosis& diagnosis);

// Drops what follows from another finding, joins what has one cause, and writes out the fixes. What
// stops the GPU comes first. `ignored` are codes and packages. Nothing is reported about what is
// `excused`.
Findings judge(const Diagnosis& diagnosis, const Strings& ignored = {}, const Topics& excused = {});
// Only what the rules about the driver and its devices find.
Findings judge_driver_alone(const Diagnosis& diagnosis);

Findings in_order(Findings findings);

// What several families share.
fix::Step install_system_library(const std::string& name);
Finding module_not_loaded(const Diagnosis& diagnosis);  // with a GPU and a driver there
Topic gpu_code_topic(const PythonPackage* package, int gpu);
Finding misfit_finding(const Diagnosis& diagnosis, const Misfit& misfit, CudaMajor cuda_major,
                       const PythonPackage* package);
Finding caveat_finding(const Diagnosis& diagnosis, const Misfit& misfit,
                       const std::string& release);
// For a family that is not of one release. `sign` may be empty.
Finding mixed_release_finding(const Diagnosis& diagnosis, const Process& process,
                              std::string_view package, const std::string& sign);
// For a copy that lacks something. `better` is a losing copy that would do, or empty.
Finding lack_finding(const Diagnosis& diagnosis, const Use& use, const std::string& lack,
                     const std::string& better, Strings evidence, fix::Step upgrade);

}  // namespace curig
