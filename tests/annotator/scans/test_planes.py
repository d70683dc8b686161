"""Scans acquired in another plane than the axial are stored in it, and the chest methods still find their way."""

from dataclasses import replace

import numpy as np
import pytest

from annotator.annotation.marks import read_truth
from annotator.reports.validation.measuring import LEFT, RIGHT, Answer, Reference, measure
from annotator.scans.models import Scan
from annotator.scans.patients import patient_named
from annotator.scans.storing import checksum_of, store_scan
from imaging.burden.measures import Chest
from imaging.burden.surface import surface_points
from imaging.grid import Grid
from imaging.layers import preset
from imaging.layout import Layout, Plane
from imaging.volume import Volume
from imaging.writers.nifti import write_nifti
from models_zoo.pipeline import Pipeline
from tests.annotator.imports.conftest import command  # noqa: F401
from tests.damage import lose
from tests.factories import phantom_case

CORONAL, SAGITTAL = Layout((1, 0, 2)), Layout((2, 0, 1))
NOISE = np.random.default_rng(0).integers(-1000, 200, (6, 7, 8), dtype=np.int16)


@pytest.mark.parametrize(
    ("spacing_mm", "given_as", "own_slices", "expected"),
    [
        ((1, 1, 4), Layout(flips=(0,)), False, SAGITTAL),
        ((1, 3, 1), SAGITTAL, False, CORONAL),
        ((1, 1, 1.2), SAGITTAL, False, Layout()),
        ((0.5, 0.9, 0.9), CORONAL, False, Layout()),
        ((1, 1, 1), Layout((2, 1, 0), (1,)), True, SAGITTAL),
    ],
)
def test_the_plane_is_that_of_dicoms_slices_or_else_across_the_thick_axis(spacing_mm, given_as, own_slices, expected):
    axial = Grid.axial(NOISE.shape, spacing_mm)
    given = given_as.grid(axial)

    stored = Layout.to_standard(given, own_slices=own_slices).grid(given)

    np.testing.assert_allclose(stored.affine, expected.grid(axial).affine, atol=1e-9)


def test_a_short_axis_stack_is_oblique_and_keeps_its_slices():
    normal, down = np.array([0.6, -0.6, -0.529]), np.array([0.374, -0.374, 0.849])
    grid = Grid.from_affine(NOISE.shape, np.column_stack([8 * normal, down, np.cross(normal, down), [0, 0, 0]]))
    grid = replace(grid, row_step=np.cross(grid.column_step, normal))

    stored = Layout.to_standard(grid).grid(grid)

    assert (Plane.of(stored), stored.shape[0]) == (Plane.OBLIQUE, 6)
    assert stored.row_step[2] < 0


@pytest.mark.parametrize("cut_axially", [False, True])
def test_a_sagittal_file_is_repaired_and_given_masks_however_it_was_stored(project, command, tmp_path, cut_axially):  # noqa: F811
    axial = Volume(NOISE, Grid.axial(NOISE.shape, (1, 1, 4)))
    given, mask = Layout((2, 1, 0), (1,)).volume(axial), (NOISE > 0).astype(np.uint8)
    turn = Layout.to_canonical(given.grid) if cut_axially else None
    scan = store_scan(given, patient=patient_named(project, "a"), name="a", checksum=checksum_of(axial), turn=turn)
    write_nifti(tmp_path / "images/a.nii.gz", NOISE, axial.grid)
    write_nifti(tmp_path / "masks/a.nii.gz", mask, axial.grid)
    lose(scan.voxels_file)

    command(
        "import", tmp_path / "images", "--project=Study", f"--masks=lungs={tmp_path}/masks", "--map=lungs:1=Right lung"
    )

    scan, layout = Scan.objects.get(), Layout() if cut_axially else SAGITTAL
    assert scan.plane is (Plane.AXIAL if cut_axially else Plane.SAGITTAL)
    np.testing.assert_array_equal(scan.volume().voxels, layout.array(NOISE))
    np.testing.assert_array_equal(read_truth(scan.readings.get(), project.layer("lungs")), layout.array(mask))


@pytest.mark.parametrize("turn", [CORONAL, SAGITTAL])
def test_the_chest_methods_the_burden_and_the_sides_do_not_depend_on_the_plane(turn):
    (volume, masks), layers = phantom_case(shape=(12, 64, 64)), preset("covid")
    turned, lungs = turn.volume(volume), layers[0]
    unsided = masks | {lungs.name: (masks[lungs.name] > 0).astype(np.uint8)}
    one_label = [replace(lungs, labels=(replace(lungs.labels[0], role="lung"),)), *layers[1:]]

    for name, expected in Pipeline(layers).run(volume).items():
        assert expected.mask.any()
        np.testing.assert_array_equal(Pipeline(layers).run(turned)[name].mask, turn.array(expected.mask))
    expected = Chest(volume, one_label, unsided).figures()
    found = Chest(turned, one_label, {name: turn.array(mask) for name, mask in unsided.items()}).figures()
    assert found["bispectrum"] == pytest.approx(expected["bispectrum"])
    for side, zones in expected["involvement"].items():
        assert found["involvement"][side] == pytest.approx(zones)
    region = unsided[lungs.name]
    np.testing.assert_array_equal(surface_points(turn.array(region), turned.grid), surface_points(region, volume.grid))
    right_only = (masks[lungs.name] == 1).astype(np.uint8)
    sides = measure(Answer(turn.array(right_only)), Reference(turn.array(region), one_label[0], turned.grid)).sides
    assert (sides[RIGHT].dice, sides[LEFT].dice) == (1, 0)
