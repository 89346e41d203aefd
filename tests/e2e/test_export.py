import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

from support.archives import Link, Program, deb, sha256, tar, wheel
from support.bazel import Bazel
from support.elf import driver, program, so
from support.machine import Tree, nvrtc
from support.nvidia import CPUS, ELSEWHERE, HERE
from support.roots import add_glibc, base_image, layers_of, run_inside, unpack_image
from support.user import CURIG, ROOT, snapshot

AWKWARD = 'it\'s "a" $(x) {y} %s'
MAIN = """#include <nvrtc.h>
int main(void) { return open_names() ? 1 : puts("found its builtins") < 0; }
"""


@pytest.fixture
def project(user, index):
    """An NVRTC that can be linked, and that like the real one has no run path to its builtins."""
    files = {f"nvidia/cu13/lib/{name}": data for name, data in nvrtc("13.7").items()}
    files["nvidia/cu13/include/nvrtc.h"] = b"int open_names(void), puts(const char *);"
    files[f"nvidia/cu13/share/{AWKWARD}"] = b"kept"
    name = "nvidia-cuda-nvrtc"
    index.add(name, *wheel(name, "13.0.82", files, f"manylinux_2_27_{CPUS[HERE]}"))
    user.run("add", "cublas", "--cuda", "13.0.2")
    user.run("add", "nvrtc")
    (user.project / "main.c").write_text(MAIN)
    return user


def test_bazel_fetches_builds_and_runs(project, site, pinned):
    mine = pinned("mine.tar.gz", tar({"data/x.txt": b"x"}, "gz"), 'build_file = "mine.BUILD"')
    project.config.write_text(project.config.read_text() + f"mine = {mine}\n")
    own = f'# {AWKWARD} \u00e9 \\ """\n'
    own += 'filegroup(name = "mine", srcs = ["data/x.txt"], visibility = ["//visibility:public"])'
    (project.project / "mine.BUILD").write_text(own)
    secret = {"CURIG_INDEX": project.env["CURIG_INDEX"].replace("//", "//me:s3cr3t@")}
    site.requests.clear()
    project.run("export", "bazel", "-o", "cuda", **secret)
    assert not site.gets(".whl") and not site.gets(".tar")
    project.run("export", "bazel", "-o", "again", CURIG_CACHE=project.home / "other")
    assert snapshot(project.project / "cuda") == snapshot(project.project / "again")

    build = 'cc_binary(name = "app", srcs = ["main.c"], deps = ["@cuda//:nvrtc"],'
    build += ' data = ["@cuda//:mine"])'
    bazel = Bazel(project, build=build)
    site.requests.clear()
    assert bazel.run("run", "//:app").stdout == "found its builtins\n" and site.gets("nvrtc")
    assert (
        bazel.repository(f"cuda_nvrtc_{platform.machine()}") / "share" / AWKWARD
    ).read_text() == "kept"
    assert (
        (bazel.repository(f"cuda_mine_{platform.machine()}") / "BUILD.bazel")
        .read_text()
        .startswith(own)
    )

    project.run("export", "bazel", "-o", "cuda", "--check")
    project.run("remove", "mine")
    before = snapshot(project.project / "cuda")
    assert "packages.bzl" in project.fails(1, "export", "bazel", "-o", "cuda", "--check")
    assert snapshot(project.project / "cuda") == before
    project.run("export", "bazel", "-o", "cuda")
    site.requests.clear()
    listed = bazel.run("cquery", "--output=files", "@cuda//:nvrtc_files").stdout.split()
    names = [Path(path).name for path in listed if ".so" in path]
    assert sorted(names) == sorted(nvrtc("13.7")) and site.requests == []


@pytest.mark.parametrize(("version", "only"), [("7.7.1", []), ("9.0.0", ["--only", "runtime"])])
def test_bazel_lays_out_archives_as_sync_does(project, site, redist, pinned, version, only):
    redist.add_cudnn("9.19.0")
    system = "usr/lib/x86_64-linux-gnu"
    packaged = {
        f"{system}/libz.so.1.3": b"z",
        f"{system}/libz.so.1": Link(f"/{system}/libz.so.1.3"),
    }
    packaged |= {"usr/share/doc/zlib1g/copyright": b"c", "usr/bin/tool": Program(b"#!/bin/sh\n")}
    loose = {"top/LICENSE.txt": b"l", "top/README": b"r", "top/lib64/liba.so.2.1": b"a"}
    loose |= {"top/lib64/liba.so.2": Link("liba.so.2.1"), "top/lib64/libb.a": b"b"}
    loose |= {f"top/targets/x/include/{name}.h": b"h" for name in ("a1", "b2", "deep/c3")}
    chosen = 'strip = 1, files = ["lib/liba.so.?", "**/[ac][0-9].h", "README"]'
    more = f"zlib = {pinned('z.deb', deb(packaged))}\n"
    more += f"some = {pinned('some.tar.gz', tar(loose, 'gz'), chosen)}\n"
    more += 'cudnn = { source = "redist", deps = false, static = true }\n'
    project.config.write_text(project.config.read_text() + more)
    project.run("export", "bazel", "-o", "cuda", *only)
    build = """genrule(name = "both", outs = ["both.txt"], cmd = "cat $(SRCS) >$@",
        srcs = ["@cuda//:lib/libz.so.1"] + cuda_file("some", "README"),
        tools = ["@cuda//:bin/tool"])"""
    bazel = Bazel(
        project, build=build, version=version, loads='load("@cuda//:defs.bzl", "cuda_file")'
    )
    site.requests.clear()
    bazel.run("build", "//:both")
    assert site.gets("z.deb") and not site.gets("cudnn")
    assert next(bazel.output.glob("execroot/*/bazel-out/*/bin/both.txt")).read_text() == "zr"

    project.run("sync", *only)
    toolkit = Path(bazel.run("run", "@cuda_toolkit//:path").stdout.strip())
    own = {"version.json", "lib64"}
    ours = project.files
    assert set(snapshot(toolkit)) - own == ours and len(ours) > 15
    assert all(
        (toolkit / path).read_bytes() == (project.prefix / path).read_bytes() for path in ours
    )


def cmake(user, lists, *options):
    start = "cmake_minimum_required(VERSION 3.22)\nproject(app C)\n"
    end = """add_executable(app main.c)
        target_link_libraries(app PRIVATE curig::nvrtc)
        install(TARGETS app)
        curig_install_runtime(TARGETS app)"""
    (user.project / "CMakeLists.txt").write_text(f"{start}{lists}\n{end}")
    for step in (
        ["-GNinja", "-S.", "-Bb", *options],
        ["--build", "b"],
        ["--install", "b", "--prefix", "i"],
    ):
        subprocess.run(["cmake", *step], cwd=user.project, env=user.env, check=True)
    return subprocess.check_output([user.project / "b/app"], env={})


def test_cmake_finds_an_export_that_has_been_moved_and_installs_its_runtime(project):
    project.run("export", "cmake", "-o", "out")
    moved = (project.project / "out").rename(project.project / "moved here")
    assert (
        cmake(project, "find_package(curig CONFIG REQUIRED)", f"-Dcurig_DIR={moved}")
        == b"found its builtins\n"
    )
    Tree(project.project).remove("moved here")
    assert (
        subprocess.check_output([project.project / "i/bin/app"], env={}) == b"found its builtins\n"
    )
    assert (project.project / "i/share/curig/licenses/nvrtc/License.txt").exists()


def test_cmake_installs_only_what_the_program_needs(project):
    project.run("export", "cmake", "-o", "out")
    found = "find_package(curig CONFIG REQUIRED PATHS out)"
    cmake(project, found)
    names = {"libnvrtc.so", "libnvrtc-builtins.so", *nvrtc("13.7")}
    assert set(snapshot(project.project / "i/lib")) == names
    assert os.listdir(project.project / "i/share/curig/licenses") == ["nvrtc"]
    cmake(project, f"{found}\ncurig_install_runtime(WITH cublas)")
    assert set(snapshot(project.project / "i/lib")) > {"libcublas.so.13", *names}


def test_a_runtime_has_no_second_nvrtc_and_its_image_offers_compat(user, pinned):
    files = {"lib/libnvrtc.so.13": b"1", "lib/libnvrtc.alt.so.13": b"2"}
    files |= {"compat/libcuda.so.590.1": b"3", "compat/libcuda.so.1": Link("libcuda.so.590.1")}
    user.write(f"all = {pinned('all.tar.xz', tar(files))}")
    user.run("export", "oci", "-o", "image.tar", "--only", "runtime")
    root, env = unpack_image(user.project / "image.tar", user.home / "unpacked")
    assert not list(root.rglob("*.alt.*")) and list(root.rglob("libnvrtc.so.13"))
    assert (root / "usr/local/cuda/compat/libcuda.so.590.1").read_bytes() == b"3"
    assert env["NVIDIA_REQUIRE_CUDA"].startswith("cuda>=13.0 brand=unknown,driver>=525 ")


def test_an_image_asks_the_runtime_for_what_it_needs_and_loads_in_docker(user, pinned):
    note = '__attribute__((section(".note.cuda.fwd_compatibility"))) const char n[] = '
    note += json.dumps(json.dumps({"driver": [535, 570]})) + ";"
    files = {"compat/libcuda.so.1": driver(code=note)}
    files["lib/libcodec.so"] = so("libcodec.so", opens=["libnvidia-encode.so.1"])
    user.write(f"all = {pinned('all.tar.xz', tar(files))}")
    user.run("export", "oci", "-o", "image.tar")
    _, env = unpack_image(user.project / "image.tar", user.home / "unpacked")
    assert env["NVIDIA_DRIVER_CAPABILITIES"] == "compute,utility,video"
    ways = [way for way in env["NVIDIA_REQUIRE_CUDA"].split() if "tesla" in way]
    assert ways == ["brand=tesla,driver>=535,driver<536", "brand=tesla,driver>=570,driver<571"]
    copy = ["skopeo", "copy", "-q", "docker-archive:image.tar:curig/cuda:latest", "dir:copy"]
    subprocess.run(copy, cwd=user.project, check=True)


def test_cmake_syncs_while_it_configures(project):
    lists = f"include({ROOT}/cmake/CurigSync.cmake)\ncurig_sync()"
    assert cmake(project, lists, f"-DCURIG_COMMAND={CURIG}") == b"found its builtins\n"
    project.run("add", "cudart")
    subprocess.run(["cmake", "--build", "b"], cwd=project.project, env=project.env, check=True)
    assert (project.project / "b/curig/prefix/lib/libcudart.so.13").exists()


def test_an_image_is_reproducible_and_an_update_changes_one_layer(project):
    project.run("export", "oci", "-o", "a.tar")
    project.run("export", "oci", "-o", "b.tar", CURIG_CACHE=project.home / "other", TZ="Asia/Tokyo")
    assert (project.project / "a.tar").read_bytes() == (project.project / "b.tar").read_bytes()
    project.run("add", "cublas@13.0.81")
    project.run("export", "oci", "-o", "b.tar")
    before, after = (layers_of(project.project / name) for name in ("a.tar", "b.tar"))
    assert set(before) == {"cublas", "cudart", "nvrtc", "curig"}
    assert [name for name in before if before[name] != after[name]] == ["cublas", "curig"]

    root, env = unpack_image(project.project / "b.tar", project.home / "unpacked")
    project.run("sync")
    expected = {
        path: data
        for path, data in snapshot(project.prefix).items()
        if path not in ("curig.manifest", ".gitignore")
    }
    assert snapshot(root / "opt/curig/cuda") == expected
    wanted = {"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_REQUIRE_CUDA": "cuda>=13.0"}
    assert (wanted | {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}).items() < env.items()


def test_a_program_runs_in_an_image_on_a_base(project, mounts):
    files = Tree(add_glibc(project.home / "files"))
    main = MAIN.replace("#include <nvrtc.h>", "void *dlsym();")
    main = main.replace("open_names()", '((int (*)())dlsym(0, "open_names"))()')
    files.put("app", program(["libnvrtc.so.13"], main))
    base = base_image(project.home / "base", files.top)
    project.run("export", "oci", "-o", "image.tar", "--base", base, "--only", "runtime")
    root, env = unpack_image(project.project / "image.tar", project.home / "unpacked")
    assert run_inside(root, "/app", env=env) == "found its builtins\n"
    assert (
        env["PATH"] == "/opt/curig/cuda/bin:/own" and not (root / "opt/curig/cuda/include").exists()
    )

    assert "0 images" in project.fails(
        2, "export", "oci", "-o", "image.tar", "--base", f"{base}:nope"
    )
    largest = max(base.glob("blobs/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(b"damaged")
    project.fails(4, "export", "oci", "-o", "image.tar", "--base", base)


def test_bazel_patches_with_no_patchelf_on_the_path(user, site, pinned):
    patch = 'patch = { files = ["lib/libx.so.1"], runpath = "$ORIGIN/there" }'
    user.write(f"x = {pinned('x.tar.gz', tar({'lib/libx.so.1': so('libx.so.1')}, 'gz'), patch)}")
    user.run("export", "bazel", "-o", "cuda")
    release = tar({"bin/patchelf": Program(Path(shutil.which("patchelf")).read_bytes())}, "gz")
    site.files[f"/patchelf-0.18.0-{platform.machine()}.tar.gz"] = release
    rules = user.project / "cuda/package.bzl"
    text = re.sub(r"https://github.com/\S*/download/0.18.0", site.url, rules.read_text())
    rules.write_text(re.sub(r"[0-9a-f]{64}", sha256(release), text))
    bazel = Bazel(user)
    bazel.path = user.home / "bin"
    bazel.path.mkdir()
    for tool in Path("/usr/bin").iterdir():
        if tool.name != "patchelf":
            (bazel.path / tool.name).symlink_to(tool)
    bazel.run("build", "@cuda//:x_files")
    patched = bazel.repository(f"cuda_x_{platform.machine()}") / "lib/libx.so.1"
    assert b"$ORIGIN/there" in patched.read_bytes() and site.gets("patchelf")


def test_an_image_warns_of_patches_and_tools(user, redist):
    more = {"lib/libreal.so.1": nvrtc("13.0")["libnvrtc.so.13"], "bin/ptxas": Program(b"")}
    redist.add_release(
        "13.0.2", redist.package("cuda", "cuda_cudart", "13.0.82", "libcudart", more=more)
    )
    patch = 'patch = { files = ["lib/libreal.so.1"], runpath = "$ORIGIN" }'
    user.write(f'cudart = {{ source = "redist", {patch} }}')
    said = user.run("export", "oci", "-o", "image.tar").stderr
    assert (
        "warning: cudart has patched files" in said
        and "warning: cudart has developer tools" in said
    )


def test_the_sbom_of_a_runtime_lists_what_a_runtime_holds(user):
    user.write('cublas = "*"', 'cuda = "13.0.2"')

    def listed(*options):
        text = user.run("export", "sbom", "-o", "-", *options).stdout
        return {component["name"] for component in json.loads(text)["components"]}

    user.run("sync", "--only", "runtime")
    rows = (user.prefix / "curig.manifest").read_text().splitlines()
    held = {row.split("\t")[1] for row in rows if row.startswith("package\t")}
    assert listed("--only", "runtime") == held < listed()


def test_the_sbom_is_valid_cyclonedx(user, redist, pinned):
    redist.add_release("13.0.2")
    packages = 'cublas = "*"\ncudart = { source = "redist" }\n'
    packages += f"z = {pinned('z+1.tar.xz', tar({'a': b''}))}"
    user.write(packages, f'cuda = "13.0.2"\nplatforms = ["{HERE}", "{ELSEWHERE}"]')
    user.run("export", "sbom", "-o", "sbom.json")
    text = (user.project / "sbom.json").read_text()
    validator = JsonStrictValidator(SchemaVersion.V1_5)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace("SHA-256", "SHA-255")) is not None

    assert json.loads(text)["serialNumber"].startswith("urn:uuid:")
    components = json.loads(text)["components"]
    assert {c["hashes"][0]["content"] for c in components} == {
        a["sha256"] for a in user.lock["artifact"]
    }
    mine = {c["name"]: c for c in components if c["bom-ref"].startswith(HERE)}
    purls = {name: PackageURL.from_string(c["purl"]) for name, c in mine.items()}
    assert purls["cublas"][:4] == ("pypi", None, "nvidia-cublas", "13.0.82")
    assert purls["z"].qualifiers["download_url"].endswith("1.tar.xz")
    licences = {
        name: c["licenses"][0]["license"]["name"] for name, c in mine.items() if "licenses" in c
    }
    assert licences == {
        "cublas": "LicenseRef-Stand-In",
        "nvrtc": "LicenseRef-Stand-In",
        "cudart": "Stand-In Terms",
    }
    assert {
        "ref": f"{HERE}/cublas",
        "dependsOn": [f"{HERE}/cudart", f"{HERE}/nvrtc"],
    } in json.loads(text)["dependencies"]


def test_bad_exports_change_nothing(project):
    Tree(project.project).put("mine/BUILD", "precious")
    assert "did not write its BUILD" in project.fails(2, "export", "bazel", "-o", "mine")
    assert "bazel, cmake, oci or sbom" in project.fails(2, "export", "meson", "-o", "x")
    assert "not for" in project.fails(2, "export", "oci", "-o", "x", "--platform", ELSEWHERE)
    project.fails(2, "export", "oci", "-o", "x", "--base", "mine")
    project.fails(2, "export", "sbom")
