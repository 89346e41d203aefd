// The packages of a Python environment, and the part that each of their native files plays in
// using the GPU. doctor and `run` both start from this.
//
// An environment is full of files that will never be loaded, so two questions come first. Is the
// package used at all? It is if nothing depends on it, if what is used imports it at once, if the
// catalog says so, or if it is the only way to the GPU of what depends on it. And which of its
// files does using the GPU take? That is its Role.
#pragma once

#include <deque>
#include <set>

#include "inspect/python/modules.h"
#include "inspect/python/own_code.h"
#include "inspect/python/variants.h"

namespace curig {

enum class Role {
  essential,
  one_of_several,  // nothing singles it out, so the package works if any such file does
  optional
};

// A file that Python opens, and not one that another file of the package links.
struct NativeEntry {
  Variants variants;
  Role role = Role::optional;
  bool is_loaded_by_import = true;
};

struct PythonPackage {
  enum class Use {
    none,
    declared,  // something that is used requires it, but was not seen to import it
    optional,
    wanted
  };

  std::string name;  // its project, or its folder if no wheel owns it
  std::string site;
  std::vector<const Distribution*> wheels;  // several, for a framework that comes in parts
  const Framework* framework = nullptr;
  Strings files;      // every shared object
  Strings gpu_files;  // those that use CUDA, or link one that does
  std::vector<NativeEntry> entries;
  Use use = Use::none;
  std::vector<PythonPackage*> dependencies;
  std::vector<PythonPackage*> dependents;
  std::vector<const PythonPackage*> leaders;  // imported before its own files are opened
  std::optional<Version> release;             // of CUDA, which it or its leader was built with
  Strings redirected;  // its top modules, if it is installed for editing and a hook serves them

  [[nodiscard]] std::string title() const;  // "torch 2.8.0"
  [[nodiscard]] Strings modules() const;
  // Those, and each namespace package that holds one of its GPU files. A wheel of plugins has no
  // module, and goes by those of what requires it.
  [[nodiscard]] Strings importable_names() const;
  [[nodiscard]] bool uses_gpu() const;
  // By its name or its requirements, whatever is left of its files.
  [[nodiscard]] bool is_gpu_wheel() const;
  [[nodiscard]] bool is_on_gpu_side() const { return uses_gpu() || is_gpu_wheel(); }
  [[nodiscard]] bool is_top_level() const { return dependents.empty(); }
  [[nodiscard]] bool declares(std::string_view project) const;  // without an extra
  // Whether it requires NVIDIA's wheel of this package, without an extra.
  [[nodiscard]] bool requires_library(std::string_view family) const;
  // Itself, then all that it requires, nearest first.
  [[nodiscard]] std::vector<const PythonPackage*> closure() const;
};

struct PythonQuery {
  Strings sites;
  // With neither of these, all that is installed is in question.
  std::optional<std::vector<ImportStatement>> imports;
  std::string file;

  std::string script;
  std::optional<int> gpu;
};

class PythonEnv {
 public:
  PythonEnv(Survey& survey, PythonQuery query);
  PythonEnv(const PythonEnv&) = delete;
  PythonEnv& operator=(const PythonEnv&) = delete;

  [[nodiscard]] const std::deque<PythonPackage>& packages() const { return packages_; }
  [[nodiscard]] const PythonPackage* owner_of(const std::string& path) const;
  // The file of this name that `package` can count on having been loaded for it: its own, one of
  // what it requires or is required by, or a framework's.
  [[nodiscard]] std::optional<std::string> shipped(const PythonPackage& package,
                                                   const std::string& name) const;
  // A wheel may have a file once for each torch, or all its modules once for each major, and then
  // takes what suits torch or cuda-bindings. `file` is a path in the wheel.
  [[nodiscard]] bool is_other_build(const Distribution& wheel, const std::string& file) const;
  // A good copy of this library may be loaded first, and serve in its place: another wheel's, or
  // one that its own package opens by the name without a version.
  // One that a required wheel has and links is taken to come first.
  enum class Twin { none, may_serve, comes_first };
  [[nodiscard]] Twin twin_of(const std::string& path) const;
  [[nodiscard]] bool has_twin(const std::string& path) const { return twin_of(path) != Twin::none; }
  [[nodiscard]] std::optional<std::string> in_wheels(const std::string& name) const;  // NVIDIA's
  [[nodiscard]] const Strings& wheel_folders() const { return wheel_folders_; }
  // Folders in which other packages keep NVIDIA's libraries under their usual names.
  [[nodiscard]] const Strings& bundled() const { return bundled_; }
  // The text of each module that its import runs and that opens libraries.
  [[nodiscard]] const std::vector<std::string_view>& loading_code(
      const PythonPackage& package) const;
  // What its Python code opens by name.
  [[nodiscard]] std::vector<Opened> opened_from_python(const PythonPackage& package) const;
  // An import with no `try` around it opens this file.
  [[nodiscard]] bool is_imported(const std::string& path) const {
    return imported_files_.contains(path);
  }
  [[nodiscard]] std::vector<ImportStatement> user_imports() const {
    return query_.imports.value_or(std::vector<ImportStatement>());
  }
  [[nodiscard]] const OwnCode& own_code() const { return own_code_; }
  [[nodiscard]] Modules& modules() const { return modules_; }

 private:
  using Use = PythonPackage::Use;

  PythonPackage& package_for(const std::string& name, const Framework* framework,
                             const std::string& site);
  void read_site(const std::string& site);
  void add_file(PythonPackage& package, std::string path);
  PythonPackage& package_holding(const std::string& site, const std::string& path);
  void add_own_files();
  void link_requirements();
  bool reaches_cuda(const std::string& path);
  void mark_what_counts_on_python();
  void find_gpu_files();
  [[nodiscard]] PythonPackage* package_of_module(std::string_view module) const;
  Modules::Reached follow(const std::vector<ImportStatement>& statements);
  void want(const PythonPackage& wanted);
  void want_what_is_imported(const Modules::Reached& reached, PythonPackage* importer);
  void give_a_way_to_the_gpu(const PythonPackage& root);
  void decide_use();
  void find_leaders(PythonPackage& package);
  void find_release(PythonPackage& package);

  Survey& survey_;
  PythonQuery query_;
  mutable Modules modules_;
  mutable std::map<const PythonPackage*, std::vector<std::string_view>> loading_code_;
  OwnCode own_code_;
  std::deque<PythonPackage> packages_;
  std::map<std::string, PythonPackage*> by_name_;  // of a project, a folder or a framework
  std::map<std::string, PythonPackage*> by_file_;
  std::map<std::string, PythonPackage*, std::less<>> by_module_;
  std::multimap<std::string, std::string, std::less<>> by_file_name_;
  std::map<const ElfFile*, bool> reaches_;
  std::set<std::string> imported_files_;
  Strings wheel_folders_;
  Strings bundled_;
};

// 12 for cupy-cuda12x; 0 if the name does not say.
CudaMajor major_in_project(std::string_view project);
// The CUDA release that it says it was built with.
std::optional<Version> release_of_framework(Survey& survey, const Framework& framework,
                                            const std::string& site);

// The file that a library's own run path gives for a name.
std::optional<std::string> on_own_run_path(Survey& survey, const std::string& path,
                                           const std::string& name);

}  // namespace curig
