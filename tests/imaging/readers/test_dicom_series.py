import shutil

import numpy as np
import pytest
from pydicom import uid

from imaging.grid import Grid
from imaging.readers import dicom_files
from imaging.readers.search import find
from imaging.readers.series_choice import suggested
from imaging.readers.single import read_scan
from tests.scan_files import GRID, ct_slice, noise, write_series


def voxels_found(path):
    with find([path]) as found:
        return [scan.read().volume.voxels for scan in found.scans], found.skipped


def test_slices_are_ordered_by_position_whatever_their_files_are_called(tmp_path):
    write_series(tmp_path)

    volume = read_scan(tmp_path)

    assert np.array_equal(volume.voxels, noise())
    assert np.allclose(volume.grid.affine, GRID.affine)


def test_each_slice_is_rescaled_by_its_own_intercept(tmp_path):
    write_series(tmp_path, edit=lambda header: header.update({"RescaleIntercept": header.ImagePositionPatient[2]}))

    assert np.array_equal(read_scan(tmp_path).voxels, noise() + 1024 + GRID.origins[:, 2, None, None])


def test_a_series_spread_over_folders_is_one_scan_and_a_copy_adds_nothing(tmp_path):
    files = write_series(tmp_path / "disc/A")
    (tmp_path / "disc/B").mkdir()
    shutil.move(files[0], tmp_path / "disc/B")
    shutil.copy(files[1], tmp_path / "disc/B")

    (hu,), (copy,) = voxels_found(tmp_path)

    assert np.array_equal(hu, noise())
    assert "second copy" in copy.reason


def test_series_with_blank_uids_are_told_apart_by_folder(tmp_path):
    for seed in range(2):
        write_series(tmp_path / str(seed), noise(seed), SeriesInstanceUID="", FrameOfReferenceUID="")

    assert np.array_equal(voxels_found(tmp_path)[0], [noise(0), noise(1)])


def test_slices_that_each_have_their_own_series_uid_are_one_scan(tmp_path):
    write_series(tmp_path, edit=lambda header: header.update({"SeriesInstanceUID": header.SOPInstanceUID}))

    assert np.array_equal(read_scan(tmp_path).voxels, noise())


def test_two_acquisitions_under_one_series_uid_are_two_scans(tmp_path):
    for seed in range(2):
        write_series(
            tmp_path,
            noise(seed),
            prefix="AB"[seed],
            series=f"1.2.{seed}",
            SeriesInstanceUID="1.9",
            AcquisitionNumber=seed,
        )

    assert np.array_equal(voxels_found(tmp_path)[0], [noise(0), noise(1)])


def test_files_without_a_preamble_are_read(tmp_path):
    for index in range(4):
        header = ct_slice(noise(), index)
        del header.file_meta
        header.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)

    assert np.array_equal(read_scan(tmp_path).voxels, noise())


def test_a_series_is_read_alike_when_there_are_too_many_headers_to_keep(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom_files, "KEPT_HEADERS", 1)
    write_series(tmp_path)

    assert np.array_equal(read_scan(tmp_path).voxels, noise())


def test_a_negative_x_ray_is_turned_so_that_bone_is_white(tmp_path):
    tags = {"Modality": "DX", "PhotometricInterpretation": "MONOCHROME1", "RescaleIntercept": 0}
    ct_slice(noise(), 0, SOPClassUID=uid.DigitalXRayImageStorageForPresentation, **tags).save_as(
        tmp_path / "pa", enforce_file_format=True
    )

    volume = read_scan(tmp_path)

    assert not volume.calibrated
    assert np.array_equal(volume.voxels[0], 4095 - (noise()[0] + 1024))


CORONAL = Grid.from_affine((9, 12, 10), np.array([[0, 0, 2.0, 0], [5.0, 0, 0, 0], [0, -3.0, 0, 0]]))
THIN = Grid.axial((8, 12, 10), (1, 3, 2))


@pytest.mark.parametrize(
    ("study", "wanted"),
    [
        ([("Thorax 1.0", "B31f", THIN), ("Thorax 3.0", "B70f", GRID), ("Lung cor", "B70f", CORONAL)], [1]),
        ([("Lung MIP", "LUNG", THIN), ("Lung 5mm", "LUNG", GRID), ("Chest", "STANDARD", THIN)], [1]),
        ([("", "FC51", GRID), ("", "FC51", THIN), ("", "FC08", THIN)], [1]),
        ([("Brain", "UB", GRID), ("Bone brain", "YA", THIN), ("Brain cor", "UB", CORONAL)], [0, 1]),
    ],
)
def test_a_studys_axial_lung_series_is_suggested_or_else_all_its_axial_ones(tmp_path, study, wanted):
    for number, (description, kernel, grid) in enumerate(study):
        tags = {"series": f"1.2.{number}", "SeriesDescription": description, "ConvolutionKernel": kernel}
        write_series(tmp_path / str(number), noise(number, grid.shape), grid, **tags)

    with find([tmp_path]) as found:
        assert sorted(int(scan.name) for scan in suggested(found.scans)) == wanted
