import numpy as np
import pytest

from imaging.errors import InputError
from models_zoo.prompts.gestures import Gesture, Prompt


def test_a_scribble_covers_the_voxels_between_its_points():
    under = Prompt(Gesture.SCRIBBLE, 0, ((0, 0), (2, 2), (2, 0))).footprint((3, 3))

    assert under.astype(int).tolist() == [[1, 0, 0], [0, 1, 0], [1, 1, 1]]


def test_a_box_may_be_drawn_from_any_corner():
    under = Prompt(Gesture.BOX, 0, ((2, 1), (1, 2))).footprint((4, 4))

    assert np.argwhere(under).tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]


def test_a_box_needs_two_corners():
    with pytest.raises(InputError, match="box has 2 points, not 1"):
        Prompt(Gesture.BOX, 0, ((1, 1),))


@pytest.mark.parametrize(("index", "point"), [(2, (0, 0)), (0, (4, 0)), (0, (0, -1))])
def test_a_gesture_outside_the_scan_is_refused(index, point):
    with pytest.raises(InputError, match="outside the scan"):
        Prompt(Gesture.CLICK, index, (point,)).require_inside((2, 4, 4))
