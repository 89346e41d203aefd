"""`curig wheels --install`, warm, beside uv and the usual shell script, into new virtualenvs."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
from tools import ENVIRONMENT, TOOLS, touch_memory

# What projects keep for this: fetch each wheel unless a good copy is there, then pre-install it.
SCRIPT = """
for url; do
  file=wheels/${url##*/}
  unzip -tq "$file" >/dev/null 2>&1 || curl -fsS --create-dirs -o "$file" "$url"
done
"$PIP" --python venv/bin/python install --quiet --no-deps --no-index --no-cache-dir wheels/*.whl
"""


def timed(command: list[str], work: Path, env: dict[str, str]) -> float:
    shutil.rmtree(work / "venv", ignore_errors=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", work / "venv"], check=True)
    os.sync()
    touch_memory()
    start = time.perf_counter()
    subprocess.run(command, cwd=work, env=ENVIRONMENT | env, check=True)
    took = time.perf_counter() - start
    if len(list(work.glob("venv/lib/*/site-packages/nvidia/*/lib/*.so.*"))) < 10:
        raise SystemExit(f"{command[0]} did not install the libraries")
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--elsewhere", default="/dev/shm", help="a folder on another filesystem")
    arguments = parser.parse_args()
    cache = Path(os.environ["CURIG_DEV_CACHE"])
    wheels = [w for w in inputs.real_wheels(cache / "bench") if "nvrtc" not in w.project]
    with (
        tempfile.TemporaryDirectory(dir=cache) as name,
        tempfile.TemporaryDirectory(dir=arguments.elsewhere) as elsewhere,
        inputs.serve(cache / "bench", wheels, Path(name)) as url,
    ):
        work = Path(name)
        pins = [f"{w.project}=={w.version} --hash=sha256:{w.sha256}\n" for w in wheels]
        (work / "r.txt").write_text("".join(pins))
        curig = [os.path.abspath(arguments.curig), "wheels", "-q", "r.txt", "--install"]
        uv = [str(TOOLS / "uv"), "pip", "install", "-q", "--no-deps", "-r", "r.txt"]
        script = ["sh", "-ec", SCRIPT, "sh", *(f"{url}/files/{w.path.name}" for w in wheels)]
        env = {"HOME": name, "VIRTUAL_ENV": f"{name}/venv", "PIP": str(TOOLS / "pip")}
        env |= {"CURIG_INDEX": f"{url}/simple", "UV_DEFAULT_INDEX": f"{url}/simple"}
        env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore"}

        def medians(commands: list[list[str]], folder: str, rounds: int) -> list[float]:
            caches = env | {"CURIG_CACHE": f"{folder}/store", "UV_CACHE_DIR": f"{folder}/uv"}
            runs = [[timed(each, work, caches) for each in commands] for _ in range(rounds + 1)]
            return [statistics.median(times) for times in zip(*runs[1:], strict=True)]

        size = sum(wheel.path.stat().st_size for wheel in wheels) / 1e6
        print(f"\nWarm installs of {', '.join(w.project for w in wheels)} ({size:.0f} MB)\n")
        print("| | curig | uv | The script |\n|---|---|---|---|")
        (scripted,) = medians([script], name, 1)
        for title, folder, rounds in (
            ("Linked", name, arguments.rounds),
            ("Store on another mount", elsewhere, 7),
        ):
            ours, its = medians([curig, uv], folder, rounds)
            peers = [f"{value * 1e3:,.0f} ms ({value / ours:,.1f}x)" for value in (its, scripted)]
            print(f"| {title} | {ours * 1e3:,.1f} ms | {' | '.join(peers)} |")


if __name__ == "__main__":
    main()
