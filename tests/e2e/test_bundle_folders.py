"""Bundles of an application's folder. The folder itself, under the real loader, is the oracle."""

import os
import platform
import random
import shutil
import subprocess
import zipfile

import pytest

from support.archives import wheel
from support.elf import program, so
from support.machine import cudnn, plain
from support.roots import add_glibc, run_inside
from support.shipped import publish_loadable
from support.user import snapshot

# Each argument is a library to open beside the program, a variable, or a command.
MAIN = """int printf(), snprintf(), system(), fflush(), who();
void *dlopen(), *dlsym(); char *getenv(), *strrchr();
int main(int count, char **words) {
  char path[4096];
  *strrchr(words[0], '/') = 0;
  for (int i = 1; i < count; ++i) {
    snprintf(path, sizeof path, "%s/%s", words[0], words[i]);
    if (words[i][0] == '$') printf("%s\\n", getenv(words[i] + 1));
    else if (words[i][0] == '!') fflush(0), printf("%d\\n", system(words[i] + 1));
    else {
      void *library = dlopen(path, 2);
      int (*work)() = library ? dlsym(library, "work") : 0;
      printf("%d\\n", work ? work() : library ? 0 : -1);
    }
  }
}"""


def announced(name, label, needs=(), **options):
    code = f'int puts(); __attribute__((constructor)) static void say() {{ puts("{label}"); }}'
    return so(name, needs, code=code, **options)


def random_application(host, dice):
    """Returns the plugins, by their paths from the program's folder."""
    folders = ["lib", "lib/extra", "plugins", "../system"]
    names = [f"lib{letter}.so.1" for letter in "wxyz"]

    def search_path(folder):
        entries = []
        for other in dice.sample(folders, dice.randint(2, 4)):
            way = os.path.relpath(f"/app/{other}", f"/app/{folder}")
            absolute = os.path.normpath(host.top / "app" / other)
            entries.append(dice.choice([f"$ORIGIN/{way}"] * 3 + [absolute]))
        return {dice.choice(["rpath", "runpath"]): ":".join(entries)}

    for at, name in enumerate(names):
        for folder in dice.sample(folders, dice.choice([1, 1, 1, 2])):
            needs = dice.sample(names[at + 1 :], min(len(names) - at - 1, dice.randint(0, 1)))
            data = announced(name, f"{folder}/{name}", needs, **search_path(folder))
            host.folder(f"app/{folder}", {name: data}, dice.choice([None, "1.2"]))
    for plugin in ("one.so", "two.so"):
        data = announced(plugin, plugin, dice.sample(names, 1), **search_path("plugins"))
        host.put(f"app/plugins/{plugin}", data)
    host.put("app/bin/tool", program(dice.sample(names, 1), MAIN, **search_path("bin")))
    host.put("app/share/model.bin", dice.randbytes(20), mode=0o644)
    host.link("app/current", "share")
    return ["../plugins/one.so", "../plugins/two.so"]


def test_a_program_loads_the_same_files_from_its_bundle_as_from_its_folder(host):
    compared = 0
    for seed in range(int(os.environ.get("CURIG_TEST_LAYOUTS", "24"))):
        for old in ("app", "system", "moved here"):
            shutil.rmtree(host.top / old, ignore_errors=True)
        plugins = random_application(host, random.Random(seed))
        command = [host.top / "app/bin/tool"]
        alone = {one: subprocess.run([*command, one], capture_output=True) for one in plugins}
        if alone[plugins[0]].returncode != 0:
            continue
        made = host.start("bundle", host.top / "app", "-o", "dist")
        said = made.communicate()[1]
        if made.returncode != 0:
            assert "different libraries named" in said or "both be" in said, seed
            continue
        layout = snapshot(host.top / "app")
        host.remove("app")
        shutil.rmtree(host.top / "system", ignore_errors=True)
        moved = shutil.move(host.project / "dist", host.top / "moved here")
        assert snapshot(moved / "libexec") == layout and (moved / "libexec/current").is_symlink()
        for plugin, before in alone.items():
            if not before.stdout.endswith(b"-1\n"):
                assert host.execute(moved / "bin/tool", plugin).stdout == before.stdout.decode(), (
                    seed
                )
                compared += 1
    assert compared >= 10


@pytest.fixture
def folder(host):
    host.put("app/tool", program([], MAIN))
    return host.top / "app"


def test_a_folder_names_its_programs(host, folder):
    host.put("app/tools/other", program())
    assert "--main: tool, tools/other" in host.fails(2, "bundle", folder, "-o", "dist")
    for bad in ("nothing", "tools", "../app/../project", "/bin/sh"):
        assert "is no program in" in host.fails(2, "bundle", folder, "--main", bad, "-o", "dist")
    host.fails(2, "bundle", folder / "tool", "--main", "tool", "-o", "dist")
    host.put("app/start", '#!/bin/sh\nexec "$(dirname "$0")/tool" "$@"\n')
    (folder / "logs").mkdir()
    mains = ["--main", "start", "--main", folder / "tools/other"]
    said = host.run(
        "bundle", folder, *mains, "-o", "dist", "--env", "A=it's $(1)\n", "--env", "B=b"
    )
    assert said.stdout == "" and "bin/start or bin/other" in said.stderr
    assert host.execute("dist/bin/start", "$A", "$B", B="own").stdout == "it's $(1)\n\nown\n"
    assert (host.project / "dist/libexec/logs").is_dir()
    assert host.json("doctor", "--no-driver", "dist/bin/other")["target"].endswith("tools/other")


def test_every_library_of_a_folder_is_read(host, folder):
    host.folder("set", cudnn("9.19.0") | plain("libcufft.so.12"))
    host.libs("set")
    host.put("app/_internal/base_library.zip")
    host.put("app/_internal/libcudnn.so.9", cudnn("9.19.0")["libcudnn.so.9"])
    host.so("app/_internal/model/_C.so", ["libcudnn.so.9", "libcufft.so.12"])
    report = host.json("bundle", folder, "-o", "dist")
    assert {"lib/libcudnn_ops.so.9", "lib/libcufft.so.12"} < {f["path"] for f in report["files"]}
    assert report["sound"]
    host.so("app/_internal/extra/_D.so", ["libabsent.so.3"])
    said = host.run("bundle", folder, "-o", "dist").stderr
    assert "libabsent.so.3 (for _D.so)" in said and "nothing wrong" not in said

    root = add_glibc(host.top / "root")
    shutil.move(host.project / "dist", root)
    assert run_inside(root, "/dist/bin/tool", "_internal/model/_C.so") == "0\n"


def test_its_libraries_reach_its_own_children_and_no_others(host, folder):
    host.put("old/libz.so.1", announced("libz.so.1", "bundled"))
    host.put("app/helper", program(["libz.so.1"], runpath=str(host.top / "old")))
    theirs = host.put("bin/theirs", program(["libz.so.1"]))
    host.run("bundle", folder, "--main", "tool", "-o", "dist")
    host.remove("old")
    said = host.execute("dist/bin/tool", f"!{theirs}", "!dist/libexec/helper").stdout
    assert said == "0\nbundled\n0\n"


def test_programs_with_rival_libraries_are_refused(host):
    for cpu in ("avx2", "sse2"):
        host.put(f"{cpu}/libcore.so.1", announced("libcore.so.1", cpu))
        host.put(f"{cpu}/{cpu}", program(["libcore.so.1"], runpath="$ORIGIN"))
    programs = [host.top / "avx2/avx2", host.top / "sse2/sse2"]
    assert "bundle their folder" in host.fails(2, "bundle", *programs, "-o", "dist")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64's levels")
def test_a_bundle_takes_the_build_for_any_cpu(host):
    for place, label in (("libs", "any"), ("libs/glibc-hwcaps/x86-64-v2", "tuned")):
        host.put(f"{place}/libcore.so.1", announced("libcore.so.1", label))
    tool = host.put("tool", program(["libcore.so.1"], runpath="$ORIGIN/libs"))
    assert host.execute(tool).stdout == "tuned\n"
    host.run("bundle", tool, "-o", "dist")
    assert host.execute("dist/bin/tool").stdout == "any\n"


@pytest.mark.parametrize(
    ("driver", "said"),
    [
        ({}, "-1\n13\n1\nthe NVIDIA driver runs CUDA 13\n"),
        ({"cuda": 12080}, "12\n-1\n1\nthe NVIDIA driver runs CUDA 12\n"),
        ({"cuda": 11080}, "-1\n-1\n0\nthe NVIDIA driver is too old for CUDA 12\n"),
        ({"init": 100}, "-1\n13\n0\nthe NVIDIA driver finds no GPU to use\n"),
    ],
)
def test_the_launcher_enables_the_back_end_that_suits_the_driver(host, folder, driver, said):
    for major in (12, 13):
        same_name = so("libcurand.so.10", code=f"int work() {{ return {major}; }}")
        host.folder(f"set{major}", plain(f"libcudart.so.{major}") | {"libcurand.so.10": same_name})
        host.so(f"app/v{major}/libggml-cuda.so", [f"libcudart.so.{major}", "libcurand.so.10"])
    host.run("bundle", folder, "-o", "dist", CURIG_LIBS=f"{host.top}/set12:{host.top}/set13")
    host.driver(**driver)
    asked = ["v12/libggml-cuda.so", "v13/libggml-cuda.so", "$CURIG_GPU", "$CURIG_GPU_REASON"]
    assert host.execute("dist/bin/tool", *asked).stdout == said


def test_a_zip_holds_the_folder(host, folder):
    host.put("app/d\u00e9j\u00e0/large", random.Random(0).randbytes(700_000) * 2, mode=0o644)
    host.link("app/link", "tool")
    host.run("bundle", folder, "-o", host.top / "app-1.0")
    for _ in range(2):
        host.run("bundle", folder, "-o", "app-1.0.zip")
    assert os.listdir(host.project) == ["app-1.0.zip"]
    assert zipfile.ZipFile(host.project / "app-1.0.zip").testzip() is None
    subprocess.run(["unzip", "-q", "app-1.0.zip"], cwd=host.project, check=True)
    assert snapshot(host.project / "app-1.0") == snapshot(host.top / "app-1.0")
    assert (host.project / "app-1.0/libexec/link").is_symlink()
    assert host.execute("app-1.0/bin/tool", "$CURIG_GPU").stdout == "0\n"


def test_a_thin_folder_starts_on_placeholders_and_fetches_for_a_gpu(host, folder, index, site):
    publish_loadable(index)
    host.run("add", "curand", "cudart", "--cuda", "13.0.2")
    host.run("sync")
    for name in ("libcurand.so.10", "libcudart.so.13"):
        host.put(f"app/_internal/nvidia/{name}", (host.prefix / "lib" / name).read_bytes())
        host.link(f"app/_internal/{name}", f"nvidia/{name}")
    host.put("app/_internal/base_library.zip")
    needs = ["libcurand.so.10", "libcudart.so.13"]
    host.so("app/_internal/model/_C.so", needs)
    host.run("bundle", folder, "--thin", "-o", "dist")
    assert not list(host.project.glob("dist/libexec/**/libcurand*"))
    theirs = {"CURIG_CACHE": host.top / "theirs"}
    site.requests.clear()
    said = host.execute("dist/bin/tool", "_internal/model/_C.so", "$CURIG_GPU", **theirs)
    assert (said.stdout, site.requests) == ("0\n0\n", []) and "no NVIDIA driver" in said.stderr
    host.driver()
    asked = ["_internal/model/_C.so", "$CURIG_GPU", "$CUDA_VISIBLE_DEVICES"]
    assert host.execute("dist/bin/tool", *asked, **theirs).stdout == "0\n0\n\n"
    said = host.execute("dist/bin/tool", *asked[:2], CURIG_FETCH=1, **theirs)
    assert said.stdout == "0\n1\n" and len(site.gets(".whl")) == 1


def test_a_thin_folder_takes_its_releases_from_the_frozen_environment(host, folder, index):
    publish_loadable(index)
    _, site = host.venv()
    files = plain("libcurand.so.10")
    host.wheel("nvidia-curand-cu12", "10.3.9.90", "nvidia/curand/lib", files, site=site)
    runtime = plain("libcudart.so.12")
    host.wheel("nvidia-cuda-runtime-cu12", "12.8.90", "nvidia/cuda_runtime/lib", runtime, site=site)
    host.so("app/model/_C.so", ["libcurand.so.10"])
    said = host.run("bundle", folder, "--thin", "--for", host.top / "venv", "-o", "dist").stderr
    assert "curand 10.3.9.90" in said and os.listdir(host.project) == ["dist"]
    assert "Licence of" in said and "/licenses)" not in said  # that folder was only scratch
    host.driver()
    asked = ["model/_C.so", "$CURIG_GPU_REASON"]
    said = host.execute("dist/bin/tool", *asked, CURIG_FETCH=1, CURIG_CACHE=host.top / "theirs")
    assert said.stdout == "0\nthe NVIDIA driver runs CUDA 12\n"


def test_a_frozen_program_with_one_wheel_and_a_stray_copy(host, folder, index):
    publish_loadable(index)
    _, site = host.venv()
    files = plain("libcurand.so.10")
    host.wheel("nvidia-curand-cu12", "10.3.9.90", "nvidia/curand/lib", files, site=site)
    host.put(f"{site}/nvidia_curand_cu12-10.3.9.90.dist-info/licenses/License.txt", "terms")
    host.put("app/_internal/base_library.zip", "")
    own = host.put("app/_internal/nvidia/curand/lib/libcurand.so.10", files["libcurand.so.10"])
    host.put("app/_internal/libcurand.so.10", so("libcurand.so.10", strings=["the builder's"]))
    host.so("app/_internal/model/_C.so", opens=["libcurand.so.10"])
    environment = ("--for", host.top / "venv")
    assert "no licence" not in host.run("bundle", folder, *environment, "-o", "whole").stderr
    assert (host.project / "whole/lib/libcurand.so.10").read_bytes() == own.read_bytes()
    assert (host.project / "whole/licenses/curand/License.txt").read_text() == "terms"

    host.run("bundle", folder, "--thin", *environment, "-o", "thin")
    assert os.listdir(host.project / "thin/libexec/_internal/nvidia/curand/lib") == [".keep"]
    host.driver()
    said = host.execute("thin/bin/tool", CURIG_FETCH=0, CURIG_CACHE=host.top / "theirs")
    assert "does not have curand" in said.stderr and "Fetching" not in said.stderr


def test_a_thin_bundle_brings_what_its_fetched_libraries_link(host, folder, index):
    publish_loadable(index)
    files = {"libcurand.so.10": so("libcurand.so.10", ["libsupport.so.6"])}
    packed = {"nvidia/curand/lib/libcurand.so.10": files["libcurand.so.10"]}
    tag = f"manylinux_2_27_{platform.machine()}"
    index.add("nvidia-curand-cu12", *wheel("nvidia-curand-cu12", "10.3.9.99", packed, tag))
    _, site = host.venv()
    host.wheel("nvidia-curand-cu12", "10.3.9.99", "nvidia/curand/lib", files, site=site)
    host.so("app/model/_C.so", opens=["libcurand.so.10"])
    builders = host.so("system/libsupport.so.6").parent
    arguments = ("bundle", folder, "--thin", "--for", host.top / "venv", "-o", "dist")
    host.run(*arguments, LD_LIBRARY_PATH=builders)
    host.driver()
    start = ("dist/bin/tool", "$CURIG_GPU")
    assert host.execute(*start, CURIG_FETCH=1, CURIG_CACHE=host.top / "one").stdout == "1\n"
    (host.project / "dist/lib/libsupport.so.6").unlink()
    said = host.execute(*start, CURIG_FETCH=1, CURIG_CACHE=host.top / "two")
    assert said.stdout == "0\n" and "needs libsupport.so.6" in said.stderr
