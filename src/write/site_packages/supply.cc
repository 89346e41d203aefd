#include "write/site_packages/supply.h"

#include "write/site_packages/journal.h"

namespace curig {
namespace {

// As with pip and uv, a file goes even if another wheel lists it too.
Changes uninstalling(const std::string& site,
                     const std::function<bool(const Distribution&)>& goes) {
  Files files(Root(), {});
  const std::vector<Distribution> installed = read_distributions(files, site);
  auto going = pointers_to(installed);
  std::erase_if(going, [&](const Distribution* wheel) { return !goes(*wheel); });
  Changes changes{site};
  if (const auto detour = changes.uninstall(files.root(), going, going).detour)
    throw Error(ErrorKind::usage,
                strf("{} is a link or a mount, and curig changes nothing behind one", *detour));
  files.root().require_all_was_read();
  return changes;
}

}  // namespace

void Supply::move_away(const Changes& changes) {
  if (changes.is_empty()) return;
  if (!scratch_) scratch_.emplace(site_);
  Journal(site_, scratch_->path() / "journal").apply(changes);
}

Installed Supply::apply(const std::vector<WheelToInstall>& wheels, const Strings& removed,
                        InstallStyle style) {
  wheels_ = wheels;
  style_ = style;
  Strings projects = removed;
  for (const WheelToInstall& wheel : wheels) projects.push_back(wheel.stored->artifact.name);
  {
    const File lock = lock_folder(site_);
    move_away(uninstalling(
        site_, [&](const Distribution& wheel) { return holds(projects, wheel.project); }));
  }
  style.make_way = [&](const Strings& places) {
    Changes changes{site_};
    for (const std::string& place : places) changes.remove(place);
    move_away(changes);
    for (const WheelToInstall& wheel : wheels) sha256s_.push_back(wheel.stored->artifact.sha256);
  };
  return install_wheels(guard_, site_, wheels, style);
}

void Supply::restore_shared_files() {
  std::erase_if(wheels_, [&](const WheelToInstall& wheel) {
    return installed_from(fs::path(site_) / dist_info_of(*wheel.stored)) !=
           wheel.stored->artifact.sha256;
  });
  style_.only_what_is_gone = true;
  if (!wheels_.empty()) install_wheels(guard_, site_, wheels_, style_);
}

void Supply::take_back() {
  const File lock = lock_folder(site_);
  uninstalling(site_, [&](const Distribution& wheel) {
    return holds(sha256s_, installed_from(wheel.folder()));
  }).remove_now();
  sha256s_.clear();
  if (!scratch_) return;
  for (Journal journal(site_, scratch_->path() / "journal"); journal.count() > 0;) journal.undo();
}

}  // namespace curig
