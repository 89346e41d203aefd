"""curig is started in states that a shell would not give it."""

import email.utils
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.archives import shared_library, tar
from support.host import sanitizers, through_python
from support.machine import plain
from support.server import Gate
from support.user import snapshot

IGNORING_CHILDREN = ["env", "--ignore-signal=CHLD"]
READ_ONLY = 'mount --bind {0} {0}; mount -o remount,bind,ro {0}; "$@"'


def test_a_failed_patchelf_is_seen_with_sigchld_ignored(user, pinned):
    archive = tar({"lib/libx.so.1": shared_library("libx.so.1")})
    patch = 'patch = { files = ["lib/libx.so.1"], runpath = "/marked" }'
    user.write(f"x = {pinned('x.tar.xz', archive, patch)}", top="")
    (user.home / "patchelf").symlink_to("/bin/false")
    user.run("sync", code=2, wrap=IGNORING_CHILDREN, PATH=f"{user.home}:/usr/bin")
    user.run("sync", wrap=IGNORING_CHILDREN)
    assert b"/marked" in (user.prefix / "lib/libx.so.1").read_bytes()


def test_the_program_gets_the_signals_that_curig_got(synced):
    wrap = ["env", "--ignore-signal=CHLD,HUP"]
    show = ["grep", "SigIgn", "/proc/self/status"]
    alone = subprocess.check_output([*wrap, *show], text=True)
    assert synced.run("run", *show, wrap=wrap).stdout == alone


@through_python
@pytest.mark.parametrize(
    "before",
    [
        "ctypes.CDLL(None).clearenv()",
        "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "os.close(0)",
    ],
)
def test_preload_in_an_odd_process(host, before):
    host.driver()
    host.folder("set", plain("libcudart.so.12"))
    report = host.preload(f"libraries=['cudart'], dirs=['{host.top}/set']", before)
    assert report["ready"] and host.inside(report["mapped"]) == {"set/libcudart.so.12"}


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_stdio_spoils_no_file(user, closed):
    wrap = ["sh", "-c", f'exec "$@" {closed}', "sh"]
    user.write('cudart = "*"')
    user.run("sync", "-v", wrap=wrap)
    user.run("cache", "verify")
    assert "up to date" in user.run("sync", "--locked").stderr
    user.run("env", wrap=wrap, code=0 if closed == "2>&-" else 5)
    user.run("run", "sh", "-c", f"! test -e /proc/$$/fd/{2 if '2' in closed else 1}", wrap=wrap)


@pytest.mark.skipif(bool(sanitizers()), reason="a sanitizer needs threads of its own")
def test_sync_needs_no_thread(user):
    """Each thread's stack would be larger than the address space that is allowed."""
    user.write('cudart = "*"\ncublas = "*"')
    user.run("sync", wrap=["prlimit", f"--stack={8 << 30}", f"--as={4 << 30}"])
    assert "lib/libcublas.so.13" in user.files


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return subprocess.run(["grep", "-qs", "^State:.[^Z]", status]).returncode == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_pip_ends_with_curig(demo, index, site, ending):
    gate = Gate(first=100)
    site.plans[site.path("nvidia_demo-1.0")] = [gate]
    tools = {"PATH": f"{Path(sys.executable).parent}:/usr/bin", "PIP_CONFIG_FILE": os.devnull}
    wrap = ["env", "--default-signal"]
    curig = demo.start(
        "wheels", "nvidia-demo==1.0", wrap=wrap, CURIG_INDEX="pip", PIP_INDEX_URL=index.url, **tools
    )
    assert gate.reached.wait(60)
    lists = Path(f"/proc/{curig.pid}/task").glob("*/children")
    (pip,) = " ".join(path.read_text() for path in lists).split()
    curig.send_signal(ending)
    curig.communicate()
    deadline = time.monotonic() + 20
    while is_running(pip) and time.monotonic() < deadline:
        time.sleep(0.02)
    outlived = is_running(pip)
    gate.opened.set()
    assert curig.returncode == -ending and not outlived


def test_a_read_only_store_serves_add_and_list(synced, mounts):
    options = {"wrap": mounts(READ_ONLY.format(synced.store)), "TMPDIR": synced.home}
    before = snapshot(synced.store)
    synced.run("add", "nvrtc", "--cuda", "12.8", **options)
    synced.run("sync", **options)
    synced.run("run", "--with", "cusparse", "--no-driver", "true", **options)
    synced.run("list", **options)
    stored = [entry["file"] for entry in synced.json("cache", "list", **options)["entries"]]
    assert any("nvrtc" in name for name in stored) and snapshot(synced.store) == before


@pytest.mark.parametrize("audit", [0, 1])
def test_a_whole_prefix_needs_no_store_no_network_and_nothing_writable(synced, site, audit):
    shutil.rmtree(synced.store)
    site.requests.clear()
    assert not synced.json("sync", "--offline")["changed"]
    nowhere = synced.config / "below a file"
    synced.run("run", "--locked", "true", CURIG_CACHE=nowhere, TMPDIR=nowhere, CURIG_AUDIT=audit)
    assert site.requests == []


def test_run_as_an_options_value_is_not_the_command(user):
    user.run("--project", "run", "add", "--cuda", "13.0", "--", "cudart")
    user.run("add", "--project", "run", "--", "nvrtc")
    assert "nvrtc" in (user.project / "run/curig.toml").read_text()
    assert user.run("--project", "run", "run", "--", "echo", "run", "--").stdout == "run --\n"


def test_retry_after_may_be_a_date(user, site):
    asked = []

    def busy(handler):
        asked.append(int(time.time()) + 3)
        handler.reply(429, headers={"Retry-After": email.utils.formatdate(asked[0], usegmt=True)})

    site.plans["/simple/cuda-toolkit/"] = [busy]
    user.run("add", "cudart", "--cuda", "13.0")
    assert time.time() >= asked[0] - 0.5
