// The facts that doctor's rules read. They are all gathered before the first rule runs; the Survey
// behind them only reads more of files that cannot have changed.
#pragma once

#include <memory>

#include "inspect/loader/places.h"
#include "inspect/machine/conda.h"
#include "inspect/python/python_env.h"
#include "inspect/target/driver.h"
#include "inspect/target/finding.h"
#include "inspect/target/strays.h"
#include "inspect/target/target.h"

namespace curig {

// One file asking for one name.
struct Use {
  Loader* loader;
  size_t from;
  size_t to;
  std::string name;
  Necessity necessity;  // to the process: never more than that of the file that asks
  bool is_linked;
  const PythonPackage* package = nullptr;
  std::optional<LibraryName> library = LibraryName::parse(name);

  [[nodiscard]] const Loaded& asker() const { return (*loader)[from]; }
  [[nodiscard]] const Loaded& answer() const { return (*loader)[to]; }
  [[nodiscard]] std::vector<Candidate> candidates() const { return loader->candidates(name, from); }
  [[nodiscard]] bool matters() const { return necessity != Necessity::optional; }
  [[nodiscard]] Severity severity() const {
    return necessity == Necessity::required ? Severity::error : Severity::warning;
  }
};

// What would be in one process. Each package of a Python environment has its own, in which its
// leaders have been imported; their uses are in their own processes, and not again in this one.
struct Process {
  std::shared_ptr<Loader> loader;
  const PythonPackage* package = nullptr;
  std::vector<Use> uses;
  size_t first_own = 0;  // what comes before was loaded for its leaders
  size_t root = Loader::kProgram;
  CudaMajor cuda;                // the major that it is built for
  bool is_cuda_guessed = false;  // from the libraries that it happens to get
  Role role = Role::essential;
  const PythonPackage* counts_on = nullptr;  // it loads only if the user imports this first
  std::set<size_t> borrowed;  // in a trace, files that another package had loaded before
  std::set<size_t> proven;    // files that were seen to load and stay

  [[nodiscard]] const Loaded& top() const { return (*loader)[root]; }
  // The good files that matter to it, its program among them.
  [[nodiscard]] std::vector<size_t> own_files() const;
  [[nodiscard]] std::vector<const Loaded*> libraries_of(std::string_view wanted) const;
};

// The driver's files, wherever they are.
struct DriverFiles {
  std::map<std::string, std::vector<Loaded>, std::less<>> answers;  // to each of its names
  Strings real_drivers;
  Strings nvmls;
  std::string not_asked;  // the driver that the target would get, if that is not the machine's own
  std::map<std::string, Strings> configured_folders;  // by file of ld.so.conf.d
};

// A child that --trace has run.
struct TracedRun {
  enum class Stage { program, import, computation, done };
  const PythonPackage* package = nullptr;
  std::string what;              // "import torch"
  Stage stage = Stage::program;  // how far it came
  int status = 0;
  bool timed_out = false;
  bool was_seen = false;  // the loader has reported on it
  Strings last_words;
  bool has_computed = false;

  [[nodiscard]] bool failed() const { return status != 0 || timed_out; }
};

// By its SONAME, else by the name that was asked for.
std::optional<LibraryName> cuda_name_of(const Loaded& loaded);

std::vector<const PythonPackage*> leaders_of(const PythonPackage* package);  // which may be null

class Diagnosis : public Target {
 public:
  explicit Diagnosis(const Target& target);

  Files& files;
  Machine machine;
  Driver driver;
  DriverFiles driver_files;
  std::shared_ptr<const PythonEnv> python;  // null without an environment
  SearchOptions hints;
  std::vector<Process> processes;
  std::vector<Process> optional_processes;  // whose faults stop nothing that is sure to be used
  bool judges_optional_parts = false;       // since a message names what they lack
  std::vector<std::pair<const PluginHost*, std::string>> hosts_without_cuda;
  std::vector<TracedRun> runs;

  // Of all processes, without repeats.
  [[nodiscard]] std::vector<const Use*> uses() const;
  [[nodiscard]] CudaMajor cuda_major() const;  // the newest of theirs
  // The packages that are used, or at least `least`.
  [[nodiscard]] std::vector<const PythonPackage*> packages(
      PythonPackage::Use least = PythonPackage::Use::wanted) const;

  // Of a fault that one of the GPUs has. All that were stated must work; of a machine's own, the
  // user may be using another.
  [[nodiscard]] Severity severity_for_one_gpu() const;
  [[nodiscard]] std::optional<CondaPackage> conda_owner_of(const PythonPackage& package) const;

  // A finding for a use, with its severity, the package that it affects and what it is about.
  [[nodiscard]] Finding finding_for(const Use& use, Finding finding) const;
  [[nodiscard]] Finding finding_for(const PythonPackage* package, Finding finding) const;
  [[nodiscard]] std::string title_of(const PythonPackage* package) const;  // else the subject's

  [[nodiscard]] std::string path_of(const Loaded& loaded) const {
    return survey.tidy(loaded.found.path);
  }
  [[nodiscard]] const std::optional<Version>& version_of(const Loaded& loaded) const;
  // "/usr/lib/libcublas.so.12 (12.1.3.1)"
  [[nodiscard]] std::string describe(const std::string& path) const;
  [[nodiscard]] std::string describe(const Loaded& loaded) const;  // the same, and how it was found
  [[nodiscard]] std::string short_name(const Loaded& loaded) const;
  [[nodiscard]] std::string asker_name(const Use& use) const;
  [[nodiscard]] std::string asked(const Use& use) const;  // "app needs libcublas.so.12"
  [[nodiscard]] std::optional<Version> tool_version(const std::string& path) const;  // nvcc, ptxas
  // The other files of this name that the search would have come to.
  [[nodiscard]] Strings losing_copies(const Use& use) const;

  // Nothing is loaded from these, but people do put libraries there, or unpack NVIDIA's archives.
  [[nodiscard]] const std::vector<StrayFolder>& stray_folders() const;
  // Every CUDA library where the loader, a toolkit or a package has one.
  [[nodiscard]] const std::vector<Copy>& installed_copies() const;
  // Those and the stray ones. This lists the home folder, so it is for when a library is amiss.
  [[nodiscard]] const std::vector<Copy>& copies() const;
  [[nodiscard]] const std::vector<const Distribution*>& wheels() const { return wheels_; }
  [[nodiscard]] const Distribution* installed(std::string_view project) const;
  [[nodiscard]] const Distribution* wheel_of(const std::string& path) const;

 private:
  struct Searches {
    std::optional<std::vector<StrayFolder>> stray_folders;
    std::optional<std::vector<Copy>> installed;
    std::optional<std::vector<Copy>> all;
  };

  [[nodiscard]] std::vector<Copy> find_copies(const Strings& more) const;

  std::vector<const Distribution*> wheels_;
  std::shared_ptr<Searches> searches_ = std::make_shared<Searches>();
};

}  // namespace curig
