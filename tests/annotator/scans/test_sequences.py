from dataclasses import replace

import numpy as np
import pytest

from annotator.files import stored_names
from annotator.scans.models import Scan
from annotator.scans.storing import checksum_in, checksum_of, repair_voxels
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.volume import Modality, Volume
from tests.cases import mr_volume
from tests.damage import lose
from tests.factories import add_scan

GRID = Grid.axial((3, 6, 5), (4, 1, 1))


def mr(*names, seed=0):
    return mr_volume(GRID, names, seed)


def test_every_sequence_comes_back_exactly_and_the_first_scan_names_the_projects(project):
    volume = mr("T1", "ADC", "T2")
    add_scan(project, volume)

    for back, given in zip(Scan.objects.get().volume().sequences, volume.sequences, strict=True):
        np.testing.assert_array_equal(back.voxels[:], given.voxels, strict=True)
        assert (back.sequence, back.modality, back.calibrated) == (given.sequence, Modality.MR, False)
    project.refresh_from_db()
    assert project.sequences == [{"name": name, "modality": "MR"} for name in ("T1", "ADC", "T2")]
    assert [x.name for x in add_scan(project, mr("", "", "", seed=1), name="b").sequences] == ["T1", "ADC", "T2"]


def test_the_viewer_gets_each_sequence_in_16_bits_with_its_scaling_and_window(project, api):
    volume = mr("T1", "ADC", "T2")
    url = f"/api/scans/{add_scan(project, volume).pk}/"

    for number, (stated, given) in enumerate(zip(api.get(url).json()["sequences"], volume.sequences, strict=True)):
        sent = np.frombuffer(api.get(f"{url}voxels/?start=0&count=3&sequence={number}").content, "<i2")
        error = np.abs(sent * stated["slope"] + stated["intercept"] - given.voxels.ravel()).max()
        assert error <= (0 if number != 1 else np.ptp(given.voxels) / 2**16)
        assert given.voxels.min() < stated["window"][0] < np.median(given.voxels) < stated["window"][1]
    assert "no sequence 3" in api.get(f"{url}voxels/?start=0&sequence=3").json()["detail"]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (mr("T1", "T2"), mr("T1"), r"It has one T1 \(MR\) series. Each .* has 2 sequences: T1 \(MR\), T2 \(MR\)"),
        (mr("T1", "T2"), mr("T2", "T1", seed=1), r"It has 2 sequences: T2"),
        (mr(""), None, "It has one CT series. Each scan of this project has one MR series"),
        (None, mr(""), "It has one MR series. Each scan of this project has one CT series"),
    ],
)
def test_a_scan_that_does_not_fit_the_project_is_refused_and_leaves_no_file(project, first, second, said):
    add_scan(project, first)
    before = set(stored_names(project.folder))

    with pytest.raises(InputError, match=said):
        add_scan(project, second, name="other")
    assert set(stored_names(project.folder)) == before


def test_the_checksum_covers_every_sequence_and_not_how_its_values_are_held():
    volume = mr("a", "b")

    assert checksum_of(volume) != checksum_of(replace(volume, others=mr("a", "b", seed=1).others))
    assert checksum_of(volume.others[0]) == checksum_of(volume.others[0].regridded(GRID, np.float32))


def test_fractions_that_were_stored_rounded_are_found_and_repaired_by_the_exact_ones(project):
    exact = Volume(np.linspace(0, 1, 90, dtype=np.float32).reshape(GRID.shape), GRID, calibrated=False)
    rounded = np.rint(exact.voxels * 10_000).astype(np.int16)
    add_scan(project, replace(exact, voxels=rounded))
    assert checksum_in(project, exact) == checksum_of(exact)
    Scan.objects.update(stored_sequences=[])
    scan = Scan.objects.get()
    lose(scan.voxels_file)

    assert checksum_in(project, exact) == scan.checksum
    assert repair_voxels(scan, exact)
    np.testing.assert_array_equal(scan.volume().voxels[:], rounded, strict=True)
