import tempfile
from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.readers.search import find
from imaging.readers.single import read_mask, read_scan
from tests.scan_files import GRID, blocks, noise, write_nifti, write_series


def write_itk(path, voxels, grid):
    image = sitk.GetImageFromArray(np.ascontiguousarray(voxels))
    spacing = np.linalg.norm(grid.steps[::-1], axis=1)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(grid.origins[0].tolist())
    image.SetDirection((grid.steps[::-1].T / spacing).ravel().tolist())
    sitk.WriteImage(image, path, useCompression=True)
    return path


def write(folder, name, voxels, grid):
    if name.endswith("dicom"):
        return write_series(folder / name, voxels, grid)[0].parent
    return (write_nifti if ".nii" in name else write_itk)(folder / name, voxels, grid)


turns = st.builds(Layout, st.sampled_from(list(permutations(range(3)))), st.sets(st.integers(0, 2)).map(tuple))


@st.composite
def grids(draw):
    rotation = Rotation.random(rng=draw(st.integers(0, 999))).as_matrix()
    spacing = draw(st.lists(st.floats(0.4, 6), min_size=3, max_size=3))
    origin = draw(st.lists(st.floats(-400, 400), min_size=3, max_size=3))
    return draw(turns).grid(Grid.from_affine((4, 12, 10), np.column_stack([rotation * spacing, origin])))


@pytest.mark.parametrize("extension", ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd", "dicom"])
@settings(max_examples=8)
@given(grids())
def test_every_voxel_keeps_its_place_in_the_patient(extension, grid):
    hu = noise(shape=grid.shape)
    with tempfile.TemporaryDirectory() as folder:
        volume = read_scan(write(Path(folder), f"scan.{extension}", hu, grid))

    indices, inside = volume.grid.nearest_voxels(grid.positions(np.moveaxis(np.indices(grid.shape), 0, -1)))
    assert inside.all()
    assert np.array_equal(volume.voxels[tuple(np.moveaxis(indices, -1, 0))], hu)


@pytest.mark.parametrize("extension", ["nii.gz", "nrrd"])
@settings(max_examples=12)
@given(grids(), turns)
def test_a_mask_stored_in_another_orientation_lands_on_the_same_voxels(extension, grid, turn):
    mask = (noise(shape=grid.shape) % 4).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder), f"mask.{extension}", turn.array(mask), turn.grid(grid))

        assert np.array_equal(read_mask(path, grid), mask)


def test_a_mask_cropped_to_its_structure_is_put_back_in_place(tmp_path):
    affine = GRID.affine
    affine[:3, 3] = GRID.positions([1, 1, 1])
    path = write_nifti(tmp_path / "crop.nii", blocks(1, 2)[1:2, 1:3, 1:4], Grid.from_affine((1, 2, 3), affine))

    assert np.array_equal(read_mask(path, GRID), blocks(1, 2))


def test_a_finer_mask_is_sampled_and_says_so(tmp_path):
    affine = GRID.affine @ [[1, 0, 0, 0], [0, 1 / 3, 0, -1 / 3], [0, 0, 1 / 3, -1 / 3], [0, 0, 0, 1]]
    fine = blocks(1, 2).repeat(3, axis=1).repeat(3, axis=2)
    path = write_nifti(tmp_path / "fine.nii", fine, Grid.from_affine(fine.shape, affine))

    assert np.array_equal(read_mask(path, GRID), blocks(1, 2))
    with find([path]) as found:
        assert "nearest label" in found.masks[0].read(GRID).notes[0]


@pytest.mark.parametrize("shift_mm", [(0, 0, 5), (1, 0, 0), (900, 0, 0)])
def test_a_mask_of_the_right_shape_in_the_wrong_place_is_refused(tmp_path, shift_mm):
    shifted = Grid(GRID.shape, GRID.origins + shift_mm, *GRID.steps)

    with pytest.raises(InputError, match="elsewhere in the patient"):
        read_mask(write_nifti(tmp_path / "mask.nii", blocks(1), shifted), GRID)


def test_probabilities_are_not_a_mask(tmp_path):
    with pytest.raises(InputError, match="not whole numbers"):
        read_mask(write_nifti(tmp_path / "mask.nii", blocks(1) * np.float32(0.6)), GRID)


def test_an_image_scaled_from_0_to_1_keeps_its_detail_and_is_not_called_hounsfield_units(tmp_path):
    values = (noise() + 1000) / np.float32(2000)

    with find([write_nifti(tmp_path / "unit.nii", values)]) as found:
        data = found.scans[0].read()

    assert not data.volume.calibrated
    assert np.array_equal(data.volume.voxels, values)


def test_a_nifti_in_metres_is_read_in_millimetres(tmp_path):
    image = nibabel.Nifti1Image(noise().T, np.diag([0.002, 0.003, 0.005, 1]))
    image.header.set_xyzt_units("meter")
    image.to_filename(tmp_path / "metres.nii")

    assert read_scan(tmp_path).grid.spacing_mm == pytest.approx((5, 3, 2))


def test_scans_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder in ("case1", "case2"):
        write_nifti(tmp_path / folder / "ct.nii.gz", noise())
    write_nifti(tmp_path / "case.v2.nii.gz", noise())

    with find([tmp_path]) as found:
        assert sorted(scan.name for scan in found.scans) == ["case.v2", "case1_ct", "case2_ct"]
