#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/format.h"
#include "base/text.h"

namespace curig {

struct Command {
  Strings arguments;                               // no shell reads them
  std::map<std::string, std::string> environment;  // on top of ours
  std::optional<std::chrono::milliseconds> time_limit;
  bool shares_stdin = false;
  std::function<void(std::string_view)> on_output;  // with it, only the end of the output is kept
  std::function<void()> on_tick;  // ten times a second; if it throws, the child is killed
};

struct Outcome {
  // A process that ignores SIGCHLD is not told how its children end.
  static constexpr int kUnknown = -1;

  int status = 0;      // the exit code, 128 plus a signal, or kUnknown
  std::string output;  // stdout and stderr together
  bool timed_out = false;
};

Outcome run_child(const Command& command);

// Kills the children that are running, and theirs. It is safe in a signal handler.
void kill_children();

std::optional<fs::path> find_program(std::string_view name);  // on PATH

}  // namespace curig
