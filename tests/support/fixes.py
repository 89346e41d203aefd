"""Runs a fix that doctor printed for a fake machine, with the real pip and the real curig."""

import os
import subprocess
import sys

from support.archives import Program, wheel
from support.machine import SP
from support.user import CURIG
from support.venvs import new_venv


def installed(machine):
    for info in (machine.top / SP).glob("*.dist-info"):
        yield info, *info.name.removesuffix(".dist-info").split("-")


def pack_wheels(machine, folder):
    folder.mkdir()
    for info, project, version in installed(machine):
        paths = [row.split(",")[0] for row in (info / "RECORD").read_text().splitlines()]
        there = [path for path in paths if (info.parent / path).exists()]
        files = {path: Program((info.parent / path).read_bytes()) for path in there}
        name, data = wheel(project.replace("_", "-"), version, files, "any")
        (folder / name).write_bytes(data)


def make_uninstallable(machine):
    for info, _, version in installed(machine):
        with (info / "METADATA").open("a") as metadata, (info / "RECORD").open("a") as record:
            metadata.write(f"Version: {version}\nMetadata-Version: 2.1\n")
            record.writelines(f"{info.name}/{name},,\n" for name in os.listdir(info))


def run_fix(fix, machine, wheels_of):
    """The index has the wheels that are installed on another machine."""
    if fix.startswith(("export ", "unset ")):
        return machine.apply(fix)
    work = machine.top.with_name("work")
    site = new_venv(work / "venv")
    pack_wheels(wheels_of, work / "index")
    make_uninstallable(machine)
    (machine.top / SP).replace(site)
    script = fix.replace("/venv/bin/python -m pip", f"{sys.executable} -m pip")
    script = script.replace("--python /venv", "--python venv").replace("curig ", f"{CURIG} ")
    env = {"PIP_PYTHON": "venv", "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    env |= {"PIP_FIND_LINKS": "index", "CURIG_INDEX": "index", "HOME": str(work)}
    subprocess.run(["/bin/sh", "-ec", script], cwd=work, env=env, check=True)
    return site.replace(machine.top / SP)
