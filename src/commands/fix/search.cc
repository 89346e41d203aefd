#include "commands/fix/search.h"

#include <algorithm>

#include "base/prefix_kind.h"
#include "base/rel_path.h"
#include "commands/fix/hook_lines.h"

namespace curig {
namespace {

// Each takes about as long as doctor, and real environments need fewer than ten.
constexpr size_t kMostAttempts = 60;

struct Draft {
  RepairPlan cure;
  Environment variables;
  Strings tried;  // commands
  Faults promised;
  Faults given_up;
};

class Search {
 public:
  Search(const Diagnosis& real, const Environment& variables, WheelUnpacker& unpacker)
      : real_(real), variables_(variables), unpacker_(unpacker), stager_(real, unpacker) {}

  RepairPlan run() {
    Draft start{.cure = {.changes = {unpacker_.python().site}}, .variables = variables_};
    Trial trial(real_, start.cure.changes, variables_);
    first_faults_ = faults_in(trial.findings());
    std::optional<Trial> unhooked;
    if (try_without_hook(start, trial, unhooked)) first_faults_ = faults_in(unhooked->findings());
    RepairPlan cure = go_on(std::move(start), unhooked ? *unhooked : trial).value();
    for (Finding& finding : cure.left) {
      finding.remarks.clear();
      for (const Fault& fault : faults_of(finding)) {
        for (const std::string& text : obstacles_[fault]) {
          if (!holds(finding.remarks, text)) finding.remarks.push_back(text);
        }
      }
    }
    return cure;
  }

 private:
  // What an earlier fix loads for a package may be what now breaks it.
  bool try_without_hook(Draft& draft, Trial& trial, std::optional<Trial>& unhooked) {
    Strings failing;
    for (const Finding& finding : trial.findings()) {
      if (finding.severity != Severity::error) continue;
      for (const PythonPackage* package : packages_of(trial.diagnosis(), finding))
        std::ranges::copy(package->importable_names(), std::back_inserter(failing));
    }
    RepairPlan cure = draft.cure;
    for (const HookLine& line : read_hook(trial.survey.root(), cure.changes.site))
      (line.is_for_any_of(failing) ? cure.dropped : cure.whole_hook).push_back(line);
    if (cure.dropped.empty()) return false;
    add_hook(cure.changes, cure.whole_hook, unpacker_.new_folder());
    const Faults faults = faults_in(unhooked.emplace(real_, cure.changes, variables_).findings());
    if (faults == first_faults_ || !std::ranges::includes(first_faults_, faults)) {
      unhooked.reset();
      return false;
    }
    draft.cure = std::move(cure);
    return true;
  }

  // A compiler that a package lacks is no worse for the package now getting that far.
  [[nodiscard]] bool may_stay(const Fault& fault, const Draft& draft) const {
    const bool is_the_systems = is_of_the_machine(fault.first) ||
                                fault.first == Code::triton_cannot_build ||
                                fault.first == Code::nvcc_unfit;
    return !draft.promised.contains(fault) && (first_faults_.contains(fault) || is_the_systems);
  }

  std::optional<RepairPlan> go_on(Draft draft, Trial& trial) {
    for (const Finding& finding : trial.findings()) {
      for (const std::string& package : finding.packages.empty() ? Strings{""} : finding.packages) {
        const Fault fault{finding.code, package};
        if (finding.severity != Severity::error || draft.given_up.contains(fault)) continue;
        for (const Fix& remedy : remedies_for(finding, package, trial)) {
          if (auto cure = attempt(draft, trial, finding, fault, remedy)) return cure;
        }
        if (!may_stay(fault, draft)) {
          if (dead_end_.empty()) dead_end_ = "afterwards, " + finding.message;
          return std::nullopt;
        }
        draft.given_up.insert(fault);
      }
    }
    return finish(draft, trial);
  }

  std::vector<Fix> remedies_for(const Finding& finding, const std::string& package,
                                Trial& trial) const {
    if (is_of_the_machine(finding.code)) return {};
    std::vector<Fix> remedies = finding.remedies();
    if (stager_.is_orphan(package, stager_.dependencies_of(trial.wheels())))
      remedies.insert(remedies.begin(), {fix::UninstallPackages{{package}}});
    return remedies;
  }

  std::optional<RepairPlan> attempt(Draft draft, Trial& trial, const Finding& finding,
                                    const Fault& fault, const Fix& remedy) {
    const std::string command = command_for(trial.diagnosis(), remedy);
    if (holds(draft.tried, command) || ++attempts_ > kMostAttempts) return std::nullopt;
    draft.tried.push_back(command);
    draft.promised.insert(fault);
    dead_end_.clear();
    try {
      take_steps(draft, trial.diagnosis(), finding, remedy);
      Trial next(real_, draft.cure.changes, draft.variables);
      if (auto cure = go_on(draft, next)) return cure;
    } catch (NeedsDownload& need) {
      if (need.remedy.empty()) need.remedy = command;
      throw;
    } catch (const Error& error) {
      // An outage says nothing against this remedy, and must not lead to a worse one.
      if (error.kind() == ErrorKind::io ||
          (error.kind() != ErrorKind::usage && !unpacker_.is_offline()))
        throw;
      dead_end_ = error.what();
    }
    obstacles_[fault].push_back(dead_end_);
    return std::nullopt;
  }

  void take_steps(Draft& draft, const Diagnosis& now, const Finding& finding,
                  const Fix& remedy) const {
    bool changes_files = false;
    for (const fix::Step& step : remedy) {
      if (std::holds_alternative<fix::RunWithCurig>(step))
        throw Error(ErrorKind::usage, "no copy on this machine would do in its place");
      if (!set_variables(step, draft.variables)) changes_files = true;
      if (const auto* set = std::get_if<fix::SetVariable>(&step))
        draft.cure.hook.push_back(line_for(packages_of(now, finding), HookLine::Action::set,
                                           strf("{}={}", set->name, lasting_path(now, set->value)),
                                           real_));
      if (const auto* prepend = std::get_if<fix::Prepend>(&step)) {
        for (const std::string& entry : prepend->entries) require_lasting(now, entry);
        for (const std::string& entry :
             prepend->variable.starts_with("LD_") ? Strings() : prepend->entries)
          draft.cure.hook.push_back(
              line_for(packages_of(now, finding), HookLine::Action::prepend,
                       strf("{}={}", prepend->variable, lasting_path(now, entry)), real_));
      }
      if (const auto* install = std::get_if<fix::InstallPackages>(&step)) {
        for (const std::string& text : install->requirements)
          draft.cure.asked.push_back(Requirement::parse(text).value());
        if (!install->index.empty()) draft.cure.index = install->index;
      }
    }
    if (changes_files) draft.cure.changes = stager_.stage(draft.cure.changes, remedy, now);
  }

  static std::vector<const PythonPackage*> packages_of(const Diagnosis& d, const Finding& finding) {
    auto packages = d.packages(PythonPackage::Use::none);
    std::erase_if(packages, [&](auto* package) { return !holds(finding.packages, package->name); });
    return packages;
  }

  // A path inside the environment is made real, so that the hook knows it as one.
  [[nodiscard]] std::string lasting_path(const Diagnosis& d, const std::string& value) const {
    if (!value.starts_with('/')) return value;
    require_lasting(d, value);
    const std::string real = d.survey.root().real(value).value_or(value);
    return is_under(real, Changes{unpacker_.python().site}.top()) ? real : value;
  }

  // A toolkit stays. Another environment, a project's prefix and the store come and go.
  void require_lasting(const Diagnosis& d, const std::string& path) const {
    const std::string real = d.survey.root().real(path).value_or(path);
    if (is_under(real, Changes{unpacker_.python().site}.top())) return;
    bool is_passing = site_holding(real) || environment_holding(d.survey.root(), real);
    for (std::string at = real; at != "/"; at = parent_of(at))
      is_passing = is_passing || d.survey.root().exists(absolute_path(at, kPrefixManifest));
    if (const auto store = cache_folder();
        is_passing || (store && is_under(real, real_path(*store).native())))
      throw Error(ErrorKind::usage, strf("{} is outside the environment, and may not last", path));
  }

  std::optional<RepairPlan> finish(const Draft& draft, Trial& trial) {
    RepairPlan cure = draft.cure;
    std::optional<Trial> hooked;
    if (draft.variables != variables_) {
      Trial plain(real_, cure.changes, variables_);
      const HookLines loads = loads_for(trial.diagnosis(), plain.diagnosis());
      cure.hook.insert(cure.hook.end(), loads.begin(), loads.end());
      cure.whole_hook = cure.hook;
      for (const HookLine& line : read_hook(plain.survey.root(), cure.changes.site)) {
        const auto does_the_same = [&](const HookLine& other) {
          return other.modules == line.modules && other.variable() == line.variable() &&
                 (!line.loads() || base_name(other.argument) == base_name(line.argument));
        };
        const bool is_gone = line.loads() && !plain.survey.root().exists(line.argument);
        if (!is_gone && std::ranges::none_of(cure.hook, does_the_same))
          cure.whole_hook.push_back(line);
      }
      add_hook(cure.changes, cure.whole_hook, unpacker_.new_folder());
      hooked.emplace(real_, cure.changes, variables_);
    }
    Trial& last = hooked ? *hooked : trial;
    for (const Finding& finding : last.findings()) {
      const Faults faults = faults_of(finding);
      if (!std::includes(draft.given_up.begin(), draft.given_up.end(), faults.begin(),
                         faults.end())) {
        dead_end_ = "only a change to the variables that Python is started with cures it";
        return std::nullopt;
      }
      if (!faults.empty()) cure.left.push_back(finding);
    }
    return keeps_the_gpu(last.diagnosis()) ? std::optional(cure) : std::nullopt;
  }

  // A release from before a package had GPU code has no error either.
  bool keeps_the_gpu(const Diagnosis& after) {
    for (const PythonPackage* old : real_.packages()) {
      for (const PythonPackage* package : after.packages(PythonPackage::Use::none)) {
        if (package->name != old->name || !old->uses_gpu() || package->uses_gpu()) continue;
        if (package->title() == old->title())
          continue;  // it was only a broken file that might have
        dead_end_ = strf("the installer chose {}, which does not use the GPU", package->title());
        return false;
      }
    }
    return true;
  }

  const Diagnosis& real_;
  const Environment& variables_;
  WheelUnpacker& unpacker_;
  Stager stager_;
  Faults first_faults_;
  std::map<Fault, Strings> obstacles_;
  std::string dead_end_;  // why the last attempt has failed
  size_t attempts_ = 0;
};

}  // namespace

RepairPlan find_cure(const Diagnosis& real, const Environment& variables, WheelUnpacker& unpacker) {
  return Search(real, variables, unpacker).run();
}

}  // namespace curig
