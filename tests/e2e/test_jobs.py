"""`curig wheels -- COMMAND`, with the real installers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.archives import sha256, wheel
from support.host import handles_signals
from support.jobs import Job, differences, publish, publish_sdist, write_files
from support.nvidia import Index
from support.user import CURIG, ROOT, snapshot

UV = ("uv", "pip", "install")
PIP = ("python", "-m", "pip", "install")


@pytest.fixture
def index(site):
    index = Index(site)
    for version in ("1.0", "2.0"):
        publish(index, "nvidia-cublas", version, files={"big.so": b"\0" + os.urandom(1 << 20)})
        publish(index, "torch", version, f"nvidia-cublas=={version}")
    publish_sdist(index, "ext", "1.0")
    return index


@pytest.fixture
def new_job(tmp_path, index):
    return lambda name, pip=None: Job(tmp_path / name, index.url, tmp_path / "store", pip)


@pytest.fixture
def job(new_job):
    return new_job("first")


def seen_by_build(job):
    return job.run(job.venv / "bin/ext").stdout.strip()


@pytest.mark.parametrize("pip", [None, "pip", "new pip"])
def test_an_answer_is_reused_until_a_page_changes(new_job, index, site, pip):
    command = [*(PIP if pip else UV), "torch"]
    first = new_job("first", pip)
    assert first.behind_curig(*command) == {"torch": "fetched", "nvidia-cublas": "fetched"}
    assert len([r for r in site.gets("nvidia_cublas") if "Range" not in r.headers]) == 1
    assert "curig supplied 2 wheels (1." in first.said and "downloaded 0 and built 0" in first.said
    site.requests.clear()
    assert set(new_job("second", pip).behind_curig(*command).values()) == {"store"}
    assert {request.path for request in site.requests} == {
        "/simple/torch/",
        "/simple/nvidia-cublas/",
    }
    publish(index, "torch", "3.0", "nvidia-cublas==1.0")
    third = new_job("third", pip)
    third.behind_curig(*command)
    assert (third.site / "torch-3.0.dist-info").exists()


def test_asking_downloads_no_wheel_that_has_no_hash(job, index, site):
    publish(index, "unhashed", "1.0", hashed=False)
    assert job.behind_curig(*UV, "--no-cache", "unhashed") == {"unhashed": "fetched"}
    assert len([r for r in site.gets(".whl") if "Range" not in r.headers]) == 1


def test_a_pinned_job_needs_no_index(new_job, site):
    command = [*UV, "torch==1.0", "nvidia-cublas==1.0"]
    new_job("first").behind_curig(*command)
    site.requests.clear()
    assert set(new_job("second").behind_curig(*command).values()) == {"store"}
    assert site.requests == []


def test_a_dry_run_lists_and_changes_nothing(job, site):
    job.behind_curig(*UV, "nvidia-cublas==2.0")
    job.new_environment()
    site.requests.clear()
    said = job.run(CURIG, "wheels", "--dry-run", "--", *UV, "torch", "ext").stdout
    assert sorted(" ".join(line.split("(")[0].split()) for line in said.splitlines()) == [
        "download and supply torch 2.0",
        "supply from the store nvidia-cublas 2.0",
        "uv builds ext 1.0",
    ]
    assert snapshot(job.site) == {} and job.builds == []
    assert all("Range" in request.headers for request in site.gets(".whl"))


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        (["sh", "-c", "exit 7"], 7, "it is not `pip install`"),
        (["no-such-program"], 127, "it is not `pip install`"),
        ([*UV, "--target", "t", "torch"], 0, "it sets `target`"),
        ([*UV, "--reinstall", "torch"], 0, "it reinstalls"),
        ([*UV, "absent"], 1, "uv cannot tell"),
    ],
)
def test_what_it_does_not_understand_runs_as_it_is(job, command, code, cause):
    assert job.behind_curig(*command, code=code) == {}
    assert f"warning: running the command as it is: {cause}" in job.said


def test_requirements_on_stdin_are_left_for_the_command(job):
    job.run("sh", "-c", 'echo torch | "$@" -r -', "sh", CURIG, "wheels", "--", *UV)
    assert (job.site / "torch").exists()


def test_a_failure_of_its_own_costs_a_warning(job, site):
    (job.home / "file").touch()
    job.behind_curig(*UV, "torch==1.0", CURIG_CACHE=job.home / "file")
    assert "warning" in job.said and (job.site / "torch-1.0.dist-info").exists()
    write_files(job.project, {"pyproject.toml": project("torch==2.0")})
    job.run("uv", "lock")
    site.plans[site.path("torch-2.0")] = [lambda handler: handler.reply(404)] * 2
    assert job.behind_curig("uv", "sync", "--frozen") == {
        "torch": "downloaded",
        "nvidia-cublas": "fetched",
    }
    assert "uv downloaded 1 (" in job.said and "torch 2.0 is left to uv" in job.said


def project(*needs):
    return f'[project]\nname="a"\nversion="1"\nrequires-python=">=3.9"\ndependencies={list(needs)}'


def test_a_command_that_fails_leaves_the_environment_as_it_was(job):
    job.run(*UV, "torch==1.0")
    before = job.state()
    job.behind_curig(*UV, "torch==2.0", "ext", code=1, EXT_FAILS=1)
    assert differences(before, job.state()) == {}


def test_a_wheel_that_the_hashes_do_not_allow_is_not_supplied(new_job):
    for pip in (None, "new pip"):
        job = new_job(str(pip), pip)
        write_files(job.project, {"r.txt": f"nvidia-cublas==1.0 --hash=sha256:{sha256(b'')}"})
        job.behind_curig(*(PIP if pip else UV), "-r", "r.txt", code=1)
        assert not list(job.site.glob("nvidia*"))


def test_pip_decides_between_wheels_that_share_a_path(new_job, index):
    for name in ("one", "other"):
        publish(index, name, "1.0", files={"shared.py": name.encode()})
    alone, job = new_job("alone", "new pip"), new_job("first", "new pip")
    alone.run(*PIP, "one", "other")
    assert set(job.behind_curig(*PIP, "one", "other").values()) == {"downloaded"}
    assert differences(alone.state(), job.state()) == {}


@handles_signals
def test_a_signal_reaches_the_command(job):
    script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
    command = [CURIG, "wheels", "-q", "--", "sh", "-c", script]
    with subprocess.Popen(command, env=job.env, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 9


def test_a_build_is_kept_for_all_that_it_depends_on(job):
    def install(torch="1.0", *more, **env):
        job.new_environment()
        command = [*UV, f"torch=={torch}", "ext", "--no-build-isolation-package=ext", *more]
        return job.behind_curig(*command, **env)["ext"]

    assert install() == "built"
    built = job.state()
    assert install(UNRELATED=1, GITHUB_RUN_ID=7, MAX_JOBS=3) == "kept build"
    assert "Reused the wheel that was built before for ext 1.0" in job.said
    assert differences(built, job.state()) == {} and len(job.builds) == 1
    # uv's own cache has the wheel for the old torch.
    assert install("2.0") == "built" and seen_by_build(job) == "(['2.0'], None, None)"
    assert install("1.0") == "kept build" and seen_by_build(job) == "(['1.0'], None, None)"
    assert install("1.0", "-Ca=b") == "built"
    for name in ("EXT_FLAVOUR", "TORCH_CUDA_ARCH_LIST", "CFLAGS"):
        assert install(**{name: "other"}) == "built", name
    for name, output in {"nvidia-smi": "9.0", "nvcc": "release 13.0"}.items():
        write_files(job.home, {f"bin/{name}": f"#!/bin/sh\necho {output}"})
        (job.home / "bin" / name).chmod(0o755)
        assert install() == "built", name


def test_a_build_is_kept_beside_a_torch_whose_index_gives_no_hash(new_job, index):
    publish(index, "torch", "3.0", hashed=False)
    origins = [new_job(name).behind_curig(*UV, "torch", "ext")["ext"] for name in ("one", "two")]
    assert origins == ["built", "kept build"]


@pytest.mark.parametrize("pip", [None, "new pip"])
def test_an_isolated_build_follows_the_torch_of_the_index(new_job, index, pip):
    publish_sdist(index, "ext", "2.0", build_needs=["torch"])
    job, origins = new_job("first", pip), []
    for version in ("2.0", "2.0", "3.0"):
        if version == "3.0":
            publish(index, "torch", version)
        job.new_environment()
        origins.append(job.behind_curig(*(PIP if pip else UV), "ext")["ext"])
        assert version in seen_by_build(job)
    assert origins == ["built", "kept build", "built"]


def test_the_remote_serves_a_whole_job_and_a_build_only_by_the_lock(new_job, site, tmp_path):
    job = new_job("first")
    job.env["CURIG_REMOTE"] = tmp_path / "remote"
    write_files(job.project, {"pyproject.toml": project("torch", "ext")})
    job.run("uv", "lock")
    command, lock = ["uv", "sync", "--frozen"], ["--lock", "wheels.lock"]
    job.behind_curig(*command, options=lock)
    job.run(CURIG, "cache", "push", "--unpacked", *lock)
    whole = job.state()
    for options, origin in ((lock, "kept build"), ([], "built")):
        job.new_environment()
        site.requests.clear()
        empty = {"CURIG_CACHE": tmp_path / origin, "UV_NO_CACHE": 1}
        origins = job.behind_curig(*command, options=options, **empty)
        assert origins == {"torch": "fetched", "nvidia-cublas": "fetched", "ext": origin}
        assert site.gets(".whl") == [] and differences(whole, job.state()) == {}


def test_a_lock_keeps_the_wheels_that_were_installed_without_curig(new_job, tmp_path):
    job, lock = new_job("first"), ["--lock", "wheels.lock"]
    job.behind_curig(*UV, "torch==1.0", options=lock)
    whole = (job.project / "wheels.lock").read_text()
    job.new_environment()
    job.run(*UV, "torch==1.0")
    job.behind_curig(*UV, "torch==1.0", options=lock, CURIG_CACHE=tmp_path / "empty")
    assert (job.project / "wheels.lock").read_text() == whole and "warning" not in job.said
    job.behind_curig(*UV, "torch==1.0", options=["--lock", "new.lock"])
    assert "new.lock leaves out what was installed without curig" in job.said


def test_a_command_without_its_two_dashes_is_refused(new_job):
    said = new_job("first").run(CURIG, "wheels", "pip", "install", "torch", code=2).stderr
    assert "curig wheels -- pip install" in said


def test_gc_for_ci_removes_only_what_no_job_uses_any_more(new_job, tmp_path):
    def stored():
        return {
            name.read_text().split("-py3")[0]
            for name in tmp_path.glob("store/v1/entries/*/name")
            if name.read_text().startswith("torch")
        }

    one, other = new_job("one"), new_job("other")
    for job, version, left in [
        (one, "1.0", {"torch-1.0"}),
        (other, "1.0", {"torch-1.0"}),
        (one, "2.0", {"torch-1.0", "torch-2.0"}),
        (other, "2.0", {"torch-2.0"}),
        (other, "2.0", {"torch-2.0"}),
    ]:
        job.behind_curig(*UV, f"torch=={version}")
        job.run(CURIG, "cache", "gc", "--ci")
        assert stored() == left


def test_a_python_that_is_no_virtualenv(job):
    home, library = job.home / "system", Path(os.__file__).parent
    site = home / "lib" / library.name
    (home / "bin").mkdir(parents=True)
    site.mkdir(parents=True)
    shutil.copy(os.path.realpath(sys.executable), home / "bin/python3")
    for part in library.iterdir():
        if part.name not in ("site-packages", "EXTERNALLY-MANAGED"):
            (site / part.name).symlink_to(part)
    python = home / "bin/python3"
    code = "import sysconfig as s; print(s.get_path('purelib'), s.get_path('scripts'))"
    packages, scripts = map(Path, job.run(python, "-c", code).stdout.split())
    assert packages.is_relative_to(home)
    packages.mkdir(parents=True)
    origins = job.behind_curig(
        *UV, "--system", "torch", VIRTUAL_ENV=None, PATH=f"{home}/bin:{job.home}/bin"
    )
    assert set(origins.values()) == {"fetched"} and "2.0" in job.run(scripts / "torch").stdout


def test_a_variant_is_left_to_uv(job, index):
    variants = {
        "$schema": "https://variants-schema.wheelnext.dev/peps/825/v0.1.1.json",
        "default-priorities": {"namespace": ["nvidia"]},
        "variants": {"null": {}},
    }
    text = json.dumps(variants).encode()
    files = {"variant.py": b"", "torch-2.0.dist-info/variant.json": text}
    name, data = wheel(
        "torch", "2.0", files, "any", ["Requires-Dist: nvidia-cublas"], recorded=True
    )
    index.add("torch", name.replace(".whl", "-null.whl"), data)
    index.add("torch", "torch-2.0-variants.json", text)
    origins = job.behind_curig(*UV, "torch", UV_PREVIEW_FEATURES="wheel-variants")
    assert origins == {"torch": "downloaded", "nvidia-cublas": "fetched"}
    assert (job.site / "variant.py").exists()


def test_the_action_wraps_an_install_line(job):
    write_files(job.project, {"sub dir/requirements.txt": "torch"})
    outputs = {name: job.home / name for name in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")}
    env = outputs | {"PROJECT": "sub dir", "ONLY": "", "CURIG": CURIG}
    env["INSTALL"] = "uv pip install -r requirements.txt 'torch<2'"
    for step in ("prepare", "sync"):
        job.run(ROOT / "scripts/action", step, **env)
    assert (job.site / "torch-1.0.dist-info/INSTALLER").read_text() == "curig\n"
    job.run(ROOT / "scripts/action", "sync", code=1, **env | {"INSTALL": "uv pip install absent"})


def test_credentials_reach_the_index_and_no_file(new_job, index, site, tmp_path):
    answer = site.answer
    site.answer = lambda h: answer(h) if h.headers["Authorization"] else h.reply(401)
    url = index.url.replace("://", "://me:hunter2@")
    for name, origin in {"first": "fetched", "second": "store"}.items():
        job = new_job(name)
        origins = job.behind_curig(
            *UV,
            "--index-url",
            url,
            "torch",
            options=["--lock", "w.lock", "-v"],
            UV_DEFAULT_INDEX=None,
        )
        assert set(origins.values()) == {origin} and "hunter2" not in job.said
    kept = [*(tmp_path / "store").rglob("*"), *job.project.rglob("*")]
    assert not [path for path in kept if path.is_file() and b"hunter2" in path.read_bytes()]


def test_a_package_that_another_job_links_meanwhile_is_not_reported(job):
    job.run(*UV, "nvidia-cublas==1.0")
    (metadata,) = job.site.glob("nvidia_cublas-*/METADATA")
    wrapper = job.home / "bin/uv"
    real = wrapper.readlink()
    wrapper.unlink()
    wrapper.write_text(f'#!/bin/sh\nln {metadata} "$HOME/link$$"\nexec {real} "$@"\n')
    wrapper.chmod(0o755)
    assert job.behind_curig(*UV, "torch==1.0") == {"torch": "fetched"}
