"""Each command that writes, with its Nth file operation going wrong in each way.

The fault is followed by a look at what is left, `cache verify` and the same command again.
CURIG_TEST_STRIDE=1 takes every N. tests/support/faults.c says what each fault is.
"""

import os
import platform
import random
import shutil
import subprocess
import sys

import pytest

from support.archives import wheel
from support.machine import cublas, nvrtc
from support.miniature import MACHINE, Miniature
from support.nvidia import CPUS, HERE
from support.user import ROOT, snapshot

STRIDE = int(os.environ.get("CURIG_TEST_STRIDE", 11))
MOST_STEPS = 8  # unless every one is taken
KILLED = 137


@pytest.fixture(scope="session")
def tracer(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the tracer knows x86-64's registers")
    program = tmp_path_factory.mktemp("tracer") / "faults"
    subprocess.run(["cc", "-O1", ROOT / "tests/support/faults.c", "-o", program], check=True)
    if subprocess.run([program, "/none", "kill", "1", "links", "/bin/true"]).returncode != 0:
        pytest.skip("needs ptrace")
    return program


def content(folder):
    """Without what names the boot that wrote it."""
    notes = ("curig.manifest", "curig.sha256", ".curig-checked")
    return {path: None if path.endswith(notes) else data for path, data in snapshot(folder).items()}


def is_scratch(path):
    return ".curig-" in path and ".curig-fix" not in path


class Case:
    """A machine just before `command`, which makes the folder `output`."""

    is_atomic = True

    def __init__(self, user, index):
        self.user, self.output = user, user.prefix

    def check(self):
        """What else holds after any fault but a power cut."""

    def check_after(self):
        """What else holds after the second run."""


class Sync(Case):
    """A stale lock, a wheel and an xz archive to fetch, and a package that stays."""

    command = ("sync",)

    def __init__(self, user, index):
        super().__init__(user, index)
        user.run("add", "cudart", "nvjitlink", "--cuda", "13.0")
        user.run("sync")
        user.write('cudart = "*"\nnvrtc = "*"\ncudnn = { source = "redist", deps = false }')

    def check(self):
        assert set(self.user.versions) in ({"cudart", "nvjitlink"}, {"cudart", "nvrtc", "cudnn"})


class SyncInPlace(Sync):
    """A new volume, which cannot be renamed, so the prefix is filled piece by piece."""

    is_atomic = False

    def __init__(self, user, index):
        super().__init__(user, index)
        (user.prefix / "lost+found").mkdir()


class SyncPieces(Case):
    """An empty store, and a library of two pieces."""

    command = ("sync",)

    def __init__(self, user, index):
        super().__init__(user, index)
        files = {
            "nvidia/cu13/lib/libnvrtc.so.13": b"ab" * (2 << 20) + b"c",
            "nvidia/cu13/include/a.h": b"h",
        }
        name = "nvidia-cuda-nvrtc"
        index.add(name, *wheel(name, "13.0.82", files, f"manylinux_2_27_{CPUS[HERE]}"))
        user.env["CURIG_REMOTE"] = user.home / "remote"
        user.run("add", "nvrtc", "--cuda", "13.0")
        user.run("cache", "push", "--unpacked")
        shutil.rmtree(user.store)


class Shrink(SyncPieces):
    command = ("cache", "gc", "--ci")

    def __init__(self, user, index):
        super().__init__(user, index)
        user.run("sync")
        del user.env["CURIG_REMOTE"]

    def check(self):
        """All can still be had offline."""
        self.user.run("sync", "--offline", "--target", self.user.home / "again")
        assert content(self.user.home / "again").items() <= content(self.output).items()
        shutil.rmtree(self.user.home / "again")


class Pin(Case):
    """The pin has the only copy of cuBLAS that is left."""

    command = ("pin", "pinned", "--from", "new", "--with", "nvrtc")

    def __init__(self, user, index):
        self.user, self.output = user, user.project / "pinned"
        user.folder("project/old/lib", cublas(13), "13.1.0.3")
        user.folder("project/new/lib", nvrtc("13.0"))
        user.run("pin", "pinned", "--from", "old", "--with", "cublas")
        user.remove("project/old")


class Install(Case):
    """One wheel replaces an older version that had another file, and one is new."""

    is_atomic = False
    command = ("wheels", "nvidia-x==2", "nvidia-cublas==13.0.82", "--install", "--dir", "house")

    def __init__(self, user, index):
        self.user, self.output = user, user.project / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.output], check=True)
        for script in self.output.glob("bin/[aA]ctivate*"):
            script.unlink()
        user.env["VIRTUAL_ENV"] = str(self.output)
        for version in "12":
            files = {"nvidia/x/libx.so": version.encode() * 99, f"nvidia/x/{version}/only": b"."}
            index.add("nvidia-x", *wheel("nvidia-x", version, files, f"manylinux1_{CPUS[HERE]}"))
        user.run("wheels", "nvidia-x==1", "--install", "--dir", "house")

    def check(self):
        """A wheel that pip would call installed has all of its files."""
        for record in self.output.glob("lib/*/site-packages/*.dist-info/RECORD"):
            for line in record.read_text().splitlines():
                assert (record.parents[1] / line.split(",")[0]).is_file(), line


class Fix(Case):
    """One wheel is replaced and one is new, and there is a hook to write."""

    is_atomic = False
    command = ("fix", "--yes", *MACHINE)

    def __init__(self, user, index):
        self.env = Miniature(user, index, "learn", "ctranslate2")
        self.user, self.output = user, self.env.top
        for script in self.output.glob("bin/[aA]ctivate*"):
            script.unlink()
        self.env.uv("install", "--no-deps", "nvidia-nccl-cu12==2.19.3")
        self.env.uv("uninstall", "nvidia-cublas-cu12")
        self.start = self.env.state

    def check_after(self):
        self.env.fix("--undo")
        assert self.env.state == self.start


class Undo(Fix):
    command = ("fix", "--undo")

    def __init__(self, user, index):
        super().__init__(user, index)
        self.env.fix("--yes")


class FixThenUndo(Fix):
    """What was stopped is taken back, and not finished."""

    def check(self):
        self.check_after()


class Collect(Case):
    command = ("cache", "gc", "--max-size", "0")

    def __init__(self, user, index):
        super().__init__(user, index)
        user.run("add", "cudart", "nvrtc", "--cuda", "13.0")
        user.run("sync")
        user.run("wheels")
        user.run("run", "--with", "cublas", "--", "true")

    def check(self):
        """What is left of the store is whole, or known not to be."""
        self.user.run("sync", "--target", self.user.home / "again")
        assert content(self.user.home / "again").items() <= content(self.output).items()
        shutil.rmtree(self.user.home / "again")
        self.user.run("run", "--with", "cublas", "--", "true")

    def check_after(self):
        for pattern in ("entries/*", "wheelhouse/*.whl", "sets/*/prefix/lib/*"):
            assert not list(self.user.store.glob(f"v1/{pattern}"))


class Sweep:
    def __init__(self, case, tracer, links):
        self.case, self.user, self.tracer, self.links = case, case.user, tracer, links
        self.folders = [folder.name for folder in (self.user.project, self.user.store)]
        self.user.store.mkdir(exist_ok=True)
        subprocess.run(["tar", "-cf", "start.tar", *self.folders], cwd=self.user.home, check=True)
        self.old = content(case.output)
        self.same_boot = self.user.script
        boot = self.user.put("boot", "00000000-0000-0000-0000-000000000000\n")
        self.new_boot = f"{self.same_boot}\nmount --bind {boot} /proc/sys/kernel/random/boot_id"

    def attempt(self, fault, number):
        for name in self.folders:
            shutil.rmtree(self.user.home / name)
        subprocess.run(["tar", "-xpf", "start.tar"], cwd=self.user.home, check=True)
        self.user.script = self.same_boot
        trace = [self.tracer, self.user.home, fault, str(number), self.links]
        # LeakSanitizer cannot work in a process that is traced.
        process = self.user.start(*self.case.command, wrap=trace, ASAN_OPTIONS="detect_leaks=0")
        said, _, count = process.communicate(timeout=120)[1].rstrip().rpartition("\n")
        return process.returncode, said, int(count)

    def run(self, fault):
        code, said, count = self.attempt("kill" if fault == "cut" else fault, 10**9)
        assert code == 0, said
        self.new, self.project = content(self.case.output), content(self.user.project)
        codes = set()
        stride = STRIDE if STRIDE == 1 else max(STRIDE, count // MOST_STEPS)
        numbers = range(1 + random.Random(fault).randrange(stride), count + 1, stride)
        for number in {1, *numbers} if count else ():
            codes.add(self.step(f"cut:{number % 2 * number}" if fault == "cut" else fault, number))
        for seed in range(40 // STRIDE if fault == "cut" else 0):
            codes.add(self.step(f"cut:{seed}", 10**9))
        return codes

    def step(self, fault, number):
        code, said, _ = self.attempt(fault, number)
        try:
            self.look(fault, code, said)
            self.user.run(*self.case.command)
            assert content(self.user.project) == self.project
            self.case.check_after()
            if fault.startswith("cut"):  # what has not been needed again may still be damaged
                self.user.start("cache", "verify").communicate()
            self.user.run("cache", "verify")
        except AssertionError as error:
            error.add_note(f"after {fault} at operation {number}: exit {code}\n{said}")
            raise
        return code

    def look(self, fault, code, said):
        allowed = {"EIO": (0, 5), "ENOSPC": (0, 5), "short": (0,)}.get(fault, (0, KILLED))
        assert code in allowed
        assert code != 5 or ("bytes needed" if fault == "ENOSPC" else "Input/output error") in said
        if fault.startswith("cut"):
            self.user.script = self.new_boot  # and the next run has to notice by itself
            return
        left = {k: v for k, v in content(self.case.output).items() if not is_scratch(k)}
        assert code != 0 or left == self.new
        assert not self.case.is_atomic or left in (self.old, self.new)
        self.user.run("cache", "verify")
        self.case.check()


@pytest.mark.parametrize("fault", ["kill", "cut", "ENOSPC", "EIO", "short"])
@pytest.mark.parametrize(
    ("case", "links"),
    [
        (Sync, "links"),
        (SyncInPlace, "copies"),
        (SyncPieces, "links"),
        (Shrink, "links"),
        (Pin, "links"),
        (Install, "links"),
        (Install, "copies"),
        (Fix, "links"),
        (FixThenUndo, "copies"),
        (Undo, "links"),
        (Collect, "links"),
    ],
)
def test_a_fault_at_any_operation_loses_nothing(host, index, redist, tracer, case, links, fault):
    redist.add_cudnn("9.19.0")
    codes = Sweep(case(host, index), tracer, links).run(fault)
    if (case, fault) in ((Collect, "ENOSPC"), (Collect, "short"), (Undo, "short")):
        assert codes <= {0}  # it writes nothing
    else:
        assert {"EIO": 5, "ENOSPC": 5, "short": 0}.get(fault, KILLED) in codes


@pytest.mark.parametrize("number", range(1, 9))
def test_an_environment_that_cannot_be_listed_is_not_taken_for_empty(host, index, number):
    case = Install(host, index)
    (site,) = case.output.glob("lib/*/site-packages")
    fault = f"inject=getdents64:error=EIO:when={number}"
    strace = ["strace", "-qqfo", os.devnull, "-P", site, "-e", fault]
    process = host.start(*case.command, wrap=strace, ASAN_OPTIONS="detect_leaks=0")
    said = process.communicate()[1]
    assert process.returncode == 0 or "Input/output error" in said
    assert len(list(site.glob("nvidia_x-*.dist-info"))) <= 1
