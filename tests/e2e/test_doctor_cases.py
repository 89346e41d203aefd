"""Broken machines, drawn from public bug reports, each with the one finding that it must get.

A case builds the machine, and returns what takes the cause away, unless variables are the cure. The
fix that doctor prints is run too, where it sets variables or installs wheels. Either way the
machine must then be healthy.
"""

import subprocess

import pytest

from support.elf import driver, fatbin, foreign, program, so
from support.fixes import run_fix
from support.machine import (
    CUDNN_PARTS,
    NV,
    SP,
    SYS,
    Machine,
    codes,
    cublas,
    cudnn,
    cusparse,
    nvjitlink,
    nvrtc,
    plain,
)
from support.roots import add_glibc

CASES = []
LLP = "LD_LIBRARY_PATH"
TOOLKIT = "usr/local/cuda/lib64"


def case(code, *named, severity="error"):
    def register(build):
        CASES.append(pytest.param(build, code, severity, named, id=build.__name__))
        return build

    return register


def sparse_wheels(m, minor, linker_minor):
    linked = cusparse(12, minor, "$ORIGIN/../../nvjitlink/lib")
    m.wheel("nvidia-cusparse-cu12", "12.3.1.170", "nvidia/cusparse/lib", linked)
    linker = nvjitlink(12, linker_minor)
    m.wheel("nvidia-nvjitlink-cu12", f"12.{linker_minor}.127", "nvidia/nvjitlink/lib", linker)
    m.extension("app/_C.so", "libcusparse.so.12", runpath="$ORIGIN/../nvidia/cusparse/lib")


def cudnn_wheel(m, version, **options):
    m.wheel("nvidia-cudnn-cu12", version, "nvidia/cudnn/lib", cudnn(version, **options))


def renamed_front(m, version, *opens):
    front = f"libcudnn-0a1b2c3d.so.{version}"
    m.so(f"{SP}/app.libs/{front}", opens=opens)
    m.extension("app/_C.so", front, rpath="$ORIGIN/../app.libs")


def uses_cudart(m, major=12):
    m.folder(SYS, plain(f"libcudart.so.{major}"))
    m.plugin(f"libcudart.so.{major}")


def xla(m):
    m.wheel(
        "nvidia-cuda-runtime-cu12", "12.6.77", "nvidia/cuda_runtime/lib", plain("libcudart.so.12")
    )
    runpath = "$ORIGIN/../nvidia/cuda_runtime/lib"
    m.extension("tensorflow/libtf.so", "libcudart.so.12", runpath=runpath)


def ptxas(m, path, release):
    said = f"Cuda compilation tools, release {release}, V{release}.66"
    m.put(path, program(strings=[said]))


def wsl(m):
    m.no_module()
    m.remove(f"{SYS}/lib*")
    m.put("proc/version", "Linux version 5.15.167.4-microsoft-standard-WSL2")
    m.put("dev/dxg")
    m.so("usr/lib/wsl/lib/libcuda.so.1", opens=["libdxcore.so"])


@case("shadowed-library", "/opt/old/lib", f"/{NV}/nvjitlink/lib", "__nvJitLinkComplete_12_4", LLP)
def old_nvjitlink_on_the_path(m):
    sparse_wheels(m, 4, 4)
    m.folder("opt/old/lib", nvjitlink(12, 1))
    m.env[LLP] = "/opt/other:/opt/old/lib"


@case("shadowed-library", "LD_PRELOAD")
def old_nvjitlink_preloaded(m):
    sparse_wheels(m, 4, 4)
    m.folder("opt/old/lib", nvjitlink(12, 1))
    m.env["LD_PRELOAD"] = "/opt/old/lib/libnvJitLink.so.12"


@case("shadowed-library", "ncclCommShrink", "/opt/new/libnccl.so.2")
def old_nccl_whose_symbols_have_no_version(m):
    m.so("opt/old/libnccl.so.2")
    m.so("opt/new/libnccl.so.2", defines=["ncclCommShrink"])
    m.plugin("libnccl.so.2", imports=["ncclCommShrink"], runpath="/opt/new")
    m.env[LLP] = "/opt/old"


@case("library-too-old", "__nvJitLinkComplete_12_9", "12.4.127", "12.3.1.170")
def no_nvjitlink_is_new_enough(m):
    sparse_wheels(m, 9, 4)
    return lambda: (m.remove(f"{SP}/nvidia_nvjit*"), sparse_wheels(m, 9, 9))


@case("wrong-cuda-major", "CUDA 11 is needed", "has CUDA 12", "--cuda 11")
def provider_for_another_major(m):
    m.plugin("libcublasLt.so.11", "libcudart.so.11.0", "libcufft.so.10")
    m.folder(TOOLKIT, cublas(12) | plain("libcudart.so.12"))
    return lambda: m.folder(SYS, cublas(11) | plain("libcudart.so.11.0", "libcufft.so.10"))


@case("wrong-cuda-major", "CUDA 12 is needed, and this machine lacks its libcusparse.so.12")
def only_cuda_13s_cusparse_of_the_same_name(m):
    m.plugin("libcusparse.so.12", "libcudart.so.12")
    m.folder(SYS, plain("libcudart.so.12"))
    m.folder(TOOLKIT, cusparse(13, 0) | nvjitlink(13, 0))
    return lambda: m.folder(SYS, cusparse(12, 4) | nvjitlink(12, 4))


@case("missing-library", "libcudnn.so.8", "curig add cublas cudart cudnn@8 --cuda 11")
def no_runtime_anywhere(m):
    names = ["libcublasLt.so.11", "libcudart.so.11.0", "libcudnn.so.8"]
    m.plugin(*names)
    return lambda: m.folder(SYS, plain(*names))


@case("wrong-cudnn-major", "cuDNN 8 is needed", "has cuDNN 9", "==8.9.7.*")
def renamed_cudnn_8_with_cudnn_9_installed(m):
    renamed_front(m, "8.9.7", "libcudnn_ops_infer.so.8")
    m.folder(SYS, cudnn("9.5.1"), "9.5.1")

    def mend():
        m.wheel(
            "nvidia-cudnn-cu12", "8.9.7.29", "nvidia/cudnn/lib", plain("libcudnn_ops_infer.so.8")
        )
        m.env[LLP] = f"/{NV}/cudnn/lib"

    return mend


@case("cudnn-sublibrary-missing", f"/{NV}/cudnn/lib")
def renamed_cudnn_that_cannot_find_its_parts(m):
    renamed_front(m, "9.1.0", "libcudnn_ops.so.9", "libcudnn_graph.so")
    cudnn_wheel(m, "9.1.0.70")


@case("cudnn-mixed-versions", "9.1.0", "/usr/lib/libcudnn_ops.so.9 (9.5.1)")
def renamed_cudnn_that_finds_other_parts(m):
    renamed_cudnn_that_cannot_find_its_parts(m)
    m.folder("usr/lib", cudnn("9.5.1"), "9.5.1")


@case("cudnn-mixed-versions", "9.19.0", "9.17.0", "/opt/old")
def cudnn_parts_on_the_path_with_no_version_in_their_names(m):
    cudnn_wheel(m, "9.19.0.56")
    m.extension("app/_C.so", "libcudnn.so.9", rpath="$ORIGIN/../nvidia/cudnn/lib")
    m.folder("opt/old", cudnn("9.17.0"))
    m.env[LLP] = "/opt/old"


@case("not-on-search-path", ".local/lib/python3.8/site-packages/nvidia/cudnn/lib", "on PATH")
def folder_on_the_wrong_variable(m):
    folder = "home/u/.local/lib/python3.8/site-packages/nvidia/cudnn/lib"
    m.so(f"{folder}/libcudnn.so.8")
    m.plugin("libcudnn.so.8")
    m.env["PATH"] = f"/usr/bin:/{folder}"


@case("cublas-pair-mismatch", "/conda/lib/libcublas.so.11", "/opt/new", "free_gemm_select")
def cublaslt_from_another_release(m):
    m.folder("conda/lib", cublas(11, ["free_gemm_select"]))
    m.so("opt/new/libcublasLt.so.11", defines=["other@libcublasLt.so.11"])
    m.plugin("libcublas.so.11", rpath="/conda/lib")
    m.env[LLP] = "/opt/new"


@case("cublas-pair-mismatch", "12.1.3.1", "12.4.5.8")
def newer_cublaslt_that_lacks_nothing(m):
    m.folder("conda/lib", cublas(12), "12.1.3.1")
    m.folder("opt/new", cublas(12), "12.4.5.8")
    m.plugin("libcublas.so.12", rpath="/conda/lib")
    m.env[LLP] = "/opt/new"


@case("wheel-file-conflict", "those of nvidia-nccl-cu12", "uninstall", "nvidia-nccl-cu13==2.28.9")
def nccl_wheels_for_two_majors(m):
    def install(major, version, symbol):
        files = {"libnccl.so.2": so("libnccl.so.2", defines=[symbol])}
        m.wheel(f"nvidia-nccl-cu{major}", version, "nvidia/nccl/lib", files)

    install(13, "2.28.9", "ncclNew")
    install(12, "2.21.5", "ncclOld")
    m.extension(
        "app/_C.so", "libnccl.so.2", imports=["ncclNew"], rpath="$ORIGIN/../nvidia/nccl/lib"
    )
    return lambda: (m.remove(f"{SP}/nvidia_nccl_cu12*"), install(13, "2.28.9", "ncclNew"))


@case(
    "wheel-files-missing",
    "nvidia-cudnn-cu12 9.5.1.17",
    "curig wheels 'nvidia-cudnn-cu12==9.5.1.17' --install --python /venv",
)
def wheel_gutted_by_an_uninstall(m):
    cudnn_wheel(m, "9.5.1.17")
    m.extension("app/_C.so", "libcudnn.so.9", rpath="$ORIGIN/../nvidia/cudnn/lib")
    m.remove(f"{NV}/cudnn/lib/*")
    return lambda: cudnn_wheel(m, "9.5.1.17")


@case("wheel-files-missing", "libnvblas.so.12", severity="warning")
def wheel_without_a_file_that_nothing_asks_for(m):
    m.wheel(
        "nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas() | plain("libnvblas.so.12")
    )
    m.extension("app/_C.so", "libcublas.so.12", rpath="$ORIGIN/../nvidia/cublas/lib")
    m.remove(f"{NV}/cublas/lib/libnvblas*")
    return lambda: m.so(f"{NV}/cublas/lib/libnvblas.so.12")


@case("wheel-files-missing", "_fast.cpython-312.so")
def unlisted_package_without_a_module(m):
    module = so("_fast.so", ["libcuda.so.1"])
    m.wheel("sim", "1.0", "sim", {"_fast.cpython-312.so": module, "_more.cpython-312.so": module})
    m.target = "/venv"
    m.remove(f"{SP}/sim/_fast*")
    return lambda: m.put(f"{SP}/sim/_fast.cpython-312.so", module)


@case("wheel-file-conflict", "sim-gpu==1.0")
def cpu_twin_over_an_unlisted_gpu_build(m):
    m.wheel("sim-gpu", "1.0", "sim", {"_C.so": so("_C.so", ["libcuda.so.1"])})
    m.wheel("sim", "1.0", "sim", {"_C.so": so("_C.so")})
    m.target = "/venv"
    return lambda: (m.remove(f"{SP}/sim-1.0.dist-info"), m.so(f"{SP}/sim/_C.so", ["libcuda.so.1"]))


@case("wheel-file-conflict", "sim-cuda-12==1.0")
def cpu_back_end_over_the_gpu_one(m):
    module = so("_C.so", ["libsim.so"], rpath="$ORIGIN")
    m.wheel("sim", "1.0", "sim", {"_C.so": module}, ["sim-cuda-12"])
    m.wheel("sim-cuda-12", "1.0", "sim", {"libsim.so": so("libsim.so", ["libcuda.so.1"])})
    m.wheel("sim-cpu", "1.0", "sim", {"libsim.so": so("libsim.so")})
    m.target = "/venv"
    return lambda: (m.remove(f"{SP}/sim_cpu-1*"), m.so(f"{SP}/sim/libsim.so", ["libcuda.so.1"]))


@case("wheel-file-conflict", "sim-cu12 1.0 and sim-cu13 1.0", severity="warning")
def one_gpu_build_over_another_that_still_loads(m):
    first, second = so("_C.so", ["libcuda.so.1"]), so("_C.so", ["libcuda.so.1"], rpath="$ORIGIN")
    m.wheel("sim-cu12", "1.0", "sim", {"_C.so": first})
    m.wheel("sim-cu13", "1.0", "sim", {"_C.so": second})
    m.target = "/venv"
    return lambda: (m.remove(f"{SP}/sim_cu13-1*"), m.put(f"{SP}/sim/_C.so", first))


@case("missing-system-library", "pip install custatevec-cu12")
def requirement_that_was_uninstalled(m):
    module = so("_C.so", ["libcustatevec.so.1", "libcuda.so.1"], rpath="$ORIGIN/../cuquantum")
    m.wheel("sim", "1.0", "sim", {"_C.so": module}, ["custatevec-cu12"])
    m.target = "/venv"
    return lambda: m.wheel("custatevec-cu12", "1.6", "cuquantum", plain("libcustatevec.so.1"))


@case("second-driver", "libcuda-1a2b3c4d.so.1", "--exclude")
def wheel_with_a_renamed_driver(m):
    m.put(f"{SP}/sim.libs/libcuda-1a2b3c4d.so.1", so("libcuda-1a2b3c4d.so.1"))
    m.extension("sim/_C.so", "libcuda-1a2b3c4d.so.1", rpath="$ORIGIN/../sim.libs")
    return lambda: m.extension("sim/_C.so", "libcuda.so.1")


@case("driver-part-missing", "libnvidia-encode.so.1", "video")
def container_without_the_video_capability(m):
    m.put(".dockerenv")
    m.plugin("libcuda.so.1", "libnvidia-encode.so.1")
    return lambda: m.so(f"{SYS}/libnvidia-encode.so.1")


@case("container-no-gpu", "--nv")
def apptainer_without_nv(m):
    m.put(".singularity.d/env")
    m.plugin("libcuda.so.1")
    m.remove(f"{SYS}/libcuda*")
    return lambda: m.libcuda(SYS, "580.65.06")


@case("ptx-newer-than-driver", "a part of plugin.so", "PTX 9.2", severity="warning")
def one_source_file_has_only_newer_ptx(m):
    m.plugin("libcuda.so.1", gpu_code=fatbin("sm_90") + fatbin("sm_80", "compute_80:9.2"))
    return lambda: m.driver("595.45.04")


@case("ptx-newer-than-driver", "optional part", "_flash.so", severity="warning")
def optional_part_has_only_newer_ptx_beside_one_for_another_gpu(m):
    m.extension("sim/_C.so", "libcuda.so.1", gpu_code=fatbin("sm_90"))
    m.extension("sim/_blackwell.so", "libcuda.so.1", gpu_code=fatbin("sm_100"))
    m.extension("sim/_flash.so", "libcuda.so.1", gpu_code=fatbin("sm_80", "compute_80:9.2"))
    return lambda: m.driver("595.45.04")


@case("gpu-arch-unsupported", "sm_87")
def code_for_a_jetson_on_a_later_gpu_of_its_major(m):
    m.driver("580.65.06", "NVIDIA L4")
    m.plugin("libcuda.so.1", gpu_code=fatbin("sm_87"))
    return lambda: m.plugin("libcuda.so.1", gpu_code=fatbin("sm_86"))


@case("missing-library", "libnvrtc.so")
def program_with_no_kernels_but_those_of_nvrtc(m):
    names = ["cuInit", "cuModuleLoadData", "nvrtcCreateProgram"]
    m.plugin(strings=names, imports=["dlopen"])
    return lambda: m.folder(SYS, nvrtc("12.8"))


@case("missing-library", "conda install -p /env libcufft cuda-version=12")
def program_of_a_conda_environment(m):
    m.put("env/conda-meta/history")
    m.put("env/bin.AVX2_256/gmx", program(["libcufft.so.11"], rpath="$ORIGIN/../lib"))
    add_glibc(m.top)
    m.target = "/env"
    return lambda: m.so("env/lib/libcufft.so.11")


@case("not-on-search-path", "/app/lib")
def application_folder_whose_program_has_no_run_path(m):
    m.put("app/bin/sim", program(["libcufft.so.11"]))
    m.so("app/lib/libcufft.so.11")
    add_glibc(m.top)
    m.target = "/app"


@case("unused-wheels", "pip uninstall -y nvidia-cufft-cu11", severity="note")
def wheel_of_a_major_that_nothing_uses(m):
    m.wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas())
    m.wheel("nvidia-cufft-cu11", "10.9.0.58", "nvidia/cufft/lib", plain("libcufft.so.10"))
    m.extension("app/_C.so", "libcublas.so.12", rpath="$ORIGIN/../nvidia/cublas/lib")
    return lambda: m.remove(f"{NV}/cufft", f"{SP}/nvidia_cufft*")


@case("stub-driver", f"/{TOOLKIT}/stubs/libcuda.so", LLP)
def stubs_on_the_path(m):
    uses_cudart(m)
    m.so(f"{TOOLKIT}/stubs/libcuda.so", defines=["cuInit"])
    m.env[LLP] = f"/{TOOLKIT}/stubs"


@case("stub-driver", "libcuda.so.1")
def stub_linked_as_the_driver(m):
    stubs_on_the_path(m)
    m.link(f"{TOOLKIT}/stubs/libcuda.so.1", "libcuda.so")


@case("stub-driver", "/opt/lib/libcuda.so.1")
def stub_copied_elsewhere(m):
    uses_cudart(m)
    m.so("opt/lib/libcuda.so.1", defines=["cuInit"])
    m.env[LLP] = "/opt/lib"


@case("stub-library", "libcufft.so.11")
def stub_of_a_maths_library(m):
    m.so("opt/lib/libcufft.so.11", strings=["You are running using the stub version of cufft"])
    m.so(f"{SYS}/libcufft.so.11")
    m.plugin("libcufft.so.11")
    m.env[LLP] = "/opt/lib"


@case("driver-version-mismatch", "570.124.06", "570.133.07", "reboot")
def driver_upgraded_without_a_reboot(m):
    uses_cudart(m)
    m.driver("570.133.07")
    m.module("570.124.06")
    return lambda: m.module("570.133.07")


@case("fabric-manager-missing", "580.65.06")
def nvswitch_without_its_manager(m):
    uses_cudart(m)
    m.put("dev/nvidia-nvswitch0")
    return lambda: m.put("usr/bin/nv-fabricmanager")


@case("compat-older-than-driver", "575.57.08", "580.105.08", "00-cuda-compat.conf", "ldconfig")
def stale_compat_in_the_cache(m):
    uses_cudart(m)
    m.driver("580.105.08")
    m.libcuda("usr/local/cuda/compat", "575.57.08")
    m.put("etc/ld.so.conf.d/00-cuda-compat.conf", "# compat\n/usr/local/cuda/compat\n")
    m.ldconfig("usr/local/cuda/compat", SYS)
    return lambda: m.ldconfig(SYS)


@case("compat-unsupported-gpu", "GeForce RTX 4090", "590.48.01")
def compat_on_a_geforce(m):
    uses_cudart(m)
    m.driver("580.65.06", "NVIDIA GeForce RTX 4090")
    m.libcuda("opt/x", "590.48.01", compat=True)
    m.env[LLP] = "/opt/x"


@case("driver-too-old", "580", "570.133.07", "CUDA 12")
def cuda_13_on_a_driver_for_12(m):
    m.driver("570.133.07")
    uses_cudart(m, 13)
    return lambda: (m.libcuda("opt/compat", "580.65.06", True), m.env.update({LLP: "/opt/compat"}))


@case("wsl-linux-driver", f"/{SYS}/libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1")
def linux_driver_on_wsl(m):
    wsl(m)
    uses_cudart(m)
    m.libcuda(SYS, "535.183.01")
    m.ldconfig(SYS, "usr/lib/wsl/lib")
    return lambda: (m.remove(f"{SYS}/libcuda.*"), m.ldconfig(SYS, "usr/lib/wsl/lib"))


def nixos(m, folder):
    m.remove(f"{SYS}/lib*")
    m.put("etc/NIXOS")
    m.libcuda(folder, "580.65.06")
    m.so(
        "nix/store/abc-glibc/lib/libc.so.6",
        defines=["__libc_start_main@GLIBC_2.34", "a@GLIBC_2.2.5", "b@GLIBC_2.17"],
    )
    loader = ["--dynamic-linker", "/nix/store/abc-glibc/lib/ld-linux.so.2"]
    m.put("bin/app", program(opens=["libcuda.so.1"], options=loader))
    m.target = "/bin/app"


@case("driver-not-on-search-path", "/run/opengl-driver/lib")
def driver_on_nixos(m):
    nixos(m, "run/opengl-driver/lib")


@case("driver-not-on-search-path", "/opt/driver")
def driver_in_a_cache_that_this_loader_never_reads(m):
    nixos(m, "opt/driver")
    m.ldconfig("opt/driver")


@case("uvm-missing", "/dev/nvidia-uvm", "modprobe")
def no_uvm_node(m):
    uses_cudart(m)
    m.remove("dev/nvidia-uvm")
    return lambda: m.put("usr/bin/nvidia-modprobe", mode=0o4755)


def hide_gpus(value):
    def build(m):
        uses_cudart(m)
        m.env["CUDA_VISIBLE_DEVICES"] = value

    build.__name__ = f"gpus_hidden_by_{value}"
    case("devices-hidden", value or "empty", "1 GPU")(build)


for hiding in ("1", "-1", "", "7,0", "GPU-other"):
    hide_gpus(hiding)


@case("gpu-arch-unsupported", "sm_120", "too new", "sm_80 sm_90", "12.8")
def gpu_newer_than_the_code(m):
    m.plugin(gpu_code=fatbin("sm_80", "sm_90"))
    m.options = ["--gpu", "sm_120"]
    return lambda: m.plugin(gpu_code=fatbin("sm_80") + fatbin("compute_90:8.4"))


@case("gpu-arch-unsupported", "sm_100")
def code_for_one_gpu_alone(m):
    m.plugin(gpu_code=fatbin("sm_90a", "compute_90a:8.4", "sm_103"))
    m.driver("580.65.06", "NVIDIA B200")
    return lambda: m.plugin(gpu_code=fatbin("sm_100f"))


@case("gpu-arch-unsupported", "sm_61", "too old", "12.6")
def gpu_that_cuda_13_dropped(m):
    m.driver("580.65.06", "NVIDIA GeForce GTX 1080 Ti")
    uses_cudart(m, 13)
    return lambda: uses_cudart(m, 12)


@case("nvrtc-builtins-missing", "libnvrtc-builtins.so.13.0")
def builtins_of_another_release(m):
    files = nvrtc("13.0", "$ORIGIN")
    m.put(f"{NV}/cu13/lib/libnvrtc.so.13", files["libnvrtc.so.13"])
    m.so(f"{SYS}/libnvrtc-builtins.so.12.8")
    m.extension("app/_C.so", "libnvrtc.so.13", runpath="$ORIGIN/../nvidia/cu13/lib")
    return lambda: m.wheel("nvidia-cuda-nvrtc", "13.0.88", "nvidia/cu13/lib", files)


@case("nvrtc-builtins-missing", f"/{NV}/cu13/lib/libnvrtc-builtins.so.13.0")
def builtins_beside_an_nvrtc_with_no_run_path(m):
    m.folder(f"{NV}/cu13/lib", nvrtc("13.0"))
    m.extension("app/_C.so", "libnvrtc.so.13", runpath="$ORIGIN/../nvidia/cu13/lib")


@case("nvrtc-builtins-missing", severity="warning")
def builtins_that_only_cublas_would_want(m):
    m.folder("opt/lib", cublas(13) | nvrtc("13.0"))
    m.so("opt/lib/libcublasLt.so.13", defines=["gemm@libcublasLt.so.13"], runpath="$ORIGIN")
    m.plugin("libcublas.so.13", runpath="/opt/lib")


def part_that_needs_libcuda(m):
    m.so(f"{SYS}/libcudnn_cnn_infer.so.8", ["libcuda.so"])
    m.plugin("libcudnn_cnn_infer.so.8")
    return lambda: m.link(f"{SYS}/libcuda.so", "libcuda.so.1")


@case("wrong-architecture", "/usr/lib/libcuda.so", "32-bit")
def only_a_32_bit_libcuda(m):
    m.put("usr/lib/libcuda.so", foreign(driver(), 32))
    return part_that_needs_libcuda(m)


@case("wrong-architecture", "/usr/lib/libcuda.so")
def only_another_machines_libcuda(m):
    m.put("usr/lib/libcuda.so", foreign(driver()))
    return part_that_needs_libcuda(m)


@case("unversioned-name-missing", "libcuda.so does not resolve", "libcuda.so.1")
def no_libcuda_without_a_version(m):
    m.so(f"{TOOLKIT}/stubs/libcuda.so")
    return part_that_needs_libcuda(m)


@case("executable-stack", "libkernels.so", "no fault of CUDA's")
def executable_stack_on_a_new_glibc(m):
    def build(*options):
        m.so(f"{SP}/app/libkernels.so", ["libcudart.so.12", "libc.so.6"], options=options)

    uses_cudart(m)
    m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.9", "b@GLIBC_2.41"])
    m.extension("app/_C.so", "libkernels.so", runpath="$ORIGIN")
    build("-z", "execstack")
    return build


@case("empty-library", f"/{SYS}/libcudnn.so.8", "JetPack", "do not delete")
def placeholder_in_a_jetson_container(m):
    m.put(".dockerenv")
    m.put("etc/nv_tegra_release", "# R32 (release), REVISION: 7.1")
    m.put(f"{SYS}/libcudnn.so.8")
    m.so("usr/lib/libcudnn.so.8")
    m.plugin("libcudnn.so.8")
    return lambda: m.so(f"{SYS}/libcudnn.so.8")


@case("empty-library", "libcuda.so.1")
def empty_driver(m):
    uses_cudart(m)
    m.put(f"{SYS}/libcuda.so.580.65.06")
    return lambda: m.libcuda(SYS, "580.65.06")


def cut_at(size):
    def build(m):
        uses_cudart(m)
        m.put("opt/lib/libcudart.so.12", so("libcudart.so.12")[:size])
        m.env[LLP] = "/opt/lib"

    build.__name__ = f"library_cut_at_{size}"
    case("truncated-library", "/opt/lib/libcudart.so.12", f"{size} bytes")(build)


for cut in (3, 100, 4000):
    cut_at(cut)


@case("corrupt-library", "not a valid ELF")
def web_page_saved_as_a_library(m):
    uses_cudart(m)
    m.put("opt/lib/libcudart.so.12", "<html>404</html>" * 20)
    m.env[LLP] = "/opt/lib"


@case("unreadable-path", "libcudart.so.12", "symbolic links")
def link_that_leads_to_itself(m):
    m.plugin("libcudart.so.12")
    m.link(f"{SYS}/libcudart.so.12", f"/{SYS}/libcudart.so.12")
    return lambda: uses_cudart(m)


@case("soname-mismatch", "libcublas.so.11 is really libcublas.so.12", f"rm /{SYS}/libcublas.so.11")
def one_major_linked_to_another(m):
    m.folder(SYS, cublas(12) | plain("libcudart.so.11.0"))
    m.link(f"{SYS}/libcublas.so.11", "libcublas.so.12")
    m.plugin("libcublas.so.11", "libcudart.so.11.0", imports=["cublasCreate@libcublas.so.11"])
    return lambda: m.so(f"{SYS}/libcublas.so.11", defines=["cublasCreate@libcublas.so.11"])


@case("soname-mismatch", f"rm /{SYS}/libcufft.so.10", f"rm /{SYS}/libcudart.so.11.0")
def two_libraries_linked_to_another_major(m):
    m.folder(SYS, plain("libcufft.so.11", "libcudart.so.12"))
    m.link(f"{SYS}/libcufft.so.10", "libcufft.so.11")
    m.link(f"{SYS}/libcudart.so.11.0", "libcudart.so.12")
    m.plugin("libcufft.so.10", "libcudart.so.11.0")

    def mend():
        m.remove(f"{SYS}/libcufft*", f"{SYS}/libcudart*")
        m.folder(SYS, plain("libcufft.so.10", "libcudart.so.11.0"))

    return mend


@case("jetson-sbsa-build", "nvidia-cublas-cu12", "linux-aarch64", severity="warning")
def server_wheel_on_a_jetson(m):
    m.put("etc/nv_tegra_release", "# R36 (release), REVISION: 4.0")
    m.wheel(
        "nvidia-cublas-cu12", "12.6.4.1", "nvidia/cublas/lib", cublas(), tag="manylinux2014_aarch64"
    )
    m.extension("app/_C.so", "libcublas.so.12", runpath="$ORIGIN/../nvidia/cublas/lib")
    return lambda: m.put("etc/nv_tegra_release", "# R38 (release), REVISION: 2.0")


@case("container-no-compute", "compute")
def container_with_nvml_only(m):
    uses_cudart(m)
    m.put(".dockerenv")
    m.remove(f"{SYS}/libcuda.*")
    m.libcuda("usr/local/cuda/compat", "590.48.01", compat=True)
    m.env["NVIDIA_DRIVER_CAPABILITIES"] = "all"
    return lambda: m.libcuda(SYS, "580.65.06")


@case("container-no-gpu", "--gpus")
def container_with_no_gpu(m):
    container_with_nvml_only(m)
    m.remove(f"{SYS}/libnvidia-ml*", "dev/nvidia*")
    return lambda: m.driver("580.65.06")


@case("cudnn-sublibrary-missing", "libcudnn_engines_tensor_ir.so.9")
def cudnn_shipped_from_a_stale_list(m):
    files = cudnn("9.21.1", parts=[*CUDNN_PARTS, "engines_tensor_ir"])
    m.folder("app/lib", files, "9.21.1")
    m.remove("app/lib/*tensor_ir*")
    m.plugin("libcudnn.so.9", runpath="$ORIGIN/lib")
    return lambda: m.folder("app/lib", files, "9.21.1")


@case("not-on-search-path", f"/{NV}/cudnn/lib", "curig.preload")
def provider_with_no_run_path(m):
    cudnn_wheel(m, "9.5.1.17")
    m.so(f"{SP}/ort/provider.so", ["libcudnn.so.9"])
    m.target = f"/{SP}/ort/provider.so"


def requires_newer_cudnn(m):
    files = {"_C.so": so("_C.so", ["libcudnn.so.9"], runpath="$ORIGIN/../nvidia/cudnn/lib")}
    m.wheel("app", "1.0", "app", files, ['nvidia-cudnn-cu12>=9.8; sys_platform == "linux"'])
    m.target = "/venv"


@case("library-too-old", "app 1.0 requires nvidia-cudnn-cu12>=9.8", "other 2.0", "==9.5.1.17")
def cudnn_below_a_declared_requirement(m):
    cudnn_wheel(m, "9.5.1.17")
    requires_newer_cudnn(m)
    m.wheel("other", "2.0", "other", {}, ["nvidia-cudnn-cu12==9.5.1.17"])
    return lambda: (m.remove(f"{SP}/nvidia_cudnn*"), cudnn_wheel(m, "9.8.0.87"))


@case("shadowed-library", ">=9.8", "/opt/old")
def whole_old_cudnn_ahead_of_the_required_one(m):
    cudnn_wheel(m, "9.8.0.87")
    requires_newer_cudnn(m)
    m.folder("opt/old", cudnn("9.5.1"), "9.5.1")
    m.env[LLP] = "/opt/old"


@case("glibc-too-old", "GLIBC_2.27", "GLIBC_2.17")
def library_newer_than_glibc(m):
    m.so(f"{SYS}/libm.so.6", defines=["expf@GLIBC_2.2.5", "x@GLIBC_2.17", "y@GLIBC_2.4"])
    m.so(f"{SYS}/libcurand.so.10", ["libm.so.6"], imports=["expf@GLIBC_2.27"])
    m.plugin("libcurand.so.10")
    return lambda: m.so(f"{SYS}/libm.so.6", defines=["expf@GLIBC_2.27"])


@case("libstdcxx-too-old", "GLIBCXX_3.4.30", "GLIBCXX_3.4.29", f"/{SYS}/libstdc++.so.6")
def condas_old_libstdcxx(m):
    uses_cudart(m)
    m.put("conda/conda-meta/history")
    m.so(
        f"{SYS}/libc.so.6",
        defines=["__libc_start_main@GLIBC_2.34", "a@GLIBC_2.2.5", "b@GLIBC_2.17"],
    )
    m.put("conda/bin/python", program(rpath="$ORIGIN/../lib"))
    m.so("conda/lib/libstdc++.so.6", defines=["old@GLIBCXX_3.4.29"])
    m.so(f"{SYS}/libstdc++.so.6", defines=["old@GLIBCXX_3.4.29", "wait@GLIBCXX_3.4.30"])
    needs = ["libstdc++.so.6", "libcudart.so.12"]
    m.so("conda/lib/python3.12/site-packages/app/_C.so", needs, imports=["wait@GLIBCXX_3.4.30"])
    m.target = "/conda/bin/python"


@case("missing-system-library", "libcudnn_graph.so.9 needs libz.so.1")
def no_zlib_below_a_library_opened_at_run_time(m):
    m.folder(SYS, cudnn("9.5.1"))
    m.so(f"{SYS}/libcudnn_graph.so.9", ["libz.so.1"])
    m.plugin("libcudnn.so.9")
    return lambda: m.so(f"{SYS}/libz.so.1")


@case("libdevice-missing", "/usr/local/cuda", "/conda/nvvm/libdevice/libdevice.10.bc")
def libdevice_where_xla_does_not_look(m):
    xla(m)
    ptxas(m, "usr/bin/ptxas", "12.6")
    m.put("conda/nvvm/libdevice/libdevice.10.bc")
    m.env |= {"PATH": "/usr/bin", "CONDA_PREFIX": "/conda"}
    m.env["XLA_FLAGS"] = "--xla_gpu_cuda_data_dir=/nowhere"


@case("ptxas-unusable", "/usr/bin/ptxas is 12.1.66", f"/{NV}/cuda_nvcc/bin/ptxas is 12.6.66")
def old_ptxas_first_on_the_path(m):
    xla(m)
    m.put(f"{NV}/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")
    ptxas(m, "usr/bin/ptxas", "12.1")
    ptxas(m, f"{NV}/cuda_nvcc/bin/ptxas", "12.6")
    m.env["PATH"] = "/usr/bin"


@case("ptxas-unusable", "nvidia-cuda-nvcc-cu12==12.6.*")
def no_ptxas(m):
    xla(m)
    m.put(f"{NV}/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")

    def mend():
        ptxas(m, "ptxas", "12.6")
        files = {"bin/ptxas": (m.top / "ptxas").read_bytes()}
        m.wheel("nvidia-cuda-nvcc-cu12", "12.6.85", "nvidia/cuda_nvcc", files)

    return mend


@case("headers-missing", "vector_types.h", "nvidia-cuda-runtime-cu12==12.4.*")
def cupy_without_headers(m):
    m.wheel("nvidia-cuda-nvrtc-cu12", "12.4.127", "nvidia/cuda_nvrtc/lib", nvrtc("12.4", "$ORIGIN"))
    m.extension("cupy/_nvrtc.so", "libnvrtc.so.12", runpath="$ORIGIN/../nvidia/cuda_nvrtc/lib")
    return lambda: m.wheel(
        "nvidia-cuda-runtime-cu12",
        "12.4.127",
        "nvidia/cuda_runtime/include",
        {"vector_types.h": b""},
    )


@case("ptx-newer-than-driver", "PTX 8.7", "CUDA 12.8", "CUDA 12.2", "535.183.01")
def ptx_from_a_newer_toolkit(m):
    m.driver("535.183.01")
    m.plugin(gpu_code=fatbin("compute_80:8.7"))
    return lambda: m.plugin(gpu_code=fatbin("compute_80:8.7", "sm_90"))


@case("ptx-newer-than-driver", "CUDA 12.8", "CUDA 12.2", severity="warning")
def ptx_of_no_known_version_from_a_newer_toolkit(m):
    m.driver("535.183.01")
    m.folder(SYS, plain("libcudart.so.12"), "12.8.90")
    m.plugin("libcudart.so.12", gpu_code=fatbin("compute_80"))
    return lambda: m.options.extend(["--driver", "570.86.10"])


@case("ptx-newer-than-driver", "PTX 9.5", "CUDA 13.5", "CUDA 13.0")
def ptx_from_cuda_13_5(m):
    m.plugin(gpu_code=fatbin("compute_90:9.5"))
    return lambda: m.driver("620.70.06")


@case("gpu-arch-unsupported", "sm_61")
def one_stray_object_with_code_for_an_old_gpu(m):
    m.driver("580.65.06", "NVIDIA GeForce GTX 1080")
    m.plugin(gpu_code=fatbin("sm_52", "compute_52:8.0") + fatbin("sm_70", "sm_80") * 30)
    return lambda: m.plugin(gpu_code=fatbin("sm_60", "sm_70") * 30)


@case(
    "host-library-unusable", "/.singularity.d/libs/libGLdispatch.so.0", "GLIBC_2.34", "libGL.so.1"
)
def apptainer_binds_a_library_that_is_newer_than_the_image(m):
    uses_cudart(m)
    m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.2.5", "b@GLIBC_2.31"])
    m.so(".singularity.d/libs/libGLdispatch.so.0", ["libc.so.6"], imports=["dlsym@GLIBC_2.34"])
    m.so(".singularity.d/libs/libGL.so.1", ["libGLdispatch.so.0"])
    m.so(f"{SYS}/libGL.so.1")
    m.extension("cv2/cv2.abi3.so", "libGL.so.1")
    m.env[LLP] = "/.singularity.d/libs"
    return lambda: m.remove(".singularity.d/libs/libGL*")


@case("wheel-file-conflict", "its own environment", "CUDA 12", "CUDA 13", severity="warning")
def two_packages_that_need_one_file_for_different_majors(m):  # as lmdeploy 0.18 installs
    for major, user in ((12, "one"), (13, "two")):
        m.folder(SYS, plain(f"libcudart.so.{major}"))
        m.wheel(
            f"nvidia-nccl-cu{major}",
            "2.28.9",
            "nvidia/nccl/lib",
            {"libnccl.so.2": so("libnccl.so.2", strings=[user])},
        )
        m.extension(
            f"{user}/_C.so",
            "libnccl.so.2",
            f"libcudart.so.{major}",
            rpath="$ORIGIN/../nvidia/nccl/lib",
        )
    return lambda: m.remove(f"{SP}/one", f"{SP}/nvidia_nccl_cu12*")


@case("duplicate-runtime", f"/{TOOLKIT}", "kB", severity="note")
def cublas_installed_twice(m):
    m.folder(TOOLKIT, cublas(), "12.1.3.1")
    m.wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas())
    m.extension("app/_C.so", "libcublas.so.12", runpath="$ORIGIN/../nvidia/cublas/lib")
    return lambda: m.remove(TOOLKIT)


def extension_for_another_major(m, major=13):
    m.folder(SYS, plain("libcudart.so.12"))
    m.wheel(
        "torch",
        "2.5.1",
        "torch/lib",
        {"libtorch_cuda.so": so("libtorch_cuda.so", ["libcudart.so.12"])},
    )
    needs = [f"libcudart.so.{major}", "libtorch_cuda.so"]
    m.wheel("app", "1.0", "app", {"_C.abi3.so": so("_C.abi3.so", needs)})
    m.target = "/venv"
    return lambda: extension_for_another_major(m, 12)


case("mixed-cuda-majors", "app 1.0", "torch 2.5.1", "only hides")(extension_for_another_major)


@case("mixed-cuda-majors", severity="warning")
def two_majors_that_both_resolve(m):
    m.so(f"{SYS}/libcudart.so.13")
    return extension_for_another_major(m)


def onnxruntime(m, gpu):
    files = {"state.so": so("state.so", strings=["gpu" if gpu else "cpu"])}
    m.folder(SYS, plain("libcudart.so.12"))
    if gpu:
        files["libonnxruntime_providers_cuda.so"] = so("provider.so", ["libcudart.so.12"])
    m.wheel("onnxruntime" + "-gpu" * gpu, "1.22.0", "onnxruntime/capi", files)
    m.target = "/venv"
    return lambda: (m.remove(f"{SP}/onnxruntime-1*"), onnxruntime(m, True))


@case("wheel-file-conflict", "those of onnxruntime 1.22.0", "onnxruntime-gpu==1.22.0")
def cpu_onnxruntime_over_the_gpu_one(m):
    onnxruntime(m, gpu=True)
    return onnxruntime(m, gpu=False)


@case("cpu-only-build", "onnxruntime 1.22.0", "onnxruntime-gpu[cuda,cudnn]==1.22.0")
def only_the_cpu_onnxruntime(m):
    return onnxruntime(m, gpu=False)


def nouveau(m):
    uses_cudart(m)
    m.no_module()
    m.put("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n")
    m.put("proc/modules", "nouveau 2433024 1 - Live 0x0\n")
    return lambda: m.driver("580.65.06")


case("kernel-module-not-loaded", "nouveau", "Secure Boot")(nouveau)


@case("driver-missing", "libcuda.so.1")
def gpu_with_no_driver(m):
    mend = nouveau(m)
    m.remove(f"{SYS}/libcuda.*")
    return mend


@case("no-gpu")
def no_gpu_at_all(m):
    mend = nouveau(m)
    m.put("sys/bus/pci/devices/0000:01:00.0/vendor", "0x8086\n")
    return mend


@case("known-bad-version", "cuDNN 9.10.0", ">=9.10.1", severity="warning")
def cudnn_that_broke_its_abi(m):
    cudnn_wheel(m, "9.10.0.56")
    m.extension("app/_C.so", "libcudnn.so.9", runpath="$ORIGIN/../nvidia/cudnn/lib")
    return lambda: (m.remove(f"{SP}/nvidia_cudnn*"), cudnn_wheel(m, "9.10.2.21"))


@case("known-bad-version", "cuBLAS 13.1.0.3", severity="warning")
def cublas_that_corrupts_on_blackwell(m):
    m.folder(SYS, cublas(13), "13.1.0.3")
    m.plugin("libcublas.so.13")
    m.options = ["--gpu", "sm_100"]
    return lambda: m.folder(SYS, cublas(13), "13.2.1.1")


@case("known-bad-version", "several GPUs", severity="warning")
def old_cudnn_with_new_cublas_on_two_gpus(m):
    m.driver("580.65.06", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB")
    m.folder("opt/lib", cublas(12), "12.9.1.4")
    m.folder("opt/lib", cudnn("9.8.0"), "9.8.0")
    m.plugin("libcublas.so.12", "libcudnn.so.9", runpath="/opt/lib")
    return lambda: m.remove("proc/driver/nvidia/gpus/0000:01*")


@pytest.mark.parametrize(("build", "code", "severity", "named"), CASES)
def test_one_cause_gives_one_finding_which_goes_with_it(tmp_path, build, code, severity, named):
    machine = Machine(tmp_path / "first")
    mend = build(machine)
    report = machine.doctor()
    first = report["findings"][0]
    assert (first["code"], first["severity"]) == (code, severity)
    assert codes(report) == [code] * (severity != "note")
    assert report["ready"] == (severity != "error")
    said = "\n".join([first["message"], *first["evidence"], first["fix"]])
    assert [part for part in named if part not in said] == [], said
    subprocess.run(["sh", "-n", "-c", first["fix"]], check=True)
    assert f"{severity}[{code}]: {first['message']}" in machine.run().stdout

    def require_health(mended):
        report = mended.doctor()
        assert codes(report) == [] and code not in codes(report, severity)

    mend() if mend else machine.apply(first["fix"])
    require_health(machine)
    if mend and first["fix"].startswith(("export ", "unset ", "/venv/bin/python", "curig wheels")):
        broken = Machine(tmp_path / "again")
        build(broken)
        run_fix(first["fix"], broken, wheels_of=machine)
        if machine.env != broken.env:  # the wheel lies where the loader does not look
            broken.apply(broken.doctor()["findings"][0]["fix"])
        require_health(broken)


def test_a_device_that_cannot_be_opened(tmp_path, mounts):
    machine = Machine(tmp_path)
    uses_cudart(machine)
    machine.put(".dockerenv")
    machine.put("dev/nvidiactl", mode=0)
    report = machine.doctor(wrap=["/usr/bin/unshare", "-U"])  # even root has no powers in there
    assert codes(report) == ["device-access-denied"]
    assert "/dev/nvidiactl cannot be opened: Permission denied" in report["findings"][0]["message"]


def test_an_applications_start_script_puts_its_libraries_on_the_path(tmp_path):
    machine = Machine(tmp_path)
    application_folder_whose_program_has_no_run_path(machine)
    machine.put("app/run", '#!/bin/sh\nLD_LIBRARY_PATH="${0%/*}/lib" exec bin/sim\n')
    assert machine.doctor()["verdict"] == "ready"


def test_a_frozen_application_may_lack_files_of_its_wheels_but_not_their_libraries(tmp_path):
    machine = Machine(tmp_path)
    machine.target, inner = "/dist", "dist/_internal"
    machine.put(f"{inner}/base_library.zip")
    files = {"_C.so": so("_C.so", ["libcufft.so.11"]), "_unused.cpython-312.so": so("_unused.so")}
    machine.wheel("sim", "1.0", "sim", files, site=inner)
    machine.remove(f"{inner}/sim/_unused*")
    (finding,) = machine.doctor()["findings"]
    assert finding["code"] == "missing-library" and "freeze it again" in finding["fix"]
    machine.so(f"{inner}/libcufft.so.11")
    assert machine.doctor()["verdict"] == "ready"
