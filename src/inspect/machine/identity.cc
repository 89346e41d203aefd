#include "inspect/machine/identity.h"

#include "base/digest.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/machine/conda.h"

namespace curig {
namespace {

constexpr uint64_t kLargestHashed = uint64_t{16} << 20U;
constexpr uint64_t kLargestStub = uint64_t{4} << 20U;

std::optional<Version> version_after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + marker.size());
  text = text.substr(0, text.find_first_not_of(".0123456789"));
  eat_suffix(text, ".");
  return Version::parse(text);
}

std::optional<Version> version_in_strings(Files& files, const ElfFile& object,
                                          std::string_view start, std::string_view marker) {
  for (const std::string& text : files.strings(object, start)) {
    if (auto version = version_after(text, marker)) return version;
  }
  return std::nullopt;
}

const Distribution* owning_wheel(Survey& survey, const std::string& path, const LibraryName& name) {
  const auto site = site_holding(path);
  if (!site || !is_under(path, *site)) return nullptr;
  std::vector<const Distribution*> owners;
  for (const Distribution& wheel : survey.distributions(*site)) {
    const auto package = wheel.nvidia_package();
    const bool may_own = package == name.package || package == record_of(name.package).former_home;
    if (may_own && wheel.row_of(path.substr(site->size() + 1)) != nullptr) owners.push_back(&wheel);
  }
  return owners.size() == 1 ? owners[0] : whose_bytes(survey, path, owners);
}

// The folder above lib/, or above targets/<platform>/lib/.
std::string top_above(const std::string& path) {
  const std::string top = parent_of(dir_name(path));
  return base_name(dir_name(top)) == "targets" ? parent_of(dir_name(top)) : top;
}

std::optional<Version> version_in_conda(Survey& survey, const std::string& path,
                                        const LibraryName& name) {
  for (const CondaPackage& package : conda_packages(survey, top_above(path))) {
    if (contains(lower(package.name), name.package) &&
        contains(survey.root().read(package.record), strf("/{}\"", base_name(path))))
      return Version::parse(package.version);
  }
  return std::nullopt;
}

// The rows are output's: `package NAME VERSION ...`, then `file PATH PACKAGE SIZE ...`.
std::optional<Version> version_in_prefix(Survey& survey, const std::string& path) {
  const std::string top = top_above(path);
  if (!holds(survey.files.names(top), "curig.manifest")) return std::nullopt;
  const std::string manifest = survey.root().read(top + "/curig.manifest");
  const auto field_after = [&](const std::string& start) -> std::string {
    const size_t at = manifest.find(start);
    if (at == std::string::npos) return "";
    const size_t begin = at + start.size();
    return manifest.substr(begin, manifest.find('\t', begin) - begin);
  };
  const std::string package = field_after(strf("\nfile\tlib/{}\t", base_name(path)));
  return Version::parse(field_after(strf("\npackage\t{}\t", package)));
}

std::optional<Version> version_in_file(Files& files, const ElfFile& object,
                                       const LibraryName& name) {
  if (const std::string_view start = name.family().version_string; !start.empty())
    return version_in_strings(files, object, start, start);
  if (name.stem == "libcuda")
    return version_in_strings(files, object, "libnvidia-gpucomp.so.", ".so.");
  if (name.stem != "libnvrtc" && name.stem != "libnvJitLink") return std::nullopt;
  return compiler_version(files, object);
}

// Three of cuDNN's parts export their version as a byte each, for their own checks.
std::optional<Version> version_in_cudnn(Files& files, const ElfFile& object,
                                        const LibraryName& name) {
  if (!name.is_part()) return std::nullopt;
  Reader& reader = files.reader(object);
  for (const char* ending : {"_version", "_infer_version"}) {
    const auto address = find_symbol(reader, object.elf, {}, {name.stem.substr(3) + ending});
    const uint32_t value =
        address ? reader.get<uint32_t>(object.elf.offset_of(*address)).value_or(0) : 0;
    if (value != 0 && value >> 16U == name.generation()) {
      return Version::parse(strf("{}.{}.{}", value >> 16U, value >> 8U & 255U, value & 255U));
    }
  }
  return std::nullopt;
}

// CUDA 12 dropped Kepler, and 13 everything before Turing.
CudaMajor cuda_by_gpu_code(Reader& reader) {
  int oldest = 1000;
  int newest = 0;
  int entries = 0;
  each_gpu_code(reader, [&](const GpuCode& code) {
    oldest = std::min(oldest, code.arch);
    newest = std::max(newest, code.arch);
    return ++entries < 32;
  });
  if (oldest < 75) return oldest < 50 ? 11 : 12;
  return newest >= 100 ? 13 : 0;
}

CudaMajor cuda_named_in(const Strings& names, std::string_view own_package) {
  for (const std::string& text : names) {
    const auto name = LibraryName::parse(text);
    if (name && name->package != own_package && name->majors().only()) {
      return name->majors().only();
    }
  }
  return 0;
}

CudaMajor cuda_of_neighbours(Files& files, const std::string& path) {
  CudaMajor found;
  for (const std::string& file : files.names(parent_of(path))) {
    const auto name = LibraryName::parse(file);
    const CudaMajor major = name ? name->majors().only() : CudaMajor();
    if (major.conflicts_with(found)) return {};
    found = major.or_else(found);
  }
  return found;
}

CudaMajor cuda_by_contents(Files& files, const std::string& path, const LibraryName& name) {
  const ElfFile& object = files.object(path);
  if (name.family().major_of_version != nullptr) return cuda_by_gpu_code(files.reader(object));
  if (const std::string_view start = name.family().version_string; !start.empty()) {
    const auto cuda = version_in_strings(files, object, start, "+cuda");
    return cuda ? cuda->part(0) : 0;
  }
  if (name.package != kCudnnPackage || name.renamed) return 0;
  // The smallest part that names cuBLAS.
  const ElfFile& part =
      files.object(strf("{}/libcudnn_{}.so.{}", dir_name(path),
                        name.generation() == 8 ? "adv_infer" : "adv", name.generation()));
  if (!part.elf.is_good()) return 0;
  const CudaMajor linked = cuda_named_in(part.elf.needed, name.package);
  return linked ? linked : cuda_named_in(files.strings(part, "lib"), name.package);
}

CudaMajor cuda_major_of(Files& files, const std::string& path, const LibraryName& name,
                        const Identity& known) {
  const Majors majors = name.majors();
  if (majors.only() || name.is_driver()) return majors.only();
  const auto fitting = [&](CudaMajor major) { return major && majors.admits(major); };
  CudaMajor major = cuda_named_in(files.object(path).elf.needed, name.package);
  if (!fitting(major) && known.wheel != nullptr) {
    major = spelled_major(known.wheel->project);
  }
  if (!fitting(major) && contains(path, "/nvidia/cu")) {
    major = spelled_major(base_name(dir_name(dir_name(path))));
  }
  if (!fitting(major) && name.family().major_of_version != nullptr && known.version)
    major = name.family().major_of_version(*known.version);
  if (!fitting(major)) major = cuda_by_contents(files, path, name);
  if (!fitting(major) && !name.renamed) major = cuda_of_neighbours(files, path);
  return fitting(major) ? major : 0;
}

}  // namespace

const Distribution* whose_bytes(Survey& survey, const std::string& path,
                                const std::vector<const Distribution*>& wheels) {
  const uint64_t size = survey.files.object(path).status.st_size;
  const auto row = [&](const Distribution* wheel) {
    return wheel->row_of(path.substr(wheel->site.size() + 1));
  };
  auto left = wheels;
  std::erase_if(left, [&](auto* wheel) { return row(wheel)->size.value_or(size) != size; });
  if (left.size() > 1 && size <= kLargestHashed) {
    const std::string hash = record_hash(small_sha256(survey.root().read(path)));
    std::erase_if(left, [&](auto* wheel) { return row(wheel)->hash != hash; });
  }
  return left.size() == 1 ? left[0] : nullptr;
}

std::optional<Version> compiler_version(Files& files, const ElfFile& object) {
  constexpr std::string_view kStart = "Cuda compilation tools, release ";
  auto version = version_in_strings(files, object, kStart, ", V");
  return version ? version : version_in_strings(files, object, kStart, "release ");
}

Identity find_identity(Survey& survey, const std::string& path) {
  const ElfFile& object = survey.files.object(path);
  auto name = LibraryName::parse(object.elf.soname);
  if (!name) name = LibraryName::parse(path);
  if (!name) return {};
  const std::string real = survey.root().real(path).value_or(path);

  Identity identity{.wheel = owning_wheel(survey, path, *name)};
  if (identity.wheel == nullptr && real != path) identity.wheel = owning_wheel(survey, real, *name);
  identity.version = version_in_cudnn(survey.files, object, *name);
  if (const auto file = LibraryName::parse(real); file && !identity.version)
    identity.version = file->version();
  if (identity.wheel != nullptr &&
      (!identity.version || may_be_same_release(*identity.version, identity.wheel->version))) {
    identity.version = identity.wheel->version;
  }
  if (!identity.version && !name->is_driver()) identity.version = version_in_prefix(survey, real);
  if (!identity.version && !name->is_driver())
    identity.version = version_in_conda(survey, real, *name);
  if (!identity.version) identity.version = version_in_file(survey.files, object, *name);
  identity.cuda = cuda_major_of(survey.files, real, *name, identity);
  return identity;
}

// A driver talks to the kernel, or on WSL opens the library that does, so a libcuda that can do
// neither is not one. Its strings are no guide: the real one mentions stubs, and NVIDIA's stub does
// not.
bool is_stub(Survey& survey, const std::string& path) {
  const ElfFile& object = survey.files.object(path);
  const auto name = LibraryName::parse(path);
  if (name && name->stem == "libcuda")
    return !survey.files.calls(object, "ioctl") && !survey.files.opens_libraries(object);
  return base_name(dir_name(survey.root().real(path).value_or(path))) == "stubs" ||
         (static_cast<uint64_t>(object.status.st_size) <= kLargestStub &&
          !survey.files.opens_libraries(object) &&
          !survey.files.strings(object, "stub version of").empty());
}

}  // namespace curig
