// Limits and variables of the process that keep a sound install from its GPU.
#include <sys/resource.h>

#include <algorithm>

#include "base/rel_path.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

constexpr int kOutOfMemory = 2;

uint64_t mapped_bytes(const Process& process) {
  uint64_t bytes = 0;
  for (const Loaded& one : process.loader->all()) {
    if (!one.is_good()) continue;
    for (const Elf64_Phdr& segment : one.object->elf.segments) bytes += segment.p_memsz;
  }
  return bytes;
}

// The target inherits the limit, as it does the variables.
Findings check_address_space(const Diagnosis& d) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
      !d.assumptions.checks_installed_driver())
    return {};
  uint64_t bytes = 0;
  for (const Process& process : d.processes) bytes = std::max(bytes, mapped_bytes(process));
  const bool has_failed = d.driver.probe.code == kOutOfMemory;
  if (bytes <= limit.rlim_cur && !has_failed) return {};
  return {{.code = Code::address_space_limited,
           .message = strf("the address space has a limit of {}, which is too little for {}",
                           human_size(limit.rlim_cur), has_failed ? "CUDA" : "the libraries"),
           .evidence = {has_failed ? d.driver.probe.failure()
                                   : strf("they take {} of it", human_size(bytes)),
                        "CUDA also reserves far more addresses than it uses memory"},
           .fix = {fix::Advice{
               "run ulimit -v unlimited, or ask the scheduler for no limit on virtual memory"}},
           .explains = {{Topic::Kind::machine}}}};
}

// CUDA maps memory where AddressSanitizer keeps a gap.
Findings check_sanitizer(const Diagnosis& d) {
  const std::string options = d.survey.variable("ASAN_OPTIONS").value_or("");
  if (d.subject.kind == Subject::Kind::process ||
      has_any(options, "protect_shadow_gap=0|protect_shadow_gap=f"))
    return {};
  for (const Use* use : d.cuda_major() ? d.uses() : std::vector<const Use*>()) {
    if (!base_name(use->name).starts_with("libasan.so") || !use->answer().is_good() ||
        !d.files.strings(*use->asker().object, "protect_shadow_gap").empty())
      continue;
    return {d.finding_for(
        use->package,
        {.code = Code::address_space_limited,
         .message = "AddressSanitizer guards its shadow gap, which CUDA needs, so CUDA reports "
                    "\"out of memory\"",
         .evidence = {strf("{} loads {}", d.asker_name(*use), use->name)},
         .fix = {fix::SetVariable{
             "ASAN_OPTIONS", options + (options.empty() ? "" : ":") + "protect_shadow_gap=0"}}})};
  }
  return {};
}

Findings check_cpu_settings(const Diagnosis& d) {
  Findings found;
  for (const auto& [owner, settings] : facts::cpu_settings) {
    for (const std::string_view setting : words(settings)) {
      const std::string variable(split(setting, '=')[0]);
      const auto value = d.survey.variable(variable);
      if (!value || !matches_any(split(setting, '=')[1], lower(*value))) continue;
      for (const Process& process : d.processes) {
        const Loaded& program = (*process.loader)[Loader::kProgram];
        const Framework* framework =
            process.package != nullptr ? process.package->framework : nullptr;
        const bool heeds_it =
            process.package == nullptr
                ? program.is_good() && !d.files.strings(*program.object, variable).empty()
                : framework != nullptr && framework->name == owner;
        if (!heeds_it) continue;
        // People keep one framework on the CPU so that another has the GPU to itself.
        const auto is_rival = [&](const Process& other) {
          return other.package != nullptr && other.package != process.package &&
                 other.package->framework != nullptr && other.package->framework->brings_cuda;
        };
        found.push_back(d.finding_for(
            process.package,
            {.code = Code::devices_hidden,
             .message =
                 strf("{} is {}, which keeps {} on the CPU", variable, ticked(*value), owner),
             .fix = {fix::ShellCommand{"unset " + variable}},
             .severity =
                 std::ranges::any_of(d.processes, is_rival) ? Severity::warning : Severity::error,
             .cause = variable}));
      }
    }
  }
  return found;
}

}  // namespace

Rules setting_rules() { return {{check_address_space}, {check_sanitizer}, {check_cpu_settings}}; }

}  // namespace curig
