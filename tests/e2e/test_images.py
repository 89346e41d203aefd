"""doctor on container images, as `docker save` and OCI tools store them."""

import gzip
import io
import json
import random
import subprocess
import tarfile

import pytest

from support.archives import compress
from support.elf import program, so
from support.machine import SP, Machine, Tree, codes, cublas
from support.roots import add_glibc, base_image

HOST = ["--driver", "580.65.06", "--gpu", "sm_90"]
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zstd": lambda data: compress(data, "zst")}


def layer(files):
    """A string is the text of a link, and a tuple names the file of a hard link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if isinstance(content, bytes):
                entry.size = len(content)
            elif isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
            else:
                entry.type, entry.linkname = tarfile.LNKTYPE, content[0]
            tar.addfile(entry, io.BytesIO(content) if entry.size else None)
    return out.getvalue()


def files_of(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() or path.is_symlink()]
    return {
        str(path.relative_to(folder)): str(path.readlink())
        if path.is_symlink()
        else path.read_bytes()
        for path in paths
    }


@pytest.fixture
def save(user, tmp_path):
    """The lowest layer has glibc, a program, and its cuBLAS in a folder that ld.so.conf lists."""
    (tmp_path / "root").mkdir()
    add_glibc(tmp_path / "root")
    base = files_of(tmp_path / "root") | {
        "etc/ld.so.conf": b"include /etc/ld.so.conf.d/*.conf\n",
        "etc/ld.so.conf.d/cuda.conf": b"/opt/cuda/lib\n",
        "usr/bin/app": program(["libcublas.so.12"]),
        "opt/cuda": "/opt/cuda-12",
        "opt/padding": random.Random(1).randbytes(5 << 20),
        **{f"opt/cuda-12/lib/{name}": data for name, data in cublas().items()},
    }

    def make(*layers, env=(), command=("app",), pack=bytes):
        blobs = {f"{i}/layer.tar": pack(layer(files)) for i, files in enumerate([base, *layers])}
        manifest = [{"Config": "c.json", "RepoTags": ["app:1"], "Layers": list(blobs)}]
        config = {"config": {"Env": list(env), "Cmd": list(command)}}
        documents = {"manifest.json": manifest, "c.json": config}
        blobs |= {name: json.dumps(value).encode() for name, value in documents.items()}
        (tmp_path / "image.tar").write_bytes(layer(blobs))
        return tmp_path / "image.tar"

    return make


def judge(user, image, *more):
    out, err = user.start("doctor", image, "--json", *HOST, *more).communicate(timeout=60)
    assert err == ""
    return json.loads(out)


def outline(report):
    return report["verdict"], report["findings"], [row["path"] for row in report["libraries"]]


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
@pytest.mark.parametrize(
    ("above", "found"),
    [
        ({}, []),
        ({"opt/cuda/lib/.wh.libcublasLt.so.12": b""}, ["missing-library"]),
        ({"opt/cuda-12/lib/.wh..wh..opq": b""}, ["missing-library"]),
        ({"opt/cuda/lib/libcublas.so.12": b""}, ["empty-library"]),
        ({"opt/cuda": "/nowhere"}, ["not-on-search-path"]),
        (
            {f"opt/cuda-12/lib/{name}": data for name, data in cublas().items()}
            | {"opt/cuda-12/lib/.wh..wh..opq": b""},
            [],
        ),
        ({"bin/app2": ("usr/bin/app",), "usr/bin/app": "/bin/app2"}, []),
    ],
)
def test_layers_are_applied_in_order(user, save, pack, above, found):
    report = judge(user, save(above, pack=pack))
    assert (codes(report), report["verdict"]) == (found, "not-ready" if found else "ready")


@pytest.mark.parametrize(
    ("env", "said"),
    [
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.0"], None),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1 brand=tesla,driver>=535,driver<536"], "cuda>=13.1"),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1 brand=tesla,driver>=580,driver<581"], None),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1", "NVIDIA_DISABLE_REQUIRE=true"], None),
        (["NVIDIA_REQUIRE_CUDA=cuda>=13.1", "NVIDIA_DISABLE_REQUIRE=yes"], "cuda>=13.1"),
        (["NVIDIA_REQUIRE_ARCH=arch>=10.0"], "arch>=10.0"),
        (["CUDA_VERSION=13.2.0"], "cuda>=13.2"),
        (["NVIDIA_DRIVER_CAPABILITIES=utility"], "`compute`"),
        (["NVIDIA_DRIVER_CAPABILITIES=compute,gpu"], "`gpu`"),
    ],
)
def test_what_depends_on_the_hosts_runtime_is_a_warning(user, save, env, said):
    report = judge(user, save(env=env))
    assert report["verdict"] == "ready" and codes(report) == ["runtime-dependent"] * bool(said)
    assert not said or said in report["findings"][0]["message"]


def test_a_stub_on_the_images_own_path_beats_the_hosts_driver(user, save):
    stubs = {"opt/stubs/libcuda.so.1": so("libcuda.so.1", defines=["cuInit"])}
    assert codes(judge(user, save(stubs, env=["LD_LIBRARY_PATH=/opt/stubs"]))) == ["stub-driver"]


def test_behind_a_shell_the_python_environment_is_judged(user, save, tmp_path):
    machine = Machine(tmp_path / "more")
    machine.extension("app/_C.so", "libcufft.so.11")
    machine.put("venv/bin/python", program())
    files = {name: data for name, data in files_of(machine.top).items() if name.startswith("venv")}
    image = save(files, env=["PATH=/venv/bin:/usr/bin"], command=["bash"])
    assert f"{SP}/app/_C.so" in files and codes(judge(user, image)) == ["missing-library"]
    assert judge(user, image, "--in", "/usr/bin/app")["verdict"] == "ready"
    assert judge(user, f"{image}:1", "--in", "app")["verdict"] == "ready"
    assert "0 such images" in user.fails(2, "doctor", f"{image}:2")


def test_a_layout_and_its_archives_get_the_verdict_of_the_root(user, tmp_path):
    root = Tree(tmp_path / "root")
    root.put("own/app", program(["libcublas.so.12"], rpath="/cuda"))
    root.folder("cuda", cublas())
    add_glibc(root.top)
    layout = base_image(tmp_path / "layout", root.top)
    for kind in "oci-archive", "docker-archive":
        copy = ["skopeo", "--insecure-policy", "copy", "-q", f"oci:{layout}:base"]
        subprocess.run([*copy, f"{kind}:{tmp_path}/{kind}"], check=True)
    subprocess.run(["gzip", "-k", tmp_path / "docker-archive"], check=True)
    expected = user.json("doctor", "--root", root.top, "/own/app", *HOST)
    for image in "layout", "layout:base", "oci-archive", "docker-archive", "docker-archive.gz":
        assert outline(judge(user, tmp_path / image, "--in", "/own/app")) == outline(expected), (
            image
        )


@pytest.mark.parametrize(
    ("pack", "said"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: gzip.compress(data)[:-4000], "cut short"),
        (lambda data: compress(data, "xz", "-0"), "it is no tar"),
    ],
)
def test_a_damaged_layer_is_named(user, save, pack, said):
    error = user.fails(2, "doctor", save(pack=pack), *HOST)
    assert "layer 0/layer.tar" in error and said in error


def test_a_tarball_that_is_cut_is_refused(user, save):
    image = save()
    image.write_bytes(image.read_bytes()[: 3 << 20])
    assert "cut short" in user.fails(2, "doctor", image, *HOST)


@pytest.mark.parametrize(
    ("name", "kind"), [("requirements.txt", "a requirements file"), ("environment.yml", "YAML")]
)
def test_another_dependency_file_is_refused_by_its_format(user, name, kind):
    (user.project / name).write_text("torch==2.8.0\n")
    assert kind in user.fails(2, "doctor", name, *HOST)


@pytest.mark.parametrize(
    ("command", "script"),
    [
        (["env", "LD_LIBRARY_PATH=/srv/lib", "serve"], ""),
        (["sh", "-c", "LD_LIBRARY_PATH=/srv/lib serve --port=1"], ""),
        (
            ["/start", "serve"],
            'export LD_LIBRARY_PATH="/srv/lib${LD_LIBRARY_PATH:+:$X}"; exec "$@"',
        ),
        (["/start", "serve"], "TOP=${TOP:-/srv}\r\nexport LD_LIBRARY_PATH=$TOP/lib"),
        (["/start", "serve"], "# LD_LIBRARY_PATH=/srv/lib\necho LD_LIBRARY_PATH=/srv/lib # wrong"),
    ],
)
def test_the_start_command_sets_the_library_path(user, save, command, script):
    files = {
        "usr/bin/serve": program(["libcufft.so.11"]),
        "srv/lib/libcufft.so.11": so("libcufft.so.11"),
    }
    report = judge(user, save(files | {"start": f"#!/bin/sh\n{script}".encode()}, command=command))
    assert report["verdict"] == ("not-ready" if "wrong" in script else "ready")
