from datetime import UTC, datetime

import numpy as np
import pytest
from django.contrib.sessions.models import Session

from benchmarks.harness.waiting import wait_for
from imaging.writers.nifti import write_nifti
from tests.at_viewer import AtViewer, two_densities
from tests.factories import PASSWORD, log_in


def dab(desk, index, row, column):
    desk.press("b")
    desk.drag((index, row, column))


def test_edits_made_while_the_server_is_dead_survive_the_page_and_are_saved(installation, page, tmp_path):
    volume = two_densities()
    write_nifti(tmp_path / "scan.nii.gz", volume.voxels, volume.grid)
    installation.run("import", tmp_path / "scan.nii.gz", "--project", "Study")
    installation.serve()
    page.set_default_timeout(120_000)
    page.goto(installation.first_account_url())
    for name, value in {"username": "first", "password1": PASSWORD, "password2": PASSWORD}.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Create account").click()
    url = f"{installation.url}/scans/1/?slice=2"
    desk = AtViewer(page, url)
    dab(desk, 2, 5, 20)
    desk.save_state_is("saved")

    page.mouse.move(*desk.position((2, 15, 20)))
    page.mouse.down()
    installation.signal()
    page.mouse.move(*desk.position((2, 15, 28)))
    page.mouse.up()
    desk.save_state_is("offline")
    page.close()
    installation.serve()
    desk = AtViewer(page.context.new_page(), url)

    assert desk.value(
        "[5 * 32 + 20, 15 * 32 + 28, 25 * 32 + 20].map((at) => viewer.marks.slice('lesions', 2)[at])"
    ) == [1, 1, 0]


def test_a_save_whose_answer_was_lost_applies_once(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    page.route("**/revisions/", lambda route: (route.fetch(), route.abort()), times=1)

    dab(desk, 2, 5, 5)
    desk.save_state_is("offline")
    dab(desk, 2, 20, 20)

    assert desk.saved()[2, [5, 20], [5, 20]].tolist() == [1, 1]
    assert list(desk.reading.revisions.values_list("applied", flat=True)) == [True, True]


def test_edits_made_after_the_login_expired_are_sent_after_logging_in_again(scan_with, sit_at, page, live_server, lead):
    desk = sit_at(scan_with())
    Session.objects.all().delete()
    dab(desk, 2, 5, 5)
    desk.save_state_is("logged-out")

    page.reload()
    page.wait_for_url("**/login/**")
    log_in(page, live_server, lead)

    assert sit_at(desk.scan).saved()[2, 5, 5] == 1


def test_the_history_restores_the_original_proposal_and_that_can_be_undone(scan_with, sit_at, page):
    proposal = np.ones((6, 32, 32), dtype=np.uint8)
    desk = sit_at(scan_with(lesions=proposal))
    desk.press("e")
    desk.drag((2, 5, 5))
    desk.press("c", "Shift+H")
    corrected = desk.saved()
    desk.shows("#revisions", "1. Eraser")

    page.get_by_role("button", name="Original proposal").click()
    desk.shows("#offer", "Restore the original proposal?")
    desk.press("Enter")
    np.testing.assert_array_equal(desk.saved(), proposal)

    desk.press("Control+z")
    np.testing.assert_array_equal(desk.saved(), corrected)


def test_the_clock_counts_active_time_once_and_loses_none_on_a_reload(scan_with, sit_at, page):
    now = datetime(2030, 1, 1, tzinfo=UTC).timestamp()

    def pass_time(seconds):
        nonlocal now
        now += seconds
        page.clock.set_fixed_time(now)

    def set_hidden(hidden):
        page.evaluate("(value) => Object.defineProperty(document, 'hidden', { value, configurable: true })", hidden)
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    pass_time(0)
    desk = sit_at(scan_with())
    other = sit_at(desk.scan, tab=page.context.new_page())
    pass_time(20)
    desk.press("b")
    desk.drag((2, 5, 5), (2, 5, 15))
    pass_time(600)  # Idle, of which the first minute counts; the other tab counts the same first minute.
    desk.shows("#clock", "1:20")
    other.page.close()
    desk.press("w")
    pass_time(5)
    set_hidden(True)
    pass_time(30)
    set_hidden(False)
    pass_time(7)
    page.reload()
    desk.ready()

    desk.shows("#clock", "1:32")
    wait_for(lambda: desk.reading.work_seconds == 92, seconds=20)
    [stroke] = desk.reading.work.filter(strokes=1)
    assert stroke.contour_mm == pytest.approx(20, abs=0.2)
