"""Gestures in 3D, through the API and in the browser. A stand-in takes the place of SAM."""

import base64
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from active_learning.in_scan import objects
from annotator.annotation.marks import read_marks
from annotator.annotation.readings import open_reading
from annotator.assist import following
from annotator.assist.tracking import Tracking, tracking
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker
from annotator.projects.services import create_project
from imaging.layers import Label, Layer
from imaging.masks import CONFIRMED, labels_of, unpack_slice
from tests.at_viewer import AtViewer
from tests.factories import add_scan, log_in, run_jobs
from tests.tracking import FIRST, SECOND, SHAPE, BrightnessTracker, two_blocks

CLICK = {"gesture": "click", "index": 5, "points": [[10, 10]], "label": 1, "revision": 0}


@pytest.fixture
def reading(workers, lead, monkeypatch):
    """The worker takes one step in each turn."""
    monkeypatch.setattr(tracking, "sam", object())
    monkeypatch.setattr(objects, "Tracker", BrightnessTracker)
    monkeypatch.setattr(following, "TURN_SECONDS", 0)
    project = create_project("Own", [Layer("blocks", (Label(1, "Block", "#ffffff"),))], lead=lead)
    scan = add_scan(project, two_blocks())
    run_jobs(Queue.PROPOSALS)
    return open_reading(scan, lead)


def ask(api, reading, **changes):
    return api.post(f"/api/readings/{reading.pk}/assist/blocks/objects/", CLICK | changes)


def turns(api, reading, **changes):
    """The object after each answer."""
    mask, answer = np.zeros(SHAPE, dtype=bool), {"step": 0, "done": False}
    while not answer["done"]:
        answer = ask(api, reading, step=answer["step"], **changes).json()
        mask &= not answer["replaces"]
        for each in answer["slices"]:
            mask[each["index"]] = unpack_slice(base64.b64decode(each["labels"]), SHAPE[1:])
        yield mask.copy(), answer


@pytest.mark.parametrize(("axis", "index", "point"), [(0, 5, [10, 12]), (1, 10, [5, 12]), (2, 12, [5, 10])])
def test_a_click_in_any_plane_gives_its_slice_first_and_then_the_whole_object(reading, api, axis, index, point):
    (first, _), *_, (last, answer) = turns(api, reading, axis=axis, index=index, points=[point])

    assert first.sum() == np.take(first, index, axis).sum() == np.take(FIRST, index, axis).sum()
    assert np.array_equal(last, FIRST)
    assert answer["box"] == [[2, 10], [5, 15], [5, 15]]
    assert not reading.revisions.exists()


def test_a_new_worker_takes_over_an_object_and_never_sends_less_than_had_arrived(reading, api):
    sizes = []
    for mask, _ in turns(api, reading):
        sizes.append(mask.sum())
        if len(sizes) == 4:
            following.unfinished.clear()

    assert sizes == sorted(sizes)
    assert np.array_equal(mask, FIRST)


def test_a_new_worker_has_an_object_wait_while_it_loads_the_model(reading, api, monkeypatch):
    step = ask(api, reading).json()["step"]
    following.unfinished.clear()
    monkeypatch.setattr(tracking, "sam", None)

    response = ask(api, reading, step=step)

    assert (response.status_code, response.json()["detail"]) == (503, "The model for 3D is loading.")


def test_an_endless_object_is_cut_short_and_says_so(reading, api, monkeypatch):
    monkeypatch.setattr(following, "MOST_STEPS", 3)

    *_, (mask, answer) = turns(api, reading)

    assert (mask.any(axis=(1, 2)).sum(), answer["cut_short"]) == (3, True)


def test_a_bad_request_for_an_object_is_refused_with_its_cause(reading, api, monkeypatch):
    def cause(**changes):
        response = ask(api, reading, **changes)
        assert response.status_code == 400
        return response.json()["detail"]

    assert "outside the scan" in cause(axis=1, points=[[20, 10]])
    assert "no revision 7" in cause(revision=7)
    assert "no sequence 1" in cause(sequence=1)
    assert "no label 9" in cause(label=9)
    assert "not one of this scan" in cause(gesture="drawn", index=12)
    monkeypatch.setattr(tracking, "sam", None)
    assert "needs the weights" in cause()


def test_a_worker_without_weights_says_where_to_put_them(settings, tmp_path):
    settings.PROMPTS_IN_3D, settings.ENCODER_WEIGHTS, loaded = True, tmp_path, Tracking()

    loaded.load()

    assert loaded.sam is None
    assert str(tmp_path) in loaded.why_missing


class Reader(AtViewer):
    """The turns from the step `first_held` on wait while `holding`."""

    first_held = 3

    def __init__(self, page, live_server, reading):
        self.reading, self.holding, self.held = reading, False, []
        log_in(page, live_server, reading.reader)
        page.route("**/objects/", self._route)
        super().__init__(page, f"{live_server.url}/scans/{reading.scan_id}/?slice=5")

    def _route(self, route):
        if self.holding and route.request.post_data_json["step"] >= self.first_held:
            self.held.append(route)
        else:
            route.continue_()

    def click_and_hold(self, point):
        self.holding = True
        self.go_to(point[0])
        self.press("a")
        self.drag(point)
        self.shows("#assist-arriving", "3 slices so far")

    def lose_the_worker(self):
        while not self.held:
            self.press("Shift")
        following.unfinished.clear()
        self.held.pop().fulfill(status=503, json={"detail": "The interactive worker did not answer."})
        self.shows("#assist-arriving", "Waiting for the worker")

    def let_go(self):
        self.holding = False
        while self.held:
            self.held.pop().continue_()

    def marks(self):
        self.value("(await viewer.answered(), await viewer.saved())")
        return read_marks(self.reading, self.reading.scan.project.layer("blocks"))

    def notes(self):
        return self.value("viewer.history.done.map(({ note }) => note)")


def test_an_object_arrives_as_one_undo_step_around_the_readers_own_work(reading, page, live_server):
    reader = Reader(page, live_server, reading)
    reader.click_and_hold((5, 10, 10))
    assert reader.value("[...viewer.comparison.blocks.keys()].sort()") == [4, 6]
    reader.press("Escape")
    reader.let_go()
    assert not reader.marks().any()
    assert (reader.notes(), reader.value("viewer.comparison")) == ([], None)

    reader.go_to(9)
    reader.press("c")
    reader.go_to(8)
    reader.press("b")
    reader.drag((8, 10, 10))
    reader.press("e")
    reader.drag((8, 10, 10))
    reader.click_and_hold((5, 10, 10))
    reader.press("b")
    reader.drag((5, 35, 5))
    reader.lose_the_worker()
    reader.let_go()

    marks = reader.marks()
    assert np.array_equal(marks[:8, :20] == 1, FIRST[:8, :20])
    assert (marks[9] == CONFIRMED).all()
    assert (marks[8, 10, 10], marks[8, 5, 5]) == (0, 1)
    assert not reader.value("viewer.seen.has(8)")
    reader.shows("#assist-outcome", "What you drew or confirmed in 2 slices stays")
    assert reader.notes() == ["Confirm", "Brush", "Eraser", "AI click", "Brush"]
    reader.press("Control+z", "Control+z")
    assert not labels_of(reader.marks()).any()


def test_locking_finishing_and_drawing_while_an_object_is_awaited(reading, page, live_server):
    reader = Reader(page, live_server, reading)
    reader.click_and_hold((5, 10, 10))
    page.locator("[data-label='blocks:1'] [title=Lock]").click()
    reader.let_go()
    assert reader.marks().any(axis=(1, 2)).sum() == 1
    reader.shows("#toasts", "7 slices left out")
    page.locator("[data-label='blocks:1'] [title=Lock]").click()

    reader.press("Control+z")
    reader.click_and_hold((5, 10, 10))
    reader.value("void viewer.answered().then(() => (window.voxels = viewer.marks.counts('blocks', 7).get(1)))")
    reader.drag((5, 30, 30))
    page.wait_for_function("() => viewer.history.done.length === 2")
    reader.let_go()
    assert page.wait_for_function("() => window.voxels").json_value() == (FIRST | SECOND)[7].sum()

    reader.press("Control+z", "Control+z")
    reader.holding, reader.first_held = True, 0
    with page.expect_request("**/objects/"):
        reader.drag((5, 10, 10))
    for tool in "be":
        reader.press(tool)
        reader.drag((5, 10, 10))
    reader.let_go()
    assert reader.marks()[[4, 5, 5], [10, 10, 5], [10, 10, 5]].tolist() == [1, 0, 1]


def test_clicks_in_the_frame_refine_and_others_begin_anew_in_any_pane(reading, page, live_server):
    reader = Reader(page, live_server, reading)
    reader.press("a")
    reader.drag((5, 10, 10))
    reader.marks()
    reader.go_to(6)
    page.keyboard.down("Alt")
    reader.drag((6, 10, 10))
    page.keyboard.up("Alt")
    stopped = FIRST & (np.arange(12) < 6)[:, None, None]
    assert np.array_equal(reader.marks(), stopped)

    reader.value("viewer.moveTo([5, 30, 30])")
    reader.drag((5, 30, 30), axis=1)
    assert np.array_equal(reader.marks(), stopped | SECOND)
    reader.drag((5, 20, 37))
    reader.shows("#toasts", "Nothing was found to add there")

    reader.press("Control+z", "Control+z", "Control+z", "b")
    reader.go_to(5)
    reader.drag((5, 30, 30))
    reader.press("Shift+P")
    assert np.array_equal(np.delete(reader.marks(), 5, axis=0), np.delete(SECOND, 5, axis=0))

    reader.press("Control+z", "Control+z", "a")
    reader.drag((5, 10, 10))
    reader.marks()
    for answer, left in (("Escape", 7), ("Enter", 0)):
        reader.press("Enter")
        page.keyboard.down("Alt")
        reader.drag((5, 10, 10))
        page.keyboard.up("Alt")
        reader.shows("#offer:visible", "Remove the rest of it too? 7 slices")
        reader.press(answer)
        assert reader.marks().any(axis=(1, 2)).sum() == left
        reader.press("Control+z")

    Worker.objects.update(limitation="The weights are missing.")
    page.reload()
    expect(page.locator("#assist-flat")).to_have_text(re.compile("on one slice only. The weights"), timeout=60_000)
