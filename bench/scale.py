"""Each kind of work at a usual size and at ten times that. The peer is curig's own smaller run."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import inputs
from inputs import Wheel
from tools import Tool, beside, curig_tool, heading, row, shown, touch_memory

Result = tuple[str, float, float]  # what was done, its seconds and its peak in MB


def make_wheel(folder: Path, project: str, members: Iterable[tuple[str, list[bytes]]]) -> Wheel:
    stem = f"{project.replace('-', '_')}-1.0"
    path = folder / f"{stem}-py3-none-manylinux_2_28_{platform.machine()}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, pieces in members:
            with archive.open(f"nvidia/cu13/{name}", "w", force_zip64=True) as member:
                member.writelines(pieces)
        archive.writestr(f"{stem}.dist-info/METADATA", f"Name: {project}\nVersion: 1.0\n")
        archive.writestr(f"{stem}.dist-info/RECORD", "")
    return Wheel(path, project, "1.0", inputs.sha256(path))


def measure(
    title: str, tool: Tool, command: list[str], remove: str = "", rounds: int = 3
) -> Result:
    """The fastest of the rounds, since the small runs are easily disturbed."""
    times = []
    for _ in range(rounds):
        tool.clear(*remove.split())
        touch_memory()
        times.append(tool.run(["/usr/bin/time", "--format=%M", "--output=peak", *command]))
    return title, min(times), int((tool.home / "peak").read_text()) * 1024 / 1e6


@dataclass
class Scale:
    curig: str
    real: list[Wheel]
    work: Path
    times: int

    def syncing(self, wheels: list[Wheel]) -> Iterator[Tool]:
        with inputs.serve(self.work, wheels, self.work) as url:
            packages = [f'{w.project} = {{ version = "1.0", deps = false }}' for w in wheels]
            yield curig_tool(self.curig, self.work / "project", url, packages)

    def large_wheel(self) -> Iterator[Result]:
        """Flushed, since only the smaller one fits in the page cache. The two plain copies move
        the same bytes as the archive and its member, and so show the disk's share."""
        pieces = [inputs.real_bytes(self.real[0], 100_000_000)] * 10 * self.times
        wheel = make_wheel(self.work, "nvidia-large", [("lib/liblarge.so.1", pieces)])
        for tool in self.syncing([wheel]):
            command = ["sh", "-ec", '"$@"; sync -f .', "sh", *tool.command]
            yield measure("A wheel of 1 or 10 GB: cold, and flushed", tool, command, rounds=1)
            copies = 'mkdir target; cat "$1" >target/a; cat target/a >target/b; sync -f .'
            command = ["sh", "-ec", copies, "sh", str(wheel.path)]
            yield measure("copying it twice with `cat`", tool, command, "target cache", rounds=1)

    def many_files(self) -> Iterator[Result]:
        names = (f"include/{n // 50}/header_{n}.h" for n in range(5000 * self.times))
        wheel = make_wheel(self.work, "nvidia-many", ((n, [n.encode() * 99]) for n in names))
        for tool in self.syncing([wheel]):
            yield measure("5,000 or 50,000 files: cold", tool, tool.command, "target cache")
            yield measure("warm", tool, tool.command, "target")
            yield measure("nothing to do", tool, tool.command)
            tool.run([sys.executable, "-m", "venv", "--without-pip", "venv"])
            install = [self.curig, "wheels", "-q", "--install", "--python", "venv"]
            yield measure("`wheels --install`", tool, install, rounds=1)

    def many_packages(self) -> Iterator[Result]:
        content = [inputs.real_bytes(self.real[0], 50_000)]
        wheels = [
            make_wheel(
                self.work, f"nvidia-part{n}", ((f"lib/lib{n}_{m}.so.1", content) for m in range(20))
            )
            for n in range(20 * self.times)
        ]
        for tool in self.syncing(wheels):
            lock = [self.curig, "lock", "-q", "--upgrade"]
            yield measure("20 or 200 packages: lock", tool, lock)
            yield measure("cold", tool, tool.command, "target cache")
            yield measure("warm", tool, tool.command, "target")

    def many_environments(self) -> Iterator[Result]:
        tool = Tool("curig", self.work, [])
        tool.run([sys.executable, "-m", "venv", "--without-pip", "envs/0"])
        paths = [str(wheel.path) for wheel in self.real]
        tool.run([self.curig, "wheels", "-q", "--offline", "--install", "--python=envs/0", *paths])
        for number in range(1, 20 * self.times):
            subprocess.run(["cp", "-al", "0", str(number)], cwd=self.work / "envs", check=True)
        scan = ["env", f"CURIG_SCAN_ROOTS={self.work}/envs", self.curig]
        listing = ["sh", "-ec", '"$@" list -q | grep -c envs/ >count', "sh", *scan]
        yield measure("20 or 200 environments: `list`", tool, listing)
        if int((self.work / "count").read_text()) != 20 * self.times:
            sys.exit("error: `list` did not find each environment")
        (folder,) = self.work.glob("envs/0/lib/*/*/nvidia/cu13/lib")
        program = self.work / "program"
        inputs.link_program(program, folder / "libcublas.so.13", f"-Wl,-rpath-link,{folder}")
        run = [*scan, "run", "--no-driver", "--for", "./program", "--", "true"]
        yield measure("`run`", tool, run)


def main() -> None:
    works: list[Callable[[Scale], Iterator[Result]]] = [
        Scale.many_files,
        Scale.many_packages,
        Scale.many_environments,
        Scale.large_wheel,
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    arguments = parser.parse_args()
    cache = Path(os.environ["CURIG_DEV_CACHE"])
    real = inputs.real_wheels(cache / "bench")
    if shutil.disk_usage(cache).free < 35e9:
        print("The 10 GB wheel is left out: it takes 35 GB of disk")
        works.pop()
    heading("Work", ["Usual", "Ten times", "Peak memory"])
    for work in works:
        results = []
        for times in (1, 10):
            with tempfile.TemporaryDirectory(dir=cache) as name:
                results.append(list(work(Scale(arguments.curig, real, Path(name), times))))
        for (title, usual, _), (_, large, peak) in zip(*results, strict=True):
            row(title, [shown(usual), beside(large, usual), f"{peak:.0f} MB"])


if __name__ == "__main__":
    main()
