import shutil

import pytest

from support.archives import tar
from support.elf import driver, program, so
from support.machine import cublas, nvrtc, plain
from support.roots import add_glibc, run_inside
from support.user import snapshot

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
    assert "libcudart" not in host.run("bundle", infer, "-o", "cpu").stdout
    host.so("ort/libonnxruntime_providers_cuda.so", ["libcudart.so.13"])
    listed = host.run("bundle", infer, "-o", "gpu").stdout
    assert "lib/libonnxruntime_providers_cuda.so" in listed and "lib/libcudart.so.13" in listed


def test_a_bundle_has_the_smallest_whole_set_and_runs_in_an_empty_root(host, app):
    plugin = host.put(
        "plugins/plugin.so", labelled("plugin.so", "plugin", needs=["libcublas.so.13"])
    )
    result = host.run("bundle", app, "-o", "dist", "--with", plugin, "--with", "cufft")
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
