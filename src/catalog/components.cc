#include "catalog/components.h"

#include <array>
#include <map>

namespace curig {
namespace {

// clang-format off
constexpr auto kComponents = std::to_array<Component>({
    {"cccl",          "cuda", "cuda_cccl",          "nvidia-cuda-cccl"},
    {"compat",        "cuda", "cuda_compat",        ""},
    {"crt",           "cuda", "cuda_crt",           "nvidia-cuda-crt"},
    {"cublas",        "cuda", "libcublas",          "nvidia-cublas"},
    {"cudart",        "cuda", "cuda_cudart",        "nvidia-cuda-runtime"},
    {"cudla",         "cuda", "libcudla",           "nvidia-cudla"},
    {"cufft",         "cuda", "libcufft",           "nvidia-cufft"},
    {"cufile",        "cuda", "libcufile",          "nvidia-cufile"},
    {"culibos",       "cuda", "cuda_culibos",       "nvidia-cuda-culibos"},
    {"cuobjdump",     "cuda", "cuda_cuobjdump",     "nvidia-cuda-cuobjdump"},
    {"cupti",         "cuda", "cuda_cupti",         "nvidia-cuda-cupti"},
    {"curand",        "cuda", "libcurand",          "nvidia-curand"},
    {"cusolver",      "cuda", "libcusolver",        "nvidia-cusolver"},
    {"cusparse",      "cuda", "libcusparse",        "nvidia-cusparse"},
    {"cuxxfilt",      "cuda", "cuda_cuxxfilt",      "nvidia-cuda-cuxxfilt"},
    {"gdb",           "cuda", "cuda_gdb",           ""},
    {"npp",           "cuda", "libnpp",             "nvidia-npp"},
    {"nvcc",          "cuda", "cuda_nvcc",          "nvidia-cuda-nvcc"},
    {"nvdisasm",      "cuda", "cuda_nvdisasm",      "nvidia-cuda-nvdisasm"},
    {"nvfatbin",      "cuda", "libnvfatbin",        "nvidia-nvfatbin"},
    {"nvjitlink",     "cuda", "libnvjitlink",       "nvidia-nvjitlink"},
    {"nvjpeg",        "cuda", "libnvjpeg",          "nvidia-nvjpeg"},
    {"nvml_dev",      "cuda", "cuda_nvml_dev",      "nvidia-nvml-dev"},
    {"nvprune",       "cuda", "cuda_nvprune",       ""},
    {"nvptxcompiler", "cuda", "libnvptxcompiler",   "nvidia-nvptxcompiler"},
    {"nvrtc",         "cuda", "cuda_nvrtc",         "nvidia-cuda-nvrtc"},
    {"nvtx",          "cuda", "cuda_nvtx",          "nvidia-nvtx"},
    {"nvvm",          "cuda", "libnvvm",            "nvidia-nvvm"},
    {"opencl",        "cuda", "cuda_opencl",        "nvidia-cuda-opencl"},
    {"profiler_api",  "cuda", "cuda_profiler_api",  "nvidia-cuda-profiler-api"},
    {"sanitizer_api", "cuda", "cuda_sanitizer_api", "nvidia-cuda-sanitizer-api"},
    {"tileiras",      "cuda", "cuda_tileiras",      "nvidia-cuda-tileiras"},

    {"cal",            "cublasmp",   "libcal",         "nvidia-libcal-cu%"},
    {"cublasmp",       "cublasmp",   "libcublasmp",    "nvidia-cublasmp-cu%"},
    {"cudnn",          "cudnn",      "cudnn",          "nvidia-cudnn-cu%"},
    {"cudnn_jit",      "cudnn",      "cudnn_jit",      "nvidia-cudnn-jit-cu%"},
    {"cudnn_samples",  "cudnn",      "cudnn_samples",  ""},
    {"cudss",          "cudss",      "libcudss",       "nvidia-cudss-cu%"},
    {"cusparselt",     "cusparselt", "libcusparse_lt", "nvidia-cusparselt-cu%"},
    {"cutensor",       "cutensor",   "libcutensor",    "cutensor-cu%"},
    {"nccl",           "",           "",               "nvidia-nccl-cu%"},
    {"nvpl_blas",      "nvpl",       "nvpl_blas",      ""},
    {"nvpl_common",    "nvpl",       "nvpl_common",    ""},
    {"nvpl_fft",       "nvpl",       "nvpl_fft",       ""},
    {"nvpl_lapack",    "nvpl",       "nvpl_lapack",    ""},
    {"nvpl_rand",      "nvpl",       "nvpl_rand",      ""},
    {"nvpl_scalapack", "nvpl",       "nvpl_scalapack", ""},
    {"nvpl_sparse",    "nvpl",       "nvpl_sparse",    ""},
    {"nvpl_tensor",    "nvpl",       "nvpl_tensor",    ""},
    {"nvshmem",        "nvshmem",    "libnvshmem",     "nvidia-nvshmem-cu%"},
    {"tensorrt",       "tensorrt",   "tensorrt",       "tensorrt-cu%-libs"},
});

// The names of the cuda-toolkit wheel's extras, where they are not a component's stem.
constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"nvml", "nvml_dev"}, {"profiler", "profiler_api"}, {"sanitizer", "sanitizer_api"},
});

struct Edge {
  std::string_view from;
  std::string_view to;  // names, separated by spaces
  uint64_t first_cuda = 0;
  std::string_view since_version = {};   // of `from`
  std::string_view before_version = {};
};

// cuBLASLt, cuFFT, cuDNN, cuSPARSELt and cuTENSOR name NVRTC only as a string that they dlopen.
constexpr auto kEdges = std::to_array<Edge>({
    {"cublas", "nvrtc", 12},
    {"cublasmp", "cublas"},
    {"cublasmp", "cal", 0, "", "0.5"},
    {"cublasmp", "nccl", 0, "0.5"},
    {"cublasmp", "nvshmem", 0, "0.3"},
    {"cudnn", "cublas nvrtc"},
    {"cudnn_jit", "nvrtc"},
    {"cudss", "cublas"},
    {"cufft", "nvjitlink nvrtc", 12},
    {"cusolver", "cublas cusparse"},
    {"cusolver", "nvjitlink", 12},
    {"cusparse", "nvjitlink", 12},
    {"cusparselt", "nvrtc"},
    {"cutensor", "cublas nvrtc"},
    {"nvcc", "cccl cudart"},
    {"nvcc", "crt culibos nvvm", 13},
    {"nvpl_lapack", "nvpl_blas"},
    {"nvpl_scalapack", "nvpl_lapack"},
    {"tensorrt", "cudart"},
    {"tileiras", "nvcc nvvm"},
});
// clang-format on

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

std::optional<uint64_t> major_suffix(std::string_view part) {
  return eat_prefix(part, "cu") ? parse_unsigned(part) : std::nullopt;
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
  for (const Component& component : kComponents) {
    if (component.name == name) return &component;
  }
  return nullptr;
}

}  // namespace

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
    for (const auto& [alias, name] : kAliases) all.emplace(alias, by_name(name));
    for (const Component& component : kComponents) {
      all.emplace(component.name, &component);
      for (const std::string_view other : {component.redist_key, component.wheel}) {
        if (!other.empty()) all.emplace(stem_of(other), &component);
      }
    }
    return &all;
  }();
  const auto found = by_stem.find(stem_of(spelling));
  return found != by_stem.end() ? found->second : nullptr;
}

std::string package_identity(std::string_view spelling) {
  const Component* component = find_component(spelling);
  return component != nullptr ? std::string(component->name) : stem_of(spelling);
}

std::optional<uint64_t> spelled_major(std::string_view spelling) {
  for (const std::string& part : name_parts(spelling)) {
    if (const auto major = major_suffix(part)) return major;
  }
  return std::nullopt;
}

Strings short_names() {
  Strings names;
  for (const Component& component : kComponents) names.emplace_back(component.name);
  return names;
}

std::optional<std::string> similar_component(std::string_view spelling) {
  return closest(stem_of(spelling), short_names());
}

Strings needs_of(std::string_view name, uint64_t cuda_major,
                 const std::optional<Version>& version) {
  Strings needs;
  for (const Edge& edge : kEdges) {
    if (edge.from != name || cuda_major < edge.first_cuda) continue;
    const auto since = Version::parse(edge.since_version);
    const auto before = Version::parse(edge.before_version);
    if (since && !(version && *version >= *since)) continue;
    if (before && !(version && *version < *before)) continue;
    for (const std::string_view need : words(edge.to)) needs.emplace_back(need);
  }
  return needs;
}

std::optional<std::string_view> former_home(std::string_view name, uint64_t cuda_major) {
  if (cuda_major >= kFirstUnsuffixedCuda) return std::nullopt;
  if (name == "culibos") return "cudart";
  if (name == "crt" || name == "nvvm" || name == "nvptxcompiler") return "nvcc";
  return std::nullopt;
}

bool is_build_only(std::string_view name) {
  return holds(words("cccl crt culibos nvml_dev nvptxcompiler profiler_api"), name);
}

bool is_known_bad(std::string_view name, const Version& version) {
  // cuDNN 9.10.0 broke its own ABI; JAX refuses to start with it.
  return name.starts_with("cudnn") && version.part(0) == 9 && version.part(1) == 10 &&
         version.part(2) == 0;
}

bool release_supports_gpu(const Version& cuda, int capability) {
  struct Generation {
    int capability;
    std::pair<uint64_t, uint64_t> first_release;
  };
  // clang-format off
  static constexpr auto kGenerations = std::to_array<Generation>({
      {86, {11, 1}}, {89, {11, 8}}, {90, {11, 8}}, {100, {12, 8}}, {101, {12, 8}},
      {103, {12, 9}}, {110, {13, 0}}, {120, {12, 8}}, {121, {12, 9}},
  });
  // clang-format on
  for (const Generation& generation : kGenerations) {
    if (generation.capability == capability &&
        std::pair(cuda.part(0), cuda.part(1)) < generation.first_release) {
      return false;
    }
  }
  if (cuda.part(0) >= 13) return capability >= 75;
  return capability >= (cuda.part(0) == 12 ? 50 : 35);
}

}  // namespace curig
