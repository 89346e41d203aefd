"""A cold sync of xz archives, beside the loop that people write, which checks hashes too."""

import argparse
import os
import tempfile
from pathlib import Path

import inputs
from tools import (
    Tool,
    beside,
    curig_tool,
    heading,
    pinned,
    require_same_libraries,
    row,
    shown,
    take_turns,
)

LOOP = """
mkdir target
while [ $# -gt 0 ]; do
  { curl -fsS "$1" | tee /dev/fd/3 | tar xJ -C target --strip-components=1 --exclude='*.a'; } 3>&1 |
    openssl dgst -sha256 | grep -q "$2"
  shift 2
done
"""


def tools_for(curig: str, work: Path, url: str, paths: list[Path]) -> list[Tool]:
    (work / "loop").mkdir(parents=True)
    packages = pinned(url, paths, ', strip = 1, files = ["lib/*.so.*"]')
    loop = ["bash", "-euo", "pipefail", "-c", LOOP, "bash"]
    loop += [word for p in paths for word in (f"{url}/files/{p.name}", inputs.sha256(p))]
    return [curig_tool(curig, work / "curig", url, packages), Tool("loop", work / "loop", loop)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    files = Path(os.environ["CURIG_DEV_CACHE"], "bench")
    paths = inputs.redist_archives(files, inputs.real_wheels(files))
    with (
        tempfile.TemporaryDirectory(dir=files.parent) as name,
        inputs.serve(files, [], Path(name)) as url,
    ):
        tools = tools_for(arguments.curig, Path(name, "tools"), url, paths)
        ours, its = take_turns(tools, arguments.rounds)
        require_same_libraries(tools)
    size = sum(path.stat().st_size for path in paths) / 1e6
    heading("Cold", ["curig", "`curl` into `tar xJ`"])
    row(f"{len(paths)} xz archives, {size:.0f} MB", [shown(ours), beside(its, ours)])


if __name__ == "__main__":
    main()
