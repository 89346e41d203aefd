"""What doctor makes of a wheel or a file that is gone, by how the imports reach it."""

import json
import shlex
import subprocess
import zlib

import pytest

from support.elf import so
from support.machine import SP, SYS, Machine, codes, plain

TAG = ".cpython-312-x86_64-linux-gnu.so"


@pytest.fixture
def m(tmp_path):
    machine = Machine(tmp_path)
    machine.folder(SYS, plain("libcudart.so.12"))
    machine.target = "/venv"
    return machine


def modules(*names, strings=()):
    return {name + TAG: so(name, ["libcudart.so.12"], strings=list(strings)) for name in names}


def cut(m, path):
    file = m.top / SP / path
    file.write_bytes(file.read_bytes()[:200])


TABLE = b"See `bind.other` too.bind._in.helperbind._in.later__main____name__sibling"


def lzss(text):
    """The second `bind._in.` is a copy of the first, and all else is plain bytes."""
    first, second = text.index(b"bind._in."), text.rindex(b"bind._in.")
    items = [bytes([one]) for one in text]
    items[second : second + 9] = [bytes([second - first - 9, 9 - 3])]
    groups = [items[at : at + 8] for at in range(0, len(items), 8)]
    return b"".join(
        bytes([sum((len(item) == 1) << bit for bit, item in enumerate(group)), *b"".join(group)])
        for group in groups
    )


PACKINGS = {
    "plain": (TABLE, ""),
    "zlib": (zlib.compress(TABLE * 2, 9), "cannot initialise module strings"),
    "lzss": (lzss(TABLE), "LZSS string data decompression failed"),
}


def add_cython_bindings(m, table, marker):
    code = f"const unsigned char table[] = {{{', '.join(map(str, table))}, 0}};"
    files = modules("other", "sibling", "_in/helper", "_in/helper_two", "_in/later")
    files["used" + TAG] = so("used", code=code, strings=["cython_runtime", marker])
    files["used.pyi"] = b"from bind._in.helper import Thing\n"
    m.wheel("bind", "1.0", "bind", files | {"__init__.py": b""})
    m.wheel("app", "1.0", "app", modules("_C") | {"__init__.py": b"import bind.used"}, ["bind"])
    assert m.doctor()["verdict"] == "ready"


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(
    ("lost", "verdict"),
    [
        ("_in/helper", "not-ready"),
        ("_in/later", "unknown"),
        ("sibling", "unknown"),
        ("_in/helper_two", "ready"),
    ],
)
def test_cythons_table_of_strings_shows_what_a_module_imports(m, packing, lost, verdict):
    add_cython_bindings(m, *PACKINGS[packing])
    m.remove(f"{SP}/bind/{lost}{TAG}")
    assert m.doctor()["verdict"] == verdict


@pytest.mark.parametrize("packing", ["zlib", "lzss"])
def test_a_table_that_cannot_be_read_may_name_any_module_of_its_package(m, packing):
    add_cython_bindings(m, b"BZh91AY&SY\x78\xda\x01", PACKINGS[packing][1])
    m.remove(f"{SP}/bind/_in/helper_two{TAG}")
    assert m.doctor()["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("requirement", "instead", "verdict"),
    [
        ("waves-core-cu12==1.0", None, "not-ready"),
        ("waves-core-cu12==1.0", "waves-core-cu13", "unknown"),
        ("waves-core-cu12>=1.0", None, "unknown"),
        ("libwaves-cu12==1.0", None, "unknown"),
    ],
)
def test_a_gpu_part_that_a_package_pins_is_needed_unless_the_system_may_have_it(
    m, requirement, instead, verdict
):
    m.wheel("waves-cu12", "1.0", "waves", modules("_C") | {"__init__.py": b""}, [requirement])
    if instead:
        m.wheel(instead, "1.0", "waves_core", {"__init__.py": b""})
    assert m.doctor()["verdict"] == verdict


def test_a_module_that_a_required_wheel_adds_to_another_package_is_needed(m):
    m.wheel("kit-cuda124", "1.0", "kit", modules("_Common"))
    m.wheel("kit-scan-cuda124", "1.0", "kit", modules("_Scan"), ["kit-cuda124"])
    m.remove(f"{SP}/kit/_Common{TAG}")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_wheel_cannot_add_a_module_to_a_package_in_another_site(m):
    m.wheel("dsl", "1.0", "dsl", {"__init__.py": b"from . import _ir"}, ["dsl-libs-cu12"])
    m.wheel("dsl-libs-cu12", "1.0", "dsl", modules("_ir"), site="apart/site-packages")
    m.env["PYTHONPATH"] = "/apart/site-packages"
    assert "apart from the package" in m.doctor()["findings"][0]["message"]
    assert m.doctor()["verdict"] == "not-ready"


def test_a_file_with_only_a_licence_hides_a_package_in_another_site(m):
    m.wheel("nvidia-codec", "1.0", "nvidia/codec", modules("_C") | {"__init__.py": b""})
    m.put("apart/site-packages/nvidia/__init__.py", "# Copyright\n")
    m.env["PYTHONPATH"] = "/apart/site-packages"
    assert codes(m.doctor()) == ["module-missing"]


def test_a_copy_of_auditwheels_that_nothing_links_is_a_spare(m):
    m.wheel("libopt-cu12", "1.0", "libopt_cu12.libs", plain("libuuid-1a.so.1"))
    cut(m, "libopt_cu12.libs/libuuid-1a.so.1")
    assert codes(m.doctor(), "error") == []


def test_bindings_for_a_single_library_need_it(m):
    files = {"__init__.py": b"", "nccl" + TAG: so("nccl")}
    m.wheel("nccl4py-cu12", "1.0", "nccl", files, ["cuda-pathfinder"])
    m.wheel("cuda-pathfinder", "1.0", "cuda/pathfinder", {"__init__.py": b""})
    assert codes(m.doctor(), "error") == ["missing-library"]


@pytest.mark.parametrize("options", [[], ["--import", "mine"]])
def test_a_package_with_no_gpu_code_of_its_own_needs_what_its_import_reaches(m, options):
    m.wheel("torch", "2.8.0", "torch", {"lib/libtorch_cuda.so": so("torch", ["libcudart.so.12"])})
    files = {"core" + TAG: so("core", strings=["mine.helper"]), "helper" + TAG: so("helper")}
    m.wheel("mine", "1", "mine", files | {"__init__.py": b"from . import core"}, ["torch"])
    m.remove(f"{SP}/mine/helper{TAG}")
    m.options = options
    assert codes(m.doctor(), "error") == ["wheel-files-missing"]


@pytest.mark.parametrize(("is_listed", "found"), [(False, []), (True, ["wheel-files-missing"])])
def test_a_file_that_condas_recipe_has_moved_is_not_lost(m, is_listed, found):
    names = ["lib/libtorch_cuda.so", "lib/libtorch_python.so"]
    m.wheel("torch", "2.5.1", "torch", {name: so(name, ["libcudart.so.12"]) for name in names})
    m.put(f"{SP}/torch-2.5.1.dist-info/INSTALLER", "conda")
    m.link("venv/lib/python3.1", "python3.12")
    listed = [f"{SP.removeprefix('venv/')}/torch/{name}" for name in names[: 1 + is_listed]]
    m.put("venv/conda-meta/pytorch-2.5.1-0.json", json.dumps({"files": listed}))
    m.remove(f"{SP}/torch/{names[1]}")
    assert codes(m.doctor()) == found


def test_what_the_library_of_a_packages_name_links_is_needed(m):
    main = so("libtile.so", ["libstub_hip.so"], rpath="$ORIGIN")
    files = {"lib/libtile.so": main, "lib/libstub_hip.so": so("libstub_hip.so")}
    m.wheel("tile", "1.0", "tile", files | modules("_C") | {"__init__.py": b""})
    m.remove(f"{SP}/tile/lib/libstub_hip.so")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_framework_needs_the_library_that_was_its_way_to_the_gpu(m):
    source = b"try:\n    from . import _ext\nexcept ImportError:\n    pass\n"
    files = {"_ext" + TAG: so("_ext", ["libct2-1a.so"], rpath="$ORIGIN/.libs")}
    files |= {"__init__.py": source, ".libs/libct2-1a.so": so("libct2-1a.so", ["libcudart.so.12"])}
    m.wheel("ctranslate2", "4.9.5", "ctranslate2", files)
    cut(m, "ctranslate2/.libs/libct2-1a.so")
    assert codes(m.doctor(), "error") == ["truncated-library"]


@pytest.mark.parametrize(
    ("name", "verdict"), [("cufft.so.11", "not-ready"), ("nccl.so.2", "ready")]
)
@pytest.mark.parametrize("source", ["from . import _core", ""])
def test_a_conda_packages_module_needs_the_toolkits_libraries(m, source, name, verdict):
    m.put(f"{SP}/sim/__init__.py", source)
    m.so(f"{SP}/sim/_core{TAG}", ["libcudart.so.12"])
    m.so(f"{SP}/sim/md/_md{TAG}", ["libcudart.so.12", f"lib{name}"])
    files = [f"{SP.removeprefix('venv/')}/sim/{one}{TAG}" for one in ("_core", "md/_md")]
    m.put("venv/conda-meta/sim-1.0-0.json", json.dumps({"files": files}))
    assert m.doctor()["verdict"] == verdict


def test_another_majors_wheel_that_is_too_old_gives_way_to_the_required_one(m):
    m.wheel("nvidia-nccl-cu11", "2.21.5", "nvidia/nccl/lib", plain("libnccl.so.2"))
    needs, rpath = ["libcudart.so.12", "libnccl.so.2"], "$ORIGIN/../nvidia/nccl/lib"
    module = so("_C", needs, imports=["ncclGroupSimulateEnd"], rpath=rpath)
    m.wheel("ring", "1.0", "ring", {"_C" + TAG: module}, ["nvidia-nccl-cu12==2.27.3"])
    remove, install = m.doctor()["findings"][0]["fix"].split(" && ")
    assert remove.endswith("uninstall -y nvidia-nccl-cu11") and "nccl-cu12==2.27.3" in install


@pytest.mark.parametrize(
    ("source", "verdict"), [("def load_library():\n  CDLL(path)", "ready"), ("", "unknown")]
)
def test_a_twin_comes_first_if_a_required_wheel_loads_it_for_its_users(m, source, verdict):
    for name, requires in ("base", []), ("top", ["base"]):
        module = so("_C", ["libcudart.so.12", "libtbb-1a.so"], rpath=f"$ORIGIN/../{name}.libs")
        files = {f"{name}/_C{TAG}": module, f"{name}.libs/libtbb-1a.so": so("libtbb-1a.so")}
        m.wheel(name, "1.0", ".", files | {f"{name}/__init__.py": source}, requires)
        record = m.top / SP / f"{name}-1.0.dist-info/RECORD"
        record.write_text(record.read_text().replace("./", ""))
    cut(m, "top.libs/libtbb-1a.so")
    assert (m.doctor()["verdict"], codes(m.doctor())) == (verdict, ["truncated-library"])


@pytest.mark.parametrize(("lost", "verdict"), [("torch27", "ready"), ("torch28", "not-ready")])
def test_only_the_build_for_the_installed_torch_is_needed(m, lost, verdict):
    m.wheel("torch", "2.8.0", "torch", {"lib/libtorch_cuda.so": so("torch", ["libcudart.so.12"])})
    files = modules("ep_torch27", "ep_torch28") | {"__init__.py": b""}
    m.wheel("ep-cu12", "1.0", "ep", files, ["torch"])
    cut(m, f"ep/ep_{lost}{TAG}")
    assert m.doctor()["verdict"] == verdict


def test_the_library_that_bears_its_packages_name_is_needed(m):
    files = {"lib/libphys.so": so("libphys.so"), "plugins/libgpu.so": so("g", ["libcudart.so.12"])}
    m.wheel("phys", "1.0", "phys", files | {"__init__.py": b""})
    m.remove(f"{SP}/phys/lib/libphys.so")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_file_that_a_framework_opens_on_first_use_is_needed(m):
    names = "lib/libtorch_cuda.so", "lib/libcaffe2_nvrtc.so"
    m.wheel("torch", "2.8.0", "torch", {name: so(name, ["libcudart.so.12"]) for name in names})
    m.remove(f"{SP}/torch/{names[1]}")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_stray_copy_of_site_packages_in_a_wheel_holds_no_modules(m):
    stray = "../lib64/python3.12/site-packages/waves/"
    files = modules("_C", stray + "_C") | {"__init__.py": b"", stray + "__init__.py": b""}
    m.wheel("waves-cuda12x", "1.0", "waves", files)
    record = m.top / SP / "waves_cuda12x-1.0.dist-info/RECORD"
    record.write_text(record.read_text().replace("waves/../", ""))
    m.remove(f"{SP}/lib64/python3.12/site-packages/waves/_C{TAG}")
    assert m.doctor()["verdict"] == "ready"


def test_the_package_that_a_back_end_is_named_after_is_the_one_that_is_imported(m):
    m.wheel("arrays", "1.0", "arrays", modules("core") | {"__init__.py": b"from . import core"})
    m.wheel("waves", "1.0", "waves", {"__init__.py": b"import arrays"})
    m.wheel("waves-cuda12x", "1.0", "waves_gpu", modules("_C"), ["waves", "arrays"])
    assert m.doctor()["verdict"] == "ready"
    m.remove(f"{SP}/arrays/core{TAG}")
    assert codes(m.doctor()) == ["wheel-files-missing"] and m.doctor()["verdict"] == "not-ready"


@pytest.mark.parametrize(
    ("source", "verdict"),
    [(b"import filelock", "not-ready"), (b"def lock():\n    import filelock", "ready")],
)
def test_a_framework_needs_the_requirements_that_its_import_reaches(m, source, verdict):
    files = {"__init__.py": source, "lib/libtorch_cuda.so": so("torch", ["libcudart.so.12"])}
    m.wheel("torch", "2.8.0", "torch", files, ["filelock"])
    report = m.doctor()
    assert report["verdict"] == verdict
    assert ("requirement-unmet" in codes(report)) == (verdict == "not-ready")


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("if sys.platform.startswith('linux'):\n  import helper", "not-ready"),
        ("if os.name == 'nt':\n  pass\nelse:\n  import helper", "not-ready"),
        ("if sys.platform != 'win32':\n  import helper", "not-ready"),
        ("if sys.platform == 'darwin':\n  import helper", "ready"),
        ("if sys.platform == 'linux':\n  pass\nelif x:\n  pass\nelse:\n  import helper", "ready"),
        ("if x:\n  pass\nelif sys.platform == 'linux':\n  import helper", "ready"),
        ("if sys.platform == 'linux' and x:\n  import helper", "ready"),
    ],
)
def test_a_test_for_the_system_guards_no_import_on_linux(m, source, verdict):
    m.wheel("app", "1.0", "app", modules("_C") | {"__init__.py": source.encode()}, ["helper"])
    assert m.doctor()["verdict"] == verdict


def test_every_module_of_a_package_with_a_back_end_counts(m):
    m.wheel(
        "waves",
        "1.0",
        "waves",
        {f"app/fast{TAG}": so("fast"), "__init__.py": b""},
        ["waves-cuda-12"],
    )
    m.wheel(
        "waves-cuda-12", "1.0", "waves.libs", {"libgpu.so": so("libgpu.so", ["libcudart.so.12"])}
    )
    assert m.doctor()["verdict"] == "ready"
    m.remove(f"{SP}/waves/app/fast{TAG}")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_backport_is_not_taken_for_pythons_own_module(m):
    files = modules("_C") | {"__init__.py": b"import importlib.metadata"}
    m.wheel("app", "1.0", "app", files, ['importlib-metadata; python_full_version < "3.10.2"'])
    assert m.doctor()["verdict"] == "ready"


def test_a_requirement_that_only_a_compiled_module_names(m):
    files = modules("_C", strings=["cuda.bindings.cydriver"]) | {"__init__.py": b""}
    m.wheel("app", "1.0", "app", files, ["cuda-bindings"])
    assert codes(m.doctor()) == ["requirement-unmet"] and m.doctor()["verdict"] == "not-ready"


def test_an_uninstalled_wheel_comes_before_the_libraries_that_it_led_to(m):
    m.wheel("nvidia-cufft-cu12", "11.3.3.83", "nvidia/cufft/lib", plain("libcufft.so.11"))
    files = {f"_C{TAG}": so("_C", ["libraft.so", "libcufft.so.11"])}
    m.wheel("app", "1.0", "app", files, ["libraft-cu12"])
    assert "libraft-cu12" in m.doctor()["findings"][0]["fix"]


def test_a_package_that_another_sites_init_file_hides(m):
    m.wheel("nvidia-codec", "1.0", "nvidia/codec", modules("_C") | {"__init__.py": b""})
    m.env["PYTHONPATH"] = "/apart"
    m.wheel(
        "nvidia-cufft-cu12", "11.3.3.83", "nvidia/cufft/lib", plain("libcufft.so.11"), site="apart"
    )
    assert m.doctor()["verdict"] == "ready"
    m.put("apart/nvidia/__init__.py")
    assert m.doctor()["findings"][0]["fix"] == "rm /apart/nvidia/__init__.py"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("app/packages", "not-ready"),
        ("import sys, app; sys.path.insert(0, app.__path__[0] + '/packages')", "not-ready"),
        ("# app/packages\nimport _app_redirector", "ready"),
    ],
)
def test_python_skips_a_pth_file_in_a_folder_on_pythonpath(m, line, verdict):
    m.wheel("other", "1.0", "other", modules("_C"))
    m.wheel("app", "1.0", "app", modules("packages/dsl/_C"), site="apart")
    m.put("apart/app.pth", line)
    with (m.top / "apart/app-1.0.dist-info/RECORD").open("a") as record:
        record.write("app.pth,,\n")
    m.env["PYTHONPATH"] = "/apart"
    assert m.doctor()["verdict"] == verdict
    m.env["PYTHONPATH"] = "/apart:/apart/app/packages"
    assert m.doctor()["verdict"] == "ready"
    m.env["PYTHONPATH"] = "/apart"
    m.wheel("user", "1.0", "user", modules("_C"), ["app"])
    assert m.doctor()["verdict"] == verdict.replace("not-ready", "unknown")
    m.remove(f"{SP}/user*")
    m.put("apart/sitecustomize.py", "import site; site.addsitedir('/apart')")
    assert m.doctor()["verdict"] == verdict.replace("not-ready", "unknown")


@pytest.mark.parametrize(
    ("opened", "verdict"), [("libnet.so", "unknown"), ("libnet.so.0", "not-ready")]
)
def test_a_copy_that_python_opens_first_may_serve_for_a_cut_library(m, opened, verdict):
    library = so("libnet.so.0", ["libcudart.so.12"])
    files = {
        "__init__.py": f'import ctypes\nctypes.CDLL(HERE + "/{opened}")\nfrom . import _C\n',
        f"_C{TAG}": so("_C", ["libnet.so.0", "libcudart.so.12"], runpath="$ORIGIN"),
        "libnet.so": library,
        "libnet.so.0": library,
    }
    m.wheel("app", "1.0", "app", files)
    cut(m, "app/libnet.so.0")
    assert m.doctor()["verdict"] == verdict


def test_another_majors_wheel_with_the_same_library_name_leaves_a_doubt(m):
    code = 'import os\nos.environ["LIBS"] = find("nvidia-curand-cu12", "libcurand.so.10")\n'
    m.wheel("app", "1.0", "app", modules("_C") | {"__init__.py": code}, ["nvidia-curand-cu12"])
    assert m.doctor()["verdict"] == "not-ready"
    m.wheel("nvidia-curand-cu11", "10.3.0.86", "nvidia/curand/lib", plain("libcurand.so.10"))
    assert m.doctor()["verdict"] == "unknown"


def test_a_framework_that_is_imported_late_still_needs_its_requirements(m):
    files = modules("_core/core") | {"__init__.py": "import cuda.bindings\n"}
    m.wheel("cupy-cuda12x", "14.3.0", "cupy", files, ["cuda-bindings"])
    files = modules("_C") | {"__init__.py": "def on_gpu():\n    import cupy\n"}
    m.wheel("app", "1.0", "app", files, ["cupy-cuda12x"])
    report = m.doctor()
    assert report["verdict"] == "unknown" and "cuda-bindings" in report["findings"][0]["message"]


@pytest.mark.parametrize(("cut_in", "verdict"), [("cu13", "ready"), ("cu12", "not-ready")])
def test_a_cut_module_matters_only_in_the_build_for_the_bindings(m, cut_in, verdict):
    m.wheel("cuda-bindings", "12.9.1", "cuda/bindings", modules("driver") | {"__init__.py": ""})
    files = {f"cu{major}/_rt{TAG}": so("_rt") for major in (12, 13)} | {"__init__.py": ""}
    m.wheel("cuda-core", "1.0", "cuda/core", files, ["cuda-bindings"])
    cut(m, f"cuda/core/{cut_in}/_rt{TAG}")
    report = m.doctor()
    assert report["verdict"] == verdict and "truncated-library" in codes(report)


@pytest.mark.parametrize(
    ("wheel", "version", "major"),
    [("nvidia-cuda-nvrtc-cu12", "12.9.86", 12), ("nvidia-cuda-nvrtc", "13.0.88", 13)],
)
def test_lost_bindings_come_back_for_the_cuda_of_the_other_wheels(m, wheel, version, major):
    m.wheel(wheel, version, "nvidia/nvrtc/lib", {})
    files = modules("_C") | {"__init__.py": "import cuda.bindings\n"}
    m.wheel("app", "1.0", "app", files, ["cuda-bindings>=12,<14"])
    assert f"=={major}.*" in m.doctor()["findings"][0]["fix"]


def test_a_file_that_a_frameworks_gpu_dependency_has_lost_is_a_warning(m):
    files = modules("driver", "runtime") | {"__init__.py": ""}
    m.wheel("cuda-bindings", "12.9.1", "cuda/bindings", files)
    files = {"lib/libtorch_cuda.so": so("libtorch_cuda.so", ["libcudart.so.12"])}
    m.wheel("torch", "2.10.0", "torch", files | {"__init__.py": ""}, ["cuda-bindings"])
    m.remove(f"{SP}/cuda/bindings/runtime{TAG}")
    report = m.doctor()
    assert report["verdict"] == "ready" and "wheel-files-missing" in codes(report)


def test_a_cut_twin_is_not_taken_for_a_lack_of_cuda(m):
    gomp = "libgomp-0a1b2c3d.so.1"
    m.wheel("nvidia-cufft-cu12", "11.3.3.83", "nvidia/cufft/lib", plain("libcufft.so.11"))
    m.wheel("plain", "1.0", "plain.libs", plain(gomp))
    needs, libs = [gomp, "libcufft.so.11"], "$ORIGIN/../app.libs"
    files = {
        f"app/ops{TAG}": so("ops", needs, rpath=f"{libs}:$ORIGIN/../nvidia/cufft/lib"),
        "app/libextra.so": so("libextra.so", needs, rpath=libs),
        f"app.libs/{gomp}": so(gomp),
    }
    m.wheel("app", "1.0", ".", files, ["nvidia-cufft-cu12"])
    assert m.doctor()["verdict"] == "ready"
    cut(m, f"app.libs/{gomp}")
    report = m.doctor()
    assert report["verdict"] == "unknown" and set(codes(report)) == {"truncated-library"}


@pytest.mark.parametrize(
    ("name", "folder"), [("libcufft.so.11", "cufft"), ("libcublas.so.13", "cu13")]
)
def test_the_printed_fix_also_leads_to_the_wheels_that_it_installs(m, name, folder):
    m.wheel("app", "1.0", "app", {f"_C{TAG}": so("_C", [name])})
    m.env["LD_LIBRARY_PATH"] = "/usr/local/nvidia/lib"
    install, export = m.doctor()["findings"][0]["fix"].split(" && ")
    assert " install " in install
    path = subprocess.check_output(["sh", "-c", f"{export}; echo $LD_LIBRARY_PATH"], env={})
    assert path.decode().strip() == f"/{SP}/nvidia/{folder}/lib"


def test_it_does_not_if_a_run_path_leads_there(m):
    library = so("_C", ["libcufft.so.11"], runpath="$ORIGIN/../nvidia/cufft/lib")
    m.wheel("app", "1.0", "app", {f"_C{TAG}": library})
    assert "export" not in m.doctor()["findings"][0]["fix"]


def test_a_file_of_conda_is_restored_by_conda(m):
    real = "targets/x86_64-linux/lib/libcufft.so.11.4"
    m.put(f"venv/{real}")
    m.link("venv/lib/libcufft.so.11", f"../{real}")
    m.put("venv/conda-meta/libcufft-11.4-h1_0.json", f'{{"files": ["{real}"]}}')
    m.extension("app/_C.so", "libcufft.so.11", runpath="/venv/lib")
    fix = m.doctor()["findings"][0]["fix"]
    assert shlex.split(fix)[1:] == [
        "install",
        "--force-reinstall",
        "-p",
        "/venv",
        "libcufft=11.4=h1_0",
    ]


def test_a_name_that_serves_two_majors_gets_the_one_that_conda_has_chosen(m):
    m.put("venv/conda-meta/cuda-version-12.9-h4f385c5_3.json", "{}")
    m.extension("app/_C.so", "libcurand.so.10")
    assert "nvidia-curand-cu12" in m.doctor()["findings"][0]["fix"]


@pytest.mark.parametrize(("lost", "verdict"), [("cu12", "not-ready"), ("cu13", "ready")])
def test_the_modules_for_another_major_than_the_bindings_are_spare(m, lost, verdict):
    m.wheel("cuda-bindings", "12.9.0", "cuda/bindings", {"__init__.py": b""})
    files = modules("cu12/device", "cu13/device", "_C") | {"__init__.py": b""}
    m.wheel("core", "1.0", "core", files, ["cuda-bindings"])
    m.remove(f"{SP}/core/{lost}/device{TAG}")
    assert m.doctor()["verdict"] == verdict


def test_a_requirement_of_plain_python_is_not_offered_for_a_system_library(m):
    library = so("_C", ["libcudart.so.12", "libusb-1.0.so.0"])
    m.wheel("app", "1.0", "app", {f"_C{TAG}": library}, ["flask"])
    assert "flask" not in m.doctor()["findings"][0]["fix"]


@pytest.mark.parametrize(("links", "verdict"), [("", "not-ready"), ("libcore.so.4", "ready")])
def test_a_link_that_the_wheel_makes_when_python_first_starts(m, links, verdict):
    core = so("libcore.so.4", ["libcudart.so.12"], soname="libcore.so.4")
    files = {
        f"_C{TAG}": so("_C", ["libcore.so.4", "libcudart.so.12"], rpath="$ORIGIN"),
        "libcore.so.4.6.0": core,
    }
    m.wheel("app", "1.0", "app", files)
    m.put(f"{SP}/app-1.0.dist-info/symlinks.txt", f"app/{links},libcore.so.4.6.0,0\n")
    assert m.doctor()["verdict"] == verdict


def test_the_printed_fix_for_a_framework_leads_to_its_wheels_too(m):
    library = so("_ext", ["libcudart.so.12"], opens=["libcublas.so.12"])
    m.wheel("ctranslate2", "4.9.4", "ctranslate2", {f"_ext{TAG}": library})
    assert f"LD_LIBRARY_PATH=/{SP}/nvidia/cublas/lib" in m.doctor()["findings"][0]["fix"]


def test_a_library_from_another_wheel_does_not_stand_in_for_a_requirement(m):
    m.wheel("libpool-cu12", "1.0", "libpool", {"libpool.so": so("libpool.so", ["libcudart.so.12"])})
    files = {f"_C{TAG}": so("_C", ["libpool.so"], rpath="$ORIGIN/../libpool")}
    m.wheel("app", "1.0", "app", files, ["libpool-cu12", "pool-cu12"])
    report = m.doctor()
    assert report["verdict"] == "unknown" and codes(report) == ["requirement-unmet"]


def test_an_empty_library_that_an_optional_part_names(m):
    m.wheel("nvidia-cufft-cu12", "11.3.3.83", "nvidia/cufft/lib", plain("libcufft.so.11"))
    extra = {
        "libextra.so": so("libextra.so", ["libcufft.so.11"], rpath="$ORIGIN/../nvidia/cufft/lib")
    }
    m.wheel("app", "1.0", "app", modules("_C") | extra)
    assert m.doctor()["verdict"] == "ready"
    m.put(f"{SP}/nvidia/cufft/lib/libcufft.so.11")
    assert m.doctor()["verdict"] == "unknown"


def conda_package(m, name, files, depends=("cuda-cudart >=12",)):
    for path, data in files.items():
        m.link(f"venv/{path}", data) if isinstance(data, str) else m.put(f"venv/{path}", data)
    record = {"depends": list(depends), "files": list(files)}
    m.put(f"venv/conda-meta/{name}-1.0-h0_0.json", json.dumps(record))


def simulator(m):
    inside = SP.removeprefix("venv/") + "/sim"
    core = so("_core", ["libcudart.so.12", "libcufft.so.11"], rpath="/venv/lib")
    files = {f"{inside}/_core{TAG}": core, f"{inside}/_md{TAG}": so("_md")}
    conda_package(m, "sim", files | {f"{inside}/__init__.py": b"from sim import _core"})
    files = {"lib/libcufft.so.11.4": so("libcufft.so.11"), "lib/libcufft.so.11": "libcufft.so.11.4"}
    conda_package(m, "libcufft", files | {"lib/libcufftw.so.11": so("libcufftw.so.11")})


@pytest.mark.parametrize(
    ("lost", "owner", "verdict"),
    [
        (f"{SP}/sim/_md{TAG}", "sim", "not-ready"),
        ("venv/lib/libcufft.so.11.4", "libcufft", "not-ready"),
        ("venv/lib/libcufftw.so.11", "libcufft", "ready"),
    ],
)
def test_condas_record_shows_a_file_that_is_gone(m, lost, owner, verdict):
    simulator(m)
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])
    m.remove(lost)
    report = m.doctor()
    assert (report["verdict"], codes(report)) == (verdict, ["wheel-files-missing"])
    assert report["findings"][0]["fix"].endswith(f"--force-reinstall -p /venv '{owner}=1.0=h0_0'")


def test_a_lost_module_of_a_conda_dependency_is_only_a_warning(m):
    simulator(m)
    conda_package(m, "app", {}, ["sim 1.*"])
    m.remove(f"{SP}/sim/_md{TAG}")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", ["wheel-files-missing"])


def test_files_that_pip_has_replaced_are_not_lost(m):
    inside = SP.removeprefix("venv/")
    conda_package(
        m, "sim", {f"{inside}/old/_C{TAG}": b"", f"{inside}/old-1.dist-info/METADATA": b""}
    )
    m.remove(f"{SP}/old*")
    m.wheel("sim", "2.0", "sim", modules("_C"))
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


@pytest.mark.parametrize("left", [None, 0, 200])
def test_the_only_gpu_library_of_a_conda_package(m, left):
    m.put(f"{SP}/app.py")
    library = so("libboost.so", ["libcudart.so.12"])
    conda_package(m, "libboost", {"lib/libboost.so": library})
    assert m.doctor()["verdict"] == "ready"
    m.remove("venv/lib/libboost.so") if left is None else m.put(
        "venv/lib/libboost.so", library[:left]
    )
    report = m.doctor()
    assert report["verdict"] == "not-ready" and "libboost.so" in report["findings"][0]["message"]


@pytest.mark.parametrize(("guard", "verdict"), [("try:", "not-ready"), ("if x:", "unknown")])
def test_no_try_catches_the_crash_of_a_cut_module(m, guard, verdict):
    m.wheel("fast", "1.0", "fast", {"__init__.py": "", f"_x{TAG}": so("_x")})
    source = f"{guard}\n  import fast._x\n"
    m.wheel("app", "1.0", "app", modules("_C") | {"__init__.py": source}, ["fast"])
    cut(m, f"fast/_x{TAG}")
    assert m.doctor()["verdict"] == verdict


ALL_OR_NOTHING = [
    "from nvidia import cublas, cufft\nCDLL('libcublas.so.12'), CDLL('libcufft.so.11')",
    "import nvidia.cublas.lib\nimport nvidia.cufft.lib\nCDLL('libcublas.so.12', 'libcufft.so.11')",
    "import nvidia\nlibs = ['libcublas.so.12', 'libcufft.so.11']\nfor lib in libs:\n"
    "  if not lib.is_file():\n    return\nCDLL(lib)",
]


@pytest.mark.parametrize("source", ALL_OR_NOTHING)
def test_python_may_load_all_of_its_wheels_or_none(m, source):
    library = so("libapp.so", ["libcublas.so.12", "libcufft.so.11"])
    m.wheel("app", "1.0", "app", {"__init__.py": source, "libapp.so": library})
    m.wheel("nvidia-cublas-cu12", "12.9.1.4", "nvidia/cublas/lib", plain("libcublas.so.12"))
    m.wheel("nvidia-cufft-cu12", "11.4.1.4", "nvidia/cufft/lib", plain("libcufft.so.11"))
    assert m.doctor()["verdict"] == "ready"
    m.remove(f"{SP}/nvidia/cufft", f"{SP}/nvidia_cufft*")
    assert "libcufft.so.11" in m.doctor()["findings"][0]["message"]
    assert codes(m.doctor()) == ["missing-library"]
    m.folder(SYS, plain("libcufft.so.11"))
    assert codes(m.doctor()) == ["not-on-search-path"]


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ('CDLL(f"libengine.{ending}")', "not-ready"),
        ('load_lib("app", "engine")', "unknown"),
        ('glob("libengine.so*")', "unknown"),
        ("", "ready"),
    ],
)
def test_a_library_whose_name_python_puts_together(m, source, verdict):
    files = {"__init__.py": source, "lib/libengine.so": so("libengine.so")}
    m.wheel("app", "1.0", "app", modules("_C") | files)
    m.remove(f"{SP}/app/lib/libengine.so")
    assert m.doctor()["verdict"] == verdict


@pytest.mark.parametrize(
    ("path", "string", "verdict"),
    [
        ("plugins/libx.so", "", "unknown"),
        ("libsim-fast.so", "libsim-%s.so", "unknown"),
        ("libsim-fast.so", "", "ready"),
    ],
)
def test_a_cut_library_matters_if_something_may_come_upon_it(m, path, string, verdict):
    module = so("_C", ["libcudart.so.12"], imports=["dlopen"], strings=[string])
    m.wheel("app", "1.0", "app", {f"_C{TAG}": module, path: so("libx.so")})
    cut(m, f"app/{path}")
    assert (m.doctor()["verdict"], codes(m.doctor())) == (verdict, ["truncated-library"])


@pytest.mark.parametrize(("opens", "verdict"), [(["libnvjpeg2k.so.0"], "unknown"), ([], "ready")])
def test_a_cut_library_of_nvidias_that_only_a_plugin_names(m, opens, verdict):
    m.wheel("nvidia-nvjpeg2k-cu12", "0.9.0", "nvidia/nvjpeg2k/lib", plain("libnvjpeg2k.so.0"))
    files = modules("_C") | {"more/libcodec.so": so("libcodec.so", opens=opens)}
    m.wheel("app", "1.0", "app", files, ["nvidia-nvjpeg2k-cu12"])
    cut(m, "nvidia/nvjpeg2k/lib/libnvjpeg2k.so.0")
    assert m.doctor()["verdict"] == verdict


@pytest.mark.parametrize(("lost", "verdict"), [("avx", "ready"), ("cuda", "not-ready")])
def test_of_a_main_library_only_the_build_for_cuda_is_needed(m, lost, verdict):
    files = {
        "avx/libapp.so": so("libapp.so"),
        "cuda/libapp.so": so("libapp.so", ["libcudart.so.12"]),
    }
    m.wheel("app", "1.0", "app", files)
    m.remove(f"{SP}/app/{lost}/libapp.so")
    assert m.doctor()["verdict"] == verdict


def test_a_linkers_script_is_no_library(m):
    m.wheel("app", "1.0", "app", modules("_C") | {"libapp.so": "INPUT(-lapp_core)"})
    m.remove(f"{SP}/app/libapp.so")
    assert m.doctor()["verdict"] == "ready"


def test_a_way_to_the_gpu_that_only_an_extra_brings(m):
    extras = [f'cupy-cuda{major}x; extra == "cuda{major}x"' for major in (11, 12, 13)]
    m.wheel("words", "3.8", "words", {"__init__.py": "try:\n  import cupy\n"}, extras)
    m.driver("550.54.14")
    (finding,) = m.doctor()["findings"]
    assert finding["severity"] == "error" and finding["fix"].endswith("'words[cuda12x]==3.8'")
    m.wheel("app", "1.0", "app", modules("_C"))
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("ready", [])


def test_a_linked_library_that_only_an_extra_brings(m):
    module = so("_C", ["libcudart.so.12", "librmm.so", "librapids_logger.so"])
    m.wheel("app", "1.0", "app", {f"_C{TAG}": module}, ['rmm-cu12; extra == "more"'])
    (finding,) = m.doctor()["findings"]
    assert finding["fix"].endswith("install rmm-cu12")


def test_a_run_path_to_one_wheel_does_not_lead_to_another(m):
    library = so("_C", ["libcufft.so.11"], runpath="$ORIGIN/../nvidia/nccl/lib")
    m.wheel("app", "1.0", "app", {f"_C{TAG}": library})
    assert f"LD_LIBRARY_PATH=/{SP}/nvidia/cufft/lib" in m.doctor()["findings"][0]["fix"]


def test_a_gpu_framework_that_is_required_and_never_imported(m):
    m.wheel("talk-cuda", "1.0", "talk", modules("_C"), ["onnxruntime-gpu"])
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["requirement-unmet"])


@pytest.mark.parametrize(("name", "verdict"), [("used", "unknown"), ("idle", "ready")])
def test_a_cut_module_that_a_distant_dependency_would_import(m, name, verdict):
    m.wheel("bind", "1.0", "bind", modules("used", "idle") | {"__init__.py": b""})
    m.wheel("core", "1.0", "core", modules("k") | {"__init__.py": b"import bind.used"}, ["bind"])
    m.wheel("glue", "1.0", "glue", {"__init__.py": b""}, ["core"])
    m.wheel("app", "1.0", "app", modules("_C") | {"__init__.py": b""}, ["glue"])
    cut(m, f"bind/{name}{TAG}")
    assert m.doctor()["verdict"] == verdict


def test_a_package_that_is_named_after_the_library_that_it_opens(m):
    files = modules("_C") | {"__init__.py": b"ctypes.CDLL('libnccl.so.2')"}
    m.wheel("nccl4all", "1.0", "nccl4all", files)
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("not-ready", ["missing-library"])


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("try:\n  import tensorrt_libs\nexcept ImportError:\n  pass", []),
        ("", ["not-on-search-path"]),
    ],
)
def test_a_wheel_of_libraries_that_loads_them_when_it_is_imported(m, source, found):
    files = {"__init__.py": "for one in glob('*.so*'): ctypes.CDLL(one)"}
    m.wheel("tensorrt-cu12-libs", "10.7.0", "tensorrt_libs", files | plain("libnvinfer.so.10"))
    module = so("tensorrt.so", ["libnvinfer.so.10"], rpath="$ORIGIN")
    files = {"__init__.py": f"{source}\nfrom .tensorrt import *", "tensorrt.so": module}
    m.wheel("tensorrt-cu12-bindings", "10.7.0", "tensorrt_bindings", files)
    assert codes(m.doctor()) == found


def test_a_cpu_twin_over_a_build_that_a_gpu_package_requires(m):
    init = {"__init__.py": b"from . import core"}
    m.wheel("base-cu126", "1.0", "base", modules("core") | init)
    m.wheel("conv-cu126", "1.0", "conv", modules("core") | init, ["base-cu126"])
    m.wheel("base", "1.0", "base", {f"core{TAG}": so("core")} | init)
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("not-ready", ["wheel-file-conflict"])


def test_an_import_of_a_wheel_that_is_only_links_into_a_cache_that_is_gone(m):
    m.wheel("ops", "1.0", "ops", modules("_C") | {"__init__.py": b"from . import _C"})
    for name in ("ops/__init__.py", f"ops/_C{TAG}", "ops-1.0.dist-info/METADATA"):
        m.link(f"{SP}/{name}", "/cache/gone")
    m.options = ["--import", "ops"]
    report = m.doctor()
    assert report["verdict"] == "not-ready" and "leads nowhere" in str(report["findings"][0])


def test_a_library_that_a_module_with_no_tag_links(m):
    files = {"__init__.py": b"", "_fast.so": so("_fast.so", ["libcudart.so.12"])}
    files |= {"_embed.so": so("_embed.so", ["libcudart.so.12", "libpeer.so"], rpath="$ORIGIN")}
    m.wheel("kit", "1.0", "kit", files | plain("libpeer.so"))
    assert m.doctor()["verdict"] == "ready"
    m.remove(f"{SP}/kit/libpeer.so")
    assert m.doctor()["verdict"] == "not-ready"


def test_a_cut_library_that_a_plugin_of_its_user_opens(m):
    m.wheel("tiff-cu12", "1.0", "tiff", plain("libtiffer.so.0"))
    files = modules("_C") | {"ext/libtiff_ext.so": so("libtiff_ext.so", opens=["libtiffer.so.0"])}
    m.wheel("codec", "1.0", "codec", files, ["tiff-cu12"])
    cut(m, "tiff/libtiffer.so.0")
    assert m.doctor()["verdict"] == "unknown"


def add_jax(m):
    files = {"xla_cuda_plugin.so": so("xla_cuda_plugin.so", ["libcudart.so.12"])}
    files["__init__.py"] = 'def _load_nvidia_libraries(): import_module(f"nvidia.{name}")'
    m.wheel("jax-cuda12-pjrt", "0.10.2", "jax_plugins/xla_cuda12", files)
    m.wheel("jax-cuda12-plugin", "0.10.2", "jax_cuda12_plugin", {"__init__.py": ""})
    m.options = ["--ignore", "libdevice-missing", "--ignore", "ptxas-unusable"]


def test_half_of_jaxs_plugin(m):
    add_jax(m)
    assert m.doctor()["verdict"] == "ready"
    m.remove(f"{SP}/jax_cuda12_plugin*")
    assert (m.doctor()["verdict"], codes(m.doctor())) == ("unknown", ["framework-parts-mismatch"])


def test_jax_does_not_load_a_wheel_that_its_import_cannot_see(m):
    add_jax(m)
    m.remove(f"{SYS}/libcudart.so.12")
    files = plain("libcudart.so.12")
    m.wheel("nvidia-cuda-runtime-cu12", "12.9.79", "nvidia/cuda_runtime/lib", files, site="apart")
    m.env["PYTHONPATH"] = "/apart"
    assert m.doctor()["verdict"] == "ready"
    m.put(f"{SP}/nvidia/__init__.py")
    assert codes(m.doctor()) == ["not-on-search-path"]
