import json

import pytest

from support.archives import Link, sha256
from support.nvidia import CPUS, ELSEWHERE, HERE, library_bytes

TOP = f'cuda = "13.0"\nsource = "redist"\nplatforms = {list(CPUS)}'


@pytest.fixture(autouse=True)
def releases(redist):
    redist.add_release("13.0.1")
    redist.add_release("13.0.2")


def test_the_lock_records_the_manifest_and_what_it_says(user, site):
    user.run("add", "cudart", "--cuda", "13", "--source", "redist")
    path = f"cuda_cudart/{HERE}/cuda_cudart-{HERE}-13.0.82-archive.tar.xz"
    archive = site.files[f"/compute/cuda/redist/{path}"]
    assert user.lock["artifact"] == [
        {"name": "cudart", "version": "13.0.82", "source": "redist", "platform": HERE}
        | {"product": "cuda", "release": "13.0.2", "path": path, "sha256": sha256(archive)}
        | {"size": len(archive), "license": "Stand-In Terms"}
    ]
    manifest = "cuda/redist/redistrib_13.0.2.json"
    assert user.lock["manifests"] == {manifest: sha256(site.files[f"/compute/{manifest}"])}
    assert "Licence of cudart: Stand-In Terms" in user.run("sync").stderr


def test_wheels_and_archives_give_the_same_paths(user):
    user.write('cublas = "*"')
    user.run("sync")
    from_wheels = {path: (user.prefix / path).read_bytes() for path in user.files}
    user.write('cublas = "*"', TOP)
    user.run("sync")
    for path, content in from_wheels.items():
        assert (user.prefix / path.replace("License.txt", "LICENSE")).read_bytes() == content
    assert (user.prefix / "share/doc/nvrtc/README").read_text() == "about cuda_nvrtc"


def test_exact_labels_need_no_listing(user, site, redist):
    redist.add_cudnn("9.19.1")
    for version in ("9.19.1", "9.19.1.2"):
        user.write(f'cudnn = "{version}"', TOP.replace('"13.0"', '"13.0.1"'))
        user.run("lock", "--upgrade")
        assert user.versions == {"cudnn": "9.19.1.2"} | dict.fromkeys(
            ("cublas", "cudart", "nvrtc"), "13.0.81"
        )
    assert not [request for request in site.requests if request.path.endswith("/")]


def test_without_a_listing_the_error_asks_for_a_whole_label(user, site):
    del site.files["/compute/cuda/redist/"]
    user.write('cudart = "*"', TOP)
    assert "whole label" in user.fails(2, "lock")


def test_star_is_the_newest_good_one_for_this_major_on_all_platforms(user, redist):
    redist.add_cudnn("9.8.0")
    redist.add_cudnn("9.9.0")
    redist.add_cudnn("9.10.0")
    redist.add_cudnn("9.11.0", platforms=[HERE])
    redist.add_cudnn("9.12.0", variants=["cuda12"])
    user.write("cudnn = { deps = false }", TOP)
    user.run("lock")
    assert user.versions == {"cudnn": "9.9.0.2"}
    assert all("_cuda13-" in artifact["path"] for artifact in user.lock["artifact"])
    user.write('cudnn = "9.11"', TOP)
    assert f"cudnn 9.11.0.2 has no archive for {ELSEWHERE}" in user.fails(2, "lock")
    user.write('cudnn = "9.7"', TOP)
    assert "nearest versions: 9.8.0.2, 9.9.0.2, 9.10.0.2\n" in user.fails(2, "lock")


@pytest.mark.parametrize("wanted", ["13.0.81", "13.0.1", "<13.0.82,>13.0.80"])
def test_a_toolkit_version_is_sought_in_other_releases(user, wanted):
    user.write(f'cudart = "{wanted}"\nnvrtc = "*"', TOP)
    user.run("lock")
    assert user.versions == {"cudart": "13.0.81", "nvrtc": "13.0.82"}


def test_a_package_that_only_one_source_has_comes_from_it(user, index, redist):
    more = redist.package("cuda", "cuda_compat", "590.48.01", "libcuda", variants=["cuda13.0"])
    redist.add_release("13.0.2", more | redist.package("cuda", "libnovel", "1.2.3", "libnovel"))
    index.add_release("13.0.3")
    user.write('cudart = "*"\ncompat = "*"\nlibnovel = "*"')
    user.run("lock")
    sources = {artifact["name"]: artifact["source"] for artifact in user.lock["artifact"]}
    assert sources == {"compat": "redist", "cudart": "wheel", "libnovel": "redist"}
    assert user.lock["cuda"] == "13.0.2", "the newest release that both sources have"

    index.add_library("nvidia-nccl-cu13", "2.29.3", "libnccl", "nvidia/nccl")
    user.write('nccl = "*"', TOP)
    user.run("lock")
    assert user.lock["artifact"][-1]["source"] == "wheel"
    user.write('nccl = { source = "redist" }', TOP)
    assert 'try source = "wheel"' in user.fails(2, "lock")


def test_a_release_that_lacks_a_package_says_how_to_borrow_it(user):
    user.write('compat = "*"', TOP)
    assert 'compat = { cuda = "..." }' in user.fails(2, "lock")


def test_an_unknown_product_works_by_its_key(user, redist):
    entry = redist.package("nvcomp", "nvcomp", "5.0.0.6", "libnvcomp", variants=["cuda13"])
    redist.add_manifest("nvcomp", "5.0.0", entry)
    user.write('nvcomp = { source = "redist" }', TOP)
    user.run("sync")
    assert "lib/libnvcomp.so.5" in user.files


def test_a_path_that_climbs_is_a_url_and_not_a_file_name(user, site, redist):
    entry = redist.package("cuda", "cuda_cudart", "13.4.1", "libcudart", platforms=[HERE])
    archive = entry["cuda_cudart"][HERE]
    site.files["/pool/x.tar.xz"] = site.files.pop(
        f"/compute/cuda/redist/{archive['relative_path']}"
    )
    archive["relative_path"] = "../../../pool/x.tar.xz"
    redist.add_manifest("cuda", "13.4.0", entry)
    user.run("add", "cudart", "--cuda", "13.4", "--source", "redist")
    user.run("sync")
    assert (user.prefix / "lib/libcudart.so").read_bytes() == library_bytes("libcudart", "13.4.1")


@pytest.mark.parametrize(
    "change",
    [
        {"relative_path": "http://127.0.0.1:1/x.tar.xz"},
        {"relative_path": "/x.tar.xz"},
        {"sha256": "../../x"},
        {"sha256": None},
    ],
)
def test_a_malformed_manifest_is_refused(user, site, change):
    path = site.path("redistrib_13.0.2")
    manifest = json.loads(site.files[path])
    manifest["cuda_cudart"][HERE] |= change
    site.files[path] = json.dumps(manifest).encode()
    user.write('cudart = "*"', TOP)
    assert "not a valid manifest" in user.fails(4, "lock")


def test_a_manifest_that_changed_since_it_was_locked_is_refused(user, site):
    user.write('cudart = "*"', TOP)
    user.run("lock")
    site.files[site.path("redistrib_13.0.2")] += b"\n"
    said = user.fails(4, "add", "nvrtc", CURIG_CACHE=user.home / "empty")
    assert "has changed since it was locked" in said
    user.run("add", "nvrtc", "--offline")  # the store has the one that was locked


def test_only_this_majors_build_of_an_old_cutensor_is_used(user, redist):
    builds = {f"lib/{cuda}/libcutensor.so.2": cuda.encode() for cuda in ("11", "11.0", "12")}
    path = "libcutensor/libcutensor-2.2.0.0-archive.tar.xz"
    entry = {"version": "2.2.0.0", HERE: redist.add_archive("cutensor", path, builds)}
    redist.add_manifest("cutensor", "2.2.0", {"libcutensor": entry})
    user.write("cutensor = { deps = false }", 'cuda = "11"\nsource = "redist"')
    user.run("sync")
    assert user.files == {"lib/libcutensor.so.2", "lib/libcutensor.so"}
    assert (user.prefix / "lib/libcutensor.so").read_text() == "11"
    user.write("cutensor = { deps = false }", 'cuda = "13"\nsource = "redist"')
    user.run("lock")
    assert "no libraries for CUDA 13" in user.fails(2, "sync")


def test_tensorrts_linked_folders_are_flattened(user, redist):
    files = {
        "lib": Link("targets/x86_64-linux-gnu/lib"),
        "include/NvInfer.h": b"header",
        "targets/x86_64-linux-gnu/include": Link("../../include"),
        "targets/x86_64-linux-gnu/lib/libnvinfer.so.10": Link("libnvinfer.so.10.14.1"),
        "targets/x86_64-linux-gnu/lib/libnvinfer.so.10.14.1": b"library",
    }
    archive = redist.add_archive("tensorrt", "tensorrt/tars/TensorRT-10.14.1.48.tar.gz", files)
    entry = {"version": "10.14.1.48", HERE: {"cuda13": archive}}
    redist.add_manifest("tensorrt", "10.14.1", {"tensorrt": entry})
    user.write("tensorrt = { deps = false }", 'cuda = "13"\nsource = "redist"')
    user.run("sync")
    names = {f"lib/libnvinfer.so{ending}" for ending in ("", ".10", ".10.14.1")}
    assert user.files == names | {"include/NvInfer.h"}


def test_nccl_takes_the_archive_of_the_projects_cuda(user, redist):
    for cuda in ("12.9", "13.0", "13.5"):
        entry = redist.package("nccl", "libnccl", "2.32.6", "libnccl")
        redist.add_manifest("nccl", f"2.32.6-cuda{cuda}", entry)
    user.write("nccl = { deps = false }", 'cuda = "13.0"\nsource = "redist"')
    user.run("lock")
    assert user.lock["artifact"][0]["release"] == "2.32.6+cuda13.0"
    user.run("sync")
    assert any("libnccl" in path for path in user.files)


def test_tensorrt_without_a_wheel_names_the_cause(user, index):
    index.add("tensorrt-cu13-libs", "tensorrt_cu13_libs-10.13.3.9.tar.gz", b"an sdist")
    assert "only sdists" in user.fails(2, "add", "tensorrt", "--cuda", "13.0")
