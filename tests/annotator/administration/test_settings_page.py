import pytest
from playwright.sync_api import expect

from annotator.projects.models import Project, Role
from annotator.scans.models import Scan
from tests.factories import log_in, make_user


@pytest.fixture
def settings_page(page, live_server, project, lead):
    log_in(page, live_server, lead)
    return lambda: page.goto(f"{live_server.url}/projects/{project.pk}/settings/")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def submit(page, name):
    press(page.get_by_role("dialog"), name)


def labels(project):
    project.refresh_from_db()
    return [(label.name, label.role) for label in project.layer("lesions").labels]


def test_a_lead_adds_a_label_and_settles_the_scans_that_are_unreviewed(settings_page, page, project, readings):
    settings_page()
    press(page, "Add a label to lesions")
    page.keyboard.type("<b>Cavity</b>")
    submit(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("3 finished scans unreviewed")
    assert len(labels(project)) == 3
    submit(page, "Confirm")
    expect(page.locator("#unreviewed")).to_contain_text("3 scans unreviewed for <b>Cavity</b> in lesions")

    page.get_by_role("link", name="Worklist").click()
    expect(page.locator("#unreviewed-notice")).to_contain_text("3 scans are unreviewed for <b>Cavity</b>.")
    page.get_by_role("link", name="See which").click()
    page.get_by_label("case-2").uncheck()
    press(page, "Declare absent")
    expect(page.get_by_role("dialog")).to_contain_text("2 finished scans more")
    submit(page, "Declare absent")
    expect(page.locator("#unreviewed")).to_contain_text("1 scan unreviewed")
    press(page, "Send back")
    submit(page, "Send back")

    expect(page.locator("#unreviewed")).to_be_hidden()
    assert [scan.status for scan in Scan.objects.order_by("pk")] == ["finished", "finished", "in_progress"]


def test_a_lead_renames_reorders_merges_retires_and_restores(settings_page, page, project):
    settings_page()
    shown = page.get_by_label("Layer lesions", exact=True)
    expect(shown).to_contain_text("Ground glass opacity (DCM 112120)")
    press(page, "Edit the label Ground glass")
    page.get_by_label("Label name").fill("Nodule")
    expect(page.get_by_label("Coded meaning")).to_have_value("")
    expect(page.get_by_role("dialog")).to_contain_text("No longer coded as Ground glass opacity")
    submit(page, "Save")
    press(page, "Edit the label Consolidation")
    page.get_by_label("Label name").fill("Dense")
    page.get_by_label("Coded meaning").select_option("consolidation")
    submit(page, "Save")
    press(page, "Move the label Dense up")
    expect(shown.locator("tbody tr").first).to_contain_text("Dense")
    press(page, "Merge the label Pleural effusion")
    submit(page, "Merge…")
    expect(page.get_by_role("dialog")).to_contain_text("A merge is final")
    page.get_by_label("Merge into").select_option("Nodule")
    submit(page, "Merge…")
    submit(page, "Confirm")
    expect(shown).to_contain_text("Merged into Nodule")
    for action in ("Retire", "Restore"):
        press(page, f"{action} the label Nodule")
        submit(page, action)

    expect(page.get_by_role("button", name="Retire the label Nodule")).to_be_visible()
    assert labels(project) == [("Dense", "consolidation"), ("Nodule", "")]


def test_a_lead_adds_a_layer_and_puts_another_inside_it(settings_page, page, project):
    settings_page()
    expect(page.locator("#layers")).to_contain_text("Lies within lungs")
    press(page, "Add a layer")
    page.get_by_label("Layer name").fill("liver")
    page.get_by_label("Label name").fill("Liver")
    submit(page, "Add")
    expect(page.locator("#layers")).to_contain_text("Liver")
    press(page, "Edit the layer lesions")
    page.get_by_label("Recipe").select_option("general")
    page.get_by_label("Lies within").select_option("liver")
    submit(page, "Save")
    submit(page, "Confirm")

    expect(page.locator("#layers")).to_contain_text("Lies within liver")
    assert Project.objects.get().layer("lesions").recipe.name == "general"


def test_two_leads_with_settings_open_do_not_undo_each_other(settings_page, page, api, project, layers):
    settings_page()
    press(page, "Edit the label Ground glass")
    layers("patch", "lesions/labels/1/", name="Nodule")
    api.patch(f"/api/projects/{project.pk}/", {"needs_review": True})
    api.post(f"/api/projects/{project.pk}/protocols/", {"text": "Theirs"})

    page.get_by_label("Colour").fill("#123456")
    submit(page, "Save")
    expect(page.locator("#toasts")).to_contain_text("Someone else has changed")
    expect(page.locator("#layers")).to_contain_text("Nodule")
    page.get_by_label("Start iterations automatically").uncheck()
    press(page, "Save settings")
    expect(page.get_by_label("A reviewer approves")).to_be_checked()
    page.get_by_label("Labelling protocol").fill("Mine")
    press(page, "Save as a new version")
    expect(page.locator("#toasts")).to_contain_text("saved version 1 meanwhile")

    assert labels(project)[0] == ("Nodule", "")
    assert (project.needs_review, project.auto_train, project.protocols.get().text) == (True, False, "Theirs")


def test_a_project_is_archived_left_and_deleted_in_the_browser(settings_page, page, live_server, project, lead, ann):
    settings_page()
    press(page, "Archive")
    expect(page.get_by_role("button", name="Save settings")).to_be_disabled()
    log_in(page, live_server, ann)
    page.goto(live_server.url)
    expect(page.get_by_role("link", name="Study")).to_be_hidden()
    page.get_by_text("1 archived").click()
    page.once("dialog", lambda question: question.accept())
    press(page, "Leave Study")
    expect(page.get_by_text("1 archived")).to_be_hidden()

    log_in(page, live_server, lead)
    settings_page()
    press(page, "Unarchive")
    expect(page.get_by_role("button", name="Save settings")).to_be_enabled()
    page.wait_for_load_state()
    press(page, "Delete…")
    page.get_by_label("To confirm").fill("Stud")
    expect(page.get_by_role("button", name="Delete the project")).to_be_disabled()
    page.get_by_label("To confirm").fill("Study")
    press(page, "Delete the project")

    page.wait_for_url(f"{live_server.url}/")
    assert not Project.objects.exists()


def test_saving_keeps_another_leads_change_and_takes_an_edited_protocol_along(settings_page, page, project):
    settings_page()
    expect(page.locator("#version")).to_have_text("None yet")
    Project.objects.update(readers_per_scan=2)
    page.get_by_label("Labelling protocol").fill("Leave out vessels.")
    page.get_by_label("seconds of training").fill("60")
    press(page, "Save settings")

    expect(page.get_by_text("The settings and the protocol are saved.")).to_be_visible()
    assert Project.objects.values_list("readers_per_scan", "train_seconds").get() == (2, 60)
    assert project.protocols.get().text == "Leave out vessels."


def test_an_arrow_key_changes_no_role_until_it_is_confirmed(page, live_server, project, lead):
    member = make_user("rita", project, Role.REVIEWER).memberships
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/team/")
    role = page.get_by_label("Role of rita")

    for leave in (lambda: page.keyboard.press("Escape"), role.blur):
        role.press("ArrowDown")
        expect(page.get_by_role("button", name="Apply")).to_be_visible()
        leave()
        expect(role).to_have_value("2")
    for dismiss in (lambda: page.keyboard.press("Escape"), lambda: page.mouse.click(700, 700)):
        role.click()
        page.wait_for_selector("select:open")
        page.keyboard.press("ArrowDown")
        dismiss()
        expect(role).to_have_value("2")
    role.press("ArrowUp")
    assert member.get().role == Role.REVIEWER
    role.press("Enter")

    expect(page.get_by_text("rita is now a reader.")).to_be_visible()
    assert member.get().role == Role.READER
