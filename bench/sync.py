"""curig beside uv and pip, on the same real wheels from a loopback nginx.

Every tool checks the pinned hashes and installs into a new folder. Cold starts with an empty
cache, warm with a full one. The tools take turns, so that they share the machine's moods.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import inputs
from inputs import Wheel

TOOLS = Path(sys.executable).parent
# Nothing of the user's pip or uv settings, so that no tool leaves loopback.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}


def touch_memory() -> None:
    """A virtual machine may hand free pages back to its host, and is then slow to use them again.
    Without this, a run's time would depend on how much the run before it had just freed."""
    free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    bytearray(b"x") * min(free // 2, 4 << 30)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Tool:
    name: str
    home: Path
    command: list[str]
    seconds: dict[str, list[float]] = field(default_factory=dict)
    peak_mb: float = 0

    def run(self, command: list[str]) -> float:
        environment = ENVIRONMENT | {"HOME": str(self.home), "CURIG_CACHE": "cache"}
        start = time.perf_counter()
        subprocess.run(command, cwd=self.home, env=environment, check=True)
        return time.perf_counter() - start

    def clear(self, *names: str) -> None:
        for name in names:
            shutil.rmtree(self.home / name, ignore_errors=True)
        os.sync()

    def cold(self) -> None:
        self.clear("target", "cache")
        touch_memory()
        before = children_cpu()
        # GNU time, because a child's peak would otherwise start at this process's own.
        took = self.run(["/usr/bin/time", "--format=%M", "--output=peak", *self.command])
        self.seconds.setdefault("cold", []).append(took)
        self.seconds.setdefault("cpu", []).append(children_cpu() - before)
        self.peak_mb = max(self.peak_mb, int((self.home / "peak").read_text()) * 1024 / 1e6)

    def warm(self) -> None:
        self.clear("target")
        self.again("warm")

    def again(self, kind: str) -> None:
        self.seconds.setdefault(kind, []).append(self.run(self.command))

    def median(self, kind: str) -> float:
        return statistics.median(self.seconds[kind])

    def libraries(self) -> dict[str, str]:
        found = (self.home / "target").rglob("*.so.*")
        return {path.name: inputs.sha256(path) for path in found if not path.is_symlink()}


def curig_tool(curig: str, home: Path, url: str, packages: list[str]) -> Tool:
    home.mkdir()
    lines = ['cuda = "13"', f'index = "{url}/simple"', "[packages]", *packages]
    (home / "curig.toml").write_text("\n".join(lines) + "\n")
    tool = Tool("curig", home, [curig, "sync", "--quiet", "--locked", "--target", "target"])
    tool.run([curig, "lock", "--quiet"])
    return tool


def wheel_tools(curig: str, work: Path, url: str, wheels: list[Wheel]) -> list[Tool]:
    work.mkdir()
    packages = [f'{w.project} = {{ version = "{w.version}", deps = false }}' for w in wheels]
    tools = [curig_tool(curig, work / "curig", url, packages)]
    pins = work / "requirements.txt"
    pins.write_text("".join(f"{w.project}=={w.version} --hash=sha256:{w.sha256}\n" for w in wheels))
    install = ["install", "--quiet", "--no-deps", "--require-hashes", "-r", str(pins)]
    install += ["--index-url", f"{url}/simple", "--target", "target", "--cache-dir", "cache"]
    uv = [str(TOOLS / "uv"), "pip", *install, "--python", sys.executable]
    # pip caches plain HTTP only from a trusted host.
    pip = [sys.executable, "-m", "pip", *install, "--no-compile", "--trusted-host", "127.0.0.1"]
    for name, command in {"uv": uv, "pip": [*pip, "--disable-pip-version-check"]}.items():
        (work / name).mkdir()
        tools.append(Tool(name, work / name, command))
    return tools


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def row(label: str, cells: list[str]) -> None:
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def time_row(label: str, kind: str, tools: list[Tool]) -> None:
    ours = tools[0].median(kind)
    peers = [f"{shown(t.median(kind))} ({t.median(kind) / ours:.1f}x)" for t in tools[1:]]
    row(label, [shown(ours), *peers] + ["-"] * (3 - len(tools)))


def memory_row(label: str, tools: list[Tool]) -> None:
    row(label, [f"{tool.peak_mb:.0f} MB" for tool in tools] + ["-"] * (3 - len(tools)))


def compare(tools: list[Tool], rounds: int) -> None:
    for number in range(rounds):
        for tool in tools[:2]:
            tool.cold()
            if number + 1 < rounds:
                tool.clear("target", "cache")
    # pip takes several times as long as the rest together, so it gets one round.
    tools[2].cold()
    expected = tools[0].libraries()
    if not expected or any(tool.libraries() != expected for tool in tools[1:]):
        sys.exit("error: the tools did not install the same libraries")
    for _ in range(rounds * 4):
        for tool in tools[:2]:
            tool.warm()
            tool.again("idle")
    tools[2].warm()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    cache = Path(os.environ["CURIG_DEV_CACHE"])
    files = cache / "bench"
    files.mkdir(parents=True, exist_ok=True)
    wheels = inputs.real_wheels(files)
    huge = inputs.huge_wheel(files, wheels[0])
    hungry = inputs.hungry_archives(files, wheels[0])

    for peer in ("uv", "pip"):
        print(*subprocess.check_output([TOOLS / peer, "--version"], text=True).split()[:2])
    packed = sum(wheel.path.stat().st_size for wheel in wheels)
    print(f"{len(wheels)} wheels, {packed / 1e6:.0f} MB, {len(os.sched_getaffinity(0))} cores")
    print(f"Medians of {arguments.rounds} rounds (pip: one); in brackets, times as long as curig\n")
    with tempfile.TemporaryDirectory(dir=cache) as name:
        work = Path(name)
        with inputs.serve(files, [*wheels, huge], work) as url:
            tools = wheel_tools(arguments.curig, work / "real", url, wheels)
            compare(tools, arguments.rounds)
            row("", [tool.name for tool in tools])
            row("---", ["---"] * 3)
            time_row("Cold", "cold", tools)
            spreads = [(min(t.seconds["cold"]), max(t.seconds["cold"])) for t in tools[:2]]
            row("Cold, fastest and slowest", [f"{a:.2f} s, {b:.2f} s" for a, b in spreads] + ["-"])
            time_row("Cold, CPU time", "cpu", tools)
            time_row("Warm, into a new folder", "warm", tools)
            time_row("Nothing to do", "idle", tools[:2])
            memory_row("Peak memory, cold", tools)
            shutil.rmtree(work / "real")

            tools = wheel_tools(arguments.curig, work / "huge", url, [huge])[:2]
            for tool in tools:
                tool.cold()
                tool.clear("target", "cache")
            size = huge.path.stat().st_size / 1e9
            memory_row(f"Peak memory, a {size:.1f} GB wheel of one 4.8 GB library", tools)

            packages = [
                f'w{n} = {{ url = "{url}/files/{path.name}", sha256 = "{inputs.sha256(path)}" }}'
                for n, path in enumerate(hungry)
            ]
            tool = curig_tool(arguments.curig, work / "xz", url, packages)
            tool.cold()
            memory_row(f"Peak memory, {len(hungry)} xz archives with 64 MiB windows", [tool])


if __name__ == "__main__":
    main()
