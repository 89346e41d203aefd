"""`curig wheels` on vLLM's requirements, from the real index: the answer, and a warm install."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools import TOOLS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    cache = Path(os.environ["CURIG_DEV_CACHE"])
    with tempfile.TemporaryDirectory(dir=cache) as name:
        work = Path(name)
        (work / "r.txt").write_text("vllm==0.35.0\n")
        env = os.environ | {"PATH": f"{TOOLS}:/usr/bin:/bin", "VIRTUAL_ENV": f"{name}/venv"}
        env |= {"CURIG_INDEX": "pip", "CURIG_CACHE": str(cache / "store"), "UV_NO_CACHE": "1"}

        def timed(*command: str | Path) -> float:
            shutil.rmtree(work / "venv", ignore_errors=True)
            subprocess.run(
                [sys.executable, "-m", "venv", "--without-pip", work / "venv"], check=True
            )
            os.sync()
            start = time.perf_counter()
            subprocess.run(command, cwd=work, env=env, check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - start

        curig = [os.path.abspath(arguments.curig), "wheels", "-q", "r.txt"]
        timed(*curig, "--install")
        (work / "venv/lib").rename(work / "installed")
        files = sum(path.is_file() for path in (work / "installed").rglob("*"))
        pairs: dict[str, list[list[str | Path]]] = {
            "A cold answer, beside `uv pip compile`": [
                [*curig, "--refresh"],
                [TOOLS / "uv", "pip", "compile", "-q", "r.txt"],
            ],
            f"A warm `--install`, beside `cp -al` of its {files:,} files": [
                [*curig, "--install"],
                ["cp", "-al", "installed", "venv/copy"],
            ],
        }
        print("\n| vLLM's requirements | curig | The peer |\n|---|---|---|")
        for title, commands in pairs.items():
            runs = [[timed(*command) for command in commands] for _ in range(arguments.rounds)]
            ours, its = (statistics.median(times) for times in zip(*runs, strict=True))
            print(f"| {title} | {ours * 1e3:,.0f} ms | {its * 1e3:,.0f} ms ({its / ours:.2f}x) |")


if __name__ == "__main__":
    main()
