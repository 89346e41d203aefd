"""Several releases in one lock, and looking at what is locked or could be."""

import pytest

from support.nvidia import CPUS


@pytest.fixture
def matrix(user):
    user.run("add", "cudart", "--cuda", "13.0,12.8")
    return user


def runtime_under(user, *options):
    said = user.run("run", "--locked", *options, "--", "sh", "-c", "ls $CUDA_HOME/lib").stdout
    return [name for name in said.split() if name.startswith("libcudart.so.")]


def test_each_release_of_a_matrix_runs_from_the_lock(matrix):
    assert matrix.lock["version"] == 2
    assert [release["cuda"] for release in matrix.lock["release"]] == ["13.0.2", "12.8.1"]
    assert runtime_under(matrix) == ["libcudart.so.13"]
    assert runtime_under(matrix, "--cuda", "12.8") == ["libcudart.so.12"]
    assert "lib/libcudart.so.13" in matrix.files
    matrix.run("sync", "--locked", "--cuda", "12")
    assert "lib/libcudart.so.12" in matrix.files and "lib/libcudart.so.13" not in matrix.files
    matrix.run("export", "sbom", "-o", "sbom.json", "--cuda", "12.8")
    assert "12.8.81" in (matrix.project / "sbom.json").read_text()


def test_one_release_keeps_version_1_and_its_pins(matrix, index):
    index.add_release("13.0.3")
    matrix.write('cudart = "*"')
    matrix.run("lock", "--check", code=1)
    matrix.run("lock")
    assert (matrix.lock["version"], matrix.versions["cudart"]) == (1, "13.0.82")


@pytest.mark.parametrize(
    ("code", "command"), [(125, "run --locked --cuda 12.8 true"), (1, "sync --locked --cuda 12.8")]
)
def test_a_release_that_is_not_locked_is_an_error(synced, code, command):
    assert "12.8" in synced.fails(code, *command.split())


def test_tree_shows_needs_both_ways(user):
    user.run("add", "cublas", "cusparse", "--cuda", "13.0")
    assert user.run("tree").stdout.splitlines() == [
        "cublas 13.0.82",
        "├── cudart 13.0.82 (headers)",
        "└── nvrtc 13.0.82",
        "cusparse 13.0.82",
        "├── cudart 13.0.82 (headers)",
        "└── nvjitlink 13.0.82",
    ]
    (root,) = user.json("tree", "--invert", "libnvjitlink")["packages"]
    assert (root["name"], [one["name"] for one in root["children"]]) == ("nvjitlink", ["cusparse"])
    assert "cufft" in user.fails(2, "tree", "-i", "cufft")


def test_search_lists_names_and_versions(user, redist):
    redist.add_release("13.0.2")
    names = [one["name"] for one in user.json("search", "cuspar")["packages"]]
    assert names == ["cusparse", "cusparselt"]
    found = user.json("search", "cublas", "--cuda", "13")["versions"]
    assert [(one["version"], one["releases"], one["source"]) for one in found] == [
        ("13.0.82", ["13.0.2"], "wheel"),
        ("13.0.82", ["13.0.2"], "redist"),
        ("13.0.81", ["13.0.1"], "wheel"),
    ]
    assert all(set(one["platforms"]) == set(CPUS) for one in found)
    assert "cublas" in user.fails(2, "search", "cubals")


def test_outdated_says_what_upgrading_one_package_takes(user, index):
    index.add_cudnn("9.19.0.1")
    user.run("add", "cudnn@9.19", "--cuda", "13.0")
    assert user.json("outdated")["packages"] == []
    for version in ("9.19.1.1", "9.20.0.1"):
        index.add_cudnn(version)
    index.add_release("13.0.3")
    before = user.lock_file.read_text()
    rows = {
        one["name"]: (one["allowed"], one["latest"]) for one in user.json("outdated")["packages"]
    }
    assert rows["cudnn"] == ("9.19.1.1", "9.20.0.1") and rows["cublas"] == ("13.0.83", "13.0.83")
    assert user.lock_file.read_text() == before
    user.run("lock", "-P", "cudnn")
    assert (user.versions["cudnn"], user.versions["cublas"]) == ("9.19.1.1", "13.0.82")
    user.run("lock", "--upgrade-package", "toolkit")
    assert user.versions["cublas"] == "13.0.83"
    assert "cufft" in user.fails(2, "lock", "-P", "cufft")
