import re

import numpy as np
from playwright.sync_api import expect
from scipy import ndimage

from active_learning.regions.lattice import window
from annotator.annotation.marks import read_truth
from annotator.guidance.models import Finding, Region, Target
from annotator.guidance.queue import queued
from imaging.layers import LESIONS
from imaging.masks import IGNORE
from tests.factories import log_in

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
    page.keyboard.press("Shift+N")
    page.wait_for_url(re.compile(f"region={second.pk}"), **PATIENTLY)

    confirmed = read_truth(first.assessment.scan.readings.get(), study.project.layer(LESIONS)) != IGNORE
    square = confirmed[first.figures["slice_index"]][window(first.figures["box"])]
    assert square.all()
    assert confirmed.sum() == square.size

    page.wait_for_selector("body[data-ready]")
    depth = ndimage.distance_transform_edt(study.masks[second.assessment.scan_id][LESIONS], sampling=(99, 1, 1))
    page.keyboard.press("q")
    click_voxel(page, [int(along) for along in np.unravel_index(depth.argmax(), depth.shape)])
    page.locator("#finding-question").get_by_role("button", name="ground glass").click(**PATIENTLY)
    expect(page.locator("#findings select[name=pattern]")).to_have_value("ground glass")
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
