"""A toolkit on the machine cannot make these pass: each checks the paths of what was used."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest

from support.archives import Link, sha256, tar
from support.nvidia import ELSEWHERE, HERE
from support.user import ROOT

REPORT = """
import ctypes, json, re

def numbers(library, function):
    values = [ctypes.c_int() for _ in range(3)]
    for which, value in enumerate(values):
        assert getattr(ctypes.CDLL(library), function)(which, ctypes.byref(value)) == 0
    return ".".join(str(value.value) for value in values)

versions = {
    "cublas": numbers("libcublas.so.MAJOR", "cublasGetProperty"),
    "cudnn": numbers("libcudnn.so.9", "cudnnGetProperty"),
}
for part in ("Ops", "Cnn", "Adv"):
    assert getattr(ctypes.CDLL("libcudnn.so.9"), f"cudnn{part}VersionCheck")() == 0
mapped = re.findall(r"/\\S*/lib(?:cublas|cudnn|nvrtc)\\S*", open("/proc/self/maps").read())
print(json.dumps({"versions": versions, "mapped": sorted(set(mapped))}))
"""


def build_example(user, cuda):
    user.run("add", "nvrtc", "nvjitlink", "--cuda", cuda)
    user.run("sync")
    options = ["-isystem", ".curig/include", "-L.curig/lib", "-lnvrtc", "-lnvJitLink", "-ldl"]
    user.run("run", "--", "c++", ROOT / "examples/nvrtc/saxpy.cc", "-o", "saxpy", *options)


def loaded(output):
    return set(re.findall(r"^loaded (.*)", output, re.M))


@pytest.mark.parametrize("cuda", ["12.8", "13.0"])
def test_the_example_compiles_and_links_a_kernel_from_the_prefix(user, cuda):
    build_example(user, cuda)
    said = user.run("run", "--", "./saxpy").stdout
    major = cuda.split(".")[0]
    names = [f"libnvrtc.so.{major}", f"libnvJitLink.so.{major}", f"libnvrtc-builtins.so.{cuda}"]
    assert loaded(said) == {f"{user.prefix}/lib/{name}" for name in names}
    assert f"NVRTC {cuda} compiled" in said and "nvJitLink linked" in said

    # Without its builtins the prefix must fail, whatever else is installed.
    user.write(f'nvjitlink = "*"\nnvrtc = {{ files = ["lib/{names[0]}"] }}', f'cuda = "{cuda}"')
    said = user.run("run", "--", "./saxpy", code=1).stderr
    assert "is not from the prefix" in said or "BUILTIN_OPERATION_FAILURE" in said


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["12.8", "13.0"])
def test_the_kernel_runs_on_the_gpu(user, cuda):
    build_example(user, cuda)
    said = user.run(
        "run", "--", "./saxpy", LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH")
    ).stdout
    if "was not launched" in said:
        pytest.skip(f"needs a GPU with a driver for CUDA {cuda}")
    assert "The GPU computed all 1000 results correctly" in said


@pytest.mark.parametrize(("cuda", "cudnn"), [("11.8", "9.5"), ("12.8", "9.10"), ("13.0", "9.19")])
def test_cublas_and_cudnn_report_the_locked_versions(user, cuda, cudnn):
    user.run("add", f"cudnn@{cudnn}", "--cuda", cuda)
    script = REPORT.replace("MAJOR", cuda.split(".")[0])
    report = json.loads(user.run("run", "--", sys.executable, "-c", script).stdout)
    assert report["versions"] == {
        name: ".".join(user.versions[name].split(".")[:3]) for name in ("cublas", "cudnn")
    }
    assert len(report["mapped"]) >= 7
    assert {path.rsplit("/", 1)[0] for path in report["mapped"]} == {f"{user.prefix}/lib"}


def test_real_wheels_for_another_platform(user):
    user.run("add", "cudart", "--cuda", "13.0", "--platform", ELSEWHERE)
    user.run("sync", "--platform", ELSEWHERE)
    header = subprocess.check_output(["readelf", "-h", user.prefix / "lib/libcudart.so"], text=True)
    assert ("AArch64" if ELSEWHERE == "linux-sbsa" else "X86-64") in header


def test_the_newest_release_on_the_index_locks(user):
    user.run("add", "cudart", "--cuda", "13")
    assert user.lock["cuda"] > "13.1"
    assert user.versions["cudart"].split(".")[:2] == user.lock["cuda"].split(".")[:2]


def test_real_libraries_work_from_a_redist_archive_and_when_patched(user):
    """NVIDIA's archives cannot be had everywhere, so this repacks the wheel in their layout."""
    build_example(user, "13.0")
    (artifact,) = (a for a in user.lock["artifact"] if a["name"] == "nvrtc")
    version, top = artifact["version"], "cuda_nvrtc-archive"
    wheel = user.env["CURIG_CACHE"] / "v1/entries" / artifact["sha256"] / "archive"
    files = {}
    with zipfile.ZipFile(wheel) as archive:
        for soname in ("libnvrtc.so.13", "libnvrtc-builtins.so.13.0"):
            real = f"{soname.split('.so')[0]}.so.{version}"
            files[f"{top}/lib/{soname}"] = Link(real)
            files[f"{top}/lib/{real}"] = archive.read(f"nvidia/cu13/lib/{soname}")
    data = tar(files)
    site = user.home / "cuda/redist"
    site.mkdir(parents=True)
    (site / f"{top}.tar.xz").write_bytes(data)
    entry = {"version": version, HERE: {"relative_path": f"{top}.tar.xz", "sha256": sha256(data)}}
    (site / f"redistrib_{user.lock['cuda']}.json").write_text(json.dumps({"cuda_nvrtc": entry}))
    patch = 'patch = { files = ["lib/libnvrtc.so.13"], runpath = "$ORIGIN" }'
    user.write(f'nvjitlink = "*"\nnvrtc = {{ source = "redist", {patch} }}')
    assert len(loaded(user.run("run", "--", "./saxpy").stdout)) == 3

    # With its run path, NVRTC finds its builtins with no LD_LIBRARY_PATH at all.
    preload = f"{user.prefix}/lib/libnvrtc.so.13:{user.prefix}/lib/libnvJitLink.so.13"
    env = {"CUDA_HOME": user.prefix, "LD_PRELOAD": preload}
    assert len(loaded(subprocess.check_output(user.project / "saxpy", env=env, text=True))) == 3
