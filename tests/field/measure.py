"""What a real wheel is built for, by cuobjdump and by its own metadata."""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from support.programs import from_conda

# The file that has a package's own kernels.
KERNELS = (
    r"torch/lib/libtorch_cuda\.so|vllm/_C(_stable_libtorch)?\.abi3\.so|xla_cuda_plugin\.so"
    r"|libtensorflow_cc\.so\.2|libonnxruntime_providers_cuda\.so|cupy/cuda/cub\..*so"
)


def code_in(file):
    """Without what only a few of its sources have."""
    cuobjdump = from_conda("cuda-cuobjdump=12.9.82") / "bin/cuobjdump"
    listing = subprocess.run([cuobjdump, "-lelf", "-lptx", file], capture_output=True, text=True)
    counts = Counter(re.findall(r"sm_(\d+[af]?)\.(cubin|ptx)", listing.stdout))
    return {
        f"{'sm' if kind == 'cubin' else 'compute'}_{arch}"
        for (arch, kind), count in counts.items()
        if count >= 8 or count * 10 >= max(counts.values())
    }


def measure(pin, cpu, python):
    """Returns the wheel's name, its GPU code, and the texts that name its CUDA."""
    with tempfile.TemporaryDirectory() as folder:
        tags = ["manylinux1", "manylinux2014", *(f"manylinux_2_{n}" for n in range(17, 40))]
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-cache-dir"]
        download += ["--python-version", python, *(f"--platform={tag}_{cpu}" for tag in tags)]
        subprocess.run([*download, "-d", folder, pin], check=True)
        (name,) = os.listdir(folder)
        code, texts = set(), ""
        with zipfile.ZipFile(Path(folder, name)) as wheel:
            for member in wheel.namelist():
                if re.search(f"({KERNELS})$", member):
                    file = wheel.extract(member, folder)
                    code |= code_in(file)
                    texts += subprocess.check_output(["readelf", "-d", file], text=True)
                if re.search(r"(METADATA|^torch/version\.py|^torch/cuda/__init__\.py)$", member):
                    texts += wheel.read(member).decode()
        return name, code, texts
