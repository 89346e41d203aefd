// What `curig fix` has told a Python environment to do when a package is imported. It is a list in
// site-packages, which repair/hook.py carries out and doctor's model reads.
//
// The first line is `curig-hook 1`. Each other has three fields with tabs between them: modules
// with spaces between them, an action, and its argument. A file's path is absolute, or from
// site-packages.
#pragma once

#include "host/root.h"

namespace curig {

inline constexpr std::string_view kHookName = "_curig_hook";  // its .pth, .py and .txt

inline constexpr std::string_view kJournalFolder = ".curig-fix";  // see repair/journal.h

struct HookLine {
  enum class Action {
    load,
    load_with_driver,  // without one, the package is to fall back on the CPU as it would alone
    set,               // NAME=VALUE
    prepend            // NAME=VALUE, to a list with colons
  };
  Strings modules;
  Action action = Action::load;
  std::string argument;

  [[nodiscard]] bool loads() const { return action <= Action::load_with_driver; }
  bool operator==(const HookLine&) const = default;
};
using HookLines = std::vector<HookLine>;

// With absolute paths. Empty unless all three files are there.
HookLines read_hook(const Root& root, const std::string& site);
// Throws a usage error for a tab or a line break. Paths below `top` become relative, so that the
// environment can move.
std::string print_hook(const HookLines& lines, const std::string& site, const std::string& top);

}  // namespace curig
