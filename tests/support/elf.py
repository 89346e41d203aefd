"""Tiny real shared objects and programs, made by the real compiler and linker."""

import functools
import re
import struct
import subprocess
import tempfile
from pathlib import Path


@functools.cache
def compiled(source):
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-c", "-w", "-fPIC", "-fno-builtin", "-fno-stack-protector", "-xc", "-"]
        subprocess.run([*command, "-o", f"{folder}/o"], input=source.encode(), check=True)
        return Path(folder, "o").read_bytes()


def soname_of(name):
    """Up to the major, but for the few whose SONAME is longer."""
    if re.search(r"builtins|-[0-9a-f]{8}\.so|cudart\.so\.11\.0$", name):
        return name
    return re.sub(
        r"(\.so\.\d+).*", r"\1", "libcuda.so.1" if name.startswith("libcuda.so") else name
    )


def stand_ins(needs, imports):
    """What to link against, so that the needs and their symbol versions are recorded."""
    for need in needs:
        wanted = [s for s in imports if s.partition("@")[2] and provider(s, needs) == need]
        yield so(need, soname=need, defines=wanted)


def provider(symbol, needs):
    version = symbol.partition("@")[2]
    series = {"GLIBC": ("libm.", "libc."), "GLIBCXX": "libstdc++", "CXXABI": "libstdc++"}
    start = series.get(version.split("_")[0], version)
    return next((need for need in needs if need.startswith(start)), needs[0])


def path_options(rpath, runpath):
    if rpath is not None:
        return ["--disable-new-dtags", "-rpath", rpath]
    return [] if runpath is None else ["--enable-new-dtags", "-rpath", runpath]


@functools.cache
def link(source, script, inputs, options, is_program):
    with tempfile.TemporaryDirectory() as folder:
        files = {"main.o": compiled(source)} | {f"{i}.so": data for i, data in enumerate(inputs)}
        for name, data in (files | {"script": script.encode()}).items():
            Path(folder, name).write_bytes(data)
        flags = ["--no-as-needed", "--unresolved-symbols=ignore-all", *options]
        flags += ["--version-script", "script"] if script else []
        linker = ["ld", "-shared", *flags]
        if is_program:
            linker = ["cc", *(word for flag in flags for word in ("-Xlinker", flag))]
        subprocess.run([*linker, *files, "-o", "out"], cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


def so(
    name,
    needs=(),
    *,
    soname=None,
    rpath=None,
    runpath=None,
    imports=(),
    defines=(),
    opens=(),
    strings=(),
    gpu_code=b"",
    code="",
    options=(),
    is_program=False,
):
    """A symbol is `name` or `name@VERSION`. `open_names()` dlopens `opens`."""
    needs, versions, lines = tuple(needs), {}, [code]
    for symbol in defines:
        plain, _, version = symbol.partition("@")
        lines.append(f"int {plain}(void) {{ return 0; }}")
        versions.setdefault(version, []).append(plain)
    for plain in (symbol.partition("@")[0] for symbol in imports):
        lines.append(f"int {plain}(); int use_{plain}(void) {{ return {plain}(); }}")
    if opens:
        calls = "".join(f'failed += !dlopen("{opened}", 2);' for opened in opens)
        lines.append(
            f"void *dlopen(); int open_names() {{ int failed = 0; {calls} return failed; }}"
        )
    lines += [f'const char text{i}[] = "{text}";' for i, text in enumerate(strings)]
    if gpu_code:
        section = '__attribute__((section(".nv_fatbin"), aligned(8)))'
        lines.append(f"{section} const char fatbin[] = {{{','.join(map(str, gpu_code))}}};")
    script = "".join(f"{v} {{ global: {'; '.join(s)}; }};" for v, s in versions.items() if v)
    soname = soname_of(Path(name).name) if soname is None else soname
    flags = ["-z", "noexecstack", *path_options(rpath, runpath), *options]
    flags += ["-soname", soname] if soname and not is_program else []
    # A stand-in would hide the real C library, and a program would lose its import of dlopen.
    is_real_libc = is_program and not any("@GLIBC_" in symbol for symbol in imports)
    linked = [need for need in needs if not (is_real_libc and need == "libc.so.6")]
    inputs = tuple(stand_ins(linked, imports))
    return link("\n".join(lines), script, inputs, tuple(flags), is_program)


def program(needs=(), code="int main(void) { return 0; }", **options):
    return so("", needs, code=code, is_program=True, **options)


def fatbin(*entries):
    """Each entry is `sm_90`, `sm_90a`, or PTX with its version: `compute_90:8.7`."""
    body = b""
    for entry in entries:
        kind, arch, flavour, major, minor = re.fullmatch(
            r"(sm|compute)_(\d+)([af]?)(?::(\d)\.(\d))?", entry
        ).groups()
        flags = {"a": 0x100000, "f": 0x200000, "": 0}[flavour]
        version = int(minor or 0), int(major or 0)
        fields = (2 if kind == "sm" else 1, 0x101, 64, 8, 0, *version, int(arch), 0, flags)
        body += struct.pack("<HHIQQHHIQQ", *fields).ljust(72, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def foreign(data, bits=64):
    """The same file with a header that says 32-bit x86, or the other 64-bit machine."""
    other = {62: 183, 183: 62}[data[18]]
    changed = bytearray(data)
    changed[4], changed[18] = (1, 3) if bits == 32 else (2, other)
    return bytes(changed)


def driver(init=0, cuda=13000, gpus=(90,), before="", **options):
    """A libcuda that answers the probe. Like the real one, it imports ioctl."""
    code = f"""
        static const int gpus[] = {{{",".join(map(str, gpus))}}};
        int cuInit(unsigned flags) {{ {before}; return {init}; }}
        int cuDriverGetVersion(int *version) {{ *version = {cuda}; return 0; }}
        int cuDeviceGetCount(int *count) {{ *count = {len(gpus)}; return 0; }}
        int cuDeviceGet(int *device, int index) {{ *device = index; return 0; }}
        int cuDeviceGetName(char *name, int size, int gpu) {{ return !strcpy(name, "Test GPU"); }}
        int cuDeviceGetAttribute(int *value, int which, int device) {{
          *value = which == 75 ? gpus[device] / 10 : gpus[device] % 10;
          return 0;
        }}
        {options.pop("code", "")}"""
    return so("libcuda.so.1", imports=["ioctl"], code=code, **options)
