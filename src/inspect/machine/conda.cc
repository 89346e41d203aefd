#include "inspect/machine/conda.h"

#include "base/rel_path.h"

namespace curig {

std::vector<CondaPackage> conda_packages(Survey& survey, const std::string& top) {
  std::vector<CondaPackage> found;
  for (const std::string& record : survey.files.children(top + "/conda-meta")) {
    std::string_view stem = base_name(record);
    if (!eat_suffix(stem, ".json")) continue;
    auto parts = split(stem, '-');
    if (parts.size() < 3) continue;
    const std::string build(parts.back());
    const std::string version(parts[parts.size() - 2]);
    parts.resize(parts.size() - 2);
    found.push_back({join(parts, "-"), version, build, record});
  }
  return found;
}

std::optional<CondaPackage> conda_owner(Survey& survey, const std::string& top,
                                        const std::string& path) {
  if (!path.starts_with(top + "/")) return std::nullopt;
  const std::string listed = strf("\"{}\"", path.substr(top.size() + 1));
  for (CondaPackage& package : conda_packages(survey, top)) {
    if (contains(survey.root().read(package.record), listed)) return std::move(package);
  }
  return std::nullopt;
}

}  // namespace curig
