"""Real NVIDIA wheels, fetched through this machine's pip into a store that is kept."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from support.environments import Sandbox
from support.programs import CACHE
from support.user import User

# What pip needs of the user's environment. Nothing that points at a toolkit is passed on.
FOR_PIP = ("HOME", "PIP_", "SSL_", "REQUESTS_", "XDG_", "HTTP", "NO_PROXY", "NETRC")


@pytest.fixture
def user(tmp_path):
    inherited = {
        name: value for name, value in os.environ.items() if name.upper().startswith(FOR_PIP)
    }
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return User(tmp_path, **inherited, PATH=path, CURIG_INDEX="pip", CURIG_CACHE=CACHE / "store")


@pytest.fixture
def sandbox():
    """Outside pytest's folder, which no other user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield Sandbox(Path(folder))
