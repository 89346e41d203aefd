"""doctor on releases from before today's layouts, each as its real wheel or package has it."""

import json

import pytest

from support.elf import fatbin, foreign, so
from support.machine import SP, SYS, Machine, codes, cublas, cudnn, plain

TAG = ".cpython-312-x86_64-linux-gnu.so"
CUDA_11 = "libcudart.so.11.0 libcufft.so.10 libcusolver.so.11 libcusparse.so.11"


@pytest.fixture
def m(tmp_path):
    machine = Machine(tmp_path)
    machine.target = "/venv"
    return machine


def lacking(report):
    return {row["name"] for row in report["libraries"] if not row["path"]}


def tensorflow(m, record):
    files = {
        "libtensorflow_framework.so.2": so(
            "libtensorflow_framework.so.2", gpu_code=fatbin("sm_90")
        ),
        "python/platform/build_info.py": record,
    }
    m.wheel("tensorflow", "2.12.0", "tensorflow", files)


def built_with(cuda, cudnn):
    return f"build_info = OrderedDict([('cuda_version', '{cuda}'), ('cudnn_version', '{cudnn}')])"


@pytest.mark.parametrize(
    ("record", "names"),
    [
        (built_with("11.8", 8), f"{CUDA_11} libcublas.so.11 libcudnn.so.8"),
        (built_with("11.0", 8), "libcudart.so.11.0 libcusolver.so.10"),
        (built_with("12.2", 8), "libcudart.so.12 libcufft.so.11 libcudnn.so.8"),
        (
            "cuda_version_number = '10.1'\ncudnn_version_number = '7.6'",
            "libcudart.so.10.1 libcublas.so.10 libcudnn.so.7",
        ),
        ("cuda_version_number = '10.0'", "libcublas.so.10.0"),
    ],
)
def test_tensorflow_opens_the_libraries_of_its_own_build(m, record, names):
    tensorflow(m, record)
    report = m.doctor()
    assert report["verdict"] == "not-ready" and set(names.split()) <= lacking(report)


def test_a_framework_whose_libraries_are_not_known_is_not_ready_for_that(m):
    tensorflow(m, "")
    assert m.doctor()["verdict"] == "unknown"


@pytest.mark.parametrize(("major", "cudart"), [(11, "11.0"), (12, "12")])
def test_a_jax_plugin_takes_the_extra_of_its_own_major_and_that_cudnn(m, major, cudart):
    extras = [
        f"nvidia-{name}-cu{cuda}>={floor}; extra == 'cuda{cuda}_pip'"
        for cuda in (11, 12)
        for name, floor in (("cuda-runtime", cuda), ("cudnn", 8.9))
    ]
    m.wheel("jax", "0.4.25", "jax", {"__init__.py": ""}, extras)
    plugin = {"xla_cuda_plugin.so": so("plugin", gpu_code=fatbin("sm_90"))}
    m.wheel(f"jax-cuda{major}-pjrt", "0.4.25", f"jax_plugins/xla_cuda{major}", plugin)
    assert lacking(m.doctor()) == {f"libcudart.so.{cudart}", "libcudnn.so.8"}


def test_an_old_xla_does_not_look_for_libdevice_in_a_wheel(m):
    tensorflow(m, built_with("11.8", 8))
    m.folder(SYS, plain(*CUDA_11.split(), "libcudnn.so.8", "libcurand.so.10") | cublas(11))
    flag = f"--xla_gpu_cuda_data_dir=/{SP}/nvidia/cuda_nvcc"
    fix = m.doctor()["findings"][0]["fix"]
    assert "nvidia-cuda-nvcc-cu11" in fix and flag in fix
    m.put(f"{SP}/nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")
    assert flag in m.doctor()["findings"][0]["fix"]
    m.env["XLA_FLAGS"] = flag
    assert "libdevice-missing" not in codes(m.doctor())


@pytest.mark.parametrize(
    "name",
    [
        "libcudart.so.10.2",
        "libcublas.so.9.0",
        "libcusolver.so.10",
        "libcufft.so.10.0",
        "libcudnn.so.7",
        "libnvrtc.so.11.1",
    ],
)
@pytest.mark.parametrize("in_its_place", [None, "another CPU's", "another major's"])
def test_no_wheel_is_offered_for_a_library_from_before_wheels(m, name, in_its_place):
    m.extension("app/_C.so", name)
    if in_its_place == "another CPU's":
        m.put(f"{SYS}/{name}", foreign(so(name)))
    elif in_its_place:
        m.put(f"{SYS}/{name}", so(name.split(".")[0] + ".so.12"))
    fix = m.doctor()["findings"][0]["fix"]
    assert "cudatoolkit" in fix and "pip" not in fix


@pytest.mark.parametrize(
    ("name", "wheel"),
    [
        ("libcudart.so.11.0", "nvidia-cuda-runtime-cu11==11.*"),
        ("libnvrtc.so.11.2", "nvidia-cuda-nvrtc-cu11==11.*"),
        ("libcufft.so.10", "nvidia-cufft-cu11==10.*"),
        ("libcupti.so.11.7", "nvidia-cuda-cupti-cu11==11.7.*"),
    ],
)
def test_cuda_11_has_wheels(m, name, wheel):
    m.extension("app/_C.so", name)
    assert f"'{wheel}'" in m.doctor()["findings"][0]["fix"]


def test_a_name_that_serves_every_major_gets_the_major_of_the_other_wheels(m):
    m.wheel("app-cuda12x", "1.0", "app", {f"_C{TAG}": so("_C", ["libcurand.so.10"])})
    fix = m.doctor()["findings"][0]["fix"]
    assert "nvidia-curand-cu12" in fix and f"/{SP}/nvidia/curand/lib" in fix


def test_a_requirement_on_that_library_counts_for_more_than_the_other_wheels(m):
    m.wheel("other-cu12", "1.0", "other", {"__init__.py": ""})
    m.wheel("app", "1.0", "app", {f"_C{TAG}": so("_C", ["libnccl.so.2"])}, ["nvidia-nccl-cu13"])
    assert "nvidia-nccl-cu13" in m.doctor()["findings"][0]["fix"]


@pytest.mark.parametrize(("parts", "is_mixed"), [("9.5.1", False), ("9.0.0", True)])
def test_a_renamed_front_of_cudnn_works_with_newer_parts(m, parts, is_mixed):
    front = "libcudnn-74a4c495.so.9.1.0"
    m.so(f"{SP}/app.libs/{front}", opens=["libcudnn_ops.so.9", "libcudnn_graph.so.9"])
    m.extension("app/_C.so", front, rpath="$ORIGIN/../app.libs")
    m.folder("usr/lib", cudnn(parts), parts)
    assert ("cudnn-mixed-versions" in codes(m.doctor())) == is_mixed


def test_cuda_10s_nvrtc_needs_no_builtins_with_a_version(m):
    m.so(f"{SYS}/libnvrtc.so.10.2.89", opens=["libnvrtc-builtins.so"], strings=["x" * (2 << 20)])
    m.link(f"{SYS}/libnvrtc.so.10.2", "libnvrtc.so.10.2.89")
    m.extension("app/_C.so", "libnvrtc.so.10.2")
    assert "nvrtc-builtins-missing" not in codes(m.doctor())


def test_a_library_that_is_opened_only_by_its_plain_name(m):
    core = so(
        "core", imports=["dlopen"], strings=["cuInit", "cudnnCreate"], gpu_code=fatbin("sm_90")
    )
    m.wheel("app", "1.0", "app", {f"_C{TAG}": core})
    m.folder(SYS, plain("libcudnn.so.8"))
    report = m.doctor()
    assert report["verdict"] == "unknown" and codes(report) == ["unversioned-name-missing"]
    m.link(f"{SYS}/libcudnn.so", "libcudnn.so.8")
    assert "unversioned-name-missing" not in codes(m.doctor())


def conda(m, name, files, depends=()):
    for path, data in files.items():
        m.put(f"venv/{path}", data)
    record = {"depends": depends, "files": list(files)}
    m.put(f"venv/conda-meta/{name}-1.0-h0_0.json", json.dumps(record))


@pytest.mark.parametrize(
    ("depends", "verdict"),
    [(["libcufft >=11"], "not-ready"), (["cudatoolkit 11.*"], "not-ready"), ([], "unknown")],
)
def test_the_plugins_of_a_conda_package_count_if_it_depends_on_cuda(m, depends, verdict):
    m.put(f"{SP}/app.py")
    conda(m, "sim", {"lib/plugins/libSimCUDA.so": so("libSimCUDA.so", ["libcufft.so.10"])}, depends)
    report = m.doctor()
    assert report["verdict"] == verdict
    for finding in report["findings"]:
        assert "cudatoolkit cuda-version=11" in finding["fix"]


def test_a_variable_that_leads_away_from_the_plugins(m):
    m.folder(SYS, plain("libcufft.so.11"))
    plugin = so("libSimCUDA.so", ["libcufft.so.11"])
    conda(m, "sim", {"lib/plugins/libSimCUDA.so": plugin}, ["libcufft"])
    m.env["SIM_PLUGIN_DIR"] = "/base/lib/plugins"
    assert m.doctor()["findings"][0]["fix"] == "export SIM_PLUGIN_DIR=/venv/lib/plugins"
    m.env["SIM_PLUGIN_DIR"] = "/venv/lib/plugins/"
    assert m.doctor()["verdict"] == "ready"


@pytest.mark.parametrize(
    ("installer", "word"), [("conda", "'pytorch=*=*cuda*'"), ("pip", "-m pip")]
)
def test_a_cpu_build_is_replaced_by_the_installer_that_owns_it(m, installer, word):
    m.wheel("torch", "2.8.0", "torch", {"lib/libtorch.so": so("libtorch.so")})
    m.put(f"{SP}/torch-2.8.0.dist-info/INSTALLER", installer + "\n")
    path = f"{SP}/torch/lib/libtorch.so".removeprefix("venv/")
    conda(m, "pytorch", {path: so("libtorch.so")})
    assert word in m.doctor()["findings"][0]["fix"]


def test_an_empty_link_to_the_driver_beside_the_real_one(m):
    m.remove(f"{SYS}/libcuda.so.1")
    m.put(f"{SYS}/libcuda.so.1")
    m.extension("app/_C.so", "libcuda.so.1")
    assert m.doctor()["findings"][0]["fix"].startswith("sudo ln -sf libcuda.so.5")
