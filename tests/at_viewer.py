"""A reader at the viewer, who aims the mouse at voxels."""

import numpy as np
from playwright.sync_api import expect

from imaging.grid import Grid
from imaging.volume import Volume

VIEWER = "window.viewer"
PATIENCE_MS = 60_000


def two_densities(shape=(6, 32, 32), spacing_mm=(4, 2, 2), seed=0):
    """A plain scan whose columns are -800 HU in the first half and 40 HU in the second."""
    hu = np.full(shape, -800, dtype=np.int16)
    hu[..., shape[2] // 2 :] = 40 + seed
    return Volume(hu, Grid.axial(shape, spacing_mm))


class AtViewer:
    def __init__(self, page, url):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        page.goto(url)
        self.ready()

    def ready(self):
        self.page.wait_for_selector("body[data-ready]")

    def value(self, expression):
        return self.page.evaluate(f"async () => {{ const viewer = {VIEWER}; return {expression}; }}")

    def position(self, point, axis=0):
        x, y = self.value(f"viewer.panes[{axis}].toScreen({list(point)})")
        box = self.page.locator(f"#pane-{axis}").bounding_box()
        return box["x"] + x, box["y"] + y

    def drag(self, *points, axis=0, button="left"):
        """With one point, a click."""
        first, *rest = (self.position(point, axis) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for position in rest:
            self.page.mouse.move(*position)
        self.page.mouse.up(button=button)

    def press(self, *keys):
        """Each key gets its frame, as a person's would."""
        for key in keys:
            self.page.keyboard.press(key)
            self.page.evaluate("new Promise(requestAnimationFrame)")

    def go_to(self, index):
        self.value(f"viewer.goTo({index})")
        self.page.evaluate("new Promise(requestAnimationFrame)")

    def finish(self, key="Shift+F"):
        """Let the unseen slices play, and agree to confirm the rest."""
        self.press(key)
        self.page.get_by_role("button", name="Confirm and finish").click()

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE_MS)

    def save_state_is(self, state):
        self.page.wait_for_selector(f"#save-state[data-state={state}]")
