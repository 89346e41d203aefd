// What the installed wheels say that they hold, against what is there.

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/checks/imported.h"
#include "inspect/checks/rules.h"

#include "inspect/python/roles.h"

namespace curig {
namespace {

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
        Loss loss = is_cut || file.is_absent() ? weigh(*wheel, owner, row) : Loss::irrelevant;
        // conda's recipes move files after pip has listed them.
        if (loss != Loss::irrelevant && !is_cut && wheel->is_condas() &&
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

  [[nodiscard]] bool is_named_by(const std::string& file, std::string_view name) const {
    const ElfFile& object = d_.files.object(file);
    return object.elf.is_good() &&
           (holds(object.elf.needed, name) ||
            (d_.files.opens_libraries(object) && !LibraryName::parse(file) &&
             holds(d_.files.strings(object, "lib"), name)));
  }

  // Whether anything leads to this damaged library of NVIDIA's: the model, or else a file or the
  // Python of a package whose habits the catalog does not know.
  bool may_be_opened(const Distribution& wheel, const std::string& path) {
    const std::string_view name = base_name(path);
    const ElfFile* const file = &d_.files.object(path);
    bool has_other_copy = false;
    for (const auto* processes : {&d_.processes, &d_.optional_processes}) {
      for (const Process& process : *processes) {
        for (const Use& use : process.uses) {
          if (use.name != name) continue;
          if (use.answer().object == file || use.answer().object == nullptr) return true;
          has_other_copy = true;
        }
      }
    }
    const auto is_in_code = [&](std::string_view code) {
      const std::string_view stem = name.substr(0, name.find(".so"));
      return has_any(code, strf("{0}.so|{0}\"|{0}'", stem));
    };
    const auto is_in_file = [&](const std::string& other) { return is_named_by(other, name); };
    // One of NVIDIA's wheels may have plugins that open another's library.
    for (const Distribution* other : has_other_copy ? Distributions() : d_.wheels()) {
      const auto is_in_row = [&](const RecordRow& row) {
        return is_in_file(absolute_path(other->site, row.path));
      };
      if (other->nvidia_package() &&
          std::ranges::count(other->requirements(), wheel.project, &Requirement::project) > 0 &&
          std::ranges::any_of(other->shared_objects(), is_in_row))
        return true;
    }
    return std::ranges::any_of(users_, [&](const auto& entry) {
      const PythonPackage& package = *entry.first;
      return package.framework == nullptr &&
             (std::ranges::any_of(d_.python->loading_code(package), is_in_code) ||
              (!has_other_copy && std::ranges::any_of(package.files, is_in_file)));
    });
  }

  // The library that is named after its package. Beside a build for CUDA there may be several for
  // CPUs, in folders of their own.
  [[nodiscard]] static bool is_main_library(const PythonPackage& package, const std::string& path) {
    const auto is_its_build = [&](const std::string& other) {
      return other != path && base_name(other) == base_name(path);
    };
    return !is_compiled_module(path) && path.ends_with(".so") &&
           is_named_after_its_folder(package, path) &&
           std::ranges::none_of(package.gpu_files, is_its_build);
  }

  Loss weigh(const Distribution& wheel, const PythonPackage* owner, const RecordRow& row) {
    const std::string& inside = row.path;
    const std::string path = absolute_path(wheel.site, inside);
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
      return !file.is_absent() && may_be_opened(wheel, path) ? Loss::doubtful : Loss::spare;
    if (!users_.contains(owner)) return Loss::spare;
    if (is_test(inside)) return Loss::irrelevant;
    // The sources that would show the imports are gone too.
    if (owner == user && d_.files.is_dead_link(parent_of(path) + "/__init__.py"))
      return Loss::fatal;
    // A framework has many optional parts, and the catalog lists those that it cannot do without.
    const bool is_unlisted = user->framework == nullptr;
    const bool is_for_gpus = is_unlisted && owner->is_on_gpu_side();
    const Loss least = owner->is_on_gpu_side() || owner == user ? Loss::spare : Loss::irrelevant;
    // A linker's script has a library's name, and is far smaller than any.
    constexpr uint64_t kLargestScript = 2048;
    if (contains(inside, "/stubs/") || row.size.value_or(UINT64_MAX) < kLargestScript ||
        d_.python->is_other_build(wheel, inside))
      return least;
    if (is_for_other_gpus(inside))
      return is_unlisted && imported().needs_library(path) ? Loss::fatal : least;
    if (is_for_another_python(path) && d_.python->modules().find(module_of(inside))) return least;
    const auto guard = imported().guard_of(inside);
    const bool is_guarded = guard == ImportGuard::tried || guard == ImportGuard::conditional;
    // No `try` catches a crash.
    if (guard == ImportGuard::none || (is_guarded && is_for_gpus) ||
        (guard == ImportGuard::tried && would_crash))
      return Loss::fatal;
    // A framework's test for its own module mostly passes.
    if (is_guarded && (would_crash || owner == user)) return Loss::doubtful;
    if (guard && (is_for_gpus || would_crash)) return Loss::doubtful;
    if (is_vital(wheel, *owner, *user, inside)) return Loss::fatal;
    if (would_crash && is_compiled_module(inside) && imported().is_in_reach(inside, users_))
      return Loss::doubtful;
    return least == Loss::spare && may_be_loaded(*owner, *user, inside, would_crash)
               ? Loss::doubtful
               : least;
  }

  // Of a file that no import was seen to reach.
  bool is_vital(const Distribution& wheel, const PythonPackage& owner, const PythonPackage& user,
                const std::string& inside) {
    const std::string path = absolute_path(wheel.site, inside);
    const bool is_users = &owner == &user;
    // A framework with no file for the GPU left has lost the one that led there.
    if (user.framework != nullptr)
      return is_users && !owner.uses_gpu() && imported().needs_library(path);
    if (imported().needs_library(path)) return true;
    if (!is_users || is_added_by_auditwheel(inside)) return false;
    if (owner.is_on_gpu_side() && is_main_library(owner, path)) return true;
    // Else it was the only way to the GPU that its package, or the environment, had.
    const bool is_for_cuda = contains(lower(inside), "cuda");
    if (!wheel.is_gpu_build())
      return is_for_cuda && std::ranges::none_of(d_.packages(), &PythonPackage::uses_gpu);
    return contains(lower(base_name(inside)), "cuda")
               ? !owner.uses_gpu()
               : std::ranges::none_of(owner.closure(), &PythonPackage::uses_gpu);
  }

  // Of a library that nothing links, and that Python was not seen to open.
  bool may_be_loaded(const PythonPackage& owner, const PythonPackage& user,
                     const std::string& inside, bool would_crash) {
    const std::string_view name = base_name(inside);
    if (is_compiled_module(inside)) return false;
    const auto mentions_it = [&](const PythonPackage* one) {
      return one->framework == nullptr && users_.contains(one) &&
             imported().is_mentioned_by(*one, name);
    };
    if (mentions_it(&owner) || std::ranges::any_of(owner.dependents, mentions_it)) return true;
    // A plugin of the package that requires it may open it.
    const auto names_it = [&](const std::string& file) { return is_named_by(file, name); };
    if (would_crash && &owner != &user && user.framework == nullptr &&
        !is_added_by_auditwheel(inside) && std::ranges::any_of(user.files, names_it))
      return true;
    return user.framework == nullptr && !is_added_by_auditwheel(inside) &&
           (contains(lower(name), "cuda") || imported().may_open(name) ||
            (would_crash && imported().may_come_upon(inside)));
  }

  [[nodiscard]] Finding finding_for(const Distribution& wheel, const PythonPackage* owner,
                                    const std::string& path, Loss loss) const {
    const ElfFile& file = d_.files.object(path);
    Finding finding{
        .code = Code::wheel_files_missing,
        .message = strf("{} is installed, but its {} is gone", wheel.title(), base_name(path)),
        .evidence = {strf("its RECORD lists {}", path),
                     d_.files.is_dead_link(path)
                         ? "it is a link that leads nowhere, as after uv's cache was cleaned"
                         : "uninstalling another wheel with the same paths does this"},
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

}  // namespace

Rules record_rules() { return {{check_files}, {check_half_replaced}}; }

}  // namespace curig
