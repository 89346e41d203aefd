// Follows Python's imports from file to file, to learn what an import brings in.
#pragma once

#include <functional>
#include <map>

#include "formats/python/imports.h"
#include "inspect/machine/survey.h"

namespace curig {

inline constexpr size_t kLargestSource = size_t{4} << 20U;

struct ModuleFile {
  std::string path;  // a folder, for a namespace package
  bool is_package = false;
};

class Modules {
 public:
  // The surest guard under which each module is reached.
  using Reached = std::map<std::string, ImportGuard>;
  using Enters = std::function<bool(const std::string& module)>;

  Modules(Survey& survey, Strings search_path);

  // The interpreter's version, such as "3.12", or empty if its name does not show that.
  [[nodiscard]] const std::string& python() const { return python_; }
  // The modules of editable installs that an import hook serves, with their files.
  [[nodiscard]] const std::map<std::string, std::string>& redirected() const { return redirected_; }

  // A package may hold a build for each CUDA major, and put this one on its `__path__`: "cu12".
  std::string build_folder;

  const std::optional<ModuleFile>& find(const std::string& module);
  // What running these statements imports, leaving out functions' bodies in other files. A module
  // that `enters` refuses is listed, but not read. Those of `gone` count as being there.
  Reached follow(const std::vector<ImportStatement>& statements, const Enters& enters,
                 const Strings& gone = {});
  // The same, also through the `compiled` modules, which hold the names of those that they import.
  // They need not be there.
  Reached follow_compiled(std::vector<ImportStatement> statements, const Enters& enters,
                          const Strings& compiled);
  // The text of a module that has been read, if it opens libraries by ctypes or cuda-pathfinder.
  const std::string& loading_code(const std::string& module) { return loading_code_[module]; }

 private:
  std::optional<ModuleFile> find_in(const std::string& folder, std::string_view name);
  const std::vector<ImportStatement>& imports_of(const std::string& module);
  std::optional<std::string> string_table(const ElfFile& object);
  std::string module_at(std::string_view text, const Strings& compiled);
  std::vector<ImportStatement> imports_of_compiled(const std::string& module,
                                                   const Strings& compiled);

  Survey& survey_;
  Strings search_path_;
  std::string python_;
  std::map<std::string, std::string> redirected_;
  std::map<std::string, std::optional<ModuleFile>> found_;
  std::map<std::string, std::vector<ImportStatement>> imports_;
  std::map<std::string, std::string> loading_code_;
};

// By ctypes, torch or cuda-pathfinder.
bool opens_libraries(std::string_view code);
// Whether code that opens libraries seeks them in a wheel's list of files.
inline bool seeks_in_records(std::string_view code) {
  return contains(code, "distribution(") && contains(code, ".files");
}
// Whether code opens no library itself, and puts the paths of files in NVIDIA's wheels into a
// variable, for compiled code to open.
bool passes_paths_on(std::string_view code);

// Of the name of a file: `x.cpython-312-x86_64-linux-gnu.so` or `x.abi3.so`, and not `libx.so`.
bool is_compiled_module(std::string_view path);
// "3.12" for `x.cpython-312-x86_64-linux-gnu.so`, and empty for a module that suits any Python.
std::string python_of_module(std::string_view path);
// One wheel may hold a module for each Python. This goes by the `python3.12` in the path.
bool is_for_another_python(std::string_view path);

}  // namespace curig
