// Cures doctor's errors, and takes that back.
#pragma once

#include "app/diagnose.h"
#include "repair/summary.h"

namespace curig {

struct FixReport {
  enum class State { unchanged, offered, applied, undone };

  std::string target;
  State state = State::unchanged;
  std::vector<RepairStep> steps;
  Findings cured;
  Findings left;  // errors, each with what kept it from being cured as its remarks
  std::string doubt;
  Strings pyproject;
  std::string launcher;
  std::string journal;  // holds what --undo needs
  uint64_t kept_bytes = 0;
  size_t earlier_fixes = 0;  // that are left to undo
};

struct FixRequest {
  DiagnoseRequest subject;
  bool dry_run = false;
  bool yes = false;
  bool undo = false;
  std::function<void(const FixReport&)> on_plan;  // before the user is asked
};

FixReport repair(Session& session, const FixRequest& request);

}  // namespace curig
