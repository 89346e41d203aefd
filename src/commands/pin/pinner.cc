#include "commands/pin/pinner.h"

#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/report/doctor.h"
#include "inspect/select/inventory.h"
#include "write/prefix/copies.h"
#include "write/prefix/prefix.h"

namespace curig {
namespace {

fs::path pin_folder(Survey& survey, const PinRequest& request) {
  const Strings defaults = pin_folders(survey);
  return real_path(request.folder.value_or(::geteuid() == 0 ? defaults.back() : defaults[0]));
}

class Pinner {
 public:
  Pinner(Survey& survey, const Guard& guard, const PinRequest& request)
      : reporter_(guard.reporter()),
        request_(request),
        survey_(survey),
        prefix_(guard, pin_folder(survey_, request), PrefixKind::pin, Strays::refuse),
        folder_(prefix_.folder()),
        takes_all_(request.wanted.hints.target.empty() && request.wanted.names.empty() &&
                   request.wanted.request.wishes.empty()),
        has_place_(request.wanted.only_from) {}

  PinReport run() {
    prefix_.lock();
    read_old();
    selection_ = choose();
    require_a_plan();
    const auto fetch = [&](const Strings& packages) -> std::optional<fs::path> {
      if (!request_.fetch) return std::nullopt;
      const auto& [asked, hints, places, plan] = selection_;
      const bool is_open = plan.families.empty() && !asked.cuda && !majors_of(asked.needs).only();
      return request_.fetch(packages, is_open ? CudaMajor() : plan.cuda,
                            plan.driver.is_usable ? plan.driver : Driver());
    };
    make_present(survey_, selection_,
                 {[&](const Plan& plan) { return missing_from(plan); }, fetch});
    require_a_plan();
    return write();
  }

 private:
  void read_old() {
    old_ = pinned_files(folder_, prefix_.manifest());
    for (const auto& [path, node] : old_.layout.nodes) {
      if (node.target.empty() && dir_name(path) == "lib") pinned_.insert(node.package);
    }
    if (!prefix_.manifest()) return;
    const Layout& listed = prefix_.manifest()->layout;
    const Inspection found = inspect(folder_, listed, Check::if_touched);
    for (const auto& [path, node] : listed.nodes) {
      if (dir_name(path) == "lib" && node.target.empty() &&
          (found.lost.contains(path) || found.is_taken(path)))
        damaged_.insert(node.package);
    }
  }

  ChosenSet choose() {
    Wanted wanted = request_.wanted;
    wanted.request.with_extras = true;
    if (takes_all_) wanted.request.wishes = fullest_set();
    CudaMajor asked = wanted.request.cuda;
    PlanRequest by_name;
    for (const std::string& name : wanted.names) {
      asked = asked.or_else(spelled_major(name));
      add_by_name(name, by_name);
    }
    named_.insert(by_name.packages.begin(), by_name.packages.end());
    for (const Need& need : by_name.needs) named_.emplace(need.library.package);

    const CudaMajor major = prefer_what_is_pinned(wanted);
    ChosenSet selection = select(survey_, std::move(wanted));
    if (major && (!majors_of(selection.request.needs).admits(major) || asked.conflicts_with(major)))
      throw refusal(strf("it holds a set for CUDA {}, and a prefix holds one", major));
    if (!takes_all_ || has_place_) return selection;

    // An older copy on the machine is no reason to give up the pinned one.
    for (const Family& family : selection.plan.families) {
      const auto version = versions_.find(family.package);
      if (version != versions_.end() && !damaged_.contains(family.package) &&
          !(family.version && version->second && *version->second < *family.version))
        selection.request.preferred.emplace(family.package, place_);
    }
    selection.plan = make_plan(survey_, selection.request, selection.places);
    return selection;
  }

  // Returns the pin's major.
  CudaMajor prefer_what_is_pinned(Wanted& wanted) {
    if (pinned_.empty() && damaged_.empty()) return {};
    const Places own = places_at(survey_, folder_, "pin folder");
    wanted.also_from.insert(wanted.also_from.begin(), own.begin(), own.end());
    CudaMajor major;
    for (const Install& install : take_inventory(survey_, own)) {
      if (major && install.cuda)
        throw refusal(strf("it holds sets for CUDA {} and {}", major, install.cuda));
      if (install.cuda) wanted.request.cuda = major = install.cuda;
      place_ = install.place;
      for (const Install::Package& package : install.packages) {
        versions_[package.name] = package.version;
        wanted.request.wishes.push_back(package.name);
        if (!takes_all_ && !named_.contains(package.name))
          wanted.request.preferred.emplace(package.name, place_);
      }
    }
    if (takes_all_)
      wanted.request.wishes.insert(wanted.request.wishes.end(), damaged_.begin(), damaged_.end());
    return major;
  }

  [[nodiscard]] Error refusal(const std::string& reason) const {
    return Guard::refusal(folder_, PrefixKind::pin, reason,
                          "name another folder, or delete that one");
  }

  void require_a_plan() {
    survey_.root().require_all_was_read();
    if (selection_.plan.cuda) return;
    selection_.plan.objection.reset();
    throw Error(ErrorKind::usage, explain_plan(survey_, selection_).findings.at(0).message);
  }

  Strings missing_from(Plan plan) {
    for (Gap& gap : plan.gaps) {
      const std::string& package = gap.want.package;
      const bool is_kept = pinned_.contains(package) && !damaged_.contains(package);
      const bool is_of_another_release =
          pinned_.contains(package) && plan.outside_limits.contains(package);
      if (is_of_another_release ||
          (takes_all_ && !is_kept &&
           (family_of_package(package)->is_common || damaged_.contains(package))))
        gap.want.necessity = std::max(gap.want.necessity, Necessity::usual);
    }
    return packages_for_gaps(survey_, plan, Necessity::usual);
  }

  // Whether the pin is to take this family. Throws if what was named would not work without that.
  bool takes(const Family& family) {
    if (family.package == kDriverPackage) return false;
    if (!pinned_.contains(family.package)) return true;
    if (real_path(family.files[0].path).parent_path() == folder_ / "lib") return false;
    if (named_.contains(family.package) || selection_.plan.outside_limits.contains(family.package))
      return true;
    if (takes_all_)
      return has_place_ || damaged_.contains(family.package) ||
             !selection_.request.preferred.contains(family.package);
    for (const Need& need : family.needs) {
      if (need.necessity != Necessity::required) continue;
      if (!LibraryName::parse(need.asker)) return true;
      throw Guard::refusal(folder_, PrefixKind::pin,
                           strf("its {} will not do for {}", family.package, base_name(need.asker)),
                           strf("add `--with {}` to replace it", family.package));
    }
    return false;
  }

  PinReport write() {
    const Plan& plan = selection_.plan;
    std::vector<Family> taken;
    std::copy_if(plan.families.begin(), plan.families.end(), std::back_inserter(taken),
                 [&](const Family& family) { return takes(family); });
    for (const Family& family : taken) {
      std::erase_if(old_.layout.nodes,
                    [&](auto& node) { return node.second.package == family.package; });
      std::erase_if(old_.packages, [&](auto& package) { return package.name == family.package; });
      pinned_.erase(family.package);
    }
    PinReport report = describe(taken);
    if (!report.packages.empty()) {
      const PrefixManifest manifest = pin_manifest(survey_, taken, old_);
      survey_.root().require_all_was_read();
      report.changed = !prefix_.is_current(manifest.recipe);
      if (report.changed) prefix_.write(manifest);
    }
    for (const Gap& gap : plan.gaps) {
      for (const Rejection& rejection : gap.rejections) {
        const bool is_kept = is_under(rejection.path, folder_.native());
        if (rejection.code != Code::wrong_cuda_major)
          reporter_.warn((is_kept ? "kept as it is, but " : "passed over: ") + rejection.text());
      }
    }
    if (plan.objection && plan.driver.is_usable)
      reporter_.warn(strf("this machine's driver or GPU cannot run CUDA {}", plan.cuda));
    return report;
  }

  PinReport describe(const std::vector<Family>& taken) {
    const Plan& plan = selection_.plan;
    PinReport report{.prefix = folder_,
                     .cuda = plan.cuda,
                     .missing = missing_from(plan),
                     .lacks_required = plan.has_gap(Necessity::required)};
    for (const Family& family : taken) {
      auto& package =
          report.packages.emplace_back(PinReport::Package{family.package, family.version});
      for (const SetFile& file : family.files) package.files.push_back(file.path);
    }
    for (const std::string& name : pinned_) {
      auto& package = report.packages.emplace_back(PinReport::Package{name, versions_[name]});
      for (const auto& [path, node] : old_.layout.nodes) {
        if (node.package == name && node.target.empty() && dir_name(path) == "lib")
          package.files.push_back(node.file.path);
      }
    }
    for (PinReport::Package& package : report.packages) {
      for (const std::string& file : package.files)
        package.size += survey_.files.object(file).status.st_size;
    }
    return report;
  }

  Reporter& reporter_;
  const PinRequest& request_;
  Survey& survey_;
  Prefix prefix_;
  const fs::path& folder_;
  bool takes_all_;
  bool has_place_;
  PrefixManifest old_;
  Place place_;
  std::set<std::string> pinned_;
  std::set<std::string> damaged_;
  std::set<std::string> named_;
  std::map<std::string, std::optional<Version>> versions_;  // of what is pinned
  ChosenSet selection_;
};

}  // namespace

PinReport pin_set(Survey& survey, const Guard& guard, const PinRequest& request) {
  return Pinner(survey, guard, request).run();
}

}  // namespace curig
