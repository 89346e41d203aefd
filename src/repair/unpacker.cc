#include "repair/unpacker.h"

#include <unistd.h>

#include "base/parallel.h"
#include "base/rel_path.h"
#include "output/install.h"
#include "output/wheel_files.h"
#include "wheels/chooser.h"

namespace curig {

WheelUnpacker::WheelUnpacker(std::function<Fetcher&()> fetcher, const Guard& guard, Python python,
                             bool has_pip)
    : fetcher_(std::move(fetcher)), guard_(guard), python_(std::move(python)), has_pip_(has_pip) {}

fs::path WheelUnpacker::new_folder() {
  if (!scratch_)
    scratch_.emplace(::access(python_.site.c_str(), W_OK) == 0 ? fs::path(python_.site)
                                                               : private_temporary_folder());
  fs::path folder = real_path(scratch_->path()) / std::to_string(++folders_);
  make_folders(folder);
  return folder;
}

std::string WheelUnpacker::from_store(const std::vector<Requirement>& requirements) {
  Fetcher& fetcher = fetcher_();
  const WheelLock no_lock;
  WheelChooser chooser(fetcher, python_, no_lock);
  std::vector<Want> wants(requirements.size());
  parallel_for(requirements.size(), Fetcher::kConnections, [&](size_t i) {
    const Requirement plain{requirements[i].project, {}, requirements[i].versions};
    try {
      wants[i] =
          chooser.want_for(chooser.choose({.key = plain.str(), .requirement = plain}).at(0), true);
    } catch (const Error& error) {
      throw error.during(strf("cannot get {}", plain.str()));
    }
  });
  const std::vector<Stored> held = materialize(wants, fetcher);
  std::vector<const Stored*> linked;
  for (const Stored& wheel : held) {
    if (!can_be_linked(wheel))
      throw Error(ErrorKind::usage, strf("{} is not laid out as a wheel", wheel.artifact.title()));
    linked.push_back(&wheel);
  }
  const fs::path site = new_folder() / "lib" / base_name(dir_name(python_.site)) / "site-packages";
  make_folders(site);
  install_wheels(guard_, site, linked, false);
  return site;
}

std::unique_ptr<OwnInstaller> WheelUnpacker::installer(const std::string& index) {
  if (!has_pip_ && !find_program("uv"))
    throw Error(ErrorKind::usage, "the environment has no pip, and there is no uv on PATH");
  // Whoever has named an index, as for a mirror, does not want another to be asked.
  const Origins& origins = fetcher_().origins();
  const bool is_free = origins.is_index_a_guess || (origins.pip_if_unreachable && !origins.index);
  return std::make_unique<OwnInstaller>(has_pip_ ? InstallerKind::pip : InstallerKind::uv, python_,
                                        origins, is_free ? index : "", guard_.reporter());
}

Strings WheelUnpacker::resolve(const Strings& requirements, const Strings& constraints,
                               const std::string& index) {
  return installer(index)->changes_for(requirements, constraints);
}

std::string WheelUnpacker::from_installer(const Strings& requirements, const std::string& index) {
  constexpr size_t kMostNamed = 3;
  const auto own = installer(index);
  guard_.reporter().note(strf("Getting {} with {}",
                              requirements.size() > kMostNamed
                                  ? counted(requirements.size(), "package")
                                  : join(requirements, ", "),
                              has_pip_ ? "pip" : "uv"));
  const fs::path folder = new_folder();
  own->install_below(folder, requirements);
  Files files(Root(), {});
  Strings sites = sites_of(files, folder);
  std::erase_if(sites, [&](const std::string& site) { return files.names(site).empty(); });
  if (sites.size() != 1)
    throw Error(ErrorKind::usage, strf("the installer has not put {} into one site-packages",
                                       join(requirements, " ")));
  return sites[0];
}

}  // namespace curig
