import numpy as np
from playwright.sync_api import expect

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.diagnosis.models import HeatMap, Severity
from annotator.jobs.kinds import Queue
from tests.factories import add_scan, log_in, phantom_case, run_jobs

PATIENTLY = {"timeout": 30_000}
RED_PIXELS = """() => [...document.querySelectorAll('#pane-0 canvas')].map((canvas) => {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, at) => at % 4 === 0 && value > data[at + 2] + 60).length;
}).reduce((sum, count) => sum + count)"""


def press_and_work(page, name, queue):
    with page.expect_response(lambda response: response.status == 202):
        page.get_by_role("button", name=name, exact=True).click()
    run_jobs(queue)


def open_scan(page, live_server, scan):
    page.goto(f"{live_server.url}/scans/{scan.pk}/")
    page.wait_for_selector("body[data-ready]")


def test_from_labelling_to_a_heat_map(page, live_server, project, lead, add_case):
    # The table has one ill patient too few, so training needs the reader's call.
    for number in range(9):
        add_case(f"p{number}", number % 2, diagnosis=["Negative", "Typical"][number % 2])
    unlabelled, new = add_case("unlabelled", 1), add_case("new", 1)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/diagnosis/")
    expect(page.get_by_role("button", name="The case table")).to_be_visible(**PATIENTLY)
    page.get_by_role("button", name="RSNA").click()
    page.get_by_role("button", name="Save the classes").click()
    expect(page.get_by_text("The classes are saved.")).to_be_visible(**PATIENTLY)

    open_scan(page, live_server, unlabelled)
    with page.expect_response("**/diagnosis/"):
        page.get_by_label("Typical", exact=True).check()
    page.goto(f"{live_server.url}/projects/{project.pk}/diagnosis/")
    page.get_by_label("ResNet-18").uncheck()
    press_and_work(page, "Train", Queue.REPORTS)
    expect(page.get_by_role("link", name="Open its report")).to_be_visible(**PATIENTLY)

    open_scan(page, live_server, new)
    expect(page.locator("#class")).to_contain_text("Make your own call")
    page.get_by_label("Typical", exact=True).press("ArrowDown")
    expect(page.locator("#class input:checked")).to_have_count(0)
    page.get_by_label("Negative", exact=True).check()
    press_and_work(page, "Show the suggestion", Queue.ADAPTATION)
    expect(page.locator("#class")).to_contain_text("high risk", **PATIENTLY)
    expect(page.locator("#class")).to_contain_text("Research use only")
    before = page.evaluate(RED_PIXELS)
    press_and_work(page, "Heat map of this slice", Queue.ADAPTATION)

    expect(page.get_by_label("Show the heat map")).to_be_checked(**PATIENTLY)
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate(RED_PIXELS) > before + 1000
    heat = np.array(HeatMap.objects.get().heat)
    assert heat[:14, :14].sum() > heat.sum() / 2


def test_masks_are_measured_turned_scored_and_printed_on_one_page(page, live_server, project, lead):
    volume, masks = phantom_case(shape=(16, 64, 64))
    scan = add_scan(project, volume)
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
    log_in(page, live_server, lead)
    open_scan(page, live_server, scan)
    page.locator("#burden summary").click()
    for lobe in page.locator("#burden select").all():
        with page.expect_response("**/severity/"):
            lobe.select_option(index=3)
    press_and_work(page, "Measure", Queue.ADAPTATION)

    solid = page.locator("#burden .solid")
    solid.wait_for()
    front = solid.evaluate("canvas => canvas.toDataURL()")
    solid.press("ArrowRight")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert solid.evaluate("canvas => canvas.toDataURL()") != front
    expect(page.locator("#burden")).to_contain_text("10 of 25")
    assert Severity.objects.get().total == 10

    page.goto(live_server.url + page.get_by_role("link", name="Scan report").get_attribute("href"))
    lesion_ml = ((masks["lesions"] > 0).sum(axis=(1, 2)) * volume.grid.voxel_ml).sum()
    expect(page.get_by_role("row", name="Lesions (ml)")).to_contain_text(f"{lesion_ml:,.1f}")
    assert b"/Count 1\n" in page.pdf(format="A4")
