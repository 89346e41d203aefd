#include "inspect/machine/built_with.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/libraries.h"

namespace curig {
namespace {

struct BuiltWith {
  std::optional<Version> cuda;
  uint64_t cudnn = 0;  // its generation
  Strings packages;
};

// Reads both `('cuda_version', '11.2')` and `cuda_version_number = '10.1'`.
std::optional<Version> quoted_version(std::string_view source, std::string_view key) {
  const size_t at = source.find(key);
  if (at == source.npos) return std::nullopt;
  const auto parts = split(source.substr(at), '\'');
  const size_t value = parts[0] == key ? 2 : 1;
  return value < parts.size() ? Version::parse(parts[value]) : std::nullopt;
}

BuiltWith by_its_record(Survey& survey, const Framework& framework, const std::string& site) {
  if (framework.build_record.empty()) return {};
  const std::string source = survey.root().read(absolute_path(site, framework.build_record));
  const auto cudnn = quoted_version(source, "cudnn_version");
  const auto vital = words(framework.vital);
  return {quoted_version(source, "cuda_version"), cudnn ? cudnn->part(0) : 0,
          Strings(vital.begin(), vital.end())};
}

// A framework may have extras for two majors. A plugin then has its own in its folder's name.
BuiltWith by_its_wheels(Survey& survey, const Framework& framework, const std::string& site,
                        std::string_view inside) {
  std::map<uint64_t, uint64_t> cudnns;
  BuiltWith built;
  CudaMajor cuda;
  for (const Distribution& wheel : survey.distributions(site)) {
    // A build without CUDA may declare the same extras.
    if (!framework.has_project(wheel.project) || wheel.project.ends_with("-cpu")) continue;
    for (const Requirement& one : wheel.requirements()) {
      const Component* component = find_component(one.project);
      if (component == nullptr || !one.project.starts_with("nvidia-")) continue;
      if (!component->is_part_of_nvcc) add_new(built.packages, std::string(component->name));
      const CudaMajor its = spelled_major(one.project);
      if (!cuda || !contains(inside, strf("cuda{}/", cuda))) cuda = its.or_else(cuda);
      const auto floor = one.versions.floor();
      if (component->name == kCudnnPackage && its && floor)
        cudnns[*its] = std::max(cudnns[*its], floor->part(0));
    }
  }
  if (cuda) built.cuda = Version::parse(std::to_string(*cuda));
  built.cudnn = cudnns[*cuda];
  return built;
}

}  // namespace

bool needs_curand(Survey& survey, const Framework& framework, const std::string& site) {
  return !framework.build_record.empty() &&
         std::ranges::any_of(survey.distributions(site), [&](const Distribution& wheel) {
           return framework.has_project(wheel.project) && wheel.version < Version::parse("2.13");
         });
}

Strings names_put_together(Survey& survey, const Framework& framework, const std::string& path) {
  const std::string site = site_holding(path).value();
  BuiltWith built = by_its_record(survey, framework, site);
  const BuiltWith declared = by_its_wheels(survey, framework, site, path.substr(site.size()));
  if (!built.cuda) built = declared;
  if (!built.cuda) return {};
  add_new(built.packages, declared.packages);
  if (needs_curand(survey, framework, site)) add_new(built.packages, std::string(kCurandPackage));
  Strings names;
  for (const std::string& package : built.packages) {
    const Strings stems = core_stems(package, 0);
    if (stems.empty()) continue;
    if (package == kCudnnPackage && built.cudnn != 0) {
      names.push_back(strf("{}.so.{}", stems.back(), built.cudnn));
    } else if (auto name = soname_in_release(stems.back(), *built.cuda)) {
      names.push_back(std::move(*name));
    }
  }
  return names;
}

}  // namespace curig
