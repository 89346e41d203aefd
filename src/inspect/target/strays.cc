#include "inspect/target/strays.h"

#include <utility>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/libraries.h"
#include "inspect/machine/interpreter.h"
#include "inspect/machine/json_text.h"
#include "inspect/machine/shell_paths.h"

namespace curig {
namespace {

using Strays = std::vector<StrayFolder>;

// A service's unit, an .env file or an IDE passes the text on as it was typed.
void add_mistyped(Survey& survey, Strays& found) {
  const std::string list = survey.variable("LD_LIBRARY_PATH").value_or("");
  for (const std::string_view entry : words(list, ':')) {
    const auto add = [&](std::string folder, std::string_view why) {
      found.push_back({std::move(folder), strf("LD_LIBRARY_PATH has {}, {}", ticked(entry), why)});
    };
    const std::string path = absolute_path(survey.working_folder, entry);
    if (survey.root().is_folder(path)) {
      for (const char* lib : {"/lib64", "/lib"}) add(path + lib, "and not the folder below it");
      continue;
    }
    if (survey.root().exists(path)) add(parent_of(path), "which is a file and not its folder");
    if (base_name(path).starts_with("lib")) {
      for (const char* lib : {"/lib64", "/lib"}) add(parent_of(path) + lib, "which is not there");
    }
    if (!entry.starts_with('/')) add(absolute_path("/", entry), "which lacks its first slash");
    std::string text(entry);
    for (const char* mark : {"\"", "'", ",", "\r", "\t"}) text = replace_all(text, mark, " ");
    for (const std::string_view word : words(text)) {
      if (std::string meant = expand_variables(word, survey.environment); meant.starts_with('/'))
        add(std::move(meant), "which the loader takes as it is written");
    }
  }
}

// By its scripts, or by `conda env config vars`.
void add_activated(Survey& survey, const std::string& environment, Strays& found) {
  if (environment.empty() || survey.variable("CONDA_PREFIX") == environment) return;
  Environment variables = survey.environment;
  variables["CONDA_PREFIX"] = environment;
  const auto state =
      nlohmann::json::parse(survey.root().read(environment + "/conda-meta/state"), nullptr, false);
  variables["LD_LIBRARY_PATH"] = text_in(state, "/env_vars/LD_LIBRARY_PATH");
  for (const std::string& path : survey.files.children(environment + "/etc/conda/activate.d")) {
    if (path.ends_with(".sh")) set_paths_as_shell(survey.root().read(path), variables);
  }
  for (const std::string_view folder : words(variables["LD_LIBRARY_PATH"], ':')) {
    found.push_back({absolute_path("/", folder),
                     "only activating the conda environment puts that folder on LD_LIBRARY_PATH",
                     true});
  }
}

void add_unpacked(Survey& survey, Strays& found) {
  // NVIDIA's HPC SDK has PLATFORM/RELEASE/PART/CUDA/lib64.
  Strings levels{"/opt/nvidia/hpc_sdk"};
  for (int depth = 0; depth < 4; ++depth) {
    for (const std::string& folder : std::exchange(levels, {}))
      add_new(levels, survey.files.children(folder));
  }
  for (const std::string& folder : levels) {
    if (Version::parse(base_name(folder)))
      found.insert(found.end(), {{folder + "/lib64"}, {folder + "/nccl/lib"}});
  }
  Strings tops{"/opt", "/usr/local"};
  if (const auto home = survey.variable("HOME")) add_new(tops, {*home, *home + "/Downloads"});
  for (const std::string& top : tops) {
    for (const std::string& name : survey.files.names(top)) {
      if (!matches_any("tensorrt* cudnn* nccl*", lower(name)) &&
          (top == "/usr/local" || !name.starts_with("cuda-")))
        continue;
      for (const char* lib : {"lib", "lib64"}) found.push_back({strf("{}/{}/{}", top, name, lib)});
    }
  }
}

}  // namespace

Strays find_stray_folders(Survey& survey, const std::string& environment) {
  Strays found;
  add_activated(survey, environment, found);
  add_mistyped(survey, found);
  for (const std::string& folder : survey.folders_in("PATH")) {
    found.push_back(
        {folder, "that folder is on PATH, but libraries are sought on LD_LIBRARY_PATH"});
    // A cluster's module may put a toolkit's programs on PATH, and forget its libraries.
    if (survey.root().exists(absolute_path(folder, kCompilerPackage)))
      found.push_back({parent_of(folder) + "/lib64"});
  }
  for (std::string& folder : folders_in_conf(survey.files, "/etc/ld.so.conf"))
    found.push_back(
        {std::move(folder), "ld.so.conf lists that folder, but ldconfig has not run since"});
  add_unpacked(survey, found);
  return found;
}

}  // namespace curig
