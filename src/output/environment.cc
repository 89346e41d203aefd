#include "output/environment.h"

#include "base/error.h"
#include "base/rel_path.h"
#include "base/text.h"

namespace curig {
namespace {

constexpr std::string_view kXlaFlag = "--xla_gpu_cuda_data_dir=";

// XLA splits at white space, and reads a value in double quotes with backslash escapes.
std::string with_data_folder(const std::string& folder, std::string flags) {
  if (const size_t begin = flags.find(kXlaFlag); begin != std::string::npos) {
    size_t end = begin + kXlaFlag.size();
    if (const char quote = flags[end]; quote == '"' || quote == '\'') {
      for (++end; end < flags.size() && flags[end] != quote; ++end) {
        if (quote == '"' && flags[end] == '\\') ++end;
      }
    }
    flags.erase(begin, flags.find_first_of(" \t\n", end) - begin);
  }
  std::string value = folder;
  if (folder.find_first_of(" \t\n") != std::string::npos) {
    value = strf("\"{}\"", replace_all(replace_all(folder, "\\", "\\\\"), "\"", "\\\""));
  }
  return std::string(trim(strf("{} {}{}", trim(flags), kXlaFlag, value)));
}

std::string fish_quote(std::string_view text) {
  return strf("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

// Even in single quotes, csh expands history and ends the line at a newline.
std::string csh_quote(std::string_view text) {
  return replace_all(replace_all(shell_quote(text), "!", "\\!"), "\n", "\\\n");
}

}  // namespace

std::string put_first(const std::string& folder, const std::string& list) {
  auto parts = list.empty() ? std::vector<std::string_view>() : split(list, ':');
  std::erase(parts, folder);
  parts.insert(parts.begin(), folder);
  return join(parts, ":");
}

void require_searchable(const fs::path& folder) {
  const std::string& home = folder.native();
  // The loader splits its path at these and expands those, and nothing can escape them.
  for (const std::string_view special : {":", ";", "$ORIGIN", "$LIB", "$PLATFORM", "${"}) {
    if (contains(home, special)) {
      throw Error(ErrorKind::usage,
                  strf("{} cannot be on a search path: it has `{}` in it", home, special),
                  "move the project, or sync with --target into another folder");
    }
  }
}

Variables prefix_variables(const fs::path& prefix, const Lookup& current) {
  require_searchable(prefix);
  const std::string& home = prefix.native();
  // A value that does not start with `-` is the name of a file of flags, which cannot be added to.
  const std::string xla = current("XLA_FLAGS").value_or("");
  const bool names_a_file = !trim(xla).empty() && !trim(xla).starts_with('-');
  return {
      {"CUDA_HOME", home},
      {"CUDA_PATH", home},
      {"PATH", put_first(home + "/bin", current("PATH").value_or("/usr/local/bin:/usr/bin:/bin"))},
      {"LD_LIBRARY_PATH", put_first(home + "/lib", current("LD_LIBRARY_PATH").value_or(""))},
      {"XLA_FLAGS", names_a_file ? xla : with_data_folder(home, xla)}};
}

std::optional<Shell> shell_named(std::string_view name) {
  name = base_name(name);
  if (holds(words("sh bash zsh dash ksh ash posix"), name)) return Shell::posix;
  if (name == "csh" || name == "tcsh") return Shell::csh;
  return name == "fish" ? std::optional(Shell::fish) : std::nullopt;
}

std::string print_exports(const Variables& variables, Shell shell) {
  std::string text;
  for (const auto& [name, value] : variables) {
    if (shell == Shell::posix) text += strf("export {}={}\n", name, shell_quote(value));
    if (shell == Shell::csh) text += strf("setenv {} {};\n", name, csh_quote(value));
    if (shell == Shell::fish) text += strf("set -gx {} {};\n", name, fish_quote(value));
  }
  return text;
}

}  // namespace curig
