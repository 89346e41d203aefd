import os
import pty
import re
import subprocess

from support.archives import shared_library, wheel
from support.nvidia import CPUS, ELSEWHERE, HERE, library_bytes
from support.server import Gate
from support.user import shown_on, snapshot


def test_three_commands_run_a_program_on_the_locked_library(user, index):
    library = shared_library("libcudart.so.13", "int version(void) { return 1234; }")
    files = {"nvidia/cu13/lib/libcudart.so.13": library}
    tag = f"manylinux_2_27_{CPUS[HERE]}"
    index.add("nvidia-cuda-runtime", *wheel("nvidia-cuda-runtime", "13.0.82", files, tag))
    user.run("add", "cudart", "--cuda", "13.0")
    user.run("sync")
    source = b'#include <stdio.h>\nint version(void); int main() { printf("%d", version()); }'
    command = ["cc", "-xc", "-", "-o", "program", "-L.curig/lib", "-lcudart"]
    subprocess.run(command, input=source, cwd=user.project, check=True)
    result = user.run("run", "--", "./program")
    assert (result.stdout, result.stderr) == ("1234", "")


def test_closing_line_says_what_was_fetched_and_reused(synced):
    synced.run("add", "cublas")
    said = synced.run("sync").stderr
    assert re.search(
        r"Synced 3 packages into .curig in .*: 2 fetched \(4\d.\d kB\), 1 reused", said
    )
    assert "Licence of cublas, nvrtc: LicenseRef-Stand-In" in said
    assert "\x1b" not in said
    assert "up to date" in synced.run("sync").stderr
    assert "Licence" not in synced.run("sync", "--target", "other").stderr
    assert synced.run("sync", "-q", "--target", "third").stderr == ""


def test_a_warm_sync_only_links_and_touches_no_network(synced, site):
    site.requests.clear()
    report = synced.json("sync", "--target", "other")
    assert site.requests == []
    assert report["changed"] and report["fetched_bytes"] == 0
    assert [(a["name"], a["fetched"]) for a in report["artifacts"]] == [("cudart", False)]
    assert snapshot(synced.project / "other").items() <= snapshot(synced.prefix).items()


def test_a_sync_with_nothing_to_do_changes_nothing(synced):
    before = synced.prefix.stat()
    assert not synced.json("sync")["changed"]
    assert synced.prefix.stat().st_ino == before.st_ino


def test_sync_locks_when_the_lock_is_missing_or_stale(user):
    user.write('cudart = "*"')
    assert "does not exist" in user.fails(1, "sync", "--locked")
    user.run("sync")
    user.write('nvrtc = "*"')
    assert "nvrtc was added" in user.fails(1, "sync", "--locked")
    user.run("sync")
    assert user.files == {
        "lib/libnvrtc.so.13",
        "lib/libnvrtc.so",
        "include/nvrtc.h",
        "licenses/nvrtc/License.txt",
    }


def test_another_platform_is_locked_and_synced_from_here(synced):
    hint = f"curig add --platform {ELSEWHERE}"
    assert hint in synced.fails(2, "sync", "--platform", ELSEWHERE)
    synced.run(*hint.split()[1:])
    assert synced.lock["platforms"] == sorted(CPUS)
    synced.run("sync", "--platform", ELSEWHERE)
    library = synced.prefix / "lib/libcudart.so.13"
    assert library.read_bytes() == library_bytes("libcudart", "13.0.82", ELSEWHERE)
    synced.run("run", "true")
    assert library.read_bytes() == library_bytes("libcudart", "13.0.82", HERE)


def test_the_project_is_found_upward_or_named(synced):
    below = synced.project / "a/b"
    below.mkdir(parents=True)
    assert synced.json("sync", cwd=below)["prefix"] == str(synced.prefix)
    assert synced.json("--project", synced.project, "sync", cwd="/")["prefix"] == str(synced.prefix)
    assert "there is no curig.toml" in synced.fails(2, "sync", "--project", below)


def test_one_archive_unpacks_while_another_downloads(user, site):
    user.run("add", "cudart", "nvrtc", "--cuda", "13.0")
    slow, quick = user.lock["artifact"]
    gate = Gate()
    site.plans[f"/files/{slow['file']}"] = [gate]
    process = user.start("sync")
    assert gate.reached.wait(30)
    while not (user.store / "v1/entries" / quick["sha256"] / "record").exists():
        assert process.poll() is None
    gate.opened.set()
    assert process.communicate() and process.returncode == 0


def test_the_largest_downloads_start_first(user, site, pinned):
    gates = [Gate(first=10) for _ in range(30)]
    names = [f"p{n:02}" for n in range(len(gates))]
    packages = [
        f"{name} = {pinned(f'{name}.whl', wheel(name, '1', {name: os.urandom(n * 1000)})[1])}"
        for n, name in enumerate(names)
    ]
    user.write("\n".join(packages))
    site.plans = {f"/pinned/{name}.whl": [gate] for name, gate in zip(names, gates, strict=True)}
    process = user.start("sync")
    while sum(gate.reached.is_set() for gate in gates) < 8:
        assert process.poll() is None
    started = [n for n, gate in enumerate(gates) if gate.reached.is_set()]
    for gate in gates:
        gate.opened.set()
    assert process.communicate() and process.returncode == 0
    assert started == list(range(22, 30))


def test_a_terminal_gets_bars_that_are_erased_at_the_end(user, site):
    user.run("add", "cudart", "--cuda", "13.0")
    gate = Gate(first=5000)
    site.plans[f"/files/{user.lock['artifact'][0]['file']}"] = [gate]
    ours, theirs = pty.openpty()
    process = user.start("sync", stderr=theirs, TERM="xterm")
    screen = b""
    while not re.search(rb"fetch +cudart 13.0.82 +\[#+-+\] 5.0 kB / 2\d.\d kB", screen):
        screen += os.read(ours, 4096)
    gate.opened.set()
    while b"reused" not in screen:
        screen += os.read(ours, 4096)
    assert process.communicate() and process.returncode == 0
    assert b"fetch " not in screen.rsplit(b"\x1b[J")[-1]


def test_colour_is_for_terminals_without_no_color(user):
    for no_color, coloured in ((None, True), ("1", False)):
        ours, theirs = pty.openpty()
        user.run("sync", code=2, stderr=theirs, TERM="xterm", NO_COLOR=no_color)
        assert (b"\x1b[" in shown_on(ours, theirs)) == coloured
