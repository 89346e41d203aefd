"""`curig fix` on small environments whose packages really load, with the real uv and pip."""

import os
import pty
import shutil
import subprocess
import tomllib

import pytest

from support.elf import program
from support.machine import cublas, nvjitlink
from support.miniature import MACHINE, Miniature
from support.user import shown_on

OLD_DRIVER = ("--driver", "535.104.05", "--gpu", "sm_90")
IS_MAPPED = "print('libcublas' in open('/proc/self/maps').read())"


def actions(report):
    return [(step["action"], step["what"]) for step in report["steps"]]


@pytest.fixture
def lacking(host, index):
    """Nothing has brought the cuBLAS that it opens."""
    env = Miniature(host, index, "ctranslate2")
    assert not env.works("ctranslate2")
    return env


@pytest.fixture
def cured(lacking):
    lacking.fix("--yes")
    return lacking


def test_one_fix_installs_a_wheel_and_makes_it_found(lacking):
    before = lacking.state
    report = lacking.fix("--yes")
    assert (report["state"], report["left"]) == ("applied", [])
    assert actions(report)[0] == ("install", "nvidia-cublas-cu12")
    assert ("load", "libcublas.so.12") in actions(report)
    assert [finding["code"] for finding in report["cured"]] == ["missing-library"]
    assert lacking.works("ctranslate2") and not lacking.complaints()
    assert lacking.host.json("doctor", ".venv", *MACHINE)["verdict"] == "ready"
    assert lacking.fix("--yes")["state"] == "unchanged"
    assert lacking.fix("--undo")["state"] == "undone"
    assert lacking.state == before
    assert "no fix to undo" in lacking.host.run("fix", "--undo").stdout


@pytest.mark.parametrize(
    ("options", "code"), [((), 1), (("--dry-run",), 0), (("--dry-run", "-y"), 0)]
)
def test_without_consent_nothing_changes(lacking, options, code):
    before = lacking.state
    said = lacking.host.run("fix", *MACHINE, *options, code=code).stdout
    assert "nvidia-cublas-cu12" in said and "Nothing was changed" in said
    assert lacking.state == before


@pytest.mark.parametrize("answer", ["y", "n"])
def test_on_a_terminal_it_shows_the_plan_and_asks(lacking, answer):
    host, (ours, theirs) = lacking.host, pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    command = [*host.wrap(), host.program, "fix", *MACHINE]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run(command, env=host.env, cwd=host.project, timeout=60, **streams)
    screen = shown_on(ours, theirs).decode()
    assert screen.index("The plan for") < screen.index("Make these changes?")
    assert lacking.works("ctranslate2") == (answer == "y")


def test_a_healthy_environment_is_not_touched(host, index, site):
    env = Miniature(host, index, "learn", "solve")
    before, requests = env.state, len(site.gets("/"))
    assert env.fix("--yes")["steps"] == []
    assert (env.state, len(site.gets("/"))) == (before, requests)


def test_the_cure_outlives_the_store_and_a_move(cured):
    cured.host.run("cache", "gc", "--max-size", "0")
    shutil.rmtree(cured.host.store)
    cured.python = cured.top.rename(cured.host.top / "moved here") / "bin/python"
    assert cured.works("ctranslate2")


@pytest.mark.parametrize(
    ("code", "is_mapped"),
    [
        ("import json", False),
        ("import importlib.util; assert importlib.util.find_spec('ctranslate2')", False),
        ("import importlib; importlib.import_module('ctranslate2')", True),
    ],
)
def test_only_an_import_of_the_package_loads_anything(cured, code, is_mapped):
    script = f"{code}; {IS_MAPPED}; import sys; print('ctypes' in sys.modules)"
    assert cured.host.execute(cured.python, "-I", "-c", script).stdout == f"{is_mapped}\n" * 2


def test_with_no_driver_the_hook_loads_nothing(cured):
    script = f"try: import ctranslate2\nexcept AssertionError: {IS_MAPPED}"
    assert cured.host.execute(cured.python, "-c", script, LD_LIBRARY_PATH="").stdout == "False\n"


def test_a_hook_whose_libraries_are_gone_is_silent_and_is_mended(cured):
    cured.uv("uninstall", "nvidia-cublas-cu12")
    assert cured.host.execute(cured.python, "-c", "").stderr == ""
    assert not cured.host.json("doctor", ".venv", *MACHINE, code=1)["ready"]
    cured.fix("--yes")
    assert cured.works("ctranslate2")


def test_an_old_library_on_the_path_is_passed_over(host, index):
    env = Miniature(host, index, "solve")
    host.env["LD_LIBRARY_PATH"] += f":{host.folder('image', nvjitlink(12, 1))}"
    assert not env.works("solve")
    assert actions(env.fix("--yes")) == [("load", "libnvJitLink.so.12")]
    assert env.works("solve")


def test_a_wheel_comes_in_the_release_that_another_package_pins(host, index):
    env = Miniature(host, index, "ctranslate2", "learn")
    env.uv("uninstall", "nvidia-cublas-cu12")
    fixes = [f["fix"] for f in host.json("doctor", ".venv", *MACHINE, code=1)["findings"]]
    assert fixes and all("nvidia-cublas-cu12==12.4.5.8" in fix for fix in fixes)
    env.fix("--yes")
    assert env.versions["nvidia-cublas-cu12"] == "12.4.5.8"
    assert env.works("learn") and env.works("ctranslate2")


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_a_framework_gets_the_build_for_an_old_driver(host, index, installer):
    env = Miniature(host, index, "torch", installer=installer)
    before = env.state
    report = env.fix("--yes", machine=OLD_DRIVER)
    assert ("replace", "torch") in actions(report)
    assert env.versions["torch"] == "2.10.0" and "nvidia-cuda-runtime" not in env.versions
    assert env.works("torch") and not env.complaints()
    env.fix("--undo")
    assert env.state == before


def test_two_majors_of_one_file_are_left_to_the_user(host, index):
    env = Miniature(host, index, "learn")
    env.uv("install", "modern")
    before = env.state
    (left, *_) = env.fix("--yes", code=1)["left"]
    assert left["code"] == "wheel-file-conflict" and "its own environment" in left["fix"]
    assert env.state == before


def test_what_the_machine_lacks_is_printed_and_the_rest_is_cured(lacking):
    lacking.host.driver(init=100)
    said = lacking.host.run("fix", "--yes", code=1).stdout
    assert "container-no-gpu" in said.split("This is left for you to do")[1]
    assert "Partly fixed: 1 error left" in said and lacking.works("ctranslate2")


def test_an_index_that_fails_is_named_and_nothing_changes(lacking, site):
    before = lacking.state
    del site.files["/simple/nvidia-cublas-cu12/"]
    (left,) = lacking.fix("--yes", code=1)["left"]
    assert "nvidia-cublas-cu12" in left["obstacles"][0]
    assert lacking.state == before


def test_undo_keeps_a_file_that_was_changed_since(cured):
    hook = cured.site / "_curig_hook.txt"
    hook.write_text(hook.read_text() + "mine\n")
    before = cured.state
    assert "_curig_hook.txt has changed" in cured.host.run("fix", "--undo", code=2).stderr
    assert cured.state == before


def test_fixes_are_taken_back_one_at_a_time(host, index):
    env = Miniature(host, index, "ctranslate2", "solve")
    states = [env.state]
    env.fix("--yes")
    states.append(env.state)
    host.env["LD_LIBRARY_PATH"] += f":{host.folder('image', nvjitlink(12, 1))}"
    env.fix("--yes")
    assert env.works("solve") and env.works("ctranslate2")
    while states:
        env.fix("--undo")
        assert env.state == states.pop()


def test_the_lines_for_pyproject_keep_the_cure_through_uv_sync(host, index):
    env = Miniature(host, index)
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n'
    host.put("project/pyproject.toml", f'{head}dependencies = ["ctranslate2"]\n')
    host.execute("uv", "sync")
    lines = env.fix("--yes")["pyproject"]
    host.execute("uv", "run", "python", "-c", "import ctranslate2")
    host.execute("uv", "sync")
    assert not env.works("ctranslate2")
    added = tomllib.loads(lines)["project"]["dependencies"]
    host.put("project/pyproject.toml", f"{head}dependencies = {['ctranslate2', *added]}\n")
    host.execute("uv", "sync")
    assert env.works("ctranslate2")


def test_a_program_gets_a_pin_and_a_launcher(host):
    host.driver()
    host.folder("elsewhere/lib", cublas(), "12.4.5.8")
    host.libs("elsewhere/lib")
    main = 'int main(int count, char** words) { return !strcmp(words[1], "a b") ? 7 : 1; }'
    app = host.put("project/it's $(my) app", program(["libcublas.so.12"], main))
    launcher = host.json("fix", app, "--yes", *MACHINE)["launcher"]
    host.remove("elsewhere")
    host.execute(app, "a b", code=127)
    host.execute(launcher, "a b", code=7)
    assert host.json("fix", app, "--yes", *MACHINE)["state"] == "unchanged"
    host.run("fix", app, "--undo")
    assert not os.path.exists(os.path.dirname(launcher))
