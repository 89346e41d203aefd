"""Real projects behind `curig wheels`, beside what their installer does alone."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from projects import ARGUMENTS, PROJECTS

from support.environments import UV
from support.jobs import differences, state_of, write_files
from support.programs import CACHE, TOOLS
from support.user import CURIG
from support.venvs import new_venv

CUDA = r"nvidia-(cu(blas|da-|dnn-cu|dss|fft|file|rand|solver|sparse)|nccl|nv(jitlink|shmem|tx|vm))"


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("project", PROJECTS)
def test_no_cuda_wheel_is_left_to_the_installer(tmp_path, project, installer):
    for name, text in PROJECTS[project].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    site = new_venv(tmp_path / ".venv")
    shutil.copytree(TOOLS.parent / "new-pip/pip", site / "pip")
    env = os.environ | UV | {"VIRTUAL_ENV": str(tmp_path / ".venv"), "CURIG_INDEX": "pip"}
    env |= {"CURIG_CACHE": str(CACHE / "store"), "PATH": f"{TOOLS}:/usr/bin:/bin"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    ours, theirs = ARGUMENTS.get(project, (["requirements.txt"], ["-r", "requirements.txt"]))
    done = run(CURIG, "wheels", *ours, "--installer", installer, "--refresh", "--install", "--json")
    # llama_factory requires a package that has only an sdist, which curig says.
    assert not re.findall(r"warning: (?!nvidia-ml-py3 \S+ has no wheel).*", done.stderr)
    assert len([w for w in json.loads(done.stdout)["wheels"] if re.match(CUDA, w["name"])]) >= 3
    if installer == "uv":
        plan = run("uv", "pip", "install", "--dry-run", *theirs).stderr
        names = re.findall(r"^ [-+] ([\w.-]+)", plan, re.M)
    else:
        options = ["--dry-run", "--use-feature=fast-deps", "--report=plan.json"]
        run(".venv/bin/python", "-m", "pip", "install", *options, *theirs)
        plan = json.loads((tmp_path / "plan.json").read_text())["install"]
        names = [item["metadata"]["name"].replace("_", "-") for item in plan]
    assert len(names) > 5 and [name for name in names if re.match(CUDA, name)] == []


def digest_if_large(path):
    if path.stat().st_size < 1 << 20:
        return path.read_bytes()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("project", PROJECTS)
def test_a_whole_job_ends_as_it_does_alone(tmp_path, project, installer):
    theirs = ARGUMENTS.get(project, (None, ["-r", "requirements.txt"]))[1]
    program = ["uv", "pip"] if installer == "uv" else [".venv/bin/python", "-m", "pip"]
    top, states = tmp_path / "project", []
    env = os.environ | UV | {"VIRTUAL_ENV": str(top / ".venv"), "CURIG_INDEX": "pip"}
    env |= {"CURIG_CACHE": str(tmp_path / "store"), "PATH": f"{TOOLS}:/usr/bin:/bin"}
    for wrapper in ([], [CURIG, "wheels", "--json", "--"]):
        write_files(top, PROJECTS[project])
        (new_venv(top / ".venv") / "pip").symlink_to(TOOLS.parent / "new-pip/pip")
        command = [*wrapper, *program, "install", *theirs]
        done = subprocess.run(command, cwd=top, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        states.append(state_of(top, tmp_path, digest_if_large))
        owners = Counter(
            row for name, rows in states[-1].items() if name.endswith("/RECORD") for row in rows
        )
        shutil.rmtree(top)
    shutil.rmtree(tmp_path / "store")
    # uv installs in no fixed order, so either of two wheels may get a path that both have.
    shared = tuple(row for row, count in owners.items() if count > 1 and installer == "uv")
    # Of the installers, only uv makes a folder that a wheel lists and puts nothing into.
    changed = [name for name, pair in differences(*states).items() if pair != ("folder", None)]
    # pip 26 imports nothing once it installs, so it cannot compile joblib's one file in Big5.
    shared += ("special_encoding.cpython-311.pyc", "joblib-1.6.0.dist-info/RECORD") * (
        project == "whisperx"
    )
    assert [name for name in changed if not name.endswith(shared)] == []
    packages = json.loads(done.stdout)["packages"]
    assert len([one for one in packages if one["supplied"] and re.match(CUDA, one["name"])]) >= 3
