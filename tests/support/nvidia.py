"""Stand-ins for NVIDIA's index and redistrib site, in the layouts of the real ones."""

import json
import platform
import random

from support.archives import Link, Program, sha256, tar, wheel

CPUS = {"linux-x86_64": "x86_64", "linux-sbsa": "aarch64"}
HERE = "linux-x86_64" if platform.machine() == "x86_64" else "linux-sbsa"
(ELSEWHERE,) = set(CPUS) - {HERE}

# Short name: wheel, manifest key, library.
TOOLKIT = {
    "cublas": ("nvidia-cublas", "libcublas", "libcublas"),
    "cudart": ("nvidia-cuda-runtime", "cuda_cudart", "libcudart"),
    "cusparse": ("nvidia-cusparse", "libcusparse", "libcusparse"),
    "nvjitlink": ("nvidia-nvjitlink", "libnvjitlink", "libnvJitLink"),
    "nvrtc": ("nvidia-cuda-nvrtc", "cuda_nvrtc", "libnvrtc"),
}


def library_bytes(name, version, where=HERE):
    """Says what it is, and is too random to compress, so that a download can be cut."""
    label = f"{name} {version} {where}\n"
    return label.encode() + random.Random(label).randbytes(20_000)


def version_in(release):
    """A package's own version differs from its release's label, as the real ones do."""
    major, minor, patch = release.split(".")[:3]
    return f"{major}.{minor}.{int(patch) + 80}"


class Index:
    def __init__(self, site, form="html"):
        self.site, self.form, self.projects = site, form, {}
        self.url = f"{site.url}/simple"

    def add(self, project, name, data, yanked=False, hashed=True):
        self.site.files[f"/files/{name}"] = data
        files = self.projects.setdefault(project, {})
        files[name] = {
            "filename": name,
            "url": f"../../files/{name}",
            "hashes": {"sha256": sha256(data)} if hashed else {},
            "size": len(data),
            "yanked": yanked,
        }
        self.publish(project)

    def publish(self, project):
        path, files = f"/simple/{project}/", list(self.projects[project].values())
        if self.form == "json":
            page = json.dumps({"meta": {"api-version": "1.1"}, "name": project, "files": files})
            self.site.types[path] = "application/vnd.pypi.simple.v1+json"
        else:
            page = "<!DOCTYPE html>" + "".join(
                f'<a href="{f["url"]}{"".join(f"#sha256={h}" for h in f["hashes"].values())}"'
                f"{' data-yanked' if f['yanked'] else ''}>{f['filename']}</a><br>\n"
                for f in files
            )
        self.site.files[path] = page.encode()

    def add_library(self, project, version, library, root, platforms=CPUS, **listing):
        for where in platforms:
            files = {
                f"{root}/lib/{library}.so.{version.split('.')[0]}": library_bytes(
                    library, version, where
                ),
                f"{root}/include/{library[3:]}.h": b"// header",
                f"{root}/__init__.py": b"",
            }
            tag = f"manylinux_2_27_{CPUS[where]}"
            self.add(project, *wheel(project, version, files, tag), **listing)

    def add_cudnn(self, version, major=13, **options):
        self.add_library(f"nvidia-cudnn-cu{major}", version, "libcudnn", "nvidia/cudnn", **options)

    def add_release(self, release, toolkit=TOOLKIT, extras=None, meta=True):
        major, version, lines = int(release.split(".")[0]), version_in(release), []
        for name, (project, _, library) in toolkit.items():
            if name == "nvjitlink" and major < 12:
                continue
            project += f"-cu{major}" if major < 13 else ""
            self.add_library(project, version, library, f"nvidia/{name if major < 13 else 'cu13'}")
            pin = f"<{major + 1},>={version}" if name == "nvjitlink" else f"=={version}.*"
            lines.append(f"Provides-Extra: {name}")
            lines += [
                f"Requires-Dist: {project}{pin}; (sys_platform == 'linux') and extra == '{extra}'"
                for extra in ["all", name, *(extras or {}).get(name, [])]
            ]
        if meta:
            self.add("cuda-toolkit", *wheel("cuda-toolkit", release, {}, "any", lines))


class Redist:
    def __init__(self, site):
        self.site, self.url = site, f"{site.url}/compute"

    def add_manifest(self, product, label, content):
        folder = f"/compute/{product}/redist/"
        name = f"redistrib_{label}.json"
        self.site.files[folder + name] = json.dumps(content).encode()
        self.site.files[folder] = self.site.files.get(folder, b"") + f"<a href='{name}'>".encode()

    def add_archive(self, product, path, files):
        name = path.rsplit("/")[-1]
        top, ending = name.rsplit(".tar.")
        data = tar({f"{top}/{inner}": content for inner, content in files.items()}, ending)
        self.site.files[f"/compute/{product}/redist/{path}"] = data
        return {"relative_path": path, "sha256": sha256(data), "size": str(len(data))}

    def package(self, product, key, version, library, platforms=CPUS, variants=(), more=None):
        entry = {"name": key, "license": "Stand-In Terms", "version": version}
        soname = f"{library}.so.{version.split('.')[0]}"
        for where in platforms:
            files = {
                f"lib/{library}.so": Link(soname),
                f"lib/{library}.so.{version}": library_bytes(library, version, where),
                f"lib/{soname}": Link(f"{library}.so.{version}"),
                f"lib/{library}_static.a": b"big static library of " + library.encode(),
                f"lib/stubs/{library}.so": b"stub",
                f"include/{library[3:]}.h": b"// header",
                f"bin/{library[3:]}-tool": Program(b"#!/bin/sh\necho tool\n"),
                "LICENSE": b"terms",
                "README": f"about {key}".encode(),
            } | (more or {})
            stem = f"{key}/{where}/{key}-{where}-{version}"
            entry[where] = {
                variant: self.add_archive(product, f"{stem}_{variant}-archive.tar.xz", files)
                for variant in variants
            } or self.add_archive(product, f"{stem}-archive.tar.xz", files)
        return {key: entry}

    def add_release(self, release, more=None):
        content = {"release_label": release} | (more or {})
        for _, key, library in TOOLKIT.values():
            if key not in content:
                content |= self.package("cuda", key, version_in(release), library)
        self.add_manifest("cuda", release, content)

    def add_cudnn(self, label, variants=("cuda12", "cuda13"), **options):
        entry = self.package(
            "cudnn", "cudnn", f"{label}.2", "libcudnn", variants=variants, **options
        )
        self.add_manifest("cudnn", label, entry)
