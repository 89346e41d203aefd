"""Sound installs that the machine's setup, or a setting of the process, keeps from the GPU."""

import os

import pytest

from support.elf import driver, fatbin, program, so
from support.machine import SYS, Machine, codes, cublas, nvrtc, plain

DEVICE = "sys/bus/pci/devices/0000:01:00.0"
NO_BAR = "0x00000000c0000000 0x00000000c0ffffff 0x0\n" + "0x0000000000000000 " * 3


@pytest.fixture
def m(tmp_path):
    machine = Machine(tmp_path)
    machine.folder(SYS, plain("libcudart.so.12", "libc.so.6"))
    machine.plugin("libcudart.so.12")
    return machine


def first_error(m, **options):
    report = m.doctor(**options)
    assert report["verdict"] == "not-ready"
    return report["findings"][0]["message"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({f"{DEVICE}/device": "0x102d"}, "has dropped this GPU (sm_37)"),
        ({f"{DEVICE}/resource": NO_BAR}, "BAR1 no address"),
        ({"etc/modprobe.d/prime.conf": "blacklist nvidia\nalias nvidia off\n"}, "forbids it"),
        ({"etc/modprobe.d/no.conf": "install nvidia /bin/false\n"}, "forbids it"),
        ({"etc/modprobe.d/no.conf": "# alias nvidia off\nalias nvidiafb off\n"}, "not loaded"),
        ({"lib/modules/6.8.0/modules.dep": "kernel/nvidiafb.ko:\n"}, "running kernel, 6.8.0"),
        ({"lib/modules/6.8.0/modules.dep": "updates/dkms/nvidia.ko.zst:\n"}, "not loaded"),
        ({"sys/firmware/efi/efivars/SecureBoot-8b": b"\6\0\0\0\1"}, "Secure Boot is on"),
        ({"sys/firmware/efi/efivars/SecureBoot-8b": b"\6\0\0\0\0"}, "not loaded"),
        ({"sys/bus/pci/drivers/vfio-pci/bind": ""}, "for a virtual machine"),
    ],
)
def test_doctor_says_why_the_kernel_module_is_not_loaded(m, files, said):
    m.no_module()
    m.link(f"{DEVICE}/driver", "../../drivers/vfio-pci")
    common = {f"{DEVICE}/vendor": "0x10de", "proc/sys/kernel/osrelease": "6.8.0\n"}
    for path, content in (common | files).items():
        m.put(path, content)
    assert first_error(m).endswith(said)


def test_a_limit_on_addresses_that_the_libraries_pass(m):
    m.plugin("libcudart.so.12", code="char big[1500000000];")
    assert "address space" in first_error(m, wrap=["prlimit", "--as=1000000000"])
    assert codes(m.doctor(wrap=["prlimit", "--as=9000000000"])) == []


def test_a_variable_keeps_only_the_program_that_reads_it_on_the_cpu(m):
    m.env["OLLAMA_LLM_LIBRARY"], m.target = "cpu_avx2", "/app/run"
    m.put("app/run", program(["libcudart.so.12"]))
    assert codes(m.doctor()) == []
    m.put("app/run", program(["libcudart.so.12"], strings=["OLLAMA_LLM_LIBRARY"]))
    assert first_error(m).endswith("keeps ollama on the CPU")
    m.env["OLLAMA_LLM_LIBRARY"] = "cuda_v12"
    assert codes(m.doctor()) == []


def test_ptx_needs_the_drivers_compiler(m):
    compiler = "libnvidia-ptxjitcompiler.so.1"
    m.folder(SYS, {"libcuda.so.1": driver(opens=[compiler])}, "580.65.06")
    m.plugin("libcuda.so.1", gpu_code=fatbin("sm_90"))
    assert codes(m.doctor()) == []
    m.plugin("libcuda.so.1", gpu_code=fatbin("compute_80:8.0"))
    assert compiler in first_error(m)
    m.so(f"{SYS}/{compiler}")
    assert codes(m.doctor()) == []


def test_a_jetsons_memory_node_must_open(m):
    m.no_module()
    m.put("etc/nv_tegra_release", "# R36 (release), REVISION: 4.0")
    m.put("dev/nvmap", mode=0)
    without_powers = ["setpriv", "--bounding-set=-all"] * (os.geteuid() == 0)
    assert first_error(m, wrap=without_powers).startswith("/dev/nvmap cannot be opened")


@pytest.mark.parametrize("has_pathfinder", [False, True])
def test_numba_finds_nvvm_in_the_toolkit(m, has_pathfinder):
    m.folder("usr/local/cuda/lib64", plain("libcudart.so.12") | nvrtc("12.5", "$ORIGIN"))
    m.ldconfig("usr/local/cuda/lib64")
    requires = ["cuda-pathfinder"] * has_pathfinder
    m.wheel("numba-cuda", "0.11.0", "numba_cuda", {"__init__.py": ""}, requires)
    m.wheel("cuda-pathfinder", "1.0", "cuda/pathfinder", {"__init__.py": ""})
    m.target = "/venv"
    assert "libnvvm" in first_error(m)
    m.so("usr/local/cuda/nvvm/lib64/libnvvm.so.4")
    assert codes(m.doctor()) == []
    m.env["NUMBA_DISABLE_CUDA"] = "1"
    assert first_error(m).endswith("keeps Numba CUDA on the CPU")


def test_two_libraries_of_a_framework_that_do_not_load_together(m):
    m.folder(SYS, nvrtc("12.1", "$ORIGIN") | cublas())
    m.so(f"{SYS}/libcusolver.so.11", ["libcublas.so.12"], imports=["cublasSetEnvironmentMode"])
    m.wheel("cupy-cuda12x", "14.0", "cupy", {"_core/core.so": so("core.so", ["libcudart.so.12"])})
    m.target = "/venv"
    report = m.doctor()
    assert (report["verdict"], codes(report)) == ("unknown", ["library-too-old"])


@pytest.mark.parametrize(("runtime", "found"), [("11.0.221", []), ("11.1.74", ["driver-too-old"])])
def test_cuda_11_0_runs_on_the_driver_that_it_came_with(m, runtime, found):
    m.folder(SYS, plain("libcudart.so.11.0"), runtime)
    m.plugin("libcudart.so.11.0")
    m.driver("450.51.06", "Tesla T4")
    assert codes(m.doctor()) == found


def test_a_plugin_for_another_program_may_lack_that_programs_symbols(m):
    plugin = so("libmd_plugin.so", ["libcudart.so.12"], imports=["_ZN6LAMMPS4PairC2Ev"])
    files = {
        "lib/libmd_plugin.so": plugin,
        "lib/libback.so": so("libback.so", ["libcudart.so.12", "libtf.so"]),
    }
    m.wheel("forces", "1.0", "forces", files | {"__init__.py": ""})
    m.target = "/venv"
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["undefined-symbol"])
    m.so(f"{SYS}/libtf.so")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


@pytest.mark.parametrize(("knows", "found"), [("../../../../..", []), ("", ["libdevice-missing"])])
def test_a_later_xla_finds_libdevice_at_the_top_of_its_environment(m, knows, found):
    plugin = so("xla_cuda_plugin.so", ["libcudart.so.12"], strings=[knows])
    m.wheel("jax", "0.10.2", "jax_plugins/xla_cuda12", {"xla_cuda_plugin.so": plugin})
    m.put("venv/nvvm/libdevice/libdevice.10.bc")
    m.put("venv/bin/ptxas")
    m.target, m.env = "/venv", {"PATH": "/venv/bin"}
    assert codes(m.doctor()) == found


def test_a_program_that_uses_only_the_video_parts(m):
    m.plugin(opens=["libcuda.so.1", "libnvidia-encode.so.1"])
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["driver-part-missing"])
    m.so(f"{SYS}/libnvidia-encode.so.1")
    assert m.doctor()["verdict"] == "ready"


def test_the_fix_for_a_cpu_torch_with_no_label_removes_it_first(m):
    m.wheel("torch", "2.9.1", "torch", {"lib/libtorch_cpu.so": so("libtorch_cpu.so")})
    m.target = "/venv"
    assert "uninstall -y torch && " in m.doctor()["findings"][0]["fix"]


@pytest.mark.parametrize(
    ("source", "mounts", "said"),
    [
        ('run(["ldconfig", "-p"])', "", "it runs ldconfig, which is not on PATH"),
        ('TRITON_LIBCUDA_PATH; run(["/sbin/ldconfig"])', "", "which this system lacks"),
        ("import os\nimport setuptools\n", "", "setuptools, which is not installed"),
        ("", "a / ext4 rw 0 0\nb /home nfs rw,noexec 0 0\n", "is on a noexec mount"),
        ("", "a / ext4 noexec 0 0\nb /home nfs rw 0 0\nc /home/um nfs noexec 0 0\n", None),
    ],
)
def test_what_triton_needs_to_build_its_launcher(m, source, mounts, said):
    m.wheel("triton", "2.3.0", "triton", {"__init__.py": "", "common/build.py": source})
    for path, content in {"usr/bin/gcc": "", "home/u/.profile": "", "proc/mounts": mounts}.items():
        m.put(path, content)
    m.link(f"{SYS}/libcuda.so", "libcuda.so.1")
    m.ldconfig(SYS)
    m.target, m.env = "/venv", {"PATH": "/usr/bin", "HOME": "/home/u"}
    found = [one for one in m.doctor()["findings"] if one["code"] == "triton-cannot-build"]
    assert [one["message"].endswith(said) for one in found] == [True] * bool(said), found


@pytest.mark.parametrize(
    "folder", ["opt/nvidia/hpc_sdk/Linux_x86_64/24.7/cuda/12.5/lib64", "apps/toolkit/12.5/lib64"]
)
def test_a_cluster_has_the_library_beside_its_compiler(m, folder):
    m.remove(f"{SYS}/libcudart.so.12")
    m.folder(folder, plain("libcudart.so.12"))
    m.put("apps/toolkit/12.5/bin/nvcc")
    m.env["PATH"] = "/apps/toolkit/12.5/bin"
    assert codes(m.doctor()) == ["not-on-search-path"]
    m.apply(m.doctor()["findings"][0]["fix"])
    assert codes(m.doctor()) == []


@pytest.mark.parametrize(("release", "found"), [("0.4.34", ["libdevice-missing"]), ("0.4.35", [])])
def test_only_a_later_jax_passes_cuda_root_on(m, release, found):
    core = so("xla_extension.so", ["libcudart.so.12"], gpu_code=fatbin("sm_90"))
    m.wheel("jaxlib", f"{release}+cuda12.cudnn91", "jaxlib", {"xla_extension.so": core})
    m.folder(SYS, cublas() | plain("libcudnn.so.9", "libcufft.so.11", "libcusolver.so.11"))
    m.folder(SYS, plain("libcusparse.so.12"))
    m.put("apps/toolkit/nvvm/libdevice/libdevice.10.bc")
    m.target, m.env = "/venv", {"CUDA_ROOT": "/apps/toolkit"}
    assert [code for code in codes(m.doctor()) if "libdevice" in code] == found


@pytest.mark.parametrize(
    "typed",
    [
        "~/c/lib64",
        "$HOME/c/lib64",
        "${HOME}/c/lib64",
        '"/u/c/lib64"',
        "/u/c/lib64\r",
        "/u/c",
        "/u/c/lib64/libcudart.so.12",
        "/usr/lib /u/c/lib64",
        "/u/c/lib",
    ],
)
def test_a_library_path_that_was_mistyped(m, typed):
    m.remove(f"{SYS}/libcudart.so.12")
    m.folder("u/c/lib64", plain("libcudart.so.12"))
    m.env = {"HOME": "/u", "LD_LIBRARY_PATH": typed}
    (finding,) = m.doctor()["findings"]
    assert (
        finding["code"] == "not-on-search-path" and "LD_LIBRARY_PATH has" in finding["evidence"][-1]
    )
    m.apply(finding["fix"])
    assert codes(m.doctor()) == []


def test_ldconfig_was_not_run(m):
    m.remove(f"{SYS}/libcudart.so.12")
    m.folder("apps/c", plain("libcudart.so.12"))
    m.put("etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
    m.put("etc/ld.so.conf.d/c.conf", "/apps/c\n")
    assert "ldconfig has not run" in m.doctor()["findings"][0]["evidence"][-1]


def test_a_mount_that_maps_no_code(m):
    m.put("proc/mounts", "a / ext4 rw 0 0\nb /app nfs rw,noexec 0 0\n")
    assert first_error(m) == "/app is mounted with noexec, so plugin.so cannot be loaded"
    m.put("proc/mounts", "a / ext4 rw 0 0\nb /app nfs noexec 0 0\nb /app nfs rw 0 0\n")
    assert codes(m.doctor()) == []


@pytest.mark.parametrize("node", ["dev/nvidia0", "dev/nvidiactl"])
def test_a_container_with_the_libraries_and_no_device(m, node):
    m.put(".dockerenv")
    m.remove(node)
    assert codes(m.doctor()) == ["container-no-gpu"]


@pytest.mark.parametrize(("listed", "hides"), [("0,0", True), ("0 1", False), ("0,5,0", False)])
def test_how_cuda_reads_the_list_of_devices(m, listed, hides):
    m.env["CUDA_VISIBLE_DEVICES"] = listed
    assert codes(m.doctor()) == ["devices-hidden"] * hides


def test_a_folder_whose_only_native_file_is_a_node_addon(m):
    m.remove("app/plugin.so")
    m.so("app/node_modules/engine/binding.node", ["libcublas.so.12"])
    m.target = "/app"
    assert "libcublas.so.12" in first_error(m)


def test_a_mistyped_path_to_a_programs_own_library(m):
    m.plugin("libcudart.so.12", "libkernels.so")
    m.so("u/lib64/libkernels.so")
    m.env["LD_LIBRARY_PATH"] = "/u/lib"
    m.apply(m.doctor()["findings"][0]["fix"])
    assert codes(m.doctor()) == []


def test_tensorflows_library_in_a_native_program_does_not_show_its_needs(m):
    m.so(f"{SYS}/libtensorflow_framework.so.2", gpu_code=fatbin("sm_90"))
    m.plugin("libtensorflow_framework.so.2")
    assert "puts the names" in m.doctor()["doubt"]
