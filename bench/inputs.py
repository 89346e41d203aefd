"""The benchmark's archives, kept in a cache, and the nginx that serves them."""

import contextlib
import hashlib
import io
import lzma
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

REAL_WHEELS = {
    "nvidia-cublas": "13.1.0.3",
    "nvidia-cuda-nvrtc": "13.0.88",
    "nvidia-cudnn-cu13": "9.19.0.56",
    "nvidia-nccl-cu13": "2.29.3",
}
MIB = 1 << 20


@dataclass(frozen=True)
class Wheel:
    path: Path
    project: str
    version: str
    sha256: str


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def real_wheels(folder: Path) -> list[Wheel]:
    wheels = []
    for project, version in REAL_WHEELS.items():
        pattern = f"{project.replace('-', '_')}-{version}-*.whl"
        if not any(folder.glob(pattern)):
            pip = [
                sys.executable,
                "-m",
                "pip",
                "download",
                "--quiet",
                "--no-deps",
                "--no-cache-dir",
            ]
            subprocess.run([*pip, "--dest", folder, f"{project}=={version}"], check=True)
        path = next(folder.glob(pattern))
        wheels.append(Wheel(path, project, version, sha256(path)))
    return wheels


def real_bytes(wheel: Wheel, size: int) -> bytes:
    with zipfile.ZipFile(wheel.path) as archive:
        largest = max(archive.infolist(), key=lambda member: member.file_size)
        with archive.open(largest) as library:
            return library.read(size)


def huge_wheel(folder: Path, source: Wheel) -> Wheel:
    """One library of over 4 GiB, which takes zip64: a piece of a real one, repeated."""
    path = folder / "nvidia_nccl_cu13-99.0-py3-none-manylinux_2_18_x86_64.whl"
    if not path.exists():
        piece = real_bytes(source, 128 * MIB)
        partial = path.with_suffix(".partial")
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open("nvidia/nccl/lib/libnccl.so.2", "w", force_zip64=True) as member:
                for _ in range(36):
                    member.write(piece)
            info = "nvidia_nccl_cu13-99.0.dist-info"
            metadata = "Metadata-Version: 2.1\nName: nvidia-nccl-cu13\nVersion: 99.0\n"
            archive.writestr(f"{info}/METADATA", metadata)
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
            archive.writestr(f"{info}/RECORD", "")
        partial.rename(path)
    return Wheel(path, "nvidia-nccl-cu13", "99.0", sha256(path))


def hungry_archives(folder: Path, source: Wheel) -> list[Path]:
    """Archives whose decoders each fill the 64 MiB window of `xz -9`."""
    paths = [folder / f"window-{number}.tar.xz" for number in range(4)]
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 64 * MIB}]
    for path in paths:
        if path.exists():
            continue
        content = real_bytes(source, MIB) * 100
        plain = io.BytesIO()
        with tarfile.open(fileobj=plain, mode="w") as archive:
            member = tarfile.TarInfo(f"lib/{path.name}.so")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        path.write_bytes(lzma.compress(plain.getvalue(), filters=filters))
    return paths


def redist_archives(folder: Path, wheels: list[Wheel]) -> list[Path]:
    """Stand-ins for NVIDIA's: real libraries of about 100 MB, each in one xz stream."""
    paths = []
    for wheel in wheels:
        paths.append(folder / f"{wheel.project}-archive.tar.xz")
        if paths[-1].exists():
            continue
        content, partial = real_bytes(wheel, 100_000_000), paths[-1].with_suffix(".partial")
        with tarfile.open(partial, "w:xz", preset=1) as archive:
            for name, size in {"so.1": len(content), "a": len(content) // 5}.items():
                member = tarfile.TarInfo(f"top/lib/lib{wheel.project}.{name}")
                member.size = size
                archive.addfile(member, io.BytesIO(content))
        partial.rename(paths[-1])
    return paths


def link_program(program: Path, library: Path, *flags: str) -> None:
    """Builds a program that does nothing but need `library`."""
    link = ["cc", "-xc", "-", "-o", str(program), f"-L{library.parent}", "-Wl,--no-as-needed"]
    subprocess.run([*link, f"-l:{library.name}", *flags], input=b"int main() {}", check=True)


def publish(files: Path, wheels: list[Wheel], work: Path) -> None:
    """Gives `work` the folder `files` as files/, and an index of `wheels` as simple/."""
    for wheel in wheels:
        page = work / "simple" / wheel.project / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        name = wheel.path.name
        with page.open("a") as file:
            file.write(f'<a href="/files/{name}#sha256={wheel.sha256}">{name}</a>\n')
    (work / "files").symlink_to(files)


@contextlib.contextmanager
def serve(files: Path, wheels: list[Wheel], work: Path) -> Iterator[str]:
    """Publishes them through nginx, all of it cacheable."""
    publish(files, wheels, work)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (work / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}}\n"
        f"http {{ access_log off; log_not_found off; sendfile on; expires max;\n"
        f"types {{ text/html html; }}\n"
        f"{' '.join(f'{kind}_temp_path .;' for kind in kinds)}\n"
        f"server {{ listen 127.0.0.1:{port}; root .; }} }}\n"
    )
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin") or "nginx"
    with subprocess.Popen([nginx, "-p", work, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not (work / "nginx.pid").exists():
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
