"""What `curig fix` does before consent, what it proves, and what it leaves for later."""

import os
import signal

import pytest

from support.archives import sha256, wheel
from support.elf import program, so
from support.host import handles_signals
from support.machine import cublas
from support.miniature import MACHINE, Miniature, beside, library, package, packed, speech
from support.nvidia import CPUS, HERE
from support.programs import TOOLS
from support.user import read_until, snapshot

OLD_DRIVER = ("--driver", "535.104.05", "--gpu", "sm_90")
MAPPED_CUBLAS = "print([l.split()[-1] for l in open('/proc/self/maps') if 'libcublas.' in l][0])"


@pytest.fixture
def env(host, index):
    made = Miniature(host, index, installer="pip")
    index.add(*speech("1.0"))
    made.uv("install", "speech")
    return made


def cublas_of(env, **variables):
    script = f"import speech; {MAPPED_CUBLAS}"
    return env.host.execute(env.python, "-c", script, **variables).stdout.strip()


def add_large_cublas(index):
    files = cublas(symbols=("gemm", "more")) | {"padding": os.urandom(3 << 20)}
    index.add(*packed(*library("nvidia-cublas-cu12", "12.9.1.4", "cublas", files)))


def whole_downloads(site):
    return [get.path for get in site.gets(".whl") if not get.headers["Range"]]


def test_fixed_is_said_once_the_import_works(env):
    said = env.host.run("fix", "--yes", "--no-driver", LD_LIBRARY_PATH="").stdout
    assert "Fixed: doctor finds no error, and `import speech` works" in said
    assert env.works("speech", LD_LIBRARY_PATH="")


@pytest.mark.parametrize(
    ("line", "code", "result"),
    [("import absent", 1, "fails"), ("ctypes.CDLL('libcuda.so.1')", 0, "needs-driver")],
)
def test_an_import_that_does_not_work_is_not_called_fixed(env, line, code, result):
    with (env.site / "speech/__init__.py").open("a") as source:
        source.write(f"{line}\n")
    report = env.fix("--yes", code=code, LD_LIBRARY_PATH="")
    assert [(one["what"], one["result"]) for one in report["proofs"]] == [("import speech", result)]
    env.fix("--undo")
    said = env.host.run("fix", "--yes", *MACHINE, code=code, LD_LIBRARY_PATH="").stdout
    assert "Fixed" not in said and "`import speech`" in said


def test_a_fix_that_breaks_an_import_is_taken_back(env, index):
    name, version, files, needs = package("picky", "1.0", [], opens=[], needs=["libcuda.so.1"])
    files["picky/__init__.py"] += (
        b"import importlib.util\nassert not importlib.util.find_spec('nvidia')\n"
    )
    index.add(*packed(name, version, files, needs))
    env.uv("install", "picky")
    before = env.state
    assert "`import picky` fails" in env.host.run("fix", "--yes", *MACHINE, code=1).stderr
    assert env.state == before


def test_nothing_large_is_downloaded_unasked(env, index, site):
    add_large_cublas(index)
    site.requests.clear()
    report = env.fix("--dry-run", code=1)
    assert report["steps"] == [
        {"action": "download", "what": "nvidia-cublas-cu12 12.9.1.4", "detail": "3.2 MB"}
    ]
    assert whole_downloads(site) == []
    assert env.fix("--dry-run", CURIG_FETCH=1)["steps"][0]["action"] == "install"


def test_on_a_terminal_the_download_has_a_question_of_its_own(env, index, site):
    add_large_cublas(index)
    site.requests.clear()
    process, terminal = env.host.on_a_terminal("fix", *MACHINE)
    assert "Download them (3.2 MB, and 6.3 MB on disk)" in read_until(terminal, "[y/N]")
    assert whole_downloads(site) == []
    os.write(terminal, b"y\n")
    read_until(terminal, "Make these changes?")
    os.write(terminal, b"y\n")
    assert process.wait(60) == 0 and env.works("speech")


@handles_signals
def test_ctrl_c_at_the_question_leaves_nothing(env):
    before = env.state
    process, terminal = env.host.on_a_terminal("fix", *MACHINE)
    read_until(terminal, "[y/N]")
    os.write(terminal, b"\x03")
    assert process.wait(60) == -signal.SIGINT
    assert env.state == before and not os.listdir(env.host.store / "v1/tmp")


def test_it_plans_again_if_pip_ran_meanwhile(host, index):
    env = Miniature(host, index, "torch")
    index.add(*packed("server", "1.0", {"server.py": b""}, ["torch==2.14.0"]))
    process, terminal = host.on_a_terminal("fix", *OLD_DRIVER)
    read_until(terminal, "[y/N]")
    env.uv("install", "server")
    os.write(terminal, b"y\nn\n")
    read_until(terminal, "plans again")
    assert process.wait(60) == 1 and env.versions["torch"] == "2.14.0" and not env.complaints()


def test_nothing_in_the_working_folder_is_run(host, index):
    env = Miniature(host, index, "torch", installer="pip")
    for name in ("pip.py", "runpy.py", "sitecustomize.py"):
        host.put(f"project/{name}", f"open({str(host.top / 'ran')!r}, 'w')\n")
    assert env.fix("--dry-run", machine=OLD_DRIVER, PYTHONPATH=".", CURIG_INDEX="pip")["steps"]
    assert not (host.top / "ran").exists()


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_an_outage_changes_no_plan(host, index, site, installer):
    env = Miniature(host, index, "torch", installer=installer)
    before, path = env.state, site.path("torch-2.10.0")
    site.answer = lambda it: it.reply(503) if it.where == path else it.send_file()
    said = host.run("fix", "--yes", *OLD_DRIVER, code=3, PIP_RETRIES=0, UV_HTTP_RETRIES=0).stderr
    assert "503" in said and env.state == before


@pytest.mark.parametrize("variable", ["PIP_CONSTRAINT", "UV_CONSTRAINT"])
@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_the_installers_constraints_hold(host, index, installer, variable):
    env = Miniature(host, index, "ctranslate2", installer=installer)
    env.fix("--yes", **{variable: host.put("limits.txt", "nvidia-cublas-cu12<12.8\n")})
    assert env.versions["nvidia-cublas-cu12"] == "12.4.5.8"


def vision(author):
    options = {"rpath": f"$ORIGIN:{beside('cublas')}"}
    row = package(
        "vision", "1.0", ["nvidia-cublas-cu12"], ["libcublas.so.12", "libk.so"], **options
    )
    row[2]["vision/author.txt"], row[2]["vision/libk.so"] = author, so("libk.so")
    return packed(*row)


@pytest.mark.parametrize("source", ["file", "file that is gone", "another index"])
def test_a_private_wheel_is_never_replaced_by_its_namesake(host, index, source):
    env = Miniature(host, index)
    _, name, data = vision(b"us")
    private = host.put(f"private/{name}", data)
    env.uv(
        "install", *(["vision", "-f", private.parent] if source == "another index" else [private])
    )
    if source == "file that is gone":
        private.unlink()
    index.add(*vision(b"stranger"))
    os.truncate(env.site / "vision/libk.so", 3000)
    env.fix("--yes", code=int(source != "file"))
    assert (env.site / "vision/author.txt").read_text() == "us"
    assert env.works("vision") == (source == "file")


def test_an_edit_in_a_package_that_is_installed_again_is_saved(host, index):
    env = Miniature(host, index)
    index.add(*vision(b"us"))
    env.uv("install", "vision")
    (env.site / "vision/author.txt").write_text("me")
    os.truncate(env.site / "vision/libk.so", 3000)
    assert "save" in [step["action"] for step in env.fix("--yes")["steps"]]
    assert (env.site.parent / "site-packages.saved/vision/author.txt").read_text() == "me"


@pytest.fixture
def on_toolkit(env):
    """The hook loads an old cuBLAS from outside the environment."""
    env.host.folder("toolkit/lib64", cublas(), "12.4.5.8")
    env.fix("--yes", CUDA_HOME=env.host.top / "toolkit")
    assert "/toolkit/" in cublas_of(env)
    return env


@pytest.mark.parametrize(("version", "folder"), [("1.1", "/toolkit/"), ("2.0", "/nvidia/")])
def test_an_upgrade_gets_the_hooks_library_only_if_it_cannot_do_without(
    on_toolkit, index, version, folder
):
    index.add(*speech(version))
    on_toolkit.pip("install", "-U", "speech")
    assert folder in cublas_of(on_toolkit)
    assert on_toolkit.host.json("doctor", *MACHINE)["verdict"] == "ready"


def test_a_hook_of_version_1_that_breaks_an_upgrade_is_dropped(on_toolkit, index):
    index.add(*speech("2.0"))
    on_toolkit.pip("install", "-U", "speech")
    listing = on_toolkit.site / "_curig_hook.txt"
    rows = ["\t".join(row.split("\t")[:3]) for row in listing.read_text().splitlines()[1:]]
    listing.write_text("\n".join(["curig-hook 1", *rows, ""]))
    assert {step["action"] for step in on_toolkit.fix("--yes")["steps"]} == {"drop"}
    assert "/nvidia/" in cublas_of(on_toolkit)


def test_the_hook_yields_to_a_folder_that_the_user_names_later(env):
    env.fix("--yes")
    path = f"{env.host.folder('mine', cublas())}:{env.host.env['LD_LIBRARY_PATH']}"
    assert "/mine/" in cublas_of(env, LD_LIBRARY_PATH=path)
    rows = env.host.json("doctor", *MACHINE, LD_LIBRARY_PATH=path)["libraries"]
    assert all("/mine/" in row["path"] for row in rows if "cublas" in row["name"])


def test_the_hooks_variables_yield_to_the_users_and_move(env):
    env.fix("--yes")
    with (env.site / "_curig_hook.txt").open("a") as listing:
        listing.write("speech\tset\tTOOL=${ENV}/tool\t\t\n")
    moved = env.top.rename(env.host.top / "moved")
    show = [moved / "bin/python", "-c", "import speech, os; print(os.environ['TOOL'])"]
    assert env.host.execute(*show).stdout == f"{moved}/tool\n"
    assert env.host.execute(*show, TOOL="mine").stdout == "mine\n"


def test_the_hook_serves_a_namespace_package(host, index):
    env = Miniature(host, index)
    source = b"import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/_C.so')\n"
    files = {"space/api.py": source, "space/_C.so": so("_C.so", ["libcublas.so.12"])}
    index.add(*packed("space", "1.0", files, []))
    env.uv("install", "space")
    assert [one["what"] for one in env.fix("--yes")["proofs"]] == ["import space.api"]
    assert env.works("space.api")


def test_a_cut_file_is_restored_also_if_it_turns_out_to_name_no_cuda(host, index):
    env = Miniature(host, index)
    source = b"import ctypes\nctypes.CDLL(__path__[0] + '/_C.so')\n"
    index.add(
        *packed("cuda-tile", "1.0", {"tile/__init__.py": source, "tile/_C.so": so("_C.so")}, [])
    )
    env.uv("install", "cuda-tile")
    (env.site / "tile/_C.so").unlink()
    (env.site / "tile/_C.so").write_bytes(so("_C.so")[:200])
    env.fix("--yes")
    assert env.works("tile")


def test_the_hook_serves_a_wheel_of_plugins_when_its_host_is_imported(host, index):
    env = Miniature(host, index)
    source = b"import ctypes\nctypes.CDLL(__path__[0] + '/../Sim.libs/libgpu.so')\n"
    plugin = {"Sim.libs/libgpu.so": so("libgpu.so", ["libcublas.so.12"])}
    index.add(*packed("sim-cuda-12", "1.0", plugin, []))
    index.add(*packed("sim", "1.0", {"sim/__init__.py": source}, ["sim-cuda-12"]))
    env.uv("install", "sim")
    env.fix("--yes")
    assert env.works("sim")


@pytest.mark.parametrize("requires", [["nvidia-cublas-cu12"], []])
def test_undo_names_what_was_installed_later_and_needs_the_fix(env, index, requires):
    env.fix("--yes")
    index.add(
        *packed(*package("later", "1", requires, ["libcublas.so.12"], rpath=beside("cublas")))
    )
    env.uv("install", "later")
    assert "later" in env.host.run("fix", "--undo", code=2).stderr and env.works("later")
    assert "later" in env.host.run("fix", "--undo", "--yes", "--quiet").stderr
    assert not env.works("later")


def test_fix_and_undo_work_on_an_images_lower_layer(env):
    before = snapshot(env.top)
    for option in ("--yes", "--undo"):
        done = env.host.run_in_a_layer(env.top, "fix", option, *MACHINE)
        assert done.returncode == 0, done.stderr
        assert env.works("speech") == (option == "--yes")
    assert snapshot(env.top) == before


def test_three_fixes_of_one_program_at_once_all_work(host):
    host.driver()
    host.folder("elsewhere/lib", cublas(), "12.4.5.8")
    host.libs("elsewhere/lib")
    app = host.put("app", program(["libcublas.so.12"]))
    runs = [host.start("fix", app, "--yes", *MACHINE) for _ in range(3)]
    said = [run.communicate(timeout=60)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert sum("Fixed" in text and "loading app works" in text for text in said) == 1


def test_undo_names_the_upgrade_that_is_in_its_way(env):
    env.fix("--yes")
    env.pip("install", "nvidia-cublas-cu12==12.4.5.8")
    said = env.host.run("fix", "--undo", code=2).stderr
    assert "nvidia-cublas-cu12 12.4.5.8 was installed after the fix" in said
    env.pip("uninstall", "-y", "nvidia-cublas-cu12")
    assert env.fix("--undo")["state"] == "undone"


def test_a_pin_under_an_extra_yields_to_what_a_package_always_requires(host, index):
    env = Miniature(host, index)
    requires = ["nvidia-cublas-cu12>=12.4", "nvidia-cublas-cu12==12.4.5.8; extra == 'old'"]
    index.add(*packed(*package("find", "1", requires, ["libcublas.so.12"], rpath=beside("cublas"))))
    env.uv("install", "--no-deps", "find")
    env.fix("--yes")
    assert env.versions["nvidia-cublas-cu12"] == "12.8.4.1"


def test_pip_fetches_the_one_that_is_meant_of_two_files_for_one_platform(env, index):
    tag = f"manylinux2014_{CPUS[HERE]}"
    both = [
        wheel("nvidia-twin", "1", {"t": t.encode()}, t)
        for t in (tag, f"{tag}.manylinux_2_17_{CPUS[HERE]}")
    ]
    for name, data in both:
        index.add("nvidia-twin", name, data)
    for name, data in both:
        entry = f'name = "{name}", hashes.sha256 = "{sha256(data)}"'
        lock = f'[[packages]]\nname = "nvidia-twin"\nwheels = [{{ {entry} }}]'
        options = {"CURIG_INDEX": "pip", "PATH": f"{TOOLS}:/usr/bin:/bin"}
        (got,) = env.host.json("wheels", env.host.put("pylock.toml", lock), **options)["wheels"]
        assert got["file"] == name
