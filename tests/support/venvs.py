"""A real virtualenv, and small wheels to put in it."""

import subprocess
import sys

from support.archives import wheel


def new_venv(folder):
    """Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = folder.glob("lib/*/site-packages")
    return site


def demo_wheel(version, body=None):
    source = body or f"release = {version!r}\n"
    return wheel("nvidia-demo", version, {"demo/__init__.py": source.encode()}, "any")
