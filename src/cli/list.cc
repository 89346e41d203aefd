#include "base/table.h"
#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/side_set.h"

namespace curig {
namespace {

std::string package_list(const Install& install, bool all) {
  constexpr std::string_view kHeadline = "cudart cublas cudnn";
  Strings shown;
  for (const Install::Package& package : install.packages) {
    if (!all && install.packages.size() > 3 && !holds(words(kHeadline), package.name)) continue;
    shown.push_back(package.name + (package.version ? " " + package.version->str() : ""));
  }
  const size_t others = install.packages.size() - shown.size();
  if (others > 0)
    shown.push_back(shown.empty() ? counted(others, "package") : strf("{} more", others));
  return join(shown, ", ");
}

std::string install_table(const std::vector<Install>& installs, bool verbose) {
  std::vector<Strings> rows{{"WHERE", "KIND", "CUDA", "SIZE", "COMPLETE", "PACKAGES"}};
  std::string problems;
  for (const Install& install : installs) {
    rows.push_back({install.place.path, install.place.kind,
                    install.cuda != 0 ? std::to_string(install.cuda) : "?",
                    human_size(install.size), install.is_complete() ? "yes" : "no",
                    package_list(install, verbose)});
    for (const Install::Package& package : install.packages) {
      if (!package.problem.empty())
        problems +=
            printable(strf("\n{} in {}: {}", package.name, install.place.path, package.problem));
    }
  }
  return table_text(rows) + (problems.empty() ? "" : problems + "\n");
}

}  // namespace

void list_command(const Options& options, Terminal& terminal) {
  Survey survey(Root(), this_environment(), FactCache::in_cache());
  Hints hints{.dirs = project_dirs(options)};
  Places places = find_places(survey, hints);
  for (Place& place : side_set_places(survey)) places.push_back(std::move(place));
  const std::vector<Install> installs = take_inventory(survey, places);
  if (options.json) return terminal.print(list_json(installs));
  if (!installs.empty()) return terminal.print(install_table(installs, options.verbose));
  terminal.note(
      "No CUDA libraries were found. CURIG_LIBS and CURIG_SCAN_ROOTS name more places to look.");
}

}  // namespace curig
