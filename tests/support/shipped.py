"""Wheels whose libraries really load, for tests of what a shipped program fetches."""

import os

from support.archives import wheel
from support.elf import so
from support.nvidia import CPUS, HERE

# The real versions of cudart and cuRAND.
RELEASES = {"13.0.2": ("13.0.96", "10.4.0.35"), "12.8.1": ("12.8.90", "10.3.9.90")}


def publish_loadable(index):
    """Each library has `where()`, which gives its CUDA release."""
    for release, versions in RELEASES.items():
        major, pins = release[:2], []
        rows = [
            ("cudart", "cuda-runtime", f"libcudart.so.{major}"),
            ("curand", "curand", "libcurand.so.10"),
        ]
        for (extra, stem, name), version in zip(rows, versions, strict=True):
            project, folder = (
                f"nvidia-{stem}" + "-cu12" * (major == "12"),
                "cu13" if major == "13" else extra,
            )
            files = {
                f"nvidia/{folder}/lib/{name}": so(
                    name, code=f'char *where() {{ return "{release}"; }}'
                ),
                f"nvidia/{folder}/share/{extra}": os.urandom(600_000),
            }
            index.add(project, *wheel(project, version, files, f"manylinux_2_27_{CPUS[HERE]}"))
            pins += [
                f"Provides-Extra: {extra}",
                f"Requires-Dist: {project}=={version}.*; extra == '{extra}'",
            ]
        index.add("cuda-toolkit", *wheel("cuda-toolkit", release, {}, "any", pins))
