"""The help, the guides and the project's own files, held against the product."""

import fnmatch
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from support.archives import sha256, wheel
from support.elf import program
from support.guides import page, shape, steps
from support.host import Host
from support.machine import cublas, cudnn, nvjitlink, nvrtc
from support.miniature import Miniature, beside, library, package, packed
from support.nvidia import Index
from support.programs import from_conda
from support.roots import add_glibc, base_image
from support.user import CURIG, ROOT, User

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# These have the form of a variable's name, and are symbols, macros or the names of encodings.
NOT_VARIABLES = re.compile(
    r"(GLIBC|GLIBCXX|CXXABI)_\d*|.*_LOG(_LEVEL|INFO_DBG)|GGML_ASSERT|OLLAMA_LIBRARY_PATH"
    r"|TYPE_CHECKING|REQUESTED|WCHAR_T|_C_|CONFIG_ARGS"
)


def helps(user: User, *command: str) -> dict[str, str]:
    """The help of this command and of each one inside it."""
    text = user.run(*command, "--help").stdout
    found = {" ".join(command): text}
    for name in re.findall(r"^  ([a-z]+)  ", text, re.M):
        found |= helps(user, *command, name)
    return found


def example_of(text: str) -> list[str]:
    return [line.strip() for line in text.split("\nExample:\n")[1].splitlines()]


def shell(host: Host, line: str) -> subprocess.CompletedProcess[str]:
    command = [*host.wrap(), "bash", "-ec", f"exec 2>&1; {line}"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    return subprocess.run(command, env=host.env, cwd=host.project, text=True, **streams)


def succeeds(host: Host, line: str) -> None:
    """doctor's "Not ready" is an answer, and no failure."""
    result = shell(host, line)
    assert result.returncode == int("Not ready:" in result.stdout), f"{line}\n{result.stdout}"


@pytest.fixture
def reader(host: Host, index: Index) -> Host:
    """Someone with a driver, curig and uv, and an index of packages that load."""
    Miniature(host, index, installer="pip")
    host.link("bin/curig", CURIG)
    host.link("bin/python3", (host.project / ".venv/bin/python").resolve())
    host.put("bin/pip", '#!/bin/sh\nexec python -m pip "$@"\n')
    host.env["PATH"] = f"{host.project}/.venv/bin:{host.env['PATH']}"
    host.env["VIRTUAL_ENV"] = str(host.project / ".venv")
    # In its namespace the reader is root, whose default pin is in /opt.
    host.script += "mount -t tmpfs none /opt\n"
    return host


def test_the_help_groups_the_commands_and_has_the_readmes_example(user: User) -> None:
    text = user.run("--help").stdout
    groups = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.M))
    assert "  doctor  " in groups["Fix a GPU that is not used"]
    assert "  wheels  " in groups["Speed up CI"]
    readme = (ROOT / "README.md").read_text()
    assert [line for line in example_of(text) if line not in readme] == []


def test_the_readmes_line_for_each_job_runs(reader: Host, index: Index) -> None:
    """`.ci/run` has the lines with `make`, and tests/real those that install a release."""
    add_a_days_files(reader, index)
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\n'
    reader.put("project/pyproject.toml", head + 'dependencies = ["learn"]\n')
    reader.execute("uv", "lock")
    lines = [step.command for step in steps((ROOT / "README.md").read_text())]
    lines = [line for line in lines if line.startswith("curig ")]
    assert len(lines) == 6
    for line in lines:
        succeeds(reader, line)


def test_the_reference_has_every_command_and_flag(user: User) -> None:
    sections = dict(re.findall(r"^### curig (.*)\n((?:(?!#).*\n)*)", page("reference"), re.M))
    common = page("reference").split("## Common options")[1].split("\n## ")[0]
    texts = helps(user)
    assert set(sections) == set(texts) - {""} and "cache gc" in sections
    for command, text in texts.items():
        assert max(map(len, text.splitlines())) <= 80, command
        for spelling in re.findall(r"^  ((?:-\w, )?--[a-z-]+)", text, re.M):
            assert re.search(rf"\| `{spelling}[ `]", sections.get(command, "") + common), spelling


def add_a_days_files(reader: Host, index: Index) -> None:
    index.add_release("13.0.2")
    for project, files in (("nvidia-cublas", cublas(13)), ("nvidia-cuda-nvrtc", nvrtc("13.0"))):
        index.add(*packed(*library(project, "13.0.82", "cu13", files)))
    index.add_cudnn("9.19.0.56")
    reader.put(
        "project/app.py", "raise ImportError('libcublas.so.12: cannot open shared object file')"
    )
    reader.put("project/requirements.txt", "learn\n")
    reader.put("project/my_program", program(["libcublas.so.13"]))


def test_each_example_of_the_help_runs(reader: Host, index: Index) -> None:
    """They run in the order of the help, as one user's day."""
    add_a_days_files(reader, index)
    reader.execute("uv", "pip", "install", "solve")
    examples = {command: example_of(text) for command, text in helps(reader).items()}
    main = examples.pop("")
    lines = [line for example in examples.values() for line in example]
    assert set(main) <= set(lines)
    for line in lines:
        succeeds(reader, line)


def variables_in_the_source() -> dict[str, str]:
    name = r"_*[A-Z][A-Z0-9]*(?:_[A-Z0-9]*)+"
    reads = r"(?:env_value|env_flag|getenv|setenv|variable|folders_in|environ\.get)\(|environment\["
    found = {}
    for path in (ROOT / "src").rglob("*"):
        if path.suffix not in (".cc", ".h", ".py") or path.name == "variables.cc":
            continue
        code = path.read_text()
        lists = re.findall(rf'"({name}(?: {name})*)(?:=\w*)?"', code)
        lists += re.findall(rf'(?:{reads})"(\w+)"', code)
        for loop in re.findall(r"for \(const char\* (?:name|variable) : \{(.*?)\}", code, re.S):
            lists += re.findall(r'"([A-Z_]+)"', loop)
        found |= dict.fromkeys(" ".join(lists).split(), str(path.relative_to(ROOT)))
    return {name: path for name, path in found.items() if not NOT_VARIABLES.fullmatch(name)}


def test_each_variable_of_the_source_is_documented(user: User) -> None:
    cells = re.findall(r"^\| (`.*?`) \|", page("environment"), re.M)
    documented = re.findall(r"`(.*?)`", "".join(cells))
    used = variables_in_the_source()
    assert {"CURIG_CACHE", "CUDAHOSTCXX", "HOME", "VK_DRIVER_FILES", "LD_AUDIT"} <= set(used)

    # A pattern such as *CUDA* says what a build depends on, and documents no single variable.
    rows = [one for one in documented if re.fullmatch(r"\w+|\w+_\*\w*|\w+_\w+\*|\*\w+_DIR", one)]

    def is_documented(name: str) -> bool:
        is_a_start = name.endswith("_") and any(each.startswith(name) for each in rows)
        return is_a_start or any(fnmatch.fnmatchcase(name, each) for each in rows)

    missing = {name: path for name, path in used.items() if not is_documented(name)}
    assert missing == {}, "add a row to src/frontends/cli/variables.cc, and make the pages again"
    assert {n for n in documented if re.fullmatch(r"CURIG_\w+", n)} <= set(used)
    man_page = user.run("man").stdout
    assert [name for name in documented if name not in man_page] == []


def follow(host: Host, name: str) -> None:
    """The stand-ins differ from the real packages, so only an output's last line is compared."""
    for step in steps(page(name)):
        if step.shown is None:
            succeeds(host, step.command)
            continue
        result = shell(host, step.command)
        assert shape(result.stdout)[-1:] == shape(step.shown)[-1:], result.stdout


@pytest.mark.parametrize("name", ["files", "safety", "reliability"])
def test_a_guide_about_projects(host: Host, name: str) -> None:
    host.link("bin/curig", CURIG)
    host.env["PATH"] += f":{host.top}/bin"
    follow(host, name)


def add_fleet_files(host: Host, index: Index) -> None:
    """A script, a lock, an unpacked image and a packed one."""
    host.put("project/app.py", "print('hello')\n")
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\n'
    host.put("project/pyproject.toml", head + 'dependencies = ["torch==2.10.0"]\n')
    host.execute("uv", "lock")
    (host.project / "pyproject.toml").unlink()
    root = add_glibc(host.project / "rootfs")
    host.put("project/rootfs/app/server", program())
    site = host.project / "rootfs/opt/venv/lib/python3.11/site-packages"
    host.put("project/rootfs/opt/venv/pyvenv.cfg", "home = /usr/bin\n")
    host.execute("uv", "pip", "install", "--target", site, "torch==2.10.0")
    image = base_image(host.top / "image", root)
    entry = ["--config.entrypoint", "/app/server"]
    host.execute("umoci", "config", "--image", f"{image}:base", *entry)
    host.execute("tar", "-C", image, "-cf", "app.tar", ".")


def test_the_guide_to_fixing_a_gpu(reader: Host, index: Index) -> None:
    needs = ["nvidia-cusparse-cu12", "nvidia-nvjitlink-cu12==12.4.127"]
    torch = package(
        "torch",
        "2.5.1",
        needs,
        ["libcusparse.so.12"],
        "lib/libtorch_cuda.so",
        runpath=beside("cusparse", up="../.."),
    )
    torch[2]["torch/__init__.py"] += b"__version__ = '2.5.1+cu124'\n"
    index.add(*packed(*torch))
    add_fleet_files(reader, index)
    reader.execute("uv", "pip", "install", "torch==2.5.1")
    reader.env["LD_LIBRARY_PATH"] += f":{reader.folder('cuda-12.1', nvjitlink(12, 1))}"
    follow(reader, "fix-gpu")


@pytest.mark.parametrize("name", ["doctor", "repair"])
def test_a_guide_that_makes_an_environment(reader: Host, index: Index, name: str) -> None:
    index.add(*packed(*package("ctranslate2", "4.9.4", [], opens=["libcublas.so.12"])))
    if name == "doctor":
        add_fleet_files(reader, index)
    reader.env["UV_VENV_CLEAR"] = "1"
    follow(reader, name)


def test_the_guide_to_ci(reader: Host, index: Index) -> None:
    add_fleet_files(reader, index)
    head = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\n'
    reader.put("project/pyproject.toml", head + 'dependencies = ["torch==2.10.0"]\n')
    reader.put("project/requirements.txt", "torch==2.10.0\n")
    index.add(*packed(*package("nvidia-nccl-cu13", "2.29.3", [])))
    reader.put("project/curig.toml", 'cuda = "13"\n[packages]\ncublas = "*"\n')
    reader.env["CURIG_REMOTE"] = str(reader.top / "remote")
    reader.script += f"mkdir -p {reader.top}/media; mount --bind {reader.top}/media /media\n"
    succeeds(reader, "curig lock && curig wheels -- uv sync --frozen && rm -r .venv")
    follow(reader, "ci")


def test_the_guide_to_shipping(host: Host, index: Index) -> None:
    """tests/field freezes and bundles real Python programs, as its `console` example does."""
    index.projects.clear()
    for release, major, name in (("13.0", 13, "nvidia-cublas"), ("12.9", 12, "nvidia-cublas-cu12")):
        pins = ["Provides-Extra: cublas", f"Requires-Dist: {name}=={release}; extra == 'cublas'"]
        index.add("cuda-toolkit", *wheel("cuda-toolkit", f"{release}.0", {}, "any", pins))
        index.add(*packed(*library(name, release, "cublas", cublas(major))))
        index.add(
            *packed(*library(f"nvidia-cudnn-cu{major}", "9.1.0", "cudnn", cudnn("9.1.0", major)))
        )
    host.link("bin/curig", CURIG)
    host.env["PATH"] += f":{host.top}/bin"
    host.put("project/my_program", program(["libcublas.so.13"])).chmod(0o755)
    host.put("project/CMakeLists.txt", "project(app NONE)\nfind_package(curig REQUIRED)\n")
    host.run("add", "cublas", "--cuda", "13.0")
    host.execute("cp", "-r", base_image(host.top / "image", add_glibc(host.top / "root")), "base")
    for step in steps(re.sub(r"^```console\n.*?^```", "", page("shipping"), flags=re.S | re.M)):
        succeeds(host, step.command)


def anchors_of(path: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_between_the_pages_leads_somewhere() -> None:
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^): ]+)\)", p.read_text())]
    assert len(links) > 100
    for path, link in links:
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path.name, link)


def test_the_workflows_pass_actionlint(tmp_path: Path) -> None:
    (tmp_path / ".git").mkdir()
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    command = [from_conda("actionlint") / "bin/actionlint", "-verbose"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "ci.yml" in result.stderr and "release.yml" in result.stderr


def test_the_release_workflow_checks_the_tag_and_joins_the_checksums(user: User) -> None:
    workflow = (ROOT / ".github/workflows/release.yml").read_text()
    version = user.run("--version").stdout.split()[1]
    check = re.search(r"Check that the tag.*\n +run: (.*)", workflow)[1]
    for tag, code in ((f"v{version}", 0), (f"v{version}1", 1)):
        env = user.env | {"GITHUB_REF_NAME": tag}
        assert subprocess.run(["sh", "-c", check], cwd=ROOT, env=env).returncode == code
    for cpu in ("x86_64", "aarch64"):
        folder = user.project / "builds" / cpu
        folder.mkdir(parents=True)
        (folder / f"curig-{cpu}.tar.gz").write_text(cpu)
        (folder / "SHA256SUMS").write_text(f"{sha256(cpu.encode())}  curig-{cpu}.tar.gz\n")
    join = re.search(r"Join the builds.*\n +run: \|\n((?: {10}.*\n)+)", workflow)[1]
    said = subprocess.check_output(["sh", "-ec", join], cwd=user.project, env=user.env, text=True)
    assert said.count(": OK") == 2


def test_the_crate_has_the_version_of_cmakelists(user: User) -> None:
    version = re.search(r"project\(curig VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert user.run("--version").stdout == f"curig {version}\n"
    assert tomllib.loads((ROOT / "rust/Cargo.toml").read_text())["package"]["version"] == version
