// Wheels that a used package requires, and that are not installed.
#include <elf.h>

#include <algorithm>

#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "formats/python/wheel_name.h"
#include "inspect/checks/imported.h"
#include "inspect/checks/rules.h"
#include "inspect/python/dependencies.h"

namespace curig {
namespace {

class RequirementCheck {
 public:
  explicit RequirementCheck(const Diagnosis& d) : d_(d), users_(users_in(d)), uses_(d.uses()) {}

  Findings run() {
    Findings found;
    const Dependencies installed(
        users_.empty() ? Distributions() : d_.wheels(),
        {{"platform_machine", d_.survey.machine == EM_AARCH64 ? "aarch64" : "x86_64"},
         {"implementation_name", "cpython"},
         {"platform_python_implementation", "CPython"}});
    for (const Dependency& one : installed.all()) {
      if (installed.installed(one.on->project) != nullptr) continue;
      for (const auto& [package, user] : users_) {
        if (!holds(package->wheels, one.by) || !user->is_on_gpu_side()) continue;
        if (auto finding = judge_uninstalled(one, *package, *user))
          found.push_back(d_.finding_for(user, std::move(*finding)));
      }
    }
    for (const auto& [package, user] : users_) {
      if (!package->is_top_level() || package->framework != nullptr || package->wheels.empty())
        continue;
      if (auto finding = judge_extras(*package, *package->wheels[0]))
        found.push_back(d_.finding_for(package, std::move(*finding)));
    }
    return found;
  }

 private:
  const Imported& imported() { return imported_ ? *imported_ : imported_.emplace(d_, users_); }

  [[nodiscard]] bool has_another_build(const std::string& project) const {
    return std::ranges::any_of(d_.wheels(), [&](const Distribution* wheel) {
      return framework_of_project(wheel->project) == framework_of_project(project);
    });
  }

  // The extra that is named for GPUs and has this requirement, or else "".
  static std::string gpu_extra_of(const Requirement& one) {
    const std::string marker = replace_all(one.marker, "'", "\"");
    for (const std::string_view word : words(marker, '"')) {
      std::string extra = normalize_project(word);
      if (is_named_for_gpus(extra) && !applies_with(one) && applies_with(one, word)) return extra;
    }
    return "";
  }

  // A package has its way to the GPU in an extra, and imports that where it is there.
  std::optional<Finding> judge_extras(const PythonPackage& package, const Distribution& wheel) {
    const bool is_alone =
        std::ranges::none_of(d_.packages(PythonPackage::Use::none), &PythonPackage::uses_gpu);
    if (!is_alone && !package.uses_gpu()) return std::nullopt;
    // The module and its project, by the extra that brings it.
    std::map<std::string, std::pair<std::string, std::string>> lacking;
    for (const Requirement& one : wheel.requirements()) {
      const std::string extra = gpu_extra_of(one);
      if (extra.empty() || is_nvidia_project(one.project) || d_.installed(one.project) != nullptr ||
          (!is_named_for_gpus(one.project) && framework_of_project(one.project) == nullptr))
        continue;
      if (auto module = imported().module_from(one.project, ImportGuard::deferred))
        lacking.try_emplace(extra, std::move(*module), one.project);
    }
    if (lacking.empty()) return std::nullopt;
    const auto suits = [&](const auto& entry) {
      const CudaMajor its = major_in_project(entry.first);
      return its && judge_fit({its}, d_.driver).empty() && !its.conflicts_with(d_.cuda_major());
    };
    const auto best = std::find_if(lacking.rbegin(), lacking.rend(), suits);
    const auto& [extra, part] = best != lacking.rend() ? *best : *lacking.begin();
    const auto& [module, project] = part;
    return Finding{.code = Code::requirement_unmet,
                   .message = strf("{} uses the GPU through {}, which is not installed",
                                   wheel.title(), module),
                   .evidence = {strf("only an extra brings {}, such as {}[{}]", project,
                                     wheel.project, extra)},
                   .fix = {fix::InstallPackages{
                       {strf("{}[{}]=={}", wheel.project, extra, wheel.version.str())}}},
                   .severity = is_alone ? Severity::error : Severity::warning,
                   .about = {{Topic::Kind::failure}},
                   .leaves_doubt = true,
                   .cause = module};
  }

  [[nodiscard]] bool has_copy_of(const std::string& project) const {
    return std::ranges::any_of(d_.copies(), [&](const Copy& copy) {
      return copy.name.package == package_identity(project) &&
             !d_.survey.identify(copy.path).cuda.conflicts_with(major_in_project(project));
    });
  }

  // What the lack of a wheel of libraries means, where no file was seen to ask for one of them.
  [[nodiscard]] Loss weigh_libraries(const PythonPackage& package,
                                     const std::string& project) const {
    // rmm has the modules, and librmm.so is another wheel's.
    const auto has_it = [&](const Use* use) {
      return use->answer().is_good() && is_library_of(use->name, project) &&
             (is_nvidia_project(project) || project.starts_with("lib") ||
              d_.wheel_of(use->answer().found.path) == nullptr);
    };
    if (std::ranges::any_of(uses_, has_it)) return Loss::irrelevant;
    if (!is_cuda_wheel(project)) {
      return is_nvidia_project(project) || major_in_project(project) ? Loss::doubtful
                                                                     : Loss::irrelevant;
    }
    if (family_of_package(package_identity(project)) == nullptr) return Loss::irrelevant;
    const auto seeks_it = [&](std::string_view code) {
      return passes_paths_on(code) && contains(code, project.substr(0, project.rfind('-')));
    };
    const bool is_sought = std::ranges::any_of(d_.python->loading_code(package), seeks_it);
    if (has_copy_of(project)) return is_sought ? Loss::doubtful : Loss::irrelevant;
    // Another major's wheel may have the very name, as with libcurand.so.10.
    const auto has_its_name = [&](const Copy& copy) {
      return copy.name.package == package_identity(project) &&
             copy.name.majors().admits(major_in_project(project));
    };
    return is_sought && std::ranges::none_of(d_.copies(), has_its_name) ? Loss::fatal
                                                                        : Loss::doubtful;
  }

  // The bindings decide which CUDA their users load, so they keep to that of NVIDIA's wheels.
  [[nodiscard]] Specifier versions_to_get(const Requirement& lacking) const {
    if (lacking.project != kBindingsWheel && lacking.project != kBindingsMetaWheel)
      return lacking.versions;
    std::set<uint64_t> majors;
    for (const Distribution* wheel : d_.wheels()) {
      if (!wheel->nvidia_package()) continue;
      if (const CudaMajor its = cuda_major_of_wheel(wheel->project, wheel->version))
        majors.insert(*its);
    }
    if (majors.size() != 1) return lacking.versions;
    const Specifier same = Specifier::parse(strf("=={}.*", *majors.begin())).value();
    return lacking.versions.overlaps(same) ? lacking.versions & same : lacking.versions;
  }

  // A GPU build that a package cannot get from the system, as it can a library, and that nothing
  // has replaced. The package pins it, or asks for its module and goes on with the CPU.
  bool is_own_part(const Dependency& one) {
    const std::string& project = one.on->project;
    const std::string family = project.substr(0, project.rfind('-'));
    const auto replaces_it = [&](const Distribution* wheel) {
      return wheel->project == family || wheel->project.starts_with(family + "-cu");
    };
    if (!major_in_project(project) || is_cuda_wheel(project) || project.starts_with("lib") ||
        project.starts_with("nvidia-lib") || std::ranges::any_of(d_.wheels(), replaces_it))
      return false;
    return one.on->versions.str().starts_with("==") ||
           imported().module_from(project, ImportGuard::conditional);
  }

  std::optional<Finding> judge_uninstalled(const Dependency& one, const PythonPackage& package,
                                           const PythonPackage& user) {
    const std::string& project = one.on->project;
    // It may stand in for a module that a newer Python has of its own.
    const bool is_for_old_pythons =
        contains(one.on->marker, "python_") && contains(one.on->marker, "<");
    if (is_for_old_pythons && !is_nvidia_project(project) && !major_in_project(project))
      return std::nullopt;
    // The catalog says which libraries a framework needs, so only its modules are in question.
    const bool is_listed = package.framework != nullptr || user.framework != nullptr;
    if (is_listed && (is_nvidia_project(project) || project == kToolkitWheel)) return std::nullopt;
    auto lack = imported().module_from(project, ImportGuard::none);
    if (!lack && !is_listed) lack = imported().library_from(project);
    Loss loss = lack        ? Loss::fatal
                : is_listed ? Loss::irrelevant
                            : weigh_libraries(package, project);
    const bool is_for_gpus = major_in_project(project) || contains(project, "cuda");
    // A package often imports its framework only when it first uses the GPU.
    if (loss == Loss::irrelevant && user.framework == nullptr && is_for_gpus &&
        imported().module_from(project, ImportGuard::deferred))
      loss = Loss::doubtful;
    // It may also open that package's libraries, and never import it.
    if (loss == Loss::irrelevant && &package == &user && !is_listed && !is_cuda_wheel(project) &&
        framework_of_project(project) != nullptr && is_named_for_gpus(project) &&
        !has_another_build(project))
      loss = Loss::doubtful;
    if (loss == Loss::doubtful && &package == &user && !is_listed && is_own_part(one))
      loss = Loss::fatal;
    if (loss == Loss::irrelevant) return std::nullopt;
    return Finding{
        .code = Code::requirement_unmet,
        .message = strf("{}, which is not installed", one.text()),
        .evidence = lack ? Strings{strf("importing {} needs {}", user.name, *lack)} : Strings(),
        .fix = {fix::InstallPackages{{Requirement{project, {}, versions_to_get(*one.on)}.str()}}},
        .severity = loss == Loss::fatal ? Severity::error : Severity::warning,
        .about = {{Topic::Kind::failure}},
        .leaves_doubt = true,
        .cause = project};
  }

  const Diagnosis& d_;
  Users users_;
  std::vector<const Use*> uses_;
  std::optional<Imported> imported_;
};

Findings check_uninstalled(const Diagnosis& d) { return RequirementCheck(d).run(); }

}  // namespace

Rules uninstalled_rules() { return {{check_uninstalled}}; }

}  // namespace curig
