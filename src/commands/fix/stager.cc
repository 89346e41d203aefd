#include "commands/fix/stager.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/rel_path.h"
#include "catalog/builds.h"
#include "inspect/target/origin.h"
#include "write/site_packages/wheel_files.h"

namespace curig {
namespace {

using Requirements = std::vector<Requirement>;

Error obstacle(const std::string& text) { return {ErrorKind::usage, text}; }

Requirement pin_on(const Distribution& wheel) {
  return {wheel.project, {}, Specifier::exactly(wheel.version)};
}

Strings texts_of(const Requirements& requirements) {
  Strings texts;
  for (const Requirement& one : requirements) texts.push_back(one.str());
  return texts;
}

void refuse(const std::optional<fs::path>& detour) {
  if (detour)
    throw obstacle(strf("{} is a link or a mount, and curig changes nothing behind one", *detour));
}

}  // namespace

class Stager::Job {
 public:
  Job(const Stager& stager, Changes changes)
      : stager_(stager), unpacker_(stager.unpacker_), changes_(std::move(changes)) {
    look();
  }

  Changes run(const Fix& fix, const Diagnosis& now) && {
    for (const fix::Step& step : fix) {
      if (const auto* gone = std::get_if<fix::UninstallPackages>(&step))
        remove({gone->projects.begin(), gone->projects.end()});
      if (const auto* again = std::get_if<fix::Reinstall>(&step))
        again_.push_back(pin_on(*again->wheel));
      if (const auto* restore = std::get_if<fix::Restore>(&step)) {
        const Distribution* wheel = now.wheel_of(restore->path);
        if (wheel == nullptr) throw obstacle(strf("{} belongs to no wheel", restore->path));
        again_.push_back(pin_on(*wheel));
      }
      if (const auto* file = std::get_if<fix::RemoveFile>(&step)) remove_file(file->path);
      if (const auto* apart = std::get_if<fix::InstallApart>(&step))
        install_apart(apart->requirements);
      if (const auto* more = std::get_if<fix::InstallPackages>(&step)) install(*more);
    }
    constexpr int kMostRounds = 8;
    for (int round = 0; mend(); ++round) {
      if (round == kMostRounds)
        throw obstacle("the requirements of the installed packages do not settle");
    }
    return std::move(changes_);
  }

 private:
  void look() {
    installed_.reset();
    trial_ = std::make_unique<Trial>(stager_.real_, changes_, Environment());
    installed_.emplace(stager_.dependencies_of(trial_->wheels()));
  }

  [[nodiscard]] bool is_here(const Distribution& wheel) const {
    return real_path(wheel.site) == changes_.site;
  }

  [[nodiscard]] bool is_staged(const Distribution& wheel) const {
    return changes_.added.contains(
        strf("{}/{}/METADATA", changes_.site, base_name(wheel.folder())));
  }

  void remove_file(const std::string& path) {
    const std::string plain = real_path(parent_of(path)) / base_name(path);
    if (!is_under(plain, changes_.site))
      throw obstacle(strf("{} is outside the environment's packages", path));
    changes_.remove(plain);
    look();
  }

  // The journal keeps the file too, but the user is told that the journal may be deleted. A library
  // that differs is the damage that is being mended, and is too large to copy.
  void save_if_edited(const std::string& path, const RecordRow& row) {
    if (!is_under(path, changes_.site) || is_shared_object_name(row.path) || row.hash.empty() ||
        contains(row.path, ".dist-info/") || !is_regular(path) || changes_.edited.contains(path) ||
        !was_edited(path, row))
      return;
    // The file may be the one that another wheel has put there.
    for (const Distribution* wheel : stager_.before_.wheels()) {
      for (const RecordRow& other : parse_record(wheel->read("RECORD"), row.path)) {
        if (other.path == row.path && !was_edited(path, other)) return;
      }
    }
    std::string saved = strf("{}.saved/{}", changes_.site, row.path);
    for (size_t number = 2; examine(saved); ++number)
      saved = strf("{}.saved-{}/{}", changes_.site, number, row.path);
    const File source = File::open(path, O_RDONLY);
    File copy = File::open(unpacker_.new_folder() / "saved", O_WRONLY | O_CREAT | O_EXCL);
    copy.copy_from(source, source.size());
    changes_.add(saved, copy.path());
    changes_.edited.insert(path);
  }

  // A file that a wheel which stays lists too is left. If it may have other bytes, that wheel is
  // installed again.
  void take_away(const Projects& projects, bool is_for_good) {
    Distributions going;
    for (const Distribution* wheel : installed_->wheels()) {
      if (!projects.contains(wheel->project)) continue;
      if (!is_here(*wheel) && is_for_good)
        throw obstacle(strf("{} is in {}, outside this environment", wheel->title(), wheel->site));
      if (!is_here(*wheel)) continue;
      require_replaceable(*going.emplace_back(wheel));
      for (const auto& [path, row] :
           is_staged(*wheel) ? RecordRows() : recorded_files(*wheel, changes_.site))
        save_if_edited(path, row);
    }
    const Uninstalled gone = changes_.uninstall(trial_->survey.root(), going, installed_->wheels());
    trial_->survey.root().require_all_was_read();
    refuse(gone.detour);
    for (const Distribution* wheel : is_for_good ? gone.overwritten : Distributions())
      again_.push_back(pin_on(*wheel));
  }

  void remove(const Projects& projects) {
    take_away(projects, true);
    look();
  }

  void put(const Distribution& wheel, const std::string& site) {
    require_replaceable(wheel);
    for (const auto& [place, row] : recorded_files(wheel, site)) {
      const std::string source = (fs::path(wheel.site) / row.path).lexically_normal();
      if (!examine(source) || !is_under(place, site == changes_.site ? changes_.top() : site))
        continue;
      refuse(changes_.detour_to(place));
      changes_.add(place, source);
    }
  }

  // For each project that has a library which `wheel` has with other bytes, what to say of it.
  void find_clashes(const Distribution& wheel, const Projects& coming,
                    std::map<std::string, std::string>& clashes) const {
    for (const Distribution* other : installed_->wheels()) {
      for (const RecordRow& row : wheel.shared_objects()) {
        const RecordRow* its =
            coming.contains(other->project) || !is_here(*other) ? nullptr : other->row_of(row.path);
        if (its != nullptr && its->hash != row.hash)
          clashes.emplace(other->project, strf("{} would overwrite the {} of {}", wheel.title(),
                                               base_name(row.path), other->title()));
      }
    }
  }

  // An index may have a stranger's package of the same name and version as a private one.
  void require_same_build(const Distribution& coming) const {
    const Distribution* old = stager_.before_.installed(coming.project);
    if (old == nullptr || old->version != coming.version) return;
    const auto files_of = [](const Distribution& wheel) {
      std::map<std::string, std::string> hashes;
      for (const RecordRow& row : parse_record(wheel.read("RECORD"))) {
        if (row.hash.starts_with("sha256=") && !row.path.starts_with("..") &&
            !contains(row.path, ".dist-info/") && !row.path.ends_with(".pyc"))
          hashes[row.path] = row.hash;
      }
      return hashes;
    };
    const auto had = files_of(*old);
    const auto has = files_of(coming);
    if (had.empty() || has.empty() || had == has) return;
    throw obstacle(
        strf("the {} that can be had now has other files than the one that was installed, so "
             "install that again from where it came",
             old->title()));
  }

  // What to ask the installer for. A package that came from no index is never taken from one.
  [[nodiscard]] std::string source_of(const Requirement& wanted) const {
    const Distribution* old = stager_.before_.installed(wanted.project);
    const auto origin = old != nullptr ? origin_of(*old) : std::nullopt;
    if (!origin) return wanted.str();
    if (wanted.versions.named() == old->version && origin->can_be_had(stager_.real_.survey.root()))
      return strf("{} @ {}", wanted.project, origin->url);
    if (is_cuda_wheel(wanted.project)) return wanted.str();
    throw obstacle(strf("{} came from {} and not from an index, so it is yours to install anew",
                        old->title(), origin->url));
  }

  void take_in(const std::string& staged_site, bool may_overwrite) {
    Files files(Root(), {});
    const auto wheels = read_distributions(files, staged_site);
    Projects coming;
    for (const Distribution& wheel : wheels) coming.insert(wheel.project);
    std::map<std::string, std::string> clashes;
    for (const Distribution& wheel : wheels) {
      if (!may_overwrite) find_clashes(wheel, coming, clashes);
      require_same_build(wheel);
    }
    take_away(coming, false);
    for (const Distribution& wheel : wheels) put(wheel, changes_.site);
    files.root().require_all_was_read();
    look();
    // Two releases of vLLM take one library under two names, and the old one is then of no use.
    Projects orphans;
    for (const auto& [project, clash] : clashes) {
      if (!stager_.is_orphan(project, *installed_)) throw obstacle(clash);
      orphans.insert(project);
    }
    if (!orphans.empty()) remove(orphans);
  }

  // Exactly these, with no dependencies.
  void bring(const Requirements& requirements, bool may_overwrite) {
    Requirements cuda;
    Strings others;
    std::string index = index_;
    for (const Requirement& one : requirements) {
      const std::string source = source_of(one);
      is_cuda_wheel(one.project) && source == one.str() ? cuda.push_back(one)
                                                        : others.push_back(source);
      const auto version = one.versions.named();
      if (index.empty() && version && version->has_local() &&
          one.project.starts_with(kTorchProject))
        index = index_for_label(split(version->str(), '+')[1]);
    }
    if (!cuda.empty()) take_in(unpacker_.from_store(cuda), may_overwrite);
    if (!others.empty()) take_in(unpacker_.from_installer(others, index), may_overwrite);
  }

  void install_apart(const Strings& texts) {
    Requirements requirements;
    for (const std::string& text : texts) requirements.push_back(Requirement::parse(text).value());
    Files files(Root(), {});
    for (const Distribution& wheel : read_distributions(files, unpacker_.from_store(requirements)))
      put(wheel, absolute_path(changes_.site, kApartFolder));
    look();
  }

  void install(const fix::InstallPackages& step) {
    index_ = step.index;
    overwrites_ = step.overwrites;
    Projects named;
    bool needs_resolver = false;
    for (const std::string& text : step.requirements) {
      const Requirement& one = wanted_.emplace_back(Requirement::parse(text).value());
      named.insert(one.project);
      const bool is_plain = one.versions.named() && contains(step.options, "--no-deps");
      needs_resolver = needs_resolver || (!is_cuda_wheel(one.project) && !is_plain);
    }
    movable_ = stager_.before_.closure(named, true);
    if (needs_resolver) resolve();
  }

  // The installer sees the real environment, so it is told what has been changed.
  void resolve() {
    Strings requirements = texts_of(wanted_);
    Strings constraints;
    for (const Distribution* wheel : stager_.before_.wheels()) {
      if (wheel->version.has_local() && installed_->installed(wheel->project) == nullptr)
        constraints.push_back(strf("{}!={}", wheel->project, wheel->version.str()));
    }
    for (const Dependency& one : installed_->all()) {
      if (!movable_.contains(one.by->project) && !one.on->versions.is_any() &&
          installed_->is_met(*one.on))
        constraints.push_back(one.on->project + one.on->versions.str());
    }
    for (const Distribution* wheel : installed_->wheels()) {
      if (is_staged(*wheel) && !movable_.contains(wheel->project) && !has_resolved_)
        constraints.push_back(pin_on(*wheel).str());
    }
    has_resolved_ = true;
    Strings pins = unpacker_.resolve(requirements, constraints, index_);
    std::erase_if(pins, [&](const std::string& pin) {
      const auto parsed = Requirement::parse(pin);
      if (!parsed || !parsed->versions.named())
        throw obstacle(strf("the installer wants {}, which is no release", ticked(pin)));
      const Distribution* has = installed_->installed(parsed->project);
      return has != nullptr && has->version == parsed->versions.named();
    });
    for (std::string& pin : pins) pin = source_of(Requirement::parse(pin).value());
    if (!pins.empty()) take_in(unpacker_.from_installer(pins, index_), overwrites_);
  }

  [[nodiscard]] bool was_unmet(const Dependency& one) const {
    const auto before = stager_.before_.on(one.on->project);
    return std::any_of(before.begin(), before.end(), [&](const Dependency& old) {
      return old.text() == one.text() && !stager_.before_.is_met(*old.on);
    });
  }

  // The release that the environment has had, if that will do.
  [[nodiscard]] Requirement narrowed(Requirement wanted) const {
    if (const auto clash = installed_->narrow(wanted))
      throw obstacle(strf("{} is needed, and {}", wanted.str(), clash->text()));
    const Distribution* old = stager_.before_.installed(wanted.project);
    return old != nullptr && wanted.versions.holds_for(old->version) ? pin_on(*old) : wanted;
  }

  // One round. False if nothing was left to do.
  bool mend() {
    std::map<std::string, Requirement> lacking;
    for (const Requirement& one : wanted_) {
      if (!installed_->is_met(one)) lacking.emplace(one.project, narrowed(one));
    }
    std::erase_if(again_, [&](auto& one) {
      return !installed_->is_met(one) || lacking.contains(one.project);
    });
    if (!again_.empty()) {
      bring(std::exchange(again_, {}), true);
      return true;
    }
    Projects orphans;
    const size_t had = wanted_.size();
    for (const Dependency& one : lacking.empty() ? installed_->all() : std::vector<Dependency>()) {
      if (installed_->is_met(*one.on) || was_unmet(one)) continue;
      const std::string& by = one.by->project;
      const bool may_move = movable_.contains(by) && !is_staged(*one.by);
      const bool is_absent = installed_->installed(one.on->project) == nullptr;
      if (may_move && stager_.is_orphan(by, *installed_)) {
        orphans.insert(by);
      } else if ((is_cuda_wheel(one.on->project) && !(may_move && has_resolved_ && !is_absent)) ||
                 (is_absent && stager_.before_.is_met(*one.on))) {
        lacking.emplace(one.on->project, narrowed(*one.on));
      } else if (tried_.insert(one.text()).second) {
        wanted_.push_back(may_move ? Requirement{by} : *one.on);
      } else {
        throw obstacle(one.text());
      }
    }
    Requirements coming;
    for (const auto& entry : lacking) coming.push_back(entry.second);
    if (!orphans.empty()) remove(orphans);
    if (wanted_.size() > had) resolve();
    if (orphans.empty() && wanted_.size() == had && !coming.empty()) bring(coming, overwrites_);
    return !orphans.empty() || wanted_.size() > had || !coming.empty();
  }

  const Stager& stager_;
  WheelUnpacker& unpacker_;
  Changes changes_;
  std::unique_ptr<Trial> trial_;
  std::optional<Dependencies> installed_;
  Requirements wanted_;
  Requirements again_;
  Projects movable_;  // what was named, and what it has brought in
  std::string index_;
  bool overwrites_ = false;
  bool has_resolved_ = false;
  std::set<std::string> tried_;
};

Stager::Stager(const Diagnosis& real, WheelUnpacker& unpacker)
    : real_(real),
      unpacker_(unpacker),
      markers_(unpacker.python().markers()),
      before_(real.wheels(), markers_) {}

Changes Stager::stage(Changes changes, const Fix& fix, const Diagnosis& now) const {
  return Job(*this, std::move(changes)).run(fix, now);
}

Dependencies Stager::dependencies_of(Distributions wheels) const {
  return Dependencies(std::move(wheels), markers_);
}

bool Stager::is_orphan(const std::string& project, const Dependencies& now) const {
  Projects roots;
  for (const Distribution* wheel : now.wheels()) {
    if (before_.installed(wheel->project) != nullptr && before_.on(wheel->project).empty())
      roots.insert(wheel->project);
  }
  return now.installed(project) != nullptr && before_.closure(roots).contains(project) &&
         !now.closure(roots).contains(project);
}

}  // namespace curig
