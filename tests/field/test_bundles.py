"""Bundles of real programs, started in a root that has only glibc."""

import itertools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from installs import ONNXRUNTIME_IN_C

from support import programs
from support.environments import Sandbox, compat_driver
from support.roots import add_glibc

ONNXRUNTIME = "onnxruntime-cpp=1.22.0=*cuda* libcudnn=9.10.2.21 libcublas libcufft cuda-cudart"
DRIVER = {"LD_LIBRARY_PATH": "/driver"}
LOADED = r"(warning: .*finds no GPU.*\n)?the provider has loaded\n"
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for chroot")


class Bench(Sandbox):
    def __init__(self, top):
        super().__init__(top)
        self.root = add_glibc(top / "root")
        shutil.copytree(compat_driver(), self.root / "driver", symlinks=True)
        for name in ("proc", "dev", "tmp"):
            (self.root / name).mkdir()
            (self.root / name).chmod(0o777)

    def install(self, packages):
        create = f"{shutil.which('micromamba')} create -qy -p {self.top}/env -c conda-forge"
        self.shell(f"set -f; CONDA_OVERRIDE_CUDA=13.0 {create} {packages}")

    def build_on_onnxruntime(self):
        self.install(ONNXRUNTIME)
        # ONNX Runtime 1.22 corrupts its heap at exit if it is not released.
        end = "api->ReleaseSessionOptions(options); api->ReleaseEnv(env); return 0;"
        (self.top / "main.c").write_text(ONNXRUNTIME_IN_C.replace("return 0;", end))
        flags = "-Ienv/include/onnxruntime/core/session env/lib/libonnxruntime.so"
        self.shell(f"cd {self.top}; cc -w main.c {flags} -Wl,-rpath,$PWD/env/lib -o infer")

    def bundle(self, *arguments):
        result = self.online("curig", "bundle", *arguments, "-o", self.root / "app")
        assert result.returncode == 0, result.stderr
        return result.stderr

    def start(self, *command, **env):
        mounts = "; ".join(f"mount --rbind /{name} {self.root}/{name}" for name in ("proc", "dev"))
        variables = [f"{name}={value}" for name, value in ({"HOME": "/tmp"} | env).items()]
        inside = [shutil.which("chroot"), "--userspec=65534:65534", self.root, *command]
        return subprocess.Popen(
            [
                "unshare",
                "-m",
                "sh",
                "-ec",
                f'{mounts}; exec "$@"',
                "sh",
                "env",
                "-i",
                *variables,
                *inside,
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def said(self, *command, **env):
        process = self.start(*command, **env)
        text = process.communicate()[0]
        assert process.returncode == 0, text
        return text


@pytest.fixture
def bench():
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(Path(folder))


def test_a_program_on_onnx_runtime(bench):
    bench.build_on_onnxruntime()
    assert "warning" not in bench.bundle("infer")
    assert re.fullmatch(LOADED, bench.said("/app/bin/infer", **DRIVER))
    assert "runs without the GPU" in bench.said("/app/bin/infer")


def test_llama_cpp(bench):
    bench.install("llama.cpp=7700=cuda129*")
    assert "links libcuda.so.1" in bench.bundle("env/bin/llama-cli")
    assert "ggml_cuda_init" in bench.said("/app/bin/llama-cli", "--list-devices", **DRIVER)


@pytest.mark.parametrize("env", [DRIVER, {}])
def test_ollama(bench, env):
    # The package does not bring the libraries that it links.
    bench.install("ollama=0.13.0=cuda* cuda-version=13.0 libcublas cuda-cudart")
    bench.bundle("env/bin/ollama")
    address = f"127.0.0.1:{programs.free_ports(1)[0]}"
    with bench.start(
        "/app/bin/ollama", "serve", OLLAMA_HOST=address, OLLAMA_DEBUG=2, LD_DEBUG="files", **env
    ) as server:
        said = "".join(
            itertools.takewhile(lambda line: "inference compute" not in line, server.stdout)
        )
        assert server.poll() is None, said
        server.terminate()
    # With no GPU ollama does not report its back end, so the loader is asked.
    for library in ("ollama/cuda_v13/libggml-cuda.so", "libcublas.so.13"):
        assert (f"calling init: /app/lib/{library}" in said) == bool(env), said


def test_a_thin_bundle_on_onnx_runtime(bench):
    bench.build_on_onnxruntime()
    assert (
        bench.online("curig", "add", "cudnn@9.10.2", "cufft", "cudart", "--cuda", "12.9").returncode
        == 0
    )
    bench.bundle("--thin", "infer")
    assert sum(path.stat().st_size for path in bench.root.glob("app/thin/**/*")) < 25e6
    assert bench.online("curig", "wheels", "--dir", "server/www").returncode == 0
    with programs.nginx(bench.top / "server") as url:
        env = DRIVER | {"CURIG_INDEX": f"{url}/simple", "CURIG_FETCH": 1}
        assert "no NVIDIA driver" in bench.said("/app/bin/infer")
        with bench.start("/app/bin/infer", **env) as killed:
            while not any(path.stat().st_size for path in bench.root.glob("tmp/**/partial")):
                assert killed.poll() is None
            killed.kill()
        starts = [bench.start("/app/bin/infer", **env) for _ in range(8)]
        said = [start.communicate()[0] for start in starts]
    assert all(text.endswith("the provider has loaded\n") for text in said), said
    assert "".join(said).count("Fetching cudnn") == 1
    assert re.fullmatch(LOADED, bench.said("/app/bin/infer", **DRIVER))
