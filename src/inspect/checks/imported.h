// What importing an environment's packages takes: each module, and each library that those load.
// It reads far more than the model of the processes does, so it is asked only once something is
// found to be lacking.
#pragma once

#include "inspect/target/diagnosis.h"

namespace curig {

// The used packages and all that they require, each with the used one that it is or that is nearest
// above it.
using Users = std::map<const PythonPackage*, const PythonPackage*>;

Users users_in(const Diagnosis& d);

bool is_test(std::string_view path);

// What the loss of a file or a wheel means. People delete spare libraries to make an image smaller.
enum class Loss { fatal, doubtful, spare, irrelevant };

class Imported {
 public:
  Imported(const Diagnosis& d, const Users& users);

  // `file` is a compiled module's path in its wheel.
  [[nodiscard]] std::optional<ImportGuard> guard_of(const std::string& file) const;
  // Some GPU package that is required would import it, though nothing was seen to import that one.
  [[nodiscard]] bool is_in_reach(const std::string& file, const Users& users) const;
  // A module links it and gets no other copy, or Python opens it by name.
  [[nodiscard]] bool needs_library(const std::string& path) const;
  [[nodiscard]] bool may_open(std::string_view name) const;
  // Nothing has its whole name, but something may list its folder or put that name together.
  [[nodiscard]] bool may_come_upon(std::string_view file) const;
  // The Python that importing this package runs has the library's name, or the middle of it, as a
  // string.
  [[nodiscard]] bool is_mentioned_by(const PythonPackage& package, std::string_view name) const;
  // The module that is named after this project, if it is not there and an import asks for it under
  // that guard or a surer one.
  [[nodiscard]] std::optional<std::string> module_from(const std::string& project,
                                                       ImportGuard least) const;
  // A library of this project that is sure to be asked for, and is not found.
  [[nodiscard]] std::optional<std::string> library_from(const std::string& project) const;

 private:
  void follow_imports(const Users& users);
  void load_libraries(const Users& users);
  [[nodiscard]] bool is_opened_by_python(const std::string& path) const;
  [[nodiscard]] std::string name_of_module(const std::string& file) const;

  const Diagnosis& d_;
  Loader loader_;
  Strings compiled_;
  Modules::Reached modules_;
  mutable std::optional<Modules::Reached> in_reach_;
  std::vector<std::string_view> loading_code_;
};

}  // namespace curig
