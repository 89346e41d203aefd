"""One NVRTC program, shipped each way. It prints where its libraries came from."""

import shutil
import subprocess

import pytest

from support.bazel import Bazel
from support.roots import add_glibc, base_image, run_inside, unpack_image
from support.user import CURIG, ROOT

LISTING = """
#include <link.h>
#include <stdio.h>
#include <string.h>

static int show(struct dl_phdr_info *info, size_t size, void *unused) {
  if (strstr(info->dlpi_name, "libnvrtc") || strstr(info->dlpi_name, "libcudnn"))
    puts(info->dlpi_name);
  return 0;
}
"""
NVRTC = f"""#define _GNU_SOURCE
#include <nvrtc.h>
{LISTING}
int main(void) {{
  nvrtcProgram program;
  nvrtcCreateProgram(&program, "__global__ void twice(int *x) {{ *x *= 2; }}", "k.cu", 0, 0, 0);
  return nvrtcCompileProgram(program, 0, 0) + dl_iterate_phdr(show, 0);
}}"""
CUDNN = f"""#define _GNU_SOURCE
{LISTING}
size_t cudnnGetVersion(void);
int cudnnOpsVersionCheck(void), cudnnCnnVersionCheck(void), cudnnAdvVersionCheck(void);
int main(void) {{
  const int failed = cudnnOpsVersionCheck() + cudnnCnnVersionCheck() + cudnnAdvVersionCheck();
  return failed + (cudnnGetVersion() != 91900) + dl_iterate_phdr(show, 0);
}}"""


@pytest.fixture
def project(user):
    user.run("add", "nvrtc", "--cuda", "13.0")
    (user.project / "main.c").write_text(NVRTC)
    return user


def compiled(user, source, library):
    (user.project / "main.c").write_text(source)
    user.run(
        "run", "--", "cc", "main.c", "-o", "app", "-I.curig/include", "-L.curig/lib", f"-l{library}"
    )
    return user.project / "app"


def is_from(output, folder, count=2):
    paths = output.splitlines()
    return len(paths) == count and all(path.startswith(str(folder)) for path in paths)


def test_bazel(project, site):
    project.run("export", "bazel", "-o", "cuda")
    (artifact,) = project.lock["artifact"]
    stored = project.env["CURIG_CACHE"] / "v1/entries" / artifact["sha256"] / "archive"
    site.files[f"/cas/{artifact['sha256']}"] = stored.read_bytes()
    build = 'cc_binary(name = "app", srcs = ["main.c"], deps = ["@cuda//:nvrtc"])'
    bazel = Bazel(project, f'cuda.mirror(url = "{site.url}/cas/{{sha256}}")', build)
    assert is_from(bazel.run("run", "//:app").stdout, bazel.output) and len(site.gets("/cas/")) == 1


@pytest.mark.parametrize("way", ["export", "module", "FindCUDAToolkit"])
def test_cmake(project, way):
    find, target = "find_package(curig CONFIG REQUIRED)", "curig::nvrtc"
    if way == "FindCUDAToolkit":
        project.run("add", "nvcc")
        find += "\nfind_package(CUDAToolkit REQUIRED)\nadd_link_options(LINKER:--disable-new-dtags)"
        target = "CUDA::nvrtc"
    if way == "module":
        find = f"include({ROOT}/cmake/CurigSync.cmake)\ncurig_sync()"
    else:
        project.run("export", "cmake", "-o", "out")
    lists = f"cmake_minimum_required(VERSION 3.22)\nproject(app C CXX)\n{find}\n"
    lists += f"add_executable(app main.c)\ntarget_link_libraries(app PRIVATE {target})"
    (project.project / "CMakeLists.txt").write_text(lists)
    options = [f"-Dcurig_DIR={project.project}/out", f"-DCURIG_COMMAND={CURIG}"]
    for step in (["-S.", "-Bb", *options], ["--build", "b"]):
        subprocess.run(["cmake", *step], cwd=project.project, env=project.env, check=True)
    assert is_from(
        subprocess.check_output([project.project / "b/app"], env={}, text=True), project.project
    )


@pytest.mark.parametrize(
    ("source", "library", "count"),
    [(NVRTC, "nvrtc", 2), (CUDNN, "cudnn", 5)],
    ids=["nvrtc", "cudnn"],
)
def test_a_bundle_runs_in_an_empty_root(project, source, library, count):
    project.run("add", "cudnn@9.19.0.56" if library == "cudnn" else "nvrtc")
    result = project.run("bundle", compiled(project, source, library), "-o", "dist")
    assert "warning" not in result.stderr
    root = add_glibc(project.home / "root")
    shutil.move(project.project / "dist", root / "moved")
    assert is_from(run_inside(root, "/moved/bin/app"), "/moved/lib/", count)


def test_an_image(project):
    files = add_glibc(project.home / "files")
    shutil.copy(compiled(project, NVRTC, "nvrtc"), files)
    for name in ("libstdc++.so.6", "libgcc_s.so.1"):
        path = subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
        shutil.copy(path, next(files.glob("lib/*-gnu")))
    project.run(
        "export", "oci", "-o", "image.tar", "--base", base_image(project.home / "base", files)
    )
    root, env = unpack_image(project.project / "image.tar", project.home / "unpacked")
    assert is_from(run_inside(root, "/app", env=env), "/opt/curig/cuda/lib/")
