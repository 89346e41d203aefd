"""No answer outlives what it depended on, in curig or in the tools that read its files."""

import platform
import shutil
import subprocess
import time

import pytest

from support.archives import tar, wheel
from support.nvidia import Index
from support.user import snapshot
from support.venvs import demo_wheel


def versions(user, *arguments):
    return [(w["name"], w["version"]) for w in user.json("wheels", *arguments)["wheels"]]


def test_each_index_has_its_own_answer(user, new_site):
    for release, name in (("12.8.1", "nvidia-cublas-cu12"), ("13.0.1", "nvidia-cublas")):
        index = Index(new_site())
        index.add_release(release)
        pin = (name, f"{release[:4]}.81")
        index.add(
            "torch", *wheel("torch", "2.9.0", {}, "any", ["Requires-Dist: {}=={}".format(*pin)])
        )
        assert versions(user, "torch==2.9.0", "--index", index.url) == [pin]


def test_urls_that_differ_in_their_query_are_two_files(user, site):
    name = demo_wheel("1.0")[0]
    bodies = [demo_wheel("1.0", f"build = {n}\n")[1] for n in (1, 2)]
    for number, body in enumerate(bodies):
        site.files[f"/{name}"] = body
        user.run("wheels", f"{site.url}/{name}?build={number}", "--dir", number)
        assert (user.project / str(number) / name).read_bytes() == body


def test_markers_see_the_pythons_patch_number(demo):
    full = platform.python_version()
    (demo.project / "r.txt").write_text(
        f"nvidia-demo==1.0; python_full_version < '{full}'\n"
        f"nvidia-demo==1.1; python_full_version == '{full}'\n"
    )
    assert versions(demo, "r.txt") == [("nvidia-demo", "1.1")]


def test_a_login_page_is_not_remembered_as_a_wheel(user, index, site):
    index.add_cudnn("9.19.0.56", hashed=False)
    real = {path: body for path, body in site.files.items() if "nvidia_cudnn" in path}
    site.files |= dict.fromkeys(real, b"<!doctype html><title>Sign in</title>")
    assert "login" in user.fails(4, "add", "cudnn", "--cuda", "13.0", "--source", "wheel")
    site.files |= real
    user.run("add", "cudnn", "--cuda", "13.0")
    user.run("sync")


def test_python_runs_the_code_of_the_version_that_is_installed(demo):
    for version in ("1.0", "1.1", "1.0"):
        demo.run("wheels", f"nvidia-demo=={version}", "--install")
        code = [demo.python, "-c", "import demo; print(demo.release)"]
        assert subprocess.check_output(code, text=True, env={}).strip() == version


@pytest.fixture
def upgrade(user, pinned):
    def to(minor):
        archive = tar({"include/version.h": f"#define MINOR {minor}\n".encode()})
        user.write(f"h = {pinned(f'h{minor}.tar.xz', archive)}", top="")
        user.run("sync")

    return to


def test_make_sees_an_upgrade_and_nothing_else(user, upgrade):
    (user.project / "Makefile").write_text("built: .curig/include/version.h\n\tcat $< >$@\n")
    for minor in (11, 12, 11):
        upgrade(minor)
        subprocess.run(["make", "-s"], cwd=user.project, check=True)
        assert str(minor) in (user.project / "built").read_text()
    header = user.prefix / "include/version.h"
    dated = header.stat().st_mtime_ns
    user.run("add", "cudart", "--cuda", "13.0")
    user.run("sync")
    assert header.stat().st_mtime_ns == dated < time.time_ns()


@pytest.mark.parametrize("anew", [False, True])
def test_rsync_sees_an_upgrade(user, upgrade, anew):
    for minor in (11, 12, 13):
        if anew:
            shutil.rmtree(user.prefix, ignore_errors=True)
        upgrade(minor)
        subprocess.run(["rsync", "-a", f"{user.prefix}/", user.home / "copy"], check=True)
        assert snapshot(user.home / "copy/include") == snapshot(user.prefix / "include")


def test_upgrade_replaces_a_lock_with_merge_markers(synced):
    good = synced.lock_file.read_text()
    synced.lock_file.write_text(f"<<<<<<< HEAD\n{good}=======\n{good}>>>>>>> other\n")
    assert "curig lock --upgrade" in synced.fails(2, "sync")
    for command in (["list"], ["wheels", "nvidia-cublas==13.0.82"], ["cache", "list"], ["env"]):
        synced.run(*command)
    synced.run("lock", "--upgrade")
    assert synced.lock_file.read_text() == good


@pytest.mark.parametrize("change", ["add", "slice", "damage"])
def test_env_warns_of_a_stale_prefix_and_its_advice_works(synced, change):
    assert synced.run("env").stderr == ""
    if change == "add":
        synced.run("add", "nvrtc")
    elif change == "slice":
        synced.write('cudart = { files = ["include"] }')
    else:
        (synced.prefix / "lib/libcudart.so.13").unlink()
    advice = synced.run("env").stderr.rsplit("`", 2)[1].split()
    synced.run(*advice[1:])
    assert advice[0] == "curig" and synced.run("env").stderr == ""
