"""`doctor --trace`: what the loader really did."""

import json

import pytest

from support.elf import program, so
from support.machine import codes, plain

# No file holds the names that it opens, so only a trace can see them.
OPENS = """void *dlopen(); char *dlerror();
int main(int count, char **names) {
  for (int i = 2; i < count; ++i) {
    if (dlopen(names[i], 2)) return puts("computed"), 0;
    puts(dlerror());
  }
  return atoi(names[1]);
}"""


def trace(host, *arguments, code=0, **env):
    result = host.run("doctor", "--json", "--trace", *arguments, code=code, **env)
    return json.loads(result.stdout) | {"said": result.stderr}


@pytest.fixture
def app(host):
    host.driver()
    del host.env["CUDA_VISIBLE_DEVICES"]
    return host.put("app", program(code=OPENS))


def test_without_it_doctor_cannot_tell_and_says_how_to(host, app):
    report = host.json("doctor", app)
    assert (report["ready"], report["verdict"]) == (True, "unknown")
    assert report["trace_command"] == f"curig doctor --trace -- {app}"
    assert report["trace_command"] in host.run("doctor", "--strict", app, code=1).stdout


def test_it_names_each_copy_that_a_child_got_and_why(host, app):
    host.folder("cuda", plain("libcudart.so.12"))
    script = f"LD_LIBRARY_PATH={host.top}/cuda:$LD_LIBRARY_PATH"
    script += f" {app} 1 libcudart.so.13 libcudart.so.12; exit"
    report = trace(host, "--strict", "--", "sh", "-c", script)
    assert (report["verdict"], report["findings"]) == ("ready", [])
    row = next(row for row in report["libraries"] if row["name"] == "libcudart.so.12")
    assert (row["path"], row["found_by"]) == (f"{host.top}/cuda/libcudart.so.12", "LD_LIBRARY_PATH")
    assert "computed" in report["said"]


def test_a_name_that_is_not_found(host, app):
    host.folder("cuda", plain("libcublas.so.12"))
    host.libs("cuda")
    names = ["libcublas.so", "libcublas.so.12"]
    failed = trace(host, "--", app, "1", *names, code=1)
    assert (
        codes(failed) == ["not-on-search-path"]
        and "libcublas.so.12" in failed["findings"][0]["message"]
    )
    went_on = trace(host, "--", app, "0", *names)
    assert codes(went_on, "warning") == ["not-on-search-path"] and went_on["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("plugin", "code"),
    [
        ({"needs": ["libcudart.so.12", "libcufft.so.11"]}, "missing-library"),
        ({"needs": ["libcudart.so.12"], "imports": ["cudaGone"]}, "library-too-old"),
        ({"needs": ["libcudart.so.12"], "imports": ["gone"]}, "undefined-symbol"),
    ],
)
def test_a_plugin_that_fails_is_an_error_even_if_the_program_goes_on(host, app, plugin, code):
    host.folder("lib", plain("libcudart.so.12"))
    path = host.so("lib/plugin.so", runpath="$ORIGIN", **plugin)
    report = trace(host, "--", app, "0", path, code=1)
    assert codes(report) == [code] and report["findings"][0]["package"] == "app"


def test_a_cut_library(host, app):
    path = host.put("lib/libcudart.so.12", so("libcudart.so.12")[:100])
    assert codes(trace(host, "--", app, "1", path, code=1)) == ["truncated-library"]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("true", []),
        ("echo why; kill -SEGV $$", ["program-failed"]),
        ("exec sleep 60", ["program-failed"]),
    ],
)
def test_a_run_that_shows_nothing_is_not_ready(host, app, script, found):
    report = trace(host, "--", "sh", "-c", script, CURIG_TRACE_TIMEOUT=1)
    assert (report["verdict"], codes(report)) == ("unknown", found)


@pytest.mark.parametrize(
    ("source", "code", "said"),
    [
        ("def full(*_, device): return Tensor()\nones_like = lambda x: x", None, ""),
        (
            "def full(*_, device): raise RuntimeError('no kernel image')",
            "computation-failed",
            "no kernel image",
        ),
        ("raise ImportError('numpy is too new')", "import-failed", "numpy is too new"),
        ("import os; os.abort()", "import-failed", "signal 6"),
        ("import time; time.sleep(60)", "import-failed", "did not end in time"),
    ],
)
def test_with_no_program_each_framework_is_imported_and_tried(host, app, source, code, said):
    _, site = host.venv()
    start = """import ctypes, os
ctypes.CDLL(os.path.dirname(__file__) + "/lib/libtorch_cuda.so")
class Tensor:
    __getitem__ = __matmul__ = lambda self, _: self
    item = lambda self: 42.0
"""
    core = so("libtorch_cuda.so", ["libcudart.so.12"], runpath="$ORIGIN")
    files = {
        "__init__.py": start + source,
        "lib/libtorch_cuda.so": core,
        "lib/libcudart.so.12": so("libcudart.so.12"),
    }
    host.wheel("torch", "2.8.0", "torch", files, site=site)
    assert host.json("doctor", host.top / "venv")["verdict"] == "ready"
    report = trace(host, host.top / "venv", code=int(bool(code)), CURIG_TRACE_TIMEOUT=3)
    assert codes(report) == [code] * bool(code) and said in json.dumps(report["findings"])
    assert "libcudart.so.12" in [row["name"] for row in report["libraries"]]


def test_it_works_under_run_and_with_nothing_writable(host, app):
    host.folder("cuda", plain("libcudart.so.12"))
    host.libs("cuda")
    env = {"CURIG_CACHE": "/proc/nowhere", "TMPDIR": "/proc/nowhere"}
    report = trace(host, "--", host.program, "run", "--", app, "1", "libcudart.so.12", **env)
    assert report["verdict"] == "ready"
    assert f"{host.top}/cuda/libcudart.so.12" in [row["path"] for row in report["libraries"]]
