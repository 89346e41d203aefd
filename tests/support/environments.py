"""Real Python environments, run with no toolkit in sight and not as root."""

import json
import os
import shutil
import subprocess

from support.host import BUILD, HIDE_CUDA, MAPPED, stage_package
from support.programs import CACHE, TOOLS, from_conda
from support.user import CURIG

UV = {"UV_CACHE_DIR": str(CACHE / "uv"), "UV_SYSTEM_CERTS": "1", "UV_LINK_MODE": "hardlink"}
if "PIP_INDEX_URL" in os.environ:
    UV["UV_DEFAULT_INDEX"] = os.environ["PIP_INDEX_URL"]

ONNXRUNTIME = "onnxruntime-gpu==1.32.0"
CUDA_13 = [
    "cuda-toolkit[cublas,cudart,cufft,curand,nvjitlink,nvrtc]==13.0.2",
    "nvidia-cudnn-cu13==9.19.0.56",
]
CTRANSLATE2 = ["ctranslate2==4.5.0", "nvidia-cudnn-cu12==9.1.0.70", "nvidia-cublas-cu12==12.4.5.8"]


def compat_driver():
    """A real libcuda that needs no kernel module to load: conda-forge's cuda-compat."""
    return from_conda("cuda-compat=13.2.0") / "cuda-compat"


class Sandbox:
    def __init__(self, top, newest=None):
        self.uv = UV | ({"UV_EXCLUDE_NEWER": newest} if newest else {})
        self.top, self.curig = top, top / "curig"
        top.chmod(0o777)
        shutil.copy(CURIG, self.curig)
        library = stage_package(top / "package") / "curig/libcurig.so.1"
        library.unlink()
        shutil.copy(BUILD / "lib/libcurig.so.1", library)
        self.env = {"PATH": "/usr/bin:/bin", "HOME": top, "PYTHONPATH": top / "package"}
        self.env |= {"CURIG_INDEX": top, "CURIG_REDIST_URL": top}

    @property
    def online_env(self):
        env = os.environ | self.uv | {"PATH": f"{self.top}:{TOOLS}:/usr/bin:/bin"}
        env |= {"CURIG_INDEX": "pip", "CURIG_CACHE": str(CACHE / "store")}
        env = {name: value for name, value in env.items() if not name.startswith("LD_")}
        return env | {k: str(value) for k, value in self.env.items() if k.startswith("LD_")}

    def online(self, *command):
        """With the network and uv, and still with no toolkit in sight."""
        hidden = ["unshare", "-m" if os.geteuid() == 0 else "-Urm", "sh", "-ec"]
        env = {k: v for k, v in self.online_env.items() if not k.startswith("CUDA_")}
        return subprocess.run(
            [*hidden, f'{HIDE_CUDA}\nexec "$@"', "sh", *command],
            env=env | {"XDG_DATA_HOME": str(self.top / "data")},
            cwd=self.top,
            capture_output=True,
            text=True,
        )

    def shell(self, script):
        """With the network and uv. Returns the variables that it leaves."""
        env = self.online_env
        said = subprocess.check_output(["sh", "-ec", f"{script}\nenv -0"], env=env, text=True)
        return dict(entry.split("=", 1) for entry in said.split("\0") if "=" in entry)

    def venv(self, name, *requirements, deps=True):
        folder = self.top / name
        if not folder.exists():
            self.shell(f"uv venv -q -p /usr/bin/python3 {folder}")
        quoted = " ".join(f"'{requirement}'" for requirement in requirements)
        self.shell(f"uv pip install -q -p {folder} {'' if deps else '--no-deps'} {quoted}")
        return next(folder.glob("lib/python*/site-packages"))

    def add_driver(self):
        shutil.copytree(compat_driver(), self.top / "driver", symlinks=True)
        self.env["LD_LIBRARY_PATH"] = self.top / "driver"

    def run(self, *command, hide=HIDE_CUDA, **env):
        # As root, cuInit would make device nodes.
        is_root = os.geteuid() == 0
        drop = "setpriv --reuid=65534 --regid=65534 --clear-groups" if is_root else ""
        wrap = [
            "unshare",
            "-m" if is_root else "-Urm",
            "sh",
            "-ec",
            f'{hide}\nexec {drop} "$@"',
            "sh",
        ]
        merged = {name: str(value) for name, value in (self.env | env).items()}
        return subprocess.run(
            [*wrap, *command], env=merged, cwd=self.top, capture_output=True, text=True, timeout=300
        )

    def python(self, name, code, before=(), **env):
        script = f"{MAPPED}\n{code}\nprint(json.dumps(mapped()))"
        return self.run(*before, self.top / name / "bin/python", "-c", script, **env)


def mapped(result):
    assert result.returncode == 0, result.stdout + result.stderr
    paths = json.loads(result.stdout.splitlines()[-1])
    return [path for path in paths if "/driver/" not in path and "libcuda." not in path]
