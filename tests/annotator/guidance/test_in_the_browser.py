import re

from playwright.sync_api import expect

from active_learning.regions.lattice import window
from annotator.annotation.marks import read_truth
from annotator.annotation.truth import truths
from annotator.guidance.models import Finding, Region, Target
from annotator.guidance.queue import queued
from annotator.iterations.choosing import proposers_changed
from annotator.jobs.kinds import Queue
from annotator.scans.models import Split
from imaging.layers import LESIONS
from imaging.masks import IGNORE
from tests.annotator.guidance.conftest import deepest
from tests.factories import log_in, run_jobs

PATIENTLY = {"timeout": 30_000}


def click_voxel(page, point):
    place = f"(viewer.jumpTo({point}), viewer.panes[0].toScreen({point}))"
    x, y = page.evaluate(f"import('/static/js/viewer/main.js').then(({{viewer}}) => {place})")
    pane = page.locator("#pane-0").bounding_box()
    page.mouse.click(pane["x"] + x, pane["y"] + y)


def test_a_reader_works_through_the_queue_and_describes_a_lesion_and_the_lead_accepts(study, page, live_server, lead):
    study.add(6, confirmed=True)
    study.add(2)
    study.rank()
    Region.objects.filter(position__gte=2).update(position=None)
    first, second = queued(study.project)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{study.project.pk}/regions/")

    page.get_by_role("button", name="Start: 2 to correct").click()
    expect(page.locator("#similar-regions img")).to_have_count(3, **PATIENTLY)
    expect(page.locator("#region")).to_contain_text("Local consistency")
    with page.expect_response(re.compile("/uncertainty/")) as heat:
        page.keyboard.press("h")
    assert heat.value.ok
    keys = page.evaluate(
        "[...viewer.commands.values()].flatMap(({ key, otherKey }) => [key, otherKey]).filter(Boolean)"
    )
    assert {"Shift+N", "Shift+A"} <= set(keys)
    assert sorted(keys) == sorted(set(keys)), "Two commands share a key."
    page.keyboard.press("Shift+N")
    page.wait_for_url(re.compile(f"region={second.pk}"), **PATIENTLY)

    confirmed = read_truth(first.assessment.scan.readings.get(), study.project.layer(LESIONS)) != IGNORE
    square = confirmed[first.figures["slice_index"]][window(first.figures["box"])]
    assert square.all()
    assert confirmed.sum() == square.size

    page.wait_for_selector("body[data-ready]")
    page.keyboard.press("q")
    click_voxel(page, list(deepest(study.masks[second.assessment.scan_id][LESIONS]).values()))
    page.locator("#finding-question").get_by_role("button", name="ground glass").click(**PATIENTLY)
    expect(page.locator("#findings select[name=pattern]")).to_have_value("ground glass")
    page.wait_for_selector("#save-state[data-state=saved]")
    assert (Finding.objects.get().answered, "side" in Finding.objects.get().inferred) == (
        {"pattern": "ground glass"},
        True,
    )

    page.locator("#next-region").click()
    expect(page.locator("#finished")).to_be_visible(**PATIENTLY)

    study.project.jobs.all().delete()
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator("svg.network")).to_have_count(2, **PATIENTLY)
    page.get_by_role("button", name="Accept the model").click()
    expect(page.locator("#targets .standing")).to_have_text("accepted")
    assert Target.objects.get().accepted == study.version


def expect_region_of(page, layer):
    expect(page.locator("#region")).to_contain_text(f"Correct {layer} in the square", **PATIENTLY)
    expect(page.locator("#similar-regions img")).to_have_count(3, **PATIENTLY)
    expect(page.locator("#regions")).not_to_contain_text(re.compile("lung", re.IGNORECASE))
    assert page.evaluate("import('/static/js/viewer/main.js').then(({viewer}) => viewer.pen.layer)") == layer


def test_an_abdomen_gets_regions_findings_and_a_target_for_both_its_layers(abdomen, page, live_server, lead):
    abdomen.add(6, confirmed=True)
    abdomen.add(confirmed=True, split=Split.VALIDATION)
    (scan,) = abdomen.add()
    proposers_changed(abdomen.project)
    run_jobs(Queue.PROPOSALS)
    Region.objects.filter(position__gte=2).update(position=None)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{abdomen.project.pk}/regions/")
    expect(page.locator("#queue tr td:nth-child(3)")).to_have_text(["liver", "lesions"])

    page.get_by_role("button", name="Start: 2 to correct").click()
    expect_region_of(page, "liver")
    page.keyboard.press("h")
    with page.expect_response(re.compile("/uncertainty/.*layer=lesions")) as heat:
        page.keyboard.press("Shift+N")
    assert heat.value.ok
    expect_region_of(page, "lesions")

    page.keyboard.press("q")
    click_voxel(page, list(deepest(abdomen.masks[scan.pk]["lesions"]).values()))
    page.locator("#finding-question").get_by_role("button", name="homogeneous").click(**PATIENTLY)
    expect(page.locator("#findings select[name=texture]")).to_have_value("homogeneous")
    assert Finding.objects.get().layer.name == "lesions"
    assert [part.layer.name for part in truths(abdomen.project).filter(scan=scan)] == ["liver"]

    page.goto(f"{live_server.url}/projects/{abdomen.project.pk}/dashboard/")
    card = page.locator("#targets .card", has_text="When to stop: lesions")
    card.get_by_label("Target Dice").fill("0.05", **PATIENTLY)
    card.get_by_role("button", name="Set").click()
    expect(page.locator("#targets .standing")).to_have_text(["under way", "target reached"])
    expect(page.locator("#engines h2")).to_have_text([re.compile(": liver$"), re.compile(": lesions$")])
