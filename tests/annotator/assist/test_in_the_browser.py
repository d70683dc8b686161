import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import ndimage

from annotator.jobs.models import Worker
from annotator.scans.models import Split
from imaging.masks import confirm, labels_of
from imaging.metrics.overlap import dice, volume_ml
from tests.at_viewer import AtViewer
from tests.factories import log_in

PATIENTLY = {"timeout": 180_000}


class Reader(AtViewer):
    def __init__(self, page, live_server, case, index):
        self.case = case
        log_in(page, live_server, case.reading.reader)
        super().__init__(page, f"{live_server.url}/scans/{case.scan.pk}/?slice={index}")

    def gesture(self, *voxels, alt=False):
        if alt:
            self.page.keyboard.down("Alt")
        self.drag(*((0, int(row), int(column)) for row, column in voxels))
        self.page.keyboard.up("Alt")

    def saving(self):
        return self.page.expect_response(re.compile("/revisions/$"), **PATIENTLY)

    def press_and_save(self, key):
        with self.saving():
            self.page.keyboard.press(key)
        return self.case.marks()

    def correct_with_clicks(self, index):
        truth = self.case.truth[index]
        self.page.keyboard.press("a")
        for _ in range(12):
            shown = self.case.marks()[index]
            if dice(shown, truth) > 0.88:
                return
            depth = ndimage.distance_transform_edt((shown > 0) != (truth > 0))
            voxel = np.unravel_index(depth.argmax(), depth.shape)
            with self.saving():
                self.gesture(voxel, alt=not truth[voxel])


@pytest.fixture
def read(page, live_server):
    return lambda case, index=0: Reader(page, live_server, case, index)


def test_a_correction_on_one_slice_improves_an_untouched_neighbour(workers, case, read, page):
    before, index = case.marks(), case.worst_slice()
    reader = read(case, index)
    reader.correct_with_clicks(index)
    confirmed = reader.press_and_save("c")

    expect(page.locator("#assist-news")).to_contain_text("Better proposals are ready", **PATIENTLY)
    page.keyboard.press("Shift+T")
    expect(page.locator("#offer")).to_contain_text("Better proposals")
    page.keyboard.press("Escape")
    assert np.array_equal(case.marks(), confirmed)
    taken = reader.press_and_save("t")

    assert dice(labels_of(confirmed[index]), case.truth[index]) > dice(before[index], case.truth[index])
    assert dice(taken[index + 1], case.truth[index + 1]) > dice(before[index + 1], case.truth[index + 1]) + 0.02
    assert np.array_equal(taken[index], confirmed[index])
    assert set(case.reading.slices.filter(current=True, edited=True).values_list("index", flat=True)) == {index}
    expect(page.locator("#assist-take")).to_be_hidden()
    assert np.array_equal(reader.press_and_save("Control+z"), confirmed)
    expect(page.locator("#assist-take")).to_be_visible()


def test_slices_out_of_view_update_by_themselves_if_chosen_and_the_one_in_view_waits(workers, case, read, page):
    before, index = case.marks(), case.worst_slice()
    case.save(index, confirm(case.truth[index]))
    reader = read(case, index + 1)
    expect(page.locator("#assist-news")).to_contain_text("Better proposals are ready", **PATIENTLY)

    with reader.saving():
        page.get_by_label("out of view").check()

    assert not np.array_equal(case.marks()[index - 1], before[index - 1])
    assert np.array_equal(case.marks()[index + 1], before[index + 1])
    expect(page.locator("#assist-news")).to_contain_text("ready for 1 slice:")


def test_a_box_adds_and_an_alt_scribble_removes_one_undo_step_each(workers, case, read, page):
    index = case.worst_slice()
    case.save(index, np.zeros_like(case.truth[index]))
    patches = ndimage.label(case.truth[index])[0]
    patch = patches == np.bincount(patches[patches > 0]).argmax()
    voxels = np.argwhere(patch)
    middle = np.array(np.unravel_index(ndimage.distance_transform_edt(patch).argmax(), patch.shape))
    reader = read(case, index)

    page.keyboard.press("Shift+A")
    with reader.saving():
        reader.gesture(voxels.min(axis=0), voxels.max(axis=0))
    boxed = case.marks()[index]
    page.keyboard.press("a")
    with reader.saving():
        reader.gesture(middle - 1, middle + 1, alt=True)

    assert dice(boxed, patch.astype(np.uint8)) > 0.6
    assert boxed[tuple(middle)]
    assert not case.marks()[index][tuple(middle)]
    assert np.array_equal(reader.press_and_save("Control+z")[index], boxed)


def test_undo_before_the_answer_cancels_the_click_and_keeps_the_stroke(workers, case, read, page):
    reader, held = read(case), []
    page.keyboard.press("b")
    with reader.saving():
        reader.gesture((48, 36))
    page.route("**/gestures/", lambda route: held.append(route))
    page.keyboard.press("a")
    with page.expect_request("**/gestures/"):
        reader.gesture((30, 60))

    page.keyboard.press("Control+z")
    expect(page.locator("#toasts")).to_contain_text("The AI click is cancelled")
    held[0].continue_()
    page.unroute("**/gestures/")
    with reader.saving():
        reader.gesture((70, 20), (72, 22))

    assert reader.value("viewer.history.done.map(({ note }) => note)") == ["Brush", "AI scribble"]


def test_the_offer_says_what_it_would_change_whatever_is_locked_taken_or_undone(workers, case, read, page):
    index = case.worst_slice()
    case.save(index, confirm(case.truth[index]))
    before, reader, news = case.marks(), read(case, index), page.locator("#assist-news")
    expect(news).to_contain_text("Better proposals are ready", **PATIENTLY)
    offer = news.inner_text()

    def switch_locks():
        for label in case.scan.project.layer("lesions").labels:
            page.get_by_label(f"Lock {label.name}").click()

    switch_locks()
    expect(news).to_contain_text("would change a locked or hidden label")
    page.keyboard.press("a")
    reader.gesture((30, 60))
    expect(page.locator("#toasts")).to_contain_text("The active label is locked")
    page.keyboard.press("t")
    switch_locks()
    expect(news).to_have_text(offer)
    taken = reader.press_and_save("t")

    grid, changes = case.scan.grid, [(before == 0) & (taken != 0), (before != 0) & (taken == 0)]
    said = [float(ml) for ml in re.search(r"([\d.]+) ml added, ([\d.]+) ml removed", offer).groups()]
    assert said == pytest.approx([volume_ml(change, grid) for change in changes], rel=0.06, abs=0.01)
    reader.press_and_save("Control+z")
    expect(news).to_have_text(offer)
    reader.press_and_save("Control+y")
    expect(page.locator("#assist-take")).to_be_hidden()
    reader.press_and_save("Control+z")
    with page.expect_request(lambda request: request.method == "POST" and request.url.endswith("/advice/")):
        reader.value(f"viewer.goTo({index})")
        reader.press_and_save("u")
    expect(page.locator("#assist-take")).to_be_hidden(**PATIENTLY)


def test_one_key_leads_from_the_most_doubtful_place_to_the_next(workers, case, read, page, api):
    reader = read(case)
    expect(page.locator("#assist-next")).to_be_enabled(**PATIENTLY)
    advice = api.get(f"{case.url}advice/").json()

    for place in advice["places"][:2]:
        page.keyboard.press("g")
        expect(page.locator("#strip")).to_have_attribute("aria-valuenow", str(place["index"] + 1))

    assert reader.value("viewer.panes[0].zoom") > 1
    expect(page.locator("#assist-dice")).to_contain_text("No Dice estimate, as no model made this proposal")


def test_the_brush_works_while_the_workers_are_down_and_help_returns_with_them(workers, case, read, page):
    alive = list(Worker.objects.all())
    Worker.objects.all().delete()
    reader = read(case)
    expect(page.locator("#assist-off")).to_contain_text("AI help is off. The interactive worker is not running.")

    page.keyboard.press("a")
    reader.gesture((40, 30))
    expect(page.locator("#toasts")).to_contain_text("The AI click changed nothing")
    page.keyboard.press("b")
    with reader.saving():
        reader.gesture((48, 36))
    assert case.marks()[0, 48, 36] == 1

    Worker.objects.bulk_create(alive)
    expect(page.locator("#assist-next")).to_be_enabled(**PATIENTLY)
    expect(page.locator("#assist-off")).to_be_hidden()


def test_a_held_out_scan_says_why_its_lesions_get_no_help_and_offers_it_for_the_lungs(workers, make_case, read, page):
    read(make_case(split=Split.VALIDATION))
    expect(page.locator("#assist-off")).to_contain_text("This patient measures the model")
    expect(page.locator("#assist-next")).to_be_hidden()

    page.keyboard.press("Shift+Digit1")

    expect(page.locator("#assist-next")).to_be_enabled(**PATIENTLY)
