"""`curig fix` on real software, judged by the real import and the installer's own check."""

import dataclasses
import json
import os
import re
from pathlib import Path


def files_in(top):
    """A file that was moved away and back has its inode, size and date."""
    found = {}
    for folder, folders, files in os.walk(top):
        found |= dict.fromkeys(Path(folder, name) for name in folders)
        for name in files:
            status = Path(folder, name).lstat()
            found[Path(folder, name)] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return found


def complaints(place):
    said = place.sandbox.online("uv", "pip", "check", "-p", place.top).stderr
    return set(re.findall(r"^The package .*", said, re.M))


def fix(place, *arguments, driver="580.65.06", say=print):
    options = ["--json", "--driver", driver, "--gpu", f"sm_{place.install.gpu}"]
    result = place.sandbox.online(place.sandbox.curig, "fix", place.target, *options, *arguments)
    say(result.stdout, result.stderr)
    assert result.returncode in (0, 1)
    report = json.loads(result.stdout)
    assert result.returncode == bool(report["left"])
    return report


def check_cure(place, driver="580.65.06"):
    """Returns doctor's report on the cured environment, or None if it is to be refused."""
    before, old_complaints = files_in(place.top), complaints(place)
    report = fix(place, "--yes", driver=driver)
    if place.install.left_by_fix:
        assert place.install.left_by_fix in report["left"][0]["fix"]
        assert files_in(place.top) == before
        return None
    try:
        assert (report["state"], report["left"]) == ("applied", [])
        if place.install.program:
            launched = place.install
            place.install = dataclasses.replace(launched, program=(report["launcher"],))
            outcome, place.install = place.observe(), launched
        else:
            outcome = place.observe()
        assert outcome.works, outcome.said
        assert complaints(place) <= old_complaints
        assert fix(place, "--yes", driver=driver)["state"] == "unchanged"
        cured = place.doctor(place.target, driver=driver)
    finally:
        fix(place, "--undo")
    assert files_in(place.top) == before
    assert not list(place.sandbox.top.glob("data/curig/launchers/*"))
    return cured


def test_what_is_broken_is_cured_and_what_is_not_is_left_alone(place):
    if place.install.culprit is not None:
        check_cure(place)
        return
    before = files_in(place.top)
    report = fix(place, "--yes")
    assert (report["state"], report["steps"], report["left"]) == ("unchanged", [], [])
    assert files_in(place.top) == before


def test_a_framework_gets_the_build_for_the_machine(misfit):
    place, row = misfit
    assert not place.doctor(place.target, driver=row.driver)["ready"]
    if cured := check_cure(place, row.driver):
        assert (cured["verdict"], cured["cuda"]) == ("ready", row.cuda)
