"""Code that is in no wheel: editable installs, eggs, builds in place and the script itself."""

import json

import pytest

from support.elf import program, so
from support.machine import SP, SYS, Machine, codes, plain

TAG = ".cpython-312-x86_64-linux-gnu.so"
BROKEN = so("ops.so", ["libcudart.so.12", "libcufft.so.11"])
SOUND = so("ops.so", ["libcudart.so.12"])


@pytest.fixture
def m(tmp_path):
    machine = Machine(tmp_path)
    machine.folder(SYS, plain("libcudart.so.12"))
    needed = ["__libc_start_main@GLIBC_2.34", "__cxa_finalize@GLIBC_2.2.5"]
    machine.so(f"{SYS}/libc.so.6", defines=needed)
    machine.put("usr/bin/python3.12", program())
    machine.link("venv/bin/python", "/usr/bin/python3.12")
    files = {"__init__.py": "from . import _C\n", f"_C{TAG}": SOUND}
    machine.wheel("engine", "1.0", "engine", files)
    machine.target, machine.env = "/venv", {"VIRTUAL_ENV": "/venv"}
    return machine


def script(m, text):
    m.put("work/run.py", text)
    m.target = "/work/run.py"


def first_error(m):
    report = m.doctor()
    assert report["verdict"] == "not-ready", report
    return report["findings"][0]


def lacks_cufft_until_it_is_there(m):
    assert "libcufft.so.11" in first_error(m)["message"]
    m.folder(SYS, plain("libcufft.so.11"))
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


@pytest.mark.parametrize("by_script", [False, True])
@pytest.mark.parametrize(
    ("top", "file", "text"),
    [
        ("src/ops", "easy-install.pth", "/src/ops\n"),
        (f"{SP}/my_ops-1-py3.12.egg", "easy-install.pth", "./my_ops-1-py3.12.egg\n"),
        ("src/ops", "__editable___my_ops_1_finder.py", "MAPPING = {'my_ops': '/src/ops/my_ops'}\n"),
        (
            "src/ops",
            "__editable___my_ops_1_finder.py",
            "MAPPING: dict[str, str] = {'other': '/src/x', 'my_ops': '/src/ops/my_ops'}\n",
        ),
    ],
)
def test_a_package_that_is_installed_from_its_source(m, top, file, text, by_script):
    m.put(f"{SP}/{file}", text)
    m.put(f"{top}/my_ops/__init__.py", "from . import kernels\n")
    m.put(f"{top}/my_ops/kernels{TAG}", BROKEN)
    if by_script:
        script(m, "import engine, my_ops\n")
    lacks_cufft_until_it_is_there(m)


@pytest.mark.parametrize(
    "files",
    [
        {"run.py": "import kernels", f"kernels{TAG}": BROKEN},
        {"run.py": "from ops.cuda import kernels", f"ops/cuda/kernels{TAG}": BROKEN},
        {"run.py": "import model", "model.py": "import ops.k", f"ops/k{TAG}": BROKEN},
        {"run.py": "ctypes.CDLL('./build/libk.so')", "build/libk.so": BROKEN},
        {"run.py": "CDLL(join(dirname(__file__), 'build', 'libk.so'))", "build/libk.so": BROKEN},
        {"run.py": "so = here + '/build/libk.so'\nCDLL(so)", "build/libk.so": BROKEN},
        {"run.py": "np.ctypeslib.load_library('libk', here / 'build')", "build/libk.so": BROKEN},
        {"run.py": "torch.ops.load_library('../old/k.so')", "../old/k.so": BROKEN},
        {"run.py": "import k", f"k{TAG}": BROKEN, f"k{TAG.replace('312', '311')}": SOUND},
        {"run.py": "import ops", "ops/__init__.py": 'CDLL(here / "k.so")', "ops/k.so": BROKEN},
        {"run.py": "", "engine/__init__.py": "from . import _C", f"engine/_C{TAG}": BROKEN},
    ],
)
def test_a_scripts_own_compiled_files(m, files):
    for name, content in files.items():
        m.put(f"work/{name}", content)
    script(m, "import engine\n" + files["run.py"])
    lacks_cufft_until_it_is_there(m)


def test_files_that_the_script_does_not_reach_do_not_count(m):
    m.put(f"work/old{TAG}", BROKEN)
    m.put("work/libold.so", BROKEN)
    script(m, "import engine\nctypes.CDLL('libm.so.6')  # not 'libold.so'\n")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


@pytest.mark.parametrize("hider", ["engine/__init__.py", "engine.py"])
def test_a_checkout_or_a_file_hides_the_installed_package(m, hider):
    m.put(f"work/{hider}", "from . import _C\n")
    script(m, "import engine\n")
    assert "hides the installed engine 1.0" in first_error(m)["message"]
    m.target = "/venv"
    assert codes(m.doctor()) == []
    m.env["PYTHONPATH"] = "/work"
    assert "hides the installed engine 1.0" in first_error(m)["message"]


def test_modules_for_another_python(m):
    m.put("usr/bin/python3.13", program())
    m.link("venv/bin/python", "/usr/bin/python3.13")
    assert first_error(m)["message"].endswith("for Python 3.12, and this is Python 3.13")
    m.put(f"{SP}/engine/_C{TAG.replace('312', '313')}", SOUND)
    assert codes(m.doctor()) == []


@pytest.mark.parametrize(
    ("lines", "is_hidden"),
    [
        ("os.environ['CUDA_VISIBLE_DEVICES'] = '3'  # the free one", True),
        ('import os; os.environ["CUDA_VISIBLE_DEVICES"]="-1"\r', True),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = '0'", False),
        ("if cpu:\n  os.environ['CUDA_VISIBLE_DEVICES'] = ''", False),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = '' if cpu else '0'", False),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = ''\ndel os.environ['CUDA_VISIBLE_DEVICES']", False),
        ('"""\nos.environ[\'CUDA_VISIBLE_DEVICES\'] = \'3\'\n"""', False),
    ],
)
def test_a_script_that_chooses_its_gpu(m, lines, is_hidden):
    script(m, f"{lines}\nimport engine\n")
    assert codes(m.doctor()) == ["devices-hidden"] * is_hidden
    if is_hidden:
        assert "remove the line of /work/run.py" in first_error(m)["fix"]


def test_a_notebook_that_chooses_its_gpu(m):
    cells = [{"cell_type": "code", "source": ["%env CUDA_VISIBLE_DEVICES=2\n", "import engine"]}]
    m.put("work/n.ipynb", json.dumps({"cells": cells}))
    m.target = "/work/n.ipynb"
    assert codes(m.doctor()) == ["devices-hidden"]


def test_a_script_cannot_set_the_loaders_path_for_itself(m):
    m.remove(f"{SYS}/libcudart.so.12")
    m.folder("usr/local/cuda/lib64", plain("libcudart.so.12"))
    script(m, "os.environ['LD_LIBRARY_PATH'] = '/usr/local/cuda/lib64'\nimport engine\n")
    assert codes(m.doctor()) == ["not-on-search-path"]


def test_a_build_that_needs_more_than_condas_libstdcxx(m):
    m.put("venv/conda-meta/history")
    m.so("venv/lib/libstdc++.so.6", defines=["old@GLIBCXX_3.4.29"])
    m.so(f"{SYS}/libstdc++.so.6", defines=["old@GLIBCXX_3.4.29", "fresh@GLIBCXX_3.4.30"])
    needs = ["libcudart.so.12", "libstdc++.so.6"]
    m.so(f"{SP}/engine/_C{TAG}", needs, imports=["fresh@GLIBCXX_3.4.30"], runpath="/usr/local/lib")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["libstdcxx-too-old"])


SETUP = """extension = CUDAExtension if has_cuda else CppExtension
setup(ext_modules=[extension(
    name = 'ops._C', sources=sources)])"""


@pytest.mark.parametrize(
    ("source", "verdict"),
    [("from . import _C", "not-ready"), ("try:\n  from ops import _C\nexcept: pass", "unknown")],
)
@pytest.mark.parametrize("is_installed", [False, True])
def test_an_extension_that_was_never_built(m, source, verdict, is_installed):
    m.put("work/setup.py", SETUP)
    m.put("work/ops/__init__.py", source)
    m.put(f"{SP}/ops.pth", "/work\n") if is_installed else script(m, "import engine, ops\n")
    assert (m.doctor()["verdict"], codes(m.doctor())) == (verdict, ["module-missing"])
    m.so(f"work/ops/_C{TAG}")
    assert (m.doctor()["verdict"], codes(m.doctor())) == (verdict, ["cpu-only-build"])
    m.put(f"work/ops/_C{TAG}", SOUND)
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        ("_fused = load('fused', ['fused.cu'])", "not-ready"),
        ("import names\ndef get(sources):\n  return load('fused', sources)", "unknown"),
        ("def get():\n  return load('fused', ['fused.cu'])", "unknown"),
        ("fused = load('fused', ['fused.cpp'])", "ready"),
        ("state = torch.load('fused.cu')", "ready"),
    ],
)
def test_own_code_that_compiles_as_it_runs(m, call, verdict):
    files = {"__init__.py": "", "version.py": "cuda = '12.1'", "lib/libtorch_cuda.so": SOUND}
    m.wheel("torch", "2.2.0", "torch", files)
    m.put("work/fused.py", f"from torch.utils.cpp_extension import load\n{call}\n")
    m.put("work/names.py", "SOURCES = ['bias.cu']")
    script(m, "import fused\n")
    m.env["PATH"] = "/usr/bin"
    assert m.doctor()["verdict"] == verdict
    assert codes(m.doctor()) == ["nvcc-unfit"] * 2 * (verdict != "ready")
    m.put("usr/bin/nvcc")
    m.put("usr/bin/ninja")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


def test_a_notebook_is_judged_with_its_own_kernel(m):
    files = {"__init__.py": "from . import _C\n", f"_C{TAG}": BROKEN}
    m.wheel("engine", "1.0", "engine", files, site=SP.replace("venv", "other"))
    m.put("other/pyvenv.cfg")
    m.link("other/bin/python", "/usr/bin/python3.12")
    m.put("home/.local/share/jupyter/kernels/lab/kernel.json", '{"argv": ["/other/bin/python"]}')
    m.target, m.env["HOME"] = "/work/n.ipynb", "/home"
    for name, verdict in {
        "lab": "not-ready",
        "python3": "ready",
        "gone": "ready",
        7: "ready",
    }.items():
        cells = [{"cell_type": "code", "source": ["import engine"]}]
        m.put(
            "work/n.ipynb", json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": name}}})
        )
        assert m.doctor()["verdict"] == verdict
    m.put("work/n.ipynb", '{"cells": [], "metadata": {"kernelspec": {"name": "lab"}}}')
    m.remove("other")
    assert "starts /other/bin/python, which is not there" in m.run().stderr


def test_an_environment_whose_python_is_gone(m):
    m.remove("usr/bin/python3.12")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["unreadable-path"])


def test_an_import_below_a_package_that_has_a_folder_for_each_major(m):
    m.wheel("cuda-bindings", "12.9.0", "cuda/bindings", {"__init__.py": ""})
    files = {"__init__.py": "__path__.append(major)", "cu12/system/__init__.py": "from . import k"}
    m.wheel("core", "1.0", "core", files | {f"cu12/system/k{TAG}": BROKEN, f"_C{TAG}": SOUND})
    m.options = ["--import", "core.system"]
    assert "libcufft.so.11" in first_error(m)["message"]


@pytest.mark.parametrize("more", [[], ["libtorch.so"]])
def test_a_script_that_imports_an_extension_with_no_kernels(m, more):
    files = {"__init__.py": "", "lib/libtorch_cuda.so": SOUND, "lib/libc10.so": so("libc10.so")}
    files["lib/libtorch.so"] = so("libtorch.so", ["libtorch_cuda.so"], rpath="$ORIGIN")
    m.wheel("torch", "2.2.0", "torch", files)
    m.put("work/detect/__init__.py", "import torch\nfrom . import _C")
    m.so(f"work/detect/_C{TAG}", ["libc10.so", *more], strings=["Not compiled with GPU support"])
    script(m, "import detect\n")
    assert first_error(m)["code"] == "cpu-only-build"


@pytest.mark.parametrize(("name", "hint"), [("run.sh", "--trace -- bash"), ("a.service", "--pid")])
def test_a_file_that_only_starts_something_says_how_to_judge_that(m, name, hint):
    m.put(f"work/{name}", "python run.py\n")
    m.target = f"/work/{name}"
    assert (m.run().returncode, hint in m.run().stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("lib = ctypes.CDLL('libk.so')", ["not-on-search-path"]),
        ("lib = ctypes.CDLL('./libk.so')", []),
        ("lib = ctypes.CDLL('./build/libk.so')", ["missing-system-library"]),
        ("if fast:\n  lib = ctypes.CDLL('./build/libk.so')", []),
        ("os.system('make')\nlib = ctypes.CDLL('./build/libk.so')", []),
        ("lib = ctypes.CDLL(os.path.abspath('libk.so'))", []),
    ],
)
def test_a_library_that_the_script_cannot_open(m, line, found):
    m.put("work/libk.so", SOUND)
    script(m, f"import engine\n{line}\n")
    assert codes(m.doctor()) == found


@pytest.mark.parametrize("options", [[], ["--import", "ops"]])
@pytest.mark.parametrize("tool", ["scikit-build-core", "meson-python"])
def test_an_editable_install_that_an_import_hook_serves(m, tool, options):
    m.put("src/ops/__init__.py", "from . import _core\n")
    if tool == "meson-python":
        sources = {"/src/ops/__init__.py": "__init__.py", f"/src/b/_core{TAG}": f"_core{TAG}"}
        plan = {
            path: {"destination": f"{{py_platlib}}/ops/{name}"} for path, name in sources.items()
        }
        m.put("src/b/meson-info/intro-install_plan.json", json.dumps({"targets": plan}))
        m.put(f"src/b/_core{TAG}", BROKEN)
        m.put(f"{SP}/_ops_editable_loader.py", "MesonpyMetaFinder(\n'ops', {'ops'}, '/src/b', [])")
    else:
        m.wheel("ops", "1.0", "ops", {f"_core{TAG}": BROKEN})
        m.put(f"{SP}/_editable_skbc_ops.pth", "import _editable_skbc_ops\n/src\n")
        call = f"({{'ops': '/src/ops/__init__.py'}}, {{'ops._core': 'ops/_core{TAG}'}}, None)"
        m.put(f"{SP}/_editable_skbc_ops.py", f"import os\ninstall{call}\n")
    m.options = options
    lacks_cufft_until_it_is_there(m)


def test_only_the_targets_own_list_of_devices_counts_on_a_described_machine(m):
    m.options = ["--driver", "580.65.06", "--gpu", "H100"]
    for value, found in {"": ["devices-hidden"], "3": []}.items():
        script(m, f"os.environ['CUDA_VISIBLE_DEVICES'] = '{value}'\nimport engine\n")
        assert codes(m.doctor()) == found
    m.target, m.env["CUDA_VISIBLE_DEVICES"] = "/venv", "-1"
    assert codes(m.doctor()) == ["devices-hidden"]


@pytest.mark.parametrize(
    ("nvcc", "listed", "verdict"),
    [
        ("12.4", "7.0;9.0", "ready"),
        ("13.0", "9.0+PTX", "unknown"),
        ("13.0", "7.0 9.0", "not-ready"),
    ],
)
def test_the_compiler_of_a_build_at_run_time(m, nvcc, listed, verdict):
    files = {"__init__.py": "", "version.py": "cuda = '12.1'", "lib/libtorch_cuda.so": SOUND}
    m.wheel("torch", "2.2.0", "torch", files)
    m.put(
        "usr/local/cuda/bin/nvcc",
        program(strings=[f"Cuda compilation tools, release {nvcc}, V{nvcc}.1"]),
    )
    script(m, "from torch.utils.cpp_extension import load\nops = load('ops', ['ops.cu'])\n")
    m.env["TORCH_CUDA_ARCH_LIST"] = listed
    assert m.doctor()["verdict"] == verdict


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#!/usr/bin/env python3\nPK\3\4\0", "zip application"),
        ("#!/usr/bin/env -S uv run --script\n# /// script\n# dependencies = []\n", "uv run"),
    ],
)
def test_a_script_with_packages_of_its_own_is_not_judged_with_others(m, text, said):
    script(m, text)
    assert (m.run().returncode, said in m.run().stderr) == (2, True)


def test_a_command_of_an_environment_that_was_moved(m):
    m.put("venv/bin/tool", "#!/old/bin/python\nimport engine\n")
    m.target = "/venv/bin/tool"
    assert "starts with /old/bin/python, which is not there" in m.run().stderr


def test_a_projects_folder_stands_for_its_environment(m):
    m.put("work/pyproject.toml")
    m.wheel("ops", "1.0", "ops", {f"_C{TAG}": BROKEN}, site=SP.replace("venv", "work/.venv"))
    m.target = "/work"
    lacks_cufft_until_it_is_there(m)


def test_the_users_site_may_be_elsewhere(m):
    m.put("venv/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n")
    m.wheel("ops", "1.0", "ops", {f"_C{TAG}": BROKEN}, site=SP.replace("venv", "scratch"))
    m.env["PYTHONUSERBASE"] = "/scratch"
    lacks_cufft_until_it_is_there(m)


def test_an_import_of_a_gpu_wheel_whose_only_module_is_gone(m):
    m.wheel("ops-cu12", "1.0", "ops", {"__init__.py": "from . import _C", f"_C{TAG}": SOUND})
    m.remove(f"{SP}/ops/_C{TAG}")
    m.options = ["--import", "ops"]
    assert first_error(m)["code"] == "wheel-files-missing"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("etc/conda/activate.d/a.sh", "export LD_LIBRARY_PATH=$CONDA_PREFIX/x:$LD_LIBRARY_PATH"),
        ("conda-meta/state", '{"env_vars": {"LD_LIBRARY_PATH": "/venv/x"}}'),
    ],
)
def test_a_folder_that_only_condas_activation_puts_on_the_path(m, file, text):
    m.put(f"{SP}/engine/_C{TAG}", BROKEN)
    m.folder("venv/x", plain("libcufft.so.11"))
    m.put(f"venv/{file}", text)
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["not-on-search-path"])
    m.target = "/venv/bin/python"
    assert "only activating" in first_error(m)["evidence"][-1]


def test_an_installed_program_that_has_lost_its_run_path(m):
    m.put("app/bin/serve", program(["libkernels.so"]))
    m.so("app/lib/libkernels.so", ["libcudart.so.12"])
    m.target = "/app"
    m.apply(first_error(m)["fix"])
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])
