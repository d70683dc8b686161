"""The viewer in headless Chromium at 1366 x 768: first image, slice steps against Cornerstone3D, brush and memory.

Chromium paints 60 frames a second, so an event waits up to 16.7 ms for a frame whatever the page does. The headline
figures include that wait. Steps and strokes are timed again with the limit lifted, for both viewers.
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
        steps_ms = ours.call(page, "steps(argument)", indices)
        ours.draw_strokes(page, STROKES)
        brush_ms = ours.call(page, "strokeTimes")
        task = {"scanId": scan_id, "indices": indices, "size": page.locator("#pane-0").bounding_box()}
        task["readingId"] = ours.call(page, "readingId()")
        page.context.close()
        peer = {way: cornerstone.step_ms(rig, browser, peer_script, way, **task) for way in cornerstone.RENDERINGS}
    return {
        "step_vs_cornerstone": round(min(ms for ms in peer.values() if ms) / median(steps_ms), 2),
        "step_ms": round(median(steps_ms), 1),
        "step_p95_ms": round(np.percentile(steps_ms, 95), 1),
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
        **{key: median(opening[key] for opening in openings_ms) for key in openings_ms[0]},
        "step_p95_ms": limited["step_p95_ms"],
        "brush_p95_ms": limited["brush_to_painted_p95_ms"],
        "step_vs_cornerstone": limited["step_vs_cornerstone"],
        f"peak_memory_mb_at_{LONGEST_SLICES}_slices": memory_mb,
        "at_60_frames_a_second": limited,
        "without_frame_limit": unlimited,
        "cornerstone_version": cornerstone.VERSION,
    }


def measure() -> dict[str, Any]:
    return measure_viewing() | click_p95_ms()
