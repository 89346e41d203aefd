"""A root that has glibc and nothing else."""

import json
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")
GLIBC += ("libresolv.so.2",)


def add_glibc(root):
    said = subprocess.check_output(["readelf", "-l", "/bin/sh"], text=True)
    system = f"/lib/{platform.machine()}-linux-gnu"
    for path in [
        re.search(r"interpreter: (.*)\]", said)[1],
        *(f"{system}/{name}" for name in GLIBC),
    ]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    return root


def run_inside(root, *command, env=None):
    unshare = shutil.which("unshare")
    result = subprocess.run(
        [unshare, "-Ur", f"--root={root}", *command], env=env or {}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def unpack_image(tar, folder, tag="latest"):
    """Through skopeo, which checks every digest, and umoci. Returns the root and the variables."""
    folder.mkdir()
    copy = [
        "skopeo",
        "--insecure-policy",
        "copy",
        "-q",
        f"oci-archive:{tar}",
        f"oci:{folder}/layout:{tag}",
    ]
    subprocess.run(copy, check=True)
    subprocess.run(
        ["umoci", "unpack", "--rootless", "--image", f"layout:{tag}", "bundle"],
        cwd=folder,
        check=True,
    )
    config = json.loads(Path(folder, "bundle/config.json").read_text())
    return folder / "bundle/rootfs", dict(entry.split("=", 1) for entry in config["process"]["env"])


def base_image(folder, root):
    for step in (["init", "--layout", folder], ["new", "--image", f"{folder}:base"]):
        subprocess.run(["umoci", *step], check=True)
    subprocess.run(
        ["umoci", "insert", "--rootless", "--image", f"{folder}:base", root, "/"], check=True
    )
    subprocess.run(
        ["umoci", "config", "--image", f"{folder}:base", "--config.env", "PATH=/own"], check=True
    )
    return folder


def layers_of(path):
    with tarfile.open(path) as image:

        def read(name):
            return json.load(image.extractfile(name.replace("sha256:", "blobs/sha256/")))

        manifest = read(read("index.json")["manifests"][0]["digest"])
    return {
        layer["annotations"]["org.opencontainers.image.title"]: layer["digest"]
        for layer in manifest["layers"]
        if "annotations" in layer
    }
