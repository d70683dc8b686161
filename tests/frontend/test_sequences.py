"""MR, several sequences, other anatomy and other planes in the viewer."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from imaging.grid import Grid
from imaging.masks import CONFIRMED
from imaging.volume import Modality, Volume
from tests.at_viewer import two_densities
from tests.factories import add_scan, make_project
from tests.frontend.test_tools import SHAPE, block, same
from tests.frontend.test_viewing import grey_at


def two_sequences():
    """T1 is whole numbers that rise to the right, and ADC is small fractions that rise downwards."""
    grid, ramp = Grid.axial(SHAPE, (4, 2, 2)), np.arange(32)
    t1 = np.broadcast_to(ramp * 100, SHAPE).astype(np.int16)
    adc = np.broadcast_to(ramp[:, None] * 1e-4, SHAPE).astype(np.float32)
    first, second = (Volume(x, grid, False, Modality.MR, name) for x, name in [(t1, "T1"), (adc, "ADC")])
    return replace(first, others=(second,))


def test_each_sequence_has_its_own_window_readout_and_limits(scan_with, sit_at, page):
    desk = sit_at(scan_with(two_sequences()))
    assert grey_at(desk, (2, 28, 4)) < 40 < 215 < grey_at(desk, (2, 4, 28))
    desk.drag((2, 8, 20), (2, 8, 26))
    widened = desk.value("viewer.settings.width")
    desk.shows("#pane-0 .probe", "Value 2600")

    desk.press("0", "b", "[", "[", "[", "[")
    desk.shows("#pane-0 .probe", "Value 0.0008")
    assert grey_at(desk, (2, 4, 28)) < 40 < 215 < grey_at(desk, (2, 28, 4))
    page.get_by_label("Limit to").check()
    page.get_by_label("Lowest value").fill("0.00095")
    page.get_by_label("Highest value").fill("0.00125")
    desk.drag((2, 1, 5), (2, 30, 5))
    desk.press("9")

    same(desk.saved(), block((2, 3), (10, 13), (5, 6)))
    assert desk.value("[viewer.settings.width, viewer.settings.limited]") == [widened, False]
    assert widened > 3000
    assert "HU" not in page.inner_text("body")


def test_sequences_side_by_side_share_the_slice_the_zoom_the_pointer_and_the_mask(scan_with, sit_at, page):
    desk = sit_at(scan_with(two_sequences()))

    desk.press("8", "b", "[", "[", "[", "[", "ArrowDown")
    desk.shows("#pane-3 .sequence", "ADC")
    desk.drag((3, 10, 20), axis=3)
    desk.shows("#pane-0 .probe", "Value 2000")
    desk.shows("#pane-3 .probe", "Value 0.001")
    desk.press("c", "z")

    same(desk.saved(), block((3, 4), (10, 11), (20, 21)) + block((3, 4), (0, 32), (0, 32), CONFIRMED))
    left, right = desk.value("[0, 3].map((number) => viewer.panes[number].toScreen([3, 2, 2]))")
    assert left == pytest.approx(right, abs=1)
    assert desk.value("viewer.panes[0].zoom") > 1
    assert grey_at(desk, (3, 10, 20)) > grey_at(desk, (3, 12, 20)) + 15

    page.reload()
    desk.ready()
    expect(page.locator("#pane-3")).to_be_visible()
    page.dblclick("#pane-3")
    desk.shows("#pane-0 .sequence", "ADC")
    expect(page.locator("#pane-3")).to_be_hidden()


def test_a_project_opens_in_its_own_window(scan_with, sit_at, page, lead):
    chest, abdomen = scan_with(), add_scan(make_project("Organs", "abdomen", lead=lead), two_densities())

    def opens_in(scan):
        sit_at(scan)
        return page.locator("#presets option:checked").text_content()

    assert opens_in(chest) == "Lung window"
    page.keyboard.press("3")
    assert opens_in(abdomen) == "Abdomen window"
    page.select_option("#presets", "Liver window")
    page.get_by_text("Display", exact=True).click()
    page.get_by_label("Open this project in this window").check()

    assert [opens_in(chest), opens_in(abdomen)] == ["Lung window", "Liver window"]


def test_a_sagittal_acquisition_is_edited_and_confirmed_in_its_own_plane(scan_with, sit_at):
    steps = np.array([[5.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    grid = Grid(SHAPE, np.arange(6)[:, None] * steps[0], *steps)
    desk = sit_at(scan_with(replace(two_densities(), grid=grid)))

    desk.press("b", *"[" * 5)
    desk.drag((2, 4, 28))
    desk.press("c")

    desk.shows("#pane-0 .title", "Sagittal 3 / 6")
    for side, letter in {"left": "A", "right": "P", "top": "S", "bottom": "I"}.items():
        desk.shows(f"#pane-0 .letter.{side}", letter)
    same(desk.saved(), block((2, 3), (4, 5), (28, 29)) + block((2, 3), (0, 32), (0, 32), CONFIRMED))
    assert desk.scan.grid.positions([[2, 4, 28]]).tolist() == [[10, 28, -4]]
