import numpy as np
import pytest

from fixtures.phantom import chest_phantom
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import Label, Layer, preset
from imaging.layout import Layout
from imaging.metrics.overlap import dice
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE
from imaging.volume import Volume
from models_zoo.classical.methods import METHODS, NO_LUNGS
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import AnalysedScan, Classical

PHANTOM = chest_phantom(0)
ROWS, COLUMNS = np.ogrid[-1:1:128j, -1:1:128j]
SMALL = chest_phantom(2, (20, 64, 64))

every_method = pytest.mark.parametrize("method", METHODS)


def propose(volume, layers, method):
    proposers = {layer.name: Classical(method) for layer in layers if layer.recipe.first_proposer}
    return {name: found.mask for name, found in Pipeline(layers, proposers).run(volume).items()}


def proposed(hu, spacing_mm=PHANTOM.spacing_mm, layers=None, calibrated=True, method="threshold"):
    volume = Volume(np.asarray(hu).astype(np.int16), Grid.axial(hu.shape, spacing_mm), calibrated)
    return propose(volume, layers or preset("covid"), method)


def windowed(width, level):
    return np.clip((PHANTOM.hu - level) / width * 255 + 128, 0, 255)


@every_method
def test_lungs_come_out_as_right_and_left_with_their_lesions_and_without_the_trachea(method):
    lungs, lesions = proposed(PHANTOM.hu, method=method).values()
    trachea = PHANTOM.hu[:7, 58:72, 59:69] < -900

    assert dice(lungs, PHANTOM.lungs, 1) > 0.97
    assert dice(lungs, PHANTOM.lungs, 2) > 0.97
    assert lungs[PHANTOM.lesions == 2].astype(bool).mean() > 0.9
    assert trachea.sum() > 100
    assert not lungs[:7, 58:72, 59:69][trachea].any()
    assert dice(lesions, PHANTOM.lesions) > 0.6
    assert lungs[lesions > 0].all()


def test_lesions_are_found_inside_the_lungs_and_leave_something_to_correct():
    masks = proposed(PHANTOM.hu)

    assert 0.6 < dice(masks["lesions"], PHANTOM.lesions) < 0.9
    assert dice(masks["lesions"], PHANTOM.lesions, 2) > 0.5
    assert masks["lungs"][masks["lesions"] > 0].all()


def test_labels_are_chosen_by_role_or_else_the_oldest_and_other_layers_stay_empty():
    sides = (Label(7, "L", "#000000", "left_lung"), Label(4, "R", "#000000", "right_lung"))
    plain = (Label(9, "A", "#000000"), Label(3, "B", "#000000"))

    masks = proposed(
        PHANTOM.hu,
        layers=[
            Layer("lungs", sides, LUNG_RECIPE),
            Layer("lesions", plain, LUNG_LESION_RECIPE),
            Layer("airways", plain),
        ],
    )

    assert np.median(masks["lungs"][PHANTOM.lungs == 1]) == 4
    assert np.median(masks["lungs"][PHANTOM.lungs == 2]) == 7
    assert np.unique(masks["lesions"]).tolist() == [0, 3]
    assert not masks["airways"].any()


@pytest.mark.parametrize(
    ("voxels", "calibrated"),
    [
        pytest.param(windowed(1500, -600), False, id="0-255 in a lung window"),
        pytest.param(windowed(1500, -600), True, id="0-255 that claims to be HU"),
        pytest.param(windowed(400, 40), False, id="0-255 in a soft-tissue window"),
        pytest.param(PHANTOM.hu + 1024, True, id="lost intercept"),
        pytest.param(np.where(np.hypot(ROWS, COLUMNS) > 1, -2000, PHANTOM.hu + 1024), True, id="and padded"),
        pytest.param(np.where(np.hypot(ROWS, COLUMNS) > 1, -32768, PHANTOM.hu), True, id="padded"),
        pytest.param(np.where(np.hypot(ROWS, COLUMNS) > 1, 3071, PHANTOM.hu), True, id="padded white"),
    ],
)
def test_lungs_are_found_however_the_values_were_stored(voxels, calibrated):
    assert dice(proposed(voxels, calibrated=calibrated)["lungs"], PHANTOM.lungs) > 0.94


@pytest.mark.parametrize(("middle", "unit"), [(-1024, 4095), (-500, 450)], ids=["0 to 1", "standardised"])
def test_lungs_are_found_in_fractions(middle, unit):
    voxels = (PHANTOM.hu - np.float32(middle)) / unit
    volume = Volume(voxels, Grid.axial(voxels.shape, PHANTOM.spacing_mm), calibrated=False)

    assert dice(propose(volume, preset("covid"), "threshold")["lungs"], PHANTOM.lungs) > 0.94


@pytest.mark.parametrize(
    "part",
    [np.s_[12:13], np.s_[:, 38:90, 26:102], np.s_[:, ::-1, ::-1]],
    ids=["single slice", "lungs cut by the picture's edge", "prone"],
)
def test_lungs_are_found_in_any_part_of_a_chest(part):
    assert dice(proposed(PHANTOM.hu[part])["lungs"], PHANTOM.lungs[part]) > 0.95


@every_method
def test_every_method_takes_a_single_slice_of_a_padded_export(method):
    export = np.where(np.hypot(ROWS, COLUMNS) > 1, 0, windowed(1500, -600))[12:13]

    lungs = proposed(export, (1.0, *PHANTOM.spacing_mm[1:]), calibrated=False, method=method)["lungs"]

    assert dice(lungs, PHANTOM.lungs[12:13]) > 0.94


@every_method
def test_half_millimetre_slices_are_proposed_on_their_own_grid(method):
    hu, lungs = (np.repeat(voxels[8:12], 26, axis=0) for voxels in (SMALL.hu, SMALL.lungs))

    assert dice(proposed(hu, (0.5, *SMALL.spacing_mm[1:]), method=method)["lungs"], lungs) > 0.94


@every_method
def test_the_same_scan_stored_prone_feet_first_or_coronal_gives_the_same_masks(method):
    supine = Volume(SMALL.hu[6:12], Grid.axial((6, 64, 64), SMALL.spacing_mm))
    expected = propose(supine, preset("covid"), method)
    assert dice(expected["lungs"], SMALL.lungs[6:12], 1) > 0.9

    for storage in (Layout(flips=(1, 2)), Layout(flips=(0, 2)), Layout(axes=(1, 0, 2))):
        stored = storage.volume(supine)
        turn = Layout.to_standard(stored.grid)
        for name, mask in propose(turn.volume(stored), preset("covid"), method).items():
            np.testing.assert_array_equal(turn.inverse.array(mask), storage.array(expected[name]))


def dense_back(hu):
    """The phantom with the back of its right lung, over 10 cm of its height, filled evenly with `hu`."""
    filled = (PHANTOM.lungs == 1) & (np.arange(128)[:, None] > 79)
    filled[:9] = filled[18:] = False
    return np.where(filled, hu, PHANTOM.hu), filled


@every_method
def test_wide_consolidation_as_dense_as_the_chest_wall_stays_in_the_lung(method):
    hu, consolidation = dense_back(45)

    lungs, lesions = proposed(hu, method=method).values()

    assert np.mean(lungs[consolidation] == 1) > 0.8
    assert np.mean(lesions[consolidation] == 2) > 0.6
    assert np.mean(PHANTOM.lungs[lungs > 0] > 0) > 0.96


def test_an_effusion_is_not_taken_for_lung():
    hu, effusion = dense_back(5)

    assert np.mean(proposed(hu)["lungs"][effusion] > 0) < 0.25


def test_bubbles_in_the_stomach_are_not_lung_even_where_they_touch_it():
    hu = PHANTOM.hu.copy()
    lowest = np.flatnonzero(PHANTOM.lungs[:, 60, 86])[-1]
    hu[lowest : lowest + 3, 60, 86] = hu[lowest + 2 :, 57:64, 83:90] = -600

    assert not proposed(hu)["lungs"][lowest + 2 :, 57:64, 83:90].any()


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"'otsu'.*fargs"):
        proposed(SMALL.hu, method="otsu")


def test_a_chest_shows_lungs_and_a_block_of_tissue_does_not():
    grid = Grid.axial(SMALL.hu.shape, SMALL.spacing_mm)

    assert AnalysedScan(Volume(SMALL.hu, grid)).chest.shows_lungs
    assert not AnalysedScan(Volume(np.full_like(SMALL.hu, 40), grid)).chest.shows_lungs


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 5), (4, 32, 32)])
@pytest.mark.parametrize("hu", [-1000, 40])
def test_a_scan_without_lungs_gets_an_empty_proposal_and_a_caution(shape, hu):
    found = Pipeline(preset("covid")).run(Volume(np.full(shape, hu, np.int16), Grid.axial(shape, PHANTOM.spacing_mm)))

    assert not found["lungs"].mask.any()
    assert found["lungs"].caution == NO_LUNGS
