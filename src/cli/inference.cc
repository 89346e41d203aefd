#include "cli/inference.h"

#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "cli/settings.h"
#include "doctor/doctor.h"

namespace curig {
namespace {

// Two majors can share a name, such as libcudnn.so.9, and then each must find its own.
void add_links(const Family& family, RunLinks& links) {
  for (const SetFile& file : family.files) {
    const auto [link, is_new] = links.emplace(file.name, file.path);
    if (!is_new && link->second != file.path) link->second.clear();
    if (const auto name = LibraryName::parse(file.name); name && !name->is_companion)
      links.emplace(name->stem + ".so", file.path);
  }
}

Error as_error(const Finding& finding, const std::string& hint) {
  std::string message = finding.message;
  for (const std::string& line : finding.evidence) message += "\n  " + line;
  return {ErrorKind::usage, message, hint};
}

}  // namespace

std::string locate_target(Survey& survey, const std::string& target) {
  std::string path = absolute_path(survey.working_folder, target);
  if (!target.empty() && survey.root().exists(path)) return survey.tidy(path);
  auto found = contains(target, "/") || target.empty() ? std::nullopt : survey.find_on_path(target);
  if (!found) found = find_target(survey, target, {});
  if (!found)
    throw Error(ErrorKind::usage, strf("there is no {}", ticked(target)),
                "give --for a program, a library or a Python environment");
  return *found;
}

Inference::Inference(const Options& options, Terminal& terminal)
    : options_(options),
      terminal_(terminal),
      survey_(Root(), this_environment(), FactCache::in_cache()) {
  const std::string& named = options.program[0];
  const auto path = contains(named, "/") ? absolute_path(survey_.working_folder, named)
                                         : survey_.find_on_path(named);
  if (path) survey_.program = program_behind(survey_, survey_.tidy(*path));
}

void Inference::read_needs() {
  if (!hints_.target.empty()) return;
  const Elf& elf = survey_.files.object(survey_.program).elf;
  const bool is_readable = elf.is_good() && !elf.is_foreign_to(survey_.machine);
  const bool is_python = is_python_name(survey_.program);
  hints_.target = survey_.program;
  if (is_readable && !is_python) needs_ = needs_of_file(survey_, survey_.program, hints_);
  std::copy_if(needs_.begin(), needs_.end(), std::back_inserter(needs_to_start_),
               [](auto& need) { return need.is_linked; });
  if (options_.for_target) hints_.target = locate_target(survey_, *options_.for_target);
  if (options_.for_target || (is_readable && is_python)) {
    needs_ = needs_of_target(survey_, hints_);
    needs_.insert(needs_.end(), needs_to_start_.begin(), needs_to_start_.end());
  }
  for (Needs* list : {&needs_, &needs_to_start_}) {
    std::erase_if(
        *list, [](const Need& need) { return LibraryName::parse(need.name).value().is_driver(); });
  }
}

uint64_t Inference::cuda_major() {
  read_needs();
  return majors_of(needs_).only();
}

bool Inference::has_rpath() {
  read_needs();
  const auto has_one = [&](const std::string& path) {
    return survey_.files.object(path).elf.rpath.has_value();
  };
  return has_one(survey_.program) ||
         std::any_of(needs_.begin(), needs_.end(), [&](auto& need) { return has_one(need.asker); });
}

bool Inference::has_consent(const Strings& packages, const Plan& plan, bool is_required) {
  if (options_.no_fetch) return false;
  if (wants_fetch(options_)) return true;
  if (!is_required || ::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  std::string text =
      strf("{} needs CUDA {} libraries that this machine does not have:", shown(hints_.target),
           plan.cuda);
  uint64_t total = 0;
  for (const std::string& package : packages) {
    const uint64_t size = typical_download_size(split(package, '@')[0]);
    text += strf("\n  {:<14} about {}", package, human_size(size));
    total += size;
  }
  return terminal_.confirm(
      strf("{}\nFetch them and what they need (about {} or more), under NVIDIA's licences?", text,
           human_size(total)));
}

Plan Inference::plan_or_fetch(const PlanRequest& request) {
  Plan plan = make_plan(survey_, request, places_);
  if (plan.objection) return plan;
  // A lone program that opens a library by name means to use it; an environment is full of plugins.
  const bool is_lone = hints_.sites.empty();
  const auto is_ours = [](const Need& need) { return !LibraryName::parse(need.asker); };
  for (Gap& gap : plan.gaps) {
    FamilyWant& want = gap.want;
    if (is_lone && want.necessity == Necessity::optional &&
        std::any_of(want.needs.begin(), want.needs.end(), is_ours)) {
      want.necessity = Necessity::usual;
    }
  }
  const Strings packages = packages_for_gaps(survey_, plan, Necessity::usual);
  const bool is_required = plan.has_gap(Necessity::required) || plan.cuda == 0;
  if (!packages.empty() && has_consent(packages, plan, is_required)) {
    const fs::path prefix =
        sync_side_set(options_, {}, {packages, plan.cuda, plan.driver}, terminal_);
    survey_.files.forget_listings();
    places_.push_back({"prefix", prefix, "fetched by curig", {prefix / "lib"}});
    plan = make_plan(survey_, request, places_);
  } else if (!packages.empty() && !is_required) {
    terminal_.warn(strf("{} may open {}, which this machine does not have; --fetch gets it",
                        shown(hints_.target), join(packages, " and ")));
  }
  if (plan.has_gap(Necessity::required) || plan.cuda == 0) {
    uint64_t size = 0;
    for (const std::string& package : packages)
      size += typical_download_size(split(package, '@')[0]);
    const Finding finding = explain_plan(survey_, request, plan, hints_, places_).findings.at(0);
    throw as_error(finding, packages.empty() || wants_fetch(options_)
                                ? finding.fix
                                : strf("`curig run --fetch` downloads {} (about {})",
                                       join(packages, ", "), human_size(size)));
  }
  return plan;
}

RunLinks Inference::links() {
  read_needs();
  RunLinks links;
  if (needs_.empty()) {
    terminal_.detail(
        strf("{} names no CUDA library", options_.for_target.value_or(options_.program[0])));
    return links;
  }
  places_ = find_places(survey_, hints_);
  for (Place& place : side_set_places(survey_)) places_.push_back(std::move(place));
  const uint64_t major = options_.cuda ? parse_cuda(*options_.cuda).part(0) : 0;
  std::vector<Plan> plans;
  for (Needs& needs : split_by_major(needs_)) {
    const PlanRequest request{
        .needs = std::move(needs),
        .cuda = major,
        .driver = options_.no_driver ? DriverCheck::none : DriverCheck::probe};
    Plan plan = plan_or_fetch(request);
    if (!plan.objection) {
      plans.push_back(std::move(plan));
      continue;
    }
    // With the libraries there and no driver, some plugins crash where they would have fallen back.
    terminal_.warn(
        strf("{}, so the program gets only what it needs to start (--no-driver gives it all)",
             explain_plan(survey_, request, plan, hints_, places_).findings.at(0).message));
    plans.clear();
    if (!needs_to_start_.empty())
      plans.push_back(
          plan_or_fetch({.needs = needs_to_start_, .cuda = major, .driver = DriverCheck::none}));
    break;
  }
  for (const Plan& plan : plans) {
    for (const Rejection& rejection : plan.passed_over)
      terminal_.detail("passed over: " + rejection.text());
    for (const Family& family : plan.families) {
      terminal_.detail(strf("{} {} from {}", family.package,
                            family.version ? family.version->str() : "(version not known)",
                            dir_name(family.files[0].path)));
      add_links(family, links);
      if (family.place.found_by == "fetched by curig") mark_prefix_used(family.place.path);
    }
  }
  std::erase_if(links, [](const auto& link) { return link.second.empty(); });
  return links;
}

RunLinks Inference::compat_links(const fs::path& prefix) {
  RunLinks links;
  if (options_.no_driver || !is_regular(prefix / "compat" / kDriverLibrary)) return links;
  const Plan plan =
      make_plan(survey_, {.wishes = fullest_set()}, places_at(survey_, prefix, "project"));
  if (const Family* driver = plan.find("driver")) add_links(*driver, links);
  for (const Rejection& rejection : plan.passed_over)
    terminal_.detail("passed over: " + rejection.text());
  return links;
}

}  // namespace curig
