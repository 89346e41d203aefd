"""Public bug reports, each rebuilt from what its thread says, with the cause that it ended on."""

import json
import os

import pytest

from support.elf import driver, fatbin, program, so
from support.machine import SP, SYS, Machine, codes, cublas, cudnn, nvrtc, plain
from support.miniature import Miniature, library, package, packed

REPORTS = []
EXTENSION = ".cpython-312-x86_64-linux-gnu.so"


def report(thread, code, *named, severity="error"):
    def register(build):
        REPORTS.append(pytest.param(build, code, severity, named, id=thread))
        return build

    return register


def torch(m, version, cuda, needs, rpath="$ORIGIN", init="", site=SP, requires=(), own=()):
    files = {
        "__init__.py": init,
        "version.py": f"cuda = '{cuda}'\n",
        f"_C{EXTENSION}": so("_C.so", ["libtorch_cuda.so"], rpath="$ORIGIN/lib"),
        "lib/libtorch_global_deps.so": so("libtorch_global_deps.so", needs[:1], rpath=rpath),
        "lib/libtorch_cuda.so": so("libtorch_cuda.so", needs, rpath=rpath),
        **{f"lib/{name}": so(name) for name in own},
    }
    m.wheel("torch", version, "torch", files, requires, site=site)
    m.target = "/venv"


@report("pytorch/pytorch#144433", "not-on-search-path", "libcusparseLt.so.0")
def torch_in_lib64_and_nvidias_wheels_in_lib(m):
    m.wheel(
        "nvidia-cuda-runtime-cu12", "12.4.127", "nvidia/cuda_runtime/lib", plain("libcudart.so.12")
    )
    m.wheel("nvidia-cusparselt-cu12", "0.6.2", "cusparselt/lib", plain("libcusparseLt.so.0"))
    torch(
        m,
        "2.6.0",
        "12.4",
        ["libcudart.so.12", "libcusparseLt.so.0"],
        rpath="$ORIGIN/../../nvidia/cuda_runtime/lib:$ORIGIN/../../cusparselt/lib:$ORIGIN",
        init='{"cublas": "libcublas.so.*[0-9]", "cuda_runtime": "libcudart.so.*[0-9]"}\n',
        site=SP.replace("/lib/", "/lib64/"),
        requires=["nvidia-cusparselt-cu12==0.6.2"],
    )


@report("pytorch/pytorch#41975", "missing-library", "libcufft.so.10.0")
def a_wheel_for_an_older_jetpack(m):
    m.folder(SYS, plain("libcudart.so.10", "libcufft.so.10"))
    torch(m, "1.4.0", "10.0", ["libcudart.so.10", "libcufft.so.10.0"])
    m.driver("440.33.01", "Tesla V100")


@report("pyg-team/pytorch_geometric#2040", "mixed-cuda-majors", "torch-sparse")
def an_extension_for_another_cuda_than_torch(m):
    m.folder(SYS, plain("libcudart.so.10"))
    torch(m, "1.9.0", "10.2", ["libcudart.so.10"])
    needs = ["libtorch_cuda.so", "libcusparse.so.11", "libcudart.so.11.0"]
    files = {"__init__.py": "import torch\n", "_spspmm_cuda.so": so("_spspmm_cuda.so", needs)}
    m.wheel("torch-sparse", "0.6.10", "torch_sparse", files, ["scipy"])
    m.driver("470.57.02", "Tesla V100")


@report("hpcaitech/ColossalAI#4059", "cublas-pair-mismatch", "libcublasLt.so.11", "/usr/local/cuda")
def an_older_toolkit_answers_for_half_of_cublas(m):
    new = cublas(11, ["gemm", "cublasLtHSHMatmulAlgoInit"])
    m.wheel("nvidia-cublas-cu11", "11.10.3.66", "nvidia/cublas/lib", new)
    m.folder("usr/local/cuda/lib64", cublas(11), "11.4.2.10064")
    torch(m, "1.13.1", "11.7", ["libcublas.so.11"], "$ORIGIN/../../nvidia/cublas/lib:$ORIGIN")
    m.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64"


@report("mkiol/dsnote#111", "uvm-missing", "nvidia-uvm")
def a_sandbox_that_started_before_the_uvm_node_was_made(m):
    m.folder(SYS, plain("libcudart.so.12"))
    torch(m, "2.2.0", "12.1", ["libcudart.so.12"])
    m.remove("dev/nvidia-uvm")
    m.put(".flatpak-info")


@report("Tiiny-AI/PowerInfer#229", "ptx-newer-than-driver", "535")
def a_program_built_by_a_toolkit_newer_than_the_driver(m):
    m.driver("535.104.05", "NVIDIA A800 80GB PCIe")
    m.folder(SYS, plain("libcudart.so.12") | cublas())
    code = fatbin("sm_52", "sm_61", "sm_70", "compute_70:8.4")
    m.put("app/main", program(["libcudart.so.12", "libcublas.so.12"], gpu_code=code))
    m.target = "/app/main"


@report("jax-ml/jax#26781", "executable-stack", "xla_extension.so")
def jaxlib_asks_for_an_executable_stack(m):
    m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.9", "b@GLIBC_2.41"])
    core = so("xla_extension.so", ["libc.so.6"], options=("-z", "execstack"))
    m.wheel("jax", "0.5.2", "jax", {"__init__.py": "import jaxlib.xla_extension\n"}, ["jaxlib"])
    m.wheel("jaxlib", "0.5.2", "jaxlib", {"__init__.py": "", "xla_extension.so": core})
    plugin = so("xla_cuda_plugin.so", opens=["libcuda.so.1"], gpu_code=fatbin("sm_90"))
    m.wheel("jax-cuda12-pjrt", "0.5.2", "jax_plugins/xla_cuda12", {"xla_cuda_plugin.so": plugin})
    m.target = "/venv"


@report("microsoft/onnxruntime#18597", "optional-part-unusable", "libnvinfer.so.8", severity="note")
def tensorrts_wheel_is_off_the_providers_path(m):
    m.folder(SYS, plain("libcudart.so.11.0"))
    m.wheel("tensorrt-libs", "8.6.1", "tensorrt_libs", plain("libnvinfer.so.8"))
    files = {
        "libonnxruntime_providers_cuda.so": so("cuda.so", ["libcudart.so.11.0"]),
        "libonnxruntime_providers_tensorrt.so": so(
            "trt.so", ["libcudart.so.11.0", "libnvinfer.so.8"]
        ),
    }
    m.wheel("onnxruntime-gpu", "1.16.3", "onnxruntime/capi", files)
    m.target = "/venv"


@report("pytorch/executorch#21850", "missing-system-library", "libextension_cuda.so")
def a_wheel_that_lacks_one_of_its_own_libraries(m):
    m.folder(SYS, plain("libcudart.so.13"))
    torch(m, "2.13.0", "13.0", ["libcudart.so.13"])
    needs = ["libextension_cuda.so", "libtorch_cuda.so", "libcudart.so.13"]
    files = {f"extension/pybindings/_portable_lib{EXTENSION}": so("_portable_lib.so", needs)}
    m.wheel("executorch", "1.4.0", "executorch", files, ["torch"])


@report(
    "triton-inference-server/server#3754", "wrong-cuda-major", "libnvinfer.so.8", "libmyplugins"
)
def a_preloaded_plugin_for_another_tensorrt(m):
    m.folder(SYS, plain("libnvinfer.so.7", "libcudart.so.11.0"))
    m.so("plugins/libmyplugins.so", ["libnvinfer.so.8"])
    m.put("app/tritonserver", program(["libcudart.so.11.0"]))
    m.env["LD_PRELOAD"], m.target = "/plugins/libmyplugins.so", "/app/tritonserver"


@report("tbepler/topaz#33", "driver-too-old", "CUDA 9", "384.81")
def torch_for_cuda_9_on_a_node_for_cuda_8(m):
    runtime = "libcudart-f7fdd8d7.so.9.0"
    torch(m, "1.0.1", "9.0.176", [runtime], own=[runtime])
    m.driver("375.66", "Tesla V100")


@report(
    "mmartial/ComfyUI-Nvidia-Docker#26", "driver-part-missing", "egl_vendor.d", severity="warning"
)
def a_container_with_nvidias_egl_and_no_file_that_names_it(m):
    m.folder(SYS, plain("libcudart.so.12", "libEGL.so.1", "libEGL_nvidia.so.0"))
    torch(m, "2.6.0", "12.6", ["libcudart.so.12"])
    m.wheel(
        "glcontext", "3.0.0", "glcontext", {f"egl{EXTENSION}": so("egl.so", opens=["libEGL.so"])}
    )
    lazy = {"__init__.py": "def create_context():\n    import glcontext\n"}
    m.wheel("moderngl", "5.12.0", "moderngl", lazy, ["glcontext"])
    m.put(".dockerenv")
    return lambda: m.put("usr/share/glvnd/egl_vendor.d/10_nvidia.json", "{}")


# The report's own FFmpeg named too low a driver, so this one has the number that FFmpeg 5.1 has.
@report("binhex/arch-jellyfin#2", "driver-too-old", "NVENC", "470.57.02", severity="warning")
def ffmpeg_built_with_newer_nvenc_headers_than_the_driver(m):
    m.driver("460.91.03", "Tesla T4")
    m.folder(SYS, plain("libnvidia-encode.so.1"))
    texts = ["G.723.1", "470.57.02", "The minimum required Nvidia driver for nvenc is %s or newer"]
    m.so(f"{SYS}/libavcodec.so.59", opens=["libcuda.so.1", "libnvidia-encode.so.1"], strings=texts)
    m.plugin("libavcodec.so.59")
    return lambda: m.driver("470.57.02", "Tesla T4")


def uses_cuda(m, *needs, **options):
    m.so(f"{SYS}/libc.so.6")
    m.folder(SYS, plain("libcudart.so.12"))
    m.put("app/run", program(["libcudart.so.12", *needs], **options))
    m.target = "/app/run"


def old_cudnn(m, version, **options):
    part = "libcudnn_cnn_infer.so.8"
    m.folder(SYS, {"libcudnn.so.8": so("libcudnn.so.8", opens=[part]), part: so(part)}, version)
    m.folder(SYS, plain("libnvrtc.so.11.2"))
    m.plugin("libcudnn.so.8", **options)


@report("facebookresearch/nougat#105", "unversioned-name-missing", "libcuda.so does")
def cudnn_8_5_opens_the_driver_with_no_version(m):
    old_cudnn(m, "8.5.0")
    return lambda: m.link(f"{SYS}/libcuda.so", "libcuda.so.1")


@report("pytorch/pytorch#97041", "unversioned-name-missing", "libnvrtc.so does")
def cudnn_8_7_opens_nvrtc_with_no_version(m):
    old_cudnn(m, "8.7.0")
    return lambda: old_cudnn(m, "8.7.0", opens=["libcudnn_cnn_infer.so.8"])


@report("wang-xinyu/tensorrtx#1205", "not-on-search-path", "builder_resource")
def a_run_path_that_does_not_serve_tensorrts_builder(m):
    build = ["createInferBuilder_INTERNAL"]
    m.so("opt/trt/libnvinfer.so.8", defines=build)
    m.so("opt/trt/libnvinfer_builder_resource.so.8.4.1", soname="do_not_link")
    m.plugin("libnvinfer.so.8", imports=build, runpath="/opt/trt")
    return lambda: m.env.update(LD_LIBRARY_PATH="/opt/trt")


@report("googlecolab/colabtools#3588", "driver-not-on-search-path", "/usr/lib64-nvidia")
def colabs_driver_off_the_path(m):
    uses_cuda(m)
    m.put(".dockerenv")
    m.remove(f"{SYS}/libcuda.*")
    m.libcuda("usr/lib64-nvidia", "580.65.06")
    return lambda: m.env.update(LD_LIBRARY_PATH="/usr/lib64-nvidia")


@report("NVIDIA/nvidia-container-toolkit#1934", "uvm-missing", "509")
def a_node_with_an_outdated_number(m):
    uses_cuda(m)
    m.remove("dev/nvidia-uvm")
    try:
        os.mknod(m.top / "dev/nvidia-uvm", 0o20666, os.makedev(510, 0))
    except PermissionError:
        pytest.skip("only root makes a device node")
    m.put("proc/devices", "Character devices:\n195 nvidia\n509 nvidia-uvm\n")
    return lambda: m.put("proc/devices", "Character devices:\n510 nvidia-uvm\n")


@report("google/sanitizers#629", "address-space-limited", "libasan.so.8")
def address_sanitizer(m):
    m.so(f"{SYS}/libasan.so.8")
    uses_cuda(m, "libasan.so.8")
    return lambda: m.apply(m.doctor()["findings"][0]["fix"])


@report("open-mmlab/mmdetection#6765", "cpu-only-build", "mmcv 2.1.0")
def an_extension_that_was_built_where_there_was_no_gpu(m):
    m.folder(SYS, plain("libcudart.so.12"))
    torch(m, "2.1.0", "12.1", ["libcudart.so.12", "libc10.so"], own=["libc10.so"])

    def build(*needs):
        module = so("_ext.so", ["libc10.so", *needs], strings=["get_compiling_cuda_version"])
        m.wheel("mmcv", "2.1.0", "mmcv", {"__init__.py": "", f"_ext{EXTENSION}": module})

    build()
    return lambda: build("libcudart.so.12")


@report("LaurentMazare/tch-rs#177", "cpu-only-build", "built for the CPU")
def libtorch_for_the_cpu(m):
    m.folder(SYS, plain("libtorch_cpu.so", "libc.so.6"))
    m.put("app/run", program(["libtorch_cpu.so"]))
    m.target = "/app/run"


@report("pytorch/pytorch#36437", "cpu-only-build", "does not link libtorch_cuda.so")
def the_linker_has_dropped_torchs_back_end(m):
    m.so(f"{SYS}/libtorch_cpu.so", opens=["libtorch.so"])
    m.so(f"{SYS}/libtorch.so", ["libtorch_cuda.so"])
    m.so(f"{SYS}/libtorch_cuda.so", ["libcudart.so.12"])
    uses_cuda(m, "libtorch_cpu.so")
    return lambda: uses_cuda(m, "libtorch_cpu.so", "libtorch_cuda.so")


@report("huggingface/candle#2237", "ptx-newer-than-driver", "PTX 8.5")
def ptx_as_text(m):
    text = r"// Generated by NVIDIA NVVM Compiler\n\n.version 8.5\n.target sm_86\n"
    m.plugin("libcuda.so.1", strings=[text])
    m.driver("550.78", "NVIDIA GeForce RTX 3090")
    return lambda: m.driver("555.42.02", "NVIDIA GeForce RTX 3090")


@report("openmm/openmm#3585", "ptx-newer-than-driver", "NVRTC 12.8")
def all_kernels_are_ptx_of_a_newer_nvrtc(m):
    files = nvrtc("12.8")
    files["libnvrtc.so.12"] = so("libnvrtc.so.12", defines=["nvrtcGetPTX"])
    m.folder(SYS, files, "12.8.93")
    m.plugin("libnvrtc.so.12", "libcuda.so.1", imports=["nvrtcGetPTX"])
    m.driver("550.78")
    return lambda: m.driver("570.86.15")


@report("sczhou/CodeFormer#167", "gpu-arch-unsupported", "NVRTC 11.3", severity="warning")
def nvrtc_older_than_the_gpu(m):
    m.folder(SYS, plain("libnvrtc.so.11.2"), "11.3.109")
    m.plugin("libnvrtc.so.11.2")
    m.driver("525.89.02", "NVIDIA GeForce RTX 4090")
    return lambda: m.driver("525.89.02", "NVIDIA GeForce RTX 3090")


@report("siderolabs/extensions#171", "missing-system-library", "libXext", severity="warning")
def the_vulkan_driver_lacks_a_library_of_x(m):
    m.so(f"{SYS}/libGLX_nvidia.so.0", ["libXext.so.6"])
    m.so(f"{SYS}/libvulkan.so.1")
    m.put("etc/vulkan/icd.d/nvidia_icd.json", "{}")
    uses_cuda(m, "libvulkan.so.1")
    return lambda: m.so(f"{SYS}/libXext.so.6")


@report("jhj0517/Whisper-WebUI#279", "driver-part-missing", "libnvdxgdmal.so.1")
def an_old_container_runtime_on_wsl(m):
    uses_cuda(m)
    m.no_module()
    m.remove(f"{SYS}/libcuda.*")
    m.put("proc/version", "Linux version 5.15.90.1-microsoft-standard-WSL2")
    for path in ".dockerenv", "dev/dxg":
        m.put(path)
    m.put(f"{SYS}/libcuda.so.1", driver())
    m.put("usr/lib/wsl/drivers/nv/libcuda.so.1.1", driver(opens=["libnvdxgdmal.so.1"]))
    return lambda: m.so("usr/lib/wsl/drivers/nv/libnvdxgdmal.so.1")


@report("flathub/org.freedesktop.Platform.GL.nvidia#213", "container-no-compute", "580-65-06")
def a_flatpak_without_its_extension(m):
    uses_cuda(m)
    m.remove(f"{SYS}/libcuda.*")
    m.put(".flatpak-info")
    return lambda: m.driver("580.65.06")


@report("pytorch/pytorch#6098", "driver-too-old", "CUDA 9.2")
def a_minor_of_cuda_9_that_is_newer_than_the_driver(m):
    m.folder(SYS, plain("libcudart-72ec04ea.so.9.2"))
    m.plugin("libcudart-72ec04ea.so.9.2")
    m.driver("390.48", "GeForce GTX 1080")
    return lambda: m.driver("396.54", "GeForce GTX 1080")


@report("gpustack/gpustack#4154", "fabric-manager-missing", "NVSwitch")
def an_nvswitch_that_has_no_node_yet(m):
    uses_cuda(m)
    m.put("proc/driver/nvidia-nvswitch/devices/0000:c0:00.0/information")
    return lambda: m.put("usr/bin/nv-fabricmanager")


@report("PaddlePaddle/PaddleNLP#7094", "empty-library", "libcuda.so is empty")
def an_empty_leftover_under_the_drivers_plain_name(m):
    m.put(f"{SYS}/libcuda.so")
    m.plugin(opens=["libcuda.so.1", "libcuda.so"], gpu_code=fatbin("sm_90"))
    return lambda: m.link(f"{SYS}/libcuda.so", "libcuda.so.1")


@report("open-mmlab/mmdeploy#2594", "not-on-search-path", "/home/u/TensorRT-8.2.3.0/lib")
def tensorrts_archive_unpacked_at_home(m):
    m.so("home/u/TensorRT-8.2.3.0/lib/libnvinfer.so.8")
    m.plugin("libnvinfer.so.8")
    m.env["HOME"] = "/home/u"
    return lambda: m.apply(m.doctor()["findings"][0]["fix"])


@report("tensorflow/tensorflow#42166", "wrong-cuda-major", "another release", "libcudart.so.10.2")
def another_minor_of_cuda_10(m):
    m.folder(SYS, plain("libcudart.so.10.2"))
    m.plugin("libcudart.so.10.1")


@report("apptainer/singularity#1306", "container-no-gpu", "device nodes")
def apptainer_with_a_dev_of_its_own(m):
    uses_cuda(m)
    m.put(".singularity.d/runscript")
    m.remove("dev/nvidia*")
    return lambda: m.module("580.65.06")


@report("rnd-team-dev/plotoptix#46", "driver-not-on-search-path", "OptiX", severity="warning")
def a_part_of_the_driver_in_another_distributions_folder(m):
    uses_cuda(m, opens=["libnvoptix.so.1"])
    m.so("usr/lib64-nvidia/libnvoptix.so.1")
    return lambda: m.apply(m.doctor()["findings"][0]["fix"])


@report("hashcat/hashcat#3916", "gpu-arch-unsupported", "NVRTC 11.5", severity="warning")
def a_guess_at_nvrtcs_name_beside_the_plain_one(m):
    m.folder(SYS, plain("libnvrtc.so.11.2"), "11.5.119")
    m.link(f"{SYS}/libnvrtc.so", "libnvrtc.so.11.2")
    m.plugin(opens=["libcuda.so.1", "libnvrtc.so", "libnvrtc.so.1"], strings=["nvrtcCreateProgram"])
    m.driver("535.129.03", "NVIDIA GeForce RTX 4090")


@report("openmm/openmm#2292", "missing-library", "libcufft.so.10.0")
def a_conda_build_that_leaves_cuda_to_the_system(m):
    plugin = "lib/plugins/libOpenMMCUDA.so"
    m.so(f"conda/{plugin}", ["libcufft.so.10.0"])
    m.put("conda/conda-meta/openmm-7.3.1-py37_cuda100_2.json", json.dumps({"files": [plugin]}))
    m.target = "/conda"
    return lambda: m.so(f"{SYS}/libcufft.so.10.0")


@report("lix19937/tensorrt-insight#36", "driver-version-mismatch", "/ws/lib/libcuda.so.1")
def a_copy_of_another_driver_among_a_projects_libraries(m):
    uses_cuda(m, "libcuda.so.1")
    m.put("ws/lib/libcuda.so.1", driver(strings=["470.82.01" * 999]))
    m.env["LD_LIBRARY_PATH"] = "/ws/lib"
    return lambda: m.put("ws/lib/libcuda.so.1", (m.top / SYS / "libcuda.so.1").read_bytes())


@report("google/automl#33", "library-too-old", "7.4.1", "below the 7.6")
def a_cudnn_of_an_earlier_minor_than_tensorflows(m):
    names = ["cudart.so.10.1", "cublas.so.10", "cufft.so.10", "cusolver.so.10", "cusparse.so.10"]
    m.folder(SYS, plain("libcurand.so.10", *(f"lib{name}" for name in names)))
    m.folder(SYS, plain("libcudnn.so.7"), "7.4.1")
    record = "cuda_version_number = '10.1'\ncudnn_version_number = '7'\n"
    files = {"libtensorflow_framework.so.2": so("tf"), "python/platform/build_info.py": record}
    m.wheel("tensorflow", "2.2.0", "tensorflow", files)
    m.target, m.options = "/venv", ["--ignore", "libdevice-missing", "--ignore", "ptxas-unusable"]
    return lambda: m.folder(SYS, plain("libcudnn.so.7"), "7.6.4")


def test_an_old_tensorflow_needs_curand(tmp_path):
    m = Machine(tmp_path)
    a_cudnn_of_an_earlier_minor_than_tensorflows(m)()
    m.remove(f"{SYS}/libcurand*")
    assert m.doctor()["findings"][0]["message"] == "libcurand.so.10 is not on this machine"


@report("sgerrand/alpine-pkg-glibc#199", "host-library-unusable", "musl")
def alpine(m):
    m.plugin("libcuda.so.1")
    m.so("lib/ld-musl-x86_64.so.1")
    return lambda: m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.36"])


@report("dusty-nv/jetson-containers#725", "host-library-unusable", "GLIBC_2.34")
def an_image_for_an_older_jetpack(m):
    m.no_module()
    m.put("etc/nv_tegra_release", "# R36 (release), REVISION: 4.0")
    m.put(".dockerenv")
    m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.31"])
    m.so(f"{SYS}/libnvrm_gpu.so", ["libc.so.6"], imports=["c@GLIBC_2.34"])
    m.folder(SYS, {"libcuda.so.1": driver(needs=["libnvrm_gpu.so"])}, "1.1")
    m.plugin("libcuda.so.1")


@report("triton-lang/triton#3977", "requirement-unmet", "triton==3.0.0", severity="warning")
def another_triton_than_torch_pins(m):
    m.folder(SYS, plain("libcudart.so.12"))
    torch(m, "2.4.0", "12.1", ["libcudart.so.12"], requires=["triton==3.0.0"])
    m.wheel("triton", "2.3.0", "triton", {"__init__.py": ""})
    m.options = ["--ignore", "triton-cannot-build"]


@report("jax-ml/jax#16901", "library-too-old", "8.5.0", "8.6")
def jaxlibs_version_names_its_cudnn(m):
    libraries = ("cudart.so.11.0", "cufft.so.10", "cusolver.so.11", "cusparse.so.11")
    m.folder(SYS, cublas(11) | plain(*(f"lib{name}" for name in libraries)))
    m.folder(SYS, plain("libcudnn.so.8"), "8.5.0")
    m.put("usr/local/cuda/nvvm/libdevice/libdevice.10.bc")
    m.put("usr/local/cuda/bin/ptxas")
    core = so("xla_extension.so", imports=["dlopen"], gpu_code=fatbin("sm_90"))
    m.wheel("jaxlib", "0.4.14+cuda11.cudnn86", "jaxlib", {"xla_extension.so": core})
    m.target = "/venv"
    return lambda: m.folder(SYS, plain("libcudnn.so.8"), "8.6.0")


@report("PaddlePaddle/PaddleDetection#7629", "missing-library", "libcudnn.so")
def paddle_has_no_cudnn(m):
    core = so("libpaddle.so", opens=["libcuda.so.1", "libcudnn.so"], gpu_code=fatbin("sm_90"))
    m.wheel("paddlepaddle-gpu", "2.5.0", "paddle", {"fluid/libpaddle.so": core})
    m.target = "/venv"
    link = f"ln -sf /{SP}/nvidia/cudnn/lib/libcudnn.so.9 ~/.local/lib/links/libcudnn.so"
    assert link in m.doctor()["findings"][0]["fix"]
    return lambda: m.so("usr/local/cuda/lib64/libcudnn.so")


@report("NVIDIA/cutlass#2866", "driver-too-old", "cuda-bindings 13.1.1")
def the_installer_has_taken_the_newest_bindings(m):
    m.driver("570.133.20")
    m.wheel("cuda-bindings", "13.1.1", "cuda/bindings", {"__init__.py": ""})
    m.wheel("cuda-python", "13.1.1", "cuda", {}, ["cuda-bindings~=13.1.1"])
    m.wheel("dsl", "4.3.2", "dsl", {"__init__.py": ""}, ["cuda-python>=12.8"])
    m.target = "/venv"
    assert m.doctor()["findings"][0]["fix"].endswith("'cuda-python==12.*,>=12.8'")
    return lambda: m.driver("580.65.06")


@report("dmlc/dgl#7157", "variant-missing", "libgraphbolt_pytorch_2.2.1.so")
def no_library_for_this_exact_torch(m):
    m.folder(SYS, plain("libcudart.so.12"))
    torch(m, "2.2.1+cu121", "12.1", ["libcudart.so.12"])
    files = {"__init__.py": 'import torch\nload_library(f"libgraphbolt_pytorch_{release}.so")'}
    files |= {"libdgl.so": so("libdgl.so", ["libcudart.so.12"])}
    part = so("libgraphbolt.so", ["libtorch_cuda.so"])
    files |= {f"libgraphbolt_pytorch_{release}.so": part for release in ("2.1.2", "2.2.0")}
    m.wheel("dgl", "2.0.0", "dgl", files)
    return lambda: m.put(f"{SP}/dgl/libgraphbolt_pytorch_2.2.1.so", part)


@report("ingowald/pynari#6", "ptx-newer-than-driver", "PTX 8.5")
def a_modules_ptx_for_optix(m):
    m.driver("550.40.82")
    m.folder(SYS, plain("libnvoptix.so.1"))
    text = r"// Generated by NVIDIA NVVM Compiler\n.version 8.5\n.target sm_52\n"
    opens = ["libcuda.so.1", "libnvoptix.so.1"]
    module = so("rays.so", opens=opens, strings=[text], gpu_code=fatbin("sm_90"))
    m.wheel("rays", "1.0", "rays", {f"_C{EXTENSION}": module})
    m.target = "/venv"
    return lambda: (m.driver("560.35.03"), m.folder(SYS, plain("libnvoptix.so.1")))


@report("styler00dollar/VSGAN-tensorrt-docker#42", "driver-part-missing", "libnvidia-encode.so.1")
def ffmpeg_in_a_container_without_video(m):
    m.put(".dockerenv")
    m.so(
        f"{SYS}/libc.so.6",
        defines=["dlopen@GLIBC_2.34", "__libc_start_main@GLIBC_2.34", "__cxa_finalize@GLIBC_2.2.5"],
    )
    m.put("usr/bin/ffmpeg", program(opens=["libcuda.so.1", "libnvidia-encode.so.1"]))
    m.target = "/usr/bin/ffmpeg"
    return lambda: m.so(f"{SYS}/libnvidia-encode.so.1")


@pytest.mark.parametrize(("build", "code", "severity", "named"), REPORTS)
def test_the_first_finding_names_the_cause(tmp_path, build, code, severity, named):
    machine = Machine(tmp_path)
    cure = build(machine)
    findings = machine.doctor()["findings"]
    assert [(one["code"], one["severity"]) for one in findings[:1]] == [(code, severity)], findings
    said = "\n".join([findings[0]["message"], *findings[0]["evidence"]])
    assert [part for part in named if part not in said] == [], said
    if cure:
        cure()
        assert codes(machine.doctor()) == []


@pytest.mark.parametrize("folder", [SYS, "opt/cuda/lib64"])
def test_one_fix_replaces_a_system_cudnn_that_has_dropped_the_gpu(tmp_path, folder):
    m = Machine(tmp_path)
    m.driver("575.64.05", "NVIDIA GeForce GTX 1070")
    m.put("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  575.64.05")
    m.folder(folder, cudnn("9.14.0"), "9.14.0")
    m.folder(folder, plain("libcudart.so.12"))
    provider = so("cuda.so", ["libcudart.so.12", "libcudnn.so.9"])
    files = {"libonnxruntime_providers_cuda.so": provider}
    m.wheel("onnxruntime-gpu", "1.19.2", "onnxruntime/capi", files)
    m.target, m.env = "/venv", {} if folder == SYS else {"LD_LIBRARY_PATH": f"/{folder}"}
    report = m.doctor()
    assert codes(report) == ["gpu-arch-unsupported"]
    install, then = report["findings"][0]["fix"].split(" && ")
    assert install.endswith("install 'nvidia-cudnn-cu12>=9,<9.11'")
    m.wheel("nvidia-cudnn-cu12", "9.10.2.21", "nvidia/cudnn/lib", cudnn("9.10.2"))
    m.apply(then)
    assert codes(m.doctor()) == []


def test_fix_puts_a_wheel_before_a_system_cudnn_that_has_dropped_the_gpu(host, index):
    env = Miniature(host, index)
    index.add(*packed(*library("nvidia-cudnn-cu12", "9.10.2.21", "cudnn", cudnn("9.10.2"))))
    index.add(*packed(*package("hear", "1.0", [], ["libcudart.so.12", "libcudnn.so.9"])))
    env.uv("install", "hear")
    for name, content in (cudnn("9.14.0") | plain("libcudart.so.12")).items():
        host.put(f"cuda/lib64/{name}.14.0", content)
        host.link(f"cuda/lib64/{name}", f"{name}.14.0")
    host.env["LD_LIBRARY_PATH"] = f"{host.top}/cuda/lib64:{host.env.get('LD_LIBRARY_PATH', '')}"
    report = env.fix("--yes", machine=("--driver", "575.64.05", "--gpu", "sm_61"))
    assert [finding["code"] for finding in report["cured"]] == ["gpu-arch-unsupported"]
    maps = host.execute(env.python, "-c", "import hear; print(open('/proc/self/maps').read())")
    assert "nvidia/cudnn/lib/libcudnn.so.9" in maps.stdout and "lib64/libcudnn" not in maps.stdout
