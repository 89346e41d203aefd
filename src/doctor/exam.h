// The facts that doctor's rules read, and the findings that they have made so far.
#pragma once

#include <set>

#include "plan/driver.h"

namespace curig {

struct Subject {
  enum class Kind { machine, program, library, environment, prefix, process };

  Kind kind = Kind::machine;
  std::string path;
  std::string environment;  // the Python environment that it is or lies in
  Strings sites;
};

// Which machine to judge for.
struct Assumptions {
  std::optional<Version> driver;
  std::optional<int> gpu;
  bool no_driver = false;
  bool no_probe = false;
  std::string enforced_folder;  // wins over any search, as under a bundle's launcher

  [[nodiscard]] bool checks_installed_driver() const { return !driver && !gpu && !no_driver; }
};

// One object asking for one name.
struct Use {
  Loader* loader;
  size_t from;
  size_t to;
  std::string name;
  Necessity necessity;
  bool is_linked;

  [[nodiscard]] const Loaded& asker() const { return (*loader)[from]; }
  [[nodiscard]] const Loaded& answer() const { return (*loader)[to]; }
  [[nodiscard]] std::vector<Candidate> candidates() const { return loader->candidates(name, from); }
};

// What would be in one process. Each extension of a Python environment has its own.
struct Process {
  std::unique_ptr<Loader> loader;
  size_t root = Loader::kProgram;
  std::vector<Use> uses;

  [[nodiscard]] const Loaded& top() const { return (*loader)[root]; }
  // The good libraries of one of NVIDIA's packages.
  [[nodiscard]] std::vector<const Loaded*> libraries_of(std::string_view package) const;
};

// By its SONAME, else by the name that was asked for.
std::optional<LibraryName> cuda_name_of(const Loaded& loaded);

class Exam {
 public:
  Exam(Survey& surveyed, Subject judged, Assumptions given)
      : survey(surveyed),
        files(surveyed.files),
        subject(std::move(judged)),
        assumptions(std::move(given)) {}

  Survey& survey;
  Files& files;
  Subject subject;
  Assumptions assumptions;
  Machine machine;
  Driver driver;
  Hints hints;
  Strings cuda_objects;  // of the Python environment
  std::vector<Process> processes;
  std::vector<Use> uses;  // of all processes, without repeats
  Findings findings;

  // Unless the same code has been reported for the same `cause`.
  void add(const std::string& cause, Finding finding);
  [[nodiscard]] bool has(Code code) const;  // as an error
  [[nodiscard]] bool has_error() const;

  // A name, path or package whose trouble has a finding, so that what follows from it has none.
  void explain(const std::string& what) { explained_.insert(what); }
  [[nodiscard]] bool is_explained(std::string_view what) const { return explained_.contains(what); }
  [[nodiscard]] bool is_explained(const Use& use) const;

  [[nodiscard]] std::string path_of(const Loaded& loaded) const {
    return survey.tidy(loaded.found.path);
  }
  const std::optional<Version>& version_of(const Loaded& loaded);
  // "/usr/lib/libcublas.so.12 (12.1.3.1)"
  std::string describe(const std::string& path);
  std::string describe(const Loaded& loaded);  // the same, and how it was found
  [[nodiscard]] std::string short_name(const Loaded& loaded) const;

  const std::vector<Copy>& copies();  // every CUDA library that is known to be on the machine
  const std::vector<const Distribution*>& wheels();
  const Distribution* owner_of(const std::string& path);
  uint64_t cuda_major(const Process& process);  // of what it links; 0 if that is not known
  uint64_t cuda_major();                        // the newest of those

 private:
  std::set<std::pair<Code, std::string>> causes_;
  std::set<std::string, std::less<>> explained_;
  std::optional<std::vector<Copy>> copies_;
  std::optional<std::vector<const Distribution*>> wheels_;
};

}  // namespace curig
