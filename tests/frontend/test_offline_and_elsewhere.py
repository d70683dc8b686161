"""Work that meets a dead network, another browser, or a proposal that comes late."""

import numpy as np
import pytest

from annotator.administration.settings_changes import set_archived
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import Role
from imaging.masks import CONFIRMED
from tests.factories import log_in, make_user

ONES = np.ones((6, 32, 32), np.uint8)


def dab(desk, *point):
    desk.press("b")
    desk.drag(point)


def cut_off(page):
    """The browser's own offline mode lets a request through while the page is being left."""
    page.evaluate("() => { window.realFetch = fetch; window.fetch = () => Promise.reject(new TypeError()); }")


@pytest.fixture
def elsewhere(browser, sit_at, live_server, lead):
    """`elsewhere(scan)` is the same reader in another browser."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        tab = context.new_page()
        log_in(tab, live_server, lead)
        yield lambda scan: sit_at(scan, tab=tab)


def test_two_browsers_merge_on_one_slice_and_undo_takes_back_only_ones_own(scan_with, sit_at, elsewhere, page):
    here = sit_at(scan_with())
    cut_off(page)
    dab(here, 2, 5, 5)
    dab(here, 2, 5, 25)
    here.save_state_is("offline")
    there = elsewhere(here.scan)
    dab(there, 2, 25, 25)
    there.saved()

    page.evaluate("() => { window.fetch = window.realFetch; }")
    here.shows("#toasts", "Merged with changes to 1 slice")
    assert here.value("viewer.marks.slice('lesions', 2)[25 * 32 + 25]") == 1
    here.press("Control+z")

    assert here.saved()[2, [5, 5, 25], [5, 25, 25]].tolist() == [1, 0, 1]
    assert not here.reading.revisions.latest("number").merged


def test_a_conflict_left_behind_asks_on_reopening_and_says_that_the_scan_was_finished(
    scan_with, sit_at, elsewhere, page, live_server
):
    here = sit_at(scan_with())
    cut_off(page)
    dab(here, 2, 5, 5)
    dab(here, 2, 5, 25)
    here.save_state_is("offline")
    page.goto("about:blank")
    there = elsewhere(here.scan)
    there.press("Shift+4")
    dab(there, 2, 5, 5)
    there.finish()
    there.shows("#reading-state", "Finished")
    assert there.saved()[2, 5, 5] == CONFIRMED | 2

    page.goto(f"{live_server.url}/scans/{scan_with(name='other').pk}/", wait_until="commit")
    here.shows("#toasts", "open that scan to choose")
    here = sit_at(here.scan)
    here.shows("dialog[open]", "This scan was finished meanwhile")
    page.get_by_role("button", name="Reopen it and add these edits").click()
    here.shows("dialog[open]", "Some voxels that you edited here, in slice 3")
    with page.expect_navigation():
        page.get_by_role("button", name="Use the other version").click()
    here.ready()

    assert here.saved()[2, 5, [5, 25]].tolist() == [CONFIRMED | 2, 1]
    assert page.locator("dialog[open]").count() == 0


def test_offline_work_outlasts_the_projects_being_archived(scan_with, sit_at, page, project, live_server):
    desk = sit_at(scan_with())
    cut_off(page)
    dab(desk, 2, 5, 5)
    desk.save_state_is("offline")
    page.goto("about:blank")
    set_archived(project, True)

    page.goto(f"{live_server.url}/scans/{desk.scan.pk}/", wait_until="commit")
    desk.shows("#toasts", "is archived")
    page.get_by_role("button", name="Keep it").click()
    set_archived(project, False)

    assert sit_at(desk.scan).saved()[2, 5, 5] == 1


def test_a_layer_is_not_confirmed_before_its_proposal_is_taken(scan_with, sit_at, page, project):
    scan = scan_with()
    enqueue_once(PROPOSE, project)
    desk = sit_at(scan)
    dab(desk, 2, 5, 5)
    desk.press("c")
    desk.shows("#toasts", "Not confirmed: lungs. Wait for the proposal")
    store_proposal(scan, project.layer("lungs"), ONES, source=Proposal.Source.CLASSICAL)
    Job.objects.all().delete()
    desk.shows("#notice", "A proposal is ready")
    desk.press("c")
    assert (desk.saved("lesions")[2].min(), desk.saved("lungs").max()) == (CONFIRMED, 0)

    lock, take = page.locator("[data-label='lungs:1'] [title=Lock]"), page.get_by_role("button", name="Take it")
    lock.click()
    take.click()
    desk.shows("#toasts", "Unlock or show it first")
    lock.click()
    take.dblclick()
    desk.shows("#toasts", "Took the proposal for 6 slices")
    desk.saved("lungs")
    desk.press("Control+z", "c")
    desk.shows("#toasts", "Not confirmed: lungs. Take the proposal")
    desk.saved("lungs")
    page.reload()
    desk.ready()
    desk.shows("#notice", "A proposal is ready")
    desk.press("c")
    desk.shows("#toasts", "Not confirmed: lungs. Take the proposal")
    take.click()
    desk.shows("#toasts", "Took the proposal for 6 slices")
    assert desk.saved("lungs")[2].max() == 1
    desk.press("c")
    assert desk.saved("lungs")[2].min() == CONFIRMED | 1


def test_the_wait_for_a_proposal_counts_once_on_the_clock(scan_with, sit_at, page, project):
    scan, start = scan_with(), 1_900_000_000
    enqueue_once(PROPOSE, project)
    page.clock.set_fixed_time(start)
    desk = sit_at(scan)
    page.clock.set_fixed_time(start + 20)
    desk.shows("#clock", "0:20")
    with page.expect_response("**/work/"):
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    store_proposal(scan, project.layer("lungs"), ONES, source=Proposal.Source.CLASSICAL)
    Job.objects.all().delete()
    desk.shows("#toasts", "The proposal has arrived")

    assert (desk.reading.work_seconds, page.inner_text("#clock")) == (20, "0:20")


def test_answers_scores_and_comments_wait_offline_and_finishing_says_that_it_cannot(scan_with, sit_at, page):
    desk = sit_at(scan_with(unassisted=True))
    dab(desk, 2, 5, 5)
    desk.press("q")
    desk.drag((2, 5, 5))
    page.locator("#finding-question button").first.dblclick(delay=300)
    page.wait_for_selector("#finding-question")
    assert len(desk.reading.findings.get().answered) == 1

    cut_off(page)
    page.locator("#finding-question button").first.click()
    desk.save_state_is("offline")
    page.locator("#findings select").last.press("ArrowDown")
    page.locator("#findings select").last.blur()
    page.locator("#burden summary").click()
    page.locator("#burden select").first.select_option(index=3)
    page.locator("#burden select").first.blur()
    desk.press("k")
    desk.drag((2, 9, 9))
    page.fill("dialog[open] input", "Look here")
    desk.press("Enter")
    desk.finish("f")
    desk.shows("#toasts", "The server cannot be reached, so this cannot be done yet")
    page.goto("about:blank")
    page.route("**/comments/", lambda route: (route.fetch(), route.abort()), times=1)
    reading = sit_at(desk.scan).reading

    assert len(reading.findings.get().answered) == 2
    assert desk.scan.severities.get().lobes[0] == 2
    assert ([comment.text for comment in reading.comments.all()], reading.status) == (["Look here"], "open")


def test_unsent_work_is_not_sent_in_the_name_of_whoever_logs_in_next(
    scan_with, sit_at, page, live_server, project, lead
):
    desk = sit_at(scan_with())
    page.locator("#burden summary").click()
    log_in(page, live_server, make_user("bob", project, Role.READER))
    page.locator("#burden select").first.select_option(index=3)
    desk.save_state_is("logged-out")

    log_in(page, live_server, lead)
    desk.save_state_is("saved")
    assert desk.scan.severities.get().reader == lead


def test_drawing_in_a_reformat_on_a_copied_mask_is_saved_and_confirms_no_unseen_slice(scan_with, sit_at, page):
    scan = scan_with()
    store_confirmed(scan, {"lesions": ONES}, source=Reading.Source.IMPORTED)
    desk = sit_at(scan)
    with page.expect_navigation():
        page.get_by_role("button", name="Correct this mask").click()
    desk.ready()
    desk.press("e")
    row = desk.value("viewer.cursor[1]")
    desk.drag((0, row, 10), (5, row, 10), axis=1)

    page.wait_for_selector("#save-state:not([data-state=saving])")
    assert page.inner_text("#save-state") == "Saved"
    assert desk.saved()[:, row, 10].tolist() == [0, 0, CONFIRMED, 0, 0, 0]


def test_a_double_click_that_closes_a_dialog_does_not_paint(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    desk.press("b", "Shift+Space", "Shift+C")
    page.locator("#range-dialog .primary").dblclick()

    assert np.unique(desk.saved()[2]).tolist() == [CONFIRMED]


def test_an_open_polygon_is_closed_by_what_comes_next_and_a_held_key_acts_once(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    for index, key in ((2, "ArrowDown"), (3, "c"), (4, "b")):
        desk.go_to(index)
        desk.press("Shift+L")
        for corner in ((5, 5), (5, 20), (20, 20), (20, 5)):
            desk.drag((index, *corner))
        desk.press(key)
    assert desk.saved()[2:5, 10, 10].tolist() == [1, CONFIRMED | 1, 1]

    desk.go_to(2)
    for key, reached in (("d", 3), ("ArrowUp", 0)):
        for _ in range(3):
            page.keyboard.down(key)
        page.keyboard.up(key)
        assert desk.value("viewer.cursor[0]") == reached
