"""General ways to break a real install. None edits a file, since each file is a hard link."""

import csv
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

ON_THE_WAY = re.compile(r"nvidia|cu(da)?-?1\d|gpu|cuda|^libcu(blas|fft|rand|solver|sparse)|^libnv")
# A row names these only because its package does not require them.
HELPERS = {"numpy", "scipy", "matplotlib", "packaging", "python"}
# No import shows whether these are needed, since their library opens them only for work on a GPU.
ON_FIRST_USE = re.compile(r"libcudnn_|libnvrtc-builtins\.so")
# The wheels of CUDA 12.1, which is older than what most packages are built with.
OLDER = {
    "nvidia-cublas-cu12": "12.1.3.1",
    "nvidia-cuda-nvrtc-cu12": "12.1.105",
    "nvidia-cuda-runtime-cu12": "12.1.105",
    "nvidia-cufft-cu12": "11.0.2.54",
    "nvidia-curand-cu12": "10.3.2.106",
    "nvidia-cusolver-cu12": "11.4.5.107",
    "nvidia-cusparse-cu12": "12.1.0.106",
    "nvidia-nvjitlink-cu12": "12.1.105",
}
NEWER = {
    "nvidia-cublas-cu12": "12.9.3.13",
    "nvidia-cuda-nvrtc-cu12": "12.9.86",
    "nvidia-cuda-runtime-cu12": "12.9.79",
    "nvidia-cusparse-cu12": "12.5.10.65",
    "nvidia-nvjitlink-cu12": "12.9.86",
}
# These wheels of another CUDA major unpack into the same folders.
OTHER_MAJOR = {
    "nvidia-cublas-cu12": "nvidia-cublas-cu11==11.11.3.6",
    "nvidia-cuda-nvrtc-cu12": "nvidia-cuda-nvrtc-cu11==11.8.89",
    "nvidia-cuda-runtime-cu12": "nvidia-cuda-runtime-cu11==11.8.89",
    "nvidia-curand-cu12": "nvidia-curand-cu11==10.3.0.86",
    "nvidia-nccl-cu12": "nvidia-nccl-cu11==2.21.5",
}
TOOLKITS = {
    "12.1": [f"{project}=={version}" for project, version in OLDER.items()],
    "11.8": list(OTHER_MAJOR.values()),
}


def project_of(requirement):
    return re.split(r"[\[=<>]", requirement)[0].lower().replace("_", "-")


def wheels_in(site):
    """Each wheel's files, by its project."""
    return {
        project_of(info.name.split("-")[0]): [
            row[0] for row in csv.reader((info / "RECORD").read_text().splitlines())
        ]
        for info in sorted(site.glob("*.dist-info"))
    }


def conda_packages_in(top):
    packages = [json.loads(path.read_text()) for path in sorted(top.glob("conda-meta/*.json"))]
    return {
        one["name"]: [
            *one["files"],
            f"conda-meta/{one['name']}-{one['version']}-{one['build']}.json",
        ]
        for one in packages
    }


def libraries(files):
    return [name for name in files if re.search(r"\.so(\.\d+)*$", name)]


@dataclass(frozen=True)
class Damage:
    kind: str
    project: str = ""
    what: str = ""  # a file of the project, a requirement to install, or a toolkit

    def __str__(self):
        return f"{self.kind}: {self.what or self.project}"


class Breaker:
    """Knows the damage that suits one install, and does it to a copy."""

    def __init__(self, place):
        install = place.install
        self.place, self.sandbox = place, place.sandbox
        self.site = place.site if install.wheels else place.top
        self.wheels = wheels_in(self.site) if install.wheels else conda_packages_in(self.site)
        self.named = [project_of(wheel) for wheel in install.wheels or install.conda]
        self.on_the_way = [
            project
            for project in self.wheels
            if project not in HELPERS and (project in self.named or ON_THE_WAY.search(project))
        ]

    def extras(self):
        """The projects that the first wheel can do without, by its own account."""
        pattern = self.named[0].replace("-", "_") + "-*.dist-info/METADATA"
        text = "".join(path.read_text() for path in self.site.glob(pattern))
        return {project_of(one) for one in re.findall(r"Requires-Dist: ([\w.-]+).*extra ==", text)}

    def choices(self):
        """Every damage, by its kind."""
        site, loaded = self.site, self.place.truth.loaded
        found, used = [], []
        for project in self.on_the_way:
            for file in libraries(self.wheels[project]):
                if str(site / file) in loaded:
                    used.append(project)
                    found += [Damage(kind, project, file) for kind in ("delete", "cut", "empty")]
                elif not (site / file).is_symlink() and not ON_FIRST_USE.search(file):
                    found += [Damage(f"{how} a spare", project, file) for how in ("delete", "cut")]
        for project in dict.fromkeys(used):
            if project not in self.named:
                found.append(Damage("uninstall", project))
            if project.startswith("nvidia-") and project not in self.named[:1]:
                moves = ("move away", "move onto the path", "copy onto the path", "split off")
                found += [Damage(kind, project) for kind in moves]
            for releases in (OLDER, NEWER):
                folder = f"{project.replace('-', '_')}-{releases.get(project)}.dist-info"
                if project in releases and not (site / folder).exists():
                    found.append(Damage("neighbour", project, f"{project}=={releases[project]}"))
            if other := OTHER_MAJOR.get(project):
                kinds = ("another major over it", "another major for it")
                found += [Damage(kind, project, other) for kind in kinds]
        if twin := self.place.install.cpu_twin:
            found.append(Damage("CPU twin over it", self.named[0], twin))
        if other := self.place.install.other_major:
            found.append(Damage("another major over it", self.named[0], other))
        found += [Damage("toolkit on the path", what=toolkit) for toolkit in TOOLKITS]
        if any(project.startswith("nvidia-") for project in used):
            found.append(Damage("split all", what="NVIDIA's wheels"))
        kinds = {}
        for damage in found:
            kinds.setdefault(damage.kind, []).append(damage)
        return kinds

    def culprits(self, damage):
        """The words of which a finding that names the cause has one."""
        if damage.kind == "toolkit on the path":
            return [f"toolkit-{damage.what}/"]
        if damage.kind == "split all":
            return ["/apart/"]
        if damage.what in self.wheels[damage.project]:
            return [re.sub(r"\.so.*", ".so", Path(damage.what).name)]
        names = [Path(file).name for file in libraries(self.wheels[damage.project])]
        return [damage.project, *names]

    def apply(self, damage, copy, whole):
        """Returns the folders to put in front of each variable."""
        kind, apart, site = damage.kind, copy / "apart", copy / self.site.relative_to(whole)
        if kind.split()[0] in ("delete", "cut", "empty"):
            self.shorten(site / damage.what, kind.split()[0])
            return {}
        if kind == "toolkit on the path":
            return {"LD_LIBRARY_PATH": [self.toolkit(damage.what)]}
        if kind.startswith("split"):
            # Bazel's rules give each wheel a site-packages of its own.
            all_of_them = [one for one in self.wheels if one.startswith("nvidia-")]
            sites = {
                project: apart / project / "site-packages"
                for project in ([damage.project] if damage.project else all_of_them)
            }
            for project, other in sites.items():
                for name in self.wheels[project]:
                    if not name.startswith("..") and (site / name).exists():
                        (other / name).parent.mkdir(parents=True, exist_ok=True)
                        os.link(site / name, other / name)
            for project in sites:
                self.uninstall(project, site)
            return {"PYTHONPATH": list(sites.values())}
        if kind.startswith(("move", "copy")):
            apart.mkdir()
            files = libraries(self.wheels[damage.project])
            for name in {Path(file).name: file for file in files if "/stubs/" not in file}.values():
                os.link(site / name, apart / Path(name).name)
        if kind.startswith(("move", "uninstall")) or kind.endswith("for it"):
            self.uninstall(damage.project, site)
        if damage.what:
            self.sandbox.venv(copy.name, damage.what, deps=False)
        return {"LD_LIBRARY_PATH": [apart]} if kind.endswith("onto the path") else {}

    def undo(self, damage, copy, whole):
        """Returns whether it could. That is much faster than a new copy."""
        if damage.what in self.wheels.get(damage.project, ()):
            path = copy / self.site.relative_to(whole) / damage.what
            path.unlink(missing_ok=True)
            os.link(self.site / damage.what, path)
            return True
        return damage.kind == "toolkit on the path"

    @staticmethod
    def shorten(path, how):
        with path.open("rb") as original:
            start = original.read(min(path.stat().st_size // 2, 1 << 20) if how == "cut" else 0)
        path.unlink()
        if how != "delete":
            path.write_bytes(start)

    def uninstall(self, project, site):
        """As pip does it, with the folders that it leaves empty."""
        for name in self.wheels[project]:
            (site / name).unlink(missing_ok=True)
        for name in self.wheels[project]:
            if name.endswith(".dist-info/RECORD"):
                shutil.rmtree((site / name).parent, ignore_errors=True)
        for folder in sorted({(site / name).parent for name in self.wheels[project]}, reverse=True):
            while folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
                folder = folder.parent

    def toolkit(self, release):
        folder = self.sandbox.top / f"toolkit-{release}/lib64"
        if not folder.exists():
            folder.mkdir(parents=True)
            site = self.sandbox.venv(f"wheels-{release}", *TOOLKITS[release], deps=False)
            for file in site.glob("nvidia/*/lib/lib*.so*"):
                os.link(file, folder / file.name)
        return folder
