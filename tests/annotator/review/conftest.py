import pytest

from annotator.projects.models import Role
from tests.factories import make_user
from tests.teamwork import add_tiny_scans


@pytest.fixture
def readers(project):
    return [make_user(name, project, Role.READER) for name in ("ann", "bob", "cat")]


@pytest.fixture
def scan(project):
    return add_tiny_scans(project, 1)[0]
