import os

import pytest

from support.archives import wheel
from support.elf import so
from support.machine import SP, cublas, cudnn, cusparse, nvjitlink, plain
from support.nvidia import CPUS, HERE
from support.user import snapshot


@pytest.fixture
def installs(host):
    host.wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas())
    host.wheel("nvidia-cublas", "13.1.0.3", "nvidia/cu13/lib", cublas(13))
    host.put(f"{SP}/nvidia_cublas_cu12-12.4.5.8.dist-info/License.txt", "terms")
    host.folder("toolkit/lib64", cudnn("9.5.1", 12), "9.5.1")
    host.folder("toolkit/lib64", plain("libcudart.so.12"), "12.4.127")
    host.folder("toolkit/lib64", cusparse(12, 4))
    host.env |= {"VIRTUAL_ENV": str(host.top / "venv"), "CUDA_HOME": str(host.top / "toolkit")}
    host.pin = host.top / ".local/share/curig/cuda"
    return host


def summary(report):
    return [
        (i["kind"], i["cuda"], i["complete"], {p["name"]: p["version"] for p in i["packages"]})
        for i in report["installs"]
    ]


def test_list_shows_each_place_for_each_major(installs):
    report = installs.json("list")
    assert summary(report) == [
        ("wheels", 13, True, {"cublas": "13.1.0.3"}),
        ("wheels", 12, True, {"cublas": "12.4.5.8"}),
        ("toolkit", 12, False, {"cudart": "12.4.127", "cudnn": "9.5.1", "cusparse": None}),
    ]
    assert report["installs"][1]["size"] == sum(map(len, cublas().values()))
    text = installs.run("list").stdout
    assert text.split()[:6] == ["WHERE", "KIND", "CUDA", "SIZE", "COMPLETE", "PACKAGES"]
    assert "it needs libnvJitLink.so.12, which is not there" in text


def test_list_reads_condas_versions_and_says_when_there_is_nothing(host):
    assert "No CUDA libraries" in host.run("list").stderr and host.json("list")["installs"] == []
    host.so("conda/lib/libcurand.so.10")
    host.put("conda/conda-meta/libcurand-10.4.0.35-h1_0.json", '{"files": ["lib/libcurand.so.10"]}')
    report = host.json("list", CONDA_PREFIX=host.top / "conda")
    assert summary(report) == [("conda", 13, True, {"curand": "10.4.0.35"})]


def test_a_pin_has_one_copy_of_each_file_and_outlives_its_sources(installs):
    report = installs.json("pin", installs.pin)
    assert (report["cuda"], report["changed"]) == (12, True)
    assert {p["name"] for p in report["packages"]} == {"cublas", "cudart", "cudnn"}
    assert {"cusparse", "cufft"} <= set(report["missing"])
    files = [path for path in (installs.pin / "lib").iterdir() if not path.is_symlink()]
    assert {path.name for path in files} == {*cublas(), *cudnn("9.5.1"), "libcudart.so.12"}
    assert all(path.stat().st_nlink == 1 for path in files)
    assert (installs.pin / "licenses/cublas/License.txt").read_text() == "terms"

    installs.remove("venv", "toolkit")
    versions = {"cublas": "12.4.5.8", "cudart": "12.4.127", "cudnn": "9.5.1"}
    assert summary(installs.json("list")) == [("prefix", 12, True, versions)]
    assert installs.json("doctor", "--no-driver", installs.pin)["ready"]


def test_pinning_again_from_the_pin_itself_loses_nothing(installs):
    installs.run("pin", installs.pin)
    before = snapshot(installs.pin)
    assert not installs.json("pin", installs.pin)["changed"]
    installs.remove("venv", "toolkit")
    assert "is up to date" in installs.run("pin", installs.pin, "--from", installs.pin).stderr
    assert snapshot(installs.pin) == before

    installs.so("more/libnccl.so.2")
    installs.run("pin", installs.pin, "--with", "nccl", "--from", installs.top / "more")
    after = snapshot(installs.pin)
    del before["curig.manifest"]
    assert before.items() < after.items() and "lib/libnccl.so.2" in after


def test_the_default_folder_is_the_users_or_for_root_the_shared_one(installs):
    installs.run("pin", wrap=["unshare", "-U", "--map-user=1000"])
    assert (installs.pin / "lib/libcudart.so.12").exists()
    installs.script += "mount -t tmpfs none /opt"
    assert installs.json("pin")["prefix"] == "/opt/curig/cuda"


def test_pin_for_a_target_says_what_is_missing_and_can_fetch_it(installs, index):
    target = installs.so("plugin.so", ["libcublas.so.12", "libcusparse.so.12"])
    result = installs.run("pin", "out", "--for", target, code=1)
    assert [line.split()[:2] for line in result.stdout.splitlines()][-1] == ["nvjitlink", "missing"]
    assert "--fetch" in result.stderr and not (installs.project / "out/lib/libcudnn.so.9").exists()

    files = {f"nvidia/nvjitlink/lib/{name}": data for name, data in nvjitlink(12, 8).items()}
    project = "nvidia-nvjitlink-cu12"
    index.add(project, *wheel(project, "12.8.81", files, f"manylinux_2_27_{CPUS[HERE]}"))
    report = installs.json("pin", "out", "--for", target, "--fetch")
    assert report["missing"] == []
    assert {p["name"] for p in report["packages"]} == {"cublas", "cusparse", "nvjitlink"}


def test_pin_changes_only_what_is_its_own(installs):
    installs.put("project/mine/notes.txt", "precious")
    assert "curig did not make it" in installs.fails(2, "pin", "mine")
    installs.run("pin", "out")
    assert "set for CUDA 12" in installs.fails(2, "pin", "out", "--cuda", "13")
    installs.put("project/out/notes.txt", "precious")
    assert "notes.txt" in installs.fails(2, "pin", "out")
    installs.run("add", "cudart", "--cuda", "13.0")
    installs.run("sync")
    assert "project's prefix" in installs.fails(2, "pin", ".curig")
    assert "did you mean" in installs.fails(2, "pin", "new", "--with", "cudn")
    installs.fails(2, "pin", "new", "--from", "nowhere")


def test_a_full_disk_leaves_the_old_pin(installs):
    installs.put("more/libnccl.so.2", so("libnccl.so.2") + os.urandom(2 << 20))
    script = f"""mkdir disk; mount -t tmpfs -o size=1m none disk; "$1" pin disk/p >/dev/null
        cp -r disk/p before
        ! "$1" pin disk/p --with nccl --from {installs.top}/more
        diff -r before disk/p; ls -A disk"""
    result = installs.run(wrap=["sh", "-ec", script, "sh"])
    assert result.stdout == "p\n" and "free" in result.stderr


def test_nothing_to_pin(host):
    assert "nothing to pin" in host.run("pin", "out", code=1).stderr
    assert snapshot(host.project) == {}
