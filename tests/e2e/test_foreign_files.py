"""What curig did not make is refused, moved aside with a word, or left alone."""

import json
import os
import stat
import subprocess

import pytest

from support.elf import program
from support.machine import cublas, cusparse, nvjitlink, nvrtc, plain
from support.user import snapshot
from support.venvs import demo_wheel

MINE = "a day's work\n"


def put(path, text=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def kinds(host):
    """A prefix of each kind, and the command that writes each."""
    host.folder("old", cublas() | plain("libcudart.so.12"))
    host.put("app", program([]))
    host.run("add", "cudart", "--cuda", "13.0")
    host.writers = {
        "a project's prefix": ["sync", "--target"],
        "a pin": ["pin", "--from", host.top / "old"],
        "a bundle": ["bundle", host.top / "app", "-o"],
    }
    return host


def test_no_kind_of_prefix_replaces_another(kinds):
    for number, (kind, maker) in enumerate(kinds.writers.items()):
        kinds.run(*maker, f"made{number}")
        for other in kinds.writers.values():
            if other is not maker:
                assert f"it is {kind}" in kinds.fails(2, *other, f"made{number}")
        kinds.run(*maker, f"made{number}")


def test_a_pin_with_an_empty_manifest_is_not_taken_for_a_project(kinds):
    kinds.run(*kinds.writers["a pin"], "pin")
    (kinds.project / "pin/curig.manifest").unlink()
    (kinds.project / "pin/curig.manifest").touch()
    assert "libcublas" in kinds.fails(2, "sync", "--target", "pin")


def test_doctors_fix_for_a_damaged_pin_mends_it(kinds):
    kinds.libs("old")
    kinds.run("pin", kinds.top / "pin")
    whole = snapshot(kinds.top / "pin/lib")
    kinds.put("pin/lib/libcublasLt.so.12", b"")
    (fix, *_) = (
        f["fix"] for f in kinds.json("doctor", "--no-driver", kinds.top / "pin", code=1)["findings"]
    )
    assert fix.startswith("curig pin")
    kinds.execute("sh", "-c", f'curig() {{ "{kinds.program}" "$@"; }}; {fix}')
    assert snapshot(kinds.top / "pin/lib") == whole


def test_a_pin_keeps_the_families_that_were_not_named(host):
    host.folder("new", cublas(symbols=("gemm", "newer")), "12.9.1.4")
    host.folder("older", cublas() | plain("libcudart.so.12"), "12.1.3.1")
    host.run("pin", "pin", "--from", host.top / "new")
    before = snapshot(host.project / "pin/lib")
    host.remove("new")
    host.run("pin", "pin", "--from", host.top / "older", "--with", "cudart")
    assert before.items() < snapshot(host.project / "pin/lib").items()
    host.run("pin", "pin", "--from", host.top / "older", "--with", "cublas")
    assert not before.items() <= snapshot(host.project / "pin/lib").items()


def test_a_pin_keeps_a_family_that_cannot_load_now(host):
    host.folder("first", cusparse(12, 4) | nvjitlink(12, 4))
    host.folder("second", plain("libcudart.so.12"))
    host.run("pin", "pin", "--from", host.top / "first")
    host.remove("first", "project/pin/lib/libnvJitLink*")
    host.run("pin", "pin", "--from", host.top / "second", "--with", "cudart")
    assert {"libcusparse.so.12", "libcudart.so.12"} <= set(snapshot(host.project / "pin/lib"))


def test_pins_at_once_all_arrive(host):
    files = plain("libcudart.so.12") | nvrtc("12.4") | nvjitlink(12, 4)
    source = host.folder("source", files)
    for attempt in range(8):
        names = ("cudart", "nvrtc", "nvjitlink")
        runs = [host.start("pin", f"pin{attempt}", "--from", source, "--with", n) for n in names]
        assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
        assert set(files) <= set(snapshot(host.project / f"pin{attempt}/lib"))


@pytest.mark.parametrize(
    "name", ["lib/libplugin.so", "notes/a.txt", ".curig-tmp-mine", "lib/libcudart.so.13"]
)
def test_run_leaves_a_users_file_and_sync_moves_it_aside(synced, name):
    (synced.prefix / name).unlink(missing_ok=True)
    mine = put(synced.prefix / name)
    synced.run("run", "-q", "--", "true")
    synced.run("add", "nvrtc")
    synced.run("run", "-q", "--", "true")
    assert mine.read_text() == MINE and "lib/libnvrtc.so.13" in synced.files
    assert ".curig.saved" in synced.run("sync", "-q").stderr
    assert snapshot(synced.project / ".curig.saved") == {name: MINE.encode()}


def test_a_prefix_without_its_manifest_is_refused_if_it_holds_more(synced):
    mine = put(synced.prefix / "notes/a.txt")
    (synced.prefix / "curig.manifest").unlink()
    (synced.prefix / "curig.manifest").touch()
    assert "`notes`" in synced.fails(2, "sync")
    mine.parent.rename(synced.project / "notes")
    synced.run("sync")


def test_sync_follows_no_link_in_a_prefix(synced):
    elsewhere = put(synced.home / "elsewhere/cudart.h").parent
    subprocess.run(["rm", "-r", synced.prefix / "include"], check=True)
    (synced.prefix / "include").symlink_to(elsewhere)
    synced.run("sync")
    assert snapshot(elsewhere) == {"cudart.h": MINE.encode()}
    assert not (synced.prefix / "include").is_symlink()


@pytest.mark.parametrize("place", ["data", "lib/deep/data"])
def test_sync_crosses_no_mount_in_a_prefix(synced, mounts, place):
    volume = put(synced.home / "volume/a.txt").parent
    (synced.prefix / place).mkdir(parents=True)
    synced.run("add", "nvrtc")
    synced.run("sync", wrap=mounts(f'mount --bind {volume} .curig/{place}; "$@"'))
    assert snapshot(volume) == {"a.txt": MINE.encode()} and "lib/libnvrtc.so.13" in synced.files


def test_a_bundle_does_not_replace_its_own_program(kinds):
    kinds.run("bundle", kinds.top / "app", "-o", "dist")
    assert "is being bundled" in kinds.fails(2, "bundle", "dist/libexec/app", "-o", "dist")


@pytest.mark.parametrize("form", ["sbom", "oci"])
def test_an_export_replaces_no_input_and_keeps_a_users_file(synced, form):
    (synced.project / "alias").symlink_to("curig.lock")
    for name in ("curig.toml", "curig.lock", "alias", ".curig/lib/libcudart.so.13"):
        assert "cannot replace" in synced.fails(2, "export", form, "-o", name)
    put(synced.project / "out")
    assert "out.saved" in synced.run("export", form, "-o", "out", "-q").stderr
    assert synced.run("export", form, "-o", "out", "-q").stderr == ""
    assert (synced.project / "out.saved").read_text() == MINE


def test_an_export_is_written_into_a_fifo_a_device_or_stdout(synced):
    expected = json.loads(synced.run("export", "sbom", "-o", "-").stdout)
    assert expected["components"] and not (synced.project / "-").exists()
    assert json.loads(synced.run("export", "sbom", "-o", "/dev/stdout").stdout) == expected
    pipe = synced.home / "pipe"
    os.mkfifo(pipe)
    writer = synced.start("export", "sbom", "-o", pipe)
    assert json.loads(pipe.read_text()) == expected
    writer.communicate()
    assert writer.returncode == 0 and stat.S_ISFIFO(pipe.stat().st_mode)
    assert "is a folder" in synced.fails(2, "export", "cmake", "-o", "-")
    assert "stdout" in synced.fails(2, "export", "sbom", "-o", "-", "--json")


@pytest.mark.parametrize("name", ["simple/index.html", "simple/nvidia-demo/index.html"])
def test_a_wheelhouse_keeps_a_users_pages(demo, name):
    put(demo.project / "house" / name)
    assert "curig did not write it" in demo.fails(2, "wheels", "nvidia-demo==1.0", "--dir", "house")


def test_a_wheelhouse_keeps_a_users_own_build(demo, site):
    name, patched = demo_wheel("1.0", "patched = True\n")
    (theirs,) = demo.json("wheels", "nvidia-demo==1.0")["wheels"]
    put(demo.project / "house" / name).write_bytes(patched)
    link = f"{site.url}/files/{name}#sha256={theirs['sha256']}"
    assert "curig did not write it" in demo.fails(2, "wheels", link, "--dir", "house")
    demo.run("wheels", "nvidia-demo==1.0", "--dir", "house")
    assert (demo.project / "house" / name).read_bytes() == patched
    assert demo.json("wheels", "nvidia-demo==1.0")["wheels"][0]["sha256"] == theirs["sha256"]


def test_a_wheels_lock_replaces_no_other_file(demo):
    put(demo.project / "r.txt", "nvidia-demo==1.0\n")
    put(demo.project / "other.toml", "a = 1\n")
    for name in ("r.txt", "other.toml"):
        demo.fails(2, "wheels", "r.txt", "--lock", name)


def test_wheels_locks_at_once_all_arrive(demo):
    pins = ["nvidia-demo==1.0", "nvidia-demo==1.1", "nvidia-cublas==13.0.82"]
    for attempt in range(5):
        runs = [demo.start("wheels", pin, "--lock", f"{attempt}.lock") for pin in pins]
        assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
        assert (demo.project / f"{attempt}.lock").read_text().count("[[request]]") == 3


@pytest.mark.parametrize("is_recorded", [True, False])
def test_install_writes_through_no_link_to_a_source_tree(demo, is_recorded):
    """flit's `install --symlink` leaves such a link, and lists it in RECORD."""
    source = put(demo.home / "src/demo/__init__.py")
    (demo.site / "demo").symlink_to(source.parent)
    if is_recorded:
        put(demo.site / "nvidia_demo-0.1.dist-info/METADATA", "Name: nvidia-demo\nVersion: 0.1\n")
        put(demo.site / "nvidia_demo-0.1.dist-info/RECORD", "demo,,\ndemo/__init__.py,,\n")
    demo.run("wheels", "nvidia-demo==1.0", "--install", code=0 if is_recorded else 2)
    assert source.read_text() == MINE
    assert ((demo.site / "demo/__init__.py").read_text() != MINE) == is_recorded


def test_install_moves_a_file_that_no_wheel_owns(demo):
    put(demo.site / "demo/__init__.py")
    assert "site-packages.saved" in demo.run("wheels", "nvidia-demo==1.0", "--install", "-q").stderr
    assert snapshot(demo.site.with_suffix(".saved")) == {"demo/__init__.py": MINE.encode()}


def test_gc_and_verify_leave_a_users_files_in_the_store(synced):
    synced.run("wheels")
    synced.run("run", "--with", "nvrtc", "--no-driver", "true")
    folders = [path for path in synced.store.rglob("*") if path.is_dir() and not path.is_symlink()]
    mine = [put(folder / name) for folder in folders for name in ("notes.txt", "work/a")]
    for path in [*mine, *folders]:
        os.utime(path, (1, 1))
    synced.run("cache", "verify")
    synced.run("cache", "gc", "--max-size", "0")
    assert [path for path in mine if not path.exists()] == []
    assert not list(synced.store.glob("v1/entries/*/archive"))


@pytest.mark.parametrize("closes", ["", "exec 200<&- 201<&-;"])
def test_gc_leaves_the_set_of_a_running_program(user, closes):
    script = (
        f'{closes} echo up; read _ <go; cat "$CUDA_HOME/lib/libnvrtc.so.13" "$LD_AUDIT" >/dev/null'
    )
    os.mkfifo(user.project / "go")
    running = user.start(
        "run", "--with", "nvrtc", "--cuda", "13.0", "--no-driver", "bash", "-c", script
    )
    assert running.stdout.readline() == "up\n"
    for folder in user.store.glob("v1/runs/*"):
        os.utime(folder, (1, 1))
    assert user.json("cache", "gc", "--max-size", "0")["in_use"] > 0
    (user.project / "go").write_text("\n")
    running.communicate()
    assert running.returncode == 0
    assert user.json("cache", "gc", "--max-size", "0")["size_left"] == 0
