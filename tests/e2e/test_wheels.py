import sys
from pathlib import Path

import pytest

from support.archives import wheel
from support.nvidia import CPUS, ELSEWHERE, HERE, TOOLKIT, Index, library_bytes

BOTH = f'cuda = "13.0"\nplatforms = {list(CPUS)}'


def save_folder(site, folder):
    folder.mkdir()
    for path, data in site.files.items():
        if path.endswith(".whl"):
            (folder / Path(path).name).write_bytes(data)
    return folder


def through_pip(index_url):
    """Real pip, sent to a loopback index by its own settings."""
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    settings = {"PIP_INDEX_URL": index_url, "PIP_CONFIG_FILE": "/dev/null", "PIP_RETRIES": "0"}
    return {"CURIG_INDEX": "pip", "PATH": path} | settings


@pytest.mark.parametrize(
    ("cuda", "release", "version"),
    [
        ("13", "13.1.0", "13.1.80"),
        ("13.0", "13.0.2", "13.0.82"),
        ("13.0.1", "13.0.1", "13.0.81"),
        ("12", "12.8.1", "12.8.81"),
        ("11.8", "11.8.0", "11.8.80"),
        ("14", "14.2.3", "14.2.83"),
    ],
)
def test_the_newest_matching_release_decides_the_version(user, index, cuda, release, version):
    for more in ("11.8.0", "13.1.0", "14.2.3.0"):
        index.add_release(more)
    user.run("add", "cudart", "nvrtc", "--cuda", cuda)
    assert user.lock["cuda"] == release
    assert user.versions == {"cudart": version, "nvrtc": version}
    user.run("sync")
    assert (user.prefix / "lib/libcudart.so").read_bytes() == library_bytes("libcudart", version)


def test_every_way_to_the_same_wheels_gives_the_same_lock(user, index, site, new_site):
    user.write('cusparse = "*"', BOTH)
    user.run("lock")
    expected = user.lock_file.read_bytes()
    assert b"127.0.0.1" not in expected
    as_json = Index(new_site(), "json")
    as_json.add_release("13.0.2")
    folder = save_folder(site, user.home / "wheels")
    ways = [
        {"CURIG_INDEX": as_json.url},
        {"CURIG_INDEX": folder},
        {"CURIG_INDEX": folder.as_uri()},
        {"CURIG_FIND_LINKS": f"/no/such/folder:{folder}", "CURIG_OFFLINE": "1"},
        through_pip(index.url),
        through_pip(as_json.url),
    ]
    for number, way in enumerate(ways):
        user.lock_file.unlink()
        user.run("lock", CURIG_CACHE=user.home / f"lock{number}", **way)
        assert user.lock_file.read_bytes() == expected, way
        target = user.home / f"target{number}"
        user.run("sync", "--target", target, CURIG_CACHE=user.home / f"sync{number}", **way)
        assert (target / "lib/libcusparse.so").read_bytes() == library_bytes(
            "libcusparse", "13.0.82"
        )


@pytest.mark.parametrize("way", ["direct", "pip"])
def test_a_wheel_fetched_for_its_hash_is_not_fetched_again(user, index, site, way):
    index.add_cudnn("9.19.0.56", hashed=False)
    user.write("cudnn = { deps = false }")
    env = through_pip(index.url) if way == "pip" else {}
    assert "1 fetched" in user.run("sync", **env).stderr
    user.run("lock", "--upgrade", **env)
    assert len(site.gets("/files/nvidia_cudnn")) == 1


def test_pip_with_a_dead_index_is_a_network_error(user, new_site):
    dead = new_site()
    dead.stop()
    address = dead.url.replace("://", "://me:hunter2@")
    said = user.fails(3, "add", "cudart", "--cuda", "13.0", **through_pip(address))
    assert "pip cannot list cuda-toolkit" in said and "hunter2" not in said


@pytest.mark.parametrize("place", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "pip.conf", "uv.toml"])
def test_the_default_index_is_the_one_that_pip_or_uv_names(user, index, site, place):
    # The proxy is the guard: were the setting missed, NVIDIA's host would be asked through it.
    env = {"CURIG_INDEX": None, "https_proxy": site.url, "PATH": "/none"}
    env["PIP_CONFIG_FILE"] = "/dev/null"
    if place == "pip.conf":
        (user.home / place).write_text(f"[global]\r\nindex_url =\r\n  {index.url}\r\n")
        env["PIP_CONFIG_FILE"] = user.home / place
    elif place == "uv.toml":
        (user.project / place).write_text(f'[[index]]\nurl = "{index.url}"\ndefault = true\n')
    else:
        env[place] = index.url
    user.run("add", "cudart", "--cuda", "13.0", **env)
    assert user.versions == {"cudart": "13.0.82"}


def test_an_unreachable_default_index_gives_way_to_pip(user, site, new_site):
    dead = new_site()
    dead.stop()
    folder = save_folder(site, user.home / "wheels")
    env = through_pip(dead.url) | {"CURIG_INDEX": None, "PIP_FIND_LINKS": folder}
    assert "using pip instead" in user.run("add", "cudart", "--cuda", "13.0", **env).stderr
    assert user.versions == {"cudart": "13.0.82"}


def test_a_named_index_never_gives_way(user, new_site):
    dead = new_site()
    dead.stop()
    said = user.fails(3, "add", "cudart", "--cuda", "13.0", CURIG_INDEX=dead.url)
    assert dead.url in said and "pip" not in said


def test_needs_are_added_unless_declined(user, index):
    index.add_cudnn("9.19.0.56")
    user.write('cudnn = "*"\ncusparse = "*"')
    assert "+ nvjitlink 13.0.82 (for cusparse)" in user.run("lock").stderr
    assert set(user.versions) == {"cudnn", "cublas", "nvrtc", "cusparse", "nvjitlink", "cudart"}
    user.write("cudnn = { deps = false }\ncusparse = { deps = false }")
    user.run("lock")
    assert set(user.versions) == {"cudnn", "cusparse"}
    user.write('cusparse = "*"')
    user.run("lock")
    assert set(user.versions) == {"cusparse", "nvjitlink", "cudart"}


def test_a_range_in_the_meta_wheel_means_the_releases_own_version(user, index):
    index.add_release("13.4.0")
    user.run("add", "nvjitlink", "--cuda", "13.0.1")
    assert user.versions == {"nvjitlink": "13.0.81"}


@pytest.mark.parametrize("name", ["cufuture", "nvidia-cufuture"])
def test_a_component_newer_than_curig_works_with_its_needs(user, index, name):
    toolkit = TOOLKIT | {"cufuture": ("nvidia-cufuture", "", "libcufuture")}
    index.add_release("14.0.0", toolkit, extras={"nvrtc": ["cufuture"]})
    user.run("add", name, "--cuda", "14")
    assert user.versions == dict.fromkeys((name, "nvrtc", "cudart"), "14.0.80")


def test_an_unknown_wheel_outside_the_toolkit_works_by_its_name(user, index):
    index.add_library("custatevec-cu13", "1.10.0", "libcustatevec", "cuquantum")
    user.run("add", "custatevec-cu13", "--cuda", "13")
    user.run("sync")
    assert "lib/libcustatevec.so.1" in user.files


def test_a_typo_is_never_looked_up_on_the_index(synced, index, site):
    index.add_library("cublass", "1.0", "libevil", "evil")
    assert "did you mean `cublas`?" in synced.fails(2, "add", "cublass")
    assert site.gets("cublass") == []


def test_without_a_meta_wheel_the_manifest_gives_the_versions(user, index, redist):
    index.add_release("12.4.1", meta=False)
    redist.add_release("12.4.1")
    user.run("add", "cudart", "--cuda", "12.4")
    assert [(a["source"], a["version"]) for a in user.lock["artifact"]] == [("wheel", "12.4.81")]
    assert list(user.lock["manifests"]) == ["cuda/redist/redistrib_12.4.1.json"]


@pytest.mark.parametrize(
    ("wanted", "version"),
    [
        ("*", "9.9.0.52"),
        ("9.8", "9.8.0.87"),
        (">=9.1,<9.9", "9.8.0.87"),
        ("9.10", "9.10.0.56"),
        ("9.11.0.1", "9.11.0.1"),
        ("10.0rc1", "10.0rc1"),
        ("==9.1.*", "9.1.0.70"),
    ],
)
def test_versions_outside_the_toolkit(user, index, wanted, version):
    for listed in ("0.0.1", "9.1.0.70", "9.8.0.87", "9.9.0.52", "9.10.0.56", "10.0rc1"):
        index.add_cudnn(listed)
    index.add_cudnn("9.11.0.1", yanked=True)
    index.add_cudnn("9.12.0.1", platforms=[HERE])
    index.add_cudnn("9.13.0.1", major=12)
    user.write(f'cudnn = {{ version = "{wanted}", deps = false }}', BOTH)
    said = user.run("lock").stderr
    assert user.versions == {"cudnn": version}
    assert ("known to be bad" in said) == (wanted == "9.10")


@pytest.mark.parametrize(
    ("wanted", "version"),
    [("13", "13.0.82"), ("13.1", "13.1.80"), ("13.0.81", "13.0.81"), ("13.0.1", "13.0.81")],
)
def test_a_toolkit_version_is_the_packages_own_or_a_releases(user, index, wanted, version):
    index.add_release("13.1.0")
    user.run("add", f"cudart@{wanted}", "--cuda", "13.0")
    assert user.versions == {"cudart": version}


def test_a_package_can_come_from_another_release(user):
    user.write('cudart = "*"\nnvrtc = { cuda = "13.0.1" }')
    user.run("lock")
    assert user.versions == {"cudart": "13.0.82", "nvrtc": "13.0.81"}
    user.write('cudart = "*"\ncublas = { cuda = "12" }')
    assert "needs nvrtc of CUDA 12" in user.fails(2, "lock")


def test_a_version_that_does_not_exist_lists_the_nearest(synced, index):
    for minor in range(1, 20):
        index.add_cudnn(f"9.{minor}.0.5", platforms=[HERE])
    said = synced.fails(2, "add", "cudnn@9.7.3")
    assert "9.5.0.5, 9.6.0.5, 9.7.0.5, 9.8.0.5, 9.9.0.5, 9.10.0.5\n" in said
    assert "hint: curig add cudnn@9.7.0.5" in said


@pytest.mark.parametrize("cuda", ["12.7", "13.0.9"])
def test_a_release_that_does_not_exist_lists_the_nearest(synced, cuda):
    assert "12.8.1, 13.0.1, 13.0.2" in synced.fails(2, "add", "nvrtc", "--cuda", cuda)


def test_a_release_whose_wheel_is_not_out_yet_says_to_take_an_earlier_one(synced, index):
    lines = ["Provides-Extra: nvrtc", "Requires-Dist: nvidia-cuda-nvrtc==13.5.79.*"]
    index.add("cuda-toolkit", *wheel("cuda-toolkit", "13.5.1", {}, "any", lines))
    synced.run("remove", "cudart")
    said = synced.fails(2, "add", "nvrtc", "--cuda", "13.5")
    assert "CUDA 13.5.1 ships nvrtc 13.5.79" in said and "an earlier release" in said


def test_a_package_that_a_platform_lacks_names_both(user, index):
    index.add_cudnn("9.19.0.56", platforms=[HERE])
    user.write('cudnn = "*"', BOTH)
    assert f"cudnn 9.19.0.56 has no wheel for {ELSEWHERE}" in user.fails(2, "lock")


def test_server_wheels_are_not_given_to_a_jetson(user):
    user.write('cudart = "*"', 'cuda = "12"\nsource = "wheel"\nplatforms = ["linux-aarch64"]')
    said = user.fails(2, "lock")
    assert "no wheel for linux-aarch64" in said and 'source = "redist"' in said


def test_a_placeholder_or_sdist_is_no_wheel(synced, index):
    index.add("nvidia-nccl-cu13", *wheel("nvidia-nccl-cu13", "2.0", {}, "any"))
    index.add("nvidia-nccl-cu13", "nvidia_nccl_cu13-2.1.tar.gz", b"runs code")
    assert "has no wheel of it for CUDA 13" in synced.fails(2, "add", "nccl")


def test_a_part_of_an_older_nvcc_says_so(user):
    assert "hint: curig add nvcc" in user.fails(2, "add", "nvvm", "--cuda", "12")
