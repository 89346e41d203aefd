import subprocess

import pytest

from support.archives import sha256
from support.host import Host
from support.nvidia import Index, Redist
from support.user import User
from support.venvs import demo_wheel, new_venv


@pytest.fixture
def index(site):
    index = Index(site)
    for release in ("12.8.1", "13.0.1", "13.0.2"):
        index.add_release(release)
    return index


@pytest.fixture
def redist(site):
    return Redist(site)


@pytest.fixture
def user(tmp_path, index, redist):
    return User(tmp_path, CURIG_INDEX=index.url, CURIG_REDIST_URL=redist.url)


@pytest.fixture
def synced(user):
    """A project with a lock and a prefix that a failure must leave as they are."""
    user.run("add", "cudart", "--cuda", "13.0")
    user.run("sync")
    return user


@pytest.fixture
def demo(user, index):
    """Two releases of a wheel whose files have equal sizes, and an active virtualenv."""
    for version in ("1.0", "1.1"):
        index.add("nvidia-demo", *demo_wheel(version))
    user.site, user.python = new_venv(user.home / "venv"), user.home / "venv/bin/python"
    user.env["VIRTUAL_ENV"] = str(user.home / "venv")
    return user


@pytest.fixture
def pinned(site):
    """Serves an archive, and returns the value that pins it in curig.toml."""

    def pin(name, data, more=""):
        site.files[f"/pinned/{name}"] = data
        fields = [f'url = "{site.url}/pinned/{name}"', f'sha256 = "{sha256(data)}"', more]
        return f"{{ {', '.join(filter(None, fields))} }}"

    return pin


@pytest.fixture(scope="session")
def mounts():
    """Returns a command prefix that runs a shell script in a mount namespace of its own."""
    if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user and mount namespaces")
    return lambda script: ["unshare", "-Urm", "sh", "-ec", script, "sh"]


@pytest.fixture
def host(tmp_path, mounts, index, redist):
    return Host(tmp_path, mounts, CURIG_INDEX=index.url, CURIG_REDIST_URL=redist.url)
