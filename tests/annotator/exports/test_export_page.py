import zipfile

import nibabel
import numpy as np
from playwright.sync_api import expect

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.jobs.kinds import Queue
from tests.factories import add_scan, log_in, phantom_case, run_jobs


def test_a_lead_exports_downloads_and_deletes_from_the_page(page, live_server, project, lead, tmp_path):
    volume, masks = phantom_case()
    store_confirmed(add_scan(project, volume), masks, source=Reading.Source.IMPORTED)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/export/")

    expect(page.locator("#new-export")).to_contain_text("Ground glass (Ground glass opacity)")
    page.get_by_label("Only lesions").check()
    page.click("#start-export")
    expect(page.locator("#export-jobs")).to_contain_text("queued")
    run_jobs(Queue.EXPORTS)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()

    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert np.array_equal(nibabel.load(tmp_path / "lesions/scan.nii.gz").dataobj, masks["lesions"].T)
    assert not (tmp_path / "lungs").exists()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#ready")).to_be_hidden()
