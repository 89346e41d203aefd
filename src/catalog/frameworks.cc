#include "catalog/frameworks.h"

#include <array>

#include "base/text.h"

namespace curig {
namespace {

constexpr auto kFrameworks = std::to_array<Framework>({
    {.name = "PyTorch",
     .projects = "torch",
     .folders = "torch",
     .gpu_build = "torch",
     .core = "torch/_C.* torch/lib/*",
     .loads_wheels_first = "_preload_cuda_deps(required=False)",
     .falls_back_on_wheels = true},
    {.name = "JAX",
     .projects = "jaxlib jax-cuda*",
     .folders = "jax_plugins jaxlib jax_cuda12_plugin jax_cuda13_plugin",
     .gpu_build = "jax[cuda12]",
     .vital = "cudart cublas cudnn cufft cusolver cusparse cupti",
     .opens_declared = "jax_plugins/*/xla_cuda_plugin.so",
     .loads_wheels_first = "_load_nvidia_libraries",
     .is_xla = true},
    {.name = "TensorFlow",
     .projects = "tensorflow tensorflow-cpu tensorflow-gpu tf-nightly",
     .folders = "tensorflow",
     .gpu_build = "tensorflow[and-cuda]",
     .vital = "cudart cublas cudnn cufft cusolver cusparse",
     .opens_declared = "tensorflow/libtensorflow_framework.so*",
     .is_xla = true},
    {.name = "ONNX Runtime",
     .projects = "onnxruntime onnxruntime-gpu",
     .folders = "onnxruntime",
     .gpu_build = "onnxruntime-gpu",
     .core = "onnxruntime/capi/libonnxruntime_providers_cuda.so",
     .usual = "cudnn",
     .opens_declared = "onnxruntime/capi/libonnxruntime_providers_cuda.so"},
    {.name = "CuPy",
     .projects = "cupy cupy-cuda*",
     .folders = "cupy cupyx cupy_backends",
     .core = "cupy/_core/* cupy_backends/cuda/api/*",
     .compiles_with_headers = true},
    {.name = "CTranslate2",
     .projects = "ctranslate2",
     .folders = "ctranslate2 ctranslate2.libs",
     .vital = "cublas"},
});

}  // namespace

bool Framework::has_project(std::string_view project) const {
  for (std::string_view own : words(projects)) {
    if (eat_suffix(own, "*") ? project.starts_with(own) : project == own) return true;
  }
  return false;
}

std::span<const Framework> frameworks() { return kFrameworks; }

const Framework* framework_holding(std::string_view path) {
  for (const Framework& framework : kFrameworks) {
    if (holds(words(framework.folders), path.substr(0, path.find('/')))) return &framework;
  }
  return nullptr;
}

}  // namespace curig
