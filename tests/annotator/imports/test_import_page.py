import numpy as np
import pytest
from playwright.sync_api import expect

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import proposal_mask
from annotator.files import stored_names
from annotator.imports import uploads
from annotator.imports.models import Import, Upload
from annotator.scans.models import Scan
from tests.factories import log_in, run_jobs
from tests.scan_files import blocks, noise, write_nifti, write_series


@pytest.fixture
def import_page(page, live_server, transactional_db, lead, project):
    log_in(page, live_server, lead)
    page.set_default_timeout(30_000)
    page.goto(f"{live_server.url}/projects/{project.pk}/import/")
    page.wait_for_selector("#sources")
    return page


def work(page, then):
    page.wait_for_selector("#status .job")
    run_jobs("imports")
    page.wait_for_selector(then)


def drop(page, *paths):
    """A drag from the desktop, which only the browser itself can make up."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 200, "data": data})


def test_a_lead_drops_a_study_chooses_a_series_and_maps_its_mask(import_page, tmp_path):
    page = import_page
    write_series(tmp_path / "study/soft", ConvolutionKernel="B31f", SeriesDescription="<b>Soft</b>")
    write_series(tmp_path / "study/sharp", noise(1), series="1.2.8", ConvolutionKernel="B70f")
    (tmp_path / "study/readme.txt").write_text("hello")
    drop(page, tmp_path / "study")
    work(page, "#review")
    expect(page.get_by_label("sharp", exact=True)).to_be_checked()
    expect(page.get_by_label("soft", exact=True)).not_to_be_checked()
    expect(page.locator("#scans")).to_contain_text("<b>Soft</b>")
    expect(page.locator("#left-out")).to_contain_text("study/readme.txt")

    page.set_input_files("#files", write_nifti(tmp_path / "sharp.nii.gz", blocks(7)))
    work(page, "#masks select")
    page.get_by_label("What 7 becomes").select_option(label="lesions: Consolidation")
    page.get_by_label("Take them as proposals").check()
    page.get_by_role("button", name="Import 1 scan").click()
    work(page, "#report")

    scan = Scan.objects.get(kernel="B70f")
    expect(page.locator("#report").get_by_role("link", name=scan.name)).to_be_visible()
    assert np.array_equal(scan.to_acquired.array(proposal_mask(scan, Proposal.objects.get())), blocks(2))


def test_an_upload_is_resumed_after_the_page_was_closed_and_can_be_discarded(import_page, tmp_path, monkeypatch):
    page = import_page
    monkeypatch.setattr(uploads, "PART_BYTES", 1000)
    write_series(tmp_path / "ct")
    page.route("**/parts/2000/", lambda route: route.abort())
    page.on("dialog", lambda dialog: dialog.accept())
    page.set_input_files("#folder", tmp_path / "ct")
    page.get_by_text("trying again").wait_for()

    page.reload()
    page.unroute("**/parts/2000/")
    page.get_by_text("Add the same files again").wait_for()
    sent = []
    page.on("request", lambda request: sent.append(request.url.split("/")[-2]) if request.method == "PUT" else None)
    page.set_input_files("#folder", tmp_path / "ct")
    work(page, "#review")

    assert sent == [str(offset) for offset in range(2000, Upload.objects.get().size_bytes, 1000)]
    expect(page.locator("#start-import")).to_have_text("Import 1 scan")
    folder = Import.objects.get().folder
    page.locator("#discard").click()
    page.wait_for_selector("#review", state="hidden")
    assert not list(stored_names(folder))
