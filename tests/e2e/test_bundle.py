import json
import os
import re
import shutil
import subprocess

import pytest

from support.archives import tar
from support.elf import driver, program, so
from support.machine import cublas, nvrtc, plain
from support.roots import add_glibc, base_image, layers_of, run_inside, unpack_image
from support.user import snapshot, tamper

MAIN = """int printf(); void *dlopen(), *dlsym();
int main(int count, char **words) {
  for (int i = 1; i < count; ++i) {
    void *library = dlopen(words[i], 2);
    char *(*where)() = library ? dlsym(library, "where") : 0;
    printf("%s\\n", where ? where() : library ? "loaded" : "none");
  }
  return count == 1 ? 42 : ((int (*)())dlsym(0, "open_names"))();
}"""


def labelled(name, label, **options):
    return so(name, code=f'char *where() {{ return "{label}"; }}', **options)


@pytest.fixture
def app(host):
    host.folder("set/lib", cublas(13) | nvrtc("13.7") | plain("libcufft.so.12", "libnvblas.so.13"))
    host.put("set/lib/libcudart.so.13", labelled("libcudart.so.13", "ours", needs=["libz.so.1"]))
    host.put("set/licenses/cudart/LICENSE", "terms")
    host.put("build/libmine.so", so("libmine.so", ["libcudart.so.13"]))
    host.libs("set")
    needs = ["libmine.so", "libnvrtc.so.13"]
    return host.put("build/app", program(needs, MAIN, rpath=str(host.top / "build")))


def test_doctor_takes_a_launcher_for_the_program_behind_it(host, app):
    host.run("bundle", app, "-o", "dist")
    report = host.json("doctor", "--no-driver", "dist/bin/app")
    cudart = next(row for row in report["libraries"] if row["name"] == "libcudart.so.13")
    assert (report["verdict"], cudart["path"]) == (
        "ready",
        f"{host.project}/dist/lib/libcudart.so.13",
    )


def test_a_back_end_that_is_opened_by_name_comes_too(host, app):
    host.folder("ort", plain("libonnxruntime.so.1", "libonnxruntime_providers_shared.so"))
    infer = host.put("ort/infer", program(["libonnxruntime.so.1"], runpath="$ORIGIN"))
    assert "libcudart" not in host.run("bundle", infer, "-o", "cpu", "-v").stdout
    host.so("ort/libonnxruntime_providers_cuda.so", ["libcudart.so.13"])
    listed = host.run("bundle", infer, "-o", "gpu", "-v").stdout
    assert "lib/libonnxruntime_providers_cuda.so" in listed and "lib/libcudart.so.13" in listed


def test_a_bundle_has_the_smallest_whole_set_and_runs_in_an_empty_root(host, app):
    plugin = host.put(
        "plugins/plugin.so", labelled("plugin.so", "plugin", needs=["libcublas.so.13"])
    )
    result = host.run("bundle", app, "-o", "dist", "--with", plugin, "--with", "cufft", "-v")
    lines = {line.split()[0]: line for line in result.stdout.splitlines()[1:]}
    libraries = {
        *cublas(13),
        *nvrtc("13.7"),
        "libcufft.so.12",
        "libcudart.so.13",
        "libmine.so",
        "libz.so.1",
        "plugin.so",
    }
    others = {"bin/app", "libexec/app", "curig-auditor.so", "licenses/cudart/LICENSE"}
    others |= {"launch/probe", "launch/cuda"}
    assert set(lines) == {f"lib/{name}" for name in libraries} | others
    assert (
        lines["lib/libz.so.1"].endswith("  libcudart.so.13 links it") and "doctor" in result.stderr
    )
    assert "no licence text came with nvrtc" in result.stderr
    dist = host.project / "dist"
    assert (dist / "libexec/app").read_bytes() == app.read_bytes()
    assert (dist / "lib/libcudart.so.13").read_bytes() == (
        host.top / "set/lib/libcudart.so.13"
    ).read_bytes()

    root = add_glibc(host.top / "root")
    shutil.move(dist, root / "some where")
    assert (
        run_inside(root, "/some where/bin/app", "plugin.so", "libcufft.so.12") == "plugin\nloaded\n"
    )


def test_the_bundles_own_libraries_win(host, app):
    host.run("bundle", app, "-o", "dist")
    host.put("build/libcudart.so.13", labelled("libcudart.so.13", "wrong"))
    host.link("bin/linked", host.project / "dist/bin/app")
    assert (
        host.execute(
            host.top / "bin/linked", "libcudart.so.13", LD_LIBRARY_PATH=host.top / "build"
        ).stdout
        == "ours\n"
    )
    host.execute(host.top / "bin/linked", code=42)


@pytest.mark.parametrize(
    ("known", "compat_init", "chosen"),
    [(12020, 0, "compat"), (12020, 804, "own"), (13000, 0, "own")],
)
def test_the_compat_driver_comes_on_request_and_is_chosen_at_start(
    host, app, known, compat_init, chosen
):
    host.driver(cuda=known, code='char *where() { return "own"; }')
    host.put(
        "set/compat/libcuda.so.1", driver(compat_init, code='char *where() { return "compat"; }')
    )
    host.run("bundle", app, "-o", "dist")
    assert not list(host.project.rglob("libcuda.*"))
    host.run("bundle", app, "-o", "dist", "--compat")
    assert host.execute("dist/bin/app", "libcuda.so.1").stdout == f"{chosen}\n"


def test_a_projects_bundle_is_made_of_its_lock_alone(host, app, pinned):
    files = {
        f"lib/{name}": data for name, data in (nvrtc("13.7") | plain("libcudart.so.13")).items()
    }
    patch = 'patch = { files = ["lib/libnvrtc.so.13"], runpath = "$ORIGIN" }'
    host.write(f"nvrtc = {pinned('set.tar.xz', tar(files), patch)}")
    said = host.run("bundle", app, "-o", "dist").stderr
    assert (
        "lib/libnvrtc.so.13 is patched" in said
        and not (host.project / "dist/lib/libz.so.1").exists()
    )
    assert "curig add cufft --cuda 13" in host.fails(
        2, "bundle", app, "-o", "dist", "--with", "cufft"
    )


def test_what_cannot_be_bundled_leaves_the_old_bundle(host, app):
    host.run("bundle", app, "-o", "dist")
    assert "not a compiled program" in host.fails(
        2, "bundle", host.put("script", "#!/bin/sh\n"), "-o", "dist"
    )
    assert "curig add compat" in host.fails(2, "bundle", app, "-o", "dist", "--compat")
    host.remove("build/libmine.so")
    assert "libmine.so, which is not found" in host.fails(2, "bundle", app, "-o", "dist")
    host.put("project/dist/notes.txt", "precious")
    assert "more than a bundle" in host.fails(2, "bundle", app, "-o", "dist")
    assert "notes.txt" in snapshot(host.project / "dist")


def test_doctor_has_the_last_word(host, app):
    host.put("build/libmine.so", so("libmine.so", ["libm.so.6"], imports=["future@GLIBC_9.9"]))
    assert "glibc-too-old" in host.run("bundle", app, "-o", "dist", code=1).stderr


OPENER = """int printf(); void *dlopen(), getenv();
int main(void) { return printf("%s\\n", dlopen(NAME, 2) ? "gpu" : "cpu") < 0; }"""


def opener(name, needs=(), **options):
    return program(needs, OPENER.replace("NAME", name), **options)


@pytest.fixture
def infer(host, app):
    """Like ONNX Runtime's, its back end crashes when it finds CUDA and no driver."""
    crash = "void *dlopen(); __attribute__((constructor)) void begin() {"
    crash += ' if (!dlopen("libcuda.so.1", 2)) __builtin_trap(); }'
    host.folder("ort", plain("libonnxruntime.so.1", "libonnxruntime_providers_shared.so"))
    host.so("ort/libonnxruntime_providers_cuda.so", ["libcudart.so.13"], code=crash)
    main = opener('"libonnxruntime_providers_cuda.so"', ["libonnxruntime.so.1"], runpath="$ORIGIN")
    return host.put("ort/infer", main)


def test_a_back_end_is_withheld_without_a_driver_that_can_run_it(host, infer):
    host.run("bundle", infer, "-o", "dist")
    result = host.execute("dist/bin/infer")
    assert result.stdout == "cpu\n" and "no NVIDIA driver" in result.stderr
    host.execute("dist/bin/infer", CURIG_NO_DRIVER=1, code=-4)
    host.driver(cuda=12080)
    result = host.execute("dist/bin/infer")
    assert result.stdout == "cpu\n" and "too old for CUDA 13" in result.stderr
    host.driver()
    assert host.execute("dist/bin/infer").stderr == ""

    root = add_glibc(host.top / "root")
    shutil.move(host.project / "dist", root)
    shutil.move(host.top / "driver", root)
    assert run_inside(root, "/dist/bin/infer") == "cpu\n"
    assert run_inside(root, "/dist/bin/infer", env={"LD_LIBRARY_PATH": "/driver"}) == "gpu\n"


def test_ollamas_back_ends_keep_their_folders(host, app):
    """The layout of ollama's own release."""
    host.folder("o/lib/ollama", plain("libggml-base.so", "libggml-cpu-haswell.so"))
    for major in (12, 13):
        needs = ["libggml-base.so", f"libcudart.so.{major}"]
        host.so(f"o/lib/ollama/cuda_v{major}/libggml-cuda.so", needs)
    ollama = host.put("o/bin/ollama", program(strings=["OLLAMA_LIBRARY_PATH"]))
    files = {file["path"] for file in host.json("bundle", ollama, "-o", "dist")["files"]}
    assert {path.removeprefix("lib/ollama/") for path in files if "/ollama/" in path} == {
        "libggml-base.so",
        "libggml-cpu-haswell.so",
        "cuda_v13/libggml-cuda.so",
    }
    assert "lib/libcudart.so.13" in files


def test_a_trace_adds_what_only_a_run_shows(host, app):
    host.so("build/plugins/fast.so", ["libcufft.so.12"])
    blind = host.put("build/blind", opener('((char *(*)())getenv)("P")'))
    result = host.run("bundle", blind, "-o", "dist")
    assert "no CUDA library in it" in result.stderr and "nothing wrong" not in result.stderr
    env = {"P": host.top / "build/plugins/fast.so", "LD_LIBRARY_PATH": host.top / "set/lib"}
    result = host.run("bundle", blind, "-o", "dist", "-v", "--trace", "--", "-x", **env)
    assert "lib/libcufft.so.12" in result.stdout and result.stderr.startswith("gpu\n")
    host.driver()
    assert host.execute("dist/bin/blind", P="dist/libexec/plugins/fast.so").stdout == "gpu\n"


def test_data_and_exclusions(host, app):
    host.put("build/models/a b.onnx", "weights", mode=0o644)
    host.put("build/models/old.bak")
    data = ["--data", host.top / "build/models", "--data", f"{host.top}/build/models:share/m"]
    less = ["--exclude", "*.bak", "--exclude", "nvrtc", "--exclude", "libz.so.1"]
    host.run("bundle", app, "-o", "dist", *data, *less)
    files = snapshot(host.project / "dist")
    assert files["libexec/models/a b.onnx"] == files["share/m/a b.onnx"] == b"weights"
    assert not [path for path in files if re.search("bak|nvrtc|libz", path)]
    assert not os.access(host.project / "dist/share/m/a b.onnx", os.X_OK)
    assert "matches nothing" in host.fails(2, "bundle", app, "-o", "dist", "--exclude", "cudnn")
    for bad in ("nowhere", f"{app}:../out", f"{app}:/etc/x", f"{app}:lib", f"{app}:bin/app", "."):
        host.fails(2, "bundle", app, "-o", "dist", "--data", bad)


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "tar.zst"])
def test_a_tarball_holds_the_folder(host, app, ending):
    host.run("bundle", app, "-o", host.top / "app-1.0")
    for _ in range(2):
        host.run("bundle", app, "-o", f"app-1.0.{ending}")
    assert os.listdir(host.project) == [f"app-1.0.{ending}"]
    subprocess.run(["tar", "-xf", f"app-1.0.{ending}"], cwd=host.project, check=True)
    assert snapshot(host.project / "app-1.0") == snapshot(host.top / "app-1.0")
    host.execute("app-1.0/bin/app", code=42)


def test_a_link_to_the_driver_is_warned_of_and_conda_has_licences(host, app):
    host.put("cache/p/info/licenses/LICENSE", "conda's terms")
    host.so("env/lib/libcufft.so.12")
    record = {"name": "libcufft", "files": ["lib/libcufft.so.12"]}
    record["extracted_package_dir"] = str(host.top / "cache/p")
    host.put("env/conda-meta/libcufft-12.0.0.61-h1.json", json.dumps(record))
    host.libs("env")
    linked = host.put("linked", program(["libcufft.so.12", "libcuda.so.1"]))
    assert "will not start on a machine with no" in host.run("bundle", linked, "-o", "dist").stderr
    assert (host.project / "dist/licenses/cufft/LICENSE").read_text() == "conda's terms"


def test_an_image_of_a_bundle_starts_its_program(host, app):
    other = host.put("build/aaa", program())
    host.run("bundle", app, other, "-o", "dist")
    base = base_image(host.top / "base", add_glibc(host.top / "files"))
    host.run("export", "oci", "--bundle", "dist", "-o", "image.tar", "--base", base)
    root, env = unpack_image(host.project / "image.tar", host.top / "unpacked")
    start = json.loads((root.parent / "config.json").read_text())["process"]["args"]
    assert start == ["/opt/app/bin/app"] and env["NVIDIA_REQUIRE_CUDA"] == "cuda>=13.0"
    assert run_inside(root, *start, "libcudart.so.13", env=env) == "ours\n"
    assert list(layers_of(host.project / "image.tar"))[-3:] == ["cudart", "nvrtc", "curig"]
    on = ["--json", "--gpu", "sm_90", "--driver"]
    for version, verdict in (("580.65.06", "ready"), ("535.104.05", "not-ready")):
        report = host.run("doctor", "image.tar", *on, version, code=int(verdict != "ready"))
        assert json.loads(report.stdout)["verdict"] == verdict
    tamper(host.project / "dist/lib/libmine.so", b"edited")
    assert "has changed" in host.fails(4, "export", "oci", "--bundle", "dist", "-o", "image.tar")
