#pragma once

#include <optional>
#include <string>

#include "base/text.h"

namespace curig {

// The command line, as typed. Each command checks its own values.
struct Options {
  std::string command;  // "sync", "cache gc"; empty if `help` is to be printed
  std::string help;

  std::optional<std::string> project;
  std::optional<std::string> index;
  bool offline = false;
  bool quiet = false;
  bool verbose = false;
  bool json = false;

  Strings packages;
  std::optional<std::string> cuda;
  std::optional<std::string> source;
  Strings platforms;
  bool upgrade = false;
  bool check = false;

  std::optional<std::string> target;
  std::optional<std::string> platform;
  bool locked = false;
  std::optional<std::string> link;
  std::optional<std::string> only;
  bool no_cache = false;

  std::optional<std::string> shell;
  Strings program;

  std::optional<std::string> path;  // of `pin` and `doctor`
  Strings with;
  std::optional<std::string> for_target;
  std::optional<std::string> from;
  bool fetch = false;
  bool no_fetch = false;
  bool no_driver = false;

  std::optional<std::string> pid;
  std::optional<std::string> root;
  Strings variables;
  std::optional<std::string> driver;
  Strings gpus;
  Strings imports;
  Strings ignored;
  bool strict = false;
  bool trace = false;
  bool redact = false;

  Strings sources;  // of `wheels`; the programs of `bundle`
  std::optional<std::string> dir;
  std::optional<std::string> python;
  std::optional<std::string> lock_file;
  bool exports = false;
  bool install = false;
  bool all = false;
  bool no_constraints = false;
  bool best_effort = false;

  std::optional<std::string> format;
  std::optional<std::string> output;
  std::optional<std::string> base;
  bool compat = false;

  std::optional<std::string> max_size;
  std::optional<std::string> older_than;
  bool dry_run = false;
};

// Throws a usage error; `options.command` is set by then if it was recognised.
void parse_options(Strings arguments, Options& options);

}  // namespace curig
