#include "emit/pin.h"

#include <unistd.h>

#include "base/rel_path.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/inference.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "doctor/doctor.h"
#include "emit/prefix.h"

namespace curig {
namespace {

// What counts as missing when nothing is named.
constexpr std::string_view kCommonPackages =
    "cudart cublas cudnn cufft curand cusolver cusparse nvrtc";

class Pinner {
 public:
  Pinner(const Options& options, Terminal& terminal)
      : options_(options),
        terminal_(terminal),
        survey_(Root(), this_environment(), FactCache::in_cache()) {
    if (options.path == "") throw Error(ErrorKind::usage, "the folder's name is empty");
    const Strings defaults = pin_folders(survey_);
    const fs::path named = options.path.value_or(::geteuid() == 0 ? defaults.back() : defaults[0]);
    folder_ = absolute_path("", fs::weakly_canonical(fs::absolute(named)).native());
    require_ours(folder_, "pin", "name an empty or new folder");
    sweep_around(folder_);
    old_ = PrefixManifest::load(folder_);
    if (old_ && !is_pin(*old_)) {
      throw Error(ErrorKind::usage, strf("cannot pin into {}: it is a project's prefix", folder_),
                  "name an empty or new folder");
    }
  }

  void run() {
    selection_ = choose();
    require_a_plan();
    Plan& plan = selection_.plan;
    if (const Strings missing = missing_from(plan); !missing.empty() && wants_fetch(options_)) {
      const PlanRequest& request = selection_.request;
      const bool is_open =
          plan.families.empty() && request.cuda == 0 && majors_of(request.needs).only() == 0;
      const fs::path prefix = sync_side_set(
          options_, {},
          {missing, is_open ? 0 : plan.cuda, plan.driver.is_usable ? plan.driver : Driver()},
          terminal_);
      selection_.add_place(survey_, side_set_place(prefix));
      require_a_plan();
    }
    std::erase_if(plan.families, [](const Family& family) { return family.package == "driver"; });
    const bool changed = !plan.families.empty() && write(plan);
    report(plan, changed);
  }

 private:
  ChosenSet choose() {
    Wanted wanted{.request = {.with_extras = true},
                  .hints = {.dirs = project_dirs(options_)},
                  .names = options_.with};
    if (options_.cuda) wanted.request.cuda = parse_cuda(*options_.cuda).part(0);
    if (options_.for_target) wanted.hints.target = locate_target(survey_, *options_.for_target);
    takes_all_ = !options_.for_target && options_.with.empty();
    if (takes_all_) wanted.request.wishes = fullest_set();
    if (options_.from && !is_folder(*options_.from)) {
      throw Error(ErrorKind::usage, strf("--from {} is not a folder", ticked(*options_.from)),
                  "`curig list` shows the places");
    }
    if (options_.from)
      wanted.only_from =
          places_at(survey_, absolute_path(survey_.working_folder, *options_.from), "--from");

    uint64_t asked = wanted.request.cuda;
    for (const std::string& name : options_.with)
      asked = asked != 0 ? asked : spelled_major(name).value_or(0);
    const uint64_t pinned = keep_what_is_pinned(wanted);
    ChosenSet selection = select(survey_, std::move(wanted));
    if (pinned != 0 &&
        (!majors_of(selection.request.needs).admits(pinned) || (asked != 0 && asked != pinned))) {
      throw Error(ErrorKind::usage,
                  strf("cannot pin into {}: it holds a set for CUDA {}, and a prefix holds one",
                       folder_, pinned),
                  "name another folder, or delete that one");
    }
    return selection;
  }

  // It may be the only copy that is left. Returns its major, or 0.
  uint64_t keep_what_is_pinned(Wanted& wanted) {
    if (!is_regular(folder_ / kPrefixManifest)) return 0;  // even if that is damaged
    wanted.also_from = places_at(survey_, folder_, "pin folder");
    uint64_t pinned = 0;
    for (const Install& install : take_inventory(survey_, wanted.also_from)) {
      if (pinned != 0 && install.cuda != 0) {
        throw Error(ErrorKind::usage,
                    strf("cannot pin into {}: it holds sets for CUDA {} and {}", folder_, pinned,
                         install.cuda),
                    "name another folder, or delete that one");
      }
      if (install.cuda != 0) wanted.request.cuda = pinned = install.cuda;
      for (const Install::Package& package : install.packages)
        wanted.request.wishes.push_back(package.name);
    }
    return pinned;
  }

  // A family that could not be read would be left out, and so deleted from the pin.
  void require_all_was_read() const {
    for (const auto& [path, error] : survey_.files.root().failures())
      throw io_error("read", path, error);
  }

  void require_a_plan() {
    require_all_was_read();
    if (selection_.plan.cuda != 0) return;
    selection_.plan.objection.reset();
    throw Error(ErrorKind::usage, explain_plan(survey_, selection_).findings.at(0).message);
  }

  Strings missing_from(Plan plan) {
    for (Gap& gap : plan.gaps) {
      if (takes_all_ && holds(words(kCommonPackages), gap.want.package))
        gap.want.necessity = Necessity::usual;
    }
    return packages_for_gaps(survey_, plan, Necessity::usual);
  }

  bool write(const Plan& plan) {
    const PrefixManifest manifest = pin_manifest(survey_, plan, this_platform());
    require_all_was_read();
    if (old_ && old_->recipe == manifest.recipe && is_whole(folder_, *old_, current_boot()))
      return false;
    const Strings strays = old_ ? strays_in(folder_, old_->layout) : Strings();
    if (!strays.empty() && !LibraryName::parse(strays[0])) {
      throw Error(ErrorKind::usage,
                  strf("cannot pin into {}: it holds {}, which curig did not put there", folder_,
                       ticked(strays[0])),
                  "move that away");
    }
    write_prefix(folder_, manifest);
    return true;
  }

  void report(const Plan& plan, bool changed) {
    const Strings missing = missing_from(plan);
    std::vector<Strings> rows{{"PACKAGE", "VERSION", "FILES", "SIZE", "FROM"}};
    uint64_t total = 0;
    for (const Family& family : plan.families) {
      uint64_t size = 0;
      for (const SetFile& file : family.files)
        size += survey_.files.object(file.path).status.st_size;
      total += size;
      rows.push_back({family.package, family.version ? family.version->str() : "not known",
                      std::to_string(family.files.size()), human_size(size),
                      parent_of(family.files[0].path)});
    }
    for (const std::string& package : missing) rows.push_back({package, "missing"});
    terminal_.print(options_.json     ? pin_json(folder_, plan, missing, changed)
                    : rows.size() > 1 ? table_text(rows)
                                      : "");
    for (const Gap& gap : plan.gaps) {
      for (const Rejection& rejection : gap.rejections) {
        if (rejection.code != Code::wrong_cuda_major)
          terminal_.warn("passed over: " + rejection.text());
      }
    }
    if (!plan.families.empty()) {
      const std::string set = strf("{} for CUDA {} ({})", counted(plan.families.size(), "package"),
                                   plan.cuda, human_size(total));
      terminal_.note(changed ? strf("Pinned {} in {}", set, folder_)
                             : strf("{} is up to date: {}", folder_, set));
    }
    if (plan.objection && plan.driver.is_usable)
      terminal_.warn(strf("this machine's driver or GPU cannot run CUDA {}", plan.cuda));
    const std::string hint = "--fetch downloads what is missing";
    if (plan.families.empty())
      throw Error(ErrorKind::check, "there is nothing to pin",
                  missing.empty() ? "the target names no CUDA library" : hint);
    if (plan.has_gap(Necessity::required))
      throw Error(ErrorKind::check, strf("the set lacks {}", join(missing, ", ")), hint);
    if (!missing.empty()) terminal_.note(hint);
  }

  const Options& options_;
  Terminal& terminal_;
  Survey survey_;
  fs::path folder_;
  std::optional<PrefixManifest> old_;
  ChosenSet selection_;
  bool takes_all_ = false;
};

}  // namespace

void pin_command(const Options& options, Terminal& terminal) { Pinner(options, terminal).run(); }

}  // namespace curig
