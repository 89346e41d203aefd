"""Real software as people install it, and how to ask it whether it works.

No row says what doctor should answer. `code` is run for that: it imports the package, and goes as
far towards the GPU as a machine without one allows, so it fails exactly where a user would.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Install:
    name: str
    code: str = ""  # Python; or else `program`
    program: tuple = ()
    wrapper: tuple = ()  # before the program; {} is the environment's folder
    loads: str = ""  # a program works if it loads this library,
    prints: str = ""  # and prints this
    wheels: tuple = ()
    over: tuple = ()  # installed afterwards, without their dependencies
    conda: tuple = ()
    # Wheels or conda packages whose libraries are on LD_LIBRARY_PATH, as in an image.
    path_wheels: tuple = ()
    path_conda: tuple = ()
    prepare: Callable | None = None
    culprit: str | None = None  # the package that the first error must name, if there is one
    doubt: str = ""  # a part of the reason, where it imports and doctor cannot tell
    is_cured_by_run: bool = False
    left_by_fix: str = ""  # a part of the reason, where `curig fix` cannot cure it
    # For test_damage.py to install over the first wheel: its builds for CPUs and for another major.
    cpu_twin: str = ""
    other_major: str = ""
    gpu: int = 90  # one that it was built for
    # For each GPU, the file whose code cuobjdump is asked about.
    code_for: dict = field(default_factory=dict)
    built_for: str = ""  # Python for the CUDA major that the package itself reports


def half_replace_torch(place):
    """As when an upgrade is stopped: half of the files are already the other release's."""
    other = place.sandbox.venv("other", "torch==2.8.0", deps=False)
    files = sorted(path for path in (other / "torch").rglob("*.py"))
    for path in files[: len(files) // 2]:
        target = place.site / path.relative_to(other)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        os.link(path, target)


def start_python_as_its_owner(place):
    """Some wheels make their links then."""
    place.sandbox.shell(f"{place.top}/bin/python -c pass")


ONNXRUNTIME_IN_C = r"""
#include <onnxruntime_c_api.h>
#include <stdio.h>
int main(void) {
  const OrtApi* api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  OrtSessionOptions* options;
  if (api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "field", &env)) return 2;
  if (api->CreateSessionOptions(&options)) return 2;
  OrtStatus* failure = OrtSessionOptionsAppendExecutionProvider_CUDA(options, 0);
  puts(failure ? api->GetErrorMessage(failure) : "the provider has loaded");
  return 0;
}"""

# It finds NVRTC as cudarc does: by names that it puts together, the one without a version first.
NVRTC_IN_RUST = r"""
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{c_void, CString};
extern "C" {
    fn dlopen(name: *const i8, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const u8) -> *mut c_void;
}
fn main() {
    let name = std::hint::black_box("nvrtc");
    for ending in ["", ".13", ".12"] {
        let file = format!("{}{}{}{}", DLL_PREFIX, name, DLL_SUFFIX, ending);
        let library = unsafe { dlopen(CString::new(file).unwrap().as_ptr(), 2) };
        let function = b"nvrtcCreateProgram\0".as_ptr();
        if !library.is_null() && !unsafe { dlsym(library, function) }.is_null() {
            return println!("NVRTC has loaded");
        }
    }
    std::process::exit(1);
}"""


def build_on_onnxruntime(place):
    (place.top / "bin").mkdir(exist_ok=True)
    (place.top / "main.c").write_text(ONNXRUNTIME_IN_C)
    place.sandbox.shell(
        f"cd {place.top} && cc -w main.c -Iinclude/onnxruntime/core/session"
        f" lib/libonnxruntime.so -Wl,-rpath,{place.top}/lib -o bin/infer"
    )


def build_in_rust(place):
    (place.top / "bin").mkdir(parents=True)
    (place.top / "main.rs").write_text(NVRTC_IN_RUST)
    place.sandbox.shell(f"cd {place.top} && PATH={os.environ['PATH']} rustc -O main.rs -o bin/jit")


TORCH = "torch==2.14.0"
TORCH_CUDA = "torch/lib/libtorch_cuda.so"
OLD_NVJITLINK = "nvidia-nvjitlink-cu12==12.1.105"
VLLM = "import vllm, vllm._C_stable_libtorch, vllm._moe_C_stable_libtorch, torchvision, torchaudio"
BITSANDBYTES = """import torch, bitsandbytes.cextension as c, bitsandbytes.cuda_specs as s
specs = s.CUDASpecs((9, 0), s.get_cuda_version_string(), s.get_cuda_version_tuple())
ctypes.CDLL(c.get_cuda_bnb_library_path(specs))"""
JAX = """import jax
jax.devices()
import jax_plugins.xla_cuda{0} as plugin, jaxlib.gpu_solver
assert jaxlib.gpu_solver._cusolver, "JAX does not use the plugin"
plugin.cuda_versions.cusparse_get_version(), plugin.cuda_versions.cudnn_get_version()"""
ONNXRUNTIME = """import onnxruntime, onnxruntime.datasets
model = onnxruntime.datasets.get_example("mul_1.onnx")
onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
assert "providers_cuda" in open("/proc/self/maps").read()"""
# It opens cuBLAS only once it has a GPU, so the loader is asked in its place.
CTRANSLATE2 = "import ctranslate2; ctypes.CDLL('libcublas.so.12')"
CUDNN_8 = f"""{CTRANSLATE2}
(front,) = glob.glob(ctranslate2.__path__[0] + ".libs/libcudnn*")
assert ctypes.CDLL(front).cudnnOpsInferVersionCheck() == 0"""
CUPY = "import cupy; cupy.cuda.nvrtc.getVersion()"
CT2_WITH_TORCH = ("torch==2.8.0", "ctranslate2==4.4.0", "setuptools==79.0.1")
ORT_LIBRARY = "onnxruntime-cpp=1.22.0=*cuda*"
OLLAMA = ("bin/ollama", "serve")
SERVING = ("env", "OLLAMA_HOST=127.0.0.1:0", "timeout", "--preserve-status", "-s", "INT", "8")
# sgl_kernel picks its build by the GPU that torch reports.
SGLANG = """import sglang, torch, torchvision, types, unittest.mock
hopper = types.SimpleNamespace(major=9, minor=0)
with unittest.mock.patch.multiple(
    torch.cuda, is_available=lambda: True, current_device=int,
    get_device_properties=lambda _: hopper
):
    import sgl_kernel"""

INSTALLS = [
    Install("vllm", VLLM, wheels=("vllm==0.35.0",), code_for={75: "vllm/_C_stable*"}),
    Install(
        "vllm-with-ffmpeg",
        f"{VLLM}, torchcodec.decoders",
        wheels=("vllm==0.35.0",),
        path_conda=("ffmpeg=7.1.1=lgpl*",),
    ),
    Install(
        "sglang",
        SGLANG,
        wheels=("sglang==0.5.23",),
        code_for=dict.fromkeys((75, 80, 86, 120), "sgl_kernel/sm100/common_ops*"),
    ),
    Install("bitsandbytes", BITSANDBYTES, wheels=(TORCH, "bitsandbytes==0.50.2")),
    Install(
        "torch",
        "import torch, torchvision, torchaudio, triton",
        wheels=(TORCH, "torchvision==0.29.2", "torchaudio==2.11.1"),
        code_for=dict.fromkeys((70, 110, 121), TORCH_CUDA),
        built_for="torch.version.cuda",
    ),
    Install(
        "torchvision-for-another-torch",
        "import torchvision",
        wheels=(TORCH, "numpy", "pillow"),
        over=("torchvision==0.26.0",),
        culprit="torchvision",
    ),
    Install(
        "torch-half-replaced",
        "import torch",
        wheels=(TORCH,),
        prepare=half_replace_torch,
        culprit="torch",
    ),
    Install(
        "diffusers",
        "from diffusers import StableDiffusionPipeline",
        wheels=(TORCH, "diffusers==0.43.0", "transformers", "accelerate"),
    ),
    Install("xformers", "import xformers.ops", wheels=(TORCH, "xformers==0.0.36")),
    Install("deepspeed", "import deepspeed", wheels=(TORCH, "deepspeed==0.20.3")),
    Install(
        "torchaudio",
        "import torchaudio",
        wheels=("torch==2.8.0", "torchaudio==2.8.0"),
        code_for=dict.fromkeys((61, 70), TORCH_CUDA),
    ),
    Install(
        "torch-past-old-nvjitlink",
        "import torch",
        wheels=("torch==2.8.0",),
        path_wheels=(OLD_NVJITLINK,),
    ),
    Install("whisperx", f"import whisperx.asr; {CTRANSLATE2}", wheels=("whisperx==3.8.6",)),
    Install(
        "ctranslate2-with-cudnn-8",
        CUDNN_8,
        wheels=CT2_WITH_TORCH,
        path_wheels=("nvidia-cudnn-cu12==8.9.7.29",),
    ),
    Install("ctranslate2-with-cudnn-9", CUDNN_8, wheels=CT2_WITH_TORCH, culprit="ctranslate2"),
    Install(
        "torch-in-an-older-image",
        "import torch; ctypes.CDLL(torch.__path__[0] + '/lib/libcaffe2_nvrtc.so')",
        wheels=("torch==2.5.1",),
        path_wheels=("nvidia-cuda-nvrtc-cu12==12.1.105", "nvidia-cuda-runtime-cu12==12.1.105"),
        code_for={120: TORCH_CUDA},
    ),
    Install(
        "faster-whisper",
        f"import faster_whisper; {CTRANSLATE2}",
        wheels=("faster-whisper==1.2.1",),
        culprit="ctranslate2",
    ),
    Install(
        "faster-whisper-with-cublas",
        f"import faster_whisper; {CTRANSLATE2}",
        wheels=("faster-whisper==1.2.1", "nvidia-cublas-cu12==12.8.4.1"),
        culprit="ctranslate2",
        is_cured_by_run=True,
    ),
    Install("lmdeploy", "import torch, lmdeploy.turbomind", wheels=("lmdeploy==0.18.0",)),
    Install(
        "paddle",
        "import paddle; assert paddle.device.get_cudnn_version()",
        wheels=("paddlepaddle-gpu==2.6.2", "setuptools==79.0.1"),
        culprit="paddlepaddle-gpu",
        left_by_fix="ln -sf",
        gpu=80,
    ),
    Install(
        "faiss",
        "import faiss",
        wheels=("faiss-gpu-cu12==1.14.1.post1",),
        gpu=80,
        code_for=dict.fromkeys((75, 90), "faiss_gpu_cu12.libs/libfaiss*"),
    ),
    Install("catboost", "import catboost", wheels=("catboost==1.2.10",)),
    Install("cudf", "import cudf", wheels=("cudf-cu12==26.10.2",)),
    Install(
        "tensorflow",
        "import tensorflow; tensorflow.config.list_physical_devices()",
        wheels=("tensorflow[and-cuda]==2.22.0",),
        code_for=dict.fromkeys((70, 75), "nvidia/cudnn/lib/libcudnn_ops.so.9"),
    ),
    Install(
        "tensorflow-with-cudnn-8",
        "import tensorflow; tensorflow.config.list_physical_devices()",
        wheels=("tensorflow[and-cuda]==2.15.1",),
    ),
    Install("jax", JAX.format(13), wheels=("jax[cuda13]==0.10.2",)),
    Install(
        "jax-with-an-older-plugin",
        JAX.format(13),
        wheels=("jax[cuda13]==0.10.2",),
        over=("jax-cuda13-plugin==0.8.0", "jax-cuda13-pjrt==0.8.0"),
        culprit="jax",
    ),
    Install(
        "jax-past-old-nvjitlink",
        JAX.format(12),
        wheels=("jax[cuda12]==0.10.2",),
        path_wheels=(OLD_NVJITLINK,),
        culprit="jax",
        is_cured_by_run=True,
    ),
    Install("cupy", CUPY, wheels=("cupy-cuda13x[ctk]==14.2.0",)),
    Install("cupy-without-cuda", CUPY, wheels=("cupy-cuda12x==14.3.0",), culprit="cupy-cuda12x"),
    Install(
        "numba-cuda",
        "from numba.cuda.cudadrv import nvrtc, nvvm; nvvm.NVVM(); nvrtc._get_nvrtc_version()",
        wheels=("numba-cuda[cu13]==0.30.4",),
        built_for="nvrtc._get_nvrtc_version()[0]",
    ),
    Install(
        "warp",
        "import warp; warp.init()",
        wheels=("warp-lang==1.20.1",),
        built_for="warp.get_cuda_toolkit_version()[0]",
    ),
    Install(
        "xgboost",
        "import xgboost",
        wheels=("xgboost==3.2.0",),
        built_for="xgboost.build_info()['CUDA_VERSION'][0]",
    ),
    Install(
        "onnxruntime", ONNXRUNTIME, wheels=("onnxruntime-gpu==1.32.0",), culprit="onnxruntime-gpu"
    ),
    Install(
        "onnxruntime-with-wheels",
        ONNXRUNTIME,
        wheels=("onnxruntime-gpu[cuda,cudnn]==1.32.0",),
        culprit="onnxruntime-gpu",
        is_cured_by_run=True,
    ),
    Install(
        "conda-pytorch",
        "import torch",
        conda=("pytorch=2.10.0=cuda*",),
        built_for="torch.version.cuda",
    ),
    Install("conda-jax", JAX.format(12), conda=("jaxlib=0.10.2=cuda129*", "jax=0.10.2")),
    Install(
        "llama.cpp",
        program=("bin/llama-cli", "--version"),
        loads="libggml-cuda",
        conda=("llama.cpp=7700=cuda129*",),
    ),
    Install(
        "llama.cpp-for-cpus",
        program=("bin/llama-cli", "--version"),
        loads="libggml-cuda",
        conda=("llama.cpp=8646=cpu*",),
        culprit="llama-cli",
        left_by_fix="install a CUDA build",
    ),
    # This release starts its runner only for a model, so that is started as the server would.
    Install(
        "ollama-0.12",
        program=("bin/ollama", "runner", "--model", "none", "--port", "-1"),
        wrapper=("sh", "-c", 'LD_LIBRARY_PATH={}/lib/ollama:$LD_LIBRARY_PATH "$@"', "sh"),
        loads="libggml-cuda",
        conda=("ollama=0.12.1=cuda*",),
    ),
    Install(
        "ollama",
        program=OLLAMA,
        wrapper=SERVING,
        loads="libggml-cuda",
        conda=("ollama=0.13.0=cuda*",),
    ),
    Install(
        "ollama-for-cpus",
        program=OLLAMA,
        wrapper=SERVING,
        loads="libggml-cuda",
        conda=("ollama=0.13.0=cpu*",),
        culprit="ollama",
        left_by_fix="CUDA build (on Arch",
    ),
    Install(
        "onnxruntime-in-c",
        program=("bin/infer",),
        prints="the provider has loaded",
        conda=(ORT_LIBRARY,),
        prepare=build_on_onnxruntime,
        culprit="infer",
    ),
    Install(
        "onnxruntime-in-c-with-cuda",
        program=("bin/infer",),
        prints="the provider has loaded",
        conda=(ORT_LIBRARY, "libcudnn=9.10.2.21", "libcublas", "libcufft", "cuda-cudart"),
        prepare=build_on_onnxruntime,
    ),
    Install(
        "nvrtc-in-rust", program=("bin/jit",), prints="NVRTC has loaded", prepare=build_in_rust
    ),
    Install(
        "nvrtc-in-rust-with-cuda",
        program=("bin/jit",),
        prints="NVRTC has loaded",
        prepare=build_in_rust,
        path_conda=("cuda-nvrtc=12.9.86",),
    ),
]

CUDART = "nvidia-cuda-runtime-cu12==12.9.79"
CUBLAS = "nvidia-cublas-cu12==12.9.3.13"
NVRTC = "nvidia-cuda-nvrtc-cu12==12.9.86"
NVJITLINK = "nvidia-nvjitlink-cu12==12.9.86"
UP_TO_CUSPARSE = (CUDART, CUBLAS, NVRTC, "nvidia-cusparse-cu12==12.5.10.65", NVJITLINK)
CUDA_13 = ("nvidia-cuda-runtime==13.*", "nvidia-cublas==13.*", "nvidia-curand")
# It asks for a device as soon as its libraries have loaded.
MLX = """try:
    import mlx.core
except ImportError as error:
    assert "no CUDA-capable device" in str(error)"""

# torch opens these two only for work on a GPU, so the loader is asked in its place.
TORCH_AT_WORK = """
import torch
for name in "libtorch_cuda_linalg.so", "libcaffe2_nvrtc.so":
    ctypes.CDLL(f"{torch.__path__[0]}/lib/{name}")"""

# Packages with GPU code of their own, which the catalog does not know. test_damage.py breaks them.
UNLISTED = [
    Install(
        "openmm",
        "import openmm\nassert 'CUDA' not in str(openmm.Platform.getPluginLoadFailures())",
        wheels=("openmm[cuda12]==8.6.1",),
    ),
    Install(
        "spconv",
        f"import spconv.pytorch{TORCH_AT_WORK}",
        wheels=("spconv-cu126==2.3.8", "cumm-cu126==0.7.11", "torch==2.8.0"),
        cpu_twin="spconv==2.3.8",
    ),
    Install(
        "qiskit-aer",
        "import qiskit_aer.backends.controller_wrappers",
        wheels=("qiskit-aer-gpu==0.18.2",),
        cpu_twin="qiskit-aer==0.18.2",
        other_major="qiskit-aer-gpu-cu11==0.18.2",
    ),
    Install(
        "lightning",
        "import pennylane_lightning.lightning_gpu_ops",
        wheels=("pennylane-lightning-gpu",),
    ),
    Install("pylibraft", "import pylibraft.common", wheels=("pylibraft-cu12",)),
    Install("rmm", "import rmm", wheels=("rmm-cu12",), other_major="rmm-cu13"),
    Install("kvikio", "import kvikio", wheels=("kvikio-cu12",)),
    Install("cvcuda", "import cvcuda", wheels=("cvcuda-cu12",)),
    Install("nvcomp", "import nvidia.nvcomp", wheels=("nvidia-nvcomp-cu12",)),
    Install("taichi", "import taichi", wheels=("taichi",)),
    Install(
        "cuquantum",
        "import cuquantum.bindings.custatevec",
        wheels=(
            "cuquantum-python-cu12",
            "cuda-toolkit[cublas,cusolver,cusparse,cudart,curand,nvrtc]==12.*",
        ),
    ),
    Install("astra", "import astra", wheels=("astra-toolbox==2.5.0",)),
    Install(
        "cufinufft",
        "import cufinufft",
        wheels=("cufinufft==2.5.1",),
        path_wheels=(CUDART, "nvidia-cufft-cu12==11.4.1.4"),
    ),
    Install("mitsuba", "import mitsuba", wheels=("mitsuba==3.9.1", "drjit")),
    Install("nvimgcodec", "import nvidia.nvimgcodec", wheels=("nvidia-nvimgcodec-cu12[all]",)),
    Install("mlx", MLX, wheels=("mlx[cuda12]==0.32.5",), cpu_twin="mlx-cpu==0.32.4"),
    Install(
        "cyllama",
        "import cyllama",
        wheels=("cyllama-cuda12==0.2.18",),
        path_wheels=(CUDART, CUBLAS),
        cpu_twin="cyllama==0.2.18",
    ),
    Install(
        "gromacs",
        program=("bin.AVX2_256/gmx", "--version"),
        prints="GROMACS version",
        conda=("gromacs=2026.3=nompi_cuda*",),
    ),
    Install(
        "pycolmap",
        "import pycolmap",
        wheels=("pycolmap-cuda12==4.2.1",),
        cpu_twin="pycolmap==4.2.1",
    ),
    Install("dali", "import nvidia.dali", wheels=("nvidia-dali-cuda120==2.4.0",), doubt="libcufft"),
    Install(
        "cuequivariance",
        "import cuequivariance_ops; assert 'libcue_ops' in open('/proc/self/maps').read()",
        wheels=("cuequivariance-ops-cu12==0.14.0",),
        path_wheels=(NVRTC, CUBLAS),
    ),
    Install(
        "fastemriwaveforms",
        "import few_backend_cuda12x.pymatmul",
        wheels=("fastemriwaveforms-cuda12x==2.0.0",),
        path_wheels=UP_TO_CUSPARSE,
    ),
    Install(
        "desilofhe",
        "import desilofhe",
        wheels=("desilofhe-cu128==1.17.0",),
        cpu_twin="desilofhe==1.17.0",
        other_major="desilofhe-cu130==1.17.0",
    ),
    Install("ucxx", "import ucxx", wheels=("ucxx-cu12==0.52.0",), other_major="ucxx-cu13==0.52.0"),
    Install("vali", "import python_vali", wheels=("python-vali==4.8.7",), gpu=75),
    Install("mumaxplus", "import _mumaxpluscpp_single", wheels=("mumaxplus==1.2.2",)),
    Install("quadrants", "import quadrants", wheels=("quadrants==1.3.3",)),
    Install("qoco", "import qoco_cuda", wheels=("qoco-cuda==0.2.2",), doubt="libcudss"),
    Install(
        "conda-colmap",
        program=("bin/colmap", "help"),
        prints="with CUDA",
        conda=("colmap=3.13.0=cuda_129*",),
    ),
]
INSTALLS += UNLISTED
# doctor's list of copies is not exact for these. It names another of two equal copies of libgomp
# for cuVS and nvForest, and leaves out the libraries of CuPy's optional parts, which cuCIM loads.
UNLISTED += [
    Install("cuvs", "import cuvs.neighbors", wheels=("cuvs-cu12==26.10.0",)),
    Install("cucim", "import cucim.clara", wheels=("cucim-cu12==26.10.0",)),
    Install("nvforest", "import nvforest", wheels=("nvforest-cu12==26.10.0",)),
]
# These take part only in the test of damage.
UNLISTED += [
    Install("cugraph", "import pylibcugraph", wheels=("pylibcugraph-cu12",)),
    Install("pynvjitlink", "import pynvjitlink.api", wheels=("pynvjitlink-cu12",)),
    Install("nvshmem4py", "import nvshmem.bindings", wheels=("nvshmem4py-cu12",)),
    Install("cudaq", "import cudaq", wheels=("cuda-quantum-cu12",)),
    Install("cuopt", "import libcuopt; libcuopt.load_library()", wheels=("libcuopt-cu12",)),
    Install("nvmath", "import nvmath", wheels=("nvmath-python[cu12]",)),
    Install("cccl", "import cuda.compute", wheels=("cuda-cccl[cu12]",)),
    Install("nixl", f"import nixl_cu13._api{TORCH_AT_WORK}", wheels=("nixl-cu13",)),
    Install(
        "lightning-tensor",
        "import pennylane_lightning.lightning_tensor_ops",
        wheels=("pennylane-lightning-tensor",),
    ),
    Install(
        "itk",
        "import itk; itk.CudaImage",
        wheels=("itk-cudacommon-cuda124",),
        path_wheels=(CUDART,),
    ),
    Install("pmcx", "import pmcx", wheels=("pmcx", "numpy", "scipy", "matplotlib")),
    Install(
        "bbhx",
        "import bbhx",
        wheels=("bbhx-cuda12x",),
        path_wheels=UP_TO_CUSPARSE,
    ),
    Install("sapien", "import sapien", wheels=("sapien",)),
    Install(
        "nccl4py",
        "import nccl.core as c; assert c.get_version().libnccl",
        wheels=("nccl4py[cu12]",),
    ),
    Install(
        "cudnn-frontend",
        "import cudnn",
        wheels=("nvidia-cudnn-frontend", "nvidia-cudnn-cu12", CUDART),
    ),
    Install("cutile", "import cuda.tile", wheels=("cuda-tile",)),
    Install(
        "torchao",
        f"import torchao{TORCH_AT_WORK}",
        wheels=("torchao==0.13.0", "torch==2.8.0"),
        gpu=80,
    ),
    Install(
        "luisa",
        "import luisa; ctypes.CDLL(luisa.__path__[0] + '/dylibs/liblc-backend-cuda.so')",
        wheels=("luisa-python",),
        path_conda=("libvulkan-loader",),
    ),
    Install("libcuml", "import libcuml; libcuml.load_library()", wheels=("libcuml-cu12",)),
    Install("pylibcudf", "import pylibcudf", wheels=("pylibcudf-cu12",)),
    Install("cudaq-qec", "import cudaq_qec", wheels=("cudaq-qec-cu12",)),
    Install(
        "comfy-kitchen",
        f"import comfy_kitchen{TORCH_AT_WORK}",
        wheels=("comfy-kitchen", TORCH, "packaging"),
    ),
    Install(
        "awq", f"import torch, awq_ext{TORCH_AT_WORK}", wheels=("autoawq-kernels", "torch==2.5.1")
    ),
    Install(
        "cupti-python", "from cupti import cupti; cupti.get_timestamp()", wheels=("cupti-python",)
    ),
    Install("ovphysx", "import ovphysx; ovphysx.PhysX", wheels=("ovphysx",)),
    Install(
        "rtk",
        "import itk; itk.CudaImage, itk.CudaFDKConeBeamReconstructionFilter",
        wheels=("itk-rtk-cuda124",),
        path_wheels=(CUDART, CUBLAS, "nvidia-cufft-cu12==11.4.1.4"),
    ),
    Install("pycuda", "import pycuda.driver", conda=("pycuda",)),
    Install("conda-cufinufft", "import cufinufft", conda=("cufinufft",)),
    Install(
        "cutlass-dsl",
        "import cutlass.cute; from cutlass.cutlass_dsl import CuTeDSL\n"
        "ctypes.CDLL(CuTeDSL._get_dsl().get_shared_libs()[0])",
        wheels=("nvidia-cutlass-dsl",),
    ),
    Install(
        "slangpy", "import slangpy", wheels=("slangpy",), path_conda=("cuda-nvrtc-dev=12.9.86",)
    ),
    Install("rapidsmpf", "import rapidsmpf.shuffler", wheels=("rapidsmpf-cu12",)),
    Install("cuda-core", "import cuda.core", wheels=("cuda-core[cu12]",)),
    Install(
        "gbgpu",
        "import gbgpu_backend_cuda12x.utils",
        wheels=("gbgpu-cuda12x",),
        path_wheels=UP_TO_CUSPARSE,
    ),
    Install(
        "lisatools",
        "import lisatools_backend_cuda12x",
        wheels=("lisaanalysistools-cuda12x",),
        path_wheels=UP_TO_CUSPARSE,
    ),
    Install("cuslines", "import cuslines.cuda_python", wheels=("cuslines[cu12]",)),
    Install("cuml", "import cuml", wheels=("cuml-cu12",)),
    Install("tilelang", f"import tilelang{TORCH_AT_WORK}", wheels=("tilelang",)),
    Install(
        "ctransformers",
        "import ctransformers.lib as lib\nlib.load_cuda(); ctypes.CDLL(lib.find_library(gpu=True))",
        wheels=("ctransformers[cuda]",),
    ),
    Install(
        "open3d",
        "import open3d",
        wheels=("open3d",),
        path_conda=("libusb", "libgl", "libegl", "libgomp", "xorg-libx11"),
    ),
    Install("cupoch", MLX.replace("mlx.core", "cupoch"), wheels=("cupoch",), gpu=86),
    Install(
        "resiliency",
        f"import torch, nvrx_cupti_module{TORCH_AT_WORK}",
        wheels=("nvidia-resiliency-ext",),
        path_wheels=(CUDART, "nvidia-cuda-cupti-cu12==12.9.79"),
    ),
    Install(
        "lightgbm",
        "import sys; ctypes.CDLL(sys.prefix + '/lib/lib_lightgbm.so')",
        conda=("liblightgbm=*=cuda*", "python=3.12"),
    ),
    Install("deepmd", f"import deepmd.pt.cxx_op{TORCH_AT_WORK}", wheels=("deepmd-kit[torch]",)),
    Install(
        "gpt4all",
        "import gpt4all._pyllmodel as m\n"
        "ctypes.CDLL(m.MODEL_LIB_PATH / 'libllamamodel-mainline-cuda.so')",
        wheels=("gpt4all[cuda]",),
    ),
    Install(
        "holoscan",
        "import holoscan.core",
        wheels=("holoscan-cu12",),
        path_wheels=(CUDART,),
        prepare=start_python_as_its_owner,
    ),
    Install(
        "tvm",
        "import tvm; assert 'libtvm_runtime_cuda' in open('/proc/self/maps').read()",
        wheels=("apache-tvm",),
        path_wheels=CUDA_13[:1],
    ),
    Install(
        "genai",
        f"import onnxruntime_genai as g\n{ONNXRUNTIME}\n"
        "ctypes.CDLL(g.__path__[0] + '/libonnxruntime-genai-cuda.so')",
        wheels=("onnxruntime-genai-cuda",),
        path_wheels=(*CUDA_13, "nvidia-cufft", "nvidia-cudnn-cu13", "nvidia-cuda-nvrtc"),
    ),
    Install("hoomd", "import hoomd; assert hoomd.version.gpu_enabled", conda=("hoomd=*=gpu*",)),
    Install("xgboost-cu13", "import xgboost", wheels=("xgboost-cu13",)),
    Install("solvers", "import cudaq_solvers", wheels=("cudaq-solvers-cu12",)),
    Install("pmmc", "import pmmc", wheels=("pmmc", "numpy", "scipy", "matplotlib")),
    Install("nvmolkit", f"import nvmolkit.fingerprints{TORCH_AT_WORK}", wheels=("nvmolkit",)),
    Install("mindquantum", "import mindquantum", wheels=("mindquantum",)),
    Install("iree", "import iree.runtime", wheels=("iree-base-runtime",)),
    Install("kt-kernel", f"import kt_kernel{TORCH_AT_WORK}", wheels=("kt-kernel",)),
    Install("conda-arrow", "import pyarrow.cuda", conda=("pyarrow-core=*=*cuda", "numpy")),
    Install(
        "conda-faiss",
        "import faiss; faiss.StandardGpuResources",
        conda=("faiss=*=*cuda*", "libblas=*=*openblas"),
    ),
    Install(
        "cuequivariance-jax",
        "import cuequivariance_ops_jax",
        wheels=("cuequivariance-ops-jax-cu12", "jax[cuda12]"),
        path_wheels=(NVRTC, CUBLAS),
    ),
]


@dataclass(frozen=True)
class Misfit:
    """An install that imports, and does not suit the machine or itself."""

    install: Install
    driver: str = "580.65.06"
    cuda: int = 12  # the major that it is for afterwards


TORCH_FAMILY = (TORCH, "torchvision==0.29.2", "torchaudio==2.11.1")
IMPORT_TORCH = "import torch, torchvision, torchaudio"
TENSORFLOW = "tensorflow[and-cuda]==2.22.0"

MISFITS = [
    Misfit(Install("torch-on-535", IMPORT_TORCH, wheels=TORCH_FAMILY), "535.104.05"),
    Misfit(Install("torch-on-pascal", IMPORT_TORCH, wheels=TORCH_FAMILY, gpu=61)),
    Misfit(
        Install("old-torch-on-blackwell", "import torch", wheels=("torch==2.5.1",), gpu=120),
        cuda=13,
    ),
    Misfit(Install("jax-on-535", JAX.format(12), wheels=("jax[cuda13]==0.10.2",)), "535.104.05"),
    Misfit(Install("jax-for-cpus", JAX.format(13), wheels=("jax==0.10.2",)), cuda=13),
    Misfit(Install("cupy-on-535", CUPY, wheels=("cupy-cuda13x[ctk]==14.2.0",)), "535.104.05"),
    Misfit(
        Install("onnxruntime-on-535", ONNXRUNTIME, wheels=("onnxruntime-gpu==1.32.0",)),
        "535.104.05",
    ),
    Misfit(Install("onnxruntime-for-cpus", ONNXRUNTIME, wheels=("onnxruntime==1.32.0",)), cuda=13),
    Misfit(
        Install(
            "onnxruntime-under-its-cpu-build",
            ONNXRUNTIME,
            wheels=("onnxruntime-gpu[cuda,cudnn]==1.32.0",),
            over=("onnxruntime==1.32.0",),
        ),
        cuda=13,
    ),
    Misfit(Install("tensorflow-on-volta", "import tensorflow", wheels=(TENSORFLOW,), gpu=70)),
    Misfit(
        Install(
            "torch-with-an-old-nccl",
            "import torch",
            wheels=("torch==2.8.0",),
            over=("nvidia-nccl-cu12==2.19.3",),
        )
    ),
    Misfit(
        Install("vllm-on-570", "import vllm, vllm._C, torchvision", wheels=("vllm==0.35.0",)),
        "570.86.15",
    ),
    Misfit(
        Install(
            "torch-with-tensorflow",
            "import torch, tensorflow",
            wheels=(TORCH, TENSORFLOW),
            left_by_fix="its own environment",
        )
    ),
]
