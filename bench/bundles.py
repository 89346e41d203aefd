"""The size of a whole and of a thin bundle, and what each adds to a warm start.

The program links cuBLAS and cuDNN. The driver is not asked, so that this runs with no GPU.
"""

import argparse
import os
import tempfile
from pathlib import Path

import inputs
from tools import Tool, heading, row, shown, wheel_tools


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curig", help="the path of the command")
    parser.add_argument("--rounds", type=int, default=201)
    arguments = parser.parse_args()
    files = Path(os.environ["CURIG_DEV_CACHE"], "bench")
    wheels = inputs.real_wheels(files)
    with (
        tempfile.TemporaryDirectory(dir=files.parent) as name,
        inputs.serve(files, wheels, Path(name)) as url,
    ):
        project = wheel_tools(arguments.curig, Path(name, "tools"), url, wheels)[0]
        project.run(project.command)
        home, lib = project.home, project.home / "target/lib"
        flags = [f"-Wl,-rpath,{lib}", "-l:libcudnn.so.9"]
        inputs.link_program(home / "app", lib / "libcublas.so.13", *flags)
        bundle = [arguments.curig, "bundle", "--quiet", "app", "-o"]
        project.run([*bundle, "whole"])
        project.run([*bundle, "thin", "--thin"])
        # The thin one would else reuse any toolkit that is installed, and so load other files.
        start = ["env", "CURIG_NO_DRIVER=1", f"CURIG_LIBS={lib}"]
        ways = [Tool(way, home, [*start, f"{way}/bin/app"]) for way in ("whole", "thin")]
        alone = Tool("alone", home, [*start, "./app"])
        ways[1].run(ways[1].command)
        for _ in range(arguments.rounds):
            for tool in (alone, *ways):
                tool.again("warm")
        heading("A bundle", ["Size", "The program alone", "From the bundle", "Added"])
        for tool in ways:
            size = sum(path.lstat().st_size for path in (home / tool.name).rglob("*"))
            before, after = alone.median("warm"), tool.median("warm")
            times = map(shown, (before, after, after - before))
            row(tool.name.capitalize(), [f"{size / 1e6:,.0f} MB", *times])


if __name__ == "__main__":
    main()
