#include "inspect/machine/built_with.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/libraries.h"
#include "inspect/machine/opened.h"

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

// The digits after `word` in a version such as 0.4.14+cuda11.cudnn86.
std::string digits_after(const Version& version, std::string_view word) {
  const std::string& text = version.str();
  for (std::string_view part : split(split(text, '+').back(), '.')) {
    if (eat_prefix(part, word) && part.size() >= 2 && parse_unsigned(part))
      return std::string(part);
  }
  return "";
}

// Before JAX had plugins, its builds for CUDA differed only in their versions.
BuiltWith by_its_version(const Framework& framework, const Distribution& wheel) {
  const std::string cuda = digits_after(wheel.version, "cuda");
  if (cuda.empty()) return {};
  const auto release =
      Version::parse(cuda.size() > 2 ? strf("{}.{}", cuda.substr(0, 2), cuda.substr(2)) : cuda);
  const std::string cudnn = digits_after(wheel.version, kCudnnPackage);
  BuiltWith built{release, cudnn.empty() ? 0 : *parse_unsigned(cudnn.substr(0, 1))};
  for (const std::string_view package : words(framework.vital)) {
    // These builds open CUPTI only to profile.
    if (package != kCuptiPackage) built.packages.emplace_back(package);
  }
  return built;
}

BuiltWith built_with(Survey& survey, const Framework& framework, const std::string& path) {
  const std::string site = site_holding(path).value();
  const std::string inside = path.substr(site.size() + 1);
  // Of a framework in parts, only the plugin is built for what the others declare.
  if (!framework.parts.empty() && !matches_any(words(framework.opens_declared)[0], inside)) {
    for (const Distribution& wheel : survey.distributions(site)) {
      if (framework.has_project(wheel.project) && wheel.row_of(inside) != nullptr)
        return by_its_version(framework, wheel);
    }
    return {};
  }
  BuiltWith built = by_its_record(survey, framework, site);
  const BuiltWith declared = by_its_wheels(survey, framework, site, inside);
  if (!built.cuda) built = declared;
  add_new(built.packages, declared.packages);
  return built;
}

}  // namespace

std::optional<Version> cudnn_built_with(const Framework& framework, const Distribution& wheel,
                                        uint64_t generation) {
  std::optional<Version> built;
  if (const std::string digits = digits_after(wheel.version, kCudnnPackage); !digits.empty())
    built = Version::parse(strf("{}.{}", digits[0], digits[1]));
  // Builds by others may have used any.
  if (contains(wheel.read("WHEEL"), "manylinux") && !wheel.version.has_local()) {
    for (const std::string_view row : words(framework.cudnn_by_release)) {
      if (wheel.version >= Version::parse(split(row, '=')[0]))
        built = Version::parse(split(row, '=')[1]);
    }
    for (const Requirement& one : wheel.requirements()) {
      auto floor = one.versions.floor();
      if (package_identity(one.project) == kCudnnPackage && floor && floor->part(0) == generation)
        return floor;
    }
  }
  return built && built->part(0) == generation ? built : std::nullopt;
}

std::vector<Opened> names_put_together(Survey& survey, const Framework& framework,
                                       const std::string& path) {
  BuiltWith built = built_with(survey, framework, path);
  if (!built.cuda) return {};
  const bool needs_curand =
      std::ranges::any_of(survey.distributions(site_holding(path).value()), [&](auto& wheel) {
        return framework.has_project(wheel.project) &&
               wheel.version < Version::parse(framework.curand_until);
      });
  if (needs_curand) add_new(built.packages, std::string(kCurandPackage));
  std::vector<Opened> names;
  for (const std::string& package : built.packages) {
    const Strings stems = core_stems(package, 0);
    if (stems.empty()) continue;
    const Necessity necessity = needs_curand && package == kCurandPackage
                                    ? Necessity::required
                                    : necessity_for(&framework, package);
    if (package == kCudnnPackage && built.cudnn != 0) {
      names.push_back({strf("{}.so.{}", stems.back(), built.cudnn), necessity});
    } else if (auto name = soname_in_release(stems.back(), *built.cuda)) {
      names.push_back({std::move(*name), necessity});
    }
  }
  return names;
}

}  // namespace curig
