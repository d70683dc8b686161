import numpy as np
import pytest

from active_learning.concepts.lexicon import LESION_MEASURES, TILE_MEASURES
from active_learning.regions.candidates import Kind, candidate_kinds
from active_learning.regions.canvas import Canvas, tile_means
from active_learning.regions.lattice import Lattice
from active_learning.regions.lesions import Lesions, lesion_features
from active_learning.regions.prediction import CanvasPrediction, certainty, entropy_bits, local_consistency
from active_learning.regions.tiles import Tiles
from imaging.grid import Grid
from imaging.masks import IGNORE
from imaging.recipes import GENERAL, LUNG_LESION_RECIPE
from imaging.volume import Volume
from tests.sketched import sketched


def slab(pixel_mm=1.0, slices=3):
    """A square lung of 160 mm, with a round lesion of 30 mm towards its left and a band on its right edge."""
    down, across = (np.indices((round(192 / pixel_mm),) * 2) + 0.5) * pixel_mm
    lung = (np.abs(down - 96) < 80) & (np.abs(across - 96) < 80)
    disc, band = np.hypot(down - 96, across - 112) < 15, lung & (across < 24) & (np.abs(down - 96) < 30)
    hu = np.select([disc, band, lung], [-100, -650, -850], 40).astype(np.int16)
    volume = Volume(np.stack([hu] * slices), Grid.axial((slices, *hu.shape), (5, pixel_mm, pixel_mm)))
    return volume, np.stack([lung] * slices).astype(np.uint8), disc, band


def test_local_consistency_averages_only_the_doubtful_lesion_pixels():
    assert local_consistency(np.array([0.1, 0.6, 0.8, 0.99]), sure_at=0.9) == pytest.approx(0.7)
    assert local_consistency(np.array([0.1, 0.99]), sure_at=0.9) == 1
    assert local_consistency(np.array([0.1, 0.4]), sure_at=0.9) is None


def test_certainty_and_entropy_count_the_background_as_a_class():
    assert certainty(np.array([0.1, 0.7])) == pytest.approx(0.8)
    assert entropy_bits(np.array([[0.25, 0], [0.25, 1]])) == pytest.approx([1.5, 0], abs=1e-4)


def test_tiles_are_16_mm_whatever_the_pixels_and_boxes_stop_at_the_edge():
    lattice = Lattice.of(Grid.axial((1, 20, 70), (5, 2, 0.5)))

    assert (lattice.tile, lattice.shape) == ((8, 32), (3, 3))
    assert lattice.box(0, 2, 3) == (0, 32, 16, 70)
    assert lattice.means(np.ones((20, 70)))[1:, 0].tolist() == [1, 0.5]


@pytest.mark.parametrize("pixel_mm", [0.5, 1.6])
def test_lesions_are_measured_in_millimetres_whatever_the_pixels(pixel_mm):
    volume, lungs, disc, band = slab(pixel_mm)
    canvas = Canvas.of(volume, lungs, LUNG_LESION_RECIPE)

    lesions = Lesions(canvas, 2, canvas.frame.reduce([disc | band])[0] > 0.5)

    on_edge, inside = (dict(zip(LESION_MEASURES, row, strict=True)) for row in lesions.measures)
    assert (inside["length_mm"], inside["roundness"]) == pytest.approx((30, 1), rel=0.05)
    assert (inside["mean_hu"], on_edge["mean_hu"]) == pytest.approx((-100, -650), abs=60)
    assert (inside["pleural_share"], inside["downwards"]) == (0, 1)
    assert on_edge["roundness"] < 0.2 < on_edge["pleural_share"]
    assert on_edge["leftwards"] < 0.5 < inside["leftwards"]
    assert on_edge["inwards"] < 1 / 3 < inside["inwards"]
    assert on_edge["edge_step_hu"] < inside["edge_step_hu"]


def test_a_single_voxel_outside_the_lungs_can_still_be_described():
    volume, lungs, *_ = slab(0.5)
    speck = np.zeros(lungs.shape[1:], bool)
    speck[0, 0] = True

    assert np.isfinite(lesion_features(volume, lungs * 0, LUNG_LESION_RECIPE, 0, speck)).all()


def test_only_confirmed_tiles_are_compared_with_the_proposal():
    volume, lungs, disc, _ = slab()
    prediction = CanvasPrediction.of(
        Canvas.of(volume, lungs, LUNG_LESION_RECIPE), lungs * disc, [disc[None].astype(np.float32)] * 3
    )
    truth = np.full(lungs.shape, IGNORE, np.uint8)
    truth[1, :96] = 0
    truth[1, 16:24, 16:32] = 1

    measures = dict(zip(TILE_MEASURES, Tiles.of(prediction).measures(truth).T, strict=True))

    assert np.count_nonzero(~np.isnan(measures["wrong_share"])) == 5 * 10
    assert np.nansum(measures["missed_share"]) == 0.5
    assert np.nansum(measures["excess_share"]) * 256 == pytest.approx(disc[:96].sum())


@pytest.mark.parametrize(("slices", "probability"), [(1, 0), (1, 1), (4, 0.5)])
@pytest.mark.parametrize("recipe", [LUNG_LESION_RECIPE, GENERAL])
def test_features_stay_finite_without_lungs_neighbours_or_contrast(slices, probability, recipe):
    volume, lungs, *_ = slab(2, slices)
    probabilities = np.full((slices, 1, *lungs.shape[1:]), probability, np.float32)

    tiles = Tiles.of(CanvasPrediction.of(Canvas.of(volume, lungs * 0, recipe), lungs, probabilities))

    assert len(tiles.image) == (144 * slices if probability else 0)
    assert np.isfinite(tiles.image).all()
    assert np.isfinite(tiles.context).all()


def test_candidates_hold_the_lesions_their_borders_and_suspect_lung_within_a_fifth_of_the_rest():
    prediction = sketched(0)[0].prediction
    clear = prediction.roi & ~prediction.found
    looks_missed = np.zeros(prediction.canvas.frame.shape, np.float32)
    far = tuple(np.argwhere((tile_means(clear) > 0.99) & (tile_means(prediction.probability) == 0))[0])
    looks_missed[far] = 1

    kinds = candidate_kinds(prediction, looks_missed)
    flooded = candidate_kinds(prediction, np.random.default_rng(0).random(looks_missed.shape, np.float32))

    assert np.array_equal(kinds == Kind.LESION, prediction.found)
    assert (kinds[clear & (prediction.probability > 0.2)] == Kind.BORDER).mean() > 0.95
    assert tile_means(kinds == Kind.SUSPECT)[far] > 0.99
    assert 0.15 < (flooded[clear] > 0).mean() <= 0.2
