"""Driving ContourLoop's viewer: its first image, its steps, its brush and its memory."""

import math
import threading
from contextlib import suppress
from typing import Any

import psutil
from playwright.sync_api import Browser, Page

from benchmarks.harness.waiting import wait_for
from benchmarks.viewer.rig import HERE, Rig, wait_for_quiet

# Notes when the frame after each of the viewer's marks is painted, and when the other apps' panels are there too.
NOTE_OPENING = """
window.opening = {};
const note = (key) => requestAnimationFrame(() => setTimeout(() => (opening[key] = Math.round(performance.now()))));
new PerformanceObserver((marks) => marks.getEntries().forEach(({ name }) => note(name))).observe({ type: "mark" });
new MutationObserver(() => note("panels")).observe(document, { subtree: true, attributeFilter: ["data-ready"] });
"""
MOVES_PER_STROKE = 40


def call(page: Page, expression: str, argument: Any = None) -> Any:
    """Evaluate an expression over the exports of ours.js, and `argument`."""
    return page.evaluate(f"async (argument) => (await import('/bench/ours.js')).{expression}", argument)


def opening_ms(rig: Rig, scan_id: int) -> dict[str, int]:
    """From navigation to the first image, to all the masks and the tools that edit them, and to the last panel."""
    with rig.browser() as browser:
        page = rig.page(browser)
        page.add_init_script(NOTE_OPENING)
        wait_for_quiet()
        page.goto(f"/scans/{scan_id}/", wait_until="commit")
        page.wait_for_function("() => window.opening?.panels", polling=250)
        noted = page.evaluate("opening")
    return {"first_image_ms": noted["first-image"], "editable_ms": noted["editable"], "all_panels_ms": noted["panels"]}


def open_scan(rig: Rig, browser: Browser, scan_id: int) -> Page:
    page = rig.page(browser)
    page.goto(f"/scans/{scan_id}/")
    page.wait_for_selector("body[data-ready]")
    page.route("/bench/*", lambda route: route.fulfill(path=HERE / route.request.url.rsplit("/")[-1]))
    wait_for(lambda: call(page, "isLoaded()"), seconds=300)
    page.unroute("/bench/*")
    if not call(page, "hasLungs()"):
        raise RuntimeError("The scan has no proposal, so no overlay would be timed.")
    wait_for_quiet()
    return page


def draw_strokes(page: Page, strokes: int) -> None:
    """Arcs of the default brush across the lungs, a slice each, by real mouse events."""
    box = page.locator("#pane-0").bounding_box()
    assert box
    page.keyboard.press("b")
    for stroke in range(strokes):
        for move in range(MOVES_PER_STROKE + 1):
            angle, radius = stroke + move / 15, box["height"] / 5
            page.mouse.move(
                box["x"] + box["width"] / 2 + radius * math.cos(angle),
                box["y"] + box["height"] / 2 + radius * math.sin(angle),
            )
            if move == 0:
                page.mouse.down()
            page.wait_for_timeout(move * 7 % 17)  # So that the events meet every phase of a frame.
        page.mouse.up()
        page.keyboard.press("ArrowDown")
    page.wait_for_selector("#save-state[data-state=saved]")


def work_through(page: Page) -> None:
    """View every slice, paint, relabel a whole lung, undo and redo that, and confirm the whole scan."""
    call(page, "viewAll()")
    draw_strokes(page, 5)
    for key in ("Shift+Digit2", "Shift+X"):
        page.keyboard.press(key)
    page.mouse.click(*call(page, "rightLung()"))
    for key in ("Control+z", "Control+y"):
        page.keyboard.press(key)
    call(page, "viewAll()")
    for key in ("Shift+C", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("#pane-0[data-state=confirmed]")
    page.wait_for_selector("#save-state[data-state=saved]")


def peak_memory_mb(rig: Rig, scan_id: int) -> int:
    """The proportional set size of all Chromium's processes together, sampled while a scan is worked through."""
    with rig.browser() as browser:
        page = open_scan(rig, browser, scan_id)
        listed = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        processes, samples, done = [psutil.Process(process["id"]) for process in listed], [], threading.Event()

        def sample() -> None:
            while not done.wait(0.5):
                total = 0
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        total += process.memory_full_info().pss
                samples.append(total)

        threading.Thread(target=sample, daemon=True).start()
        work_through(page)
        done.set()
        return round(max(samples) / 1e6)
