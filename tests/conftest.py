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
