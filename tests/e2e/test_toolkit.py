"""A prefix as a toolkit: headers, stubs, a compiler, and the one that suits an environment."""

import ctypes
import json
import os
import shutil
import subprocess

import pytest

from support.archives import Program, wheel
from support.nvidia import CPUS, HERE, TOOLKIT, version_in
from support.venvs import new_venv

# Declared as in the real cuda.h and crt/host_config.h.
CUDA_H = b"""#define CUDAAPI
#define cuMemAlloc                          cuMemAlloc_v2
typedef int CUresult;
CUresult CUDAAPI cuInit(unsigned int Flags);
CUresult CUDAAPI cuMemAlloc(void **dptr, unsigned long bytesize);
"""
HOST_CONFIG = b"#if __GNUC__ > 4\n#error -- unsupported GNU version!\n#endif\n"
NVCC = Program(b"#!/bin/sh\necho the nvcc of the prefix\n")
PARTS = {
    "cudart": (
        "nvidia-cuda-runtime",
        {"include/cuda.h": CUDA_H, "lib/libcudart.so.13": b"cudart"},
    ),
    "cccl": ("nvidia-cuda-cccl", {"include/cccl/thrust/complex.h": b"// thrust"}),
    "crt": ("nvidia-cuda-crt", {"include/crt/host_config.h": HOST_CONFIG}),
    "nvcc": ("nvidia-cuda-nvcc", {"bin/nvcc": NVCC}),
    "cublas": ("nvidia-cublas", {"include/cublas.h": b"// h", "lib/libcublas.so.13": b"cublas"}),
}


@pytest.fixture
def whole(user, index):
    """Releases 13.1.0 and 13.2.0, which have a compiler and its headers."""
    for release in ("13.1.0", "13.2.0"):
        lines = []
        for name, (project, files) in PARTS.items():
            inside = {f"nvidia/cu13/{path}": data for path, data in files.items()}
            tag = f"manylinux_2_27_{CPUS[HERE]}"
            index.add(project, *wheel(project, version_in(release), inside, tag))
            pin = f"{project}=={version_in(release)}.*"
            lines += [f"Provides-Extra: {name}", f"Requires-Dist: {pin}; extra == '{name}'"]
        index.add("cuda-toolkit", *wheel("cuda-toolkit", release, {}, "any", lines))
    return user


def test_headers_bring_what_they_include_but_not_to_a_runtime(whole):
    whole.run("add", "cublas", "--cuda", "13.1")
    whole.run("sync")
    assert {"include/cuda.h", "include/crt/host_config.h"} < whole.files
    whole.run("sync", "--only", "runtime")
    assert {path for path in whole.files if not path.startswith("licenses/")} == {
        "lib/libcublas.so",
        "lib/libcublas.so.13",
    }


@pytest.mark.parametrize(
    ("entry", "brings"),
    [
        ("deps = false", False),
        ('files = ["lib"]', False),
        ('files = ["include/cublas.h"]', False),
        ('files = ["include"]', True),
        ('files = ["include/*.h"]', True),
    ],
)
def test_a_slice_brings_headers_only_if_it_takes_them_broadly(whole, entry, brings):
    whole.write(f"cublas = {{ {entry} }}", 'cuda = "13.1"')
    whole.run("lock")
    assert ("cudart" in whole.versions) == brings


def test_a_lock_without_headers_stays_fresh_until_it_changes(whole):
    whole.write('cublas = { files = ["lib"] }', 'cuda = "13.1"')
    whole.run("lock")
    whole.write('cublas = "*"', 'cuda = "13.1"')
    whole.run("lock", "--check")
    whole.run("sync")
    assert set(whole.versions) == {"cublas"}
    whole.run("lock", "--upgrade")
    assert set(whole.versions) == {"cublas", "cudart", "cccl", "crt"}


@pytest.mark.parametrize(("cudnn", "keeps"), [("9.23.0.1", False), ("9.24.0.1", True)])
def test_a_runtime_keeps_the_headers_that_cudnn_reads(whole, index, cudnn, keeps):
    index.add_cudnn(cudnn)
    whole.run("add", "cudnn", "--cuda", "13.1")
    whole.run("sync", "--only", "runtime")
    assert ("include/cuda.h" in whole.files) == keeps
    assert "include/cudnn.h" not in whole.files


def test_a_program_links_against_the_stub_which_is_on_no_load_path(whole):
    whole.run("add", "cudart", "--cuda", "13.1")
    (whole.project / "a.c").write_text(
        "#include <cuda.h>\nint main(void) { return cuInit(0) + cuMemAlloc(0, 0); }"
    )
    whole.run("run", "--", "cc", "a.c", "-lcuda")
    dynamic = subprocess.check_output(["readelf", "-d", whole.project / "a.out"], text=True)
    assert "[libcuda.so.1]" in dynamic and "stubs" not in dynamic
    assert "stubs" not in whole.json("env")["env"]["LD_LIBRARY_PATH"]
    assert not list(whole.prefix.rglob("libcuda.so.1"))
    assert ctypes.CDLL(whole.prefix / "lib/stubs/libcuda.so").cuInit(0) == 34


def test_build_systems_find_their_files(whole):
    whole.run("add", "cublas", "--cuda", "13.1")
    flags = whole.run("run", "--", "pkg-config", "--libs", "cublas-13.1", "cuda").stdout.split()
    assert [flag for flag in flags if flag.startswith("-l")] == ["-lcublas", "-lcuda"]
    assert json.loads((whole.prefix / "version.json").read_text())["cuda"]["version"] == "13.1.0"
    assert (whole.prefix / f"targets/{HERE[6:]}-linux/include/cublas.h").is_file()


def test_env_piles_nothing_up_and_can_be_undone(whole):
    whole.run("add", "nvcc", "--cuda", "13.1")
    for target in ("one", "two"):
        whole.run("sync", "--target", target)
    script = """show() { env | sort; echo =====; }
        show; eval "$("$0" env --target two)"; show
        eval "$("$0" env --target one)"; eval "$("$0" env --target two)"; show
        eval "$("$0" env --undo)"; show"""
    env = whole.env | {"CUDA_HOME": "/mine", "CPATH": "/my/include", "XLA_FLAGS": "--a=1"}
    said = subprocess.check_output(
        ["sh", "-ec", script, whole.program], env=env, cwd=whole.project, text=True
    )
    before, once, again, after, _ = said.split("=====\n")
    assert f"CUDACXX={whole.project}/two/bin/nvcc" in once
    assert (again, after) == (once, before)


def test_a_host_compiler_that_is_too_new_is_named(whole):
    command = ("run", "--with", "toolkit", "--cuda", "13.1", "--", "nvcc")
    result = whole.run(*command)
    assert result.stdout == "the nvcc of the prefix\n"
    assert "too new for this nvcc" in result.stderr and "GCC 4 at most" in result.stderr
    allowed = whole.run(*command, NVCC_APPEND_FLAGS="-allow-unsupported-compiler")
    assert "too new" not in allowed.stderr


def test_the_toolkit_follows_the_environment_and_borrows_its_wheels(whole, site):
    packages = new_venv(whole.home / "venv")
    for name in ("cudart", "cublas"):
        project, files = PARTS[name]
        info = packages / f"{project.replace('-', '_')}-13.1.80.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project}\nVersion: 13.1.80\n")
        (info / "RECORD").write_text("".join(f"nvidia/cu13/{path},,\n" for path in files))
        for path, data in files.items():
            (packages / "nvidia/cu13" / path).parent.mkdir(parents=True, exist_ok=True)
            (packages / "nvidia/cu13" / path).write_bytes(data)
    command = ("run", "--with", "toolkit", "--", "printenv", "CUDA_HOME")
    home = whole.run(*command, VIRTUAL_ENV=whole.home / "venv").stdout.strip()
    assert os.path.samefile(
        f"{home}/lib/libcublas.so", packages / "nvidia/cu13/lib/libcublas.so.13"
    )
    assert os.path.exists(f"{home}/lib/stubs/libcuda.so")
    stored = [entry["file"] for entry in whole.json("cache", "list")["entries"]]
    assert any(name.startswith("nvidia_cuda_nvcc-13.1.80") for name in stored)
    assert not any("cublas" in name or "runtime" in name for name in stored)
    again = whole.run(*command, VIRTUAL_ENV=whole.home / "venv", CURIG_OFFLINE=1)
    assert again.stdout.strip() == home


@pytest.fixture
def twelve(user, index, redist):
    """As with 12.9, the newest release has wheels alone."""
    parts = TOOLKIT | {"nvcc": ("nvidia-cuda-nvcc", "cuda_nvcc", "libnvvm")}
    for release in ("12.9.0", "12.9.1"):
        index.add_release(release, parts)
    files = {"bin/nvcc": NVCC, "include/crt/host_defines.h": b"// h"}
    redist.add_release(
        "12.9.0", redist.package("cuda", "cuda_nvcc", "12.9.41", "libnvvm", more=files)
    )
    return user


def test_before_13_nvcc_comes_from_the_source_and_the_release_that_have_one(twelve):
    twelve.run("add", "cublas", "--cuda", "12.9")
    assert twelve.lock["cuda"] == "12.9.1"
    assert "Moving from CUDA 12.9.1 to 12.9.0" in twelve.run("add", "nvcc").stderr
    sources = {a["name"]: a["source"] for a in twelve.lock["artifact"]}
    assert [sources[name] for name in ("nvcc", "cudart", "cublas")] == ["redist", "redist", "wheel"]
    assert twelve.run("run", "nvcc").stdout == "the nvcc of the prefix\n"


def test_a_missing_compiler_is_never_passed_over_in_silence(twelve):
    nowhere = {"CURIG_REDIST_URL": twelve.home}
    assert "no compiler" in twelve.fails(2, "add", "toolkit", "--cuda", "12.9", **nowhere)
    assert "no compiler" in twelve.run("add", "nvcc", "--cuda", "12.9", **nowhere).stderr
    (twelve.home / "nvcc").write_text("#!/bin/sh\n")
    (twelve.home / "nvcc").chmod(0o755)
    said = twelve.run("run", "nvcc", PATH=f"{twelve.home}:/usr/bin:/bin", **nowhere).stderr
    assert "warning" in said and f"{twelve.home}/nvcc" in said
    shutil.copy2(twelve.home / "nvcc", twelve.home / "cmake")
    for option, is_warned in (("-B", True), ("--build", False)):
        done = twelve.run(
            "run", "--", "cmake", option, "b", PATH=f"{twelve.home}:/usr/bin:/bin", **nowhere
        )
        assert ("CUDAToolkit" in done.stderr) == is_warned
