"""Wheels whose libraries really load, for tests of what a shipped program fetches."""

import os

from support.archives import wheel
from support.elf import so
from support.nvidia import CPUS, HERE, TOOLKIT


def publish_loadable(index):
    """cudart and cuRAND of CUDA 12.8 and 13.0. Each has `where()`, which gives its version."""
    for release in ("12.8.1", "13.0.2"):
        index.add_release(release, TOOLKIT | {"curand": ("nvidia-curand", "", "libcurand")})
    for suffix, version, folder in (("", "13.0.82", "cu13"), ("-cu12", "12.8.81", "any")):
        for project, name in (
            ("nvidia-cuda-runtime", f"libcudart.so.{version[:2]}"),
            ("nvidia-curand", "libcurand.so.10"),
        ):
            library = so(name, code=f'char *where() {{ return "{version}"; }}')
            files = {f"nvidia/{folder}/lib/{name}": library}
            files[f"nvidia/{folder}/share/{project}"] = os.urandom(600_000)
            tag = f"manylinux_2_27_{CPUS[HERE]}"
            index.add(project + suffix, *wheel(project + suffix, version, files, tag))
