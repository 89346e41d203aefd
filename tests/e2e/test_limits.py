"""Input just past each limit in docs/reliability.md, with 200 MB of memory and little CPU time."""

import gzip
import io
import lzma
import os
import struct
import tarfile
import zipfile

import pytest

from support.archives import Link, compress, tar, zip_file
from support.host import sanitizers

MIB = 1 << 20
TWO_CPUS = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))  # each thread's stack counts
CAP = ["taskset", "-c", TWO_CPUS, "prlimit", "--cpu=10", "--data=200000000"] * (not sanitizers())


def header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def packed(*parts):
    return gzip.compress(b"".join(parts), 1)


def numbered_tar(count, padding):
    """The numbers are written with digits that keep the header's checksum."""
    model = header(f"{'0' * 6}{'9' * 6}{padding}")
    flipped = bytes.maketrans(b"0123456789", b"9876543210")
    names = (b"%06d" % number for number in range(count))
    return packed(*(model.replace(b"000000999999", n + n.translate(flipped), 1) for n in names))


def many_in_zip():
    """Only the count, in a zip64 end record."""
    data = zip_file({"a": b""})
    end = data.rindex(b"PK\5\6")
    size, offset = struct.unpack_from("<II", data, end + 12)
    wide = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, 200_001, 200_001, size, offset)
    return data[:end] + wide + struct.pack("<4sIQI", b"PK\6\7", 0, end, 1) + data[end:]


def long_names_in_zip():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for number in range(17_000):
            archive.writestr(f"{number}" + f"/{'n' * 199}" * 10, b"")
    return data.getvalue()


def hungry_xz():
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 192 * MIB}]
    return lzma.compress(tar({"x": b"x"}, ""), filters=filters)


ARCHIVES = {
    "entries.tar.gz": (lambda: numbered_tar(200_001, ".a"), "more than 200000 entries"),
    "entries.zip": (many_in_zip, "more than 200000 entries"),
    "names.tar.gz": (lambda: numbered_tar(17_000, f"/{'n' * 199}" * 10 + ".a"), "of names"),
    "names.zip": (long_names_in_zip, "of names"),
    "size.tar.gz": (lambda: packed(header("x", (128 << 30) + 1)), "unpacks to more than"),
    "long.tar.gz": (lambda: tar({f"{'n' * 127}/" * 16 + "x": b""}, "gz"), "not a safe path"),
    "deep.tar.gz": (lambda: tar({"d/" * 64 + "x": b""}, "gz"), "not a safe path"),
    "chain.tar.gz": (lambda: tar({f"{n}": Link(f"{n + 1}") for n in range(41)}, "gz"), "loop"),
    "header.tar.gz": (lambda: packed(header("x", 1 << 32, b"L"), bytes(9 * MIB)), "refused"),
    "window.tar.xz": (hungry_xz, "of memory"),
    "window.tar.zst": (lambda: compress(tar({"x": b"x"}, ""), "zst", "--long=28"), "of memory"),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_past_a_limit_is_refused(synced, pinned, name):
    make, reason = ARCHIVES[name]
    value = pinned(name, make(), 'files = ["none*"]')
    synced.write(f"x = {value}")
    synced.run("lock")
    assert reason in synced.fails(4, "sync", wrap=CAP)


def test_an_archive_in_an_archive_stays_a_file(user, pinned):
    inner = packed(header("x", 1 << 40))
    user.write(f"x = {pinned('x.tar.gz', tar({'lib/inner.tar.gz': inner}, 'gz'))}")
    user.run("sync", wrap=CAP)
    assert (user.prefix / "lib/inner.tar.gz").read_bytes() == inner


def endless(handler):
    handler.reply(200, headers={"Content-Length": 1 << 60}, cut=0)
    while True:
        handler.wfile.write(b" " * MIB)


def inflating(handler):
    handler.reply(200, gzip.compress(b" " * 256 * MIB, 1), {"Content-Encoding": "gzip"})


@pytest.mark.parametrize("answer", [endless, inflating])
@pytest.mark.parametrize(
    ("page", "source"),
    [("/simple/cuda-toolkit/", "wheel"), ("/compute/cuda/redist/redistrib_13.0.2.json", "redist")],
)
def test_a_page_or_manifest_past_its_limit_is_refused(user, site, answer, page, source):
    site.plans[page] = [answer]
    said = user.fails(3, "add", "cudart", "--cuda", "13.0.2", "--source", source, wrap=CAP)
    assert "larger than" in said


def test_a_download_past_its_limit_is_refused(synced, site, pinned):
    synced.write(f"x = {pinned('x.zip', b'x')}")
    synced.run("lock")
    site.plans["/pinned/x.zip"] = [endless]
    assert "expected at most" in synced.fails(4, "sync", wrap=CAP)


@pytest.mark.parametrize("name", ["curig.toml", "curig.lock"])
def test_a_project_file_past_its_limit_is_refused(synced, name):
    os.truncate(synced.project / name, 16 * MIB + 1)
    assert "larger than" in synced.fails(2, "sync", wrap=CAP)


@pytest.mark.parametrize(
    "text", ["a = " + "[" * MIB, "a = " + "{a = " * MIB, "a." * MIB + "a = 1"], ids=len
)
def test_deep_toml_is_refused(synced, text):
    synced.config.write_text(text)
    assert "curig.toml" in synced.fails(2, "sync", wrap=CAP)


@pytest.mark.parametrize(("source", "code"), [("wheel", 3), ("redist", 4)])
def test_deep_json_is_refused(user, site, source, code):
    for page in ("/simple/cuda-toolkit/", "/compute/cuda/redist/redistrib_13.0.2.json"):
        site.files[page] = b'{"files": ' + b"[" * 7 * MIB + b"]" * 7 * MIB + b"}"
        site.types[page] = "application/vnd.pypi.simple.v1+json"
    said = user.fails(code, "add", "cudart", "--cuda", "13.0.2", "--source", source, wrap=CAP)
    assert "more than 64 deep" in said
