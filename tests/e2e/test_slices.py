"""Which files of a package land where."""

import os
import subprocess

import pytest

from support.archives import HardLink, Link, Program, deb, shared_library, tar, wheel, zip_file
from support.nvidia import HERE
from support.user import snapshot

REDIST = 'cuda = "13.0"\nsource = "redist"'
LIBRARY = {f"lib/libcudart.so{ending}" for ending in ("", ".13", ".13.0.82")}
LICENCE = {"licenses/cudart/LICENSE"}


@pytest.fixture(autouse=True)
def release(redist):
    more = {"lib/libcudadevrt.a": b"small", "lib/libother_static.a": b"big static library"}
    redist.add_release(
        "13.0.2", redist.package("cuda", "cuda_cudart", "13.0.82", "libcudart", more=more)
    )


def test_big_static_libraries_are_never_written_unless_wanted(user, site):
    user.write('cudart = "*"', REDIST)
    user.run("sync")
    kept = {"lib/libcudart_static.a", "lib/libcudadevrt.a", "lib/stubs/libcudart.so"}
    assert kept <= user.files and "lib/libother_static.a" not in user.files
    assert b"big static library" not in snapshot(user.store).values()
    user.write("cudart = { static = true }", REDIST)
    user.run("sync", "--offline")
    assert "lib/libother_static.a" in user.files
    assert len(site.gets(".tar.xz")) == 1


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ('"lib/libcudart.so"', LIBRARY),
        ('"lib64/libcudart.so.13"', LIBRARY - {"lib/libcudart.so"}),
        ('"lib/*.so*"', LIBRARY),
        ('"**/*.h", "./bin/"', {"include/cudart.h", "bin/cudart-tool"}),
        ('"lib/libother_static.a"', {"lib/libother_static.a"}),
        ("", set()),
    ],
)
def test_files_takes_what_it_names_their_targets_and_the_licence(user, files, expected):
    user.write(f"cudart = {{ files = [{files}] }}", REDIST)
    user.run("sync")
    assert user.files == expected | LICENCE


def test_a_link_to_an_unlikely_name_still_brings_its_target(user, pinned):
    files = {"opt/real": b"content", "bin/tool": Link("../opt/real"), "opt/other": b"no"}
    user.write("tool = " + pinned("t.tar.xz", tar(files), 'files = ["bin/tool"]'))
    user.run("sync")
    assert user.files == {"bin/tool", "opt/real"}
    assert (user.prefix / "bin/tool").read_text() == "content"


def test_a_path_that_matches_nothing_fails_and_a_glob_warns(synced):
    synced.write('cudart = { files = ["lib/libcudart.so.12"] }')
    assert "did you mean `lib/libcudart.so.13`?" in synced.fails(2, "sync")
    synced.write('cudart = { files = ["lib/libcudart_static.a"] }')
    assert 'source = "redist"' in synced.fails(2, "sync")
    synced.write('cudart = { files = ["lib/*.a", "lib/libcudart.so"] }')
    assert f"`lib/*.a` in `files` matches nothing for {HERE}" in synced.run("sync").stderr
    synced.write("cudart = { static = true }")
    assert "no static libraries in its wheel" in synced.run("sync").stderr


def test_only_runtime_leaves_out_what_a_build_needs_and_run_keeps_it_so(user):
    user.write('cudart = "*"', REDIST)
    user.run("sync", "--only", "runtime")
    assert user.run("run", "cudart-tool").stdout == "tool\n"
    assert user.files == LIBRARY | LICENCE | {"bin/cudart-tool"}
    user.run("sync")
    assert "include/cudart.h" in user.files


@pytest.mark.parametrize("ending", ["tar.xz", "tar.gz", "tar.zst", "tar.bz2", "zip"])
def test_strip_and_into_place_an_archive_of_any_format(user, pinned, ending):
    files = {
        "x-1/LICENSE.txt": b"terms",
        "x-1/out/libx.so.1": Link("libx.so.1.0"),
        "x-1/out/libx.so.1.0": Program(b"library" * 100_000),
        "x-1/out/empty-\u00e9": b"",
    }
    data = zip_file(files) if ending == "zip" else tar(files, ending.removeprefix("tar."))
    more = 'strip = 2, into = "lib", build_file = "x.BUILD"'
    user.write(f"x = {pinned(f'x.{ending}', data, more)}", top="")
    user.run("sync")
    expected = {f"lib/libx.so{number}" for number in ("", ".1", ".1.0")}
    assert user.files == expected | {"lib/empty-\u00e9", "licenses/x/LICENSE.txt"}
    assert (user.prefix / "lib/libx.so").read_bytes() == b"library" * 100_000
    assert os.access(user.prefix / "lib/libx.so", os.X_OK)


def test_an_archive_of_another_shape_gets_a_hint(user, pinned):
    user.write(f"x = {pinned('x.tar.xz', tar({'x-1/lib/libx.so.1': b'x'}))}")
    assert "`strip` and `into`" in user.run("sync").stderr


def test_a_hard_link_is_a_second_name(user, pinned):
    files = {"./bin/a": Program(b"same"), "./bin/b": HardLink("./bin/a")}
    user.write("x = " + pinned("x.tar.xz", tar(files), 'files = ["bin/b"]'))
    user.run("sync")
    assert user.files == {"bin/b"} and (user.prefix / "bin/b").read_text() == "same"


@pytest.mark.parametrize("ending", ["xz", "zst", "gz"])
def test_a_debs_multiarch_folder_lands_in_lib_and_no_script_runs(user, pinned, ending):
    runtime = {
        "lib/aarch64-linux-gnu/libz.so.1": Link("libz.so.1.2.13"),
        "lib/aarch64-linux-gnu/libz.so.1.2.13": b"zlib",
        "usr/share/doc/zlib1g/copyright": b"terms",
    }
    dev = {
        "usr/lib/aarch64-linux-gnu/libzz.so": Link("/lib/aarch64-linux-gnu/libz.so.1"),
        "usr/lib/passwd": Link("/etc/passwd"),
        "usr/include/aarch64-linux-gnu/zlib.h": b"header",
        "usr/local/cuda-13.0/targets/sbsa-linux/lib/libnv.so": b"nv",
    }
    script = f"#!/bin/sh\ntouch {user.home}/ran\n".encode()
    user.write(
        f"zlib = {pinned('z.deb', deb(runtime, ending, script))}\n"
        f"zdev = {pinned('d.deb', deb(dev, ending))}"
    )
    user.run("sync")
    libraries = {f"lib/lib{name}" for name in ("z.so", "z.so.1", "z.so.1.2.13", "zz.so", "nv.so")}
    assert user.files == libraries | {"include/zlib.h", "licenses/zlib/copyright"}
    assert os.readlink(user.prefix / "lib/libzz.so") == "libz.so.1"
    assert not (user.home / "ran").exists()


@pytest.mark.parametrize(
    ("member", "path"),
    [
        ("nvidia/cublasmp/cu12/lib/libx.so.0", "lib/libx.so.0"),
        ("cutensor/lib/libx.so.2", "lib/libx.so.2"),
        ("tensorrt_libs/libx.so.10", "lib/libx.so.10"),
        ("nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so", "lib/libnvvm.so.4"),
        ("nvidia/cu13/lib/libnvvm.so.4", "nvvm/lib64/libnvvm.so"),
        ("nvidia/cu13/include/nvvm.h", "nvvm/include/nvvm.h"),
        ("nvidia/cusparselt/LICENSE.txt", "licenses/x/LICENSE.txt"),
        ("x-1.data/scripts/tool", "bin/tool"),
    ],
)
def test_each_layout_of_wheel(user, pinned, member, path):
    user.write(f"x = {pinned(*wheel('x', '1', {member: b'content'}))}")
    user.run("sync")
    assert (user.prefix / path).read_text() == "content"


@pytest.mark.parametrize("other", [{"lib/x": b"two"}, {"lib/x": Link("y")}, {"lib/x/y": b"one"}])
def test_different_bytes_for_one_path_name_both_packages(user, pinned, other):
    first = f"first = {pinned('1.tar.xz', tar({'lib/x': b'one'}))}"
    user.write(f"{first}\nsecond = {pinned('2.zip', zip_file({'lib/x': b'one'}))}")
    user.run("sync")
    user.write(f"{first}\nsecond = {pinned('3.zip', zip_file(other))}")
    user.run("lock")
    assert "first and second both have `lib/x`" in user.fails(2, "sync")


def test_patch_changes_a_private_copy_once(user, pinned):
    library = shared_library("libold.so")
    data = tar({"lib/libx.so.1": Link("libx.so.1.2"), "lib/libx.so.1.2": library, "text": b"text"})
    user.write(f"x = {pinned('x.tar.xz', data)}")
    user.run("sync", "--target", "plain")
    patch = 'patch = {{ files = ["{}"], runpath = "$ORIGIN/a b", soname = true }}'.format
    user.write(f"x = {pinned('x.tar.xz', data, patch('lib/*.so.1'))}")
    assert "patchelf is not on PATH" in user.fails(5, "sync", PATH="/none")
    user.run("sync")
    dynamic = subprocess.check_output(["readelf", "-d", user.prefix / "lib/libx.so.1"], text=True)
    assert "soname: [libx.so.1]" in dynamic and "runpath: [$ORIGIN/a b]" in dynamic
    assert (user.project / "plain/lib/libx.so.1").read_bytes() == library
    user.run("sync", "--target", "again", PATH="/none")
    user.run("cache", "verify")

    user.write(f"x = {pinned('x.tar.xz', data, patch('lib/*'))}")
    assert "can have one SONAME" in user.fails(2, "sync")
    user.write(f"x = {pinned('x.tar.xz', data, patch('text'))}")
    assert "cannot patch text" in user.fails(2, "sync")
