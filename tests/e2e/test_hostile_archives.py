"""Each archive here has the hash that is pinned for it, so only its content can be refused."""

import lzma
import random
import struct
import tarfile
import warnings
import zipfile
import zlib

import pytest

from support.archives import HardLink, Link, Program, Special, compress, deb, tar, zip_file
from support.user import snapshot

ESCAPES = {
    "dots": {"../escaped": b"x"},
    "inner dots": {"lib/../../escaped": b"x"},
    "absolute": {"/escaped": b"x"},
    "backslash": {"..\\escaped": b"x"},
    "control": {"lib/\x1b[2J\nescaped": b"x"},
    "absolute link": {"lib/x": Link("/etc/passwd")},
    "climbing link": {"lib/x": Link("../../escaped")},
    "climbing chain": {"here": Link("."), "up": Link("here/..")},
    "file under a link": {"lib": Link("bin"), "lib/escaped": b"x"},
    "link after its file": {"lib/escaped": b"x", "lib": Link("bin")},
    "loop": {"a": Link("b"), "b": Link("a")},
    "twice": [("lib/x", b"1"), ("lib/x", b"2")],
    "deep": {"a/" * 100 + "x": b"x"},
}


def changed(data, marker, offset, new):
    at = data.rindex(marker) + offset
    return data[:at] + new + data[at + len(new) :]


def lying_size(size):
    data = changed(ZIP, b"PK\1\2", 24, struct.pack("<I", size))
    return changed(data, b"PK\3\4", 22, struct.pack("<I", size))


def overlapping():
    """The first member claims the second's bytes too, as in a zip bomb."""
    data = bytearray(zip_file({"a": b"1", "b": b"2"}, zipfile.ZIP_STORED))
    data[18] = data[data.index(b"PK\1\2") + 20] = 33
    return bytes(data)


def greedy_xz():
    """Asks for a 1 GiB window."""
    data = bytearray(lzma.compress(PLAIN))
    data[16] = 36
    data[20:24] = struct.pack("<I", zlib.crc32(data[12:20]))
    return bytes(data)


def endless_tar():
    member = tarfile.TarInfo("lib/x")
    member.size = 1 << 40
    return compress(member.tobuf(tarfile.GNU_FORMAT), "gz")


ZIP = zip_file({"lib/x": b"content" * 1000})
PLAIN = tar({"lib/x": random.Random(1).randbytes(50_000)}, ending="")
BROKEN = {
    "not a zip.zip": (PLAIN, "not a zip"),
    "trailing.zip": (ZIP + b"more", "bytes follow"),
    "leading.zip": (PLAIN + ZIP, "misplaced"),
    "names.zip": (changed(ZIP, b"PK\3\4", 34, b"y"), "disagree"),
    "crc.zip": (changed(changed(ZIP, b"PK\1\2", 16, b"1234"), b"PK\3\4", 14, b"1234"), "CRC"),
    "bomb.zip": (lying_size(10), "its size"),
    "short.zip": (lying_size(10_000), "its size"),
    "overlap.zip": (overlapping(), "overlaps"),
    "encrypted.zip": (changed(ZIP, b"PK\1\2", 8, b"\1"), "encrypted"),
    "zip.tar.gz": (ZIP, "corrupt"),
    "zip.tar": (ZIP, "refused"),
    "device.tar.xz": (tar({"null": Special(tarfile.CHRTYPE)}), "not a file, folder or link"),
    "fifo.tar.xz": (tar({"pipe": Special(tarfile.FIFOTYPE)}), "not a file, folder or link"),
    "hard.tar.xz": (tar({"x": HardLink("../../etc/passwd")}), "not an earlier file"),
    "greedy.tar.xz": (greedy_xz(), "of memory"),
    "greedy.tar.zst": (compress(PLAIN, "zst", "--long=30"), "of memory"),
    "endless.tar.gz": (endless_tar(), "unpacks to more than"),
    "climbing.deb": (deb({"lib/x": Link("/../escaped")}), "leads outside"),
    "empty.deb": (b"!<arch>\n", "no data.tar"),
} | {
    f"cut.tar.{ending}": (compress(PLAIN, ending)[:30_000], "ends early")
    for ending in ("gz", "xz", "zst", "bz2")
}


def refused(user, pinned, name, data):
    user.write(f'cudart = "*"\nevil = {pinned(name.replace(" ", "-"), data)}')
    user.run("lock")
    said = user.fails(4, "sync")
    assert "cannot sync evil: the archive is refused" in said and "\x1b" not in said
    assert not list(user.home.rglob("*escaped*"))
    return said


@pytest.mark.parametrize("ending", ["tar.xz", "zip"])
@pytest.mark.parametrize("case", ESCAPES)
def test_nothing_is_written_outside(synced, pinned, case, ending):
    with warnings.catch_warnings(action="ignore"):
        data = (zip_file if ending == "zip" else tar)(ESCAPES[case])
    refused(synced, pinned, f"evil.{ending}", data)


@pytest.mark.parametrize("name", BROKEN)
def test_an_ambiguous_or_broken_archive_is_refused(synced, pinned, name):
    data, reason = BROKEN[name]
    assert reason in refused(synced, pinned, name, data)


def test_only_the_execute_bit_is_kept(user, pinned):
    user.write(f"x = {pinned('x.tar.xz', tar({'bin/x': Program(b'x', 0o6777)}))}")
    user.run("sync")
    assert (user.prefix / "bin/x").stat().st_mode & 0o7777 == 0o555


def test_an_archive_cannot_replace_the_manifest(user, pinned):
    files = {"curig.manifest": b"lies", ".gitignore": b"lies", "lib/x": b"x"}
    user.write(f"x = {pinned('x.tar.xz', tar(files))}")
    user.run("sync")
    assert b"lies" not in [snapshot(user.prefix)[name] for name in files]
    assert not user.json("sync")["changed"]


def test_zip64_and_streams_in_several_parts_are_read(user, pinned):
    packages = [f"z = {pinned('z.zip', zip_file({'z': b'wide'}, zip64=True))}"]
    for ending in ("gz", "xz", "zst", "bz2"):
        plain = tar({ending: b"whole" * 1000}, ending="")
        data = compress(plain[:2000], ending) + compress(plain[2000:], ending)
        packages.append(f"{ending} = {pinned(f'x.tar.{ending}', data)}")
    user.write("\n".join(packages))
    user.run("sync")
    assert {(user.prefix / name).read_bytes() for name in user.files} == {b"wide", b"whole" * 1000}
    assert len(user.files) == 5
