// What would mend a finding, as data. It becomes a command only when the report is made.
#pragma once

#include <variant>

#include "inspect/loader/loader.h"

namespace curig {

class Diagnosis;

inline constexpr std::string_view kApartFolder = "_curig_libs";  // in site-packages

namespace fix {

// There is no command for it.
struct Advice {
  std::string text;
  std::string without_curig;  // takes its place for a reader who has no curig, if `text` names it
};
// The system's own tools. Whoever makes one quotes its words.
struct ShellCommand {
  std::string command;
  std::string without_curig;
};
// By the environment's installer.
struct InstallPackages {
  Strings requirements;
  std::string options;
  std::string index;        // in place of the user's
  bool overwrites = false;  // the files of another wheel, which something requires
};
// Into a folder of their own, since the environment has another release under those names.
struct InstallApart {
  Strings requirements;
};
struct RemoveFile {
  std::string path;
};
struct UninstallPackages {
  Strings projects;
};
// A fresh copy of a wheel, or of whatever a damaged file came with.
struct Reinstall {
  const Distribution* wheel;
};
struct Restore {
  std::string path;
};
// These SONAMEs: as wheels in a Python environment, else into a project.
struct GetLibraries {
  Strings names;
  CudaMajor cuda;
  std::optional<Version> release;  // that their package must have, if one must
};
// One of NVIDIA's packages, for its tools or headers.
struct GetPackage {
  std::string_view package;
  CudaMajor cuda;
  std::optional<Version> release;
};
struct Prepend {
  std::string variable;
  Strings entries;
};
struct DropEntry {
  std::string variable;
  std::string entry;
};
struct SetVariable {
  std::string name;
  std::string value;
};
// Gives each of these libraries its name without a version, in a folder on LD_LIBRARY_PATH.
struct LinkPlainNames {
  Strings paths;
};
struct RunWithCurig {};

using Step = std::variant<Advice, ShellCommand, InstallPackages, InstallApart, UninstallPackages,
                          Reinstall, Restore, RemoveFile, GetLibraries, GetPackage, Prepend,
                          DropEntry, SetVariable, LinkPlainNames, RunWithCurig>;

}  // namespace fix

using Fix = std::vector<fix::Step>;

fix::Step put_on_library_path(Strings folders);
// Stops `winner` from being taken in place of `better`, which may be empty.
fix::Step displace(const Candidate& winner, const std::string& better);

// Does to `variables` what the step would do to a shell's. False if it is of another kind.
bool set_variables(const fix::Step& step, Environment& variables);

// Whether the step asks for libraries that are older than NVIDIA's first wheels.
bool predates_wheels(const fix::Step& step);

// Such a target takes conda's libraries, since its run paths do not lead into site-packages.
bool is_native_in_conda(const Diagnosis& diagnosis);
// The CUDA major whose builds of these suit the target.
uint64_t major_to_get(const Diagnosis& diagnosis, const fix::GetLibraries& step);
// The wheels that hold these, as the environment's packages ask for them.
Strings wheels_for(const Diagnosis& diagnosis, const fix::GetLibraries& libraries);
std::string wheel_for(const fix::GetPackage& package);

// Takes in the steps of a finding that has the same cause, as far as they add to `fix`'s own.
void merge_fix(Fix& fix, const Fix& other);

// For a POSIX shell, with every path and name quoted. Advice is left out. It is never made a
// comment, since zsh has none at its prompt and would run a `$(...)` in a folder's name.
std::string command_for(const Diagnosis& diagnosis, const Fix& fix);

// For a reader who has no curig. `names` are packages or SONAMEs.
std::string advice_to_install(const Strings& names, CudaMajor cuda);

struct Finding;
// Puts advice in place of each step that `predates_wheels`. `user` is what needs those libraries.
void advise_on_old_libraries(Finding& finding, std::string_view user);
// Sets its command, instruction and advice, and takes the secrets out of all that it says.
void spell_out(const Diagnosis& diagnosis, Finding& finding);

}  // namespace curig
