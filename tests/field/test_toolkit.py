"""Real builds against a prefix alone. The recipes are read from the docs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import NEWEST
from support.environments import Sandbox
from support.host import HIDE_CUDA
from support.programs import from_conda
from support.toolkits import cuda_12_mirror
from support.user import ROOT

PAGE = (ROOT / "docs/building.md").read_text()
FILES = dict(re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.S | re.M))
OF_THE_MACHINE = ("CUDA", "LD_", "LIBRARY_PATH", "CPATH", "PKG_CONFIG", "VIRTUAL_ENV")


def blocks(page, heading):
    """The code of one section, by language."""
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", page, re.S | re.M)[1]
    found = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", section, re.S):
        found.setdefault(language, []).append(code)
    return found


class Builder(Sandbox):
    def __init__(self, top):
        super().__init__(top, newest=NEWEST)
        self.work, self.path = top / "work", []
        self.work.mkdir()
        for name, text in FILES.items():
            (self.work / name).write_text(text)

    def sh(self, script):
        env = {k: v for k, v in self.online_env.items() if not k.startswith(OF_THE_MACHINE)}
        env["PATH"] = ":".join([*map(str, self.path), env["PATH"]])
        env["CURIG_REDIST_URL"] = str(cuda_12_mirror())
        hidden = ["unshare", "-m" if os.geteuid() == 0 else "-Urm", "sh", "-ec"]
        result = subprocess.run(
            [*hidden, f"exec 2>&1; {HIDE_CUDA}{script}"],
            env=env,
            cwd=self.work,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert result.returncode == 0, result.stdout[-6000:]
        return result.stdout

    def recipe(self, heading):
        (script,) = blocks(PAGE, heading)["sh"]
        return self.sh(script)

    def check_program(self, path):
        """It starts on a real driver library, which finds no GPU, and not on the stub."""
        self.add_driver()
        (self.work / ".curig").chmod(0o755)
        libraries = f"{self.work}/.curig/lib:{self.top}/driver"
        said = self.run(self.work / path, LD_LIBRARY_PATH=libraries, CUDA_VISIBLE_DEVICES=-1).stdout
        assert re.fullmatch(r"cuBLAS 13, and cuInit gives (?!34)\d+\n", said)


@pytest.fixture
def builder():
    with tempfile.TemporaryDirectory() as folder:
        yield Builder(Path(folder))


def test_each_recipe_has_a_test():
    source = Path(__file__).read_text()
    for heading in re.findall(r"^##+ (.*)", PAGE, re.M):
        assert "sh" not in blocks(PAGE, heading) or f'recipe("{heading}")' in source


@pytest.mark.parametrize("program", ["app", "app2"])
def test_by_hand_and_with_pkg_config(builder, program):
    builder.recipe("By hand, or with pkg-config")
    builder.check_program(program)


def test_a_library_that_links_the_driver(builder):
    builder.recipe("A library that links the driver")
    assert "[libstart.so]" in builder.sh("readelf -d app").replace("./", "")
    assert "[libcuda.so.1]" in builder.sh("readelf -d libstart.so")


def test_cmake(builder):
    builder.recipe("CMake")
    builder.check_program("build/app")
    run_path = re.search(r"R(?:UN)?PATH.*", builder.sh("readelf -d build/app"))[0]
    assert "/.curig/" in run_path and "stubs" not in run_path


@pytest.mark.parametrize("meson", ["meson=1.8.4", "meson"])
def test_meson(builder, meson):
    (builder.top / "meson").symlink_to(from_conda(meson) / "bin/meson")
    builder.recipe("Meson")
    builder.check_program("build/app")


def test_clang(builder):
    builder.path.append(from_conda("clangxx", "clang-tools") / "bin")
    builder.recipe("clang")
    assert ".nv_fatbin" in builder.sh("curig run ./app && readelf -S app")


def test_a_matrix(builder):
    said = builder.recipe("Several releases in one lock")
    assert re.findall(r"^1\d\.\d$", said, re.M) == ["13.0", "12.9"]


@pytest.mark.parametrize(("torch", "release"), [("2.11.0", "13.0"), ("2.8.0", "12.8")])
def test_a_torch_extension(builder, torch, release):
    builder.venv("env", f"torch=={torch}", "pip", "setuptools", "wheel", "numpy")
    builder.path.append(builder.top / "env/bin")
    said = builder.recipe("An extension for the torch that you have")
    assert said.splitlines()[-1] == "twice.twice" and "warning:" not in said
    assert f"release {release}," in builder.sh("curig run --with toolkit --offline nvcc --version")
    cublas = builder.sh("curig run --with toolkit sh -c 'realpath $CUDA_HOME/lib/libcublas.so'")
    assert cublas.startswith(f"{builder.top}/env/")


@pytest.mark.parametrize("release", ["13.0", "12.8"])
def test_nvcc_links_the_driver_and_nvml(builder, release):
    (builder.work / "all.cu").write_text(
        "#include <cuda.h>\n#include <nvml.h>\n#include <thrust/complex.h>\n"
        "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cuInit(0) + nvmlInit(); }"
    )
    builder.sh(f"curig add nvcc nvml_dev --cuda {release}")
    builder.sh("curig run nvcc all.cu -lcuda -lnvidia-ml --default-stream per-thread")
    needed = builder.sh("readelf -d a.out")
    assert "[libcuda.so.1]" in needed and "[libnvidia-ml.so.1]" in needed


def test_the_stubs_have_all_that_the_real_ones_have_of_the_headers(builder):
    builder.sh("curig add cudart nvml_dev --cuda 12.9.1 && curig sync")
    prefix = builder.work / ".curig"
    headers = "".join(path.read_text("latin-1") for path in prefix.glob("include/[cn][uv]*.h"))
    named = set(re.findall(r"\w+", headers))
    for package, name in [("cuda-driver-dev", "libcuda"), ("cuda-nvml-dev", "libnvidia-ml")]:
        real = next(from_conda(f"{package}=12.9.79").glob(f"targets/*/lib/stubs/{name}.so"))
        theirs, ours = (
            set(builder.sh(f"nm -Dj --defined-only {path}").split())
            for path in (real, prefix / f"lib/stubs/{name}.so")
        )
        assert len(ours) > 300 and (theirs & named) - ours == set()
        forms = {name for name in theirs if re.search("_pt(ds|sz)$", name)}
        assert {name for name in forms - ours if f"({name[:-5]})" in headers} == set()


HEADERS = {
    "cublas": "cublas_v2.h cublasLt.h",
    "cudart": "cuda_runtime.h cuda_fp16.h cuda_bf16.h cuda_fp8.h cudaProfilerTypedefs.h",
    "cudnn": "cudnn.h",
    "cudss": "cudss.h",
    "cufft": "cufft.h cufftXt.h",
    "cufile": "cufile.h",
    "cupti": "cupti.h",
    "curand": "curand.h curand_kernel.h",
    "cusolver": "cusolverDn.h cusolverSp.h",
    "cusolvermp": "cusolverMp.h",
    "cusparse": "cusparse.h",
    "cusparselt": "cusparseLt.h",
    "cutensor": "cutensor.h",
    "cccl": "thrust/complex.h",
    "nccl": "nccl.h",
    "npp": "npp.h",
    "nvfatbin": "nvFatbin.h",
    "nvjitlink": "nvJitLink.h",
    "nvjpeg": "nvjpeg.h",
    "nvjpeg2k": "nvjpeg2k.h",
    "nvml_dev": "nvml.h",
    "nvrtc": "nvrtc.h",
    "nvshmem": "nvshmem.h",
    "nvtx": "nvtx3/nvToolsExtCudaRt.h",
    "profiler_api": "cuda_profiler_api.h",
}


@pytest.mark.parametrize("release", ["13.0", "12.8"])
@pytest.mark.parametrize("package", HEADERS)
def test_headers_compile_with_nothing_more_added(builder, package, release):
    includes = "".join(f"#include <{name}>\n" for name in HEADERS[package].split())
    (builder.work / "all.cc").write_text(includes)
    builder.sh(f"curig add {package} --cuda {release} && curig run c++ -fsyntax-only all.cc")


def test_the_cmake_files_of_cccl_find_its_headers(builder):
    (builder.work / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nfind_package(CCCL REQUIRED)"
    )
    builder.sh("curig add cccl --cuda 13.5 && curig run cmake -B build")
    assert "/.curig/" in builder.sh("grep -i ^CCCL_DIR build/CMakeCache.txt")


@pytest.mark.parametrize("way", ["export", "sync"])
def test_the_cmake_recipes_for_shipping(builder, way):
    code = blocks((ROOT / "docs/shipping.md").read_text(), "CMake")
    exported, synced = code["cmake"]
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(app C CXX)"]
    lines += ["add_executable(app main.c)", exported if way == "export" else synced]
    if way == "sync":
        lines.append("target_link_libraries(app PRIVATE curig::cublas)")
    (builder.work / "CMakeLists.txt").write_text("\n".join(lines))
    (builder.work / "main.c").write_text(FILES["app.c"].replace("cuInit(0)", "0"))
    builder.sh(f"cp {ROOT}/cmake/CurigSync.cmake . && curig add cublas --cuda 13.0")
    builder.sh(code["sh"][0] if way == "export" else "curig add nvcc && cmake -B build")
    assert "cuBLAS 13" in builder.sh("cmake --build build && build/app")
