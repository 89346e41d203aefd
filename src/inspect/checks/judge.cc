#include <algorithm>

#include "formats/python/wheel_name.h"
#include "inspect/checks/remedies.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

Rules rules_of(std::initializer_list<Rules (*)()> families) {
  Rules all;
  for (const auto family : families) std::ranges::copy(family(), std::back_inserter(all));
  return all;
}

Rules rules_for(const Subject& subject) {
  if (subject.kind == Subject::Kind::lock) return rules_of({lock_rules, fit_rules});
  return rules_of(
      {file_rules,      wheel_rules,       record_rules,      conda_record_rules,    module_rules,
       cpu_build_rules, framework_rules,   driver_rules,      device_rules,          setting_rules,
       probe_rules,     driver_part_rules, fit_rules,         driver_function_rules, image_rules,
       gpu_code_rules,  major_rules,       name_rules,        plain_name_rules,      release_rules,
       symbol_rules,    requirement_rules, caveat_rules,      pairing_rules,         tool_rules,
       compiler_rules,  run_rules,         uninstalled_rules, oddity_rules});
}

std::string listed(const Strings& names) {
  if (names.size() > 3) return strf("{}, {} and {} more", names[0], names[1], names.size() - 2);
  return strf("{} and {}", join(Strings(names.begin(), names.end() - 1), ", "), names.back());
}

bool is_ignored(const Finding& finding, const Strings& ignored) {
  return std::ranges::any_of(ignored, [&](const std::string& word) {
    return word == name_of(finding.code) ||
           (!finding.packages.empty() &&
            normalize_project(finding.packages[0]) == normalize_project(word));
  });
}

class Ledger {
 public:
  explicit Ledger(const Strings& ignored) : ignored_(ignored) {}

  // What another of the same rule's findings explains can still join that one.
  void take(const Findings& of_one_rule) {
    const std::set<Topic> earlier = explained_;
    for (const Finding& finding : of_one_rule) {
      const auto same = std::find_if(kept_.begin(), kept_.end(), [&](const Kept& one) {
        return one.finding.code == finding.code && one.finding.cause == finding.cause;
      });
      const std::set<Topic>& known = same != kept_.end() ? earlier : explained_;
      Topics causes = finding.about;
      std::erase_if(causes, [&](auto& topic) { return !known.contains(topic); });
      if (!causes.empty()) {
        raise_for(finding, causes);
        continue;
      }
      if (!is_ignored(finding, ignored_))
        same != kept_.end() ? join_to(*same, finding) : kept_.push_back({finding, {finding.item}});
      // What is dropped for one package must still show for another.
      if (!is_ignored(finding, ignored_) || holds(ignored_, name_of(finding.code)))
        explain_by(finding);
    }
  }

  void explain(const Topic& topic) { explained_.insert(topic); }

  [[nodiscard]] Ledger with_nothing_kept() const {
    Ledger next(ignored_);
    next.explained_ = explained_;
    return next;
  }

  [[nodiscard]] Findings findings() const {
    Findings all;
    for (const auto& [finding, items] : kept_) {
      Finding& added = all.emplace_back(finding);
      if (items.size() > 1) added.message = replace_all(finding.plural, "{}", listed(items));
      add_new(added.evidence, finding.remarks);
    }
    return in_order(std::move(all));
  }

 private:
  struct Kept {
    Finding finding;
    Strings items;
  };

  void explain_by(const Finding& finding) {
    explained_.insert(finding.explains.begin(), finding.explains.end());
    if (finding.severity != Severity::error) return;
    if (!is_ignored(finding, ignored_)) explained_.insert({Topic::Kind::failure});
    for (const std::string& package : finding.packages)
      explained_.insert({Topic::Kind::failure, package});
  }

  // Only if it alone accounts for the effect.
  void raise_for(const Finding& effect, const Topics& causes) {
    for (Kept& kept : kept_) {
      Finding& cause = kept.finding;
      if (!cause.rises || cause.severity <= effect.severity ||
          !std::ranges::all_of(causes, [&](auto& topic) { return holds(cause.explains, topic); }))
        continue;
      cause.severity = effect.severity;
      cause.remarks = {"so " + effect.message};
      explain_by(cause);
    }
  }

  static void join_to(Kept& kept, const Finding& other) {
    Finding& finding = kept.finding;
    if (other.severity < finding.severity && other.plural.empty()) finding = other;
    finding.severity = std::min(finding.severity, other.severity);
    finding.leaves_doubt = finding.leaves_doubt || other.leaves_doubt;
    add_new(finding.packages, other.packages);
    if (finding.plural.empty() || holds(kept.items, other.item)) return;
    kept.items.push_back(other.item);
    add_new(finding.evidence, other.evidence);
    merge_fix(finding.fix, other.fix);
    merge_fix(finding.afterwards, other.afterwards);
    for (size_t i = 0; i < std::min(finding.alternatives.size(), other.alternatives.size()); ++i)
      merge_fix(finding.alternatives[i], other.alternatives[i]);
  }

  const Strings& ignored_;
  std::set<Topic> explained_;
  std::vector<Kept> kept_;
};

std::string part_at_fault(const Diagnosis& d, const Process& process, const Finding& fault) {
  for (const Topic& topic : fault.about) {
    if (topic.kind == Topic::Kind::file && d.python->owner_of(topic.which) == process.package)
      return shell_quote(topic.which);
  }
  return "FILE";
}

// The one note for a package's optional parts, from the worst of what is wrong with them.
std::optional<Finding> fold(const Diagnosis& d, const Process& process, const Findings& faults) {
  if (faults.empty() || faults[0].severity != Severity::error) return std::nullopt;
  const Finding& worst = faults[0];
  const PythonPackage& package = *process.package;
  const bool is_whole = process.role != Role::optional;
  const auto is_its = [&](const Process& other) { return other.package == &package; };
  const bool is_all_it_has = package.use == PythonPackage::Use::wanted &&
                             std::none_of(d.processes.begin(), d.processes.end(), is_its);
  // Packages come with parts for other GPUs and systems, but never for another torch.
  const bool is_broken =
      is_whole && (worst.code == Code::undefined_symbol || worst.code == Code::mixed_cuda_majors);
  Finding note{
      .code = Code::optional_part_unusable,
      .message =
          is_whole
              ? strf("{} would not work, but it is only a dependency that may never be imported",
                     package.title())
              : strf("{} has optional parts that would not work", package.title()),
      .evidence = {worst.message},
      .fix = {fix::Advice{
          strf("nothing, unless you use {}; `curig doctor {}` then says more",
               is_whole ? "it" : "them",
               is_whole ? "--import " + package.modules().at(0) : part_at_fault(d, process, worst)),
          strf("nothing, unless you use {}", is_whole ? "it" : "them")}},
      .severity = is_broken || is_all_it_has ? Severity::warning : Severity::note,
      .cause = package.name};
  if (worst.code == Code::gpu_arch_unsupported || worst.code == Code::undefined_symbol ||
      worst.code == Code::wrong_cuda_major)
    note.evidence.push_back(worst.evidence.at(0));
  note.about = {{Topic::Kind::failure, package.name}};
  for (const PythonPackage* leader : package.leaders)
    note.about.push_back({Topic::Kind::failure, leader->name});
  return d.finding_for(&package, std::move(note));
}

Findings with_commands(const Diagnosis& diagnosis, Findings findings) {
  if (diagnosis.python) reconcile(diagnosis, findings);
  for (Finding& finding : findings) spell_out(diagnosis, finding);
  return findings;
}

}  // namespace

Findings in_order(Findings findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(a.severity, a.code) < std::pair(b.severity, b.code);
  });
  return findings;
}

Findings judge(const Diagnosis& diagnosis, const Strings& ignored, const Topics& excused) {
  const Rules rules = rules_for(diagnosis.subject);
  Ledger ledger(ignored);
  for (const Topic& topic : excused) ledger.explain(topic);
  if (!diagnosis.assumptions.checks_installed_driver()) ledger.explain({Topic::Kind::driver});
  // What has been seen to compute on the GPU works, whatever its files suggest.
  for (const TracedRun& run : diagnosis.runs) {
    if (run.has_computed) ledger.explain({Topic::Kind::package, run.package->name});
  }
  for (const Rule& rule : rules) ledger.take(rule.check(diagnosis));

  Diagnosis part = diagnosis;
  for (const Process& process : diagnosis.optional_processes) {
    part.processes = {process};
    Ledger own = ledger.with_nothing_kept();
    for (const Rule& rule : rules) {
      if (rule.scope == Rule::Scope::any_part) own.take(rule.check(part));
    }
    Findings faults = own.findings();
    // Such a part loads, so its package picks it, and it fails only when a kernel is launched.
    const auto fails_late = [&](const Finding& fault) {
      return fault.code == Code::ptx_newer_than_driver &&
             process.package->use == PythonPackage::Use::wanted;
    };
    for (Finding fault : faults) {
      if (!fails_late(fault)) continue;
      fault.severity = Severity::warning;
      fault.message = strf("an optional part of {} would fail when it is used: {}",
                           process.package->title(), fault.message);
      fault.about.push_back({Topic::Kind::failure, process.package->name});
      ledger.take({fault});
    }
    std::erase_if(faults, fails_late);
    // A package may well do without a library, but none expects one that is there not to load.
    const auto is_clash = [](const Finding& fault) {
      if (fault.code == Code::not_on_search_path) return fault.severity == Severity::warning;
      return fault.leaves_doubt &&
             (fault.code == Code::library_too_old || fault.code == Code::shadowed_library);
    };
    for (Finding fault : faults) {
      if (!is_clash(fault)) continue;
      fault.severity = Severity::warning;
      ledger.take({fault});
    }
    std::erase_if(faults, is_clash);
    if (const auto note = fold(diagnosis, process, faults)) ledger.take({*note});
  }
  return with_commands(diagnosis, ledger.findings());
}

Findings judge_driver_alone(const Diagnosis& diagnosis) {
  const Strings nothing;
  Ledger ledger(nothing);
  for (const Rule& rule : rules_of({driver_rules, device_rules, probe_rules}))
    ledger.take(rule.check(diagnosis));
  return with_commands(diagnosis, ledger.findings());
}

}  // namespace curig
