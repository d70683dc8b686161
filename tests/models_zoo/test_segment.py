import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from imaging.grid import Grid
from imaging.layout import Layout
from imaging.metrics.overlap import dice
from imaging.volume import Volume
from models_zoo.classical import propose
from models_zoo.classical.methods import NO_LUNGS
from models_zoo.networks import inference
from models_zoo.networks.scan_view import neighbours
from models_zoo.segment import cautions, segment
from tests.trained import LESIONS, LUNGS, UNSEEN, models, phantom

VOLUME = phantom(UNSEEN).volume()


def lungs_of(volume):
    return segment(volume, [LUNGS], models())["lungs"]


def test_a_layer_without_a_model_gets_the_classical_proposal():
    masks = segment(VOLUME, [LUNGS, LESIONS], {"lesions": models()["lesions"]})

    assert np.array_equal(masks["lungs"], propose(VOLUME, [LUNGS])["lungs"])


def test_segmenting_without_a_model_does_not_import_torch():
    program = "import sys, models_zoo.segment, models_zoo.example, models_zoo.networks.architectures\n"
    subprocess.run([sys.executable, "-c", program + "assert 'torch' not in sys.modules"], check=True)


def test_padding_values_and_an_8_bit_export_give_much_the_same_mask():
    padded = np.pad(VOLUME.hu, ((0, 0), (20, 0), (0, 30)), constant_values=-3024)
    exported = np.interp(VOLUME.hu, (-1350, 150), (0, 255)).astype(np.int16)

    plain = lungs_of(VOLUME)

    assert dice(lungs_of(Volume(padded, Grid.axial(padded.shape, VOLUME.grid.spacing_mm)))[:, 20:, :-30], plain) > 0.96
    assert dice(lungs_of(replace(VOLUME, hu=exported, calibrated=False)), plain) > 0.96


def test_a_single_slice_with_oblong_pixels_is_segmented_on_its_own_grid():
    slice_mm, row_mm, column_mm = VOLUME.grid.spacing_mm
    hu = VOLUME.hu[12:13].repeat(3, axis=2)

    mask = lungs_of(Volume(hu, Grid.axial(hu.shape, (slice_mm, row_mm, column_mm / 3))))

    assert dice(mask, phantom(UNSEEN).truth("lungs")[12:13].repeat(3, axis=2)) > 0.9


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 300)])
def test_a_tiny_blank_scan_gets_a_mask_of_its_shape(shape):
    assert lungs_of(Volume(np.full(shape, -1000, np.int16), Grid.axial(shape, (1, 1, 1)))).shape == shape


def test_working_through_a_scan_in_parts_leaves_no_seams(monkeypatch):
    thin = replace(VOLUME, grid=Grid.axial(VOLUME.hu.shape, (1, *VOLUME.grid.spacing_mm[1:])))
    whole = lungs_of(thin)
    monkeypatch.setattr(inference, "SLICES_IN_MEMORY", 8)

    assert dice(lungs_of(thin), whole) > 0.9995


def test_the_certainty_agrees_with_the_mask():
    certainty = np.zeros(VOLUME.hu.shape, np.uint8)

    mask = inference.predict_mask(models()["lesions"], LESIONS, VOLUME, certainty)

    assert dice(certainty > 127, mask) > 0.995


@pytest.mark.parametrize(("axes", "flips"), [((0, 1, 2), (1, 2)), ((0, 1, 2), (0, 2)), ((2, 0, 1), (1,))])
def test_the_same_scan_stored_prone_feet_first_or_sideways_gives_the_same_masks(axes, flips):
    stored = Layout(axes, flips).volume(VOLUME)

    masks = segment(Layout.to_standard(stored.grid).volume(stored), [LUNGS, LESIONS], models())

    assert not np.array_equal(stored.hu, VOLUME.hu)
    assert all(np.array_equal(masks[name], mask) for name, mask in standard_masks().items())


@cache
def standard_masks():
    return segment(VOLUME, [LUNGS, LESIONS], models())


def test_an_empty_proposal_says_why():
    solid = replace(VOLUME, hu=np.full_like(VOLUME.hu, -1000))

    assert cautions(solid, segment(solid, [LESIONS], {}), {}) == {"lesions": NO_LUNGS}
    assert cautions(VOLUME, standard_masks(), models()) == {"lungs": "", "lesions": ""}


def test_neighbours_are_about_3_mm_away_and_never_across_a_gap():
    assert neighbours(np.arange(9.0))[4].tolist() == [1, 4, 7]
    assert neighbours(np.array([0.0, 8, 16, 60])).tolist() == [[0, 0, 1], [0, 1, 2], [1, 2, 2], [3, 3, 3]]
