"""Each row of the catalog's builds against its real wheel."""

import json
import platform
import re
import subprocess

import pytest
from measure import measure

from support.user import CURIG, ROOT

SOURCE = (ROOT / "src/catalog/builds.cc").read_text()
LISTS = dict(re.findall(r'string_view (k\w+) =\s+"([^"]*)"', SOURCE))
ROW = (
    r'\{"(\w+)", +"([\d.]+)", +"([\d.]+)", +(k\w+|"[^"]*"),\s+(\d+), +(\d+), +(\d+), +"([^"]*)",'
    r' +"([^"]*)", kWheel(, kAarch64)?'
)
ROWS = re.findall(ROW, SOURCE)
WHEELS = {"jax": "jax-cuda{}-pjrt", "onnxruntime": "onnxruntime-gpu", "cupy": "cupy-cuda{}x"}
GPUS = (35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121)


def gpus_of(codes):
    """Those that have machine code, and those that have any."""

    def runs(code, gpu):
        kind, arch, flavour = re.fullmatch(r"(\w+)_(\d+)([af]?)", code).groups()
        is_kin = int(arch) // 10 == gpu // 10 or (kind == "compute" and not flavour)
        return int(arch) == gpu if flavour == "a" else int(arch) <= gpu and is_kin

    machine = [code for code in codes if code.startswith("sm")]
    return [{gpu for gpu in GPUS if any(runs(c, gpu) for c in some)} for some in (machine, codes)]


def test_every_row_that_names_its_wheel_is_read():
    assert len(ROWS) == SOURCE.count(", kWheel") > 40


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(row[:3]) + row[9][2:])
def test_a_row_says_what_its_wheel_has(row):
    package, version, cuda, code, first, _, glibc, cudnn, pins, is_arm = row
    cpu, major = "aarch64" if is_arm else "x86_64", cuda.split(".")[0]
    project = WHEELS.get(package, package).format(major)
    name, codes, texts = measure(f"{project}=={version}", cpu, f"3.{first}")
    assert gpus_of(LISTS.get(code, code.strip('"')).split()) == gpus_of(codes)
    assert set(re.findall(r"libcudart\.so\.(\d+)", texts)) <= {major}
    # The oldest tags understate what these wheels need.
    floors = [int(minor) for minor in re.findall(r"manylinux_2_(\d+)", name)]
    assert int(glibc) == min(floors) if floors else int(glibc) >= 17
    if asked := re.search(r"Requires-Dist: nvidia-cudnn-cu\d+ *\(?([^;)\n]*)", texts):
        clauses = [
            {re.sub(r"(\.0)+$", "", c.strip()) for c in t.split(",")} for t in (asked[1], cudnn)
        ]
        assert clauses[0] == clauses[1]
    for pin in pins.split() if package == "vllm" else ():
        assert f"Requires-Dist: {pin}" in texts
    if cpu == platform.machine():
        wish = [f"{project.replace('pjrt', 'plugin')}@{version}", "--python", f"3.{first}"]
        said = subprocess.run([CURIG, "advise", *wish, "--json"], capture_output=True)
        advice = json.loads(said.stdout)
        assert (advice["version"], advice["cuda"]) == (version, cuda)
