// What the installed wheels say that they hold and require, against what is there.
#include <elf.h>

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/checks/imported.h"
#include "inspect/checks/rules.h"
#include "inspect/python/dependencies.h"
#include "inspect/python/roles.h"

namespace curig {
namespace {

// What the loss of a file means. People delete spare libraries to make an image smaller.
enum class Loss { fatal, doubtful, spare, irrelevant };

class RecordCheck {
 public:
  explicit RecordCheck(const Diagnosis& d) : d_(d), users_(users_in(d)), uses_(d.uses()) {}

  Findings files() {
    Findings found;
    if (d_.subject.is_frozen) return found;
    std::map<const Distribution*, const PythonPackage*> owners;
    for (const PythonPackage* package : d_.packages(PythonPackage::Use::none)) {
      for (const Distribution* wheel : package->wheels) owners[wheel] = package;
    }
    for (const Distribution* wheel : d_.wheels()) {
      const PythonPackage* owner = owners[wheel];
      if (!wheel->nvidia_package() && user_of(owner) == nullptr) continue;
      std::multimap<Loss, std::string> absent;
      for (const RecordRow& row : wheel->shared_objects()) {
        const std::string path = absolute_path(wheel->site, row.path);
        const ElfFile& file = d_.files.object(path);
        const bool is_cut = file.error == 0 && !file.elf.is_good() &&
                            static_cast<uint64_t>(file.status.st_size) < row.size;
        Loss loss = is_cut || file.is_absent() ? weigh(*wheel, owner, row.path) : Loss::irrelevant;
        // conda's recipes move files after pip has listed them.
        if (loss != Loss::irrelevant && !is_cut && trim(wheel->read("INSTALLER")) == "conda" &&
            asker_of(path) == nullptr && !conda_owner(d_.survey, d_.subject.environment, path) &&
            owner != nullptr && d_.conda_owner_of(*owner))
          continue;
        using Twin = PythonEnv::Twin;
        const Twin twin =
            loss != Loss::irrelevant && d_.python ? d_.python->twin_of(path) : Twin::none;
        if (twin != Twin::none) loss = twin == Twin::comes_first ? Loss::spare : Loss::doubtful;
        if (loss != Loss::irrelevant && !is_cut) absent.emplace(loss, path);
        if (loss != Loss::irrelevant && is_cut)
          found.push_back(finding_for(*wheel, owner, path, loss));
      }
      if (absent.empty()) continue;
      Finding finding = finding_for(*wheel, owner, absent.begin()->second, absent.begin()->first);
      if (absent.size() > 1)
        finding.evidence[0] += strf(", and {} more that are gone", absent.size() - 1);
      for (const auto& [loss, path] : absent)
        finding.explains.push_back({Topic::Kind::name, std::string(base_name(path))});
      found.push_back(std::move(finding));
    }
    return found;
  }

  Findings requirements() {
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
    return found;
  }

 private:
  const Imported& imported() { return imported_ ? *imported_ : imported_.emplace(d_, users_); }

  [[nodiscard]] const PythonPackage* user_of(const PythonPackage* package) const {
    if (users_.contains(package)) return users_.at(package);
    return package != nullptr && package->use == PythonPackage::Use::wanted ? package : nullptr;
  }

  // The use that fails for want of this file.
  [[nodiscard]] const Use* asker_of(const std::string& path) const {
    const auto use = std::ranges::find_if(uses_, [&](const Use* one) {
      return one->name == base_name(path) && one->matters() && !one->answer().is_good();
    });
    return use != uses_.end() ? *use : nullptr;
  }

  [[nodiscard]] bool is_named(std::string_view name) const {
    const auto names_it = [&](const Process& process) {
      return std::ranges::count(process.uses, name, &Use::name) > 0;
    };
    return std::ranges::any_of(d_.processes, names_it) ||
           std::ranges::any_of(d_.optional_processes, names_it);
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
    if (lacking.project != kBindingsWheel && lacking.project != "cuda-python")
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

  Loss weigh(const Distribution& wheel, const PythonPackage* owner, const std::string& inside) {
    const std::string path = absolute_path(wheel.site, inside);
    const std::string_view name = base_name(path);
    if (asker_of(path) != nullptr) return Loss::fatal;
    const PythonPackage* user = user_of(owner);
    if (user != nullptr && user == owner && owner->framework != nullptr && users_.contains(owner) &&
        (matches_any(owner->framework->essential, inside) ||
         matches_any(owner->framework->on_first_use, inside) ||
         inside.starts_with(strf("{}/_C", owner->framework->module()))))
      return Loss::fatal;
    // The loader refuses an empty file, which Python can catch, and crashes on one that is cut.
    const ElfFile& file = d_.files.object(path);
    const bool would_crash = file.status.st_size > 0;
    if (wheel.nvidia_package() && would_crash && !users_.empty() && imported().needs_library(path))
      return Loss::fatal;
    if (wheel.nvidia_package())
      return !file.is_absent() && is_named(name) ? Loss::doubtful : Loss::spare;
    if (!users_.contains(owner)) return Loss::spare;
    if (is_test(inside)) return Loss::irrelevant;
    // A framework has many optional parts, and the catalog lists those that it cannot do without.
    const bool is_unlisted = user->framework == nullptr;
    const bool is_for_gpus = is_unlisted && owner->is_on_gpu_side();
    const Loss least = owner->is_on_gpu_side() || owner == user ? Loss::spare : Loss::irrelevant;
    if (contains(inside, "/stubs/") || d_.python->is_other_build(wheel, inside)) return least;
    if (is_for_other_gpus(inside))
      return is_unlisted && imported().needs_library(path) ? Loss::fatal : least;
    if (is_for_another_python(path) && d_.python->modules().find(module_of(inside))) return least;
    const auto guard = imported().guard_of(inside);
    if (guard == ImportGuard::none || (guard == ImportGuard::conditional && is_for_gpus))
      return Loss::fatal;
    // No `try` catches a crash, and a framework's test for its own module mostly passes.
    if (guard == ImportGuard::conditional && (would_crash || owner == user)) return Loss::doubtful;
    // A framework with no file for the GPU left has lost the one that led there.
    if (!is_unlisted)
      return owner == user && !owner->uses_gpu() && imported().needs_library(path) ? Loss::fatal
                                                                                   : least;
    if (guard && is_for_gpus) return Loss::doubtful;
    const bool was_its_only_way = owner == user && !is_added_by_auditwheel(inside) &&
                                  wheel.is_gpu_build() &&
                                  std::ranges::none_of(owner->closure(), &PythonPackage::uses_gpu);
    const bool is_main = owner == user && is_for_gpus && !is_compiled_module(inside) &&
                         name.ends_with(".so") && is_named_after_its_folder(*owner, path);
    if (imported().needs_library(path) || was_its_only_way || is_main) return Loss::fatal;
    const bool may_be_plugin =
        !is_compiled_module(inside) && least == Loss::spare && !is_added_by_auditwheel(inside) &&
        (would_crash || contains(lower(name), "cuda") || imported().may_open(name));
    return may_be_plugin ? Loss::doubtful : least;
  }

  [[nodiscard]] Finding finding_for(const Distribution& wheel, const PythonPackage* owner,
                                    const std::string& path, Loss loss) const {
    const ElfFile& file = d_.files.object(path);
    Finding finding{
        .code = Code::wheel_files_missing,
        .message = strf("{} is installed, but its {} is gone", wheel.title(), base_name(path)),
        .evidence = {strf("its RECORD lists {}", path),
                     "uninstalling another wheel with the same paths does this"},
        .fix = {fix::Reinstall{&wheel}},
        .severity = loss == Loss::fatal ? Severity::error : Severity::warning,
        .packages = {wheel.project},
        .leaves_doubt = loss == Loss::doubtful,
        .cause = wheel.project};
    if (!file.is_absent()) {
      finding.code = code_for_defect(file);
      finding.message = strf("{} {}", path, file.defect());
      finding.evidence = {strf("the RECORD of {} has a larger file", wheel.title())};
      finding.about = finding.explains = {{Topic::Kind::file, path}};
    }
    const Use* asker = asker_of(path);
    const PythonPackage* user = wheel.nvidia_package() ? nullptr : user_of(owner);
    if (user == nullptr && asker != nullptr) user = asker->package;
    if (loss == Loss::fatal && wheel.nvidia_package())
      finding.explains = {{Topic::Kind::family, std::string(*wheel.nvidia_package())}};
    else if (loss == Loss::fatal && user != nullptr && user->framework != nullptr)
      finding.explains = {{Topic::Kind::package, user->name}};
    return user != nullptr ? d_.finding_for(user, std::move(finding)) : finding;
  }

  const Diagnosis& d_;
  Users users_;
  std::vector<const Use*> uses_;
  std::optional<Imported> imported_;
};

// An upgrade that was stopped half way leaves the sources of two releases, or a part of one. People
// also patch a file or two and delete tests, so only much damage counts, or damage to the import.
std::optional<Finding> half_replaced(const Diagnosis& d, const PythonPackage& package,
                                     const Distribution& wheel) {
  constexpr size_t kMostPatched = 10;
  Strings changed;
  Strings absent;
  for (const RecordRow& row : parse_record(wheel.read("RECORD"), ".py,")) {
    if (!row.size || row.path.starts_with("..")) continue;
    const auto status = d.survey.root().status(absolute_path(wheel.site, row.path));
    if (!status) absent.push_back(row.path);
    if (status && static_cast<uint64_t>(status->st_size) != *row.size) changed.push_back(row.path);
  }
  const std::string module(package.framework->module());
  if (!absent.empty()) {
    const auto is_own = [&](const std::string& name) { return split(name, '.')[0] == module; };
    Strings gone;
    for (const std::string& path : absent) gone.push_back(module_of(path));
    const auto reached = d.python->modules().follow({{.module = module}}, is_own, gone);
    std::erase_if(absent, [&](const std::string& path) {
      const auto found = reached.find(module_of(path));
      return found == reached.end() || found->second != ImportGuard::none;
    });
  }
  if (absent.empty() && changed.size() <= kMostPatched) return std::nullopt;
  Strings evidence;
  if (!absent.empty()) evidence.push_back(strf("importing it needs {}, which is gone", absent[0]));
  if (!changed.empty())
    evidence.push_back(strf("{} differ in size from its RECORD, such as {}",
                            counted(changed.size(), "file"), changed[0]));
  return Finding{
      .code = Code::wheel_files_mixed,
      .message = strf("the files of {} are not those that it was installed with", wheel.title()),
      .evidence = evidence,
      .fix = {fix::Reinstall{&wheel}},
      .about = {{Topic::Kind::file, wheel.folder()}},
      .explains = {{Topic::Kind::package, package.name}},
      .cause = wheel.project,
      .remarks = {"an install that was stopped half way does this"}};
}

Findings check_half_replaced(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* package : d.packages()) {
    if (package->framework == nullptr || d.subject.kind != Subject::Kind::environment ||
        d.subject.is_frozen)
      continue;
    for (const Distribution* wheel : package->wheels) {
      // Another wheel with the same files is a conflict, and has had its finding.
      if (auto finding = half_replaced(d, *package, *wheel))
        found.push_back(d.finding_for(package, std::move(*finding)));
    }
  }
  return found;
}

Findings check_files(const Diagnosis& d) { return RecordCheck(d).files(); }
Findings check_uninstalled(const Diagnosis& d) { return RecordCheck(d).requirements(); }

}  // namespace

Rules record_rules() { return {{check_files}, {check_half_replaced}}; }
Rules uninstalled_rules() { return {{check_uninstalled}}; }

}  // namespace curig
