import os
import subprocess

import pytest

from support.user import snapshot

LIBRARY = "lib/libcudart.so.13"


@pytest.mark.parametrize(
    "theirs", [{"notes.txt": "mine"}, {".hidden": ""}, {"curig.manifest": "a list of mine"}]
)
def test_a_folder_that_is_not_ours_is_refused_before_any_download(user, site, theirs):
    user.write('cudart = "*"')
    user.prefix.mkdir()
    for name, text in theirs.items():
        (user.prefix / name).write_text(text)
    assert "curig did not make it" in user.fails(2, "sync")
    assert site.requests == []


def test_other_targets_that_cannot_be(synced):
    assert "not a folder" in synced.fails(2, "sync", "--target", "curig.toml")
    assert "holds the project" in synced.fails(2, "sync", "--target", ".")
    assert "holds the store" in synced.fails(2, "sync", CURIG_CACHE=synced.prefix / "store")
    (synced.prefix / "curig.manifest").write_text("curig-prefix 2\n")
    assert "a newer curig" in synced.fails(2, "sync")


@pytest.mark.parametrize(
    "damage",
    [
        f"rm {LIBRARY}",
        "rm -r include",
        "ln -sf elsewhere lib/libcudart.so",
        "touch lib/libstray.so",
        "mkdir stray",
        f"rm {LIBRARY}; echo other >{LIBRARY}",
        f"rm {LIBRARY}; mkfifo {LIBRARY}",
        "rm -r lib; touch lib",
    ],
)
def test_sync_restores_exactly_the_locked_set(synced, damage):
    expected = snapshot(synced.prefix)
    subprocess.run(damage, shell=True, cwd=synced.prefix, check=True)
    said = synced.run("sync", "--offline").stderr
    assert snapshot(synced.prefix) == expected and not (synced.prefix / "stray").exists()
    only_deleted = damage in (f"rm {LIBRARY}", "rm -r include")
    assert ("curig had not put" in said) != only_deleted
    saved = [] if only_deleted else [".curig.saved"]
    assert sorted(os.listdir(synced.project)) == [".curig", *saved, "curig.lock", "curig.toml"]


def test_files_are_read_only_and_links_relative(synced):
    paths = [synced.prefix / name for name in synced.files]
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o444}
    assert os.readlink(synced.prefix / "lib/libcudart.so") == "libcudart.so.13"
    assert os.readlink(synced.prefix / "lib64") == "lib"


def test_link_copy_shares_no_file_with_the_store(synced):
    synced.run("sync", "--link", "copy")
    synced.run("run", "true")
    assert (synced.prefix / LIBRARY).stat().st_nlink == 1


def test_no_cache_leaves_only_the_prefix(user):
    user.write('cudart = "*"')
    user.run("sync", "--no-cache", "--target", user.home / "opt/cuda")
    assert sorted(os.listdir(user.home)) == ["opt", "project"]
    assert os.listdir(user.home / "opt") == ["cuda"]
    assert (user.home / "opt/cuda" / LIBRARY).stat().st_nlink == 1


def test_a_link_to_the_target_stays_a_link(synced):
    (synced.home / "real").mkdir(mode=0o750)
    (synced.project / "link").symlink_to(synced.home / "real")
    synced.run("sync", "--target", "link/")
    assert (synced.project / "link").is_symlink() and (synced.home / "real" / LIBRARY).exists()
    assert (synced.home / "real").stat().st_mode & 0o777 == 0o750


def test_the_working_folder_is_filled_in_place(synced):
    here = synced.home / "here"
    here.mkdir()
    inode = here.stat().st_ino
    for package in ("cudart", "nvrtc"):
        synced.write(f'{package} = "*"')
        synced.run("sync", "--project", synced.project, "--target", ".", cwd=here)
        assert sorted(os.listdir(here / "lib")) == [
            f"lib{package}.so",
            f"lib{package}.so.13",
            "pkgconfig",
        ]
    assert here.stat().st_ino == inode


@pytest.mark.parametrize("mount", ["-t tmpfs volume", "--bind ../volume"])
def test_a_mount_point_is_filled_in_place(synced, mounts, mount):
    (synced.home / "volume").mkdir()
    (synced.project / "mnt").mkdir()
    script = f"""mount {mount} mnt; "$@"; "$1" add nvrtc; "$1" remove cudart; "$@"
        LC_ALL=C ls -A mnt mnt/lib"""
    listed = synced.run("sync", "--target", "mnt", wrap=mounts(script)).stdout.split()
    top = [
        "mnt:",
        "curig.manifest",
        "include",
        "lib",
        "lib64",
        "licenses",
        "targets",
        "version.json",
    ]
    assert listed == [*top, "mnt/lib:", "libnvrtc.so", "libnvrtc.so.13", "pkgconfig"]


def test_what_a_killed_sync_left_is_swept(synced):
    left = synced.project / ".curig-tmp-0123456789abcdef/prefix"
    left.mkdir(parents=True)
    synced.run("add", "nvrtc")
    synced.run("sync")
    assert not left.parent.exists()
