import numpy as np
from playwright.sync_api import expect

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import record_job
from annotator.scans.models import Split
from imaging.masks import CONFIRMED
from tests.at_viewer import two_densities

ONES = np.ones((6, 32, 32), dtype=np.uint8)


def confirmed_share(marks):
    return (marks >= CONFIRMED).mean(axis=(1, 2)).tolist()


def test_only_what_has_been_on_screen_is_confirmed(scan_with, sit_at, page):
    desk = sit_at(scan_with(lesions=ONES), "slice=0")

    desk.press("ArrowDown", "v", "ArrowDown", "ArrowDown", "ArrowUp", "c")
    assert confirmed_share(desk.saved()) == [0] * 6

    desk.press("Shift+C")
    page.fill("#range-last", "4")
    desk.press("Enter")
    desk.shows("#range-dialog", "Slice 4 has not been on screen")
    desk.press("Escape", "Shift+C", "Enter", "z", "z", "z", "End", "c")
    *whole, zoomed = confirmed_share(desk.saved("lungs"))
    assert whole == [1, 1, 1, 0, 0]
    assert 0.1 < zoomed < 0.5


def test_finishing_plays_the_unseen_slices_and_opens_the_next_scan(scan_with, sit_at, page):
    first, second = scan_with(name="first"), scan_with(name="second")
    with page.expect_request(f"**/api/scans/{second.pk}/voxels/*"):
        desk = sit_at(first)
        desk.press("b")
        desk.drag((2, 10, 10))

    desk.press("f")
    desk.shows("#finish-dialog[open]", "6 slices")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/scans/{second.pk}/")

    reading = desk.reading
    assert (reading.status, reading.seen) == ("finished", [0, 1, 2, 3, 4, 5])
    edited = reading.slices.filter(current=True, edited=True)
    assert list(edited.values_list("layer__name", "index")) == [("lesions", 2)]

    desk = sit_at(first)
    desk.press("b")
    desk.shows("#toasts", "Reopen it")
    page.get_by_role("button", name="Reopen", exact=True).click()
    expect(page.locator("#reading-state")).to_have_text("6 / 6 confirmed")
    assert desk.reading.status == "open"


def test_a_validation_scan_leads_to_its_sampled_slices_and_shows_no_lesion_proposal(scan_with, sit_at, page):
    volume = two_densities((32, 16, 16))
    scan = scan_with(volume, lesions=np.ones(volume.voxels.shape, np.uint8), split=Split.VALIDATION)
    desk = sit_at(scan, "")
    desk.shows("#notice", "only the 8 slices")

    desk.press("c", "Shift+F")
    desk.shows("#toasts", "7 slices still to draw")
    desk.press(*["c", "j"] * 7, "Shift+F")

    desk.shows("#reading-state", "Finished")
    assert np.flatnonzero(confirmed_share(desk.saved())).tolist() == scan.asked_slices
    assert desk.saved().max() == CONFIRMED


def test_an_imported_mask_is_read_only_until_it_is_copied(scan_with, sit_at, page):
    scan = scan_with()
    imported = store_confirmed(scan, {"lesions": ONES}, source=Reading.Source.IMPORTED)
    desk = sit_at(scan)
    expect(page.get_by_role("button", name="Eraser")).to_be_disabled()
    assert scan.readings.count() == 1

    with page.expect_navigation():
        page.get_by_role("button", name="Correct this mask").click()
    desk.ready()
    desk.press("e")
    desk.drag((2, 10, 10))

    assert desk.saved()[2, 10, [10, 20]].tolist() == [CONFIRMED, CONFIRMED | 1]
    assert read_marks(imported, scan.project.layer("lesions"))[2, 10, 10] == CONFIRMED | 1


def test_a_proposal_that_is_on_its_way_is_taken_when_it_comes(scan_with, sit_at, project):
    scan = scan_with()
    record_job(PROPOSE, project)
    desk = sit_at(scan)
    desk.shows("#notice", "on its way")

    for layer in ("lungs", "lesions"):
        store_proposal(scan, project.layer(layer), ONES, source=Proposal.Source.CLASSICAL)

    desk.shows("#toasts", "The proposal has arrived")
    desk.press("c")
    assert desk.saved()[2].min() == CONFIRMED | 1


def test_a_reader_who_began_before_the_proposal_is_offered_it_for_what_they_have_not_touched(
    scan_with, sit_at, project, page
):
    scan = scan_with()
    record_job(PROPOSE, project)
    desk = sit_at(scan)
    desk.press("b")
    desk.drag((2, 10, 10))
    page.get_by_role("button", name="Draw without it").click()
    desk.press("ArrowDown", "c")
    own = desk.saved()
    for layer in ("lungs", "lesions"):
        store_proposal(scan, project.layer(layer), ONES, source=Proposal.Source.CLASSICAL)
    desk.shows("#notice", "A proposal is ready for 5 slices")
    page.reload()
    desk.shows("#notice", "A proposal is ready for 5 slices")
    assert np.array_equal(desk.saved(), own)

    page.get_by_role("button", name="Take it").click()

    desk.shows("#toasts", "Took the proposal for 5 slices")
    expect(page.locator("#notice")).to_be_hidden()
    assert np.array_equal(desk.saved()[2:4], own[2:4])
    assert (desk.saved()[[0, 1, 4, 5]] == 1).all()
    assert desk.saved("lungs")[:, 0, 0].tolist() == [1, 1, 1, CONFIRMED, 1, 1]
    desk.press("Control+z")
    desk.shows("#notice", "A proposal is ready")

    desk.press("Control+y")
    desk.saved()
    page.reload()
    desk.ready()
    desk.press("Shift+H")
    page.get_by_role("button", name="Original proposal").click()
    desk.shows("#offer:visible", "Restore the original proposal?")
    desk.press("Enter")
    desk.shows("#notice", "A proposal is ready for 6 slices")
    desk.press("c")
    desk.shows("#toasts", "Not confirmed")
    assert not desk.saved().any()

    page.get_by_role("button", name="2. Confirm").click()
    desk.shows("#offer:visible", "Restore revision 2?")
    desk.press("Enter")
    assert np.array_equal(desk.saved(), own)


def test_a_reason_to_distrust_the_proposal_is_shown_above_the_images(scan_with, sit_at):
    scan = scan_with(lungs=ONES * 0, lesions=ONES * 0)
    scan.proposals.update(caution="No lungs were found.")

    expect(sit_at(scan).page.locator("#notice")).to_have_text("No lungs were found.")


def test_a_key_pressed_the_moment_a_dialog_closes_reaches_the_viewer(scan_with, sit_at, page):
    desk = sit_at(scan_with(lesions=ONES), "slice=0")
    desk.press("Shift+C")
    page.focus("#range-last")

    # The browser leaves the focus in a closed dialog's field until some later frame.
    page.evaluate("""() => {
      document.querySelector("#range-dialog").close();
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "c", bubbles: true }));
    }""")

    assert confirmed_share(desk.saved()) == [1, 0, 0, 0, 0, 0]
