import pytest

from annotator.exports.manifest import plan_export
from annotator.projects.models import Project
from imaging.errors import InputError
from tests.teamwork import add_tiny_scans, read


@pytest.mark.parametrize("setting", [{"needs_review": True}, {"readers_per_scan": 2}])
def test_export_says_that_finished_readings_await_review(api, project, lead, setting):
    api.patch(f"/api/projects/{project.pk}/", setting)
    read(add_tiny_scans(project, 2)[0], lead)
    said = "Readers have finished 1 scan, which can be exported once approved"

    page = api.get(f"/projects/{project.pk}/export/").text

    assert said in page
    assert "Nothing is confirmed" not in page
    with pytest.raises(InputError, match=said):
        plan_export(Project.objects.get(), "nifti", partly_confirmed=False)
