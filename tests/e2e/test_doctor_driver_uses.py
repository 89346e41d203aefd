"""What a target asks of the driver besides a CUDA major: its functions, parts and devices."""

import pytest

from support.elf import driver, fatbin, program, so
from support.machine import SYS, Machine, codes, nvrtc, plain

ICD = "usr/share/vulkan/icd.d"


@pytest.fixture
def m(tmp_path):
    machine = Machine(tmp_path)
    machine.folder(SYS, plain("libcudart.so.12"))
    needed = ["dlopen@GLIBC_2.34", "__libc_start_main@GLIBC_2.34", "__cxa_finalize@GLIBC_2.2.5"]
    machine.so(f"{SYS}/libc.so.6", defines=needed)
    machine.plugin("libcudart.so.12")
    return machine


def first(m):
    finding = m.doctor()["findings"][0]
    return finding["severity"], finding["code"], finding["message"]


def start(m, *needs, **options):
    m.put("app/run", program(needs, **options))
    m.target = "/app/run"


@pytest.mark.parametrize(
    ("function", "too_old", "enough"),
    [
        ("cuTensorMapEncodeTiled", "520.61.05", "525.60.13"),
        ("cuGreenCtxCreate", "535.104.05", "550.54.14"),
        ("cuMemcpyBatchAsync", "560.35.03", "570.86.15"),
        ("cuMemcpyBatchAsync_v2", "575.57.08", "580.65.06"),
    ],
)
def test_a_stated_driver_lacks_the_functions_of_later_ones(m, function, too_old, enough):
    m.plugin("libcuda.so.1", imports=[function, "cuInit"])
    m.options = ["--gpu", "sm_80", "--driver", too_old]
    severity, code, message = first(m)
    assert (severity, code) == ("error", "driver-too-old") and function in message
    m.options[-1] = enough
    assert codes(m.doctor()) == []


def test_an_installed_driver_is_judged_by_its_file(m):
    m.driver("535.104.05")
    m.plugin("libcuda.so.1", imports=["cuGreenCtxCreate"])
    assert first(m)[:2] == ("error", "driver-too-old")
    m.folder(SYS, {"libcuda.so.1": driver(defines=["cuGreenCtxCreate"])}, "535.104.05")
    assert codes(m.doctor()) == []


def test_a_function_of_nvml_that_the_driver_lacks(m):
    m.plugin("libcudart.so.12", "libnvidia-ml.so.1", imports=["nvmlDeviceGetGpuFabricInfoV"])
    m.folder(
        SYS, {"libnvidia-ml.so.1": so("libnvidia-ml.so.1", defines=["nvmlInit_v2"])}, "580.65.06"
    )
    assert first(m)[:2] == ("error", "driver-too-old")


def test_a_program_may_never_call_the_function_that_is_lacking(m):
    m.driver("535.104.05")
    m.so(f"{SYS}/libwork.so", ["libcuda.so.1"], imports=["cuGreenCtxCreate"])
    start(m, "libwork.so")
    assert (m.doctor()["verdict"], first(m)[:2]) == ("unknown", ("warning", "driver-too-old"))


def test_a_static_runtime_counts_beside_a_linked_driver(m):
    m.driver("570.86.15")
    marks = ["cudaErrorInsufficientDriver", "cuLibraryLoadData", "cuCtxGetDevice_v2"]
    m.plugin("libcuda.so.1", opens=["libcuda.so.1"], strings=marks, gpu_code=fatbin("sm_90"))
    assert first(m)[:2] == ("error", "driver-too-old")


def test_a_program_that_opens_nvrtc_gets_ptx_that_the_driver_cannot_read(m):
    m.driver("535.104.05")
    m.folder(SYS, nvrtc("12.8"))
    m.folder(SYS, {"libnvrtc.so.12": nvrtc("12.8")["libnvrtc.so.12"]}, "12.8.93")
    start(m, opens=["libcuda.so.1", "libnvrtc.so.12"], strings=["nvrtcGetPTX"])
    assert first(m)[:2] == ("error", "ptx-newer-than-driver")
    start(m, opens=["libcuda.so.1", "libnvrtc.so.12"], strings=["nvrtcGetPTX", "nvrtcGetCUBIN"])
    assert codes(m.doctor()) == []


def test_a_variable_that_names_only_another_makers_vulkan(m):
    m.folder(SYS, plain("libvulkan.so.1", "libGLX_nvidia.so.0"))
    m.put(f"{ICD}/nvidia_icd.json", '{"ICD": {"library_path": "libGLX_nvidia.so.0"}}')
    m.put(f"{ICD}/intel.json", '{"ICD": {"library_path": "libvulkan_intel.so"}}')
    start(m, opens=["libvulkan.so.1"], strings=["vkGetInstanceProcAddr", "vkCreateInstance"])
    m.env["VK_ICD_FILENAMES"] = f"/{ICD}/intel.json"
    assert first(m)[:2] == ("error", "driver-part-missing") and "VK_ICD_FILENAMES" in first(m)[2]
    m.apply(m.doctor()["findings"][0]["fix"])
    assert codes(m.doctor()) == []
    m.env["VK_ICD_FILENAMES"] = f"/{ICD}/intel.json:/{ICD}/nvidia_icd.json"
    assert codes(m.doctor()) == []


def test_optix_is_vital_only_to_a_program_that_links_the_driver(m):
    strings = ["optixQueryFunctionTable"]
    start(m, "libcuda.so.1", opens=["libnvoptix.so.1"], strings=strings)
    assert first(m)[:2] == ("error", "driver-part-missing")
    start(m, opens=["libcuda.so.1", "libnvoptix.so.1"], strings=strings)
    assert first(m)[:2] == ("warning", "driver-part-missing")


def test_a_part_for_video_that_does_not_load(m):
    m.so(f"{SYS}/libnvcuvid.so.1")
    m.so(f"{SYS}/libnvidia-encode.so.1", ["libnvidia-glcore.so.580.65.06"])
    start(m, opens=["libcuda.so.1", "libnvcuvid.so.1", "libnvidia-encode.so.1"])
    assert first(m)[:2] == ("error", "missing-system-library")


def test_a_slurm_job_that_asked_for_no_gpu(m):
    m.env["SLURM_JOB_ID"] = "7"
    assert first(m) == ("error", "devices-hidden", "this Slurm job was given no GPU")
    m.env["SLURM_JOB_GPUS"] = "0"
    assert codes(m.doctor()) == []


def test_a_file_of_ptx_that_a_program_names(m):
    m.put("app/kernel.ptx", "// Generated\n\n.version 9.2\r\n.target sm_75\n")
    start(m, "libcuda.so.1", "libcudart.so.12", strings=["kernel.ptx"])
    assert first(m)[:2] == ("error", "ptx-newer-than-driver")
    start(m, "libcuda.so.1", "libcudart.so.12")
    assert codes(m.doctor()) == []
