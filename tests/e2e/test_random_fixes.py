"""Environments that are broken in two or three ways at once. CURIG_TEST_SEEDS says how many."""

import json
import os
import random

import pytest

from support.machine import cublas, nvjitlink
from support.miniature import MACHINE, Miniature

SEEDS = int(os.environ.get("CURIG_TEST_SEEDS", 24))
MODULES = ("ctranslate2", "learn", "solve", "modern")


def libraries(env):
    return sorted(env.site.glob("nvidia/*/lib/*"))


def uninstall_a_wheel(env, chance):
    if names := sorted(name for name in env.versions if name.startswith("nvidia-")):
        env.uv("uninstall", chance.choice(names))


def delete_a_library(env, chance):
    if found := libraries(env):
        chance.choice(found).unlink()


def cut_a_library_short(env, chance):
    if found := libraries(env):
        os.truncate(chance.choice(found), chance.choice([0, 100, 3000]))


def install_another_release(env, chance):
    releases = ["nccl-cu12==2.19.3", "nvjitlink-cu12==12.1.105", "cublas-cu12==12.8.4.1"]
    env.uv("install", "--no-deps", f"nvidia-{chance.choice(releases)}")


def install_another_major_over_it(env, chance):
    env.uv("install", "nvidia-nccl-cu13")
    if chance.random() < 0.5:
        env.uv("uninstall", "nvidia-nccl-cu13")


def put_old_libraries_on_the_path(env, chance):
    light = {"libcublasLt.so.12": cublas(symbols=("other",))["libcublasLt.so.12"]}
    folder = env.host.folder("image", chance.choice([nvjitlink(12, 1), light]))
    env.host.env["LD_LIBRARY_PATH"] += f":{folder}"


def add_a_package_without_its_wheels(env, chance):
    env.uv("install", "--no-deps", chance.choice(MODULES))


def add_a_package_that_finds_nothing(env, chance):
    env.uv("install", "ctranslate2")


BREAKS = [
    uninstall_a_wheel,
    delete_a_library,
    cut_a_library_short,
    install_another_release,
    install_another_major_over_it,
    put_old_libraries_on_the_path,
    add_a_package_without_its_wheels,
    add_a_package_that_finds_nothing,
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_fix_cures_or_refuses_and_makes_nothing_worse(host, index, seed):
    chance = random.Random(seed)
    env = Miniature(host, index, *chance.choice([["learn"], ["solve"], ["learn", "solve"]]))
    for damage in chance.sample(BREAKS, chance.choice([2, 3])):
        print(damage.__name__)
        damage(env, chance)
    modules = set(MODULES) & env.versions.keys()
    before, worked, complaints = env.state, set(filter(env.works, modules)), env.complaints()
    print(env.versions, worked)

    process = host.start("fix", "--yes", "--json", *MACHINE)
    out, err = process.communicate(timeout=120)
    print(out, err)
    report = json.loads(out)
    assert process.returncode == bool(report["left"])
    working = set(filter(env.works, modules))
    assert working >= worked and env.complaints() <= complaints
    assert modules - working <= {name for left in report["left"] for name in left["packages"]}
    # Only these two need different bytes in one file.
    assert not report["left"] or {"learn", "modern"} <= modules
    assert (env.state == before) == (report["state"] == "unchanged")
    env.fix("--undo")
    assert env.state == before
