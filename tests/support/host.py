"""This machine with its own CUDA installs hidden, for tests that really load and run things."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.elf import driver
from support.machine import Tree
from support.user import CURIG, ROOT, User

BUILD = Path(CURIG).parents[1]
# /usr/local/lib may hold the Python that runs the tests, so only its CUDA files are covered.
HIDE_CUDA = """
for folder in /usr/local/cuda*/ /opt/cuda/ /opt/curig/ /usr/local/lib/ollama/ /usr/lib/ollama/; do
  [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
mount --bind /dev/null /etc/ld.so.cache
"""
NO_DRIVER_CODES = {"container-no-gpu", "container-no-compute", "no-gpu", "driver-missing"}
NO_DRIVER_CODES |= {"devices-hidden", "driver-not-on-search-path"}

MAPPED = """
import ctypes, json, os, re, sys
def mapped():
    maps = open("/proc/self/maps").read()
    return sorted(set(re.findall(r"/.*/lib(?:cu|nv|nccl)(?!rig)[^/\\n]*", maps)))
"""


def sanitizers():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return re.search(r"^CURIG_SANITIZE:STRING=(.*)", cache, re.M)[1]


through_python = pytest.mark.skipif(
    bool(sanitizers()), reason="Python cannot open a sanitized library; test_library.py does"
)
handles_signals = pytest.mark.skipif(
    "thread" in sanitizers(), reason="TSan holds a signal back until a blocked call returns"
)


def stage_package(folder):
    """The Python package as the wheel has it."""
    shutil.copytree(ROOT / "python/curig", folder / "curig", dirs_exist_ok=True)
    for name in ("libcurig.so.1", "libcurig_fetch.so.1"):
        (folder / "curig" / name).symlink_to(BUILD / "lib" / name)
    return folder


class Host(User, Tree):
    def __init__(self, home, mounts, **env):
        # With a real GPU here, its driver must not stand in for a fake one that fails.
        User.__init__(self, home, CUDA_VISIBLE_DEVICES="-1", **env)
        Tree.__init__(self, home)
        self.mounts, self.script = mounts, HIDE_CUDA

    def wrap(self):
        return self.mounts(f'{self.script}\nexec "$@"')

    def start(self, *arguments, wrap=(), **options):
        return super().start(*arguments, wrap=[*self.wrap(), *wrap], **options)

    def run_in_a_layer(self, folder, *arguments, **options):
        """As a later step of an image's build: all of `folder` is in overlayfs's lower layer."""
        work = Path(tempfile.mkdtemp(dir=self.top))
        script = f"""mkdir {work}/t; mount -t tmpfs none {work}/t; mkdir {work}/t/up {work}/t/work
            layers=lowerdir={folder},upperdir={work}/t/up,workdir={work}/t/work
            mount -t overlay -o userxattr,$layers none {folder}; cd "$PWD"
            code=0; "$@" || code=$?; cp -a {folder} {work}/merged; exit $code"""
        process = self.start(*arguments, wrap=["sh", "-ec", script, "sh"], **options)
        out, err = process.communicate(timeout=300)
        shutil.rmtree(folder)
        (work / "merged").rename(folder)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def on_a_terminal(self, *arguments, **env):
        """Returns the process, and our end of its terminal."""
        ours, theirs = pty.openpty()
        command = ["setsid", "-c", *self.wrap(), self.program, *map(str, arguments)]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        merged = {name: str(value) for name, value in (self.env | env).items()}
        process = subprocess.Popen(command, env=merged, cwd=self.project, **streams)
        os.close(theirs)
        return process, ours

    def driver(self, folder="driver", version=None, **options):
        self.folder(folder, {"libcuda.so.1": driver(**options)}, version)
        self.env["LD_LIBRARY_PATH"] = str(self.top / folder)

    def execute(self, *command, code=0, **env):
        """Without curig."""
        merged = {name: str(value) for name, value in (self.env | env).items()}
        result = subprocess.run(
            [*self.wrap(), *command], env=merged, cwd=self.project, capture_output=True, text=True
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result

    def python(self, code, interpreter=sys.executable, **env):
        """Runs `code` with curig imported. Returns its `r`, its `out`, and what is mapped."""
        if not (self.top / "package").exists():
            stage_package(self.top / "package")
        script = f"""{MAPPED}
import curig
r = out = None
{code}
report = r.report | {{"loaded": r.loaded, "text": str(r)}} if r is not None else {{}}
print(json.dumps(report | {{"out": out, "mapped": mapped()}}))"""
        result = self.execute(interpreter, "-c", script, PYTHONPATH=self.top / "package", **env)
        assert result.stderr == ""
        return json.loads(result.stdout)

    def preload(self, arguments="", before="", **env):
        return self.python(f"{before}\nr = curig.preload({arguments})", **env)

    def venv(self, name="venv"):
        """Returns its Python, and its site-packages from the top."""
        self.put(f"{name}/pyvenv.cfg", f"home = {Path(sys.executable).resolve().parent}\n")
        self.link(f"{name}/bin/python", Path(sys.executable).resolve())
        site = f"{name}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
        (self.top / site).mkdir(parents=True)
        return self.top / name / "bin/python", site

    def libs(self, *folders):
        self.env["CURIG_LIBS"] = ":".join(str(self.top / folder) for folder in folders)

    def inside(self, paths):
        """From the top, and without the driver."""
        return {str(Path(path).relative_to(self.top)) for path in paths if "libcuda." not in path}
