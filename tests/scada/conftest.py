import pytest

from tests.scada.site import Site


@pytest.fixture
def site(processes):
    return Site(processes)
