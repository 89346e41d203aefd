#include "write/prefix/licences.h"

#include <algorithm>

#include "base/rel_path.h"
#include "inspect/machine/conda.h"

namespace curig {
namespace {

bool is_licence_name(std::string_view path) {
  const std::string name = lower(base_name(path));
  return name.starts_with("licen") || name.starts_with("eula") || name.starts_with("copying");
}

void add_tree(Survey& survey, const std::string& folder, Strings& paths, int depth = 3) {
  for (std::string& path : survey.files.children(folder)) {
    if (!survey.root().is_folder(path)) {
      paths.push_back(std::move(path));
    } else if (depth > 0) {
      add_tree(survey, path, paths, depth - 1);
    }
  }
}

}  // namespace

// conda installs few licences. The rest stay in its cache of packages, which each record names.
void LicenceFinder::read_environment(const std::string& top) {
  for (const CondaPackage& package : conda_packages(survey_, top)) {
    const std::string text = survey_.root().read(package.record);
    if (!contains(text, ".so")) continue;
    const CondaRecord record = parse_conda_record(text);
    Licences licences{package.name};
    if (record.unpacked.starts_with('/'))
      add_tree(survey_, record.unpacked + "/info/licenses", licences.paths);
    const bool is_cached = !licences.paths.empty();
    for (const std::string& own : record.files) {
      if (contains(own, ".so")) owners_[absolute_path(top, own)] = packages_.size();
      if (!is_cached && (own.starts_with("share/licenses/") || is_licence_name(own)))
        licences.paths.push_back(absolute_path(top, own));
    }
    packages_.push_back(std::move(licences));
  }
}

Licences LicenceFinder::in_conda(const std::string& file) {
  const std::string real = survey_.root().real(file).value_or(file);
  for (std::string top = parent_of(real); top != "/"; top = parent_of(top)) {
    if (!survey_.root().is_folder(top + "/conda-meta")) continue;
    if (environments_.insert(top).second) read_environment(top);
    break;
  }
  const auto owner = owners_.find(real);
  return owner != owners_.end() ? packages_[owner->second] : Licences();
}

Strings LicenceFinder::of_wheel(const Distribution& wheel) {
  Strings paths = survey_.files.children(wheel.folder() + "/licenses");
  std::ranges::copy_if(survey_.files.children(wheel.folder()), std::back_inserter(paths),
                       is_licence_name);
  return paths;
}

Strings LicenceFinder::of_family(const Family& family) {
  const std::string& file = family.files.back().path;
  if (const Distribution* wheel = survey_.identify(file).wheel) return of_wheel(*wheel);
  Strings paths = survey_.files.children(strf("{}/licenses/{}", family.place.path, family.package));
  if (paths.empty()) paths = in_conda(file).paths;
  const std::string toolkits = family.place.path + "/EULA.txt";
  if (paths.empty() && family.place.kind == PlaceKind::toolkit && survey_.root().exists(toolkits))
    paths.push_back(toolkits);
  return paths;
}

}  // namespace curig
