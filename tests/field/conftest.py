"""Installs one row at a time, and removes it when its tests are done."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
from installs import INSTALLS, MISFITS

from support.environments import UV, Sandbox
from support.programs import CACHE, TOOLS
from support.user import CURIG

# What the rows do not pin is pinned by this date.
NEWEST = "2026-12-25"
LEAST_FREE_BYTES = 35e9
CONDA_PACKAGES = CACHE / "conda-packages"
os.environ["CONDA_PKGS_DIRS"] = str(CONDA_PACKAGES)
REPORT = """
print("\\nfield", json.dumps({"built_for": str(BUILT_FOR)}))
"""
MAPS = """import atexit, ctypes, glob, json
atexit.register(lambda: print("\\nmaps", json.dumps(open("/proc/self/maps").read())))
"""


@dataclass
class Outcome:
    works: bool
    loaded: set  # real paths
    said: str

    @property
    def cuda(self):
        """NVIDIA's libraries, but for the driver's, and those that a wheel has renamed."""
        ours = r"lib(cu(blas|dart|dnn|dss|fft|file|pti|rand|solver|sparse)|nccl\.|nv(rtc|Jit|vm\.))"
        names = {path: Path(path).name for path in self.loaded}
        return {
            path
            for path, name in names.items()
            if re.match(ours, name) and not re.search(r"[-.][0-9a-f]{8}\.so", name)
        }


class Place:
    def __init__(self, sandbox, install):
        self.sandbox, self.install, self.top = sandbox, install, sandbox.top / "app"
        sandbox.add_driver()
        sandbox.env["PYTHONPYCACHEPREFIX"] = sandbox.top / "bytecode"
        del sandbox.env["PYTHONPATH"]
        if install.wheels:
            sandbox.venv("app", *install.wheels)
        if install.over:
            sandbox.venv("app", *install.over, deps=False)
        if install.conda:
            self.conda("app", install.conda)
        self.site = next(self.top.glob("lib/python3.*/site-packages"), None)
        folders = []
        if install.path_wheels:
            folders += sandbox.venv("image", *install.path_wheels, deps=False).glob("nvidia/*/lib")
        if install.path_conda:
            folders.append(self.conda("image", install.path_conda) / "lib")
        sandbox.env["LD_LIBRARY_PATH"] = ":".join(map(str, [*folders, sandbox.top / "driver"]))
        if install.prepare:
            install.prepare(self)

    def conda(self, name, packages):
        create = ["micromamba", "create", "-qy", "-p", self.sandbox.top / name, "-c", "conda-forge"]
        subprocess.run(
            [*create, *packages], check=True, env=os.environ | {"CONDA_OVERRIDE_CUDA": "13.0"}
        )
        return self.sandbox.top / name

    @property
    def command(self):
        if self.install.program:
            wrapper = [word.replace("{}", str(self.top)) for word in self.install.wrapper]
            return [*wrapper, str(self.target), *self.install.program[1:]]
        report = REPORT.replace("BUILT_FOR", self.install.built_for or "None")
        return [str(self.top / "bin/python"), "-c", MAPS + self.install.code + report]

    @property
    def target(self):
        return self.top / self.install.program[0] if self.install.program else self.top

    def observe(self, *before, through_shell=False):
        """A program has ended before its maps can be read, so its loader is asked instead."""
        logs = Path(tempfile.mkdtemp(dir=self.sandbox.top))
        logs.chmod(0o777)
        # Set only once root's powers are gone, or the log would be root's.
        debug = (
            ["env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={logs}/log"] if self.install.program else []
        )
        command = (
            ["bash", "-c", f"true; {shlex.join(self.command)}"] if through_shell else self.command
        )
        result = self.sandbox.run(*debug, *before, *command)
        said = result.stdout + result.stderr
        if self.install.program:
            text = "".join(log.read_text() for log in logs.iterdir())
            paths = re.findall(r"calling init: (/.*)", text)
            works = self.install.loads in " ".join(paths) and self.install.prints in said
        else:
            maps = re.search(r"^maps (.*)", result.stdout, re.M)
            paths = re.findall(r"/.*\.so.*", json.loads(maps[1])) if maps else []
            works = result.returncode == 0
        said = re.sub(r"^maps .*", "", said, flags=re.M)
        return Outcome(works, {os.path.realpath(path) for path in paths}, said[-3000:])

    @cached_property
    def truth(self):
        return self.observe()

    def doctor(self, *arguments, driver="580.65.06", gpu=None, curig=None):
        options = ["--json", "--driver", driver, "--gpu", f"sm_{gpu or self.install.gpu}"]
        result = self.sandbox.run(curig or self.sandbox.curig, "doctor", *options, *arguments)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def room_on_the_disk():
    """Left alone, the three caches grow to 80 GB."""
    yield
    if shutil.disk_usage(CACHE).free < LEAST_FREE_BYTES:
        env = os.environ | UV | {"CURIG_CACHE": str(CACHE / "store")}
        subprocess.run([CURIG, "cache", "gc", "-q", "--max-size", "4GB"], env=env, check=True)
        shutil.rmtree(CONDA_PACKAGES, ignore_errors=True)
    if shutil.disk_usage(CACHE).free < LEAST_FREE_BYTES:
        subprocess.run([TOOLS / "uv", "cache", "clean", "-q"], env=os.environ | UV, check=True)


@contextlib.contextmanager
def installed(install):
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder), newest=NEWEST)
        yield Place(sandbox, install)


@pytest.fixture(scope="session", params=INSTALLS, ids=lambda install: install.name)
def place(request):
    with installed(request.param) as ready:
        yield ready


@pytest.fixture(params=MISFITS, ids=lambda misfit: misfit.install.name)
def misfit(request):
    with installed(request.param.install) as ready:
        yield ready, request.param
