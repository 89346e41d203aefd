"""`curig run` through whatever starts the real program, and never worse than without it."""

import re
import sys
from pathlib import Path

import pytest

from support.elf import program, so
from support.host import sanitizers
from support.machine import cublas, plain
from support.programs import TOOLS

WHERE = "print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libcublas.so' in line})"


@pytest.fixture
def project(host):
    """An environment whose extension does not find the cuBLAS that is installed beside it."""
    host.driver()
    python, site = host.venv("project/.venv")
    host.wheel("nvidia-cublas-cu12", "12.4.5.8", "nvidia/cublas/lib", cublas(), site=site)
    module = host.so(f"{site}/app/_C.so", ["libcublas.so.12"])
    source = f"import ctypes\nctypes.CDLL('{module}')\n{WHERE}\n"
    host.put("project/x.py", source)
    host.put("project/.venv/bin/tool", f"#!{python}\n{source}")
    host.execute(python, "x.py", code=1)
    host.site, host.answer = site, f"{host.top}/{site}/nvidia/cublas/lib/libcublas.so.12\n"
    return host


@pytest.mark.parametrize(
    "command",
    [
        [TOOLS / "uv", "run", "-q", "--offline", "--no-project", "python", "x.py"],
        ["bash", "-c", "cd .venv && bin/python ../x.py | cat"],
        ["env", "A=1", "timeout", "60", ".venv/bin/tool"],
        [sys.executable, "-c", "import subprocess; subprocess.run(['.venv/bin/tool'])"],
        [".venv/bin/tool"],
    ],
    ids=["uv", "bash", "env", "python", "script"],
)
@pytest.mark.parametrize(
    "env",
    [{}, {"CURIG_CACHE": "/proc/nowhere", "TMPDIR": "/proc/nowhere"}],
    ids=["store", "read-only"],
)
def test_the_set_reaches_the_python_that_is_started(project, command, env):
    result = project.run("run", "--", *command, **env)
    assert (result.stdout, result.stderr) == (project.answer, "")


def test_a_pyenv_shim_is_seen_through(project):
    python = project.top / "project/.venv"
    shim = project.put(
        "pyenv/shims/python", f'#!/usr/bin/env bash\nexec {python}/bin/python "$@"\n'
    )
    project.link("pyenv/versions/3.11.7", python)
    project.put("project/.python-version", "3.11\n")
    result = project.run("run", "--", shim, "x.py", CURIG_AUDIT="0")
    assert Path(result.stdout.strip()).resolve() == Path(project.answer.strip())
    assert project.json("doctor", shim, code=1)["findings"][0]["code"] == "not-on-search-path"


def test_without_the_auditor_it_says_that_it_cannot_see(project):
    assert "--for" in project.run("run", "--", "sh", "-c", "true", CURIG_AUDIT="0").stderr


def test_each_environment_under_a_shell_gets_its_own(project):
    python, site = project.venv("other")
    project.wheel("nvidia-cublas-cu12", "12.1.3.1", "nvidia/cublas/lib", cublas(), site=site)
    module = project.so(f"{site}/app/_C.so", ["libcublas.so.12"])
    project.put("project/y.py", f"import ctypes\nctypes.CDLL('{module}')\n{WHERE}\n")
    said = project.run("run", "--", "sh", "-c", f".venv/bin/tool; {python} y.py").stdout
    assert said == f"{project.answer}{project.top}/{site}/nvidia/cublas/lib/libcublas.so.12\n"


def test_a_package_keeps_the_copy_that_it_came_with(project):
    own = project.folder(f"{project.site}/whole/lib", cublas())
    module = project.so(f"{project.site}/whole/_C.so", ["libcublas.so.12"], runpath="$ORIGIN/lib")
    code = f"import ctypes; ctypes.CDLL('{module}'); {WHERE}"
    assert (
        project.run("run", "--", ".venv/bin/python", "-c", code).stdout
        == f"{own}/libcublas.so.12\n"
    )


def test_variants_for_other_majors_are_not_asked_for(project):
    project.wheel("torch", "2.8.0", "torch", {"version.py": "cuda = '12.8'\n"}, site=project.site)
    builds = {
        f"libbitsandbytes_cuda{release}.so": so("x.so", [f"libcublas.so.{release[:2]}"])
        for release in ("118", "128", "130")
    }
    project.wheel("bitsandbytes", "0.50.2", "bitsandbytes", builds, ["torch"], site=project.site)
    result = project.run("run", "--", ".venv/bin/tool")
    assert (result.stdout, result.stderr) == (project.answer, "")


def test_a_program_that_links_two_majors_and_runs_is_run(host):
    host.driver()
    host.folder("lib", plain("libcudart.so.12", "libcudart.so.13"))
    app = host.put("app", program(["libcudart.so.12", "libcudart.so.13"], runpath="$ORIGIN/lib"))
    assert "warning: " in host.run("run", app).stderr


@pytest.mark.skipif(bool(sanitizers()), reason="valgrind is slow to start a sanitized curig")
@pytest.mark.parametrize("before", [[], ["bash", "-c", '"$@"; exit', "bash"]])
def test_valgrind_sees_allocations_and_its_client_gets_the_set(host, before):
    host.driver()
    host.folder("good", plain("libcudart.so.12"))
    host.libs("good")
    app = host.put(
        "app", program(["libcudart.so.12"], "void *malloc(); int main() { return !malloc(77); }")
    )
    said = host.run("run", "--", *before, "valgrind", "--tool=memcheck", app).stderr
    assert re.search(r"total heap usage: \d+ allocs", said) and "definitely lost: 77 bytes" in said


@pytest.mark.skipif(bool(sanitizers()), reason="valgrind is slow to start a sanitized curig")
@pytest.mark.parametrize("before", [[], ["bash", "-c", '"$@"; exit', "bash"]])
def test_memcheck_faults_only_a_faulty_program_in_a_project(synced, before):
    def check(body):
        path = synced.home / "app"
        path.write_bytes(program([], f"char *malloc(); int main() {{ {body} return 0; }}"))
        path.chmod(0o755)
        return synced.run("run", "--", *before, "valgrind", path).stderr

    assert "ERROR SUMMARY: 0 errors" in check("")
    assert "Invalid write" in check("((volatile char *)malloc(4))[5] = 1;")


def test_a_tools_private_library_is_left_alone(host):
    host.driver()
    for folder in ("set", "tool"):
        host.so(f"{folder}/libnvperf_host.so", code=f'char *where() {{ return "{folder}"; }}')
    host.so("set/libcupti.so.12")
    host.libs("set")
    main = 'void *dlsym(); int main() { return puts(((char *(*)())dlsym(0, "where"))()) < 0; }'
    tool = host.put(
        "tool/ncu", program(["libnvperf_host.so", "libcupti.so.12"], main, runpath="$ORIGIN")
    )
    assert host.run("run", tool).stdout == "tool\n"
