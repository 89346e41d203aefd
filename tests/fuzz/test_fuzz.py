"""Runs each libFuzzer target from a few valid inputs. `make fuzz` builds them and calls this."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from support.archives import Link, Program, zip_file
from support.elf import fatbin, program, so
from support.machine import Machine, cusparse, nvjitlink, plain
from support.user import ROOT

SECONDS = os.environ.get("CURIG_FUZZ_SECONDS", "5")
HASH = "0123456789abcdef" * 4
WHEEL = "nvidia_x-1.0-1-py3-none-manylinux_2_27_x86_64.manylinux2014_x86_64.whl"
SMALL = ["-z", "max-page-size=16", "-z", "noseparate-code", "-s"]


def elf(_):
    yield from (cusparse(12, 4) | nvjitlink(12, 1)).values()
    for style in ("sysv", "gnu"):
        options = [*SMALL, f"--hash-style={style}"]
        defines, imports = ["cublasCreate@libcublas.so.13", "a"], ["b@libb.so.1"]
        yield so("liba.so.1", ["libb.so.1"], defines=defines, imports=imports, options=options)
    yield program(["libb.so.1"], rpath="$ORIGIN", strings=["libcudnn.so.9"], options=SMALL)


def gpu_code(_):
    code = fatbin("sm_90a", "sm_100f", "compute_80:8.7") + fatbin("sm_75")
    yield so("liba.so.1", gpu_code=code, options=SMALL)


def ld_cache(folder):
    machine = Machine(folder / "machine")
    machine.folder("lib/glibc-hwcaps/x86-64-v3", plain("liba.so.1"))
    machine.folder("lib", plain("liba.so.1", "libb.so.2"))
    (machine.top / "etc").mkdir()
    for form in ("new", "compat"):
        subprocess.run(["/sbin/ldconfig", "-r", machine.top, "-c", form], capture_output=True)
        if (machine.top / "etc/ld.so.cache").exists():
            yield (machine.top / "etc/ld.so.cache").read_bytes()
    machine.ldconfig("lib")
    yield (machine.top / "etc/ld.so.cache").read_bytes()


def zip_seeds(_):
    files = {
        "a/": b"",
        "a/b": b"ab" * 99,
        "a/c": Link("../d"),
        "d": Program(b"x"),
        "e": Link("a/c"),
    }
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        yield from (zip_file(files, method, zip64) for zip64 in (False, True))


def index_page(_):
    yield f"""<base href="/b/"><!-- <a href=no> --><a href='../{WHEEL}#sha256={HASH}' data-yanked>
        <A HREF=//u:p@[::1]:8/%2e/{WHEEL}?a=1&amp;b=&#x41;><a href="file:///{WHEEL}">"""
    file = {"filename": WHEEL, "url": "https://x.test:443/a", "hashes": {"sha256": HASH}, "size": 1}
    yield json.dumps({"meta": {"api-version": "1.1"}, "files": [file | {"yanked": "why"}]})


def requirements(_):
    marker = "(os_name == 'posix' or 'a' not in extra) and python_version >= \"3.9\""
    yield f"-r a.txt # b\n--find-links=c\nA_b[x,y]>=1,!=2.* ; {marker} \\\n --hash=sha256:{HASH}\n"
    yield f"Name: a\nRequires-Dist: b (~=1.0); {marker}\n  more\nc @ https://x.test/${{HOME}}\n"
    yield '"a,""b.so",sha256=AA,12\r\nc,,\n[global]\nindex-url = x\n'


def imports(_):
    yield "import a.b as c, d; from ..e import (f, # g\n h)\nif x: import i\ndef j():\n\timport k\n"
    yield "r'''\nimport a\n'''\ntry:\n from . \\\n import *\nif TYPE_CHECKING:\n import b\n"


def version(_):
    yield "1!2.0rc1.post2.dev3+a.1\n2.0\nv2.0.0-1\n24.03\n~=2.0,!=2.1.*,<3\n===2\n9.19\n"
    yield f"{WHEEL}\na_b-1.0.dist-info\n>1a1,<=2b2\n1a2\n"


def lock(_):
    yield (ROOT / "tests/golden/curig.lock").read_text()


def config(_):
    yield (ROOT / "tests/golden/curig.toml").read_text()
    yield "cuda = 12.10\npackages = { a = '1', 'b'.deps = false } # c\r\n"
    yield 'cuda="""13"""\npackages.nvcc.patch={files=[\n"a", # b\n],soname=true}\n'
    yield "cuda = 13\n[packages]\n".encode("utf-16")


def contents(_):
    rows = ["member f 3 0 a/b ", "member x 4194305 1 c ", "member l 0 2 d a/b", "member f 3 0 e "]
    rows += [f"file {number} {HASH[:32]}" for number in (0, 1)]
    rows += [f"piece {size} {HASH}" for size in (3, 4194304, 1)]
    yield "curig-contents 1\n" + "".join(row.replace(" ", "\t") + "\n" for row in rows)
    yield subprocess.check_output(["zstd", "-c"], input=b"abcd" * 1024)


SEEDS = {"zip": zip_seeds, "contents": contents} | {
    make.__name__: make
    for make in (elf, gpu_code, ld_cache, index_page, requirements, imports, version, lock, config)
}


def test_each_target_has_seeds():
    assert set(SEEDS) == {path.stem for path in Path(__file__).parent.glob("*.cc")}


@pytest.mark.parametrize("target", SEEDS)
def test_no_input_breaks_the_parser(tmp_path, target):
    """`found/` has the inputs that once did."""
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    found = [path.read_bytes() for path in Path(__file__).parent.glob(f"found/{target}-*")]
    for number, seed in enumerate([*SEEDS[target](tmp_path), *found]):
        (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    limits = ["-timeout=20", "-malloc_limit_mb=128", f"-max_total_time={SECONDS}"]
    command = [ROOT / f"build/fuzz/bin/fuzz_{target}", "-seed=1", *limits, corpus]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    report = re.sub(r"(?m)^#\d+\t.*\n", "", result.stderr)[-6000:]
    assert result.returncode == 0, f"{report}\nThe input is in {tmp_path}"
    print(target, *result.stderr.splitlines()[-1:])
