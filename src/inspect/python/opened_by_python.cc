#include "inspect/python/opened_by_python.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "inspect/machine/opened.h"

namespace curig {

Strings named_in(const std::vector<std::string_view>& sources) {
  constexpr std::string_view kCall = "load_nvidia_dynamic_lib(";
  Strings families;
  const auto add = [&](const std::string& file) {
    const auto name = LibraryName::parse(file);
    if (name && !name->is_driver() && !holds(families, name->package))
      families.emplace_back(name->package);
  };
  for (const std::string_view source : sources) {
    const std::string text = replace_all(source, "'", "\"");
    const bool takes_variable = contains(replace_all(text, strf("{}\"", kCall), ""), kCall);
    for (size_t at = 0; (at = text.find('"', at)) != text.npos; ++at) {
      const std::string_view word =
          std::string_view(text).substr(at + 1, text.find('"', at + 1) - at - 1);
      const std::string_view before = std::string_view(text).substr(0, at);
      if (word.empty() || !is_made_of(word, "_.")) continue;
      if (takes_variable || before.ends_with(kCall)) add(strf("lib{}.so", word));
      if (before.ends_with("CDLL(")) add(std::string(word));
    }
  }
  return families;
}

std::optional<std::string_view> family_bound_by(const PythonPackage& package,
                                                const std::string& path) {
  if (package.framework != nullptr || !package.is_top_level() || !is_compiled_module(path) ||
      !package.declares(kPathfinderWheel))
    return std::nullopt;
  const LibraryFamily* family = family_of_package(package_identity(split(base_name(path), '.')[0]));
  if (family == nullptr || family->package == kDriverPackage) return std::nullopt;
  return family->package;
}

std::vector<Opened> PythonEnv::opened_from_python(const PythonPackage& package) const {
  const auto listed =
      words(package.framework != nullptr ? package.framework->opens_from_python : "");
  Strings families(listed.begin(), listed.end());
  if (package.framework == nullptr &&
      (package.is_top_level() || package.declares(kPathfinderWheel)))
    families = named_in(loading_code(package));
  // A package with no GPU code of its own can get kernels from the bindings only by compiling them.
  const auto has_no_other_way = [](const PythonPackage* one) {
    return one->is_top_level() && one->framework == nullptr && !one->uses_gpu();
  };
  if (package.name == kBindingsWheel && std::ranges::any_of(package.dependents, has_no_other_way))
    add_new(families, std::string(kNvrtcPackage));
  CudaMajor major = package.release ? package.release->part(0) : major_in_project(package.name);
  for (size_t at = 0; !major && !families.empty() && at < package.gpu_files.size(); ++at)
    major = cuda_major_of_file(survey_, package.gpu_files[at]);
  std::vector<Opened> opened;
  for (const std::string& family : families) {
    const auto name = family == "nvml" ? std::string(kNvmlLibrary)
                                       : soname_in(core_stems(family, 0).back(), major);
    // A package that is named after the library is there to call it.
    const bool is_vital = package.requires_library(family) ||
                          (package.is_top_level() && contains(package.name, family));
    const Necessity necessity = package.framework != nullptr
                                    ? necessity_for(package.framework, family)
                                : is_vital               ? Necessity::required
                                : package.is_top_level() ? Necessity::usual
                                                         : Necessity::optional;
    if (name) opened.push_back({*name, necessity});
  }
  // Such a module opens its library on first use, so the import works without it. But bindings for
  // a single library can do nothing else.
  std::set<std::optional<std::string_view>> bound;
  for (const std::string& path : package.gpu_files) bound.insert(family_bound_by(package, path));
  bound.erase(std::nullopt);
  for (const std::string& path : package.gpu_files) {
    const auto family = family_bound_by(package, path);
    if (!family || holds(families, *family)) continue;
    families.emplace_back(*family);
    if (const auto name = soname_in(core_stems(*family, 0).back(), major))
      opened.push_back({*name, bound.size() == 1 && contains(package.name, *family)
                                   ? Necessity::required
                               : package.requires_library(*family) ? Necessity::usual
                                                                   : Necessity::optional});
  }
  return opened;
}

}  // namespace curig
