"""The CUDA libraries of a curig.lock.

In MODULE.bazel, which also needs `platforms` and `rules_cc`:

    cuda = use_extension("//path/to:extension.bzl", "cuda")
    cuda.mirror(url = "https://mirror.example/cas/{sha256}")  # optional
    use_repo(cuda, "cuda")

In a WORKSPACE, load and call `cuda_repositories(mirrors = [...])`.

For each package there are @cuda//:NAME, which links it and what it needs, :NAME_headers and
:NAME_files, and for each library :libNAME. @cuda//:runtime and :files stand for all packages.
"""

load(":packages.bzl", "PACKAGES")

_HEADER = """\
load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")

package(default_visibility = ["//visibility:public"])
"""

_FILES = """
filegroup(
    name = "curig_files",
    srcs = glob(["**"], exclude = ["_archive/**", "BUILD.bazel", "REPO.bazel", "WORKSPACE"]),
    visibility = ["//visibility:public"],
)
"""

_HEADERS = """
cc_library(
    name = "curig_headers",
    hdrs = glob(["include/**"], allow_empty = True),
    includes = ["include"] + (["include/cccl"] if glob(["include/cccl/**"], allow_empty = True) else []),
)
"""

def _rule(kind, **attributes):
    return "\n%s(\n%s)\n" % (kind, "".join(["    %s = %s,\n" % pair for pair in attributes.items()]))

def _run(ctx, *command):
    result = ctx.execute(list(command))
    if result.return_code != 0:
        fail("%s failed: %s" % (command[0], result.stderr))

def _unpack(ctx, package):
    is_deb = package["type"] == "deb"
    ctx.download_and_extract(
        url = ctx.attr.urls,
        sha256 = package["sha256"],
        type = package["type"],
        output = "_deb" if is_deb else "_archive",
    )
    if is_deb:
        for part in ctx.path("_deb").readdir():
            if part.basename.startswith("data.tar"):
                ctx.extract(part, "_archive")
        ctx.delete("_deb")

def _patch(ctx, source, path, options):
    if not ctx.which("patchelf"):
        fail("%s is to be patched, and patchelf is not on PATH" % path)
    ctx.file(path, "")
    _run(ctx, "cp", ctx.path(source), ctx.path(path))

    # One at a time: several at once corrupt the file in some releases of patchelf.
    for at in range(0, len(options), 2):
        _run(ctx, "patchelf", options[at], options[at + 1], ctx.path(path))

def _build_text(package):
    text = _HEADER + _HEADERS
    for name, path in package.get("libraries", {}).items():
        kind = "static_library" if path.endswith(".a") else "shared_library"
        text += _rule("cc_import", name = repr("lib" + name), **{kind: repr(path)})
    deps = [":curig_headers"] + [":lib" + name for name in package.get("linked", [])]
    return text + _rule("cc_library", name = '"curig_library"', deps = repr(deps), data = '[":curig_files"]')

def _package_repository(ctx):
    package = PACKAGES[ctx.attr.index]
    _unpack(ctx, package)
    for path, source in package.get("files", {}).items():
        if path in package.get("patchelf", {}):
            _patch(ctx, "_archive/" + source, path, package["patchelf"][path])
        else:
            ctx.symlink("_archive/" + source, path)
    for path, target in package.get("links", {}).items():
        ctx.symlink(target, path)
    text = package["build"] if "build" in package else _build_text(package)
    ctx.file("BUILD.bazel", text + "\n" + _FILES, executable = False, legacy_utf8 = False)

package_repository = repository_rule(
    implementation = _package_repository,
    attrs = {"index": attr.int(), "urls": attr.string_list()},
)

def _repository_name(package):
    return "cuda_%s_%s" % (package["package"], package["cpu"])

def _headers_for(package):
    """Its own, and all that they include. Packages can include each other's, so the list is flat."""
    known = {one["package"]: one for one in PACKAGES if one["cpu"] == package["cpu"] and "build" not in one}
    found = {package["package"]: package}
    for _ in known:
        for one in found.values():
            found.update({name: known[name] for name in one.get("needs", []) + one.get("includes", []) if name in known})
    return ["@%s//:curig_headers" % _repository_name(one) for one in found.values()]

def _hub_text():
    # For each target of the hub and each CPU, the labels that it stands for.
    libraries = {"runtime": {}}
    groups = {"files": {}}
    aliases = {}
    for package in PACKAGES:
        name, cpu = package["package"], "@platforms//cpu:" + package["cpu"]
        own = "@%s//:" % _repository_name(package)
        libraries["runtime"].setdefault(cpu, [])
        groups["files"].setdefault(cpu, []).append(own + "curig_files")
        groups.setdefault(name + "_files", {})[cpu] = [own + "curig_files"]
        if "build" in package:
            aliases.setdefault(name, {})[cpu] = own + name
            continue
        libraries["runtime"][cpu].append(own + "curig_library")
        headers = ":%s_headers" % name
        libraries.setdefault(name + "_headers", {})[cpu] = _headers_for(package)
        libraries.setdefault(name, {})[cpu] = [own + "curig_library", headers] + [
            ":" + other["package"]
            for other in PACKAGES
            if other["package"] in package.get("needs", []) and other["cpu"] == package["cpu"] and "build" not in other
        ]
        for library in package.get("libraries", {}):
            libraries.setdefault("lib" + library, {}).setdefault(cpu, [own + "lib" + library, headers])

    # A file that only one platform has is nothing on the others.
    cpus = {cpu: [] for cpu in groups["files"]}
    text = _HEADER
    for name, choices in libraries.items():
        more = {"data": '[":files"]'} if name == "runtime" else {}
        text += _rule("cc_library", name = repr(name), deps = "select(%r)" % dict(cpus, **choices), **more)
    for name, choices in groups.items():
        text += _rule("filegroup", name = repr(name), srcs = "select(%r)" % dict(cpus, **choices))
    for name, choices in aliases.items():
        text += _rule("alias", name = repr(name), actual = "select(%r)" % choices)
    return text

def _hub_repository(ctx):
    ctx.file("BUILD.bazel", ctx.attr.text, executable = False)

hub_repository = repository_rule(implementation = _hub_repository, attrs = {"text": attr.string()})

def _mirrored(mirror, package):
    template = mirror if "{" in mirror else mirror.rstrip("/") + "/{path}"
    return template.format(path = package["path"], file = package["path"].split("/")[-1], sha256 = package["sha256"])

def cuda_repositories(name = "cuda", mirrors = []):
    """Declares the hub, and a repository for each package and CPU.

    Args:
      name: of the hub.
      mirrors: URLs to try first, with {path}, {file} or {sha256} in them. {path} follows one that
        has none, and is a wheel's name, or what follows CURIG_REDIST_URL.
    """
    for index, package in enumerate(PACKAGES):
        package_repository(
            name = _repository_name(package),
            index = index,
            urls = [_mirrored(mirror, package) for mirror in mirrors] + [package["url"]],
        )
    hub_repository(name = name, text = _hub_text())

def _cuda(ctx):
    cuda_repositories(mirrors = [tag.url for module in ctx.modules for tag in module.tags.mirror])

cuda = module_extension(
    implementation = _cuda,
    tag_classes = {"mirror": tag_class(attrs = {"url": attr.string(mandatory = True)})},
)
