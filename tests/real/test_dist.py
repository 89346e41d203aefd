"""What `make dist` left in dist/, installed as a user would; and a build for Arm."""

import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from support.archives import sha256, tar
from support.guides import page, steps
from support.programs import CACHE, from_conda
from support.server import certified
from support.user import ROOT, User

DIST = ROOT / "dist"
SHARED = ["man/man1/curig.1*", "bash-completion/completions/curig", "zsh/*/_curig"]
SHARED += ["fish/vendor_completions.d/curig.fish", "doc/curig/third-party/libcurl4"]
SYSTEM = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}


def built(pattern):
    found = list(DIST.glob(pattern))
    if not found:
        pytest.skip("needs `make dist`")
    return found[0]


def from_tarball(folder):
    subprocess.run(
        ["tar", "-xf", built("*.tar.gz"), "--strip-components=1"], cwd=folder, check=True
    )
    return folder


def from_deb(folder):
    """Into a root of its own, whose only package is the oldest glibc that it claims to take."""
    (folder / "var/lib/dpkg").mkdir(parents=True)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True)
    (folder / "var/lib/dpkg/status").write_text(
        "Package: libc6\nStatus: install ok installed\nVersion: 2.28\nMaintainer: none\n"
        f"Description: none\nArchitecture: {architecture}"
    )
    options = [f"--root={folder}", "--force-not-root", "--force-bad-path", "--log=/dev/null"]
    subprocess.run(["dpkg", *options, "--install", built("*.deb")], check=True)
    return folder / "usr"


def from_wheel(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "--no-index", built("*.whl")], check=True)
    code = """import curig
assert not curig.plan(libraries=["nothing"]).ready
assert not curig.fetch(libraries=["nothing"]).ready"""
    subprocess.run([folder / "bin/python", "-c", code], check=True, cwd=folder)
    return folder


@pytest.mark.parametrize("install", [from_tarball, from_deb, from_wheel])
def test_each_package_does_the_main_job_and_needs_only_glibc_2_28(user, install):
    (user.home / "installed").mkdir()
    top = install(user.home / "installed")
    assert all(list(top.glob(f"share/{pattern}")) for pattern in SHARED)
    libraries = [next(top.rglob(name)) for name in ("libcurig.so.1", "libcurig_fetch.so.1")]
    for file in (top / "bin/curig", *libraries):
        assert "undefined" not in subprocess.check_output(["ldd", "-r", file], text=True)
        said = subprocess.check_output(["readelf", "-d", file], text=True)
        needed = set(re.findall(r"Shared library: \[(?!ld-linux)(.*)\]", said))
        assert needed <= SYSTEM and "PATH" not in said
        # The probe, the auditor and the launcher are inside, so all of its bytes are searched.
        assert max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes()))) <= 28
        assert not any(bytes(path) in file.read_bytes() for path in (ROOT, CACHE))

    user.program = top / "bin/curig"
    user.run("add", "nvrtc", "nvjitlink", "--cuda", "13.0")
    user.run("sync")
    options = ["-isystem", ".curig/include", "-L.curig/lib", "-lnvrtc", "-lnvJitLink", "-ldl"]
    user.run("run", "--", "c++", ROOT / "examples/nvrtc/saxpy.cc", "-o", "saxpy", *options)
    assert f"loaded {user.prefix}/lib/libnvrtc.so.13" in user.run("run", "--", "./saxpy").stdout


def test_the_readmes_lines_install_it_and_the_guide_to_loading_runs_on_that(tmp_path):
    built("*.whl")
    (tmp_path / "dist").symlink_to(DIST)
    env = {k: v for k, v in os.environ.items() if not k.startswith(("CUDA", "PYTHON", "LD_"))}
    env |= {"CURIG_INDEX": "pip", "CURIG_CACHE": str(tmp_path / "store")}
    section = (ROOT / "README.md").read_text().split("## Install")[1].split("\n## ")[0]
    for step in [*steps(section), *steps(page("loading"))]:
        subprocess.run(
            ["bash", "-ec", f"HOME=$PWD; {step.command}"], cwd=tmp_path, env=env, check=True
        )
    for command in (".local/bin/curig", "curig-env/bin/curig"):
        assert subprocess.check_output([tmp_path / command, "--version"]).startswith(b"curig ")

    code = "\n".join(re.findall(r"```python\n(.*?)```", page("loading"), re.S))
    code += "assert curig.preload(**wanted, require_driver=False).ready"
    python = [tmp_path / ".venv/bin/python", "-c", code]
    subprocess.run(python, cwd=tmp_path, env=env, input=b"y\n", check=True)


def test_the_checksums_are_of_the_three_packages():
    lines = built("SHA256SUMS").read_text().splitlines()
    assert lines == [f"{sha256(p.read_bytes())}  {p.name}" for p in sorted(DIST.glob("curig*"))]
    assert len(lines) == 3


@pytest.fixture
def old_system(tmp_path, new_site):
    """A user whose root has glibc 2.28 and the command alone, and a project served over TLS."""
    root = tmp_path / "root"
    (root / "usr").mkdir(parents=True)
    from_tarball(root / "usr")
    subdir = {"x86_64": "64"}.get(platform.machine(), platform.machine())
    sysroot = next(from_conda(f"sysroot_linux-{subdir}=2.28").glob("*-gnu/sysroot"))
    (root / "lib64").mkdir()
    (root / "lib").symlink_to("lib64")
    for file in [*sysroot.glob("lib64/ld-linux*"), *(sysroot / "lib64" / name for name in SYSTEM)]:
        shutil.copy(file, root / "lib64")
    certificate, context = certified(tmp_path)
    site = new_site(tls=context)
    site.files["/x.tar.gz"] = data = tar({"lib/x": b"content"}, "gz")
    user = User(root, HOME="/", CURIG_CACHE="/store", CURIG_INDEX="/", CURIG_REDIST_URL="/")
    user.write(f'x = {{ url = "{site.url}/x.tar.gz", sha256 = "{sha256(data)}" }}')
    user.program, user.certificate = "/usr/bin/curig", certificate
    user.inside = ["unshare", "-Ur", f"--root={root}", "--wd=/project"]
    return user


@pytest.mark.parametrize(
    "bundle",
    [
        "etc/ssl/certs/ca-certificates.crt",
        "etc/pki/tls/certs/ca-bundle.crt",
        "etc/ssl/ca-bundle.pem",
    ],
    ids=["Debian", "RHEL", "SUSE"],
)
def test_on_glibc_2_28_it_finds_the_systems_certificates(old_system, bundle):
    user = old_system
    assert "certificate" in user.run("sync", wrap=user.inside, code=3).stderr
    (user.home / bundle).parent.mkdir(parents=True)
    shutil.copy(user.certificate, user.home / bundle)
    user.run("sync", wrap=user.inside)
    assert (user.prefix / "lib/x").read_bytes() == b"content"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is a cross build")
def test_it_builds_for_aarch64_and_syncs_under_emulation(user):
    libraries, build = CACHE / "arm64", ROOT / "build/aarch64"
    if not (libraries / "fetched").exists():
        libraries.mkdir(parents=True, exist_ok=True)
        names = "xxhash ssl archive isal lzma zstd bz2 yaml curl4-openssl"
        packages = ["libisal2", "zlib1g-dev", *(f"lib{name}-dev" for name in names.split())]
        subprocess.run([ROOT / "scripts/apt-fetch", "arm64", *packages], cwd=libraries, check=True)
        (libraries / "fetched").touch()
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_CXX_FLAGS": f"-isystem {libraries}/usr/include/aarch64-linux-gnu",
        "CMAKE_PREFIX_PATH": libraries / "usr",
        "CMAKE_SHARED_LINKER_FLAGS": f"-L{libraries}/usr/lib/aarch64-linux-gnu",
        "CMAKE_UNITY_BUILD": "ON",
        "CURIG_WERROR": "ON",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-GNinja", "-S", ROOT, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    user.program = build / "bin/curig"
    path = f"LD_LIBRARY_PATH={libraries}/usr/lib/aarch64-linux-gnu"
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", path]
    user.run("add", "nvrtc", "--cuda", "13.0", wrap=qemu)
    assert user.json("sync", wrap=qemu)["platform"] == "linux-sbsa"
    alone = user.json("doctor", ".curig/lib/libnvrtc.so.13", "--no-driver", wrap=qemu, code=1)
    assert [finding["code"] for finding in alone["findings"]] == ["nvrtc-builtins-missing"]
    report = user.json("doctor", ".curig", "--no-driver", wrap=qemu)
    assert report["ready"] and "libnvrtc-builtins.so.13.0" in str(report["libraries"])
