"""Confirming, finishing and ground truth, layer by layer."""

import numpy as np
import pytest
from playwright.sync_api import expect

from annotator.administration.layer_changes import add_layer, change_layer
from annotator.annotation.confirmation import confirmed_count
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.projects.models import Project
from annotator.projects.services import create_project
from annotator.scans.models import Scan
from imaging.layers import Label, Layer
from imaging.masks import CONFIRMED, IGNORE
from tests.at_viewer import PATIENCE_MS, two_densities
from tests.factories import add_scan
from tests.teamwork import read, truth_reading

ONES = np.ones((6, 32, 32), dtype=np.uint8)
NODES = Layer("nodes", (Label(1, "Node", "#00ff00"),))


def imported(scan, **masks):
    return store_confirmed(Scan.objects.get(pk=scan.pk), masks, source=Reading.Source.IMPORTED)


def status_of(scan):
    return Scan.objects.get(pk=scan.pk).status


def saved_layers(desk):
    """Those into which the reader has saved anything."""
    return set(desk.reading.slices.filter(revision__author=desk.reader).values_list("layer__name", flat=True))


def test_one_layer_is_confirmed_and_finished_alone_while_the_other_is_hidden(scan_with, sit_at, page):
    desk = sit_at(scan_with(lungs=ONES, lesions=ONES))
    page.get_by_label("Confirm lungs").uncheck()
    page.locator("[data-label='lungs:1']").get_by_title("Hide").click()

    desk.press("ArrowDown", "c")
    desk.shows("#pane-0 .standing", "Confirmed: lesions")
    desk.shows("[data-layer=lesions] .state", "1 / 6")
    desk.shows("[data-layer=lesions] .truth", "Ground truth: this reading")
    desk.finish()

    desk.shows("#reading-state", "Finished · 6 / 6")
    assert (saved_layers(desk), status_of(desk.scan)) == ({"lesions"}, "finished")
    assert truth_reading(desk.scan, "lungs") is None

    page.get_by_role("button", name="Reopen lungs").click()
    page.get_by_label("Confirm lungs").check()
    assert desk.value("[0, 1, 2, 3].map((slice) => viewer.seen.has(slice, ['lungs']))") == [False, False, True, False]
    assert status_of(desk.scan) == "finished"
    desk.finish()
    desk.shows("[data-layer=lungs] .state", "Finished")
    assert (desk.reading.status, truth_reading(desk.scan, "lungs")) == ("finished", desk.reading)


def test_the_choice_of_layers_is_kept_for_the_project_even_after_a_renaming(scan_with, sit_at, page, project):
    sit_at(scan_with(name="first"))
    page.get_by_label("Confirm lungs").uncheck()
    change_layer(project, project.layer("lungs"), name="airspace")
    add_layer(project, NODES)

    desk = sit_at(scan_with(name="second"))

    assert desk.value("viewer.progress.confirming") == ["lesions", "nodes"]


def test_a_finished_layer_is_spared_until_it_is_reopened(scan_with, sit_at, page):
    desk = sit_at(scan_with(lungs=ONES))
    page.get_by_role("button", name="Finish lungs").click()
    desk.shows("#finish-dialog[open]", "Finish lungs?")
    desk.press("Enter")
    desk.shows("[data-layer=lungs] .state", "Finished")
    expect(page.locator("#reading-state")).to_have_text("0 / 6 confirmed")

    desk.press("Control+z")
    desk.shows("#toasts", "The layer lungs is finished")
    desk.go_to(2)
    desk.press("c", "u", "Shift+1", "e")
    desk.drag((2, 5, 5))
    desk.press("-")
    assert desk.value("viewer.applySlices('AI', [{layer: 'lungs', index: 2, labels: new Uint8Array(1024)}])") == 0
    assert desk.value("viewer.marks.slice('lungs', 2)[0]") == CONFIRMED | 1
    assert (desk.saved("lungs") == CONFIRMED | 1).all()
    assert desk.reading.layers.get(layer__name="lungs").finished

    page.get_by_role("button", name="Reopen lungs").click()
    desk.shows("[data-layer=lungs] .state", "6 / 6")
    desk.drag((2, 5, 5))
    assert desk.saved("lungs")[2, 5, 5] == CONFIRMED


def test_finishing_says_which_main_layer_is_left_and_offers_it(scan_with, sit_at, page, project):
    add_layer(project, NODES)
    first, second = scan_with(name="first"), scan_with(name="second")
    desk = sit_at(first)
    page.get_by_label("Confirm nodes").uncheck()

    desk.finish("f")
    desk.shows("#layers-left-dialog[open]", "This scan still needs nodes")
    assert (desk.reading.status, status_of(first)) == ("open", "in_progress")
    page.get_by_role("button", name="Go on with nodes").click()
    expect(page.get_by_label("Confirm nodes")).to_be_checked()
    assert desk.value("viewer.pen.layer") == "nodes"
    desk.finish("f")

    page.wait_for_url(f"**/scans/{second.pk}/")
    desk.ready()
    assert status_of(first) == "finished"
    expect(page.get_by_label("Confirm nodes")).not_to_be_checked()


def test_a_reader_of_one_layer_is_not_sent_back_to_the_scans_they_have_done(scan_with, sit_at, page, project):
    add_layer(project, NODES)
    scans = [scan_with(name=name) for name in "abc"]
    desk = sit_at(scans[0])
    page.get_by_label("Confirm nodes").uncheck()

    for following in scans[1:]:
        desk.finish("f")
        with page.expect_navigation(url=lambda url: "slice" not in url):
            page.get_by_role("button", name="Open the next scan", exact=True).click()
        desk.ready()
        assert desk.value("viewer.scan.id") == following.pk


@pytest.mark.parametrize("drawn", [6, 2], ids=["whole", "partial"])
def test_imported_lungs_open_in_the_readers_own_reading_and_stay_the_truth(scan_with, sit_at, page, drawn):
    scan = scan_with(lungs=ONES * 2, lesions=ONES)
    lungs = ONES.copy()
    lungs[drawn:] = IGNORE
    source = imported(scan, lungs=lungs)
    desk = sit_at(scan, "slice=1")
    expect(page.locator("#reading-state")).to_have_text("0 / 6 confirmed")
    desk.shows("[data-layer=lungs] .truth", "Ground truth: the imported mask")
    assert desk.value("[viewer.editable, viewer.marks.slice('lungs', 1)[0]]") == [True, CONFIRMED | 1]

    desk.press("c", "u", "Control+z", "End", "c", "Shift+H")
    proposed = "viewer.applySlices('AI', [{layer: 'lungs', index: 4, labels: new Uint8Array(1024)}], {edited: false})"
    assert desk.value(proposed) == 0
    page.get_by_role("button", name="Original proposal").click()
    desk.shows("#offer", "Restore")
    desk.press("Enter")
    desk.finish()

    desk.shows("#reading-state", "Finished")
    assert saved_layers(desk) == {"lesions"}
    assert (truth_reading(scan, "lungs"), truth_reading(scan)) == (source, desk.reading)


def test_inherited_lungs_that_the_reader_edits_become_the_truth_once_finished(scan_with, sit_at):
    scan = scan_with()
    source = imported(scan, lungs=ONES)
    desk = sit_at(scan)

    desk.press("Shift+1", "x")
    desk.drag((2, 5, 5))
    desk.shows("#toasts", "Your lungs will take the place of the imported mask")
    desk.saved()
    desk.press("Control+z", "e")
    desk.drag((2, 5, 5))
    desk.saved()
    assert truth_reading(scan, "lungs") == source
    desk.finish()

    desk.shows("[data-layer=lungs] .truth", "Ground truth: this reading")
    assert truth_reading(scan, "lungs") == desk.reading


def test_after_lesions_are_imported_over_a_finished_reading_each_layer_leads_to_its_truth(
    scan_with, sit_at, page, lead, live_server, project
):
    scan = scan_with()
    read(scan, lead)
    source = imported(scan, lesions=ONES)

    desk = sit_at(scan)
    desk.shows("#notice", "The imported mask, shown read-only")
    desk.shows("[data-layer=lesions] .truth", "Ground truth: this reading")
    page.locator("[data-layer=lungs]").get_by_role("link", name="your reading").click()

    desk.shows("#reading-state", "Superseded")
    desk.shows("[data-layer=lesions] .state", "Superseded")
    desk.shows("#notice", "Superseded: the ground truth of lesions is the imported mask.")
    desk.shows("[data-layer=lungs] .truth", "Ground truth: this reading")
    page.get_by_role("button", name="Reopen", exact=True).click()
    page.get_by_role("button", name="Finish", exact=True).click()
    desk.shows("#reading-state", "Superseded")
    assert truth_reading(scan) == source

    page.goto(f"{live_server.url}/projects/{project.pk}/review/")
    badges = page.locator("#review-rows .badge")
    expect(badges).to_have_text(["Imported · truth of lesions", "lead · truth of lungs"], timeout=PATIENCE_MS)

    desk = sit_at(scan, "reading=mine")
    page.get_by_role("button", name="Reopen lesions").click()
    page.get_by_role("button", name="Finish lesions").click()
    desk.shows("#reading-state", "Finished")
    assert truth_reading(scan) == desk.reading


def test_imported_lungs_alone_are_not_called_finished(scan_with, sit_at, page):
    scan = scan_with()

    sit_at(scan, f"reading={imported(scan, lungs=ONES).pk}")

    expect(page.locator("#reading-state")).to_have_text("0 / 6 confirmed")


def test_the_viewer_counts_confirmed_slices_as_the_worklist_does(scan_with, sit_at, page, api, project):
    island = np.zeros_like(ONES)
    island[1:4, 4:8, 4:8] = 1
    desk = sit_at(scan_with(lungs=np.roll(island, 1, axis=0), lesions=island))

    def both_say(count):
        desk.saved()
        desk.shows("#reading-state", f"{count} / 6 confirmed")
        [row] = api.get(f"/api/projects/{project.pk}/worklist/").json()["results"]
        assert row["confirmed_slices"] == confirmed_count(desk.reading.scan, desk.reading) == count

    page.get_by_label("Confirm lungs").uncheck()
    desk.press("c")
    both_say(1)
    page.get_by_label("Confirm lungs").check()
    desk.press("ArrowDown", "c", "ArrowUp")
    both_say(1)
    desk.finish()
    desk.shows("#reading-state", "Finished")
    both_say(6)

    page.get_by_role("button", name="Reopen", exact=True).click()
    expect(page.get_by_role("button", name="Eraser")).to_be_enabled()
    desk.go_to(2)
    desk.press("x")
    desk.drag((2, 5, 5))
    both_say(4)
    desk.press("Shift+1")
    desk.drag((2, 5, 5))
    both_say(3)
    page.get_by_label("Confirm lungs").uncheck()
    desk.finish()
    desk.shows("#reading-state", "Finished")
    both_say(6)


def test_no_layer_gets_lung_logic_by_its_name(sit_at, page, lead):
    labels = (Label(40, "Cyst", "#00ff00"), Label(7, "Tumour", "#ff0000"))
    layers = [Layer("lungs", (Label(3, "Liver", "#0000ff"),)), Layer("lesions", labels, within="lungs"), NODES]
    project = create_project("Liver", layers, lead=lead)
    scan = add_scan(project, two_densities())
    liver = np.zeros_like(ONES)
    liver[..., :16] = 3
    store_proposal(scan, project.layer("lungs"), liver, source=Proposal.Source.IMPORTED)
    desk = sit_at(scan)
    assert desk.value("[viewer.pen, viewer.settings.width]") == [{"layer": "lungs", "value": 3}, 400]

    desk.press("b")
    expect(page.locator("#inside")).to_be_hidden()
    desk.press("Shift+2")
    page.get_by_label("Inside lungs").check()
    desk.drag((2, 10, 10), (2, 10, 20))
    desk.press("Shift+3")
    desk.drag((2, 20, 10))

    assert desk.saved()[2, [10, 10, 20], [10, 20, 10]].tolist() == [40, 0, 7]


@pytest.mark.parametrize("begun", [True, False])
def test_an_archived_projects_scans_are_only_shown(scan_with, sit_at, page, lead, begun):
    scan = scan_with()
    if begun:
        read(scan, lead, ONES, finish=False)
    Project.objects.update(archived=True)
    written = []
    page.on("request", lambda request: request.method != "GET" and written.append(request.url))

    desk = sit_at(scan)
    desk.press("c", "f", "Shift+H")

    desk.shows("#notice", "This project is archived")
    expect(page.get_by_role("button", name="Eraser")).to_be_disabled()
    assert desk.value("viewer.marks.slice('lesions', 2)[0]") == (CONFIRMED | 1 if begun else 0)
    assert (written, scan.readings.count()) == ([], begun)


def test_finishing_an_unaided_scan_does_not_replace_imported_lungs_with_blank_ones(scan_with, sit_at):
    scan = scan_with()
    lungs = store_confirmed(scan, {"lungs": ONES}, source=Reading.Source.IMPORTED)
    scan.unassisted = True
    scan.save(update_fields=["unassisted"])
    desk = sit_at(scan)

    desk.finish()

    desk.shows("#reading-state", "Finished")
    assert truth_reading(scan, "lungs") == lungs
