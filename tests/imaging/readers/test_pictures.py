import numpy as np
import pytest
from PIL import Image

from fixtures.phantom import chest_phantom
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers.found import PictureKind, PictureOptions
from imaging.readers.search import find
from imaging.readers.single import read_scan
from tests.scan_files import noise

HU = np.maximum(chest_phantom(0, (40, 64, 64)).hu[14:26], -1024)


def write_pictures(folder, images):
    for number, image in enumerate(images, start=1):
        Image.fromarray((image + 1024).astype(np.uint16)).save(folder / f"{number}.png")


@pytest.mark.parametrize("offset", [1024, -1024])
def test_a_stack_is_in_numeric_order_with_the_geometry_given(tmp_path, offset):
    write_pictures(tmp_path, HU)

    volume = read_scan(tmp_path, PictureOptions((0.5, 0.7, 5), (10, 20, 30), offset))

    assert volume.calibrated
    assert np.array_equal(volume.voxels, HU)
    assert volume.grid.positions([2, 10, 4]) == pytest.approx([12, 27, 40])


def test_pictures_that_follow_on_are_a_stack_without_scale_or_hounsfield_units(tmp_path):
    write_pictures(tmp_path, HU)

    with find([tmp_path]) as found:
        (scan,) = found.scans
        assert (scan.grid.shape, scan.measured, scan.read().volume.calibrated) == (HU.shape, False, False)


def test_unrelated_pictures_are_single_slices(tmp_path):
    write_pictures(tmp_path, noise(shape=(5, 32, 32)))

    with find([tmp_path]) as found:
        assert [scan.name for scan in found.scans] == ["1", "2", "3", "4", "5"]


def test_the_user_can_say_that_pictures_are_x_rays(tmp_path):
    write_pictures(tmp_path, HU[:3])

    with find([tmp_path], PictureOptions(kind=PictureKind.XRAYS)) as found:
        assert [scan.is_xray for scan in found.scans] == [True] * 3


def test_a_stack_with_a_damaged_picture_is_refused_whole(tmp_path):
    write_pictures(tmp_path, HU)
    (tmp_path / "5.png").write_bytes((tmp_path / "5.png").read_bytes()[:500])

    with pytest.raises(InputError, match="damaged or cut short"):
        read_scan(tmp_path)


def test_the_colours_of_a_mask_stay_apart_and_transparency_is_background(tmp_path):
    pixels = np.array([[[255, 0, 0, 255], [0, 130, 0, 255], [9, 9, 9, 0], [0, 0, 0, 255]]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "mask.png")

    with find([tmp_path]) as found:
        segments = found.masks[0].read(Grid.axial((1, 1, 4), (1, 1, 1))).segments

    assert {segment.name: segment.voxels.tolist() for segment in segments} == {"#ff0000": [0], "#008200": [1]}


@pytest.mark.parametrize("spacing", [(1,), (0, 1, 1), (1, 1, float("nan")), (-1, 1)])
def test_an_impossible_spacing_is_refused(tmp_path, spacing):
    with pytest.raises(InputError, match="spacing must be"):
        read_scan(tmp_path, PictureOptions(spacing))
