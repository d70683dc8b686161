import pytest
from playwright.sync_api import expect

from annotator.projects.models import Project
from tests.factories import log_in

NODULE = {"value": 1, "name": "Nodule", "color": "#e69f00"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": " STUDY "}, "already a project"),
        ({"name": "x", "layers": [{"name": "../up", "labels": [NODULE]}]}, "lower-case"),
        ({"name": "x", "layers": [{"name": "a", "labels": [NODULE, NODULE | {"name": "Mass"}]}]}, "value may be used"),
        ({"name": "x", "layers": [{"name": "a", "labels": [NODULE | {"value": 127}]}]}, "126"),
    ],
)
def test_a_faulty_project_is_refused_with_the_cause(project, api, body, cause):
    response = api.post("/api/projects/", body)

    assert response.status_code == 400
    assert cause in response.text


def test_only_a_changed_protocol_makes_a_new_version(project, api):
    url = f"/api/projects/{project.pk}/protocols/"
    for text in ("Include vessels.", "Include vessels.", "Leave vessels out."):
        api.post(url, {"text": text})

    versions = [(protocol["version"], protocol["text"]) for protocol in api.get(url).data]

    assert versions == [(2, "Leave vessels out."), (1, "Include vessels.")]


def test_a_lead_defines_labels_and_changes_settings_in_the_browser(live_server, page, lead):
    log_in(page, live_server, lead)
    page.goto(live_server.url)
    page.get_by_role("button", name="New project").click()
    page.get_by_label("Name", exact=True).fill("<b>Nodules</b>")
    page.locator("#preset").select_option("lesion")
    page.get_by_role("button", name="Add a label to lesions").click()
    page.keyboard.type("Cavity")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Start iterations automatically").uncheck()
    page.get_by_role("button", name="Save settings").click()

    expect(page.locator("#toasts")).to_contain_text("saved")
    expect(page.locator("#project")).to_have_text("<b>Nodules</b>")
    project = Project.objects.get()
    assert [(label.value, label.name) for label in project.layer("lesions").labels] == [(1, "Lesion"), (2, "Cavity")]
    assert not project.auto_train
