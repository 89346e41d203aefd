#include "catalog/libraries.h"

#include <algorithm>

#include "base/format.h"
#include "base/rel_path.h"

namespace curig {
namespace {

const LibraryFamily* family_of_stem(std::string_view stem) {
  // Never destroyed, since a host's exit handler may call the library.
  static const auto& stems = *[] {
    auto* all = new std::vector<std::pair<std::string_view, const LibraryFamily*>>;
    for (const LibraryFamily& family : facts::families) {
      for (const std::string_view list : {family.core, family.others, family.companions}) {
        for (const std::string_view item : words(list)) all->emplace_back(item, &family);
      }
    }
    return all;
  }();
  for (const auto& [item, family] : stems) {
    if (item.back() == '*' ? stem.starts_with(item.substr(0, item.size() - 1)) : stem == item)
      return family;
  }
  return nullptr;
}

bool eat_auditwheel_hash(std::string_view& stem) {
  constexpr size_t kLength = 9;
  // torchvision's own relocation writes a dot where auditwheel has a dash.
  if (stem.size() <= kLength || !holds(std::string_view("-."), stem[stem.size() - kLength]) ||
      !parse_unsigned(stem.substr(stem.size() - kLength + 1), 16)) {
    return false;
  }
  stem.remove_suffix(kLength);
  return true;
}

}  // namespace

const LibraryFamily* family_of_package(std::string_view package) {
  for (const LibraryFamily& family : facts::families) {
    if (family.package == package) return &family;
  }
  return nullptr;
}

std::optional<LibraryName> LibraryName::parse(std::string_view path) {
  const std::string_view file = base_name(path);
  if (!file.starts_with("libc") && !file.starts_with("libn")) return std::nullopt;
  const size_t end = file.find(".so");
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view stem = file.substr(0, end);
  std::string_view suffix = file.substr(end + 3);
  if (!suffix.empty() && (!eat_prefix(suffix, ".") || suffix.empty())) return std::nullopt;
  if (suffix.find_first_not_of(".0123456789") != suffix.npos || suffix.starts_with('.') ||
      suffix.ends_with('.'))
    return std::nullopt;
  const bool renamed = eat_auditwheel_hash(stem);
  const LibraryFamily* family = family_of_stem(stem);
  if (family == nullptr || !is_made_of(stem, "_-")) return std::nullopt;
  return LibraryName{family->package, std::string(stem), std::string(suffix), renamed,
                     contains(family->companions, stem) && stem != family->core};
}

const DriverPart* driver_part_named(std::string_view name) {
  const auto row = std::ranges::find(facts::driver_parts, name, &DriverPart::library);
  return row != facts::driver_parts.end() && row->folders.empty() ? &*row : nullptr;
}

const LibraryFamily& LibraryName::family() const { return *family_of_package(package); }

uint64_t LibraryName::generation() const {
  return parse_unsigned(std::string_view(suffix).substr(0, suffix.find('.'))).value_or(0);
}

Majors LibraryName::majors() const {
  const std::string_view listed = family_of_package(package)->suffixes;
  const uint64_t own = generation();
  if (own == 0) return {};
  if (listed == kFollowsCuda) return own < Majors::kOpen ? Majors{own, own} : Majors();
  if (package == "cudnn" && own <= 8) return {0, 12};
  const auto suffixes = words(listed);
  Majors majors{Majors::kOpen, 0};
  for (size_t i = 0; suffixes.size() > 1 && i < suffixes.size(); ++i) {
    if (parse_unsigned(suffixes[i]) != own) continue;
    majors.first = std::min<uint64_t>(majors.first, kOldestCuda + i);
    majors.last = kOldestCuda + i == kNewestKnownCuda ? Majors::kOpen : kOldestCuda + i;
  }
  if (majors.first == kOldestCuda && own == 10) majors.first = 10;  // cuFFT 10 is CUDA 10's too
  return majors.is_empty() ? Majors() : majors;
}

bool LibraryName::predates_wheels() const {
  const uint64_t own = generation();
  if (own == 0 || is_driver() || is_companion) return false;
  if (package == kCudnnPackage) return own < 8;
  const auto oldest = soname_in(stem, kOldestCuda);
  if (!oldest || family().has_generations) return false;
  // NVRTC had a name for each minor until 11.2.
  if (package == kNvrtcPackage && own == kOldestCuda) return suffix == "11.0" || suffix == "11.1";
  return own < parse(*oldest).value().generation() || suffix == "10.0";
}

std::optional<Version> LibraryName::version() const {
  // libcudart.so.11.0 and libcuda.so.1.1 are SONAMEs, and libcupti.so.2024.1.1 is a date.
  if (family().has_unrelated_suffix) return std::nullopt;
  const auto parsed = Version::parse(suffix);
  const size_t least = is_driver() && generation() > 1 ? 2 : 3;
  return parsed && parsed->release().size() >= least ? parsed : std::nullopt;
}

Strings library_packages() {
  Strings packages;
  for (const LibraryFamily& family : facts::families) {
    if (family.package != kDriverPackage) packages.emplace_back(family.package);
  }
  return packages;
}

Strings core_stems(std::string_view package, uint64_t generation,
                   const std::optional<Version>& version) {
  const LibraryFamily* family = family_of_package(package);
  if (family == nullptr) return {};
  Strings stems;
  for (const FamilyParts& row : family->parts) {
    const bool is_shipped =
        row.since_minor == 0 || (version && version->part(1) >= row.since_minor);
    if (row.generation != generation || !is_shipped) continue;
    for (const std::string_view part : words(row.parts))
      stems.push_back(strf("{}_{}", family->core, part));
  }
  for (const std::string_view stem : words(family->core)) stems.emplace_back(stem);
  return stems;
}

std::optional<std::string> soname_in(std::string_view stem, CudaMajor cuda_major) {
  const LibraryFamily* family = family_of_stem(stem);
  if (family == nullptr) return std::nullopt;
  std::string suffix(family->suffixes);
  if (suffix == kFollowsCuda) {
    if (!cuda_major || (cuda_major < 12 && stem == "libnvJitLink")) return std::nullopt;
    suffix = std::to_string(*cuda_major);
    if (cuda_major == 11 && stem == "libcudart") suffix = "11.0";
    if (cuda_major == 11 && stem == "libnvrtc") suffix = "11.2";
  } else if (const auto listed = words(family->suffixes); listed.size() > 1) {
    if (cuda_major < kOldestCuda || cuda_major > kNewestKnownCuda) return std::nullopt;
    suffix = listed[*cuda_major - kOldestCuda];
  }
  return std::string(stem) + ".so." + suffix;
}

std::optional<std::string> soname_in_release(std::string_view stem, const Version& cuda) {
  const uint64_t major = cuda.part(0);
  if (cuda.release().size() < 2 || major > kOldestCuda) return soname_in(stem, major);
  // Until 10.0 every name had the minor, and the runtime's had it until 10.2.
  if (major < kOldestCuda) {
    const bool has_minor = major < 10 || cuda.part(1) == 0 || stem == "libcudart";
    return strf("{}.so.{}{}", stem, major, has_minor ? strf(".{}", cuda.part(1)) : "");
  }
  return stem == "libcusolver" && cuda.part(1) == 0 ? "libcusolver.so.10" : soname_in(stem, major);
}

Strings opened_by(std::string_view stem, CudaMajor cuda_major) {
  const LibraryFamily* family = family_of_stem(stem);
  // cuBLAS and cuFFT compile kernels only since CUDA 12.
  if (family == nullptr || (cuda_major < 12 && !family->has_parts)) return {};
  Strings names;
  for (const auto& [opener, stems] : family->opens) {
    for (const std::string_view opened : words(opener == stem ? stems : "")) {
      if (auto name = soname_in(opened, cuda_major)) names.push_back(std::move(*name));
    }
  }
  return names;
}

std::optional<std::string_view> package_of_symbol(std::string_view symbol) {
  eat_prefix(symbol, "__");
  for (const LibraryFamily& family : facts::families) {
    std::string_view rest = symbol;
    if (family.symbols.empty() || !eat_prefix(rest, family.symbols)) continue;
    // Many libraries have symbols such as cuda_init.
    if (family.package != kRuntimePackage || (!rest.empty() && rest[0] >= 'A' && rest[0] <= 'Z'))
      return family.package;
  }
  return std::nullopt;
}

uint64_t typical_download_size(std::string_view package) {
  const LibraryFamily* family = family_of_package(package);
  return family != nullptr ? family->megabytes * 1'000'000 : 0;
}

}  // namespace curig
