"""From nothing to a working nvcc, beside micromamba. Both download from the machine's usual
index or channel, so the cold figures depend on its network."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tools import TOOLS, beside, heading, row, shown

RELEASE = "13.0"


@dataclass
class Way:
    home: Path
    command: list[str]

    def run(self, *command: str) -> float:
        variables = {
            "PATH": f"{os.environ['PATH']}:{TOOLS}",
            "CURIG_CACHE": str(self.home / "cache"),
            "CURIG_INDEX": os.environ.get("PIP_INDEX_URL", "pip"),
            "MAMBA_ROOT_PREFIX": str(self.home / "cache"),
            "CONDA_PKGS_DIRS": str(self.home / "cache/pkgs"),
        }
        start = time.perf_counter()
        subprocess.run(command, cwd=self.home, env=os.environ | variables, check=True)
        return time.perf_counter() - start

    def install(self, *without: str) -> float:
        for name in without:
            shutil.rmtree(self.home / name, ignore_errors=True)
        os.sync()
        return self.run(*self.command)

    def compile(self) -> None:
        (self.home / "k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }")
        self.run("target/bin/nvcc", "-ccbin", "/usr/bin/g++", "k.cu")

    def megabytes(self) -> float:
        said = subprocess.check_output(["du", "-scB1", "cache", "target"], cwd=self.home, text=True)
        return int(said.split()[-2]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not shutil.which("micromamba"):
        raise SystemExit("error: this part needs micromamba")
    with tempfile.TemporaryDirectory(dir=os.environ["CURIG_DEV_CACHE"]) as name:
        create = ["micromamba", "create", "-qy", "-p", f"{name}/mamba/target", "-c", "conda-forge"]
        sync = [arguments.curig, "sync", "--quiet", "--target", "target"]
        ways = [
            Way(Path(name, "curig"), sync),
            Way(Path(name, "mamba"), [*create, f"cuda-nvcc={RELEASE}"]),
        ]
        for way in ways:
            way.home.mkdir()
        (ways[0].home / "curig.toml").write_text(f'cuda = "{RELEASE}"\n[packages]\nnvcc = "*"\n')
        heading(f"nvcc {RELEASE}", ["curig", "micromamba"])
        starts = {"From nothing": ["target", "cache"], "From a warm cache": ["target"]}
        for label, without in starts.items():
            rounds = []
            for _ in range(arguments.rounds):
                if "cache" in without:
                    (ways[0].home / "curig.lock").unlink(missing_ok=True)
                rounds.append([way.install(*without) for way in ways])
            ours, its = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
            row(label, [shown(ours), beside(its, ours)])
        for way in ways:
            way.compile()
        ours, its = (way.megabytes() for way in ways)
        row("Disk, with the cache", [f"{ours:.0f} MB", f"{its:.0f} MB ({its / ours:.2f}x)"])


if __name__ == "__main__":
    main()
