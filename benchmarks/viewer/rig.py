"""A running installation that holds long scans of real CT, and a logged-in Chromium."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, Playwright, sync_playwright

from benchmarks.harness.installation import Installation
from benchmarks.harness.waiting import wait_for
from benchmarks.places import DATA, scratch_folder
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.readers.single import read_scan
from imaging.writers.nifti import write_nifti

HERE = Path(__file__).parent
PATIENCE_MS = 300_000
QUIET_BELOW_PERCENT, QUIET_WITHIN_SECONDS = 10, 30


@dataclass
class Rig:
    playwright: Playwright
    url: str
    cookies: list[Any]
    scan_ids: dict[int, int]

    @contextmanager
    def browser(self, *flags: str) -> Iterator[Browser]:
        """A new Chromium, with nothing cached."""
        path = os.environ.get("CONTOURLOOP_CHROMIUM") or shutil.which("chromium")
        with self.playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser

    def page(self, browser: Browser) -> Page:
        context = browser.new_context(viewport={"width": 1366, "height": 768}, base_url=self.url)
        context.set_default_timeout(PATIENCE_MS)
        context.add_cookies(self.cookies)
        return context.new_page()


def wait_for_quiet() -> None:
    """Let the last step's after-effects end, such as the workers' look at a newly opened scan."""
    deadline = time.monotonic() + QUIET_WITHIN_SECONDS
    while psutil.cpu_percent(interval=0.5) > QUIET_BELOW_PERCENT and time.monotonic() < deadline:
        pass


def write_long_scans(folder: Path, lengths: list[int]) -> None:
    """The real 512 x 512 chest CT, with its slices repeated to each length."""
    volume = read_scan(DATA / "chest-dicom" / "P002")
    volume = Layout.to_standard(volume.grid).volume(volume)
    slices, (slice_mm, row_mm, column_mm) = len(volume.voxels), volume.grid.spacing_mm
    for length in lengths:
        hu = volume.voxels[np.arange(length) * slices // length]
        write_nifti(
            folder / f"{length}.nii.gz", hu, Grid.axial(hu.shape, (slice_mm * slices / length, row_mm, column_mm))
        )


def create_account(page: Page, link: str) -> None:
    password = secrets.token_urlsafe()
    page.goto(link)
    for name, value in {"username": "reader", "password1": password, "password2": password}.items():
        page.fill(f"[name={name}]", value)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@contextmanager
def running(lengths: list[int]) -> Iterator[Rig]:
    """The scans are imported as a user would, and have their proposals."""
    with (
        scratch_folder() as scratch,
        Installation(scratch / "home") as installation,
        sync_playwright() as playwright,
    ):
        write_long_scans(scratch / "scans", lengths)
        installation.run("import", scratch / "scans", "--project", "Long scans")
        installation.serve()
        rig = Rig(playwright, installation.url, [], {})
        with rig.browser() as browser:
            page = rig.page(browser)
            create_account(page, installation.first_account_url())
            rig.cookies = page.context.cookies()
            wait_for(
                lambda: page.request.get("/api/projects/1/jobs/?unfinished=true").json()["count"] == 0, seconds=900
            )
            scans = [page.request.get(f"/api/scans/{number + 1}/").json() for number in range(len(lengths))]
            rig.scan_ids = {scan["slices"]: scan["id"] for scan in scans}
        yield rig
