#include "inspect/machine/conda.h"

#include <nlohmann/json.hpp>

#include "base/json_depth.h"
#include "base/rel_path.h"

namespace curig {
namespace {

// Of the text or the list of texts at this key.
Strings texts_at(const nlohmann::json& object, const char* key) {
  Strings texts;
  const auto found = object.find(key);
  if (found == object.end()) return texts;
  for (const nlohmann::json& item : *found) {
    if (item.is_string()) texts.push_back(item.get<std::string>());
  }
  return texts;
}

}  // namespace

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

CondaRecord parse_conda_record(const std::string& text) {
  if (is_json_too_deep(text)) return {};
  const auto json = nlohmann::json::parse(text, nullptr, false);
  CondaRecord record{.files = texts_at(json, "files")};
  for (const std::string& spec : texts_at(json, "depends"))
    record.dependencies.push_back(spec.substr(0, spec.find_first_of(" <>=")));
  Strings folders = texts_at(json, "extracted_package_dir");
  if (folders.empty() && json.contains("link")) folders = texts_at(json["link"], "source");
  if (!folders.empty()) record.unpacked = folders[0];
  return record;
}

CudaMajor cuda_of_conda(Survey& survey, const std::string& top) {
  for (const CondaPackage& package : conda_packages(survey, top)) {
    if (package.name != "cuda-version" && package.name != kCondaToolkit) continue;
    if (const auto version = Version::parse(package.version)) return version->part(0);
  }
  return {};
}

}  // namespace curig
