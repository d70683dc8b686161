import numpy as np
import pytest

from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import Label, Layer, preset
from imaging.metrics.overlap import dice
from imaging.volume import Volume
from models_zoo.classical import NO_LUNGS, propose

PHANTOM = chest_phantom(0)
ROWS, COLUMNS = np.ogrid[-1:1:128j, -1:1:128j]


def proposed(hu, spacing_mm=PHANTOM.spacing_mm, layers=None, calibrated=True):
    volume = Volume(np.asarray(hu).astype(np.int16), Grid.axial(hu.shape, spacing_mm), calibrated)
    return propose(volume, layers or preset("covid"))


def windowed(width, level):
    return np.clip((PHANTOM.hu - level) / width * 255 + 128, 0, 255)


def test_lungs_come_out_as_right_and_left_with_their_consolidation_and_without_the_trachea():
    lungs = proposed(PHANTOM.hu)["lungs"]
    trachea = PHANTOM.hu[:7, 58:72, 59:69] < -900

    assert dice(lungs, PHANTOM.lungs, 1) > 0.98
    assert dice(lungs, PHANTOM.lungs, 2) > 0.98
    assert lungs[PHANTOM.lesions == 2].astype(bool).mean() > 0.9
    assert trachea.sum() > 100
    assert not lungs[:7, 58:72, 59:69][trachea].any()


def test_lesions_are_found_inside_the_lungs_and_leave_something_to_correct():
    masks = proposed(PHANTOM.hu)

    assert 0.6 < dice(masks["lesions"], PHANTOM.lesions) < 0.9
    assert dice(masks["lesions"], PHANTOM.lesions, 2) > 0.5
    assert masks["lungs"][masks["lesions"] > 0].all()


def test_labels_are_chosen_by_role_or_else_the_first_and_other_layers_stay_empty():
    sides = (Label(7, "L", "#000000", "left_lung"), Label(4, "R", "#000000", "right_lung"))
    plain = (Label(9, "A", "#000000"), Label(3, "B", "#000000"))

    masks = proposed(PHANTOM.hu, layers=[Layer("lungs", sides), Layer("lesions", plain), Layer("airways", plain)])

    assert np.median(masks["lungs"][PHANTOM.lungs == 1]) == 4
    assert np.median(masks["lungs"][PHANTOM.lungs == 2]) == 7
    assert np.unique(masks["lesions"]).tolist() == [0, 9]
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


@pytest.mark.parametrize(
    "part",
    [np.s_[12:13], np.s_[:, 38:90, 26:102], np.s_[:, ::-1, ::-1]],
    ids=["single slice", "lungs cut by the picture's edge", "prone"],
)
def test_lungs_are_found_in_any_part_of_a_chest(part):
    assert dice(proposed(PHANTOM.hu[part])["lungs"], PHANTOM.lungs[part]) > 0.95


def test_thin_slices_are_proposed_on_their_own_grid():
    thin = chest_phantom(1, (261, 48, 48))

    assert dice(proposed(thin.hu, thin.spacing_mm)["lungs"], thin.lungs) > 0.95


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 5), (4, 32, 32)])
@pytest.mark.parametrize("hu", [-1000, 40])
def test_a_scan_without_lungs_gets_an_empty_proposal_and_a_warning(shape, hu, caplog):
    masks = proposed(np.full(shape, hu))

    assert not masks["lungs"].any()
    assert NO_LUNGS in caplog.messages
