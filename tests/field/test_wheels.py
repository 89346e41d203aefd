"""After `curig wheels --install`, the real installer would download and replace no CUDA wheel."""

import json
import os
import re
import shutil
import subprocess

import pytest
from projects import ARGUMENTS, PROJECTS

from support.environments import UV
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
    assert "warning" not in done.stderr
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
