import os

import pytest

from support.server import Site


@pytest.fixture
def new_site():
    sites = []

    def start(**options):
        sites.append(Site(**options))
        return sites[-1]

    yield start
    for started in sites:
        started.stop()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless the test needs a GPU or ../shared."""
    report = yield
    if report.skipped and os.environ.get("CURIG_TEST_NO_SKIPS"):
        reason = str(report.longrepr[-1])
        if "a GPU" not in reason and "../shared" not in reason:
            report.outcome, report.longrepr = "failed", f"CI allows no such skip. {reason}"
    return report
