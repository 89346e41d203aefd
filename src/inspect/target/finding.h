// Something that is wrong with a machine, as a rule reports it.
#pragma once

#include <set>

#include "catalog/finding.h"
#include "inspect/target/fix.h"

namespace curig {

// Something whose trouble a finding accounts for, so that what follows from it is not reported.
struct Topic {
  enum class Kind {
    name,  // of a library
    file,
    family,    // one of NVIDIA's packages
    package,   // one of the user's
    gpu_code,  // of one of the user's packages
    abi,       // one of the user's packages does not fit what it links
    failure,   // any error, of one of the user's packages or with no name of any
    driver_age,
    stubs,  // a folder of them is on the path
    driver,
    devices,
    machine,  // any fault of the driver or its devices
    runtime   // CUDA's libraries as a whole are lacking
  };
  Kind kind;
  std::string which;
  auto operator<=>(const Topic&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};
using Topics = std::vector<Topic>;

struct Finding {
  Code code;
  std::string message;
  Strings evidence;
  Fix fix;
  Severity severity = Severity::error;
  Strings packages;  // the distributions or the program that it affects

  Topics about;  // it is dropped if an earlier finding explains any of these
  Topics explains;
  bool rises = false;         // to the severity of a finding that it explains
  bool leaves_doubt = false;  // if it is no error, doctor still cannot say "Ready"
  // Findings of one code and cause become one. If they have different items, its message is then
  // `plural`, with the list of those in place of `{}`, and it has the evidence of all.
  std::string cause;
  std::string item;
  std::string plural;
  Strings remarks;  // to follow all evidence

  // To be printed after a `fix` that installs. `curig fix` finds a lasting way in its next round.
  Fix afterwards;
  std::vector<Fix> alternatives;  // for `curig fix` to try where `fix` will not do

  // `fix`, once the report is made: what can be run, and what can only be said.
  std::string command;
  std::string instruction;
  std::string advice;  // for a reader who has no curig command; empty if those two will do

  // Both as one line that is safe to paste into a shell, which prints the instruction.
  [[nodiscard]] std::string shell_line() const;

  // Those of `fix` and `alternatives` that take neither root nor the user's own shell.
  [[nodiscard]] std::vector<Fix> remedies() const;
};
using Findings = std::vector<Finding>;

}  // namespace curig
