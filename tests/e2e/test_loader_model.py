"""The model against glibc's own loader and ldconfig, on random layouts."""

import json
import os
import random
import re
import shutil
import subprocess

import pytest

from support.elf import foreign, program, so
from support.machine import Tree
from support.user import CURIG

SEEDS = range(int(os.environ.get("CURIG_TEST_LAYOUTS", "60")))
LINKED = [f"lib{letter}.so.1" for letter in "pqrst"]
OPENED = ["libnccl.so.2", "libcurand.so.10"]  # the model follows only CUDA's names
FOLDERS = ["a", "b", "c", "bin", "d/lib/x86_64-linux-gnu", "d/lib64", "a/glibc-hwcaps/x86-64-v2"]

# Calls each object's open_names(), in the order of loading, then lists the objects.
MAIN = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
int main(void) {
  struct link_map *first = dlopen(0, RTLD_LAZY), *owner;
  Dl_info info;
  for (struct link_map *map = first; map; map = map->l_next) {
    void *handle = map == first ? first : dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    int (*open_them)(void) = handle ? dlsym(handle, "open_names") : 0;
    if (open_them && dladdr1(open_them, &info, (void **)&owner, RTLD_DL_LINKMAP)
        && owner == map) open_them();
  }
  for (struct link_map *map = first->l_next; map; map = map->l_next) printf("%s\\n", map->l_name);
  return 0;
}
"""


def random_path(rng, top, separators=":"):
    entries = [f"{top}/{name}" for name in ("a", "b", "c", "link", "nowhere", "b/", "d/$LIB")]
    entries += [
        "$ORIGIN",
        "${ORIGIN}/../a",
        "$ORIGIN/../b",
        "$ORIGIN/../c",
        "../c",
        "",
        "$ORIGINAL",
    ]
    return rng.choice(separators).join(rng.sample(entries, rng.randint(1, 4)))


def random_options(rng, top, choices):
    options = {"needs": rng.sample(choices, min(len(choices), rng.randint(0, 3)))}
    if kind := rng.choice(["rpath", "rpath", "runpath", None]):
        options[kind] = random_path(rng, top) or "."
    if rng.random() < 0.4:
        options["opens"] = [rng.choice(OPENED)]
    return options


def build(rng, tree):
    top = tree.top
    for folder in [*FOLDERS, "deep/er"]:
        (top / folder).mkdir(parents=True, exist_ok=True)
    tree.link("link", "deep/er")
    for index, name in enumerate(OPENED + LINKED):
        for folder in rng.sample([*FOLDERS, "deep/er"], rng.randint(3, 6)):
            options = random_options(
                rng, top, [n for n in (OPENED + LINKED)[index + 1 :] if n in LINKED]
            )
            options["options"] = ["-z", "nodefaultlib"] * (rng.random() < 0.1)
            if name in LINKED and folder not in ("b", "c"):  # ldconfig reads those two
                options["soname"] = rng.choice([name, name, name, "", rng.choice(LINKED)])
            data, roll = so(name, **options), rng.random()
            if roll < 0.08:
                tree.link(f"{folder}/{name}", f"{top}/{rng.choice(FOLDERS)}/{name}")
            else:
                tree.put(
                    f"{folder}/{name}", foreign(data, rng.choice([32, 64])) if roll < 0.2 else data
                )
    options = random_options(rng, top, LINKED)
    options["needs"] = options["needs"] or LINKED[:1]
    tree.put("bin/app", program(code=MAIN, options=["-E"], **options))
    tree.link("deep/app", "../bin/app")
    tree.put(
        "ld.so.conf", "".join(f"{top}/{f}\n" for f in rng.sample(["b", "c"], rng.randint(0, 2)))
    )

    env = {"LD_LIBRARY_PATH": random_path(rng, top, ":;")} if rng.random() < 0.7 else {}
    if rng.random() < 0.25:
        env["LD_PRELOAD"] = rng.choice([rng.choice(LINKED), f"{top}/a/{rng.choice(LINKED)}"])
    return top / rng.choice(["bin/app", "deep/app"]), env


def same_files(paths, top):
    """Each by the real folder that it was opened in, and the name that it was opened by."""
    return {
        (os.path.realpath(top / os.path.dirname(path)), os.path.basename(path))
        for path in paths
        if re.search(r"lib([p-t]|nccl|curand)\.so", path)
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_the_model_loads_what_glibc_loads(tmp_path, mounts, seed):
    tree = Tree(tmp_path)
    app, env = build(random.Random(seed), tree)
    ldconfig = shutil.which("ldconfig", path="/usr/sbin:/sbin:/usr/bin")
    script = f"""[ ! -d /var/cache/ldconfig ] || mount -t tmpfs none /var/cache/ldconfig
        {ldconfig} -X -i -f ../ld.so.conf -C ../ld.so.cache 2>/dev/null
        mount --bind ../ld.so.cache /etc/ld.so.cache
        app=$1 curig=$2; shift 2; set +e
        env "$@" LD_TRACE_LOADED_OBJECTS=1 "$app" >../traced
        env "$@" "$app" >../ran
        for setting; do shift; set -- "$@" --env "$setting"; done
        "$curig" doctor --no-driver --json "$@" "$app" >../model"""
    settings = [f"{name}={value}" for name, value in env.items()]
    command = [*mounts(script), app, CURIG, *settings]
    subprocess.run(command, cwd=tmp_path / "a", env={"PATH": "/usr/bin:/bin"}, capture_output=True)

    here = tmp_path / "a"
    rows = json.loads((tmp_path / "model").read_text())["libraries"]
    traced = (tmp_path / "traced").read_text()
    at_start = [row for row in rows if not row["at_run_time"]]
    found = same_files((row["path"] for row in at_start if row["path"]), here)
    assert found == same_files(re.findall(r"(\S+) \(0x", traced), here)
    assert {row["name"] for row in at_start if not row["path"]} == set(
        re.findall(r"(\S+) => not found", traced)
    )

    # The real loader gives up at a name that it cannot find, and the model goes on.
    if all(row["path"] for row in rows):
        ran = (tmp_path / "ran").read_text().splitlines()
        assert same_files((row["path"] for row in rows), here) == same_files(ran, here)
