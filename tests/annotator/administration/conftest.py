import json

import pytest
from click.testing import CliRunner

from annotator.cli import main
from annotator.projects.models import Role
from tests.factories import make_user
from tests.teamwork import add_tiny_scans, band, read


@pytest.fixture
def ann(project):
    return make_user("ann", project, Role.READER)


@pytest.fixture
def readings(project, ann):
    """Ann has finished three scans, each with ground glass in columns 0 to 3 and consolidation in 4 to 7."""
    return [read(scan, ann, band(0, 4, 1) + band(4, 8, 2)) for scan in add_tiny_scans(project, 3)]


@pytest.fixture
def layers(api, project):
    """`layers("post", "lesions/labels/", name="Cavity")` calls the API, and expects `status` or else success."""

    def call(method, path="", status=None, **body):
        response = getattr(api, method)(f"/api/projects/{project.pk}/layers/{path}", body)
        assert response.status_code in ([status] if status else [200, 201]), response.text
        project.refresh_from_db()
        return response.json()

    return call


@pytest.fixture
def command(transactional_db, project):
    """Run a command on the project. Returns its JSON or, with `fails`, what it printed."""

    def run(*words, fails=False, typed=None):
        result = CliRunner().invoke(main, [*words, "--project", project.name, "--json"], input=typed)
        assert result.exit_code == int(fails), result.output
        assert isinstance(result.exception, SystemExit | None), result.exception
        return result.output if fails else json.loads(result.stdout.splitlines()[-1])

    return run
