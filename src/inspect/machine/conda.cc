#include "inspect/machine/conda.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_depth.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "formats/python/imports.h"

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

std::vector<CondaGpuPackage> conda_gpu_packages(Survey& survey, const std::string& top) {
  const auto has_libraries = [](const std::string& name) {
    return name == kCondaToolkit || find_component(replace_all(name, "-", "_")) != nullptr;
  };
  std::vector<CondaGpuPackage> found;
  for (CondaPackage& package : conda_packages(survey, top)) {
    const bool is_nvidias = has_libraries(package.name);
    if (!is_nvidias && matches_any("cuda-* nsight* libcu* libnv*", package.name)) continue;
    // A build for one CUDA release may leave that to the system.
    const bool is_sure = is_nvidias || matches_any("*cuda[0-9][0-9][0-9]*", package.build);
    const std::string text = survey.root().read(package.record);
    // This spares parsing most records.
    if (!is_sure && !has_any(text, "\"cud|\"libcu|\"libn")) continue;
    CondaRecord record = parse_conda_record(text);
    if (is_sure || std::ranges::any_of(record.dependencies, has_libraries))
      found.push_back({std::move(package), std::move(record), is_nvidias});
  }
  return found;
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
