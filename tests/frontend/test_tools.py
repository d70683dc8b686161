import numpy as np
import pytest

from imaging.masks import CONFIRMED, UNSURE, labels_of

SHAPE = (6, 32, 32)


def block(slices, rows, columns, label=1):
    mask = np.zeros(SHAPE, dtype=np.uint8)
    mask[slice(*slices), slice(*rows), slice(*columns)] = label
    return mask


def same(found, expected):
    np.testing.assert_array_equal(found, expected)


def test_brush_eraser_undo_and_redo_reach_the_server(scan_with, sit_at):
    desk = sit_at(scan_with())
    line = block((2, 3), (10, 11), (3, 29))

    desk.press("b", "[", "[", "[", "[")
    desk.drag((2, 10, 3), (2, 10, 28))
    same(desk.saved(), line)
    desk.shows("[data-label='lesions:1']", "0.42 ml")

    desk.press("e")
    desk.drag((2, 5, 8), (2, 15, 8))
    cut = line - block((2, 3), (10, 11), (8, 9))
    same(desk.saved(), cut)

    desk.press("Control+z")
    same(desk.saved(), line)
    desk.press("Control+Shift+z", "b", "Shift+Digit0")
    desk.drag((2, 20, 20))
    same(desk.saved(), cut + block((2, 3), (20, 21), (20, 21), UNSURE))


def test_limits_and_locks_hold_the_brush_back(scan_with, sit_at, page):
    desk = sit_at(scan_with(lungs=block((0, 6), (0, 32), (4, 24)), lesions=block((2, 3), (10, 11), (6, 8), 2)))
    desk.press("b", "[", "[", "[", "[")
    page.get_by_label("Lock Consolidation").click()
    page.get_by_label("Inside lungs").check()

    desk.drag((2, 10, 1), (2, 10, 30))
    desk.press("Shift+Digit5")
    desk.drag((2, 12, 1), (2, 12, 30))
    page.get_by_label("Limit to").check()
    desk.drag((2, 14, 1), (2, 14, 30))

    saved = desk.saved()[2]
    same(saved[10], [0] * 4 + [1] * 2 + [2] * 2 + [1] * 16 + [0] * 8)
    same(saved[12], [0] + [3] * 30 + [0])
    same(saved[14], [0] * 16 + [3] * 15 + [0])


def test_lasso_polygon_and_flood_fill_areas(scan_with, sit_at):
    desk = sit_at(scan_with())

    def corners(index):
        return [(index, 4.5, 4.5), (index, 4.5, 9.5), (index, 12.5, 9.5), (index, 12.5, 4.5)]

    desk.press("l")
    desk.drag(*corners(2))
    desk.press("ArrowDown", "Shift+L")
    for corner in corners(3):
        desk.drag(corner)
    desk.press("Enter", "ArrowDown", "o")
    desk.drag((4, 20, 20))

    same(desk.saved(), block((2, 4), (5, 13), (5, 10)) + block((4, 5), (0, 32), (16, 32)))


def test_islands_are_deleted_and_relabelled_in_3d(scan_with, sit_at):
    desk = sit_at(scan_with(lesions=block((1, 5), (4, 8), (4, 8)) + block((0, 6), (20, 24), (20, 24))))

    desk.press("x")
    desk.drag((2, 5, 5))
    desk.press("Shift+Digit4", "Shift+X")
    desk.drag((2, 21, 21))

    same(desk.saved(), block((0, 6), (20, 24), (20, 24), 2))


def test_copying_replaces_the_active_label_in_the_next_slice(scan_with, sit_at):
    desk = sit_at(scan_with(lesions=block((2, 3), (8, 16), (8, 16)) + block((3, 4), (20, 22), (8, 16))))

    desk.press("d")

    same(desk.saved(), block((2, 4), (8, 16), (8, 16)))


def test_operations_in_3d_are_previewed_undone_at_once_and_leave_slices_to_be_seen_again(scan_with, sit_at, page):
    large, small = block((1, 4), (8, 16), (8, 16)), block((2, 3), (24, 26), (24, 26))
    neighbours = block((2, 3), (7, 8), (8, 12), 2) + block((2, 3), (7, 8), (12, 16), UNSURE)
    first = large + small + neighbours
    desk = sit_at(scan_with(lesions=first), "slice=3")
    desk.press("c", "ArrowUp", "c", "b", "Shift+K")
    desk.shows("#offer", "1 slice: 0 ml added, 0.06 ml removed. 1 whole island goes.")
    desk.press("c")
    desk.shows("#toasts", "Answer the preview first")

    desk.press("+")
    desk.drag((2, 10, 10))
    desk.shows("#offer", "3 slices: 1.4 ml added, 0 ml removed. The next slice, 4 mm away, is not reached.")
    desk.press("Enter")
    page.wait_for_selector("#stage[data-tool=brush]")
    grown = block((1, 4), (7, 17), (8, 16)) | block((1, 4), (8, 16), (7, 17))
    saved = desk.saved()
    same(labels_of(saved), np.where(first, first, grown))
    assert saved[1:4, 16, 10].tolist() == [1, CONFIRMED | 1, 1]
    assert desk.reading.to_revisit == [3]

    desk.press("Control+z", "Shift+Delete")
    desk.shows("#offer", "3.1 ml removed")
    desk.press("Escape", "Shift+S")
    same(labels_of(desk.saved()), first)
    page.fill("#cut-last", "12")
    desk.drag((0.5, 16, 4), (0.5, 16, 11.5), (2.5, 16, 11.5), (2.5, 16, 4), axis=1)
    desk.shows("#offer", "2 slices")
    desk.press("Enter")
    desk.shows("#toasts", "Scissors")
    same(labels_of(desk.saved()), first - block((1, 3), (8, 12), (8, 12)))


def test_interpolation_is_previewed_and_changes_nothing_until_accepted(scan_with, sit_at):
    ends = block((1, 2), (8, 16), (8, 16)) + block((4, 5), (8, 16), (8, 16))
    proposed = ends + block((2, 4), (8, 12), (4, 16))
    desk = sit_at(scan_with(lesions=proposed), "slice=1")
    desk.press("c", "ArrowDown", "ArrowDown", "ArrowDown", "c", "i")
    desk.shows("#offer", "2 slices: 1 ml added, 0.51 ml removed. Between axial slices 2 and 5")

    desk.press("Escape")
    same(labels_of(desk.saved()), proposed)

    desk.press("i", "Enter")
    desk.shows("#toasts", "Interpolate")
    saved = desk.saved()
    same(labels_of(saved), block((1, 5), (8, 16), (8, 16)))
    assert saved[2:4].max() < CONFIRMED

    desk.go_to(2)
    desk.press("Shift+L")
    for corner in [(2, 7.5, 15.5), (2, 7.5, 23.5), (2, 15.5, 23.5), (2, 15.5, 15.5)]:
        desk.drag(corner)
    desk.press("i")
    desk.shows("#offer", "Between axial slices 3 and 5")


@pytest.mark.parametrize("axis", [1, 2])
def test_a_disc_drawn_in_a_reformat_is_round_in_millimetres(scan_with, sit_at, page, axis):
    desk = sit_at(scan_with())
    centre = desk.value("viewer.cursor")

    desk.press("b", "]")
    desk.drag(centre, axis=axis)

    extent = np.ptp(np.argwhere(desk.saved()), axis=0) + 1
    assert extent.tolist() == ([3, 1, 5] if axis == 1 else [3, 5, 1])


def test_a_sphere_leaves_the_next_slices_to_be_seen_again(scan_with, sit_at, page):
    desk = sit_at(scan_with(), "slice=3")
    desk.press("c", "ArrowUp", "c", "b", "]")
    page.get_by_label("Sphere").check()

    desk.drag((2, 10, 10))

    assert desk.saved()[1:5, 10, 10].tolist() == [1, 1 | CONFIRMED, 1, 0]
    assert desk.reading.to_revisit == [3]
