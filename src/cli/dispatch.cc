#include "cli/dispatch.h"

#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "cli/usage.h"

namespace curig {
namespace {

constexpr int kRunFailed = 125;  // as `env` does, so that it is not taken for the program's code

// These should be errors from write(), not death. A handler, unlike SIG_IGN, is not inherited by
// the program that `run` starts.
void survive(int signal) {
  if (std::signal(signal, [](int /*signal*/) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
}

void run_command(const Options& options, Terminal& terminal) {
  if (options.command == "add") return add_command(options, terminal);
  if (options.command == "remove") return remove_command(options, terminal);
  if (options.command == "lock") return lock_command(options, terminal);
  if (options.command == "sync") return sync_command(options, terminal);
  if (options.command == "env") return env_command(options, terminal);
  if (options.command == "list") return list_command(options, terminal);
  if (options.command == "pin") return pin_command(options, terminal);
  if (options.command == "wheels") return wheels_command(options, terminal);
  if (options.command == "cache push") return push_command(options, terminal);
  if (options.command == "bundle") return bundle_command(options, terminal);
  if (options.command == "export") return export_command(options, terminal);
  if (options.command.starts_with("cache ")) return cache_command(options, terminal);
  if (options.command == "completions")
    return terminal.print(completions_for(describe_usage(), options.shell.value()));
  terminal.print(options.command == "man" ? man_page(describe_usage()) : options.help);
}

Error current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const fs::filesystem_error& error) {
    return io_error("use", error.path1(), error.code().value());
  } catch (const std::bad_alloc&) {
    return {ErrorKind::io, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorKind::io, strf("unexpected failure: {}", error.what())};
  }
}

}  // namespace

int dispatch(const Strings& arguments) {
  survive(SIGPIPE);
  survive(SIGXFSZ);
  Options options;
  try {
    parse_options(arguments, options);
    Terminal terminal(options.quiet, options.verbose);
    if (options.command == "doctor") return doctor_command(options, terminal);
    if (options.command != "run") {
      run_command(options, terminal);
      return 0;
    }
    if (!prepare_run(options, terminal)) return 0;
  } catch (const std::exception&) {
    const Error error = current_failure();
    Terminal(false, false).fail(error);
    // `eval "$(...)"` has the status of what it is given, not of the command that gave it.
    if (options.command == "wheels" && holds(arguments, "--env") && !options.json)
      std::printf("(exit %d)\n", static_cast<int>(error.kind()));
    return options.command == "run" ? kRunFailed : static_cast<int>(error.kind());
  }
  Terminal terminal(false, false);
  return exec_program(options.program, terminal);
}

}  // namespace curig
