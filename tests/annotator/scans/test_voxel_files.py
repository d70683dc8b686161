import io
import tracemalloc

import numpy as np
import pytest
from django.core.files.storage import default_storage

from annotator.files import local_path
from annotator.imports.importing import import_paths
from annotator.scans.models import Scan
from annotator.scans.reading import DamagedScan
from annotator.scans.storing import replace_voxels
from annotator.scans.voxel_files import corners_mm, digest_of, is_sound_npy
from imaging.grid import Grid
from imaging.volume import Volume
from tests.damage import HARMS, as_released, zero
from tests.factories import add_scan

ANY = np.random.default_rng(0).integers(-(2**15), 2**15, (6, 9, 7), dtype=np.int16)


def stored(project, voxels, **details):
    scan = add_scan(project, Volume(voxels, Grid.axial(voxels.shape, (2, 1, 1))), **details)
    assert np.array_equal(scan.to_acquired.array(scan.volume().voxels), voxels)
    return scan


def test_stored_voxels_are_indexed_like_an_array_and_lose_nothing(project):
    hu = stored(project, ANY).volume().voxels
    array = np.array(list(hu))
    keys = [2, -1, np.int64(3), np.s_[1:4], np.s_[4:99], np.s_[3:3], np.s_[::-2, 1::3, ::2], np.s_[1, 2:], [4, 0, 4]]
    keys += [(1, 2, 3), np.s_[..., 0], np.s_[:, [1, 2], [3, 4]], array > 0, np.arange(6) < 2, None]

    for key in keys:
        np.testing.assert_array_equal(hu[key], array[key], strict=True)
    np.testing.assert_array_equal(hu >= 5, array >= 5, strict=True)
    assert (hu.min(), hu.nbytes, hu.size, len(hu)) == (array.min(), array.nbytes, array.size, 6)
    with pytest.raises(IndexError):
        hu[6]
    with pytest.raises(ValueError, match="read-only"):
        hu += 1


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 5, 1), (3, 1, 5)])
def test_the_thinnest_scans_are_stored(project, shape):
    stored(project, ANY[: shape[0], : shape[1], : shape[2]])


def test_real_ct_takes_under_half_the_room_and_a_slice_is_read_alone(project, data, tmp_path):
    for path in sorted(path for path in (data / "chest-dicom/P002").rglob("*") if path.is_file())[60:76]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    import_paths(project, [tmp_path])
    scan = project.scans.get()
    scan.volume().voxels[0]

    tracemalloc.start()
    hu = scan.volume().voxels
    sum(int(image.max()) for image in hu)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert default_storage.size(scan.voxels_file) < hu.nbytes / 2
    assert peak < hu.nbytes / 3


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("released", [False, True])
def test_a_damaged_scan_is_refused_by_name(project, harm, released):
    scan = add_scan(project, name="case_7")
    if released:
        as_released(scan).verify()
    harm(scan.voxels_file)

    for read in (scan.verify, lambda: np.asarray(scan.volume().voxels)):
        with pytest.raises(DamagedScan, match=r"case_7 .* Import it again"):
            read()


def test_no_changed_byte_and_no_other_scans_file_gives_a_voxel(project):
    scan, other = stored(project, ANY[:2, :3, :3]), stored(project, ANY[2:4, :3, :3], name="other")
    path = local_path(scan.voxels_file)
    sound = path.read_bytes()
    changed = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in range(len(sound))]

    for content in [*changed, b"", bytes(len(sound)), local_path(other.voxels_file).read_bytes()]:
        path.write_bytes(content)
        with pytest.raises(DamagedScan):
            scan.volume().voxels[:]


def test_the_viewer_gets_the_sound_slices_and_the_cause_for_the_rest(project, api):
    scan = add_scan(project, name="case_7")
    first = scan.volume().voxels[0].tobytes()
    zero(scan.voxels_file)

    assert api.get(f"/api/scans/{scan.pk}/voxels/?start=0&count=1").content == first
    assert "case_7 are damaged" in api.get(f"/api/scans/{scan.pk}/voxels/?start=0&count=8").json()["detail"]


def test_a_scan_that_is_open_or_loaded_survives_being_compressed(transactional_db, project):
    scan = as_released(add_scan(project))
    loaded, opened = Scan.objects.get(), scan.volume().voxels
    assert replace_voxels(scan, opened)

    assert not default_storage.exists(loaded.voxels_file)
    assert not replace_voxels(Scan(**{x.attname: getattr(loaded, x.attname) for x in Scan._meta.fields}), opened)
    assert np.array_equal(loaded.volume().voxels, opened)
    assert default_storage.exists(scan.voxels_file)


def test_a_corner_on_half_a_millimetre_may_have_been_rounded_either_way():
    grid, file = Grid.axial(ANY.shape, (0.5, 1, 1)), io.BytesIO()
    np.save(file, ANY)
    for error, sound in ((1e-12, True), (-1e-12, True), (1, False)):
        file.seek(0)
        assert is_sound_npy(file, grid, digest_of(grid.shape, corners_mm(grid) + error, ANY)) == sound
