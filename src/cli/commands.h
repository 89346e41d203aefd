// One file for each. They return normally on success, and throw an Error otherwise.
#pragma once

#include "cli/options.h"
#include "cli/terminal.h"

namespace curig {

void add_command(const Options& options, Terminal& terminal);
void remove_command(const Options& options, Terminal& terminal);
void lock_command(const Options& options, Terminal& terminal);
void sync_command(const Options& options, Terminal& terminal);
void env_command(const Options& options, Terminal& terminal);
void list_command(const Options& options, Terminal& terminal);
void pin_command(const Options& options, Terminal& terminal);
int doctor_command(const Options& options, Terminal& terminal);  // the exit code
void wheels_command(const Options& options, Terminal& terminal);
void push_command(const Options& options, Terminal& terminal);
void bundle_command(const Options& options, Terminal& terminal);
void export_command(const Options& options, Terminal& terminal);
void cache_command(const Options& options, Terminal& terminal);

// Syncs, and sets this process's environment for the program.
// False if it has only answered an auditor's question, and nothing is to be started.
bool prepare_run(const Options& options, Terminal& terminal);
// Returns only if the program could not be started: 126 or 127.
int exec_program(Strings program, Terminal& terminal);

}  // namespace curig
