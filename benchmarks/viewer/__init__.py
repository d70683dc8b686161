"""The viewer in headless Chromium at 1366 x 768: first image, slice steps against Cornerstone3D, brush and memory.

Chromium paints 60 frames a second, so an event waits up to 16.7 ms for a frame whatever the page does. Steps and
strokes are therefore timed twice: as Chromium comes, and with that limit lifted for both viewers. The headline step is
from the first, which is the harder on us; the headline brush is from the second, since the wait alone fills its target.
"""

from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.viewer import cornerstone, ours
from benchmarks.viewer.clicks import click_p95_ms
from benchmarks.viewer.rig import Rig, running

SLICES, LONGEST_SLICES = 600, 1000
OPENINGS, STEPS, STROKES = 5, 60, 12
NO_FRAME_LIMIT = ("--disable-frame-rate-limit", "--disable-gpu-vsync")


def time_frames(rig: Rig, peer_script: Path, *flags: str) -> dict[str, Any]:
    scan_id, indices = rig.scan_ids[SLICES], list(range(SLICES // 2, SLICES // 2 + STEPS))
    with rig.browser(*flags) as browser:
        page = ours.open_scan(rig, browser, scan_id)
        step_ms = median(ours.call(page, "steps(argument)", indices))
        ours.draw_strokes(page, STROKES)
        brush_ms = ours.call(page, "strokeTimes")
        task = {"scanId": scan_id, "indices": indices, "size": page.locator("#pane-0").bounding_box()}
        task["readingId"] = ours.call(page, "readingId()")
        page.context.close()
        peer = {way: cornerstone.step_ms(rig, browser, peer_script, way, **task) for way in cornerstone.RENDERINGS}
    return {
        "step_vs_cornerstone": round(min(ms for ms in peer.values() if ms) / step_ms, 2),
        "step_ms": round(step_ms, 1),
        "cornerstone_step_ms": peer,
        **{f"brush_to_{frame}_p95_ms": round(np.percentile(times, 95), 1) for frame, times in brush_ms.items()},
    }


def measure_viewing() -> dict[str, Any]:
    peer_script = cornerstone.bundle()
    with running([SLICES, LONGEST_SLICES]) as rig:
        openings_ms = [ours.opening_ms(rig, rig.scan_ids[SLICES]) for _ in range(OPENINGS)]
        limited, unlimited = time_frames(rig, peer_script), time_frames(rig, peer_script, *NO_FRAME_LIMIT)
        memory_mb = ours.peak_memory_mb(rig, rig.scan_ids[LONGEST_SLICES])
    return {
        "first_image_ms": median(image for image, _ in openings_ms),
        "editable_ms": median(editable for _, editable in openings_ms),
        "step_vs_cornerstone": limited["step_vs_cornerstone"],
        "brush_p95_ms": unlimited["brush_to_painted_p95_ms"],
        f"peak_memory_mb_at_{LONGEST_SLICES}_slices": memory_mb,
        "at_60_frames_a_second": limited,
        "without_frame_limit": unlimited,
        "cornerstone_version": cornerstone.VERSION,
    }


def measure() -> dict[str, Any]:
    return measure_viewing() | click_p95_ms()
