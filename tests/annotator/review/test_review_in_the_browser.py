import re

from playwright.sync_api import expect

from annotator.administration.settings_changes import change_settings
from annotator.jobs.kinds import Queue
from benchmarks.harness.waiting import wait_for
from tests.at_viewer import AtViewer
from tests.factories import log_in, run_jobs
from tests.teamwork import band, read, truth_reading


def ask(page, expression):
    return page.evaluate(f"import('/static/js/viewer/main.js').then(({{viewer}}) => {expression})")


def open_first_review(page, live_server, project, reviewer):
    log_in(page, live_server, reviewer)
    page.goto(f"{live_server.url}/projects/{project.pk}/review/")
    page.locator("#review-rows").get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Approve").wait_for()


def test_a_reviewer_returns_a_scan_with_a_pin_and_its_reader_finds_it(page, live_server, project, scan, lead, readers):
    change_settings(project, {"needs_review": True})
    reading = read(scan, readers[0], band(2, 9))
    open_first_review(page, live_server, project, lead)
    index = ask(page, "viewer.cursor[0]")
    x, y = ask(page, f"viewer.panes[0].toScreen([{index}, 5, 11])")

    page.keyboard.press("k")
    page.locator("#pane-0").click(position={"x": x, "y": y})
    page.get_by_label("Comment on slice").press_sequentially("<b>Vessel</b>, not lesion")
    page.keyboard.press("Enter")
    expect(page.locator(".pin")).to_have_count(1)
    page.get_by_role("button", name="Return").click()
    expect(page.get_by_text("Nothing to review here")).to_be_visible()

    assert reading.comments.get().point == [index, 5, 11]
    log_in(page, live_server, readers[0])
    page.goto(f"{live_server.url}/projects/{project.pk}/")
    expect(page.locator("#scan-rows")).to_contain_text("ann · returned")
    page.get_by_role("button", name="Start reading").click()
    page.locator("#review").get_by_text("Returned by lead").wait_for()
    page.get_by_role("button", name="<b>Vessel</b>, not lesion").click()
    assert ask(page, "viewer.cursor") == [index, 5, 11]
    with page.expect_response(re.compile("/comments/")):
        page.get_by_label("Comment 1 is dealt with").check()
    assert reading.comments.get().resolved


def test_a_reviewer_is_asked_before_deciding_without_a_reader(page, live_server, project, scan, lead, readers):
    change_settings(project, {"readers_per_scan": 2})
    reading, _ = read(scan, readers[0]), read(scan, readers[1], finish=False)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/scans/{scan.pk}/?reading={reading.pk}")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))

    page.get_by_role("button", name="Approve").click()

    page.wait_for_url("**/review/")
    assert ("still with bob" in asked[0], truth_reading(scan)) == (True, reading)


def test_a_reader_is_asked_before_replacing_what_another_finished_meanwhile(page, live_server, scan, readers):
    draft = read(scan, readers[0], finish=False)
    log_in(page, live_server, readers[0])
    desk = AtViewer(page, f"{live_server.url}/scans/{scan.pk}/")
    page.locator("#review").wait_for()
    other = read(scan, readers[1], band(0, 4))

    with page.expect_event("dialog") as asked:
        page.keyboard.press("Shift+F")
    asked.value.dismiss()
    desk.shows("#review", "If you finish yours, it replaces the ground truth.")
    expect(page.locator("#run-through")).to_be_hidden()
    assert truth_reading(scan) == other

    page.on("dialog", lambda dialog: dialog.accept())
    desk.press("Shift+F")
    desk.shows("#reading-state", "Finished")
    assert truth_reading(scan) == draft


def test_a_reviewer_compares_blinded_readings_and_merges_them(page, live_server, project, scan, lead, readers):
    change_settings(project, {"readers_per_scan": 3})
    for reader, start in zip(readers, (0, 2, 4), strict=True):
        read(scan, reader, band(start, start + 8))
    open_first_review(page, live_server, project, lead)
    expect(page.get_by_role("row", name="ann, bob 0.750 0.500")).to_be_visible()
    before = page.locator("#pane-0").screenshot()

    page.get_by_label("Show the difference from").select_option("ann")
    wait_for(lambda: page.locator("#pane-0").screenshot() != before, 10)
    with page.expect_response(re.compile("/consensus/")):
        page.get_by_role("button", name="STAPLE").click()
    run_jobs(Queue.IMPORTS)

    expect(page.locator("#review")).to_contain_text("STAPLE of ann, bob, cat", timeout=20_000)
    assert truth_reading(scan).source == "consensus"
    expect(page.locator("#review")).to_contain_text("This reading is the ground truth of lungs and lesions.")
