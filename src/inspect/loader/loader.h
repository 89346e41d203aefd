// A model of glibc's loader: which file each name gives, and by which rule.
//
// A name that is already loaded, as asked for or as a SONAME, is not searched for. Otherwise:
// DT_RPATH of the object that asks and of each that links it (unless the asker has a DT_RUNPATH),
// LD_LIBRARY_PATH, the asker's own DT_RUNPATH, ld.so.cache, the default folders. Needs are loaded
// breadth first. Unlike the real one, it goes on after a name that is not found.
#pragma once

#include <functional>

#include "inspect/machine/survey.h"

namespace curig {

enum class SearchStep {
  path,
  loaded,
  preload,
  rpath,
  library_path,
  runpath,
  cache,
  default_folder,
  package
};

std::string_view name_of(SearchStep rule);  // as in reports: "LD_LIBRARY_PATH"

struct Candidate {
  std::string path;
  SearchStep rule = SearchStep::path;
  std::string via;  // the entry of the variable, or the file that has the run path
};

struct Loaded {
  static constexpr size_t kNone = SIZE_MAX;

  std::string name;
  Candidate found;
  const ElfFile* object = nullptr;  // null if nothing is found; the file may be a broken one
  size_t parent = kNone;
  bool at_run_time = false;
  Strings aliases;            // other names that gave the same file
  std::vector<size_t> needs;  // one for each DT_NEEDED
  std::optional<LibraryName> library = LibraryName::parse(name);

  [[nodiscard]] bool is_good() const { return object != nullptr && object->elf.is_good(); }
  // Its strings and symbols say nothing of CUDA.
  [[nodiscard]] bool is_glibc() const {
    return name.starts_with("libc.so") || name.starts_with("ld-");
  }
};

class Loader {
 public:
  static constexpr size_t kProgram = 0;

  // `program` may be empty, or no ELF file: then it is one with no run path.
  Loader(Survey& survey, const std::string& program);

  // Asked before the search, and after one that failed: a path to load in its place.
  using Override = std::function<std::optional<std::string>(const std::string& name)>;
  Override first;
  Override fallback;
  // Such names are left unresolved.
  std::function<bool(const std::string& name)> skips;

  void adopt(const Strings& paths);  // files that a running process has mapped
  // A file that was seen to load, or with no path a name that was seen not to.
  size_t observe(const std::string& name, const Candidate& found, size_t from, bool is_linked);
  void start();  // LD_PRELOAD, and all that the program needs
  size_t open(const std::string& name, size_t from = kProgram);     // dlopen
  size_t open_as(const std::string& name, const Candidate& found);  // dlopen by path
  void unload_from(size_t count);  // keeps only the first `count` files

  [[nodiscard]] const std::deque<Loaded>& all() const { return all_; }
  [[nodiscard]] const Loaded& operator[](size_t index) const { return all_[index]; }
  // A program that gains privileges ignores the loader's variables.
  [[nodiscard]] bool is_secure() const { return is_secure_; }
  [[nodiscard]] const Interpreter& interpreter() const { return *interpreter_; }
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;  // among those loaded

  // `index` and all that it links, breadth first.
  [[nodiscard]] std::vector<size_t> closure_of(size_t index) const;
  // The folders of its search that a DT_RPATH or DT_RUNPATH names.
  Strings run_path_of(size_t index);
  // For the search from now on, as when a program restarts itself with them on LD_LIBRARY_PATH.
  void prepend_to_library_path(const Strings& folders);
  void set_library_path(std::string list);

  // The folders that `from` searches, in order; the cache stands as its own file.
  std::vector<Candidate> search_path(size_t from);
  // Everything of that name on the way, be it usable or not. The winner is among them.
  std::vector<Candidate> candidates(const std::string& name, size_t from);

 private:
  size_t map(const std::string& name, size_t from);
  size_t add(const std::string& name, const std::optional<Candidate>& found, size_t from);
  void load_needs(size_t begin);
  std::optional<Candidate> search(const std::string& name, size_t from);
  bool each_candidate(const std::string& name, size_t from, bool all,
                      const std::function<bool(const Candidate&)>& use);
  void add_folders(std::string_view list, size_t owner, SearchStep rule,
                   std::vector<Candidate>& path);
  [[nodiscard]] std::string expand(std::string_view text, size_t owner) const;
  const Strings& with_subfolders(const std::string& folder);

  Survey& survey_;
  const Interpreter* interpreter_;
  bool is_secure_ = false;
  bool started_ = false;
  std::string library_path_;
  std::deque<Loaded> all_;
  std::map<std::string, size_t, std::less<>> by_name_;
  std::map<const ElfFile*, size_t> by_file_;
  std::map<std::string, size_t> not_found_;  // since the last open()
  std::map<size_t, std::vector<Candidate>> search_paths_;
  std::map<std::string, Strings> subfolders_;
};

}  // namespace curig
