"""The main viewer tests again, in Firefox."""

import pytest
from django.conf import settings

from tests.factories import client_of
from tests.frontend import test_confirming, test_sequences, test_tools, test_viewing
from tests.frontend.conftest import Desk
from tests.frontend.firefox import running_firefox
from tests.frontend.test_tools import block, same

test_windows = test_viewing.test_windows_the_probe_and_the_slab_show_the_true_values
test_reformats = test_viewing.test_uneven_coronal_slices_are_reformatted_head_up_at_their_true_depths
test_brush = test_tools.test_brush_eraser_undo_and_redo_reach_the_server
test_limits = test_tools.test_limits_and_locks_hold_the_brush_back
test_areas = test_tools.test_lasso_polygon_and_flood_fill_areas
test_islands = test_tools.test_islands_are_deleted_and_relabelled_in_3d
test_shapes = test_tools.test_operations_in_3d_are_previewed_undone_at_once_and_leave_slices_to_be_seen_again
test_interpolation = test_tools.test_interpolation_is_previewed_and_changes_nothing_until_accepted
test_planes = test_sequences.test_a_sagittal_acquisition_is_edited_and_confirmed_in_its_own_plane
test_confirmation = test_confirming.test_only_what_has_been_on_screen_is_confirmed


class FirefoxDesk(Desk):
    def shows(self, selector, text):
        self.page.wait_for_text(selector, text)


@pytest.fixture(scope="module")
def firefox(program, tmp_path_factory):
    with running_firefox(program("firefox-esr"), tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def page(firefox, live_server):
    """An uncaught JavaScript error fails the test."""
    earlier = firefox.errors_from(live_server.url)
    yield firefox
    firefox.goto(f"{live_server.url}/static/logo.svg")
    firefox.evaluate("localStorage.clear()")
    assert firefox.errors_from(live_server.url) == earlier


@pytest.fixture
def sit_at(page, live_server, lead):
    page.goto(f"{live_server.url}/login/")
    cookie = client_of(lead).cookies[settings.SESSION_COOKIE_NAME]
    page.driver.add_cookie({"name": cookie.key, "value": cookie.value})
    return lambda scan, query="slice=2": FirefoxDesk(page, f"{live_server.url}/scans/{scan.pk}/?{query}", scan, lead)


def test_a_scan_is_drawn_on_played_and_finished(scan_with, sit_at):
    desk = sit_at(scan_with())
    desk.press("b")
    desk.drag((2, 10, 10))

    desk.finish()

    desk.shows("#reading-state", "Finished")
    assert desk.saved()[2, 10, [10, 20]].tolist() == [129, 128]


def test_one_finger_paints_nothing_and_two_zoom(scan_with, sit_at, page):
    desk = sit_at(scan_with())

    def finger(name, start, end):
        start, end = ({"type": "pointerMove", **dict(zip("xy", desk.position(at), strict=True))} for at in (start, end))
        actions = [start, {"type": "pointerDown", "button": 0}, end, {"type": "pointerUp", "button": 0}]
        return {"type": "pointer", "id": name, "parameters": {"pointerType": "touch"}, "actions": actions}

    desk.press("b")
    page.perform(finger("first", (2, 8, 4), (2, 8, 9)))
    desk.shows("#toasts", "To draw with a finger")
    page.perform(finger("first", (2, 16, 12), (2, 16, 4)), finger("second", (2, 16, 20), (2, 16, 28)))

    assert desk.value("viewer.panes[0].zoom") == pytest.approx(3, rel=0.02)
    same(desk.saved(), block((0, 0), (0, 0), (0, 0)))
