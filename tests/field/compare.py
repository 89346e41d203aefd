"""Prints the table of docs/fix-gpu.md: curig beside env-doctor, on the same real environments."""

import sys

from installs import INSTALLS, MISFITS
from test_fix import fix

from conftest import installed

PEER = "env-doctor==0.3.5"
# env-doctor asks torch for its GPU code, which needs a GPU, so no row is about an architecture.
NAMES = """torch jax tensorflow cupy
torch-on-535 jax-on-535 cupy-on-535 jax-for-cpus torch-with-an-old-nccl torch-with-tensorflow
torchvision-for-another-torch jax-past-old-nvjitlink faster-whisper onnxruntime-with-wheels"""
ROWS = {one.name: (one, "580.65.06") for one in INSTALLS}
ROWS |= {one.install.name: (one.install, one.driver) for one in MISFITS}
NVIDIA_SMI = """#!/bin/sh
case "$1" in
  --query-gpu*) echo "0, NVIDIA H100, 81559 MiB, 9.0" ;;
  *) echo "NVIDIA-SMI {0}  Driver Version: {0}" ;;
esac
"""


def ask_peer(place, driver):
    """It imports the frameworks, so it runs in their Python. It would go online, so it cannot."""
    site = place.sandbox.venv("peer", PEER)
    tool = place.sandbox.top / "peer/bin/nvidia-smi"
    tool.write_text(NVIDIA_SMI.format(driver))
    tool.chmod(0o755)
    code = f"import sys; sys.path.append({str(site)!r}); from env_doctor.cli import main; main()"
    command = ["unshare", "-Un", place.top / "bin/python", "-c", code, "check"]
    result = place.sandbox.run(*command, PATH=f"{tool.parent}:/usr/bin:/bin")
    assert "ENV-DOCTOR" in result.stdout, result.stderr
    # Its JSON leaves out the conflicts that its text reports.
    errors = [line.strip("❌ ") for line in result.stdout.splitlines() if "❌" in line]
    return "; ".join(line for line in errors if "is NOT installed" not in line) or "no error"


def compare(name):
    install, driver = ROWS[name]
    with installed(install) as place:
        report = place.doctor(place.target, driver=driver)
        errors = [one["code"] for one in report["findings"] if one["severity"] == "error"]
        cells = [name, "yes" if place.observe().works else "no", ask_peer(place, driver)]
        outcome = fix(place, "--yes", driver=driver, say=lambda *_: None)
        after = "imports" if place.observe().works else "does not import"
        cells.append(errors[0] if errors else report["verdict"])
        return [*cells, f"{outcome['state']}, {len(outcome['left'])} left, {after}"]


if __name__ == "__main__":
    print("| Environment | Imports | env-doctor check | curig doctor | curig fix |\n" + "|---" * 5)
    for name in sys.argv[1:] or NAMES.split():
        print(f"| {' | '.join(compare(name))} |", flush=True)
