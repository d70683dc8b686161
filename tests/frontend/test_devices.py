"""Pens, fingers and trackpads, as Chromium's own input events, and the sizes of screens."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.frontend.test_tools import block, same


class Tablet:
    def __init__(self, desk):
        self.desk, self.device = desk, desk.page.context.new_cdp_session(desk.page)
        desk.press("b", "[", "[", "[", "[")

    def pen(self, kind, row, column):
        x, y = self.desk.position((2, row, column))
        state = {"pointerType": "pen", "button": "left", "buttons": int(kind != "Released"), "clickCount": 1}
        self.device.send("Input.dispatchMouseEvent", {"type": f"mouse{kind}", "x": x, "y": y, **state})

    def touch(self, kind, *positions):
        fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(positions)]
        self.device.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    def at(self, *voxels):
        return [self.desk.position((2, *voxel)) for voxel in voxels]

    def swipe(self, start, end):
        """The fingers land one after the other, on the voxels of `start`, and move to those of `end`."""
        start, end = self.at(*start), self.at(*end)
        for count in range(len(start)):
            self.touch("Start", *start[: count + 1])
        self.touch("Move", *end)
        self.touch("End")


def test_one_finger_draws_only_once_that_is_turned_on_and_two_only_pan_and_zoom(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    tablet = Tablet(desk)

    tablet.swipe([(4, 4)], [(4, 9)])
    desk.shows("#toasts", "To draw with a finger")
    page.get_by_text("Display", exact=True).click()
    page.get_by_label("Draw with a finger").check()
    tablet.swipe([(8, 4)], [(8, 9)])
    between = desk.position((2, 20, 16))
    tablet.swipe([(16, 12), (16, 20)], [(20, 4), (20, 28)])

    same(desk.saved(), block((2, 3), (8, 9), (4, 10)))
    assert desk.value("viewer.panes[0].zoom") == pytest.approx(3, rel=0.02)
    assert desk.position((2, 16, 16)) == pytest.approx(between, abs=2)


def test_the_hand_that_holds_the_pen_neither_paints_nor_moves_the_image_nor_presses_a_button(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    tablet = Tablet(desk)
    desk.value("viewer.set({fingerDraws: true})")
    fitted, box = desk.position((2, 0, 0)), page.get_by_role("button", name="Confirm slice").bounding_box()

    tablet.touch("Start", *tablet.at((20, 20)))
    tablet.pen("Pressed", 4, 4)
    tablet.touch("Start", *tablet.at((20, 20), (24, 24)))
    tablet.touch("Move", *tablet.at((18, 14), (28, 28)))
    tablet.pen("Moved", 4, 7)
    tablet.touch("End")
    tablet.touch("Start", (box["x"] + 10, box["y"] + 10))
    tablet.touch("End")
    tablet.pen("Moved", 4, 9)
    tablet.pen("Released", 4, 9)

    same(desk.saved(), block((2, 3), (4, 5), (4, 10)))
    assert desk.position((2, 0, 0)) == fitted


def test_a_trackpad_pans_without_painting_or_leaving_the_slice(scan_with, sit_at, page):
    desk = sit_at(scan_with())
    desk.press("b", "z", "z", "z")
    start = np.array(desk.position((2, 16, 10)))

    page.mouse.move(*start)
    page.keyboard.down("Control")
    page.mouse.down()
    page.mouse.move(*start + 30)
    page.mouse.up()
    page.keyboard.up("Control")
    assert desk.position((2, 16, 10)) == pytest.approx(start + 30, abs=1)
    page.mouse.wheel(60, 50)
    desk.press("Shift")

    assert desk.position((2, 16, 10)) == pytest.approx(start - [30, 20], abs=1)
    assert desk.value("viewer.cursor[0]") == 2
    assert not desk.saved().any()


def test_every_control_is_whole_on_screen_from_a_tablet_to_a_large_monitor(scan_with, sit_at, page, project):
    desk = sit_at(scan_with(name="a_scan_with_a_rather_long_name_0001"))
    cut_off = """[...document.querySelectorAll(":is(.header, .options) :is(button, input, select)")].filter((each) => {
      const { left, right, top, width } = each.getBoundingClientRect();
      return width > 0 && [left + 3, right - 3].some((x) => !each.contains(document.elementFromPoint(x, top + 5)));
    }).map((each) => each.outerHTML)"""

    for width in (768, 1024, 1280, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        places = set()
        for tool in "wbo":
            desk.press(tool)
            assert page.evaluate(cut_off) == [], (width, tool)
            places.add(page.locator("#stage").bounding_box()["y"])
        assert len(places) == 1, width

    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_title("Back to the worklist").click()
    expect(page.locator(".topbar")).to_have_css("height", "48px")
