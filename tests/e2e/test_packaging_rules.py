"""Markers and specifiers mean to curig what they mean to Python's `packaging`."""

import json
import platform
import random

import pytest
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from support.archives import wheel

MAJOR, MINOR, PATCH = map(int, platform.python_version_tuple())
TEXTS = {
    "os_name": ["posix", "nt"],
    "sys_platform": ["linux", "win32", "linux2", "linux darwin"],
    "platform_system": ["Linux", "linux", "Darwin"],
    "platform_machine": ["x86_64", "aarch64", "x86_64 AMD64"],
    "implementation_name": ["cpython", "pypy"],
    "platform_python_implementation": ["CPython", "PyPy"],
}


def random_marker(rng, depth=0):
    if depth < 3 and rng.random() < 0.45:
        left, word = random_marker(rng, depth + 1), rng.choice(["and", "or"])
        text = f"{left} {word} {random_marker(rng, depth + 1)}"
        return f"({text})" if rng.random() < 0.5 else text
    if rng.random() < 0.4:
        name = rng.choice(list(TEXTS))
        sign, value = rng.choice(["==", "!=", " in ", " not in "]), rng.choice(TEXTS[name])
    else:
        name = rng.choice(["python_version", "python_full_version", "implementation_version"])
        sign = rng.choice(["==", "!=", "<", "<=", ">", ">=", "~="])
        value = f"{MAJOR}.{MINOR + rng.randint(-2, 1)}"
        value += rng.choice(["", ".0", f".{PATCH}", f".{PATCH + 1}", ".0rc1"])
        if sign in ("==", "!=") and "rc" not in value and rng.random() < 0.3:
            return f"{name} {sign} '{value}.*'"
    sides = [name, rng.choice(['"{}"', "'{}'"]).format(value)]
    return rng.choice([sign, f" {sign} "]).join(sides[:: rng.choice([1, 1, -1])])


@pytest.mark.parametrize("seed", range(3))
def test_markers(demo, seed):
    rng, lock, expected = random.Random(seed), "", {}
    for number in range(200):
        marker = random_marker(rng)
        name, data = wheel(f"nvidia-m{number}", "1", {}, "any")
        (demo.project / name).write_bytes(data)
        lock += f"[[packages]]\nname = 'nvidia-m{number}'\nmarker = {json.dumps(marker)}"
        lock += f"\narchive = {{ path = '{name}' }}\n"
        expected[f"nvidia-m{number}"] = marker, Marker(marker).evaluate()
    (demo.project / "pylock.toml").write_text(lock)
    got = {w["name"] for w in demo.json("wheels", "pylock.toml")["wheels"]}
    assert [marker for name, (marker, holds) in expected.items() if (name in got) != holds] == []
    assert 20 < len(got) < 180


def random_version(rng, local=True):
    release = ".".join(str(rng.choice([0, 1, 2, 10])) for _ in range(rng.randint(1, 3)))
    endings = ["", "", "", "rc1", "a2", ".post1", ".dev1", "rc1.post1", ".post1.dev2"]
    return release + rng.choice(endings) + rng.choice(["", "", "", "+cu129", "+1"]) * local


def random_clause(rng):
    sign = rng.choice(["==", "!=", "<", "<=", ">", ">=", "~="])
    if sign in ("==", "!=") and rng.random() < 0.4:
        return f"{sign}{Version(random_version(rng)).base_version}.*"
    return sign + "1." * (sign == "~=") + random_version(rng, local=sign in ("==", "!="))


@pytest.mark.parametrize("seed", range(3))
def test_specifiers(user, seed):
    """Each project has one version, so what is taken says whether that matches."""
    rng, expected = random.Random(seed), {}
    (user.home / "index").mkdir()
    for number in range(300):
        text = ",".join(random_clause(rng) for _ in range(rng.choice([1, 1, 2])))
        near = str(Version(text.split(",")[0].lstrip("=!<>~").removesuffix(".*")).base_version)
        version = rng.choice(
            [
                random_version(rng),
                near,
                near + rng.choice([".0", "rc1", ".post1", "+cu129", ".dev1"]),
            ]
        )
        name, data = wheel(f"nvidia-s{number}", version, {}, "any")
        (user.home / "index" / name).write_bytes(data)
        specifier = SpecifierSet(text)
        expected[f"nvidia-s{number}", text, version] = specifier.contains(
            version, bool(specifier.prereleases)
        )
    sources = [name + text for name, text, _ in expected]
    report = user.json("wheels", *sources, "--best-effort", CURIG_INDEX=user.home / "index")
    got = {w["name"] for w in report["wheels"]}
    assert [case for case, holds in expected.items() if (case[0] in got) != holds] == []
    assert 30 < len(got) < 270
