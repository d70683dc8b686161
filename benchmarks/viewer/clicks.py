"""An AI click in the browser while an iteration trains, from letting go of the mouse to its slice being painted."""

import random
from typing import Any

import click
import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness.installation import Installation
from benchmarks.harness.services import NotInstalled, Redis
from benchmarks.harness.waiting import wait_for
from benchmarks.places import DATA, scratch_folder
from benchmarks.viewer.rig import Rig, create_account

SLICES, CLICKS_PER_SLICE = 20, 6
# Enough to get a click network. Its speed does not depend on how well it is trained.
TRAIN_SECONDS = 60

TIME_CLICKS = """async () => {
  const { viewer } = await import("/static/js/viewer/main.js");
  const { api } = await import("/static/js/lib/api.js");
  let [released, answered, resolve] = [0, false, null];
  addEventListener("pointerup", (event) => (released = event.timeStamp), true);
  viewer.on("changed", ({ note }) => (answered = note === "AI click"));
  viewer.on("drawn", (pane) => {
    if (!answered || pane !== viewer.panes[0]) return;
    answered = false;
    setTimeout(() => resolve(performance.now() - released));
  });
  /** Where on screen to click: a lung voxel, and whether it is a lesion's. */
  const aim = (index, fraction) => {
    viewer.goTo(index);
    const lung = [...viewer.marks.slice("lungs", index).entries()].filter(([, mark]) => mark & 127);
    const [offset] = lung[Math.floor(fraction * lung.length)];
    const [x, y] = viewer.panes[0].toScreen([index, Math.floor(offset / 512), offset % 512]);
    const pane = viewer.panes[0].element.getBoundingClientRect();
    window.painted = new Promise((done) => (resolve = done));
    return [pane.x + x, pane.y + y, Boolean(viewer.marks.slice("lesions", index)[offset] & 127)];
  };
  /** A click that changes nothing is timed to its answer too. Each stands alone: its object is then cancelled. */
  const timed = async () => {
    const unlessPainted = () => new Promise((done) => setTimeout(done, 1000, performance.now() - released));
    const unchanged = viewer.answered().then(unlessPainted);
    const milliseconds = await Promise.race([window.painted, unchanged]);
    viewer.cancelAwaited(false);
    viewer.tool.finish();
    await viewer.answered();
    return milliseconds;
  };
  Object.assign(window, { aim, api, timed });
}"""


def call(page: Page, method: str, path: str, body: Any = None) -> Any:
    return page.evaluate("([method, path, body]) => api(method, path, body ?? undefined)", [method, path, body])


def click_times_ms(page: Page, first_slice: int, *, confirming: bool) -> list[float]:
    """Clicks at random places in the lungs, which remove where there is a lesion and add elsewhere."""
    rng, times = random.Random(0), []
    for index in range(first_slice, first_slice + SLICES):
        for _ in range(CLICKS_PER_SLICE):
            x, y, on_lesion = page.evaluate(f"aim({index}, {rng.random()})")
            page.mouse.move(x, y)
            page.wait_for_timeout(rng.uniform(200, 300))
            if on_lesion:
                page.keyboard.down("Alt")
            page.mouse.click(x, y)
            page.keyboard.up("Alt")
            times.append(page.evaluate("timed()"))
        if confirming:
            page.keyboard.press("c")
    return times


def prepare(installation: Installation) -> None:
    """A trained project whose first scan is the 512 x 512 chest CT. With three patients, none is held out."""
    volumes, project = DATA / "covid-volumes", ["--project", "Clicks"]
    installation.run("import", DATA / "chest-dicom" / "P002", *project, "--labels", "lesion")
    installation.run(
        "import", *sorted(volumes.glob("images/radiopaedia_[12].*")), *project, f"--masks=lesions={volumes / 'lesions'}"
    )
    if "graph cut" in installation.run("train", *project, "--seconds", TRAIN_SECONDS).stdout:
        raise RuntimeError("No click network was trained, so the graph cut would be timed instead.")


def time_clicks(installation: Installation) -> dict[str, float]:
    installation.serve()
    with sync_playwright() as playwright, (rig := Rig(playwright, installation.url, [], {})).browser() as browser:
        page = rig.page(browser)
        create_account(page, installation.first_account_url())
        wait_for(lambda: page.request.get("/api/projects/1/jobs/?unfinished=true").json()["count"] == 0, seconds=600)
        page.goto("/scans/1/")
        page.wait_for_selector("#assist-next:enabled")
        page.wait_for_selector("#assist-flat", state="hidden")
        page.evaluate(TIME_CLICKS)
        job = f"/api/jobs/{call(page, 'POST', '/api/projects/1/iterations/', {'seconds': 3600})['id']}/"
        wait_for(lambda: call(page, "GET", job)["message"].startswith("Training"), seconds=300)
        page.keyboard.press("a")
        times = click_times_ms(page, 40, confirming=False)
        while_learning = click_times_ms(page, 40 + SLICES, confirming=True)
        if call(page, "GET", job)["state"] != "running":
            raise RuntimeError("The iteration stopped before the last click.")
    return {
        "click_p95_ms": round(float(np.percentile(times, 95)), 1),
        "click_p50_ms": round(float(np.median(times)), 1),
        "click_p95_while_also_learning_ms": round(float(np.percentile(while_learning, 95)), 1),
        "timed_clicks": len(times),
    }


def measure_set_up(**environment: str) -> dict[str, float]:
    with (
        scratch_folder() as folder,
        Installation(folder / "home", **environment) as installation,
    ):
        prepare(installation)
        return time_clicks(installation)


def click_p95_ms() -> dict[str, Any]:
    """On the embedded broker, and again on Redis if that is installed."""
    figures: dict[str, Any] = measure_set_up()
    try:
        with Redis() as broker:
            figures["click_on_redis"] = measure_set_up(CELERY_BROKER_URL=broker.url())
    except NotInstalled as error:
        click.echo(f"Clicks are not measured on Redis. {error}", err=True)
    return figures
