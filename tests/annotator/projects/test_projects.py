import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from pydicom import dcmread

from annotator.cli import main
from annotator.projects.models import Project
from imaging.meanings import MEANINGS
from tests.factories import log_in
from tests.teamwork import add_tiny_scans, band, read

NODULE = {"value": 1, "name": "Nodule", "color": "#e69f00"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": " STUDY "}, "already a project"),
        ({"name": "x", "layers": [{"name": "../up", "labels": [NODULE]}]}, "lower-case"),
        ({"name": "x", "layers": [{"name": "a", "labels": [NODULE, NODULE | {"name": "Mass"}]}]}, "value may be used"),
        ({"name": "x", "layers": [{"name": "a", "labels": [NODULE | {"value": 127}]}]}, "126"),
        ({"name": "x", "layers": [{"name": "a", "labels": [NODULE | {"role": "blob"}]}]}, "no coded meaning"),
        ({"name": "x", "labels": "lesion"}, "no field 'labels'"),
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


def test_a_patch_refuses_what_it_would_ignore_but_takes_back_what_get_gave(api, project):
    url = f"/api/projects/{project.pk}/"
    shown = api.get(url).json()
    assert api.patch(url, shown | {"train_seconds": 9}).json() == shown | {"train_seconds": 9}

    shown["layers"][1]["labels"][0]["name"] = "Nodule"
    refusal = api.patch(url, shown | {"iteration": 5, "archived": True, "autotrain": False})

    assert refusal.status_code == 400
    assert set(refusal.json()) == {"layers", "iteration", "archived", "autotrain"}
    assert "/api/projects/ID/layers/" in refusal.json()["layers"][0]
    assert Project.objects.get().train_seconds == 9


def test_a_new_project_takes_the_layers_of_another(api, project):
    layers = api.get(f"/api/projects/{project.pk}/").json()["layers"]

    assert api.post("/api/projects/", {"name": "Copy", "layers": layers}).status_code == 201
    assert Project.objects.get(name="Copy").layers == project.layers


@pytest.fixture
def new_project(live_server, page, lead):
    """Opens the dialog. Call it to create the project."""
    log_in(page, live_server, lead)
    page.goto(live_server.url)
    page.get_by_role("button", name="New project").click()
    page.get_by_label("Name", exact=True).fill("Mine")

    def create():
        page.get_by_role("button", name="Create project").click()
        page.wait_for_url("**/import/")
        return Project.objects.get()

    return create


def test_renaming_the_presets_labels_visibly_drops_their_codes(new_project, page, tmp_path):
    names, meanings = page.get_by_label("Label name"), page.get_by_label("Coded meaning", exact=True)
    expect(meanings.nth(2).locator("option:checked")).to_have_text("Ground glass opacity (DCM 112120)")

    for place, name in enumerate(["Solid nodule", "Mass", "Emphysema"], start=2):
        names.nth(place).fill(name)
        expect(meanings.nth(place)).to_have_value("")
    expect(page.get_by_text("No longer coded as")).to_have_count(3)
    names.nth(0).fill("Poumon droit")
    meanings.nth(0).select_option("right_lung")
    project = new_project()

    assert [label.role for layer in project.layers for label in layer.labels] == ["right_lung", "left_lung", "", "", ""]
    (scan,) = add_tiny_scans(project, 1)
    read(scan, project.memberships.get().user, band(0, 2, 1) + band(2, 4, 2) + band(4, 6, 3))
    done = CliRunner().invoke(main, ["export", "--project", "Mine", "--format", "seg", "--out", str(tmp_path / "out")])
    assert done.exit_code == 0, done.output
    segments = [each for file in tmp_path.rglob("*.dcm") for each in dcmread(file).get("SegmentSequence", [])]
    codes = {each.SegmentLabel: each.SegmentedPropertyTypeCodeSequence[0].CodeValue for each in segments}
    assert not {codes[name] for name in ("Solid nodule", "Mass", "Emphysema")} & {m.code for m in MEANINGS.values()}


def test_the_chest_preset_turned_into_a_liver_keeps_no_lung_logic(new_project, page):
    recipes = page.get_by_label("Recipe", exact=True)
    expect(recipes.nth(1).locator("option:checked")).to_contain_text("Lung lesions")

    page.get_by_label("Layer name").first.clear()
    page.keyboard.type("liver")

    expect(page.get_by_text("No longer treated as a layer of the chest")).to_have_count(2)
    expect(recipes.nth(1)).to_have_value("general")
    layers = [(layer.name, layer.recipe.name, layer.within) for layer in new_project().layers]
    assert layers == [("liver", "general", ""), ("lesions", "general", "liver")]


def test_a_project_starts_blank(new_project, page):
    page.locator("#preset").select_option("")
    page.get_by_label("Layer name").fill("kidneys")
    page.get_by_label("Label name").fill("Kidney")

    (layer,) = new_project().layers

    assert (layer.name, layer.recipe.name, layer.labels[0].role) == ("kidneys", "general", "")


def test_a_cohort_project_starts_from_a_data_sets_labels(new_project, page):
    def choose(text):
        page.get_by_label("dataset.json").set_input_files({"name": "dataset.json", "mimeType": "", "buffer": text})

    choose(b"labels: liver")
    expect(page.get_by_role("dialog")).to_contain_text("is not JSON")
    choose(b'\xef\xbb\xbf{"labels": {"background": 0, "left kidney": 3, "<b>stone</b>": 4}}')
    expect(page.get_by_label("Label name")).to_have_count(2)
    page.get_by_label("To measure a cohort").check()
    project = new_project()

    labels = [(label.value, label.name, label.role) for label in project.layer("structures").labels]
    assert (labels, project.assist_held_out) == ([(3, "left kidney", "left_kidney"), (4, "<b>stone</b>", "")], True)
    assert CliRunner().invoke(main, ["project", "purpose", "model", "--project", "Mine"]).exit_code == 0
    assert not Project.objects.get().assist_held_out


def test_a_lead_sets_the_window_whole_or_not_at_all(api, project):
    url = f"/api/projects/{project.pk}/"

    assert "both" in api.patch(url, {"window_width": 700}).json()["detail"]
    assert api.patch(url, {"window_width": 0, "window_level": 0}).status_code == 400
    assert api.patch(url, {"window_width": 700, "window_level": 0}).json()["window_level"] == 0
    assert api.patch(url, {"window_width": None, "window_level": None}).json()["window_width"] is None
