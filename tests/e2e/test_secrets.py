import pytest

from support.elf import program
from support.user import snapshot
from support.venvs import demo_wheel

SECRET = "S3CRET"


def with_password(url, password=SECRET):
    return url.replace("//", f"//bob:{password}@")


def holders(folder):
    return [
        path
        for path, data in snapshot(folder).items()
        if SECRET in path or SECRET in (data if isinstance(data, str) else data.decode("latin-1"))
    ]


def test_none_reaches_the_store_the_lock_or_the_log(host, index, site, pinned):
    name, data = demo_wheel("1.0")
    package = with_password(pinned(name, data))
    host.write(
        f'cudart = "*"\ndemo = {package}', f'cuda = "13.0"\nindex = "{with_password(index.url)}"'
    )
    host.env["CURIG_INDEX"] = None
    elsewhere = {"cwd": host.home}
    said = [
        host.run("run", "-v", "--with", "nvrtc", "--no-driver", "true"),
        host.run("sync", "-v", "--json"),
        host.run("export", "bazel", "-v", "-o", "out"),
        host.run("export", "sbom", "-v", "-o", "out/sbom.json"),
        host.run(
            "wheels",
            "-v",
            "--env",
            "--lock",
            "out/wheels.lock",
            "nvidia-cublas==13.0.82",
            with_password(f"{site.url}/pinned/{name}?token={SECRET}"),
        ),
        host.run(
            "run",
            "-v",
            "--index",
            with_password(index.url),
            host.put("app", program([])),
            **elsewhere,
        ),
    ]
    assert not any(SECRET in result.stdout + result.stderr for result in said)
    assert holders(host.store) == [] and holders(host.project) == ["curig.toml"]


@pytest.mark.parametrize("password", [SECRET, f"a/{SECRET}", f"a@{SECRET}", f"a#{SECRET}"])
def test_none_is_repeated_in_an_error(user, site, password):
    url = with_password(site.url, password)
    (user.project / "r.txt").write_text(f"--nonsense {url}\nx @ {url}/x.whl\n")
    attempts = [
        user.start("add", f"{url}/x.whl", "--cuda", "13.0"),
        user.start("add", "nvrtc", "--cuda", url),
        user.start("add", "nvrtc", "--cuda", "13.0", "--index", f"{url}/none"),
        user.start(
            "add",
            "nvrtc",
            "--cuda",
            "13.0",
            http_proxy=f"{url}/",
            no_proxy="",
            CURIG_INDEX="http://127.0.0.1:9",
        ),
        user.start("wheels", f"--index-url={url}"),
        user.start("wheels", "r.txt", "--all"),
        user.start("wheels", f"{url}/r.txt"),
        user.start("sync", "--project", url),
        user.start("doctor", url),
    ]
    for attempt in attempts:
        said = "".join(attempt.communicate())
        assert "error: " in said and SECRET not in said, attempt.args
    for line in (f'z = "{url}/x.tar.gz"', f"z = {url}", f'z = {{ url = "{url}/x.rar" }}'):
        user.write(line)
        assert SECRET not in user.fails(2, "lock")
