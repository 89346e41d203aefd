#include "inspect/checks/remedies.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/select/links.h"

namespace curig {
namespace {

// Whether their wheels for different CUDA majors install the same paths.
bool shares_paths(std::string_view project) {
  return is_cuda_wheel(project) && !find_component(project)->in_toolkit();
}

// Such as jaxlib, which is the same for each CUDA major.
bool is_part_of_every_build(const std::string& project) {
  const Framework* framework = framework_of_project(project);
  return framework != nullptr && holds(words(framework->parts), project);
}

bool is_only_advice(const Fix& fix) {
  return std::all_of(fix.begin(), fix.end(),
                     [](auto& step) { return std::holds_alternative<fix::Advice>(step); });
}

const PythonPackage* package_named(const Diagnosis& d, const std::string& name) {
  for (const PythonPackage* package : d.packages(PythonPackage::Use::none)) {
    if (package->name == name) return package;
  }
  return nullptr;
}

// Those that a package which stays requires, or loads without saying so.
Projects wheels_in_use(const Diagnosis& d, const Dependencies& installed,
                       const Projects& replaced) {
  const Projects theirs = installed.closure(replaced, true);
  Projects staying;
  for (const Distribution* wheel : d.wheels()) {
    if (!theirs.contains(wheel->project) && !is_cuda_wheel(wheel->project))
      staying.insert(wheel->project);
  }
  Projects used;
  for (const Use* use : d.uses()) {
    if (use->package == nullptr || !staying.contains(use->package->name) ||
        !use->package->leaders.empty() || !use->matters() || !use->answer().is_good())
      continue;
    if (const Distribution* wheel = d.survey.identify(use->answer().found.path).wheel)
      used.insert(wheel->project);
  }
  Distributions rest = d.wheels();
  std::erase_if(rest, [&](auto* wheel) { return replaced.contains(wheel->project); });
  used.merge(Dependencies(rest).closure(staying, true));
  return used;
}

class Reconciler {
 public:
  explicit Reconciler(const Diagnosis& diagnosis) : d_(diagnosis), installed_(diagnosis.wheels()) {}

  void run(Findings& findings) {
    for (Finding& finding : findings) {
      if (needs_another_build(finding)) add_wishes(finding);
    }
    const std::vector<Fix> builds = wishes_.empty() ? std::vector<Fix>() : other_builds();
    if (!builds.empty()) leaving_ = installed_.closure(replaced_by(wishes_, installed_), true);
    for (Finding& finding : findings) {
      if (finding.severity == Severity::note) continue;
      const auto is_wished = [&](const std::string& name) { return has_wish(name); };
      if (needs_another_build(finding) &&
          std::any_of(finding.packages.begin(), finding.packages.end(), is_wished)) {
        give_builds(finding, builds);
      } else if (goes_with_the_build(finding)) {
        finding.fix = {fix::Advice{
            strf("first change the build of {}, which may cure this too", wishes_[0].project)}};
        finding.alternatives.clear();
        continue;
      } else {
        settle(finding);
      }
      add_other_release(finding);
      add_choices(finding);
    }
  }

 private:
  [[nodiscard]] bool has_wish(const std::string& project) const {
    const BuildLine* line = build_line_of(project);
    return line != nullptr && std::any_of(wishes_.begin(), wishes_.end(), [&](auto& wish) {
             return wish.project == line->package;
           });
  }

  [[nodiscard]] bool goes_with_the_build(const Finding& finding) const {
    const auto installs = [](const fix::Step& step) {
      return std::holds_alternative<fix::InstallPackages>(step) ||
             std::holds_alternative<fix::GetLibraries>(step) ||
             std::holds_alternative<fix::GetPackage>(step) ||
             std::holds_alternative<fix::Reinstall>(step);
    };
    return !finding.packages.empty() &&
           std::any_of(finding.fix.begin(), finding.fix.end(), installs) &&
           std::all_of(finding.packages.begin(), finding.packages.end(),
                       [&](auto& name) { return leaving_.contains(name); });
  }

  // An older cuDNN is the smaller change, where the framework admits one.
  [[nodiscard]] bool needs_another_build(const Finding& finding) const {
    using enum Code;
    if (finding.severity != Severity::error ||
        !holds(std::array{driver_too_old, gpu_arch_unsupported, ptx_newer_than_driver,
                          cpu_only_build, glibc_too_old},
               finding.code))
      return false;
    if (finding.code == cpu_only_build || is_only_advice(finding.fix)) return true;
    Fix copy = finding.fix;
    auto promised = promised_;
    return !narrow(copy, promised).empty();
  }

  void add_wishes(const Finding& finding) {
    for (const std::string& name : finding.packages) {
      const BuildLine* line = build_line_of(name);
      const PythonPackage* package = package_named(d_, name);
      if (package != nullptr && d_.conda_owner_of(*package)) continue;  // the builds are wheels
      if (line != nullptr && !has_wish(name)) wishes_.push_back({std::string(line->package)});
    }
    // What pins a framework has to move with it.
    for (size_t at = 0; at < wishes_.size(); ++at) {
      for (const Dependency& one : installed_.on(wishes_[at].project)) {
        const BuildLine* line = build_line_of(one.by->project);
        if (line != nullptr && !has_wish(one.by->project))
          wishes_.push_back({std::string(line->package)});
      }
    }
  }

  // The release that is there for another CUDA, else the newest, else the newest of the user's
  // index.
  std::vector<Fix> other_builds() {
    std::vector<WantedFramework> same = wishes_;
    for (WantedFramework& wish : same) {
      for (const std::string& project : replaced_by({wish}, installed_)) {
        const Version& has = installed_.installed(project)->version;
        if (build_line_of(project) != nullptr && wish.versions.is_any())
          wish.versions = Specifier::parse(strf("=={}.{}.*", has.part(0), has.part(1))).value();
      }
    }
    const Destination destination = destination_of(d_);
    std::vector<Fix> fixes;
    Strings commands;
    for (const Indexes indexes : {Indexes::any, Indexes::default_only}) {
      for (const auto& wishes : {same, wishes_}) {
        const Recommendation found = recommend(wishes, destination, installed_, indexes);
        if (indexes == Indexes::any) obstacles_ = found.obstacles;
        if (found.choices.empty()) continue;
        Fix fix = steps_for(d_, wishes, found);
        commands.push_back(command_for(d_, fix));
        if (std::count(commands.begin(), commands.end(), commands.back()) == 1)
          fixes.push_back(std::move(fix));
      }
    }
    return fixes;
  }

  void give_builds(Finding& finding, const std::vector<Fix>& builds) {
    if (builds.empty()) {
      for (const std::string& obstacle : obstacles_)
        finding.evidence.push_back("no other build is known to do: " + obstacle);
      return settle(finding);
    }
    Strings others = finding.packages;
    std::erase_if(others, [&](auto& name) { return leaving_.contains(name) || has_wish(name); });
    finding.fix = builds[0];
    finding.alternatives.assign(builds.begin() + 1, builds.end());
    Strings remarks;
    if (!others.empty())
      remarks.push_back(strf("and get such a build of {} too", join(others, ", ")));
    if (const auto floor = driver_floor(d_.cuda_major());
        floor && finding.code == Code::driver_too_old)
      remarks.push_back(strf("or upgrade the driver to {} or later", floor->str()));
    if (!remarks.empty()) finding.fix.emplace_back(fix::Advice{join(remarks, "; ")});
  }

  using Promises = std::map<std::string, Specifier>;  // by earlier fixes

  // Returns what forbids it, if anything does.
  std::string narrow(Requirement& wanted, const Projects& changing, Promises& promised) const {
    if (const auto earlier = promised.find(wanted.project); earlier != promised.end()) {
      if (!wanted.versions.overlaps(earlier->second))
        return strf("an earlier fix needs {}{}", wanted.project, earlier->second.str());
      wanted.versions = wanted.versions & earlier->second;
    }
    if (const auto clash = installed_.narrow(wanted, changing)) return clash->text();
    for (const Distribution* other : shares_paths(wanted.project) ? d_.wheels() : Distributions()) {
      if (other->project != wanted.project && !changing.contains(other->project) &&
          is_cuda_wheel(other->project) &&
          find_component(other->project) == find_component(wanted.project))
        return strf("it would overwrite the files of {}", other->title());
    }
    promised.insert_or_assign(wanted.project, wanted.versions);
    return "";
  }

  // Rewrites the steps, and returns what forbids them, if anything does.
  std::string narrow(Fix& fix, Promises& promised) const {
    Projects changing;
    for (fix::Step& step : fix) {
      const auto* libraries = std::get_if<fix::GetLibraries>(&step);
      if (libraries != nullptr && !is_native_in_conda(d_))
        step = fix::InstallPackages{wheels_for(d_, *libraries)};
      if (const auto* package = std::get_if<fix::GetPackage>(&step))
        step = step_for(Requirement::parse(wheel_for(*package)).value());
      if (const auto* gone = std::get_if<fix::UninstallPackages>(&step))
        changing.insert(gone->projects.begin(), gone->projects.end());
      auto* install = std::get_if<fix::InstallPackages>(&step);
      if (install == nullptr) continue;
      for (const std::string& text : install->requirements)
        changing.insert(Requirement::parse(text).value().project);
      for (std::string& text : install->requirements) {
        Requirement wanted = Requirement::parse(text).value();
        const Distribution* has = installed_.installed(wanted.project);
        if (has != nullptr && wanted.versions.is_any() && contains(install->options, "--upgrade"))
          wanted.versions = Specifier::parse(">" + has->version.without_local().str()).value();
        const std::string asked = wanted.str();
        if (const std::string clash = narrow(wanted, changing, promised); !clash.empty())
          return strf("{} would cure it, but {}", asked, clash);
        text = wanted.str();
      }
    }
    return spare_what_is_required(fix, changing);
  }

  [[nodiscard]] fix::Step step_for(const Requirement& wanted) const {
    if (installed_.is_met(wanted)) return fix::Reinstall{installed_.installed(wanted.project)};
    return fix::InstallPackages{{wanted.str()}};
  }

  // Of two wheels with the same files, one that is required has to stay, under the other.
  std::string spare_what_is_required(Fix& fix, const Projects& changing) const {
    const auto* gone = fix.size() > 1 ? std::get_if<fix::UninstallPackages>(fix.data()) : nullptr;
    const auto* install = fix.size() > 1 ? std::get_if<fix::InstallPackages>(&fix[1]) : nullptr;
    if (gone == nullptr || install == nullptr) return "";
    const Requirement kept = Requirement::parse(install->requirements.at(0)).value();
    for (const std::string& project : gone->projects) {
      const auto users = installed_.on(project, changing);
      if (project == kept.project || users.empty()) continue;
      if (is_cuda_wheel(project))
        return strf("uninstalling {} would cure it, but {}", project, users[0].text());
      fix::Step step = step_for(kept);
      if (auto* anew = std::get_if<fix::InstallPackages>(&step)) anew->overwrites = true;
      fix = {step};
      break;
    }
    return "";
  }

  void settle(Finding& finding) {
    std::vector<Fix> allowed;
    for (Fix& other : finding.alternatives) {
      Promises promised = promised_;
      if (narrow(other, promised).empty()) allowed.push_back(other);
    }
    finding.alternatives = allowed;
    const Fix plain = finding.fix;
    Promises promised = promised_;
    const std::string clash = narrow(finding.fix, promised);
    if (clash.empty()) {
      promised_ = std::move(promised);
      return;
    }
    finding.fix = {
        fix::Advice{clash + ": give each its own environment, or install releases that agree"}};
    // cuDNN 8 and 9 have different file names, so one process can hold both.
    const auto* libraries = std::get_if<fix::GetLibraries>(plain.data());
    if (libraries != nullptr && finding.code == Code::wrong_cudnn_major)
      finding.alternatives.push_back({fix::InstallApart{wheels_for(d_, *libraries)}});
  }

  // For a package that does not fit the framework that it builds on, or this system.
  void add_other_release(Finding& finding) const {
    using enum Code;
    const bool is_its_own_fault =
        holds(std::array{undefined_symbol, mixed_cuda_majors, variant_missing, executable_stack,
                         missing_system_library, requirement_unmet},
              finding.code);
    const PythonPackage* package = is_its_own_fault && !finding.packages.empty()
                                       ? package_named(d_, finding.packages[0])
                                       : nullptr;
    const Distribution* wheel = package != nullptr ? installed_.installed(package->name) : nullptr;
    if (wheel == nullptr || (package->leaders.empty() && finding.code != executable_stack)) return;
    Strings leaders;
    const Build* row = nullptr;
    for (const PythonPackage* leader : package->leaders) {
      const Distribution* its = installed_.installed(leader->name);
      if (its == nullptr) continue;
      leaders.push_back(strf("{}=={}", its->project, its->version.str()));
      if (!its->version.has_local())
        row = find_build(its->project, its->version, destination_of(d_).cpu);
    }
    const auto add = [&](const std::string& versions) {
      Fix fix{fix::InstallPackages{leaders}};
      Strings& requirements = std::get<fix::InstallPackages>(fix[0]).requirements;
      requirements.insert(requirements.begin(), wheel->project + versions);
      Promises promised = promised_;
      return narrow(fix, promised).empty() ? std::optional(fix) : std::nullopt;
    };
    const auto pin = row != nullptr ? row->pin_of(wheel->project) : std::nullopt;
    const auto known = pin && !wheel->version.starts_with(*pin, 2)
                           ? add(strf("=={}.{}.*", pin->part(0), pin->part(1)))
                           : std::nullopt;
    if (known && is_only_advice(finding.fix)) finding.fix = *known;
    if (const auto any = add("!=" + wheel->version.str())) finding.alternatives.push_back(*any);
  }

  // Which framework is to give way is for the user to say.
  void add_choices(Finding& finding) const {
    if (finding.code != Code::wheel_file_conflict || finding.severity != Severity::error ||
        !is_only_advice(finding.fix))
      return;
    std::map<CudaMajor, std::vector<WantedFramework>> by_major;
    for (const Process& process : d_.processes) {
      const BuildLine* line =
          process.package != nullptr ? build_line_of(process.package->name) : nullptr;
      if (line != nullptr && process.cuda)
        by_major[process.cuda].push_back({std::string(line->package)});
    }
    if (by_major.size() != 2) return;
    for (auto [major, wishes] : by_major) {
      for (WantedFramework& wish : wishes)
        wish.cuda =
            major == by_major.begin()->first ? by_major.rbegin()->first : by_major.begin()->first;
      const Recommendation found =
          recommend(wishes, destination_of(d_), installed_, Indexes::default_only);
      if (!found.choices.empty())
        finding.evidence.push_back(
            strf("{} {} is for CUDA {} too; `curig advise {}` gives the command",
                 found.choices[0].package, found.choices[0].version, wishes[0].cuda,
                 found.choices[0].package));
    }
  }

  const Diagnosis& d_;
  Dependencies installed_;
  std::vector<WantedFramework> wishes_;
  Strings obstacles_;  // to the wishes
  Projects leaving_;
  Promises promised_;
};

}  // namespace

void reconcile(const Diagnosis& diagnosis, Findings& findings) {
  const auto matters = [](const Finding& finding) { return finding.severity != Severity::note; };
  if (std::any_of(findings.begin(), findings.end(), matters)) Reconciler(diagnosis).run(findings);
}

Destination destination_of(const Diagnosis& d) {
  Destination destination{d.driver, d.survey.machine == EM_AARCH64 ? "aarch64" : "x86_64"};
  for (const Candidate& libc :
       Loader(d.survey, d.survey.program).candidates("libc.so.6", Loader::kProgram)) {
    const ElfFile& object = d.files.object(libc.path);
    const auto newest = object.is_library_for(d.survey.machine)
                            ? newest_version_like(d.files, object, "GLIBC_2")
                            : std::nullopt;
    const auto version = newest ? Version::parse(newest->substr(6)) : std::nullopt;
    if (version && !destination.glibc) destination.glibc = version->part(1);
  }
  for (const std::string& site : d.subject.sites) {
    std::string_view name = base_name(dir_name(site));
    eat_suffix(name, "t");
    if (!destination.python && eat_prefix(name, "python3."))
      destination.python = parse_unsigned(name);
  }
  return destination;
}

Fix steps_for(const Diagnosis& d, const std::vector<WantedFramework>& wishes,
              const Recommendation& recommendation) {
  const Dependencies installed(d.wheels());
  fix::InstallPackages install{.requirements = recommendation.requirements(),
                               .index = recommendation.index()};
  Projects named;
  for (const Choice& choice : recommendation.choices) named.insert(choice.build->project());
  for (const std::string& text : install.requirements)
    named.insert(Requirement::parse(text).value().project);
  const uint64_t major = recommendation.choices.at(0).build->major();
  const Projects replaced = replaced_by(wishes, installed);
  const Projects theirs = installed.closure(replaced, true);
  const Projects used = wheels_in_use(d, installed, replaced);
  Strings gone;
  for (const Distribution* wheel : d.wheels()) {
    const std::string& project = wheel->project;
    const CudaMajor its = project == kToolkitWheel ? wheel->version.part(0)
                                                   : cuda_major_of_wheel(project, wheel->version);
    const bool is_for_other_cuda = its.conflicts_with(major) && !used.contains(project) &&
                                   (theirs.contains(project) || shares_paths(project));
    // To an installer, `==2.8.0` is met by a build of any label.
    const PythonPackage* package = package_named(d, project);
    const bool is_for_cpus = package != nullptr && package->framework != nullptr &&
                             package->framework->leads && !package->uses_gpu();
    const bool is_other_label = named.contains(project) && (wheel->version.has_local() ||
                                                            !install.index.empty() || is_for_cpus);
    const bool is_other_name = !named.contains(project) && build_line_of(project) != nullptr &&
                               !is_part_of_every_build(project) &&
                               !contains(project, std::to_string(major));
    const bool is_required = is_other_name && !installed.on(project, replaced).empty();
    if (replaced.contains(project) && is_required) {
      install.overwrites = true;
    } else if (is_for_other_cuda ||
               (replaced.contains(project) && (is_other_label || is_other_name))) {
      gone.push_back(project);
    }
  }
  // Builds under two names, such as onnxruntime and onnxruntime-gpu, take each other's files along.
  for (const Choice& choice : recommendation.choices) {
    const std::string project = choice.build->project();
    const auto is_its_twin = [&](const std::string& other) {
      return build_line_of(other) == &choice.build->line();
    };
    if (installed.installed(project) != nullptr && !holds(gone, project) &&
        std::any_of(gone.begin(), gone.end(), is_its_twin))
      gone.push_back(project);
  }
  return gone.empty() ? Fix{install} : Fix{fix::UninstallPackages{gone}, install};
}

}  // namespace curig
