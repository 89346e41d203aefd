"""Real failures, reproduced without curig and cured with it."""

import os
import subprocess
import sys

import pytest

from support.environments import CTRANSLATE2, CUDA_13, ONNXRUNTIME, mapped
from support.host import HIDE_CUDA
from support.user import ROOT

PRELOAD = (
    "import curig; result = curig.preload('libonnxruntime_providers_cuda.so', {}); print(result)"
)
SESSION = """
import numpy, onnxruntime
from onnxruntime.datasets import get_example
wanted = ["CUDAExecutionProvider"] * bool(globals().get("result", True)) + ["CPUExecutionProvider"]
session = onnxruntime.InferenceSession(get_example("mul_1.onnx"), providers=wanted)
product = session.run(None, {"X": numpy.ones((3, 2), "float32")})[0]
print(session.get_providers()[0], product.sum())
"""
CUDNN = """
front = ctypes.CDLL(FRONT)
front.cudnnGetVersion.restype = ctypes.c_size_t
checks = [getattr(front, f"cudnn{part}VersionCheck")() for part in ("Ops", "Cnn", "Adv")]
print(front.cudnnGetVersion(), checks)
"""


@pytest.fixture
def onnxruntime(sandbox):
    sandbox.venv("app", ONNXRUNTIME)
    sandbox.env["CURIG_SCAN_ROOTS"] = sandbox.top / "envs"
    return sandbox.venv("envs/nvidia", *CUDA_13)


def test_onnxruntime_gets_its_libraries_from_another_environment(sandbox, onnxruntime):
    sandbox.add_driver()
    assert (
        "libcublasLt.so.13: cannot open shared object file" in sandbox.python("app", SESSION).stderr
    )

    run = [sandbox.curig, "run", "--no-driver", "--"]
    preloaded = sandbox.python("app", PRELOAD.format("require_driver=False") + SESSION)
    for result in (preloaded, sandbox.python("app", SESSION, run)):
        paths = mapped(result)
        # The provider has loaded, and got as far as asking the driver for a GPU.
        assert (
            "cannot open" not in result.stderr
            and "CUDA failure 100" in result.stdout + result.stderr
        )
        assert all(path.startswith(f"{onnxruntime}/nvidia/") for path in paths)
        needed = {"libcublas.so.13", "libcublasLt.so.13", "libcudart.so.13", "libcurand.so.10"}
        assert needed <= {os.path.basename(path) for path in paths}


def test_with_no_driver_onnxruntime_finishes_on_the_cpu_and_says_why(sandbox, onnxruntime):
    result = sandbox.python("app", PRELOAD.format("") + SESSION, CUDA_VISIBLE_DEVICES="-1")
    assert mapped(result) == [] and result.stdout.startswith("Not ready: ")
    assert "CPUExecutionProvider 21.0" in result.stdout
    result = sandbox.python("app", SESSION, [sandbox.curig, "run", "--"], CUDA_VISIBLE_DEVICES="-1")
    assert mapped(result) == [] and "CPUExecutionProvider 21.0" in result.stdout
    assert "only what it needs to start" in result.stderr


@pytest.mark.gpu
def test_onnxruntime_runs_a_model_on_the_gpu(sandbox, request):
    if sandbox.run(sandbox.curig, "doctor", hide="").returncode != 0:
        pytest.skip("needs a GPU")
    site = request.getfixturevalue("onnxruntime")
    options = {"hide": HIDE_CUDA.rpartition("mount --bind")[0]}  # the driver may need the cache
    preloaded = sandbox.python("app", PRELOAD.format("") + SESSION, **options)
    for result in (
        preloaded,
        sandbox.python("app", SESSION, [sandbox.curig, "run", "--"], **options),
    ):
        assert "CUDAExecutionProvider 21.0" in result.stdout
        assert all(
            path.startswith(str(site)) for path in mapped(result) if "libnvidia-" not in path
        )


def test_cusparse_with_an_older_nvjitlink_first_on_the_path(sandbox):
    site = sandbox.venv(
        "app", "nvidia-cusparse-cu12==12.3.1.170", "nvidia-nvjitlink-cu12==12.4.127"
    )
    old = sandbox.venv("old", "nvidia-nvjitlink-cu12==12.1.105") / "nvidia/nvjitlink/lib"
    sandbox.env["LD_LIBRARY_PATH"] = old
    cusparse = site / "nvidia/cusparse/lib/libcusparse.so.12"
    load = f"ctypes.CDLL('{cusparse}')"
    assert "undefined symbol: __nvJitLinkComplete_12_4" in sandbox.python("app", load).stderr

    # Even where the old one is the preferred one.
    preload = "import curig; assert curig.preload(libraries=['cusparse'], require_driver=False)"
    run = [sandbox.curig, "run", "--no-driver", "--for", cusparse, "--"]
    for result in (
        sandbox.python("app", f"{preload}; {load}", CURIG_LIBS=old),
        sandbox.python("app", load, run, CURIG_LIBS=old),
    ):
        assert mapped(result) == [str(cusparse), f"{site}/nvidia/nvjitlink/lib/libnvJitLink.so.12"]


def test_cudnn_with_the_parts_of_another_release_on_the_path(sandbox):
    ours = sandbox.venv("app", "nvidia-cudnn-cu13==9.19.0.56", deps=False) / "nvidia/cudnn/lib"
    other = sandbox.venv("old", "nvidia-cudnn-cu12==9.1.0.70", deps=False) / "nvidia/cudnn/lib"
    sandbox.env["LD_LIBRARY_PATH"] = other
    code = CUDNN.replace("FRONT", f"'{ours}/libcudnn.so.9'")
    assert sandbox.python("app", code).stdout.startswith("90100 ")

    preload = "import curig; assert curig.preload(libraries=['cudnn'], require_driver=False)"
    run = [sandbox.curig, "run", "--no-driver", "--for", ours / "libcudnn.so.9", "--"]
    for result in (sandbox.python("app", preload + code), sandbox.python("app", code, run)):
        assert {os.path.dirname(path) for path in mapped(result)} == {str(ours)}
        assert result.stdout.startswith("91900 [0, 0, 0]")


def test_ctranslate2_whose_renamed_cudnn_cannot_find_its_parts(sandbox):
    site = sandbox.venv("app", *CTRANSLATE2, "setuptools<80")
    (front,) = site.glob("ctranslate2.libs/libcudnn-*")
    code = "import ctranslate2" + CUDNN.replace("FRONT", f"'{front}'")
    failed = sandbox.python("app", code)
    assert (
        failed.returncode != 0
        and "Unable to load any of {libcudnn_ops.so.9.1.0" in failed.stdout + failed.stderr
    )

    result = sandbox.python("app", code, [sandbox.curig, "run", "--no-driver", "--"])
    assert {os.path.dirname(path) for path in mapped(result)} == {
        str(front.parent),
        f"{site}/nvidia/cudnn/lib",
    }
    assert result.stdout.startswith("90100 [0, 0, 0]")


def test_the_real_driver_is_told_from_a_stub_and_found_to_have_no_gpu(sandbox):
    sandbox.add_driver()
    code = (
        "import curig; report = curig.plan().report; print(report['driver'], report['passed_over'])"
    )
    said = sandbox.run("/usr/bin/python3", "-c", code, CUDA_VISIBLE_DEVICES="-1").stdout
    assert "'version': '595.45.04', 'cuda': '13.2'" in said and "fails: cuInit gave" in said


def test_pip_installs_the_package_from_git_and_as_a_wheel(sandbox, tmp_path):
    """What is committed is what gets built, once: pip keeps the wheel that it makes from git."""
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    env = os.environ | {"PIP_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("git", "wheel"):
        subprocess.run([sys.executable, "-m", "venv", tmp_path / name], check=True)
        source = (
            f"git+file://{ROOT}@{commit}"
            if name == "git"
            else next(tmp_path.rglob("curig-*-py3-none-*.whl"))
        )
        subprocess.run(
            [tmp_path / name / "bin/pip", "install", "-q", source],
            check=True,
            env=env,
            cwd=tmp_path,
        )
        code = (
            "import curig; print('curig', curig.__version__); assert curig.find('nothing') is None"
        )
        said = subprocess.check_output([tmp_path / name / "bin/python", "-c", code], cwd=tmp_path)
        assert said == subprocess.check_output([tmp_path / name / "bin/curig", "--version"])
        assert list((tmp_path / name).rglob("curig/py.typed"))
