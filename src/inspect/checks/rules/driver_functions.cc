// Functions that a file links from the driver, and that this driver is too old to have.
#include <algorithm>

#include "inspect/checks/rules.h"
#include "inspect/machine/identity.h"

namespace curig {
namespace {

// The file shows it, if it is the machine's whole driver. A driver that is only stated has none.
bool lacks(const Diagnosis& d, const Use& use, const Import& symbol) {
  const bool is_nvml = use.name == kNvmlLibrary;
  if (!symbol.name.starts_with(is_nvml ? "nvml" : "cu") || package_of_symbol(symbol.name))
    return false;
  const Loaded& driver = use.answer();
  if (d.assumptions.checks_installed_driver() && driver.is_good()) {
    if (is_stub(d.survey, driver.found.path) || d.files.defines(*driver.object, symbol))
      return false;
    if (is_nvml) return d.files.defines(*driver.object, {"nvmlInit_v2"});
  }
  const auto first = first_cuda_with_function(symbol.name);
  return first && d.driver.cuda && *d.driver.cuda < *first;
}

Findings check_driver_functions(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.assumptions.no_driver ? std::vector<const Use*>() : d.uses()) {
    const Loaded& asker = use->asker();
    if (!use->is_linked || !use->matters() || !use->library || !use->library->is_driver() ||
        use->library->renamed || !asker.is_good())
      continue;
    const Import* newest = nullptr;
    for (const Import& symbol : d.files.imports(*asker.object)) {
      if (lacks(d, *use, symbol) &&
          (newest == nullptr ||
           first_cuda_with_function(newest->name) < first_cuda_with_function(symbol.name)))
        newest = &symbol;
    }
    if (newest == nullptr) continue;
    const auto first = first_cuda_with_function(newest->name);
    Finding finding = d.finding_for(
        use->package,
        {.code = Code::driver_too_old,
         .message =
             strf("{} imports {}, which this driver{} is too old to have", d.short_name(asker),
                  newest->name, d.driver.version ? strf(", {},", d.driver.version->str()) : ""),
         .evidence = {strf("the loader stops with \"undefined symbol: {}\"", newest->name)},
         .fix = {fix::Advice{strf("upgrade the driver{}, or use an older build of {}",
                                  first ? strf(" to one for CUDA {} or later", first->str()) : "",
                                  d.title_of(use->package))}},
         .severity = use->severity(),
         .about = {{Topic::Kind::driver_age}},
         .leaves_doubt = true,
         .cause = "functions"});
    if (d.assumptions.checks_installed_driver()) finding.about.push_back({Topic::Kind::driver});
    // A program's own libraries are bound at the call, which it may avoid on an old driver.
    if (!asker.at_run_time && !asker.object->elf.binds_now) finding.severity = Severity::warning;
    found.push_back(std::move(finding));
  }
  return found;
}

}  // namespace

Rules driver_function_rules() { return {{check_driver_functions, Rule::Scope::any_part}}; }

}  // namespace curig
