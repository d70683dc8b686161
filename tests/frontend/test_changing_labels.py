"""Labels and layers that change between two openings of a scan, or under an open page."""

import numpy as np
from playwright.sync_api import expect

from annotator.administration.label_changes import add_label, merge_label
from annotator.administration.layer_changes import add_layer, change_layer, set_layer_retired
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Reading
from annotator.annotation.unreviewed import send_back
from annotator.jobs.models import Job
from imaging.masks import CONFIRMED
from tests.frontend.test_layers import NODES, ONES, status_of
from tests.teamwork import read, truth_reading

ADDED = "Pneumothorax was added after these slices were confirmed."


def await_no_proposal():
    Job.objects.all().delete()


def add_pneumothorax(project):
    value = add_label(project, project.layer("lesions"), name="Pneumothorax", color="#ff00ff")
    await_no_proposal()
    return value


def test_a_scan_that_is_sent_back_for_a_new_label_is_looked_at_and_finished_again(
    scan_with, sit_at, page, project, lead
):
    scan = scan_with()
    read(scan, lead, ONES)
    value = add_pneumothorax(project)
    assert send_back(project, project.layer("lesions"), project.scans.all()) == {scan.pk}

    desk = sit_at(scan)
    desk.shows("#notice", ADDED)
    expect(page.locator("#reading-state")).to_have_text("0 / 6 confirmed")
    desk.shows("[data-layer=lungs] .state", "Finished")
    assert desk.value("[...viewer.seen.whole.lesions]") == [2]
    page.locator(f"[data-label='lesions:{value}'] .choice").click()
    desk.press("b")
    desk.drag((2, 10, 10))
    desk.finish()

    desk.shows("#reading-state", "Finished · 6 / 6")
    expect(page.locator("#notice")).not_to_contain_text(ADDED)
    assert desk.saved()[2, 10, [10, 20]].tolist() == [CONFIRMED | value, CONFIRMED | 1]
    assert status_of(scan) == "finished"


def test_a_reader_reopens_only_what_a_new_label_or_layer_has_left(scan_with, sit_at, page, project, lead):
    scan = scan_with()
    read(scan, lead, ONES)
    add_pneumothorax(project)
    desk = sit_at(scan)
    desk.shows("#notice", ADDED)
    expect(page.locator("#reading-state")).to_have_text("0 / 6 confirmed")

    page.get_by_role("button", name="Reopen and look again").click()
    desk.shows("#notice", "confirm them again")
    desk.go_to(0)
    desk.press(*["c", "ArrowDown"] * 6)
    expect(page.locator("#notice")).not_to_contain_text(ADDED, timeout=30_000)
    desk.press("Shift+F")
    desk.shows("#reading-state", "Finished")

    add_layer(project, NODES)
    await_no_proposal()
    desk = sit_at(scan)
    desk.shows("#notice", "Nodes: still to be read")
    page.get_by_role("button", name="Reopen and go on").click()
    page.get_by_label("Confirm nodes").wait_for()
    assert desk.value("[viewer.progress.confirming, viewer.pen.layer]") == [["nodes"], "nodes"]
    desk.finish()
    desk.shows("#reading-state", "Finished")


def test_an_imported_mask_that_lacks_a_label_is_taken_up_by_whoever_opens_it(scan_with, sit_at, project):
    scan = scan_with()
    store_confirmed(scan, {"lesions": ONES}, source=Reading.Source.IMPORTED)
    add_pneumothorax(project)

    desk = sit_at(scan)
    desk.shows("#notice", ADDED)
    desk.finish()

    desk.shows("#reading-state", "Finished")
    assert (desk.saved() == CONFIRMED | 1).all()
    assert truth_reading(scan) == desk.reading


def test_unsent_work_outlives_every_change_and_says_nothing_of_a_new_label(scan_with, sit_at, page, project):
    desk = sit_at(scan_with(lungs=ONES))
    page.route("**/revisions/", lambda route: route.abort())
    desk.press("Shift+4", "b")
    desk.drag((2, 10, 10))
    desk.press("c", "ArrowDown", "c")
    desk.save_state_is("offline")
    desk.value("await new Promise((resolve) => setTimeout(resolve, 500))")
    page.close()
    lungs = project.layer("lungs")
    value = add_pneumothorax(project)
    merge_label(project, project.layer("lesions"), 2, into=1)
    change_layer(project, project.layer("lesions"), name="opacities")
    set_layer_retired(project, lungs, True)
    add_layer(project, NODES)

    desk = sit_at(desk.scan, tab=page.context.new_page())

    desk.shows("#notice", ADDED)
    assert desk.value("[viewer.marks.layers, viewer.marks.slice('opacities', 2)[330]]") == [["opacities", "nodes"], 1]
    part = desk.reading.layers.get(layer__name="opacities")
    assert (part.confirmed_slices, part.unreviewed) == (2, [value])
    assert read_marks(desk.reading, lungs)[2:4].min() == CONFIRMED | 1
    assert desk.value("[...viewer.seen.whole.opacities]") == [2]


def test_an_open_page_says_that_the_labels_have_changed(scan_with, sit_at, page, project):
    desk = sit_at(scan_with())
    add_pneumothorax(project)

    desk.press("c")

    desk.shows("#notice", "labels or layers have changed")
    desk.press("f")
    desk.shows("#toasts", "Reload before finishing")
    page.get_by_role("button", name="Reload").click()
    desk.shows("#notice", ADDED)


def test_the_history_restores_a_revision_from_before_a_merge_with_todays_labels(scan_with, sit_at, page, project):
    desk = sit_at(scan_with(lesions=ONES * 3))
    desk.press("Shift+4", "b")
    desk.drag((2, 10, 10))
    desk.saved()
    desk.press("e")
    desk.drag((2, 10, 10))
    desk.saved()
    merge_label(project, project.layer("lesions"), 2, into=1)
    merge_label(project, project.layer("lesions"), 3, into=add_pneumothorax(project))
    desk = sit_at(desk.scan)

    desk.press("Shift+H")
    page.get_by_role("button", name="1. Brush").click()
    desk.shows("#offer", "Restore revision 1?")
    desk.press("Enter")

    assert desk.saved()[2, 10, [10, 20]].tolist() == [1, 4]
    assert np.unique(desk.saved()).tolist() == [1, 4]
