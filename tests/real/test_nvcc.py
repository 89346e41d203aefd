"""A toolkit on the machine cannot make these pass: each checks the paths of what was used."""

import os
import re

import pytest

SOURCE = """
#include <cuda_fp16.h>
#include <cuda/std/array>
#include <cstdio>

__global__ void twice(int* value) { *value *= int(__half2float(__float2half(2))); }

int main() {
  std::printf("runtime %d\\n", CUDART_VERSION);
  int* value = nullptr;
  if (cudaMallocManaged(&value, sizeof *value) != cudaSuccess) return 0;
  *value = 21;
  twice<<<1, 1>>>(value);
  cudaDeviceSynchronize();
  std::printf("computed %d\\n", *value);
}
"""

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.22)
project(twice LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(twice twice.cu)
target_link_libraries(twice PRIVATE CUDA::cudart_static)
target_link_options(twice PRIVATE LINKER:--trace)
"""


@pytest.fixture
def project(user):
    user.run("add", "nvcc", "--cuda", "13.0")
    (user.project / "twice.cu").write_text(SOURCE)
    (user.project / "CMakeLists.txt").write_text(CMAKE_LISTS)
    return user


def check_paths(user, text, pattern, expected):
    """Every file that matches lies in the prefix, and the expected ones are among them."""
    paths = {os.path.realpath(path) for path in re.findall(rf"/[^\s:()]*/(?:{pattern})", text)}
    assert all(path.startswith(f"{user.prefix}/") for path in paths), paths
    assert {os.path.basename(path) for path in paths} >= set(expected.split())


def check_build(user, program, dependencies, trace):
    check_paths(
        user,
        dependencies,
        r"cuda\w*\.h|crt/\w+\.h|nv/target",
        "cuda_runtime.h host_config.h target",
    )
    check_paths(user, trace, r"libcu\w+\.a", "libcudart_static.a libcudadevrt.a")
    assert user.run("run", "--", program).stdout.startswith("runtime 13000\n")


def test_nvcc_compiles_and_links_by_hand(project):
    options = ["-v", "-MD", "-MF", "twice.d", "-Xlinker", "--trace"]
    built = project.run("run", "--", "nvcc", "twice.cu", "-o", "twice", *options)
    assert f"_HERE_={project.prefix}/bin\n" in built.stderr
    assert f"CICC_PATH={project.prefix}/bin/../nvvm/bin\n" in built.stderr
    check_build(project, "./twice", (project.project / "twice.d").read_text(), built.stdout)


def test_nvcc_compiles_and_links_through_cmake(project):
    project.run("run", "--", "cmake", "-S.", "-Bbuild", "-DCMAKE_CUDA_ARCHITECTURES=90")
    built = project.run("run", "--", "cmake", "--build", "build")
    cache = (project.project / "build/CMakeCache.txt").read_text()
    assert f"CMAKE_CUDA_COMPILER:FILEPATH={project.prefix}/bin/nvcc\n" in cache
    (dependencies,) = project.project.glob("build/CMakeFiles/twice.dir/*.cu.o.d")
    check_build(project, "build/twice", dependencies.read_text(), built.stdout)


@pytest.mark.gpu
def test_what_nvcc_built_runs_on_the_gpu(project):
    project.run("run", "--", "nvcc", "twice.cu", "-o", "twice", "-arch=all-major")
    driver = os.environ.get("LD_LIBRARY_PATH")
    said = project.run("run", "--", "./twice", LD_LIBRARY_PATH=driver).stdout
    if "computed" not in said:
        pytest.skip("needs a GPU with a driver for CUDA 13")
    assert "computed 42" in said
