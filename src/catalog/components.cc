#include "catalog/components.h"

#include <algorithm>
#include <map>

#include "catalog/frameworks.h"

namespace curig {
namespace {

// CUDA 13 dropped the `-cu12` from the toolkit's wheel names and split up nvcc.
constexpr uint64_t kFirstUnsuffixedCuda = 13;

Strings name_parts(std::string_view spelling) {
  Strings parts(1);
  for (const char c : lower(trim(spelling))) {
    if (c == '-' || c == '_' || c == '.') {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

CudaMajor major_suffix(std::string_view part) {
  return eat_prefix(part, "cu") ? parse_unsigned(part).value_or(0) : 0;
}

// A name without what its spellings differ in.
std::string stem_of(std::string_view spelling) {
  std::string stem;
  for (const std::string& whole : name_parts(spelling)) {
    std::string_view part = whole;
    if (part == "cu%" || major_suffix(part)) continue;
    if (stem.empty()) eat_prefix(part, "lib");
    if (stem.empty() && (part == "nvidia" || part == "cuda")) continue;
    if (!stem.empty() && !part.empty()) stem += '_';
    stem += part;
  }
  return stem.empty() ? lower(spelling) : stem;
}

const Component* by_name(std::string_view name) {
  for (const Component& component : facts::components) {
    if (component.name == name) return &component;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> Component::folder_in_wheel(uint64_t cuda_major) const {
  if (cuda_major == 0 || (!in_toolkit() && !library.has_parts)) return std::nullopt;
  if (in_toolkit() && cuda_major >= 13) return strf("nvidia/cu{}/lib", cuda_major);
  const std::string project = wheel_project(cuda_major);
  std::string_view folder = std::string_view(project).substr(0, project.rfind('-'));
  if (!eat_prefix(folder, "nvidia-")) return std::nullopt;
  return strf("nvidia/{}/lib", replace_all(folder, "-", "_"));
}

std::string Component::wheel_project(uint64_t cuda_major) const {
  if (!in_toolkit()) return replace_all(wheel, "%", std::to_string(cuda_major));
  std::string project(wheel);
  if (cuda_major < kFirstUnsuffixedCuda) project += "-cu" + std::to_string(cuda_major);
  return project;
}

const Component* find_component(std::string_view spelling) {
  if (const Component* component = by_name(spelling)) return component;
  // Never destroyed, since a host's exit handler may call the library.
  static const auto& by_stem = *[] {
    auto& all = *new std::map<std::string, const Component*>;

    for (const Component& component : facts::components) {
      all.emplace(component.name, &component);
      for (const std::string_view other :
           {component.redist_key, component.wheel, component.alias}) {
        if (!other.empty()) all.emplace(stem_of(other), &component);
      }
    }
    return &all;
  }();
  const auto found = by_stem.find(stem_of(spelling));
  return found != by_stem.end() ? found->second : nullptr;
}

const Component& record_of(std::string_view name) {
  static constexpr Component kUnknown;
  const Component* component = by_name(name);
  return component != nullptr ? *component : kUnknown;
}

std::string package_identity(std::string_view spelling) {
  const Component* component = find_component(spelling);
  return component != nullptr ? std::string(component->name) : stem_of(spelling);
}

CudaMajor spelled_major(std::string_view spelling) {
  for (const std::string& part : name_parts(spelling)) {
    if (const auto major = major_suffix(part)) return major;
  }
  return {};
}

CudaMajor cuda_major_of_wheel(std::string_view project, const Version& version) {
  if (!is_cuda_wheel(project)) return 0;
  if (const auto major = spelled_major(project)) return *major;
  const Component* component = find_component(project);
  // cuFFT's own version is still 12 in CUDA 13.
  return component != nullptr && component->in_toolkit()
             ? std::max(version.part(0), kFirstUnsuffixedCuda)
             : 0;
}

Strings short_names() {
  Strings names;
  for (const Component& component : facts::components) names.emplace_back(component.name);
  return names;
}

std::optional<std::string> similar_component(std::string_view spelling) {
  Strings names = short_names();
  names.emplace_back(kToolkit);
  return closest(stem_of(spelling), names);
}

Strings needs_of(std::string_view name, uint64_t cuda_major,
                 const std::optional<Version>& version) {
  Strings needs;
  for (const ComponentNeed& edge : record_of(name).needs) {
    if (cuda_major < edge.first_cuda) continue;
    const auto since = Version::parse(edge.since_version);
    const auto before = Version::parse(edge.before_version);
    if (since && !(version && *version >= *since)) continue;
    if (before && !(version && *version < *before)) continue;
    for (const std::string_view need : words(edge.packages)) needs.emplace_back(need);
  }
  return needs;
}

Strings header_needs_of(std::string_view name, uint64_t cuda_major) {
  Strings needs;
  for (const std::string_view need : words(record_of(name).header_needs))
    needs.emplace_back(former_home(need, cuda_major).value_or(need));
  return needs;
}

bool reads_headers_at_run_time(std::string_view name, const Version& version) {
  const auto since = Version::parse(record_of(name).reads_headers_since);
  return since && version >= *since;
}

bool wheels_have_a_compiler(uint64_t cuda_major) { return cuda_major >= kFirstUnsuffixedCuda; }

std::optional<std::string_view> former_home(std::string_view name, uint64_t cuda_major) {
  const std::string_view home = record_of(name).former_home;
  return cuda_major < kFirstUnsuffixedCuda && !home.empty() ? std::optional(home) : std::nullopt;
}

bool is_nvidia_project(std::string_view project) {
  return project.starts_with("nvidia-") || project.starts_with("cutensor-cu") ||
         (project.starts_with("tensorrt-") && project.ends_with("-libs"));
}

bool is_cuda_wheel(std::string_view project) {
  return is_nvidia_project(project) && find_component(project) != nullptr;
}

}  // namespace curig
