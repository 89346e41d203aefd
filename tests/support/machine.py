"""Installs of CUDA in a folder: a whole fake machine for --root, or places on this one."""

import json
import platform
import shutil
import struct
import subprocess
from pathlib import Path

from support.archives import record_row
from support.elf import driver, so, soname_of
from support.user import CURIG

SP = "venv/lib/python3.12/site-packages"
NV = f"{SP}/nvidia"
SYS = f"usr/lib/{platform.machine()}-linux-gnu"
CUDNN_PARTS = [
    "graph",
    "ops",
    "cnn",
    "adv",
    "engines_precompiled",
    "engines_runtime_compiled",
    "heuristic",
]


def cudnn(version, major=None, parts=CUDNN_PARTS, runpath="$ORIGIN"):
    """Linked and opened as the real files are. Three of them export their version."""
    numbers = [int(number) for number in version.split(".")]
    packed = numbers[0] << 16 | numbers[1] << 8 | numbers[2]
    marks = {"graph": "graph", "ops": "ops_infer", "adv": "adv_infer"}
    inner = [f"libcudnn_{part}.so" for part in parts if part not in ("graph", "ops", "cnn", "adv")]
    # Each is tried by the full version, the minor and the major, as the real front library does.
    front = f"""void *dlopen(); int snprintf();
        void *open_part(const char *part) {{
          const char *endings[] = {{"{".".join(map(str, numbers[:3]))}", "9.{numbers[1]}", "9"}};
          for (int i = 0; i < 3; ++i) {{
            char name[99];
            snprintf(name, 99, "%s.%s", part, endings[i]);
            void *found = dlopen(name, 2);
            if (found) return found;
          }}
          return 0;
        }}"""
    named = [f"libcudnn_{part}.so" for part in ("graph", "ops", "cnn", "adv")]
    files = {"libcudnn.so.9": so("libcudnn.so.9", code=front, strings=named, runpath=runpath)}
    for part in parts:
        name = f"libcudnn_{part}.so.9"
        needs = ["libcudnn_ops.so.9"] * (part in ("cnn", "adv"))
        needs += ["libcudnn_graph.so.9"] * (part != "graph")
        mark = f"const int cudnn_{marks[part]}_version = {packed};" if part in marks else ""
        strings = [f"libcublasLt.so.{major}"] * (part == "adv" and major is not None)
        opens = inner * (part == "graph")
        files[name] = so(name, needs, runpath=runpath, code=mark, strings=strings, opens=opens)
    return files


def cublas(major=12, symbols=("gemm",), runpath="$ORIGIN"):
    light = f"libcublasLt.so.{major}"
    versioned = [f"{symbol}@{light}" for symbol in symbols]
    return {
        light: so(light, defines=versioned),
        f"libcublas.so.{major}": so(
            f"libcublas.so.{major}", [light], imports=versioned, runpath=runpath
        ),
    }


def nvjitlink(major, minor):
    name = f"libnvJitLink.so.{major}"
    symbols = [f"__nvJitLinkComplete_{major}_{each}@{name}" for each in range(minor + 1)]
    said = f"Cuda compilation tools, release {major}.{minor}, V{major}.{minor}.105"
    return {name: so(name, defines=symbols, strings=[said])}


def cusparse(major, minor, runpath="$ORIGIN"):
    linker = f"libnvJitLink.so.{major}"
    symbol = f"__nvJitLinkComplete_{major}_{minor}@{linker}"
    name = "libcusparse.so.12"
    return {name: so(name, [linker], imports=[symbol], runpath=runpath)}


def nvrtc(release, runpath=None):
    name, builtins = f"libnvrtc.so.{release.split('.')[0]}", f"libnvrtc-builtins.so.{release}"
    numbers = "*a = {}; *b = {};".format(*release.split("."))
    code = f"int nvrtcVersion(int *a, int *b) {{ {numbers} return 0; }}"
    return {name: so(name, opens=[builtins], runpath=runpath, code=code), builtins: so(builtins)}


def plain(*names):
    return {name: so(name) for name in names}


class Tree:
    def __init__(self, top):
        self.top = Path(top)
        self.top.mkdir(parents=True, exist_ok=True)

    def put(self, path, content=b"", mode=0o755):
        file = self.top / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(mode)
        return file

    def link(self, path, target):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).unlink(missing_ok=True)
        (self.top / path).symlink_to(target)

    def remove(self, *patterns):
        for pattern in patterns:
            found = list(self.top.glob(pattern))
            assert found, pattern
            for path in found:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def so(self, path, needs=(), **options):
        return self.put(path, so(path, needs, **options))

    def folder(self, folder, files, version=None):
        """With a version, as a toolkit has them: the SONAME is a link to the full name."""
        for name, content in files.items():
            full = f"{name.split('.so')[0]}.so.{version}" if version else name
            self.put(f"{folder}/{full}", content)
            if full != name:
                self.link(f"{folder}/{name}", full)
        return self.top / folder

    def wheel(self, project, version, folder, files, requires=(), tag="manylinux_2_28", site=SP):
        info = f"{site}/{project.replace('-', '_')}-{version}.dist-info"
        record = ""
        for name, content in files.items():
            data = self.put(f"{site}/{folder}/{name}", content).read_bytes()
            record += record_row(f"{folder}/{name}", data)
        lines = [f"Name: {project}", *(f"Requires-Dist: {line}" for line in requires)]
        self.put(f"{info}/RECORD", record)
        self.put(f"{info}/METADATA", "\n".join(lines) + "\n")
        self.put(f"{info}/WHEEL", f"Tag: py3-none-{tag}\n")
        return self.top / site / folder


class Machine(Tree):
    """Has driver 580.65.06 and one H100. `env`, `options` and `target` are what doctor is given."""

    def __init__(self, top):
        super().__init__(top)
        self.env, self.options, self.target = {}, [], "/app/plugin.so"
        self.put("venv/pyvenv.cfg", "home = /usr/bin\n")
        self.driver("580.65.06")

    def module(self, version, *gpus):
        line = f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {version}  Release Build"
        self.put("proc/driver/nvidia/version", f"{line}\nGCC version:  gcc version 12.2.0\n")
        for index, name in enumerate(gpus or ["NVIDIA H100 80GB HBM3"]):
            text = f"Model: \t\t {name}\nGPU UUID: \t GPU-{index}bad-c0de\n"
            self.put(f"proc/driver/nvidia/gpus/0000:0{index}:00.0/information", text)
        for node in ("nvidia0", "nvidiactl", "nvidia-uvm"):
            self.put(f"dev/{node}", mode=0o666)

    def libcuda(self, folder, version, compat=False):
        note = 'const char n[16] __attribute__((section(".note.cuda.fwd_compatibility"))) = {0};'
        self.folder(folder, {"libcuda.so.1": driver(code=note * compat)}, version)

    def driver(self, version, *gpus):
        for old in [*self.top.glob(f"{SYS}/libcuda.so*"), *self.top.glob(f"{SYS}/libnvidia-ml*")]:
            old.unlink()
        self.module(version, *gpus)
        self.libcuda(SYS, version)
        self.folder(SYS, plain("libnvidia-ml.so.1"), version)

    def no_module(self):
        self.remove("proc/driver", "dev/nvidia*")

    def plugin(self, *needs, **options):
        self.so("app/plugin.so", needs, **options)

    def extension(self, path, *needs, **options):
        self.so(f"{SP}/{path}", needs, **options)
        self.target = "/venv"

    def ldconfig(self, *folders):
        paths = [path for folder in folders for path in sorted((self.top / folder).glob("*.so*"))]
        paths = [path for path in paths if soname_of(path.name) == path.name]
        flags = {"x86_64": 0x303, "aarch64": 0xA03}[platform.machine()]
        rows, strings, start = b"", b"", 48 + 24 * len(paths)
        for path in paths:
            inside = f"/{path.relative_to(self.top)}\0".encode()
            strings += inside
            end = start + len(strings)
            rows += struct.pack("<IIIIQ", flags, end - len(path.name) - 1, end - len(inside), 0, 0)
        header = struct.pack("<20sII20x", b"glibc-ld.so.cache1.1", len(paths), len(strings))
        self.put("etc/ld.so.cache", header + rows + strings)

    def run(self, *more, wrap=()):
        command = [*wrap, CURIG, "doctor", "--root", self.top, *self.options, *more]
        command += [f"--env={name}={value}" for name, value in self.env.items()]
        command += [self.target] if self.target else []
        return subprocess.run(command, capture_output=True, text=True, timeout=60, env={})

    def doctor(self, **options):
        result = self.run("--json", **options)
        assert result.stderr == ""
        report = json.loads(result.stdout)
        assert result.returncode == (0 if report["ready"] else 1)
        return report

    def apply(self, fix):
        """Runs a fix that only sets variables."""
        assert fix.startswith(("export ", "unset ")), fix
        script = f"{fix}\n/usr/bin/env -0"
        said = subprocess.check_output(["/bin/sh", "-ec", script], env=self.env, text=True)
        after = dict(entry.split("=", 1) for entry in said.split("\0") if entry)
        self.env = {name: after[name] for name in after.keys() - {"PWD", "SHLVL", "_"}}


def codes(report, *severities):
    wanted = severities or ("error", "warning")
    return [finding["code"] for finding in report["findings"] if finding["severity"] in wanted]
