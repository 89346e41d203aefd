// Data only. facts.h says what each field means.
#include "catalog/facts.h"

#include <array>

namespace curig {
namespace {

// clang-format off

// ---- Drivers and GPUs ----

// Source: the CUDA release notes. The markers are driver functions that the runtimes of 11.8, 12.0
// and 13.0 look up, found by comparing their strings.
constexpr auto kCudaMajors = std::to_array<MajorFacts>({
    {11, "450.80.02", 35, "cuGraphInstantiateWithFlags"},
    {12, "525.60.13", 50, "cuLibraryLoadData"},
    {13, "580",       75, "cuCtxGetDevice_v2"},
});

// Source: NVIDIA's release notes and redistrib manifests.
constexpr auto kDriverBranches = std::to_array<NumberedText>({
    {340, "6.5"}, {346, "7.0"}, {352, "7.5"},
    {367, "8.0"}, {384, "9.0"}, {387, "9.1"}, {396, "9.2"}, {410, "10.0"}, {418, "10.1"}, {440, "10.2"},
    {450, "11.0"}, {455, "11.1"}, {460, "11.2"}, {465, "11.3"}, {470, "11.4"}, {495, "11.5"},
    {510, "11.6"}, {515, "11.7"}, {520, "11.8"}, {525, "12.0"}, {530, "12.1"}, {535, "12.2"},
    {545, "12.3"}, {550, "12.4"}, {555, "12.5"}, {560, "12.6"}, {565, "12.7"}, {570, "12.8"},
    {575, "12.9"}, {580, "13.0"}, {590, "13.1"}, {595, "13.2"}, {610, "13.3"}, {615, "13.4"},
    {620, "13.5"},
});

// How the names of the driver's functions start, by the CUDA release that brought them. A driver
// that is only stated has no file to show them. Source: cudaTypedefs.h of CUDA 13.
constexpr auto kDriverFunctions = std::to_array<NamedList>({
    {"11.2", "cuMemAllocAsync cuMemAllocFromPoolAsync cuMemFreeAsync cuMemPool cuDeviceGetDefaultMemPool"},
    {"11.3", "cuGetProcAddress cuUserObject cuGraphDebugDotPrint cuFlushGPUDirectRDMAWrites"},
    {"11.4", "cuGraphInstantiateWithFlags cuGraphAddMemAllocNode cuGraphAddMemFreeNode"},
    {"11.6", "cuLaunchKernelEx cuArrayGetMemoryRequirements"},
    {"11.7", "cuModuleGetLoadingMode cuMemGetHandleForAddressRange cuOccupancyMaxActiveClusters"},
    {"12.0", "cuGetProcAddress_v2 cuTensorMap cuLibrary cuKernel cuCtxGetId cuStreamGetId "
             "cuGraphInstantiateWithParams"},
    {"12.1", "cuMulticast cuCoredump cuCtxSetFlags"},
    {"12.2", "cuGraphAddNode cuGraphNodeSetParams cuGraphExecNodeSetParams"},
    {"12.3", "cuFuncGetName cuKernelGetName cuGraphConditionalHandleCreate cuStreamBeginCaptureToGraph"},
    {"12.4", "cuGreenCtx cuCtxFromGreenCtx cuCtxGetDevResource cuDeviceGetDevResource cuDevResource "
             "cuDevSmResource cuFuncGetParamInfo cuKernelGetParamInfo cuFuncLoad cuFuncIsLoaded "
             "cuLibraryEnumerateKernels cuLibraryGetKernelCount cuModuleEnumerateFunctions "
             "cuModuleGetFunctionCount cuStreamGetGreenCtx"},
    {"12.5", "cuCtxCreate_v4 cuCtxRecordEvent cuCtxWaitEvent cuGreenCtxStreamCreate cuKernelGetLibrary"},
    {"12.6", "cuMemBatchDecompressAsync"},
    {"12.8", "cuCheckpointProcess cuMemcpyBatchAsync cuMemcpy3DBatchAsync cuStreamGetDevice "
             "cuEventElapsedTime_v2 cuTensorMapEncodeIm2colWide"},
    {"12.9", "cuLogs cuGreenCtxGetId"},
    {"13.0", "cuCtxGetDevice_v2 cuCtxSynchronize_v2 cuMemcpyBatchAsync_v2 cuMemDiscard cuMemGetMemPool "
             "cuMemSetMemPool cuMemGetDefaultMemPool cuMemPrefetchBatchAsync"},
});

// Source: CUresult in cuda.h of CUDA 13.5.
constexpr auto kDriverErrors = std::to_array<NumberedText>({
    {2,   "out of memory"},
    {3,   "initialization error"},
    {34,  "stub library"},
    {46,  "the device is busy or unavailable"},
    {100, "no CUDA-capable device"},
    {101, "invalid device"},
    {304, "a system call failed"},
    {800, "not permitted"},
    {801, "not supported"},
    {802, "system not yet initialized"},
    {803, "the library does not match the kernel module"},
    {804, "forward compatibility on unsupported hardware"},
    {805, "the MPS server cannot be reached"},
    {806, "a call to the MPS server failed"},
    {807, "the MPS server is not ready"},
    {808, "the MPS server has too many clients"},
    {809, "the MPS server has too many connections"},
    {919, "the GPU fabric is not ready"},
    {999, "unknown error"},
});

// Source: the CUDA release notes. The driver is the oldest branch that has had such a GPU.
constexpr auto kGpuGenerations = std::to_array<GpuGeneration>({
    {80, "11.0", 450}, {86, "11.1", 455}, {89, "11.8", 520}, {90, "11.8", 520},
    {100, "12.8", 570}, {101, "12.8", 0}, {103, "12.9", 575}, {107, "13.4", 610}, {110, "13.0", 0},
    {120, "12.8", 570}, {121, "12.9", 575},
});

// Source: NVIDIA's list of current driver releases.
constexpr auto kLastBranches = std::to_array<LastBranch>({{50, 470}, {75, 580}});

// Source: libnvidia-container's lists of libraries.
constexpr auto kDriverParts = std::to_array<DriverPart>({
    {"libnvidia-encode.so.1", "video encoder", "video"},
    {"libnvcuvid.so.1", "video decoder", "video"},
    {"libnvidia-opticalflow.so.1", "optical flow library", "video"},
    {"libnvoptix.so.1", "OptiX library", "graphics"},
    {"libvulkan.so.1", "Vulkan back end", "graphics", "/etc/vulkan/icd.d /usr/share/vulkan/icd.d",
     "VK_ICD_FILENAMES VK_DRIVER_FILES VK_ADD_DRIVER_FILES"},
    {"libEGL.so.1", "EGL back end", "graphics", "/etc/glvnd/egl_vendor.d /usr/share/glvnd/egl_vendor.d",
     "__EGL_VENDOR_LIBRARY_FILENAMES __EGL_VENDOR_LIBRARY_DIRS"},
});

// Source: NVIDIA's list of GPUs by compute capability. The first row that matches counts.
constexpr auto kGpuModels = std::to_array<GpuModel>({
    {121, "gb10|dgx spark"},
    {110, "thor"},
    {103, "b300|gb300"},
    {100, "b100|b200|gb200"},
    {120, "rtx 50[5-9]0*|rtx pro"},
    {90,  "h20|h100|h200|h800|gh200"},
    {89,  "ada|rtx 40[5-9]0*|l2|l4|l20|l40|l40s"},
    {87,  "orin"},
    {86,  "rtx 30[5-9]0*|rtx 2050|rtx a*00|a2|a10|a10g|a16|a40|a[2-6][05]00"},
    {80,  "a30|a100|a800"},
    {75,  "rtx 20[6-8]0*|gtx 16[3-6]0*|quadro rtx|titan rtx|t4|t4g|t[4-6]00|t1[02]00|t2000|mx[45]50"},
    {72,  "xavier"},
    {70,  "v100|v100s|gv100|titan v"},
    {61,  "gtx 10[5-8]0*|gt 1030|titan xp|titan x pascal|p4|p40|quadro p*|mx[1-3][35]0"},
    {60,  "p100|gp100"},
    {52,  "gtx 9[5-8]0|gtx 9[78]0m|gtx 965m|gtx titan x|m4|m40|m60|quadro m[2456]000"},
    {50,  "gtx 750*|gtx 745|gtx 9[56]0m|gtx 850m|[89][34]0m|9[234]0mx|m10|quadro k620|quadro k[12]200|"
          "quadro m1200|quadro m[12]000m"},
    {37,  "k80"},
    {35,  "k20|k20[cmx]*|k40|k40[cdms]*|gtx 780*|gt 7[12]0|gtx titan|quadro k6000|quadro k5200"},
    {30,  "gtx 6[5-9]0*|gtx 7[67]0*|gt 7[45]0*|k10|k[245]000|k4200|k[1-5][01]00m"},
});

// Source: the PCI ID database. It tells a GPU that the kernel module could not start or name.
constexpr auto kPciRanges = std::to_array<PciRange>({
    {0x0fc0, 0x0fff, 30}, {0x102d, 0x102d, 37}, {0x1000, 0x103f, 35}, {0x1180, 0x11ff, 30},
    {0x1280, 0x12bf, 35}, {0x1340, 0x13bf, 50}, {0x13c0, 0x143f, 52}, {0x15f0, 0x15ff, 60},
    {0x1617, 0x1667, 52}, {0x174d, 0x179c, 50}, {0x17c0, 0x17ff, 52}, {0x1b00, 0x1d7f, 61},
    {0x1d80, 0x1dff, 70}, {0x1e00, 0x1fff, 75}, {0x2080, 0x20ff, 80}, {0x2180, 0x21ff, 75},
    {0x2200, 0x223f, 86}, {0x2300, 0x233f, 90}, {0x2400, 0x25ff, 86}, {0x2680, 0x28ff, 89},
    {0x2900, 0x29ff, 100}, {0x2b80, 0x2dff, 120},
    {0x2f00, 0x2f7f, 120},
});

constexpr auto kCaveats = std::to_array<Caveat>({
    {.package = "cudnn", .since = "9.11", .below_gpu = 75, .cannot_run = true,
     .trouble = "has no code for GPUs before sm_75", .good = ">=9,<9.11",
     .source = "the GPU code of 9.10.2 and 9.29; immich-app/immich#23110, on NVIDIA's support matrix"},
    {.package = "cudnn", .since = "9.10.0", .before = "9.10.1",
     .trouble = "broke its own ABI", .good = ">=9.10.1", .source = "JAX's start-up checks"},
    {.package = "cudnn", .before = "9.10.1", .with_cublas = "12.9",
     .trouble = "gives wrong results with cuBLAS 12.9 or later on several GPUs",
     .good = ">=9.10.1", .source = "JAX's start-up checks"},
    {.package = "cudnn", .since = "9.26", .cuda = 13, .below_driver = 615,
     .trouble = "is documented to need driver 615, although it has been seen to run on 595",
     .good = ">=9,<9.26", .source = "Nixpkgs"},
    {.package = "cublas", .since = "12.8", .before = "13", .from_gpu = 100, .below_gpu = 120,
     .trouble = "can silently corrupt results on this GPU when streams run at once",
     .source = "JAX's start-up checks"},
    {.package = "cublas", .since = "13", .before = "13.2", .from_gpu = 100, .below_gpu = 120,
     .trouble = "can silently corrupt results on this GPU when streams run at once",
     .good = ">=13.2", .source = "JAX's start-up checks"},
});

// ---- Frameworks ----

constexpr std::string_view kTorchPreloads =
    "cublas cudnn nvrtc cudart cupti cufft curand nvjitlink cusparse cusparselt cusolver nccl "
    "nvshmem cufile nvtx";

constexpr auto kFrameworks = std::to_array<Framework>({
    {.name = "PyTorch", .projects = "torch", .folders = "torch", .gpu_build = "torch",
     .essential = "torch/lib/libtorch_global_deps.so torch/_C.* torch/lib/libtorch_cuda.so",
     .on_first_use = "torch/lib/libtorch_cuda_linalg.so torch/lib/libcaffe2_nvrtc.so",
     .compiles_through = "torch.utils.cpp_extension",
     .falls_back_on = kTorchPreloads,
     .preloads = {{
         {"torch/__init__.py", "_preload_cuda_deps(required=False)", kTorchPreloads, true, true},
         {"torch/__init__.py", "    _preload_cuda_deps()\n", kTorchPreloads, true, true},
         {"torch/__init__.py", "_preload_cuda_deps(\"cuda_nvrtc\"", "nvrtc", true},
         {"torch/__init__.py", "_preload_cuda_deps(\"nvjitlink\"", "nvjitlink", true}}},
     .release_file = "torch/version.py", .symbols = "3c10 N2at 5torch 6caffe2 aoti_torch torch_",
     .brings_cuda = true, .leads = true, .builds_extensions = true,
     .computation = "x = torch.full((6,), 7.0, device='cuda')\n"
                    "result = (x[None] @ torch.ones_like(x)[:, None]).item()",
     .source = "torch/__init__.py of 2.5.1, 2.8.0, 2.12.1 and 2.14.0"},
    {.name = "JAX", .projects = "jax jaxlib jax-cuda*",
     .folders = "jax jax_plugins jaxlib jax_cuda12_plugin jax_cuda13_plugin",
     .gpu_build = "jax[cuda%]",
     .essential = "jaxlib/xla_extension.so jaxlib/libjax_common.so jax_plugins/*/xla_cuda_plugin.so",
     .vital = "cudart cublas cudnn cufft cusolver cusparse cupti",
     .opens_declared = "jax_plugins/*/xla_cuda_plugin.so jaxlib/xla_extension.so",
     .cuda_root_since = "0.4.35",
     .preloads = {{{"jax_plugins/*/__init__.py", "_load_nvidia_libraries",
                    "cudart nvrtc cublas nccl cupti cusparse cusolver cufft nvshmem cudnn"}}},
     .parts = "jaxlib jax-cuda*-plugin jax-cuda*-pjrt", .brings_cuda = true,
     .checks_versions = true, .is_xla = true,
     .computation = "x = jax.device_put(jax.numpy.full(6, 7.0), jax.devices('cuda')[0])\n"
                    "result = float(x.sum())",
     .source = "jax_plugins/xla_cuda13/__init__.py and jaxlib/plugin_support.py of 0.10.2"},
    {.name = "TensorFlow", .projects = "tensorflow tensorflow-cpu tensorflow-gpu tf-nightly",
     .folders = "tensorflow", .gpu_build = "tensorflow[and-cuda]",
     .essential = "tensorflow/libtensorflow_framework.so* tensorflow/libtensorflow_cc.so*",
     .vital = "cudart cublas cudnn cufft cusolver cusparse",
     .opens_declared = "tensorflow/libtensorflow_framework.so*",
     .build_record = "tensorflow/python/platform/build_info.py", .curand_until = "2.13",
     .xla_since = "2.11", .cudnn_by_release = "1.13=7.4 2.1=7.6 2.4=8.0 2.5=8.1 2.12=8.6",
     .symbols = "10tensorflow N3tsl",
     .brings_cuda = true, .is_xla = true,
     .computation = "tensorflow.config.set_soft_device_placement(False)\n"
                    "with tensorflow.device('/GPU:0'):\n"
                    "  result = float(tensorflow.reduce_sum(tensorflow.fill([6], 7.0)))",
     .source = "the wheels of 2.7, 2.12, 2.15 and 2.22, and its tested build configurations"},
    {.name = "ONNX Runtime", .projects = "onnxruntime onnxruntime-gpu", .folders = "onnxruntime",
     .gpu_build = "onnxruntime-gpu",
     .essential = "onnxruntime/capi/libonnxruntime_providers_shared.so "
                  "onnxruntime/capi/libonnxruntime_providers_cuda.so",
     .usual = "cudnn", .opens_declared = "onnxruntime/capi/libonnxruntime_providers_cuda.so",
     .brings_cuda = true,
     .computation = "import numpy, onnxruntime.datasets\n"
                    "s = onnxruntime.InferenceSession(onnxruntime.datasets.get_example('mul_1.onnx'),\n"
                    "                                 providers=['CUDAExecutionProvider'])\n"
                    "assert 'CUDAExecutionProvider' in s.get_providers(), 'it fell back to the CPU'\n"
                    "result = s.run(None, {'X': numpy.full((3, 2), 2, 'float32')})[0].sum()",
     .source = "the wheels of 1.22 and 1.32"},
    {.name = "CuPy", .projects = "cupy cupy-cuda*", .folders = "cupy cupyx cupy_backends",
     .essential = "cupy_backends/cuda/api/* cupy/_core/* cupy/cuda/cub.*",
     .vital = "nvrtc", .opens_from_python = "nvrtc cublas cufft curand cusolver cusparse",
     .brings_cuda = true, .is_often_unused = true, .compiles_with_headers = true,
     .computation = "result = float((cupy.arange(4.0) * 7).sum())",
     .source = "cupy/_environment.py of 14.2 and 14.3"},
    {.name = "Numba CUDA", .projects = "numba-cuda", .folders = "numba_cuda numba.cuda",
     .vital = "nvvm nvrtc", .opens_from_python = "nvvm nvrtc cudart", .is_often_unused = true,
     .computation = "import numba.cuda, numpy\n"
                    "def fill(x): x[0] = 42\n"
                    "x = numba.cuda.to_device(numpy.zeros(1))\n"
                    "numba.cuda.jit(fill)[1, 1](x)\n"
                    "result = x.copy_to_host()[0]",
     .source = "numba/cuda/cudadrv/libs.py of 0.30.4"},
    {.name = "CTranslate2", .projects = "ctranslate2", .folders = "ctranslate2", .vital = "cublas",
     .brings_cuda = true, .source = "the wheels of 4.4.0 to 4.9.4"},
    {.name = "bitsandbytes", .projects = "bitsandbytes", .folders = "bitsandbytes",
     .variant_variable = "BNB_CUDA_VERSION", .variant_file = "bitsandbytes/cextension.py",
     .variant_marker = "_find_cuda_libs", .source = "bitsandbytes/cextension.py of 0.50.2"},
    {.name = "vLLM", .projects = "vllm", .folders = "vllm",
     .essential = "vllm/_C.* vllm/_C_stable_libtorch.* vllm/_moe_C*",
     .vital = "nvml", .opens_from_python = "nvml", .uses_triton = true,
     .source = "vllm/platforms of 0.35.0"},
    {.name = "SGLang", .projects = "sglang", .folders = "sglang", .uses_triton = true,
     .source = "the wheel of 0.5.23"},
    {.name = "SGLang's kernels", .projects = "sgl-kernel sglang-kernel", .folders = "sgl_kernel",
     .essential = "sgl_kernel/common_ops* sgl_kernel/*/common_ops*",
     .source = "sgl_kernel/load_utils.py of 0.4.10"},
    {.name = "Triton", .projects = "triton pytorch-triton", .folders = "triton",
     .is_often_unused = true, .is_triton = true,
     .source = "triton/runtime/build.py and triton/backends/nvidia of 3.1, 3.4 and 3.8"},
    {.name = "FlashInfer", .projects = "flashinfer-python flashinfer", .folders = "flashinfer",
     .needs_nvcc = "*", .prebuilt = "flashinfer-jit-cache", .is_often_unused = true,
     .compiles_with_nvcc = true, .source = "flashinfer/jit/cpp_ext.py of 0.7.6"},
    {.name = "DeepSpeed", .projects = "deepspeed", .folders = "deepspeed",
     .needs_nvcc = ">=0.14.5,<0.20", .compiles_with_nvcc = true,
     .source = "deepspeed/git_version_info.py of 0.14.0 to 0.20.3"},
    // These need no habit. A row says that whatever depends on them does use them.
    {.name = "torchvision", .projects = "torchvision", .folders = "torchvision"},
    {.name = "torchaudio", .projects = "torchaudio", .folders = "torchaudio torio"},
    {.name = "FlashAttention", .projects = "flash-attn", .folders = "flash_attn"},
    {.name = "xFormers", .projects = "xformers", .folders = "xformers"},
});

constexpr auto kPluginHosts = std::to_array<PluginHost>({
    {.name = "ONNX Runtime", .libraries = "libonnxruntime.so*",
     .marker = "libonnxruntime_providers_shared.so",
     .plugins = "libonnxruntime_providers_shared.so libonnxruntime_providers_cuda.so",
     .folders = ".", .gpu_build = "use ONNX Runtime's GPU build, which has that file",
     .source = "ONNX Runtime 1.22 from conda-forge"},
    {.name = "ollama", .marker = "OLLAMA_LIBRARY_PATH", .plugins = "libggml-cuda.so",
     .companions = "libggml-base.so* libggml-cpu*.so libggml-blas.so",
     .folders = "../lib/ollama/cuda* ../lib/ollama lib/ollama/cuda* lib/ollama",
     .extends_path = true,
     .gpu_build = "install ollama's CUDA build (on Arch, the package ollama-cuda)",
     .source = "ollama 0.12.1 and 0.24.0 from conda-forge"},
    {.name = "ggml", .libraries = "libggml*.so* libllama.so* libwhisper.so*", .marker = "GGML_ASSERT",
     .plugins = "libggml-cuda.so", .companions = "libggml-cpu*.so libggml-blas.so",
     .folders = ". ../lib ../lib/ggml ggml",
     .variable = "GGML_BACKEND_PATH", .is_rarely_for_cpus = true,
     .gpu_build = "install a CUDA build, or build it with -DGGML_CUDA=ON (for pip, in CMAKE_ARGS)",
     .source = "llama.cpp b7700 and b8646 from conda-forge"},
});

// ---- The rest of the machine ----

// Source: pytorch/pytorch#123097.
constexpr auto kSymbolHints = std::to_array<NamedList>({
    {"iJIT_", "MKL dropped it in 2024.1: install mkl==2024.0, or a newer build of what imports it"},
});

// Packages that open these by their names without a version, and fail without them. Their files
// show the names, but not that they are needed. Source: Paddle 2.6.2 under LD_DEBUG.
constexpr auto kVitalByPlainName = std::to_array<NamedList>({
    {"paddle", "cudnn cublas"},
});

// Source: each one's own documentation.
constexpr auto kCpuSettings = std::to_array<NamedList>({
    {"JAX", "JAX_PLATFORMS=cpu JAX_PLATFORM_NAME=cpu"},
    {"Numba CUDA", "NUMBA_DISABLE_CUDA=1 NUMBA_ENABLE_CUDASIM=1"},
    {"ollama", "OLLAMA_LLM_LIBRARY=cpu*"},
});

// Source: Debian 12.
constexpr auto kDebianPackages = std::to_array<NamedList>({
    {"libz.so.1", "zlib1g"}, {"libstdc++.so.6", "libstdc++6"}, {"libgcc_s.so.1", "libgcc-s1"},
    {"libgomp.so.1", "libgomp1"}, {"libibverbs.so.1", "libibverbs1"}, {"libnuma.so.1", "libnuma1"},
    {"libGL.so.1", "libgl1"}, {"libopenblas.so.0", "libopenblas0"},
    {"libXext.so.6", "libxext6"}, {"libX11.so.6", "libx11-6"},
});
// clang-format on

}  // namespace

namespace facts {

constexpr std::span<const MajorFacts> cuda_majors = kCudaMajors;
constexpr std::span<const NumberedText> driver_branches = kDriverBranches;
constexpr std::span<const NamedList> driver_functions = kDriverFunctions;
constexpr std::span<const NumberedText> driver_errors = kDriverErrors;
constexpr std::span<const GpuGeneration> gpu_generations = kGpuGenerations;
constexpr std::span<const GpuModel> gpu_models = kGpuModels;
constexpr std::span<const PciRange> pci_ranges = kPciRanges;
constexpr std::span<const Caveat> caveats = kCaveats;
constexpr std::span<const Framework> frameworks = kFrameworks;
constexpr std::span<const PluginHost> plugin_hosts = kPluginHosts;
constexpr std::span<const NamedList> symbol_hints = kSymbolHints;
constexpr std::span<const NamedList> vital_by_plain_name = kVitalByPlainName;
constexpr std::span<const NamedList> cpu_settings = kCpuSettings;
constexpr std::span<const NamedList> debian_packages = kDebianPackages;

// Source: what NVRTC 13.5 writes.
constexpr int newest_ptx = 95;
// Source: the README of NVIDIA's open kernel modules, and the driver's release notes.
constexpr int first_gpu_of_open_module = 75;
constexpr int first_gpu_without_closed_module = 100;
constexpr std::span<const LastBranch> last_branches = kLastBranches;
constexpr std::span<const DriverPart> driver_parts = kDriverParts;

}  // namespace facts
}  // namespace curig
