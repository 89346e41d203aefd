"""Breaks real installs in seeded, general ways, and holds doctor's verdict against the real import.
It then runs `curig fix` or the printed fix, and imports again.

CURIG_TEST_SEED chooses the damage, CURIG_TEST_DAMAGES how much for each install, and
CURIG_TEST_CURES how many of the broken copies get a fix. CURIG_TEST_CASE is a pattern for the cases
to keep, and CURIG_TEST_RIVAL names another curig to score on the same cases.
"""

import collections
import dataclasses
import functools
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from damage import ON_FIRST_USE, Breaker, libraries
from installs import UNLISTED

from conftest import installed

SEED = os.environ.get("CURIG_TEST_SEED", "1")
DAMAGES = int(os.environ.get("CURIG_TEST_DAMAGES", "12"))
CURES = int(os.environ.get("CURIG_TEST_CURES", "4"))
CASE = os.environ.get("CURIG_TEST_CASE", "")
RIVAL = os.environ.get("CURIG_TEST_RIVAL")
FAULTS = ("false ready", "false error", "wrong cause", "not cured", "offered again")
IMPORT_EACH = """
import importlib
for name in {}:
    try:
        importlib.import_module(name)
        print("imported", name)
    except Exception:
        pass
"""


def with_every_module(place, breaker):
    """A package works if each compiled module imports that does so when it is whole."""
    install = place.install
    if install.program:
        return install
    files = libraries(breaker.wheels[breaker.named[0]])
    modules = [
        file.split("site-packages/")[-1].split(".")[0].replace("/", ".")
        for file in files
        if re.search(r"\.(cpython-|abi3\.)", file) and "test" not in file
    ]
    place.install = dataclasses.replace(install, code=install.code + IMPORT_EACH.format(modules))
    good = re.findall(r"^imported (.*)", place.sandbox.run(*place.command).stdout, re.M)
    # Two builds of one module may not fit into one process.
    apart = [
        f"import subprocess as s, sys; s.check_call([sys.executable, '-c', 'import {name}'])"
        for name in modules
        if name not in good
        and place.sandbox.run(place.command[0], "-c", f"import {name}").returncode == 0
    ]
    code = "\n".join([install.code, *(f"import {name}" for name in good), *apart])
    return dataclasses.replace(install, code=code)


def draw(kinds, dice):
    """Takes from each kind in turn, so that the kinds with many files do not crowd out the rest."""
    ranked = [
        (rank + dice.random(), damage)
        for damages in kinds.values()
        for rank, damage in enumerate(dice.sample(damages, len(damages)))
    ]
    return [damage for _, damage in sorted(ranked, key=lambda pair: pair[0])][:DAMAGES]


@functools.cache
def has_gpu_code(path, _inode):
    return b"nv_fatbin" in subprocess.run(["readelf", "-SW", path], capture_output=True).stdout


def soname(path):
    """A wheel's copy has only this name, where conda's has the full version."""
    return re.sub(r"(\.so\.\d+).*", r"\1", Path(path).name)


class Truth:
    """What an import shows: that the package works, fails, or goes on without a file."""

    def __init__(self, place, breaker):
        files = [file for project in breaker.on_the_way for file in breaker.wheels[project]]
        self.names = {Path(one).name for one in libraries(files) if not ON_FIRST_USE.search(one)}
        self.own = {Path(file).name for file in libraries(breaker.wheels[breaker.named[0]])}
        self.loaded, self.had_kernels = self.read(place.truth)

    def read(self, outcome):
        paths = [path for path in outcome.loaded if Path(path).name in self.names]
        own = [path for path in paths if Path(path).name in self.own]
        has_kernels = any(has_gpu_code(path, os.stat(path).st_ino) for path in own)
        return {soname(path) for path in paths}, has_kernels

    def of(self, outcome, moved_to=()):
        loaded, has_kernels = self.read(outcome)
        # What the import no longer loads ahead of time is not lost if the loader will find it.
        loaded |= {soname(file) for one in moved_to for file in one.glob("lib*")}
        if not outcome.works or (self.had_kernels and not has_kernels):
            return "fails"
        return "works" if loaded >= self.loaded else "goes on"


def errors(report):
    return [finding for finding in report["findings"] if finding["severity"] == "error"]


def score(report, truth, culprits, is_extra):
    def names_it(finding):
        return any(
            word in json.dumps([finding["message"], finding["evidence"]]) for word in culprits
        )

    if report["verdict"] == "unknown":
        return "cannot tell"
    if errors(report):
        if truth == "works":
            return "false error"
        return "right" if names_it(errors(report)[0]) else "wrong cause"
    # A package that goes on without a file has lost what it used it for, which takes a warning,
    # unless that was only an extra.
    is_warned = truth == "goes on" and (is_extra or any(map(names_it, report["findings"])))
    return "right" if truth == "works" or is_warned else "false ready"


def cure(place, truth, report, by_curig):
    """Returns how it ended, and what was done."""
    sandbox, first = place.sandbox, errors(report)[0]
    env = ["env", f"PYTHONPATH={sandbox.env.get('PYTHONPATH', '')}"]
    if by_curig:
        options = ["--yes", "--driver", "580.65.06", "--gpu", f"sm_{place.install.gpu}"]
        result = sandbox.online(*env, sandbox.curig, "fix", place.target, *options)
        done = result.stdout + result.stderr
        if result.returncode != 0:
            return "declined", done
    else:
        lines = dict.fromkeys(finding["fix"] for finding in errors(report))
        done = " && ".join(lines)
        if any(re.search(r"\b(echo|sudo|conda) ", line) for line in lines):
            return "declined", done
        result = sandbox.online(*env, "bash", "-c", f"{done} && echo && printenv LD_LIBRARY_PATH")
        if result.returncode != 0:
            return "not cured", done + result.stderr
        sandbox.env["LD_LIBRARY_PATH"] = result.stdout.splitlines()[-1]
    outcome, again = place.observe(), errors(place.doctor(place.target))
    if first["fix"] in [finding["fix"] for finding in again]:
        return "offered again", done
    is_cured = truth.of(outcome) == "works" and not again
    return "cured" if is_cured else "not cured", f"{done} {again[:1]} {outcome.said[-200:]}"


@pytest.mark.parametrize("install", UNLISTED, ids=lambda install: install.name)
def test_doctor_says_of_a_damaged_install_what_its_import_shows(install):
    with installed(install) as place:
        sandbox, breaker, dice = (
            place.sandbox,
            Breaker(place),
            random.Random(f"{SEED} {install.name}"),
        )
        place.install = with_every_module(place, breaker)
        assert place.truth.works, place.truth.said
        assert errors(place.doctor(place.target)) == []
        truth, cases = Truth(place, breaker), draw(breaker.choices(), dice)
        curigs, extras = {"this": sandbox.curig}, breaker.extras()
        if RIVAL:
            curigs["rival"] = Path(shutil.copy(RIVAL, sandbox.top / "rival"))
        scores, faults = collections.defaultdict(collections.Counter), []

        def record(column, result, damage, detail):
            scores[column][result] += 1
            if column != "rival" and result not in ("right", "cured"):
                print(line := f"{install.name}: {column}: {result}: {damage}: {detail}")
                faults.extend([line] * (result in FAULTS))

        whole, variables, cures = place.top, dict(sandbox.env), dice.randrange(2)
        place.top, last_cure = whole.with_name("damaged"), cures + CURES
        for damage in (damage for damage in cases if re.search(CASE, str(damage))):
            if not place.top.exists():
                subprocess.run(["cp", "-al", whole, place.top], check=True)
            sandbox.env = dict(variables)
            for name, folders in breaker.apply(damage, place.top, whole).items():
                before = [variables[name]] if name in variables else []
                sandbox.env[name] = ":".join(map(str, folders + before))
            outcome = place.observe()
            moved = [place.top / "apart"] if damage.kind == "move onto the path" else []
            seen, reports = truth.of(outcome, moved), {}
            for name, curig in curigs.items():
                report = reports[name] = place.doctor(place.target, curig=curig)
                said = [finding["message"] for finding in report["findings"][:1]] or report["doubt"]
                detail = f"it {seen}; doctor: {said}; import: {outcome.said.strip()[-160:]!r}"
                is_extra = damage.project in extras or (damage.kind == "split all" and extras)
                # Damage to one wheel can hide another's library, which the loader then names.
                named = re.findall(r"([\w.-]+): cannot open shared object", outcome.said)
                culprits = breaker.culprits(damage) + named
                record(name, score(report, seen, culprits, is_extra), damage, detail)
            if seen != "works" and errors(reports["this"]) and cures < last_cure:
                cures += 1
                by_curig = cures % 2 and not install.program
                result, done = cure(place, truth, reports["this"], by_curig)
                record(
                    "curig fix" if by_curig else "printed fix", result, damage, repr(done[-700:])
                )
            elif breaker.undo(damage, place.top, whole):
                continue
            shutil.rmtree(place.top)
        print("score", install.name, json.dumps(scores))
        assert cases and not faults, "\n".join(faults)
