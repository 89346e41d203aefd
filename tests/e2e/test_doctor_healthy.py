"""Machines that look odd and work. A false alarm is as bad as a miss."""

import pytest

from support.elf import driver, fatbin, foreign, so
from support.host import BUILD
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

LAYOUTS = []
LLP = "LD_LIBRARY_PATH"


def healthy(build):
    LAYOUTS.append(build)
    return build


def whole_set(major):
    own = {12: ("libcufft.so.11", "12.4"), 13: ("libcufft.so.12", "13.0")}[major]
    files = cublas(major) | cusparse(major, 0) | nvjitlink(major, 0) | nvrtc(own[1], "$ORIGIN")
    return (
        files | cudnn("9.19.0", major) | plain(f"libcudart.so.{major}", "libcurand.so.10", own[0])
    )


def needs_all(m, major, runpath):
    fronts = [name for name in whole_set(major) if "_" not in name and "builtins" not in name]
    m.plugin(*fronts, runpath=runpath)


@healthy
def toolkit(m):
    m.folder("usr/local/cuda-12.4/targets/x86_64-linux/lib", whole_set(12))
    m.link("usr/local/cuda-12.4/lib64", "targets/x86_64-linux/lib")
    m.link("usr/local/cuda", "/usr/local/cuda-12.4")
    m.so("usr/local/cuda-12.4/lib64/stubs/libcuda.so")
    m.libcuda("usr/local/cuda-12.4/compat", "550.54.15", compat=True)
    m.ldconfig("usr/local/cuda-12.4/lib64", SYS)
    needs_all(m, 12, None)


@healthy
def conda(m):
    m.put("conda/conda-meta/history")
    m.folder("conda/lib", whole_set(13))
    needs_all(m, 13, "/conda/lib")


@healthy
def wheels_of_cuda_13(m):
    m.wheel("nvidia-cublas", "13.2.1.1", "nvidia/cu13/lib", cublas(13))
    m.wheel("nvidia-cuda-nvrtc", "13.0.88", "nvidia/cu13/lib", nvrtc("13.0", "$ORIGIN"))
    m.wheel("nvidia-cudnn-cu13", "9.19.0.56", "nvidia/cudnn/lib", cudnn("9.19.0", 13))
    rpath = "$ORIGIN/../nvidia/cu13/lib:$ORIGIN/../nvidia/cudnn/lib"
    m.extension("app/_C.so", "libcublas.so.13", "libcudnn.so.9", rpath=rpath, imports=["PyInit"])


@healthy
def wheels_of_cuda_12_that_torch_falls_back_on(m):
    m.wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas())
    m.extension("torch/lib/libtorch_cuda.so", "libcublas.so.12")
    m.extension("torchvision/_C.so", "libtorch_cuda.so", "libcublas.so.12")


@healthy
def wheels_that_jax_loads_ahead_of_the_path(m):
    """nvJitLink is not among them: see jax-past-old-nvjitlink in tests/field."""
    m.wheel(
        "nvidia-cuda-runtime-cu12",
        "12.4.127",
        "nvidia/cuda_runtime/lib",
        {"libcudart.so.12": so("libcudart.so.12", defines=["cudaNew"])},
    )
    m.extension("jax_plugins/xla_cuda12/xla_cuda_plugin.so", "libcudart.so.12", imports=["cudaNew"])
    m.put(f"{SP}/jax_plugins/xla_cuda12/__init__.py", "def _load_nvidia_libraries(): ...")
    m.put(f"{NV}/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")
    m.put(f"{NV}/cuda_nvcc/bin/ptxas")
    m.folder("opt/old", plain("libcudart.so.12"))
    m.env[LLP] = "/opt/old"


@healthy
def framework_with_a_plugin_that_is_not_used(m):
    m.so(f"{SYS}/libcudart.so.12")
    m.extension("onnxruntime/capi/libonnxruntime_providers_cuda.so", "libcudart.so.12")
    m.extension("onnxruntime/capi/libonnxruntime_providers_tensorrt.so", "libnvinfer.so.10")


@healthy
def prefix(m):
    m.folder("opt/cuda/lib", whole_set(13) | nvrtc("13.0"))
    m.so("opt/cuda/lib/stubs/libcuda.so")
    m.target = "/opt/cuda"


@healthy
def newer_minor_on_an_older_driver(m):
    m.driver("535.183.01")
    m.folder(SYS, plain("libcudart.so.12"), "12.8.90")
    m.plugin("libcudart.so.12", gpu_code=fatbin("sm_90", "compute_90:8.7"))


@healthy
def newer_compat_on_a_data_centre_gpu(m):
    m.driver("535.183.01")
    m.libcuda("opt/anything", "580.65.06")
    m.so("opt/anything/libcudart.so.13")
    m.plugin("libcudart.so.13")
    m.env[LLP] = "/opt/anything"


@healthy
def foreign_files_ahead_of_a_good_one(m):
    toolkit(m)
    m.put("opt/32/libcudart.so.12", foreign(so("libcudart.so.12"), 32))
    m.put("opt/other/libcudart.so.12", foreign(so("libcudart.so.12")))
    m.put("opt/32/libcuda.so.1", foreign(driver(), 32))
    m.env[LLP] = "/opt/32:/opt/other"


@healthy
def empty_files_that_no_name_resolves_to(m):
    toolkit(m)
    m.put(f"{SYS}/libcuda.so.470.57.02")
    m.put(f"{SYS}/libcudart.so.12")


@healthy
def wsl(m):
    toolkit(m)
    m.no_module()
    m.remove(f"{SYS}/lib*")
    m.put("proc/version", "Linux version 6.6.87.2-microsoft-standard-WSL2")
    m.put("dev/dxg")
    m.so("usr/lib/wsl/lib/libcuda.so.1", opens=["libdxcore.so"])
    m.ldconfig("usr/local/cuda-12.4/lib64", "usr/lib/wsl/lib")


@healthy
def jetson(m):
    toolkit(m)
    m.no_module()
    m.remove(f"{SYS}/lib*")
    m.put("etc/nv_tegra_release", "# R36 (release), REVISION: 4.0")
    m.put("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module  35.3.1")
    m.folder(f"{SYS}/nvidia", {"libcuda.so.1": driver()}, "1.1")
    m.ldconfig("usr/local/cuda-12.4/lib64", f"{SYS}/nvidia")


@healthy
def name_without_a_version_whose_soname_has_one(m):
    m.so(f"{SYS}/libcufft.so", soname="libcufft.so.11")
    m.plugin("libcufft.so")


@healthy
def cudnn_that_names_a_part_which_it_does_not_ship(m):
    m.folder(SYS, cudnn("9.20.0", parts=[*CUDNN_PARTS, "engines_tensor_ir"]), "9.20.0")
    m.remove(f"{SYS}/*tensor_ir*")
    m.plugin("libcudnn.so.9", opens=["libnccl.so.2", "libcudart.so.12", "libcudart.so.13"])


@healthy
def newer_nvjitlink_on_the_path(m):
    toolkit(m)
    m.folder("opt/new", nvjitlink(12, 9))
    m.env[LLP] = "/opt/new"


@healthy
def whole_family_from_another_place(m):
    toolkit(m)
    m.folder("opt/new", cublas(12, ["gemm", "newer"]), "12.6.4.1")
    m.folder("opt/new", cudnn("9.5.1", 12), "9.5.1")
    m.env[LLP] = "/opt/new"


@healthy
def gpu_list_with_a_bad_entry_after_a_good_one(m):
    toolkit(m)
    m.env["CUDA_VISIBLE_DEVICES"] = "0,7"


@healthy
def gpu_named_by_its_uuid(m):
    toolkit(m)
    m.env["CUDA_VISIBLE_DEVICES"] = "GPU-0bad"


@healthy
def code_for_an_older_gpu_of_the_same_generation(m):
    m.plugin(gpu_code=fatbin("sm_80"))
    m.options = ["--gpu", "8.7"]


@healthy
def executable_stack_on_glibc_2_40(m):
    m.so(f"{SYS}/libc.so.6", defines=["a@GLIBC_2.5", "b@GLIBC_2.40"])
    m.plugin("libc.so.6", options=["-z", "execstack"])


@healthy
def odd_entries_on_the_path(m):
    toolkit(m)
    m.env[LLP] = "/does/not/exist::/app/plugin.so"


@healthy
def release_newer_than_curig(m):
    m.driver("700.10", "NVIDIA Z900")
    m.folder("opt/lib", cublas(14) | plain("libcudart.so.14", "libcufft.so.13", "libcurand.so.10"))
    names = ["libcublas.so.14", "libcudart.so.14", "libcufft.so.13", "libcurand.so.10"]
    m.plugin(*names, runpath="/opt/lib", gpu_code=fatbin("compute_140:9.9"))


@healthy
def no_target(m):
    m.target = None


@pytest.mark.parametrize("build", LAYOUTS)
def test_it_gets_no_error_or_warning(tmp_path, build):
    machine = Machine(tmp_path)
    build(machine)
    report = machine.doctor()
    assert codes(report) == [], report["findings"]
    assert all(library["path"] for library in report["libraries"])
    is_unseen = build in (executable_stack_on_glibc_2_40, release_newer_than_curig)
    assert report["verdict"] == ("unknown" if is_unseen else "ready")
    assert machine.run().stdout.startswith("Cannot tell: " if is_unseen else "Ready: ")


@pytest.mark.parametrize(
    ("build", "note"),
    [
        (odd_entries_on_the_path, "working-folder-searched"),
        (empty_files_that_no_name_resolves_to, "empty-library"),
        (release_newer_than_curig, "not-known"),
        (newer_nvjitlink_on_the_path, "duplicate-runtime"),
    ],
)
def test_what_is_odd_gets_a_note(tmp_path, build, note):
    machine = Machine(tmp_path)
    build(machine)
    assert codes(machine.doctor(), "note") == [note]


@pytest.mark.parametrize("name", ["bin/curig", "lib/libcurig.so.1"])
def test_curigs_own_markers_say_nothing_of_a_file_that_holds_curig(host, name):
    report = host.json("doctor", BUILD / name, "--driver", "470.57.02", "--gpu", "sm_80")
    assert (report["verdict"], report["cuda"], report["findings"]) == ("unknown", None, [])
    assert [row for row in report["libraries"] if row["name"].startswith(("libcu", "libnv"))] == []
