// Imports each package of a Python environment in the model, as Python would: its leaders first,
// then what it preloads, then its own files by their roles.
#include <algorithm>
#include <utility>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/python/dependencies.h"
#include "inspect/python/wheel_loading.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

using Leaders = std::vector<const PythonPackage*>;

enum class Loads { yes, lacks_cuda, lacks_system_library };

size_t failures_in(const Process& process) {
  return std::count_if(process.uses.begin(), process.uses.end(), [](const Use& use) {
    return use.necessity == Necessity::required && !use.answer().is_good() && !is_given(use.name);
  });
}

// One package's import, on a loader in which its leaders have been imported.
class PackageImport {
 public:
  PackageImport(const Diagnosis& diagnosis, const PythonPackage& package, const Loader& before,
                bool preloads_all_named = false)
      : d_(diagnosis), python_(*diagnosis.python), package_(package), process_(process_on(before)) {
    help_the_loader(package.framework != nullptr);
    follow_hook(d_.hook.thin);
    follow_hook(d_.hook.in_force);
    preload(false);
    if (preloads_all_named) preload_named();
    if (!d_.hook.set_aside.empty() && would_fail_to_import()) follow_hook(d_.hook.set_aside);
    // No file shows in which order they are opened. One that lacks more may count on the others.
    std::multimap<size_t, const NativeEntry*> in_order;
    const bool is_sorted = package.framework == nullptr && package.entries.size() > 1;
    for (const NativeEntry& entry : package.entries) {
      if (entry.variants.fitting.empty() || !entry.is_loaded_by_import) continue;
      in_order.emplace(entry.role == Role::optional ? SIZE_MAX
                       : is_sorted                  ? lacks_of(entry.variants.fitting[0]).size()
                                                    : 0,
                       &entry);
    }
    for (const auto& [lacks, entry] : in_order) {
      if (entry->role != Role::optional || is_interface(*entry)) open_entry(*entry);
    }
    preload(true);
    // If none of several loads, the first shows why.
    if (!has_opened_ && !first_failure_.empty()) {
      std::erase(left_out_, first_failure_);
      open_file(process_, first_failure_);
    }
  }

  // As it is when the import returns.
  [[nodiscard]] const Loader& loader() const { return *process_.loader; }

  // What using the GPU takes.
  Process use() {
    if (package_.framework == nullptr) help_the_loader(true);
    for (const NativeEntry& entry : package_.entries) {
      if (entry.role != Role::optional && !entry.is_loaded_by_import) open_entry(entry);
    }
    if (d_.subject.kind != Subject::Kind::library) {
      for (const PythonPackage* package : linked_) {
        for (const Opened& opened : python_.opened_from_python(*package)) {
          const size_t index = open_root(process_, opened.name, opened.necessity);
          // Python will use a library that is there, and what it usually needs has to load.
          if (loader()[index].object != nullptr)
            process_.uses.back().necessity = opened.necessity == Necessity::optional
                                                 ? Necessity::usual
                                             : package->framework == nullptr ? Necessity::required
                                                                             : opened.necessity;
        }
      }
    }
    follow_names(d_, process_);
    settle(d_, process_);
    return process_;
  }

  // Its other files, after use().
  Process rest() {
    Process process = process_on(*process_.loader);
    process.role = Role::optional;
    for (const NativeEntry& entry : package_.entries) {
      if (entry.role == Role::optional && !entry.variants.fitting.empty())
        left_out_.push_back(pick(entry).first);
    }
    for (const std::string& path : left_out_) open_file(process, path);
    follow_names(d_, process);
    settle(d_, process);
    return process;
  }

 private:
  [[nodiscard]] Process process_on(const Loader& before) const {
    return {.loader = std::make_shared<Loader>(before),
            .package = &package_,
            .first_own = before.all().size()};
  }

  // A library of a wheel that the loader would not find has been loaded by Python before the file
  // that links it. What that library links is therefore sought along its own run path.
  void load_shipped_needs(Loader& loader, const std::string& path, int depth = 0) const {
    constexpr int kDeepest = 4;
    if (package_.framework != nullptr || depth == kDeepest) return;
    for (const std::string& name : d_.files.object(path).elf.needed) {
      const auto file = loader.find(name) ? std::nullopt : python_.shipped(package_, name);
      if (!file || on_own_run_path(d_.survey, path, name) ||
          !loader.candidates(name, Loader::kProgram).empty())
        continue;
      load_shipped_needs(loader, *file, depth + 1);
      loader.open_as(name, {*file, SearchStep::package});
    }
  }

  // The names that would fail, each with whether there is a file for it.
  [[nodiscard]] std::map<std::string, bool> lacks_of(const std::string& path) const {
    Loader& loader = *process_.loader;
    const size_t before = loader.all().size();
    load_shipped_needs(loader, path);
    std::map<std::string, bool> lacks;
    for (const size_t index : loader.closure_of(loader.open(path))) {
      const Loaded& loaded = loader[index];
      if (!loaded.is_good() && !is_given(loaded.name) && !python_.has_twin(loaded.found.path))
        lacks[loaded.name] = loaded.object != nullptr;
    }
    loader.unload_from(before);
    return lacks;
  }

  [[nodiscard]] Loads try_to_open(const std::string& path) const {
    Loads result = Loads::yes;
    for (const auto& [name, has_file] : lacks_of(path)) {
      const bool is_system = !has_file && !LibraryName::parse(name);
      result = std::max(result, is_system ? Loads::lacks_system_library : Loads::lacks_cuda);
    }
    return result;
  }

  void open_file(Process& process, const std::string& path) const {
    load_shipped_needs(*process.loader, path);
    open_root(process, path);
  }

  [[nodiscard]] Leaders find_linked_dependencies() const {
    Leaders found{&package_};
    for (size_t at = 0; at < found.size(); ++at) {
      std::set<std::string> needed;
      for (const std::string& path : found[at]->gpu_files)
        needed.insert(d_.files.object(path).elf.needed.begin(),
                      d_.files.object(path).elf.needed.end());
      for (const std::string& name : needed) {
        const auto file = python_.shipped(*found[at], name);
        const PythonPackage* owner = file ? python_.owner_of(*file) : nullptr;
        if (owner != nullptr && !holds(found, owner) && !holds(package_.leaders, owner))
          found.push_back(owner);
      }
    }
    return found;
  }

  // A requirement outside any extra says that a library is needed, though not how it is found.
  [[nodiscard]] bool is_required(const std::string& name) const {
    const auto library = LibraryName::parse(name);
    if (library && package_.release &&
        library->majors().only().conflicts_with(package_.release->part(0)))
      return false;
    const auto was_uninstalled = [&](const Requirement& one) {
      return is_library_of(name, one.project) && d_.installed(one.project) == nullptr &&
             applies_with(one);
    };
    return std::ranges::any_of(linked_, [&](const PythonPackage* package) {
      if (library) return package->requires_library(library->package);
      return std::ranges::any_of(package->wheels, [&](const Distribution* wheel) {
        return std::ranges::any_of(wheel->requirements(), was_uninstalled);
      });
    });
  }

  [[nodiscard]] bool lacks_what_is_required(const std::string& path) const {
    return std::ranges::any_of(lacks_of(path), [&](auto& lack) { return is_required(lack.first); });
  }

  // It meets a broken file, or lacks a part of the toolkit, which conda always installs for it.
  [[nodiscard]] bool has_lost_a_library(const std::string& path) const {
    return std::ranges::any_of(lacks_of(path), [&](const auto& lack) {
      const auto library = LibraryName::parse(lack.first);
      // The RECORD of a wheel gives its own files a finer check.
      if (lack.second && (library || package_.wheels.empty())) return true;
      return library && record_of(library->package).is_toolkit_member &&
             d_.conda_owner_of(package_);
    });
  }

  // A module that the user's own package does not import by itself is there for the user to import.
  [[nodiscard]] bool is_interface(const NativeEntry& entry) const {
    const Strings& paths = entry.variants.fitting;
    return package_.framework == nullptr && package_.is_top_level() && !d_.subject.imports &&
           paths.size() == 1 && is_compiled_module(paths[0]) &&
           (lacks_what_is_required(paths[0]) || has_lost_a_library(paths[0]));
  }

  static std::optional<std::string> under_variables(const Diagnosis& d, std::string_view variables,
                                                    const std::string& name) {
    for (const std::string_view variable : words(variables)) {
      const auto top = d.survey.variable(variable);
      for (const char* folder : {"/lib64/", "/lib/", "/nvvm/lib64/"}) {
        if (top && d.survey.root().exists(*top + folder + name)) return *top + folder + name;
      }
    }
    return std::nullopt;
  }

  // NVVM is in a folder of its own, which is on no search path. cuda-pathfinder takes the toolkit
  // whose runtime the loader finds, and Numba without it takes the usual one.
  static std::optional<std::string> nvvm_of_toolkit(const Diagnosis& d, const std::string& name,
                                                    bool uses_pathfinder) {
    const auto under = [&](const std::string& top) {
      const std::string path = strf("{}/nvvm/lib64/{}", top, name);
      return d.survey.root().exists(path) ? std::optional(path) : std::nullopt;
    };
    if (!uses_pathfinder) {
      if (auto own = under(d.subject.environment)) return own;
      const auto named = under_variables(d, "CUDA_HOME CUDA_PATH", name);
      return named ? named : under("/usr/local/cuda");
    }
    Loader loader(d.survey, d.survey.program);
    for (uint64_t major = kNewestKnownCuda; major >= kOldestCuda; --major) {
      const Loaded& runtime = loader[loader.open(soname_in("libcudart", major).value())];
      if (!runtime.is_good()) continue;
      const std::string folder = parent_of(d.survey.root().real(runtime.found.path).value_or("/"));
      return under(contains(folder, "/targets/") ? folder.substr(0, folder.rfind("/targets/"))
                                                 : parent_of(folder));
    }
    return std::nullopt;
  }

  // Those whose Python may load a library for it: also those that it may be a plugin of.
  [[nodiscard]] Leaders with_loading_code(Leaders packages) const {
    if (package_.framework != nullptr) return {};
    packages.insert(packages.end(), package_.dependents.begin(), package_.dependents.end());
    std::erase_if(packages, [](const PythonPackage* one) { return one->framework != nullptr; });
    return packages;
  }

  // Compiled code can ask cuda-pathfinder too, but not for what that code itself links.
  void help_the_loader(bool can_ask_pathfinder) {
    Loader& loader = *process_.loader;
    const Framework* framework = package_.framework;
    const bool has_own_way = framework != nullptr && !framework->falls_back_on.empty();
    const Leaders& packages = linked_;
    const bool uses_pathfinder =
        can_ask_pathfinder && !has_own_way &&
        std::ranges::any_of(packages, [](auto* one) { return one->declares(kPathfinderWheel); });
    // cuda-pathfinder tries NVIDIA's wheels, the conda environment, the loader, and CUDA_HOME.
    loader.first = [&d = d_, &package = package_, uses_pathfinder,
                    helpers = with_loading_code(packages)](
                       const std::string& name) -> std::optional<std::string> {
      const auto library = LibraryName::parse(name);
      if (!library || is_given(name)) return std::nullopt;
      auto path = library->is_part() ? std::nullopt : d.python->in_wheels(name);
      const bool is_apart = path && !is_under(*path, package.site) &&
                            holds(d.survey.folders_in("PYTHONPATH"), site_holding(*path));
      const auto loads_it = [&](std::string_view code) {
        const std::string site = site_holding(*path).value_or("");
        const auto folders = split(std::string_view(*path).substr(site.size() + 1), '/');
        const std::string its_name = strf("{}.{}", folders[0], folders.at(1));
        const auto& module = d.python->modules().find(its_name);
        return loads_from_wheel(code, *library,
                                {is_apart, module && is_under(module->path, site)}) &&
               !gives_up(*d.python, code, site, its_name);
      };
      const auto helps = [&](const PythonPackage* one) {
        return std::ranges::any_of(d.python->loading_code(*one), loads_it);
      };
      if (path && ((uses_pathfinder && !is_apart) || std::ranges::any_of(helpers, helps) ||
                   is_loaded_by_import(*d.python, package, *path)))
        return path;
      return uses_pathfinder ? under_variables(d, "CONDA_PREFIX", name) : std::nullopt;
    };
    const auto fall_back_on = [&](Strings families) {
      loader.fallback =
          [&d = d_, &package = package_, uses_pathfinder,
           families = std::move(families)](const std::string& name) -> std::optional<std::string> {
        const auto library = LibraryName::parse(name);
        if (!library || library->renamed) return d.python->shipped(package, name);
        if (uses_pathfinder && !library->is_driver()) {
          if (auto path = under_variables(d, "CUDA_PATH CUDA_HOME", name)) return path;
        }
        if (library->stem == "libnvvm" && (uses_pathfinder || package.framework != nullptr))
          return nvvm_of_toolkit(d, name, uses_pathfinder);
        if (uses_pathfinder) return std::nullopt;
        const bool is_known = holds(families, library->package) && !library->is_part();
        return is_known ? d.python->in_wheels(name) : std::nullopt;
      };
    };
    fall_back_on({});
    if (has_own_way && !package_.entries.empty() &&
        try_to_open(package_.entries[0].variants.shipped[0]) != Loads::yes) {
      fall_back_on(fallback_families());
    }
  }

  // Each release lists its own. One that keeps the list elsewhere is taken to know them all.
  [[nodiscard]] Strings fallback_families() const {
    const auto all = words(package_.framework->falls_back_on);
    const std::string source = d_.survey.root().read(
        strf("{}/{}/__init__.py", package_.site, package_.framework->module()));
    if (!contains(source, "libcublas.so")) return {all.begin(), all.end()};
    Strings listed;
    for (const std::string_view family : all) {
      const LibraryFamily& row = *family_of_package(family);
      const std::string stems = strf("{} {} {}", row.core, row.others, row.companions);
      if (std::ranges::any_of(words(stems),
                              [&](auto stem) { return contains(source, strf("{}.so", stem)); }))
        listed.emplace_back(family);
    }
    return listed;
  }

  [[nodiscard]] std::string source_of(const Preload& row) const {
    const size_t star = row.file.find("/*/");
    const Strings folders =
        star == row.file.npos
            ? Strings{package_.site}
            : d_.files.children(absolute_path(package_.site, row.file.substr(0, star)));
    const std::string_view file = star == row.file.npos ? row.file : row.file.substr(star + 3);
    std::string source;
    for (const std::string& folder : folders)
      source += d_.survey.root().read(absolute_path(folder, file));
    return source;
  }

  // What does not load is passed over, and shows when something needs it.
  void preload(bool is_after_first_file) {
    if (package_.framework == nullptr ||
        (is_after_first_file && std::exchange(has_preloaded_, true)))
      return;
    for (const Preload& row : package_.framework->preloads) {
      if (row.packages.empty() || row.is_after_first_file != is_after_first_file) continue;
      const std::string source = source_of(row);
      if (!contains(source, row.marker)) continue;
      Strings folders = python_.wheel_folders();
      std::stable_partition(folders.begin(), folders.end(),
                            [](auto& one) { return !contains(one, "/nvidia/cu1"); });
      // An import does not see a wheel in one site if another site's `nvidia` hides it.
      if (contains(source, "import_module(f\"nvidia.")) {
        std::erase_if(folders, [&](const std::string& folder) {
          const auto& module =
              python_.modules().find(strf("nvidia.{}", base_name(dir_name(folder))));
          return !module || !is_under(module->path, site_holding(folder).value_or(""));
        });
      }
      const std::vector<Copy> copies = copies_in(d_.files, folders);
      for (const std::string_view family : words(row.packages)) {
        for (const std::string& stem : preloaded_stems(family)) preload_one(row, copies, stem);
      }
    }
  }

  // Each library of NVIDIA's wheels whose file its Python code names, with what that links.
  void preload_named() {
    const auto& sources = python_.loading_code(package_);
    for (const Copy& copy : copies_in(d_.files, python_.wheel_folders())) {
      const std::string name(base_name(copy.path));
      const auto names_it = [&](auto code) { return contains(code, copy.name.stem + ".so"); };
      const bool suits = !package_.release || copy.name.majors().admits(package_.release->part(0));
      if (suits && std::ranges::any_of(sources, names_it) &&
          process_.loader->first(name) == copy.path)
        load_by_path(copy.path, is_required(name) ? Necessity::required : Necessity::optional);
    }
  }

  static Strings preloaded_stems(std::string_view family) {
    Strings stems = core_stems(family, 0);
    if (family == kNvrtcPackage) stems.emplace_back("libnvrtc-builtins");
    return stems;
  }

  void preload_one(const Preload& row, const std::vector<Copy>& copies, const std::string& stem) {
    const CudaMajor major = package_.release ? package_.release->part(0) : 0;
    for (const Copy& copy : copies) {
      if (copy.name.stem != stem || copy.name.suffix.empty()) continue;
      const CudaMajor its = row.ignores_major ? 0 : d_.survey.identify(copy.path).cuda;
      if (its.conflicts_with(major)) continue;
      return load_by_path(copy.path);
    }
  }

  void follow_hook(const HookLines& lines) {
    const Strings own = lines.empty() ? Strings() : package_.importable_names();
    for (const HookLine& line : lines) {
      if (line.loads() && line.is_for_any_of(own) &&
          d_.files.object(line.argument).is_library_for(d_.survey.machine))
        load_by_path(line.argument);
    }
  }

  bool would_fail_to_import() {
    return std::ranges::any_of(package_.entries, [&](const NativeEntry& entry) {
      return entry.role != Role::optional && entry.is_loaded_by_import &&
             !entry.variants.fitting.empty() && pick(entry).second == Loads::lacks_cuda;
    });
  }

  void load_by_path(const std::string& path, Necessity necessity = Necessity::optional) {
    Loader& loader = *process_.loader;
    const std::string name(base_name(path));
    if (loader.find(name)) return;
    const size_t index = loader.open_as(name, {path, SearchStep::package});
    process_.uses.push_back({&loader, Loader::kProgram, index, name, necessity, false, &package_});
  }

  // The variant that the package will take, and whether it loads.
  [[nodiscard]] std::pair<std::string, Loads> pick(const NativeEntry& entry) const {
    std::optional<std::pair<std::string, Loads>> best;
    for (const std::string& path : entry.variants.fitting) {
      const Loads loads = try_to_open(path);
      if (!best || loads < best->second) best.emplace(path, loads);
      if (loads == Loads::yes) break;
    }
    return best.value();
  }

  void open_entry(const NativeEntry& entry) {
    const Strings& fitting = entry.variants.fitting;
    if (fitting.empty()) return;
    const bool is_sure = entry.role == Role::essential && fitting.size() == 1;
    const auto [path, loads] = is_sure ? std::pair(fitting[0], Loads::yes) : pick(entry);
    // A build for each FFmpeg, and no FFmpeg: that is a feature less, and no fault of CUDA's.
    const bool is_back_end = entry.variants.is_numbered && loads == Loads::lacks_system_library;
    if (is_back_end || (loads != Loads::yes && entry.role == Role::one_of_several &&
                        !lacks_what_is_required(path) && !is_interface(entry))) {
      if (!is_back_end && first_failure_.empty()) first_failure_ = path;
      return left_out_.push_back(path);
    }
    open_file(process_, path);
    process_.role = std::min(entry.role, Role::one_of_several);
    has_opened_ = true;
    preload(true);
  }

  const Diagnosis& d_;
  const PythonEnv& python_;
  const PythonPackage& package_;
  // The package, and those of its dependencies whose libraries it links.
  Leaders linked_ = find_linked_dependencies();
  Process process_;
  Strings left_out_;
  std::string first_failure_;
  bool has_opened_ = false;
  bool has_preloaded_ = false;
};

class EnvironmentLoad {
 public:
  explicit EnvironmentLoad(Diagnosis& diagnosis)
      : d_(diagnosis), bare_(*start_process(diagnosis).loader) {
    bare_.start();
  }

  void run() {
    auto packages = d_.packages(PythonPackage::Use::optional);
    std::erase_if(packages, [](auto* one) { return !one->uses_gpu(); });
    // What stops a framework stops all that is built on it, so it comes first.
    const auto rank = [](const PythonPackage* one) {
      return std::pair(one->framework == nullptr || !one->framework->leads,
                       one->framework == nullptr);
    };
    std::stable_sort(packages.begin(), packages.end(),
                     [&](auto* a, auto* b) { return rank(a) < rank(b); });
    for (const PythonPackage* package : packages) {
      if (!rank(package).first) leaders_.push_back(package);
      load(*package);
    }
  }

 private:
  const Loader& after(const Leaders& leaders) {
    if (leaders.empty()) return bare_;
    if (const auto known = after_.find(leaders); known != after_.end()) return known->second;
    const PackageImport last(d_, *leaders.back(), after({leaders.begin(), leaders.end() - 1}));
    return after_.emplace(leaders, last.loader()).first->second;
  }

  // One application uses both, so it is taken to import them in an order that works.
  [[nodiscard]] bool are_used_together(const PythonPackage& one, const PythonPackage& other) const {
    const auto all = d_.packages();
    return d_.subject.imports ||
           std::any_of(all.begin(), all.end(), [&](const PythonPackage* root) {
             const auto closure = root->closure();
             return holds(closure, &one) && holds(closure, &other);
           });
  }

  void load(const PythonPackage& package) {
    auto imported = std::make_unique<PackageImport>(d_, package, after(package.leaders));
    Process process = imported->use();
    // No file shows whether it loads what it names before the files that count on that.
    if (package.framework == nullptr && failures_in(process) > 0) {
      auto eager = std::make_unique<PackageImport>(d_, package, after(package.leaders), true);
      if (Process second = eager->use(); failures_in(second) < failures_in(process)) {
        process = std::move(second);
        imported = std::move(eager);
      }
    }
    for (const PythonPackage* leader : leaders_) {
      if (failures_in(process) == 0 || !package.leaders.empty() || leader == &package) break;
      auto later = std::make_unique<PackageImport>(d_, package, after({leader}));
      Process second = later->use();
      if (failures_in(second) >= failures_in(process)) continue;
      if (!are_used_together(package, *leader)) second.counts_on = leader;
      process = std::move(second);
      imported = std::move(later);
    }
    Process rest = imported->rest();
    const bool is_wanted = package.use == PythonPackage::Use::wanted;
    if (!process.uses.empty())
      (is_wanted ? d_.processes : d_.optional_processes).push_back(std::move(process));
    if (!rest.uses.empty()) d_.optional_processes.push_back(std::move(rest));
  }

  Diagnosis& d_;
  Loader bare_;
  Leaders leaders_;
  std::map<Leaders, Loader> after_;
};

}  // namespace

void load_packages(Diagnosis& diagnosis) { EnvironmentLoad(diagnosis).run(); }

}  // namespace curig
