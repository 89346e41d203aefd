// The error messages that `curig explain` knows. A line gets the first row that matches it, so what
// says more stands before what says less.
#include "catalog/finding.h"

namespace curig {
namespace {

#define ROW(messages, codes) messages "\t" codes "\n"

// clang-format off
CURIG_PROSE const char kMessages[] =
    // What is printed on working machines too.
    ROW("`TF-TRT Warning: Could not find TensorRT`, `Unable to register cu… factory`, `XLA is "
        "disabling parallel compilation`, `successful NUMA node read from SysFS had negative "
        "value`",
        "harmless-message")

    // The loader's words about a file.
    ROW("`not found (required by /.singularity.d/libs/`",
        "host-library-unusable")
    ROW("`version 'GLIBC_2.27' not found`, `version 'GLIBCXX_3.4.30' not found`, `version "
        "'CXXABI_1.3.15' not found`",
        "glibc-too-old libstdcxx-too-old")
    ROW("`.so: file too short`, `invalid ELF header`, `wrong ELF class`",
        "empty-library truncated-library corrupt-library wrong-architecture")
    ROW("`cannot enable executable stack as shared object requires`",
        "executable-stack")

    ROW("`failed to map segment from shared object`",
        "address-space-limited triton-cannot-build")
    ROW("`Error relocating …libnvidia`, `Error relocating …libcuda.so`",
        "host-library-unusable")

    // A library that does not load.
    ROW("`libcudnn_cnn_infer.so.8. Error: lib{cuda,nvrtc}.so: cannot open`",
        "unversioned-name-missing")
    ROW("`Unable to load library: libnvinfer_builder_resource`",
        "not-on-search-path executable-stack missing-library")
    ROW("`libcuda.so.1: cannot open shared object file`, `Found no NVIDIA driver on your system`,"
        " `Could not find cuda drivers on your machine`, `CUDA driver library cannot be found`, "
        "`The NVIDIA Driver was not detected`, `Unable to dynamically load the \"cuda\" shared "
        "library`, `libcuda.so cannot found`, `Failed to dlopen libcuda`, `No {,system "
        "}{CUDA,NVIDIA} driver {,was }{found,detected}`, `{CUDA,NVIDIA} driver {,is ,was }not "
        "{found,installed,detected,loaded}`, `could not load library \"libcuda\"`, `cuInit: "
        "UNKNOWN ERROR (303)`, `Unable to find cuda lib under the names`",
        "driver-missing container-no-gpu container-no-compute driver-not-on-search-path no-gpu "
        "triton-cannot-build")
    ROW("`libnvidia-ml.so.1: cannot open shared object file`, `NVML Shared Library Not Found`, "
        "`NVMLError_LibraryNotFound`, `could not load NVML library`, `Can't initialize NVML`, "
        "`undefined symbol: nvml`; vLLM: `Failed to infer device type`",
        "nvml-missing container-no-gpu driver-missing driver-not-on-search-path "
        "driver-version-mismatch")
    ROW("`lib{nvidia-,nvcuvid,nvoptix,GLX_nvidia,EGL_nvidia}….so: cannot open shared object "
        "file`, `Cannot load lib{nvidia-encode,nvcuvid}`, `OPTIX_ERROR_LIBRARY_NOT_FOUND`, "
        "`ERROR_INCOMPATIBLE_DRIVER`, `ErrorIncompatibleDriver`, `Cannot initialize a EGL device "
        "display`, `PTX JIT compiler library not found`, `ERROR_JIT_COMPILER_NOT_FOUND`, `for ICD"
        " libGLX_nvidia.so`, `eglInitialize{,()} failed`, `OptiX not initialized`, `Failed loading library associated with "
        "ICD JSON`, `The NVIDIA driver was unable to open 'libnvidia-`, `Error 500: named symbol not found`",
        "driver-part-missing")
    ROW("`libcudnn.so.9: cannot open shared object file`",
        "not-on-search-path wrong-cudnn-major missing-library wheel-files-missing")
    ROW("`libcudnn_….so: cannot open shared object file`, `Unable to load any of …libcudnn_`, "
        "`Could not locate libcudnn`, `CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED`, `Cannot load "
        "symbol cudnn`",
        "cudnn-sublibrary-missing wrong-cudnn-major not-on-search-path")
    ROW("`libnvrtc-builtins.so.13.0: cannot open shared object file`, `nvrtc: error: failed to "
        "open libnvrtc-builtins.so.13.0`, `NVRTC_ERROR_BUILTIN_OPERATION_FAILURE`",
        "nvrtc-builtins-missing")
    ROW("`lib{torch_cuda,c10_cuda}….so: cannot open shared object file`, `Couldn't load custom "
        "C++ ops`, `xFormers can't load C++/CUDA extensions`",
        "cpu-only-build undefined-symbol requirement-unmet missing-system-library")
    ROW("`libtorch_global_deps.so: cannot open shared object file`, `No module named "
        "'{vllm,torch}._C'`, `Failed to load PyTorch C extensions`, `cannot import name 'cuda…' "
        "from 'cuda'`",
        "wheel-files-missing module-missing wheel-files-mixed")
    ROW("bitsandbytes: `libbitsandbytes_cuda118.so: cannot open shared object file`, `Configured "
        "CUDA binary not found`, `Required library version not found: libbitsandbytes`, `CUDA "
        "Setup failed despite GPU being available`",
        "variant-missing")
    ROW("Paddle: `Cannot load {cudnn,cublas,nccl} shared library`",
        "unversioned-name-missing not-on-search-path missing-library")
    ROW("`libcublas.so.12: cannot open shared object file`, and the same for NVIDIA's other "
        "libraries",
        "not-on-search-path wrong-cuda-major missing-library wheel-files-missing "
        "mixed-cuda-majors unversioned-name-missing")
    ROW("`lib….so: cannot open shared object`, `lib….so: No such file or directory`, `lib….so => "
        "not found`, `lib….so is not found or cannot be loaded`, `lib….so…, needed by … not "
        "found`, `lib….so.*[0-9] not found in the system path`, for any library that no row above"
        " names",
        "missing-system-library")

    // Parts that do not fit each other.
    ROW("`CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH`, `libcudnn_….so: undefined symbol`",
        "cudnn-mixed-versions wheel-file-conflict")
    ROW("`undefined symbol: …, version libcublasLt.so`, `symbol … version libcublasLt.so.11 not "
        "defined`",
        "cublas-pair-mismatch")
    ROW("`undefined symbol: nccl`",
        "wheel-file-conflict library-too-old shadowed-library")
    ROW("Error 36, `libcuda.so.1: undefined symbol`, `undefined symbol: "
        "cu{GetProcAddress,TensorMap,Ctx,Device,Library,Module,Mem}`, `could not find symbol "
        "\"cu{Ctx,Device}`, `API call is not supported in the installed CUDA driver`, `The "
        "minimum required Nvidia driver for nvenc`, `Driver does not support {the ,}required nvenc "
        "API version`, `a suitable driver entry point was not found`",
        "driver-too-old")
    ROW("`undefined symbol: "
        "{__nvJitLink,__cuda,cuda,cublas,cudnn,cufft,curand,cusolver,cusparse,cupti,nvrtc}`, "
        "`undefined symbol: …, version lib{cu,nv}….so`, `cuDNN version incompatibility`, `Loaded "
        "runtime CuDNN library: … but source was compiled with`, `Outdated cu… installation "
        "found`, `but JAX was built against version`, `version lib{cu,nv}….so not defined in "
        "file`",
        "shadowed-library library-too-old")
    ROW("`undefined symbol: _ZN3c10`, `operator torchvision::nms does not exist`, `undefined "
        "symbol:`",
        "undefined-symbol requirement-unmet wheel-files-mixed")
    ROW("`were compiled with different CUDA`",
        "mixed-cuda-majors")
    ROW("JAX: `is not compatible with the installed jaxlib version`",
        "framework-parts-mismatch")
    ROW("`CuPy may not function correctly because multiple CuPy packages are installed`",
        "wheel-file-conflict")
    ROW("TensorFlow: `was not built with CUDA kernel binaries compatible`",
        "gpu-arch-unsupported")
    ROW("`Specified provider 'CUDAExecutionProvider' is not in available provider names`, `not "
        "{compiled,built} with {GPU,CUDA}`, `{compiled,built} without {GPU,CUDA}`, "
        "`{GPU,CUDA,cuDNN}… not {enabled,integrated,included} in this build`, `GPU is not "
        "supported by your … build`, `a CUDA-enabled jaxlib is not installed`, `has no attribute "
        "'{StandardGpuResources,GpuAllocatorConfig}'`, `no usable GPU found, --gpu-layers option "
        "will be ignored`, `installed CPU version of PaddlePaddle`, `Simulation device \"GPU\" is"
        " not supported`, `with arguments from the 'CUDA' backend`, `Device API cuda is not "
        "enabled`, `implementation for device cuda… not found`, `name '_C' is not defined`, `is not "
        "linked with support for cuda devices`, `without ATen_cuda library`",
        "cpu-only-build wheel-file-conflict")

    // Containers and the kernel.
    ROW("`could not select device driver …with capabilities`, `unknown or invalid runtime name: "
        "nvidia`, `unresolvable CDI devices nvidia.com`, `nvidia-container-runtime…: executable "
        "file not found`, `Insufficient nvidia.com/gpu`, `Unknown runtime specified nvidia`, "
        "`stat nvidia.com/gpu`",
        "container-toolkit-missing")
    ROW("`requirement error: unsatisfied condition: cuda>=`, `requirement error: invalid "
        "expression`, `unsupported capabilities found in`",
        "runtime-dependent driver-too-old")
    ROW("`Failed to initialize NVML: {Unknown Error,Insufficient Permissions}`, `GPU access "
        "blocked by the operating system`, `/dev/nvidia…: {Permission denied,Operation not "
        "permitted}`, `NvRmMemInitNvmap failed`",
        "device-access-denied container-no-gpu")
    ROW("`nvidia-container-cli: mount error: file creation failed: …file exists`",
        "second-driver")
    ROW("`WSL environment detected but no adapters were found`",
        "no-gpu driver-missing")
    ROW("`requires use of the NVIDIA open kernel modules`, `is not supported by open nvidia.ko`",
        "wrong-kernel-module")
    ROW("`Module nvidia not found`, `{could not insert,Error inserting} 'nvidia`, `Unable to load"
        " the kernel module 'nvidia`, `NVIDIA kernel module missing`, `NVML… Driver Not Loaded`, "
        "`kernel driver does not appear to be running`, `nvidia-smi: {command ,}not found`, "
        "`/dev/nvidia0 does not exist`",
        "kernel-module-not-loaded driver-missing container-no-gpu")
    ROW("`supported through the NVIDIA … Legacy drivers`",
        "gpu-arch-unsupported")
    ROW("`PCI I/O region assigned to your NVIDIA device is invalid`, `Key was rejected by service`, "
        "`NVIDIA probe routine was not called`",
        "kernel-module-not-loaded")
    ROW("`MIG mode is enabled, but no MIG devices`",
        "mig-unconfigured")

    // The errors of CUDA and its libraries.
    ROW("Error 34, `CUDA driver is a stub library`, `CUDA_ERROR_STUB_LIBRARY`, `You should always"
        " run with libnvidia-ml.so that is installed`, `libnvidia-ml library at wrong path`",
        "stub-driver")
    ROW("Error 35, `CUDA driver version is insufficient for CUDA runtime version`, "
        "`cudaErrorInsufficientDriver`, `CUDA_ERROR_INSUFFICIENT_DRIVER`, `The NVIDIA driver on "
        "your system is too old`",
        "driver-too-old driver-missing container-no-gpu no-gpu")
    ROW("Error 802, `system not yet initialized`, `CUDA_ERROR_SYSTEM_NOT_READY`, "
        "`cudaErrorSystemNotReady`",
        "fabric-manager-missing")
    ROW("Error 803, `unsupported display driver / cuda driver combination`, `Driver/library "
        "version mismatch`, `CUDA_ERROR_SYSTEM_DRIVER_MISMATCH`, `cudaErrorSystemDriverMismatch`,"
        " `API mismatch: the client has the version`, `does not match DSO version`, "
        "`NVMLError_LibRmVersionMismatch`, `firmware/nvidia/… failed with error`",
        "driver-version-mismatch compat-older-than-driver")
    ROW("Error 804, `forward compatibility was attempted on non supported HW`, "
        "`CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE`, `cudaErrorCompatNotSupportedOnDevice`",
        "compat-unsupported-gpu driver-version-mismatch")
    ROW("Error 100, `no CUDA-capable device`, `CUDA_ERROR_NO_DEVICE`, `cudaErrorNoDevice`, `No "
        "CUDA GPUs are available`, `couldn't communicate with the NVIDIA driver`",
        "devices-hidden kernel-module-not-loaded wrong-kernel-module wsl-linux-driver "
        "container-no-gpu no-gpu mig-unconfigured")
    ROW("Error 101, `invalid device ordinal`, `CUDA_ERROR_INVALID_DEVICE`",
        "devices-hidden")
    ROW("Error 222, `the provided PTX was compiled with an unsupported toolchain`, "
        "`CUDA_ERROR_UNSUPPORTED_PTX_VERSION`, `cudaErrorUnsupportedPtxVersion`, `ptxas "
        "application ptx input… Unsupported .version`",
        "ptx-newer-than-driver")
    ROW("`requires .target sm_80 or higher`, `only supports Ampere GPUs or newer`, `too old to be"
        " supported by the triton GPU compiler`, `GPUs with compute capability below`, `only "
        "supported on GPUs with compute capability`, `(Compute Capability 7.0) or "
        "{newer,higher}`, `requires {,a GPU with }compute capability`",
        "gpu-lacks-feature")
    ROW("Error 209, `no kernel image is available`, `CUDA_ERROR_NO_BINARY_FOR_GPU`, "
        "`cudaErrorNoKernelImageForDevice`, `is not compatible with the current PyTorch "
        "installation`, `CU{DNN,BLAS}_STATUS_ARCH_MISMATCH`, `invalid device function`, "
        "`cudaErrorInvalidDeviceFunction`, `device kernel image is invalid`, "
        "`CUDA_ERROR_INVALID_IMAGE`, `no longer supports this GPU`, `which is of cuda "
        "capability`, `has no device code compatible with CUDA arch`, `is not supported by this "
        "TensorRT release`, `Mismatched GPU Architecture`, `invalid value for "
        "--gpu-architecture`, `named symbol not found`, `Unsupported SM`, `NVRTC_ERROR_INVALID_OPTION`",
        "gpu-arch-unsupported")
    ROW("Error 218, `CUDA_ERROR_INVALID_PTX`, `cudaErrorInvalidPtx`, `a PTX JIT compilation "
        "failed`",
        "ptx-newer-than-driver gpu-arch-unsupported")
    ROW("Error 999, `CUDA unknown error`, `CUDA_ERROR_UNKNOWN`, `cudaErrorUnknown`, `{CUDA "
        "error,cuInit,init GPU}…: unknown error`, while nvidia-smi works",
        "uvm-missing driver-init-failed")
    ROW("`has fallen off the bus`, `Unable to determine the device handle for GPU`, "
        "`RmInitAdapter failed`, `CUDA-capable device(s) is/are busy or unavailable`, "
        "`CUDA_ERROR_NOT_INITIALIZED`, `CUDA error: initialization error`, `OS call failed or "
        "operation not supported on this OS`, `GPU is lost`",
        "driver-init-failed uvm-missing driver-not-responding")
    ROW("`{cudaGetDeviceCount,cuInit}…{out of memory,OUT_OF_MEMORY}`",
        "address-space-limited gpu-memory-full")
    ROW("`CUDA {,error: }out of memory`, `CUDA_ERROR_OUT_OF_MEMORY`, `cudaErrorMemoryAllocation`,"
        " `cudaMalloc failed: out of memory`, `CU{BLAS,DNN}_STATUS_ALLOC_FAILED`",
        "gpu-memory-full")
    ROW("`CUDNN_STATUS_{NOT_INITIALIZED,EXECUTION_FAILED,VERSION_MISMATCH}`, `Could not create "
        "cudnn handle`, `DNN library initialization failed`, `unable to find an engine to execute"
        " this computation`, `Failed to get convolution algorithm`, `No DNN in stream executor`",
        "cudnn-mixed-versions cudnn-sublibrary-missing wheel-file-conflict gpu-arch-unsupported "
        "library-too-old shadowed-library gpu-memory-full driver-too-old")
    ROW("`CUBLAS_STATUS_{NOT_INITIALIZED,NOT_SUPPORTED,EXECUTION_FAILED}`, "
        "`CUBLAS_STATUS_INVALID_VALUE when calling`, `Cannot load symbol cublasLt`",
        "cublas-pair-mismatch shadowed-library mixed-cuda-majors gpu-arch-unsupported "
        "gpu-memory-full")

    // Compilers.
    ROW("`unsupported {GNU,clang} version!`",
        "host-compiler-unsupported")
    ROW("`Compiling the CUDA compiler identification source file`",
        "nvcc-unfit host-compiler-unsupported")
    ROW("`The detected CUDA version … mismatches the version that was used to compile`, `does not"
        " match the version torch was compiled with`, `Unsupported gpu architecture`, "
        "`Unsupported cuda toolkit version`, `is only supported on CUDA 11 and above`, `CUDA_HOME"
        " {does not exist,environment variable is not set}`, `nvcc: {command ,}not found`, "
        "`Command 'nvcc' not found`, `No such file or directory: '…nvcc'`, `Could not find nvcc`,"
        " `No CMAKE_CUDA_COMPILER could be found`",
        "nvcc-unfit")
    ROW("`cannot open source file \"{vector_types.h,cuda_}`, `Failed to find CUDA headers`, "
        "`{cuda,cublas,cudnn,cufft,curand,cusolver,cusparse,nccl,nvrtc,NvInfer}….h: No such file "
        "or directory`, `cannot find "
        "-l{cudart,cublas,cudnn,cufft,curand,cusolver,cusparse,nccl,nvrtc,nvidia-ml}`, `CUDA::… "
        "target was not found`",
        "headers-missing")
    ROW("`Failed to find C compiler`, `Python.h: No such file or directory`, `cannot find "
        "-lcuda`, `main.c'… '-lcuda'… returned non-zero exit status`, `No such file or "
        "directory: '…ldconfig'`, `Permission denied: '….triton`",
        "triton-cannot-build")
    ROW("`cannot import name '…' from 'triton`",
        "requirement-unmet")
    ROW("`libdevice not found at`, `Can't find libdevice directory`",
        "libdevice-missing")
    ROW("`ptxas … Unsupported .version`, `ptxas … is not defined for option 'gpu-name'`, "
        "`{Couldn't invoke,Failed to launch} ptxas`, `Command 'ptxas' not found`, `ptxas: "
        "{command ,}not found`, `No PTX compilation provider is available`, `ptxas returned an "
        "error during compilation`, `ptxas', …returned non-zero exit status`",
        "ptxas-unusable nvcc-unfit")

    // What says only that something has failed.
    ROW("`Failed to load library libonnxruntime_providers_`, `Failed to create "
        "CUDAExecutionProvider`, `Cannot dlopen some GPU libraries`, `Unable to dynamically load "
        "the \"…\" shared library`, `CuPy failed to load`, `Failed to import CuPy`, "
        "`DynamicLibNotFoundError`, `libNVVM cannot be found`, `dlopen libnvrtc`, `Failed to "
        "initialize NVIDIA RTC library`, `CUDA {,SDK }Toolkit {,installation }not "
        "{detected,found,installed}`, `No supported GPU compute capabilities found`, `No {CUDA "
        "runtime,cuDNN,cuBLAS,NVRTC} library found`, `{CUDA runtime,CUDA runtime "
        "API,cuDNN,cuBLAS,NVRTC} library {cannot be,could not be,not} found`",
        "missing-library not-on-search-path wrong-cuda-major wrong-cudnn-major")
    ROW("JAX: `Unable to load cu{BLAS,DNN,FFT,PTI,SOLVER,SPARSE}`, `operation cu…GetVersion(… "
        "failed`",
        "missing-library not-on-search-path shadowed-library library-too-old")
    ROW("`{Cannot,Could not,Couldn't,Failed to,Unable to} {load,open,find,locate,dlopen} "
        "{,library ,dynamic library ,shared library }lib….so`, `load library failed: lib….so`, "
        "`Failure finding \"lib….so`, `third-party dynamic library (lib….so`, for any library "
        "that no row above names",
        "missing-system-library")
    ROW("`nvidia-container-cli: initialization error`",
        "driver-missing kernel-module-not-loaded driver-version-mismatch driver-init-failed")
    ROW("`Cupy is not installed`, `GPU is not accessible. Was the library installed correctly`",
        "module-missing missing-library cpu-only-build")
    ROW("`There is no registered Platform called \"CUDA\"`",
        "missing-library not-on-search-path wrong-cuda-major driver-missing cpu-only-build")
    ROW("`failed call to cuInit`, `cuInit{,()} failed`, `CUDA driver initialization failed`, "
        "`{Failed to,Unable to,Could not,Cannot} {initialize,initialise} {CUDA,GPU,the GPU}`, "
        "`CUDA {initialization,init} {failed,failure}`, `there are 0 visible CUDA devices`, "
        "`Unable to initialize backend 'cuda'`",
        "devices-hidden container-no-gpu driver-missing kernel-module-not-loaded no-gpu "
        "device-access-denied driver-too-old driver-init-failed")
    ROW("`torch.cuda.is_available() {is False,should be True}`, `Torch is not able to use GPU`, "
        "`No supported gpu backend found`, `CUDA is required but not available`, `no accelerator "
        "is found`, `No CUDA runtime is found`, `Invalid CUDA 'device=0' requested`, `no "
        "compatible GPUs were discovered`, `No visible GPU`, `No supported devices found for "
        "platform CUDA`, `Unknown backend: 'gpu' requested`, `No GPU/TPU found`, `No devices were"
        " found`, `No {,compatible }{CUDA device,GPU,NVIDIA GPU}{,s} {,is ,was ,were "
        "}{found,detected,available}`, `{CUDA,GPU}{, device, devices} {,is ,are }not "
        "{available,found,detected,accessible}`, `{Failed to,Unable to,Could not,Cannot} "
        "{find,detect} {,a ,any }{GPU,CUDA device,NVIDIA GPU}`, `{CUDA,GPU} available: False`",
        "cpu-only-build driver-too-old devices-hidden container-no-gpu driver-missing "
        "kernel-module-not-loaded device-access-denied no-gpu driver-init-failed");
// clang-format on

}  // namespace

std::vector<KnownMessage> known_messages() {
  std::vector<KnownMessage> rows;
  for (const std::string_view line : words(kMessages, '\n'))
    rows.push_back({split(line, '\t')[0], split(line, '\t')[1]});
  return rows;
}

}  // namespace curig
