import pytest

from annotator.annotation.readings import open_reading
from tests.at_viewer import two_densities
from tests.factories import add_scan


@pytest.fixture
def scan(project):
    return add_scan(project, two_densities((3, 2, 2)))


@pytest.fixture
def reading(scan, lead):
    return open_reading(scan, lead)
