from math import isnan

import numpy as np
import pytest

from imaging.burden.bispectrum import bispectrum, radon_bispectrum
from imaging.burden.measures import Chest
from imaging.burden.severity import LOBE_ROLES, lobe_score
from imaging.burden.surface import surface_points
from imaging.grid import Grid
from imaging.layers import Label, Layer, preset
from imaging.volume import Volume

SHAPE = (6, 10, 12)


def chest(labels="covid", **options):
    """Two lungs of 240 voxels of 1 ml. The right has 20 of ground glass on top, the left 10 dense ones below."""
    hu, lungs, lesions = np.full(SHAPE, -850, np.int16), np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, np.uint8)
    lungs[:, :, :4], lungs[:, :, 8:] = 1, 2 if labels == "covid" else 1
    lesions[0, :, :2], hu[0, :, :2] = 1, -600
    lesions[5, :, 8], hu[5, :, 8] = 2 if labels == "covid" else 1, 0
    volume = Volume(hu, Grid.axial(SHAPE, (10, 10, 10)))
    return Chest(volume, preset(labels), {"lungs": lungs, "lesions": lesions}, **options)


@pytest.mark.parametrize("labels", ["covid", "lesion"])
def test_volumes_sides_and_zones_come_from_labels_or_from_geometry_and_density(labels):
    figures = chest(labels).figures()

    volumes = [figures[f"{part}_ml"] for part in ("lung", "lesion", "ground_glass", "consolidation")]
    assert volumes == pytest.approx([480, 30, 20, 10])
    assert figures["involvement"]["right"] == pytest.approx({"whole": 100 / 12, "upper": 25, "middle": 0, "lower": 0})
    assert figures["involvement"]["left"]["lower"] == pytest.approx(12.5)
    assert (figures["histogram"]["lesions"][16], figures["histogram"]["lesions"][40]) == (20, 10)
    assert not isnan(figures["bispectrum"])


def test_an_effusion_is_no_part_of_the_burden():
    measured = chest()
    measured.masks["lesions"][2, :, 5] = 3

    assert measured.figures()["lesion_percent"] == pytest.approx(6.25)


def test_a_scan_without_a_pixel_size_gives_shares_but_no_volumes():
    figures = chest(measured=False).figures()

    assert (figures["lesion_ml"], figures["bispectrum"], figures["lesion_percent"]) == (None, None, pytest.approx(6.25))


def test_without_lungs_there_are_no_shares():
    measured = chest()
    measured.masks["lungs"][:] = 0

    assert (measured.figures()["lung_ml"], measured.figures()["lesion_percent"]) == (None, None)


def test_lobes_are_scored_at_the_published_cuts():
    assert [lobe_score(x) for x in (0, 0.1, 4.9, 5, 25, 25.1, 49.9, 50, 75, 75.1)] == [0, 1, 1, 2, 2, 3, 3, 4, 4, 5]


def test_the_severity_score_needs_all_five_lobes():
    plain, lobes = chest(), np.zeros(SHAPE, np.uint8)
    layers = [
        *plain.layers,
        Layer("parts", tuple(Label(value, role, "#ffffff", role) for value, role in enumerate(LOBE_ROLES, 1))),
    ]
    lobed = Chest(plain.volume, layers, {**plain.masks, "parts": lobes})
    lobes[0, :, :4], lobes[1:3, :, :4], lobes[3:, :, :4], lobes[:3, :, 8:] = 1, 2, 3, 4
    assert lobed.lobe_scores() is None

    lobes[3:, :, 8:] = 5
    assert lobed.lobe_scores() == [4, 0, 0, 0, 2]


def test_the_bispectrum_peaks_where_two_waves_and_their_sum_meet():
    turn = np.arange(32) * 2 * np.pi / 32
    (found,) = bispectrum((np.cos(2 * turn) + np.cos(7 * turn) + np.cos(9 * turn))[None])

    assert np.argwhere(found > 1e-6).tolist() == [[2, 7], [7, 2]]
    assert found[7, 2] == pytest.approx(16**3)


def test_twice_the_brightness_gives_eight_times_the_bispectrum():
    picture = np.pad(np.ones((4, 6)), ((6, 6), (5, 5)))

    assert radon_bispectrum(2 * picture) == pytest.approx(8 * radon_bispectrum(picture))


def test_a_balls_surface_lies_at_its_radius():
    grid = Grid.axial((21, 41, 41), (4, 2, 2))
    ball = np.linalg.norm((np.moveaxis(np.indices(grid.shape), 0, -1) - [10, 20, 20]) * [4, 2, 2], axis=-1) <= 30

    assert np.linalg.norm(surface_points(ball, grid)[:, :3], axis=1) == pytest.approx(30, abs=4)
