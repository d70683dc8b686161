import numpy as np
import pytest

from active_learning.in_scan.removal import false_object, parts_meant, rim_left
from models_zoo.prompts.gestures import DrawnSlice, Gesture, Prompt

MM = (1.0, 1.0)
FROM_MIDDLE = np.hypot(*np.indices((140, 140)) - 70)
LARGE = FROM_MIDDLE < 60
LESION = np.where(LARGE, -300, -850) + np.random.default_rng(0).normal(0, 60, LARGE.shape)


def removal(gesture, *points):
    return Prompt(gesture, 0, points, add=False)


@pytest.mark.parametrize(
    ("gesture", "whole"),
    [
        (removal(Gesture.CLICK, (72, 69)), True),
        (removal(Gesture.CLICK, (70, 115)), False),
        (removal(Gesture.BOX, (5, 5), (135, 135)), True),
        (removal(Gesture.BOX, (5, 5), (100, 135)), False),
    ],
)
def test_a_part_of_any_size_goes_whole_only_if_it_is_enclosed_or_hit_in_its_middle(gesture, whole):
    present = LARGE.copy()
    present[:3, :3] = True

    assert np.array_equal(parts_meant(present, gesture, MM, [LESION]), LARGE & whole)


@pytest.mark.parametrize("hu", [-900, 400], ids=["cavity", "vessel"])
def test_a_click_on_something_unlike_the_lesion_around_it_does_not_mean_the_lesion(hu):
    picture = np.where(FROM_MIDDLE < 6, hu, LESION)

    assert not parts_meant(LARGE, removal(Gesture.CLICK, (70, 70)), MM, [picture]).any()


def test_the_rim_of_a_removal_goes_with_it_but_a_thick_rest_and_a_thin_branch_stay():
    before = LARGE.astype(np.uint8)
    before[70, :20] = 1
    after = before * ~((FROM_MIDDLE < 58) & (np.arange(140) < 70))

    left = (after > 0) & ~rim_left(before, after, 1, MM)

    assert not left[:, 13:64].any()
    assert left[70, :6].all()
    assert np.array_equal(left[:, 74:], LARGE[:, 74:])


def column(slices=20):
    present = np.zeros((slices, 40, 40), dtype=bool)
    present[:, 5:12, 5:12] = True
    return present


def removed_slices(present, index, confirmed=()):
    gone = false_object(present, DrawnSlice(index, present[index]), MM, confirmed).whole(present.shape)
    return np.flatnonzero(gone.any(axis=(1, 2))).tolist()


def test_an_object_goes_whole_from_its_middle_and_loses_only_its_end_from_there():
    assert removed_slices(column(), 9) == list(range(20))
    assert removed_slices(column(), 17) == [17, 18, 19]
    assert removed_slices(column(), 0) == [0]


def test_a_removal_stops_at_a_larger_object_and_spares_the_side_that_was_confirmed():
    joined = column()
    joined[14:, 5:35, 5:35] = True

    assert removed_slices(joined, 7) == list(range(14))
    assert removed_slices(column(), 9, confirmed=[3]) == list(range(9, 20))
