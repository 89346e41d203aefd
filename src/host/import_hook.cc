#include "host/import_hook.h"

#include <algorithm>
#include <array>

#include "base/rel_path.h"

namespace curig {
namespace {

constexpr std::string_view kHookHeader = "curig-hook 1";
constexpr std::array<std::string_view, 4> kHookActions{"load", "load-with-driver", "set",
                                                       "prepend"};

}  // namespace

HookLines read_hook(const Root& root, const std::string& site) {
  const std::string stem = absolute_path(site, kHookName);
  const std::string text = root.read(stem + ".txt");
  const auto rows = words(text, '\n');
  HookLines lines;
  if (rows.empty() || rows[0] != kHookHeader || !root.exists(stem + ".pth") ||
      !root.exists(stem + ".py"))
    return lines;
  for (const std::string_view row : rows) {
    const auto fields = split(row, '\t');
    const auto* action =
        std::find(kHookActions.begin(), kHookActions.end(), fields.size() == 3 ? fields[1] : "");
    if (action == kHookActions.end()) continue;
    const auto modules = words(fields[0]);
    HookLine& line =
        lines.emplace_back(HookLine{{modules.begin(), modules.end()},
                                    static_cast<HookLine::Action>(action - kHookActions.begin()),
                                    std::string(fields[2])});
    if (line.loads()) line.argument = (fs::path(site) / line.argument).lexically_normal();
  }
  return lines;
}

std::string print_hook(const HookLines& lines, const std::string& site, const std::string& top) {
  std::string text = strf("{}\n", kHookHeader);
  for (const HookLine& line : lines) {
    const bool is_inside = line.loads() && is_under(line.argument, top);
    const std::string argument =
        is_inside ? fs::path(line.argument).lexically_relative(site).native() : line.argument;
    if (std::any_of(argument.begin(), argument.end(), is_control))
      throw Error(ErrorKind::usage, strf("{} has a control character", ticked(argument)));
    text += strf("{}\t{}\t{}\n", join(line.modules, " "),
                 kHookActions.at(static_cast<size_t>(line.action)), argument);
  }
  return text;
}

}  // namespace curig
