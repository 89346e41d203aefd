"""Stand-ins for NVIDIA's archives of a CUDA 12 compiler, made of conda-forge's real binaries."""

import hashlib
import json
import platform
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.nvidia import HERE
from support.programs import CACHE

RELEASE = "12.8.1"
SUBDIR = "linux-64" if platform.machine() == "x86_64" else "linux-aarch64"
# The manifest's key and version, and the conda packages that have that archive's files.
ARCHIVES = {
    ("cuda_nvcc", "12.8.93"): "nvcc-tools nvcc-impl nvcc-dev_ nvvm-tools nvvm-impl nvvm-dev_ "
    "crt-tools crt-dev_",
    ("cuda_cudart", "12.8.90"): "cudart_ cudart-dev_ cudart-static_ driver-dev_",
}


def pack(path, version, packages):
    names = [f"cuda-{name.replace('_', f'_{SUBDIR}')}={version}" for name in packages.split()]
    top = path.name.removesuffix(".tar.xz")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "w:xz", preset=0) as tar:
        prefix = Path(folder, "prefix")
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "--no-deps"]
        subprocess.run([*create, *names], check=True)
        (target,) = prefix.glob("targets/*")
        for part in (prefix / "bin", prefix / "nvvm", target / "include", target / "lib"):
            if part.exists():
                tar.add(part, f"{top}/{part.name}")


def cuda_12_mirror():
    """A folder for CURIG_REDIST_URL."""
    mirror = CACHE / "stand-ins"
    manifest = mirror / f"cuda/redist/redistrib_{RELEASE}.json"
    if manifest.exists():
        return mirror
    content = {"release_label": RELEASE}
    for (key, version), packages in ARCHIVES.items():
        relative = f"{key}/{HERE}/{key}-{HERE}-{version}-archive.tar.xz"
        path = manifest.parent / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        pack(path, version, packages)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        archive = {"relative_path": relative, "sha256": digest, "size": str(path.stat().st_size)}
        content[key] = {"version": version, HERE: archive}
    manifest.write_text(json.dumps(content))
    return mirror
