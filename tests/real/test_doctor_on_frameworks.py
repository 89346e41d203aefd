"""Real frameworks as pip installs them, then broken in three ways each, and mended by the fix."""

import json
import os
import shutil

import pytest

from support.environments import CTRANSLATE2, CUDA_13, ONNXRUNTIME
from support.machine import codes


class Patient:
    def __init__(self, sandbox, *requirements):
        self.sandbox, self.site = sandbox, sandbox.venv("app", *requirements)

    def report(self, driver="615.10", gpu="sm_90"):
        options = ["--json", "--driver", driver, "--gpu", gpu]
        result = self.sandbox.run(self.sandbox.curig, "doctor", *options, self.sandbox.top / "app")
        return json.loads(result.stdout)

    def cure(self, *expected):
        """Each finding in turn, by its own fix, until there is none."""
        for code in expected:
            report = self.report()
            assert codes(report)[:1] == [code], report["findings"]
            after = self.sandbox.shell(report["findings"][0]["fix"])
            for name in ("LD_LIBRARY_PATH", "LD_PRELOAD"):
                self.sandbox.env.pop(name, None)
                self.sandbox.env |= {name: after[name]} if name in after else {}
        report = self.report()
        assert codes(report) == [], report["findings"]

    def install(self, *requirements):
        self.sandbox.venv("app", *requirements, deps=False)

    def uninstall(self, project):
        self.sandbox.shell(f"uv pip uninstall -q -p {self.sandbox.top}/app {project}")

    def cut(self, path):
        """As a full disk leaves it. The file is a link into uv's cache, so it is replaced."""
        with (self.site / path).open("rb") as file:
            start = file.read(100_000)
        (self.site / path).unlink()
        (self.site / path).write_bytes(start)

    def pollute(self, requirement, folder):
        """Puts another release first on the path, with nothing to say which it is."""
        site = self.sandbox.venv("other", requirement, deps=False)
        copy = shutil.move(site / folder, self.sandbox.top / "polluted")
        old = self.sandbox.env.get("LD_LIBRARY_PATH")
        self.sandbox.env["LD_LIBRARY_PATH"] = f"{copy}:{old}" if old else copy


def test_onnxruntime(sandbox):
    patient = Patient(sandbox, ONNXRUNTIME)
    patient.cure("missing-library", "not-on-search-path")
    patient.install(*CUDA_13[1:])
    assert codes(patient.report(driver="570.133.07")) == ["driver-too-old"]

    patient.install("onnxruntime==1.22.0")
    patient.cure("wheel-file-conflict")
    patient.cut("nvidia/cu13/lib/libcublasLt.so.13")
    patient.cure("truncated-library")
    patient.uninstall("onnxruntime-gpu")
    patient.install("onnxruntime==1.22.0")
    patient.cure("cpu-only-build", "not-on-search-path")


def test_ctranslate2(sandbox):
    patient = Patient(sandbox, CTRANSLATE2[0])
    assert codes(patient.report()) == ["cudnn-sublibrary-missing", "missing-library"]
    patient.install(*CTRANSLATE2[1:])
    patient.cure("cudnn-sublibrary-missing", "not-on-search-path")

    patient.pollute("nvidia-cudnn-cu13==9.19.0.56", "nvidia/cudnn/lib")
    patient.cure("cudnn-mixed-versions")
    (patient.site / "nvidia/cudnn/lib/libcudnn_ops.so.9").unlink()
    patient.cure("wheel-files-missing")
    patient.uninstall("nvidia-cublas-cu12")
    patient.cure("missing-library")


def test_jax(sandbox):
    patient = Patient(sandbox, "jax[cuda12]==0.10.2")
    patient.cure()
    report = patient.report(driver="525.60.13", gpu="sm_80")
    assert codes(report) == [], report["findings"]

    patient.install("nvidia-nvjitlink-cu12==12.1.105")
    patient.cure("library-too-old")
    patient.uninstall("nvidia-cuda-nvcc-cu12")
    patient.cure("libdevice-missing")
    patient.pollute("nvidia-cudnn-cu12==9.1.0.70", "nvidia/cudnn/lib")
    patient.cure("cudnn-mixed-versions")
    patient.uninstall("nvidia-cusolver-cu12")
    patient.cure("missing-library")


@pytest.mark.skipif("CI" in os.environ, reason="3 GB")
def test_torch(sandbox):
    patient = Patient(sandbox, "torch==2.16.0")
    patient.cure()
    assert codes(patient.report(driver="570.133.07")) == ["driver-too-old"]
    assert codes(patient.report("580.65.06", "sm_70"), "error") == ["gpu-arch-unsupported"]

    patient.install("nvidia-nccl-cu12==2.21.5")
    assert "undefined symbol: nccl" in sandbox.python("app", "import torch").stderr
    patient.cure("wheel-file-conflict")
    patient.install("nvidia-cudnn-cu13==9.19.0.56")
    patient.cure("library-too-old")
    patient.uninstall("nvidia-cusparselt-cu13")
    assert "libcusparseLt.so.0" in sandbox.python("app", "import torch").stderr
    patient.cure("missing-library")
    assert sandbox.python("app", "import torch").returncode == 0
