from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imaging.grid import Grid
from imaging.layout import Layout

layouts = st.builds(
    Layout,
    st.sampled_from(list(permutations(range(3)))),
    st.sets(st.integers(0, 2)).map(lambda flips: tuple(sorted(flips))),
)
# Slices at 0, 1 and 5 mm, each shifted sideways as gantry tilt does.
TILTED = Grid(
    (3, 4, 4),
    origins=np.array([[0.0, 0, 0], [0, 0.5, 1], [0, 2.5, 5]]),
    slice_step=np.array([0, 1.25, 2.5]),
    row_step=np.array([0.0, 1, 0]),
    column_step=np.array([2.0, 0, 0]),
)


def every_position(grid):
    return grid.positions(np.moveaxis(np.indices(grid.shape), 0, -1))


@given(layouts, st.tuples(*[st.floats(-25, 25)] * 3))
def test_any_stored_order_turns_to_the_standard_layout_and_back(stored, degrees):
    affine = Grid.axial((3, 4, 5), (5, 0.7, 0.9)).affine
    affine[:3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix() @ affine[:3]
    standard = Grid.from_affine((3, 4, 5), affine)
    acquired = stored.grid(standard)

    turn = Layout.to_standard(acquired)

    np.testing.assert_allclose(turn.grid(acquired).affine, standard.affine, atol=1e-9)
    assert turn.inverse == stored
    for axis in range(3):
        moved = stored.array(every_position(standard)[..., axis])
        np.testing.assert_allclose(every_position(acquired)[..., axis], moved, atol=1e-9)


def test_an_uneven_series_is_only_flipped_and_keeps_every_position():
    turn = Layout.to_standard(TILTED)

    assert turn == Layout((0, 1, 2), (0,))
    np.testing.assert_array_equal(turn.grid(TILTED).origins, TILTED.origins[::-1])


def test_a_single_coronal_slice_keeps_its_plane_and_is_turned_head_up():
    upside_down = Grid.from_affine((1, 4, 4), np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]]))

    turned = Layout.to_standard(upside_down).grid(upside_down)

    assert turned.shape == (1, 4, 4)
    assert turned.row_step.tolist() == [0, 0, -1]


def test_points_are_found_by_each_slices_own_position():
    indices, inside = TILTED.nearest_voxels([[2, 0.6, 2.9], [2, 3.4, 3.1], [0, 2.5, 7.1], [-1.1, 0, 0]])

    assert indices[:2].tolist() == [[1, 0, 1], [2, 1, 1]]
    assert inside.tolist() == [True, True, False, False]


def test_uneven_slices_stand_for_their_own_depth():
    assert TILTED.voxel_ml == pytest.approx([0.002, 0.005, 0.008])
    assert not TILTED.is_even
