"""Sound files that say something misleading, and what must be read from them."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import DataElement, dcmread, uid

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.readers.found import PictureKind, PictureOptions
from imaging.readers.search import find
from imaging.readers.single import read_mask, read_scan
from imaging.resampling import regular_grid
from imaging.writers.formats import write_scans
from tests.cases import LESIONS, oblique_grid, random_case
from tests.scan_files import GRID, blocks, ct_slice, noise, write_nifti, write_series


def chest(shape=GRID.shape):
    """Air around a body with one lung."""
    hu = np.full(shape, -1000, np.int16)
    hu[:, 2:-2, 2:-2] = 40
    hu[:, 4:6, 4:6] = -850
    return hu + np.random.default_rng(0).integers(-20, 20, shape, dtype=np.int16)


def at_depths(depths_mm):
    grid = Grid.axial((len(depths_mm), *GRID.shape[1:]), (-1, 1, 1))
    origins = np.outer(depths_mm, [0, 0, 1.0])
    return replace(grid, origins=origins, slice_step=(origins[-1] - origins[0]) / max(1, len(origins) - 1) + 1e-12)


def reasons_for_nothing(path, options=None):
    with find([path], options) as found:
        assert not found.scans
        return " ".join(skipped.reason for skipped in found.skipped)


@pytest.mark.parametrize(("offset", "padding"), [(1024, -2000), (1000, -1024), (2048, -32768), (1024, -976)])
def test_an_offset_applies_although_the_padding_is_negative(tmp_path, offset, padding):
    values = chest() + offset
    values[:, 0] = padding
    path = write_nifti(tmp_path / "ct.nii.gz", values)

    assert np.array_equal(read_scan(path, PictureOptions(hu_offset=offset)).voxels[:, 1:], chest()[:, 1:])
    assert offset > 1024 or not read_scan(path).calibrated


@pytest.mark.parametrize("hu", [chest(), np.where(chest() > 0, 40, -1000).astype(np.int16)])
def test_an_offset_leaves_a_scan_in_hounsfield_units_alone(tmp_path, hu):
    assert np.array_equal(read_scan(write_nifti(tmp_path / "ct.nii", hu), PictureOptions(hu_offset=1024)).voxels, hu)


@pytest.mark.parametrize(
    ("dtype", "stored", "declared", "expected_hu"),
    [
        (np.uint16, 63536, [("US", 63536)], -1024),
        (np.uint16, 63536, [("SS", -2000)], -1024),
        (np.uint16, 4095, [("US", 4095)], -1024),
        (np.uint16, 65000, [("US", 65535), ("US", 60000)], -1024),
        (np.int16, 32767, [("SS", 32767)], -1024),
        (np.int16, -2000, [("SS", -2000)], -3024),
        (np.int16, -2000, [("SS", 1064)], -3024),
    ],
)
def test_padding_is_never_tissue_and_tissue_never_padding(tmp_path, dtype, stored, declared, expected_hu):
    pixels = (chest()[0] + 1024).astype(dtype)
    pixels[:2, :2], pixels[5, 3] = stored, 1064
    expected = pixels.astype(int) - 1024
    expected[:2, :2] = expected_hu

    def pad(header):
        header.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        for keyword, value in zip(("PixelPaddingValue", "PixelPaddingRangeLimit"), declared, strict=False):
            header.add(DataElement(keyword, *value))

    write_series(tmp_path, edit=pad)

    assert (read_scan(tmp_path).voxels == expected).all()


@pytest.mark.parametrize(("step_mm", "first_mm"), [(0.625, 0), (0.625, -131.76), (1.25, 7.04), (0.4375, 3.3)])
def test_positions_rounded_to_one_decimal_are_even(tmp_path, step_mm, first_mm):
    exact = first_mm + step_mm * np.arange(40)
    shape = (40, *GRID.shape[1:])
    write_series(tmp_path / "ct", noise(0, shape), at_depths(exact.round(1)))
    mask = write_nifti(tmp_path / "mask.nii", blocks(1, shape=shape), at_depths(exact))

    grid = read_scan(tmp_path / "ct").grid

    assert regular_grid(grid) is grid
    assert np.array_equal(grid.origins[:, 2], exact.round(1))
    assert np.array_equal(read_mask(mask, grid), blocks(1, shape=shape))
    assert regular_grid(at_depths(np.delete(exact.round(1), 7))).shape[0] == 40


def test_rounded_positions_of_a_coronal_series_keep_its_layout_and_so_its_checksum():
    grid = oblique_grid((40, 9, 9), (90, 0, 0), (0.625, 1, 1), (0, 0, 0))
    origins = grid.origins.round(1)
    rounded = replace(grid, origins=origins, slice_step=(origins[-1] - origins[0]) / 39)

    assert rounded.is_regular
    assert Layout.to_standard(rounded).axes[0] == 0


def exported_mask(folder, name, slices):
    grid = Grid.axial((12, 12, 10), (1, 1, 1))
    mask = np.zeros(grid.shape, np.uint8)
    mask[slices, 1:3, 1:4] = 1
    write_scans(name, [random_case(grid, masks={LESIONS: mask})], folder)
    return next(folder.glob("*/chest.dcm")), grid, mask


@pytest.mark.parametrize(
    ("kind", "pixels", "marked"),
    [
        ("CLOSED_PLANAR", [(8, 7)], [(8, 7)]),
        ("POINT", [(8, 7)], [(8, 7)]),
        ("CLOSED_PLANAR", [(8, 7), (8, 8)], [(8, 7), (8, 8)]),
        ("CLOSED_PLANAR", [(5, 5), (7, 7)], [(5, 5), (6, 6), (7, 7)]),
        ("CLOSED_PLANAR", [(6, 5), (7, 5), (7, 6), (7, 5)], [(6, 5), (7, 5), (7, 6)]),
        ("CLOSED_PLANAR", [(8, 9), (8, 10)], [(8, 9)]),
        ("OPEN_PLANAR", [(5, 5), (7, 7), (9, 5)], []),
    ],
)
def test_contours_without_area_mark_the_voxels_they_lie_on(tmp_path, kind, pixels, marked):
    path, grid, expected = exported_mask(tmp_path, "rtstruct", [2, 3])
    structures = dcmread(path)
    contour = structures.ROIContourSequence[0].ContourSequence[1]
    contour.ContourGeometricType = kind
    contour.ContourData = grid.positions([(3, *pixel) for pixel in pixels]).ravel().tolist()
    structures.save_as(path)
    expected[3] = 0
    for pixel in marked:
        expected[(3, *pixel)] = 1

    assert np.array_equal(read_mask(path, grid), expected)


@pytest.mark.parametrize("slices", [[4, 5, 6], [5], [1, 6, 11], [2, 4]])
@pytest.mark.parametrize("thickness_mm", [1, 5])
def test_a_segs_positions_overrule_its_stale_spacing(tmp_path, slices, thickness_mm):
    path, grid, expected = exported_mask(tmp_path, "seg", slices)
    seg = dcmread(path)
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices, measures.SliceThickness = 5, thickness_mm
    seg.save_as(path)

    assert np.array_equal(read_mask(path, grid), expected)


def test_a_seg_that_really_is_coarser_covers_the_slices_between_its_frames(tmp_path):
    path, _, mask = exported_mask(tmp_path, "seg", [4, 5, 6])
    thin = Grid.axial((36, 12, 10), (1 / 3, 1, 1))
    thin = replace(thin, origins=thin.origins - thin.slice_step)

    assert np.array_equal(read_mask(path, thin), mask.repeat(3, axis=0))


@pytest.mark.parametrize(
    ("acquisitions", "scans"),
    [
        ([range(0, 20, 2), range(1, 20, 2)], [range(0, 20, 2), range(1, 20, 2)]),
        ([range(first, 12, 3) for first in range(3)], [range(first, 12, 3) for first in range(3)]),
        ([range(4), range(4, 8), range(7, 11), range(11, 12)], [range(12)]),
        ([range(12, 20), range(6, 14), range(8)], [range(20)]),
        ([range(3), range(3, 6), range(3), range(3, 6)], [range(6), range(6)]),
        ([range(10), range(5, 15)], [range(10), range(5, 15)]),
        ([range(depth, depth + 1) for depth in (0, 2, 4, 1, 3)], [range(5)]),
        ([[0, 1, 2, 7, 8, 9], range(3, 7)], [range(10)]),
    ],
)
def test_acquisitions_over_one_range_are_several_scans_and_those_end_to_end_one(tmp_path, acquisitions, scans):
    for number, depths in enumerate(acquisitions, 1):
        grid = at_depths(list(depths))
        tags = {"series": f"1.2.{number}", "SeriesInstanceUID": "1.9", "FrameOfReferenceUID": "1.8"}
        write_series(tmp_path, noise(number, grid.shape), grid, f"A{number}_", AcquisitionNumber=number, **tags)

    with find([tmp_path]) as found:
        assert [scan.grid.origins[:, 2].tolist() for scan in found.scans] == [list(depths) for depths in scans]


@pytest.mark.parametrize("content", [b"", bytes(100), bytes(5000)])
@pytest.mark.parametrize("lost", [0, 2])
def test_a_series_with_an_empty_file_is_left_out(tmp_path, content, lost):
    write_series(tmp_path)[lost].write_bytes(content)

    assert "named like its slices is empty" in reasons_for_nothing(tmp_path)


def test_a_stack_of_pictures_with_an_empty_file_is_left_out(tmp_path):
    for index, image in enumerate(noise() + 1024):
        Image.fromarray(image.astype(np.uint16)).save(tmp_path / f"{index}.png")
    (tmp_path / "3.png").write_bytes(b"")

    assert "would be incomplete" in reasons_for_nothing(tmp_path, PictureOptions(kind=PictureKind.STACK))


def test_empty_files_that_were_never_its_slices_cost_a_series_nothing(tmp_path):
    write_series(tmp_path / "ct")
    for name in ("ct/LOCK", "ct/.keep", "ct/notes1.txt", "I5"):
        (tmp_path / name).touch()

    assert np.array_equal(read_scan(tmp_path).voxels, noise())


@pytest.mark.parametrize("modality", ["CR", "DX", "CT", "OT"])
@pytest.mark.parametrize("image_type", [["DERIVED", "SECONDARY"], ["ORIGINAL", "PRIMARY"]])
def test_a_secondary_capture_is_left_out_whatever_its_modality(tmp_path, modality, image_type):
    tags = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": modality, "ImageType": image_type}
    ct_slice(noise(), 0, **tags).save_as(tmp_path / "form", enforce_file_format=True)

    assert ("modality is OT" if modality == "OT" else "secondary capture") in reasons_for_nothing(tmp_path)


@pytest.mark.parametrize("ending", [".Nii.Gz", ".NII.gz", ".nii.GZ", ".Nii"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_nifti_is_read_whatever_the_case_of_its_ending(tmp_path, ending, kind):
    kind(noise().T, np.eye(4)).to_filename(tmp_path / f"ct{ending.lower()}")

    assert np.array_equal(
        read_scan((tmp_path / f"ct{ending.lower()}").rename(tmp_path / f"ct{ending}")).voxels, noise()
    )


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN .* in 1 of its voxels"), (np.inf, "infinite")])
def test_what_is_no_number_in_a_mask_is_named(tmp_path, value, cause):
    mask = blocks(1).astype(np.float32)
    mask[2, 2, 2] = value

    with pytest.raises(InputError, match=cause):
        read_mask(write_nifti(tmp_path / "mask.nii", mask), GRID)
