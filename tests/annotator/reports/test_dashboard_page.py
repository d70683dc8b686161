import re

from playwright.sync_api import expect

from annotator.jobs.models import Job
from annotator.projects.models import Role
from annotator.scans.models import Split
from tests.annotator.reports.work import block, corrected_scan, record_iteration
from tests.factories import add_scan, log_in, make_user

MARKUP = "=<img src=x onerror=alert(1)>"


def test_the_dashboard_explains_itself_while_there_is_nothing_to_show(page, live_server, project, lead):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/dashboard/")
    expect(page.locator("#dashboard-empty")).to_contain_text("Nothing to measure yet")

    add_scan(project)
    page.reload()
    expect(page.locator("#figures .waiting:visible")).to_have_count(5)
    page.get_by_label("How many scans").fill("1")
    page.get_by_role("button", name="Pick scans to draw without AI").click()
    expect(page.locator("#baseline-state")).to_have_text("1 scan picked, 1 still to draw.")


def test_charts_follow_jobs_and_lead_by_keyboard_to_their_scans(page, live_server, project, lead):
    reader = make_user(MARKUP, project, Role.READER)
    held_out = add_scan(project, name="held out", split=Split.VALIDATION).patient
    add_scan(project, name="waiting")
    corrected_scan(project, lead, "unaided", proposed=block(1), final=block(9), minutes=40, unassisted=True)
    for number, minutes in enumerate([22, 18, 25]):
        corrected_scan(project, lead, f"early {number}", proposed=block(10), final=block(30), minutes=minutes)
    record_iteration(project, {held_out: 0.7})
    corrected_scan(project, lead, "late", proposed=block(20), final=block(30), minutes=9)
    worst = corrected_scan(project, reader, "worst", proposed=block(5), final=block(45), minutes=11, site=MARKUP)
    log_in(page, live_server, lead)
    with page.expect_response("**/jobs/"):
        page.goto(f"{live_server.url}/projects/{project.pk}/dashboard/")

    expect(page.locator('[data-row="minutes"][data-iteration="1"]')).to_contain_text("10 ± 1.4")
    expect(page.locator("#latest-effort")).to_contain_text("75% less than without AI")
    expect(page.locator("#time-left")).to_contain_text("95% interval")
    expect(page.locator("#by-reader .name").first).to_have_text(MARKUP)
    expect(page.locator("#by-site .name").first).to_have_text(MARKUP)
    expect(page.locator("#dice-chart .point")).to_have_count(2)

    record_iteration(project, {held_out: 0.8}, assisted=True)
    Job.objects.update(state=Job.State.DONE)
    expect(page.locator("#dice-chart .point")).to_have_count(3)
    expect(page.locator('[data-row="validation"][data-iteration="2"]')).to_contain_text("assisted")

    page.locator("#effort-chart .point").last.press("Enter")
    expect(page.locator("#behind-rows tr").first.locator("td")).to_have_text(["worst", MARKUP, MARKUP, "11"])
    page.keyboard.press("Escape")
    page.get_by_text("How well each distribution fits").click()
    expect(page.locator("#fit-rows td").last).to_have_text(re.compile(r"\d\.\d{3}"))
    link = f"/scans/{worst.scan_id}/?reading={worst.pk}&slice=3"
    expect(page.locator("#worst a").first).to_have_attribute("href", link)
