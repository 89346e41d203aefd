// Turns what the user typed into a Target: its files, program, variables, Python and GPU.
#pragma once

#include "base/rel_path.h"
#include "catalog/drivers.h"
#include "formats/python/imports.h"
#include "inspect/python/import_hook.h"

namespace curig {

struct LockedRelease {
  std::string project;
  Version version;

  [[nodiscard]] std::string title() const { return strf("{} {}", project, version.str()); }
};

struct Subject {
  enum class Kind { machine, program, library, environment, prefix, process, lock };
  Kind kind = Kind::machine;
  std::string path;
  std::string environment;  // the Python environment that it is or lies in
  Strings sites;
  std::string program;   // the program or Python that starts it, if that is known
  uint16_t machine = 0;  // the ELF machine of its files, if they show one
  // Of an environment, only what these bring in is judged.
  std::optional<std::vector<ImportStatement>> imports;
  std::string script;
  std::vector<LockedRelease> releases;  // of a lock
  std::string enforced_folder;          // wins over any search, as under a bundle's launcher
  Strings project_dirs;                 // not searched by the loader, but a cure may be there
  bool is_in_image = false;             // so NVIDIA's container runtime is yet to add the driver
  bool is_frozen = false;               // PyInstaller has taken only some of each wheel's files
  Environment variables;                // that the script sets for itself

  [[nodiscard]] bool is_python() const {
    return !sites.empty() && (kind == Kind::environment || kind == Kind::library);
  }
  [[nodiscard]] const std::string& title() const { return script.empty() ? path : script; }
  // The top of its conda environment, if it has one.
  [[nodiscard]] std::string conda_top() const {
    if (!environment.empty()) return environment;
    return kind == Kind::prefix ? path : parent_of(dir_name(path));
  }
};

// Which machine to judge for.
struct Assumptions {
  std::optional<Version> driver;
  std::vector<Gpu> gpus;
  bool no_driver = false;
  bool no_probe = false;
  std::optional<std::string> library_path;  // as the user has stated it, in place of their own
  Strings stated_variables;  // the names that the user has given for the target's environment
  Strings failed_names;      // libraries that an error message names, which are therefore needed
  [[nodiscard]] bool checks_installed_driver() const {
    return !driver && gpus.empty() && !no_driver;
  }
};

// A subject, and the machine as its process would see it. Copies share one Survey.
class Target {
 public:
  Target(Survey& from, Subject judged, Assumptions given = {});

  // The same target on other files, or with other variables.
  [[nodiscard]] Target read_again(Root root, Environment variables) const;

  const Subject subject;
  const Assumptions assumptions;
  const Hook hook;

 private:
  std::shared_ptr<Survey> shared_;

 public:
  Survey& survey;

 private:
  struct Sight;
  Target(Sight sight, Subject&& judged, Assumptions&& given);
};

struct TargetRequest {
  // A path, or a program on PATH. With none of these three, the target is the default environment,
  // or else the machine.
  std::optional<std::string> target;
  std::optional<uint64_t> pid;
  Strings program;  // a command that is about to be run, which may be anything

  Environment variables;  // on top of the subject's own
  Assumptions assumptions;
  Strings imports;  // narrow an environment to what these modules bring in
  Strings project_dirs;
  bool is_in_image = false;
};

// Throws a usage error if `machine` has no such target.
Target find_target(const Survey& machine, const TargetRequest& request);

// `path` is an environment, a folder of packages or an interpreter.
Subject python_subject(Survey& survey, const std::string& path);
// The default environment of `folder`, or else the first Python on PATH.
std::optional<std::string> default_python(Survey& survey, const std::string& folder);

// Whether its name is that of a uv.lock, a poetry.lock or a pylock.toml.
bool is_python_lock(const fs::path& path);

}  // namespace curig
