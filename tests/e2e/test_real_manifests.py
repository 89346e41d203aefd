"""NVIDIA's real manifests and a real project file, read in place from ../shared."""

import json
import re
import subprocess
import tomllib

import pytest

from support.archives import Link, Program, deb, sha256, shared_library, tar
from support.bazel import Bazel
from support.nvidia import CPUS
from support.user import SHARED

REDIST = SHARED / "data/redist"
MANIFESTS = sorted(REDIST.glob("*/redistrib_*.json"))
PLATFORMS = ["linux-x86_64", "linux-sbsa", "linux-aarch64", "linux-ppc64le"]

pytestmark = pytest.mark.skipif(not MANIFESTS, reason="needs ../shared/data/redist")


@pytest.fixture
def mirror(user):
    """The real manifests, in folders of the shape that CURIG_REDIST_URL expects."""
    for path in MANIFESTS:
        folder = user.home / "mirror" / path.parent.name / "redist"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / path.name).symlink_to(path)
    user.env["CURIG_REDIST_URL"] = (user.home / "mirror").as_uri()
    return user.home / "mirror"


def archives_in(manifest, where):
    """Yields key, variant and entry for each archive that a platform can use."""
    for key, package in manifest.items():
        if isinstance(package, dict):
            entry = package.get(where) or package.get("linux-all") or package.get("source") or {}
            variants = {None: entry} if "sha256" in entry else entry
            yield from ((key, variant, archive) for variant, archive in variants.items())


@pytest.mark.parametrize("path", MANIFESTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_archive_of_every_manifest_locks(user, mirror, path):
    product, label = path.parent.name, path.stem.removeprefix("redistrib_")
    projects = {}
    for where in PLATFORMS:
        for key, variant, archive in archives_in(json.loads(path.read_text()), where):
            cuda = label if product == "cuda" else (variant or "cuda12").removeprefix("cuda")
            projects.setdefault((where, cuda), {})[key] = archive
    assert projects
    for (where, cuda), archives in projects.items():
        version = "*" if product == "cuda" else label
        lines = [f'{key} = {{ version = "{version}", deps = false }}' for key in archives]
        user.write("\n".join(lines), f'cuda = "{cuda}"\nsource = "redist"\nplatforms = ["{where}"]')
        user.run("lock", "--upgrade")
        assert {(a["path"], a["sha256"], a["size"]) for a in user.lock["artifact"]} == {
            (a["relative_path"], a["sha256"], int(a["size"])) for a in archives.values()
        }
        assert list(user.lock["manifests"].values()) == [sha256(path.read_bytes())]


@pytest.mark.parametrize(
    ("cuda", "platform", "cudnn", "needs"),
    [
        ("11", "linux-x86_64", "9.10.2.21", "cccl cublas cudart nvrtc"),
        ("12", "linux-aarch64", "9.19.1.2", "cccl cublas cudart nvrtc"),
        ("13", "linux-sbsa", "9.28.1.4", "cccl crt cublas cudart culibos nvrtc nvvm"),
    ],
)
def test_real_releases_and_needs(user, mirror, cuda, platform, cudnn, needs):
    user.run("add", "cudnn", "nvcc", "--cuda", cuda, "--source", "redist", "--platform", platform)
    assert user.versions["cudnn"] == cudnn
    assert set(user.versions) == {"cudnn", "nvcc", "profiler_api", *needs.split()}


@pytest.fixture
def later(mirror):
    for path in SHARED.glob("data/redist-more/*/*.json"):
        (mirror / path.parent.name / "redist").mkdir(parents=True, exist_ok=True)
        (mirror / path.parent.name / "redist" / path.name).symlink_to(path)


@pytest.mark.parametrize(
    ("asked", "cuda", "product"),
    [
        ("compat", "12.9", "cuda"),
        ("compat", "13.0", "cuda"),
        ("compat", "13.5", "nvidia-driver"),
        ("cublas@13.10.0", "13.5", "cuda"),
        ("cublas@13.10.1", "13.5", "cublas"),
        ("libnvjpeg_2k", "12.9", "nvjpeg2000"),
        ("libnpp_plus", "12.9", "nppplus"),
        ("libcusolvermp", "12.9", "cusolvermp"),
    ],
)
def test_each_package_is_found_in_its_product(user, later, asked, cuda, product):
    name, _, version = asked.partition("@")
    entry = f'{name} = {{ version = "{version or "*"}", deps = false }}'
    user.write(entry, f'cuda = "{cuda}"\nsource = "redist"\nplatforms = ["linux-x86_64"]')
    user.run("lock")
    assert [artifact["product"] for artifact in user.lock["artifact"]] == [product]


@pytest.fixture
def zml(user, mirror, index, redist):
    """zml.toml. NVSHMEM's manifest and NCCL's wheel are stand-ins."""
    user.config.write_text((SHARED / "examples/zml.toml").read_text())
    index.add_library("nvidia-nccl-cu13", "2.29.3", "libnccl", "nvidia/nccl")
    entry = redist.package("nvshmem", "libnvshmem", "3.5.19", "libnvshmem", variants=["cuda13"])
    (mirror / "nvshmem/redist").mkdir(parents=True)
    (mirror / "nvshmem/redist/redistrib_3.5.19.json").write_text(json.dumps(entry))
    return tomllib.loads(user.config.read_text())["packages"]


def test_zml_locks_from_the_real_manifests(user, zml):
    user.run("lock")
    artifacts = user.lock["artifact"]
    assert {(a["name"], a["platform"]) for a in artifacts} == {(n, p) for n in zml for p in CPUS}
    real = [a for a in artifacts if a.get("product") in ("cuda", "cudnn")]
    real = [a for a in real if a["platform"] == "linux-x86_64" and a["name"] != "nvptxcompiler"]
    assert sum(a["size"] for a in real) == 2_708_764_636


def test_zml_exports_to_bazel_from_manifests_alone(user, zml, site):
    user.run("export", "bazel", "-o", "cuda", https_proxy=site.url)
    assert (user.project / "cuda/packages.bzl").read_text().count('"sha256"') == 2 * len(zml)
    assert not [one for one in site.requests if re.search("nccl.*whl|tar|deb", one.path)]


def stand_in_files(patterns, where):
    """An archive's files for a `files` list: libraries behind links, and some unwanted."""
    files = {"LICENSE": b"terms", "lib/libunwanted_static.a": b"no", "include/unwanted.h": b"no"}
    for pattern in patterns:
        if "pkcs11" in pattern and where != "linux-x86_64":
            continue
        path = pattern.replace("**", "all.h").replace(".so.*", ".so.590").replace("*", "_ops")
        if ".so" not in path:
            files[path] = Program(where.encode()) if "bin/" in path else where.encode()
        elif pattern.endswith("*"):
            files[path] = shared_library("libstandin.so")
        else:
            files[path] = Link(f"{path.rsplit('/')[-1]}.7.7")
            files[f"{path}.7.7"] = shared_library("libstandin.so")
    return files


def replace_with_stand_ins(user, mirror, zml):
    """Real archives cannot be had, so each pin is moved to a stand-in at the real path."""
    user.run("lock")
    folder = user.home / "downloads"
    folder.mkdir()
    for artifact in user.lock["artifact"]:
        name, where = artifact["name"], artifact["platform"]
        if artifact["source"] == "url":
            zlib = f"lib/{CPUS[where]}-linux-gnu/libz.so.1"
            data = tar({"libpjrt_cuda.so": where.encode()}, "gz")
            if name == "zlib":
                data = deb({zlib: Link("libz.so.1.2.13"), f"{zlib}.2.13": where.encode()})
            (folder / artifact["url"].rsplit("/")[-1]).write_bytes(data)
            user.config.write_text(
                user.config.read_text().replace(artifact["sha256"], sha256(data))
            )
        elif artifact["source"] == "redist":
            site = mirror / artifact["product"] / "redist"
            top = artifact["path"].rsplit("/")[-1].removesuffix(".tar.xz")
            files = stand_in_files(zml[name]["files"], where)
            data = tar({f"{top}/{path}": content for path, content in files.items()})
            (site / artifact["path"]).parent.mkdir(parents=True, exist_ok=True)
            (site / artifact["path"]).write_bytes(data)
            manifest = site / f"redistrib_{artifact['release']}.json"
            pattern = rf'{artifact["sha256"]}([^}}]*"size": ")\d+'
            text = re.sub(pattern, rf"{sha256(data)}\g<1>{len(data)}", manifest.read_text())
            manifest.unlink()
            manifest.write_text(text)
    user.lock_file.unlink()
    return folder


def test_zml_syncs_for_both_platforms(user, mirror, zml, site):
    # Were a `url` package not found in the folder, its host would be asked through this proxy.
    env = {"CURIG_FIND_LINKS": replace_with_stand_ins(user, mirror, zml), "https_proxy": site.url}
    for where in CPUS:
        said = user.run("sync", "--platform", where, **env).stderr
        assert ("pkcs11" in said) == (where == "linux-sbsa")
        for name, package in zml.items():
            for pattern in package.get("files", []):
                found = list(user.prefix.glob(pattern.replace("**", "*")))
                assert any(path.is_file() for path in found) or "pkcs11" in pattern, (name, pattern)
        assert not [path for path in user.files if "unwanted" in path]
        for path in ("bin/ptxas", "lib/libz.so.1", "lib/libpjrt_cuda.so"):
            assert (user.prefix / path).read_text() == where
        dynamic = subprocess.check_output(["readelf", "-d", user.prefix / "compat/libcuda.so.1"])
        assert b"soname: [libcuda.so.1]" in dynamic and b"runpath: [$ORIGIN]" in dynamic
        assert (user.prefix / "licenses/compat/LICENSE").exists()


def test_bazel_builds_every_target_of_zml_for_both_platforms(user, mirror, zml, site):
    folder = replace_with_stand_ins(user, mirror, zml)
    site.files |= {f"/mirror/{path.name}": path.read_bytes() for path in folder.iterdir()}
    user.run("export", "bazel", "-o", "cuda", CURIG_FIND_LINKS=folder, https_proxy=site.url)
    bazel = Bazel(user, f'cuda.mirror(url = "{site.url}/mirror/{{file}}")')
    for options in ([], ["--platforms=//:other"]):
        bazel.run("build", *options, "@cuda//:all")
    for where, cpu in CPUS.items():
        for name, path in (
            ("nvcc", "bin/ptxas"),
            ("zlib", "lib/libz.so.1"),
            ("pjrt", "lib/libpjrt_cuda.so"),
        ):
            assert (bazel.repository(f"cuda_{name}_{cpu}") / path).read_text() == where
        driver = bazel.repository(f"cuda_compat_{cpu}") / "compat/libcuda.so.1"
        dynamic = subprocess.check_output(["readelf", "-d", driver])
        assert b"soname: [libcuda.so.1]" in dynamic and b"runpath: [$ORIGIN]" in dynamic
        assert len(list(bazel.output.glob(f"external/*~cuda_*_{cpu}/BUILD.bazel"))) == len(zml)
