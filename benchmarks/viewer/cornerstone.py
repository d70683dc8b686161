"""The peer: Cornerstone3D, in each of its ways of rendering a stack."""

import io
import shutil
import subprocess
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import Browser

from benchmarks.places import SCRATCH
from benchmarks.viewer.rig import HERE, Rig, wait_for_quiet

VERSION = "5.14.0"
PACKAGES = [
    f"@cornerstonejs/core@{VERSION}",
    f"@cornerstonejs/tools@{VERSION}",
    "esbuild@0.28.2",
    "events@3",
    "url@0.11",
]
RENDERINGS = {
    "webgl": {"webGlContextCount": 1},
    "cpu": {"useCPURendering": True},
    "generic_webgl": {"useGenericViewport": True, "webGlContextCount": 1},
    "generic_cpu": {"useGenericViewport": True, "useCPURendering": True},
}
MIN_COLOURED_PIXELS = 1000


def bundle() -> Path:
    folder = SCRATCH / "peers" / "cornerstone"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("cornerstone.js", "timing.js"):
        shutil.copy(HERE / name, folder)
    build = ["cornerstone.js", "--bundle", "--minify", "--format=esm", "--external:/static/*", "--outfile=bundle.js"]
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", folder, *PACKAGES], check=True)
    subprocess.run([folder / "node_modules/.bin/esbuild", *build, "--log-level=error"], cwd=folder, check=True)
    return folder / "bundle.js"


def step_ms(rig: Rig, browser: Browser, script: Path, rendering: str, **task: Any) -> float | None:
    """The median; None if it drew no overlay in this way, which would make the comparison unequal."""
    page = rig.page(browser)
    page.route("/bench/", lambda route: route.fulfill(content_type="text/html", body="<!doctype html><body>"))
    page.route("/bench/bundle.js", lambda route: route.fulfill(path=script))
    page.goto("/bench/")
    wait_for_quiet()
    task["rendering"] = RENDERINGS[rendering]
    times = page.evaluate("async (task) => (await import('/bench/bundle.js')).steps(task)", task)
    pixels = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    page.context.close()
    return round(median(times), 1) if (np.ptp(pixels, axis=-1) > 20).sum() >= MIN_COLOURED_PIXELS else None
