from math import isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.masks import IGNORE
from imaging.metrics.detection import Detection
from imaging.metrics.overlap import Overlap, dice, volume_ml
from imaging.metrics.roc import Roc
from imaging.metrics.sides import split_lungs
from imaging.metrics.sizes import area_cm2, long_axis_mm
from imaging.metrics.surface import surface_distances

SHAPE = (8, 20, 20)
GRID = Grid.axial(SHAPE, (5, 2, 1))


def row(*values):
    return np.array(values, dtype=np.uint8)[None, None]


def drawn(*boxes, label=1):
    mask = np.zeros(SHAPE, dtype=np.uint8)
    for box in boxes:
        mask[box] = label
    return mask


def test_overlap_ratios_leave_out_the_unknown_voxels():
    overlap = Overlap.of(row(1, 2, 3, 1, 0, 0, 0, 0, 0, 0, 1), row(1, 2, 2, 0, 2, 2, 0, 0, 0, 0, IGNORE))
    assert overlap == Overlap(true_positive=3, false_positive=1, false_negative=2, true_negative=4)
    ratios = (overlap.dice, overlap.jaccard, overlap.accuracy, overlap.sensitivity, overlap.specificity)
    assert ratios == pytest.approx((6 / 9, 3 / 6, 7 / 10, 3 / 5, 4 / 5))


def test_one_label_is_counted_apart_from_the_others():
    assert dice(row(1, 2, 3, 2), row(1, 2, 2, 2), label=2) == pytest.approx(4 / 5)


def test_two_empty_masks_agree_perfectly():
    overlap, distances = Overlap.of(drawn(), drawn()), surface_distances(drawn(), drawn(), GRID)
    assert (overlap.dice, overlap.jaccard, distances.dice_within(2), distances.hd95_mm) == (1, 1, 1, 0)
    assert isnan(overlap.sensitivity)
    assert isnan(Detection.of(drawn(), drawn(), GRID).sensitivity)
    assert isnan(Roc.of(drawn(), drawn()).auc)


@pytest.mark.parametrize("order", [1, -1])
def test_one_empty_mask_scores_zero_and_has_no_distance(order):
    pair = (drawn(), drawn(np.s_[2, 3:6, 3:6]))[::order]
    distances = surface_distances(*pair, GRID)
    assert dice(*pair) == distances.dice_within(1000) == 0
    assert isnan(distances.hd95_mm)


@given(*[arrays(np.uint8, (3, 4), elements=st.sampled_from(values)) for values in ([0, 1, 2], [0, 1, 2, IGNORE])])
def test_overlaps_of_the_parts_add_up_to_that_of_the_whole(mask, truth):
    assert sum(map(Overlap.of, mask, truth), Overlap()) == Overlap.of(mask, truth)


@pytest.mark.parametrize(("moved", "mm"), [(np.s_[3, 5, 5], 5), (np.s_[2, 6, 5], 2), (np.s_[2, 7, 8], 5)])
def test_distances_follow_each_axis_spacing(moved, mm):
    distances = surface_distances(drawn(moved, label=3), drawn(np.s_[2, 5, 5], label=3), GRID, label=3)
    assert distances.hd95_mm == pytest.approx(mm)
    assert (distances.dice_within(mm), distances.dice_within(mm - 0.1)) == (1, 0)


def test_distances_follow_uneven_slices():
    origins = GRID.origins.copy()
    origins[3:, 2] -= 7
    uneven = Grid(SHAPE, origins, *GRID.steps)
    assert surface_distances(drawn(np.s_[3, 5, 5]), drawn(np.s_[2, 5, 5]), uneven).hd95_mm == pytest.approx(12)


def test_a_slice_known_alone_is_compared_by_its_contour():
    truth = np.full(SHAPE, IGNORE, dtype=np.uint8)
    truth[4] = drawn(np.s_[:, 5:15, 5:15])[4]
    distances = surface_distances(drawn(np.s_[:, 5:15, 5:18]), truth, GRID)
    assert (distances.from_truth_mm.size, distances.hd95_mm) == (36, 3)


def test_a_single_slice_or_one_at_the_end_of_a_scan_is_compared_by_its_contour():
    mask, truth = drawn(np.s_[0, 5:15, 5:18]), drawn(np.s_[0, 5:15, 5:15])
    single = surface_distances(mask[:1], truth[:1], Grid.axial((1, 20, 20), GRID.spacing_mm))
    assert single.from_truth_mm.size == surface_distances(mask, truth, GRID, in_plane=True).from_truth_mm.size == 36


def test_sizes_are_in_real_units():
    region = drawn(np.s_[2:4, 5:7, 5:8]) > 0  # 10 x 4 x 3 mm
    assert volume_ml(region, GRID) == pytest.approx(0.12)
    assert area_cm2(region[2], GRID) == pytest.approx(0.12)
    assert (long_axis_mm(region[2], GRID), long_axis_mm(region[0], GRID)) == (pytest.approx(5), 0)


def test_lesions_are_found_missed_and_invented_and_specks_do_not_count():
    found, grazed, missed, speck = np.s_[1, 0:4, 0:5], np.s_[1, 10:14, 0:5], np.s_[5, 0:4, 0:5], np.s_[7, 19, 19]
    mask = drawn(np.s_[1, 0:2, 0:5], np.s_[1, 10, 0], np.s_[5, 10:14, 10:15])
    detection = Detection.of(mask, drawn(found, grazed, missed, speck, label=2), GRID)
    assert detection == Detection(in_truth=3, detected=1, in_mask=2, real=1)
    assert (detection.sensitivity, detection.precision, detection.false_alarms) == (1 / 3, 1 / 2, 1)


def test_auc_is_the_chance_that_a_lesion_voxel_outscores_a_background_one():
    assert Roc.of(row(255, 100, 100, 7, 255), row(1, 2, 0, 0, IGNORE)).auc == pytest.approx(3.5 / 4)


@pytest.mark.parametrize("kept", [(1, 2), (1,), (2,)])
def test_geometry_recovers_the_sides_of_a_phantom_even_with_one_lung(kept):
    lungs = chest_phantom(3, (12, 96, 96)).lungs
    lungs[~np.isin(lungs, kept)] = 0
    right, left = split_lungs(lungs > 0)
    assert np.array_equal(right + 2 * left, lungs)


def test_a_lung_may_cross_the_midline_but_touching_lungs_are_cut_there():
    lungs = drawn(
        np.s_[0, 5:15, 1:8], np.s_[0, 2:5, 1:12], np.s_[1, 5:15, 1:8], np.s_[1, 5:15, 12:19], np.s_[1, 5, 1:19]
    )
    _, left = split_lungs(lungs > 0, midline=10)
    assert not left[0].any()
    assert np.array_equal(np.flatnonzero(left[1, 5]), np.arange(10, 19))
