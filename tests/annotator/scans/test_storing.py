from collections import Counter

import numpy as np
import pytest

from annotator.scans.patients import patient_named
from imaging.layout import Layout
from tests.factories import add_scan, phantom_case

SAGITTAL_FLIPPED = Layout((2, 0, 1), (0, 2))


def test_a_scan_is_stored_in_the_standard_layout_and_turns_back_exactly(project):
    standard, _ = phantom_case()
    acquired = SAGITTAL_FLIPPED.volume(standard)

    scan = add_scan(project, acquired)

    np.testing.assert_array_equal(scan.volume().voxels, standard.voxels)
    back = scan.to_acquired.volume(scan.volume())
    np.testing.assert_array_equal(back.voxels, acquired.voxels)
    np.testing.assert_allclose(back.grid.affine, acquired.grid.affine, atol=1e-9)


def test_the_same_scan_in_another_orientation_is_not_stored_twice(project):
    volume, _ = phantom_case()

    assert add_scan(project, volume) == add_scan(project, SAGITTAL_FLIPPED.volume(volume), name="again")


@pytest.mark.parametrize(("wanted", "stored"), [("../../etc", "_.._etc"), ("SCAN", "SCAN-2"), ("..", "scan-2")])
def test_names_are_unique_and_safe_as_file_names(project, wanted, stored):
    add_scan(project, name="scan")

    assert add_scan(project, name=wanted, patient="other").name == stored


def test_the_first_three_patients_train_and_a_quarter_are_held_out_in_the_end(project):
    splits = [patient_named(project, f"p{number}").split for number in range(40)]

    assert splits[:4] == ["train", "train", "train", "validation"]
    assert Counter(splits) == {"train": 30, "validation": 6, "test": 4}


def test_held_out_patients_are_asked_for_an_even_sample(project):
    scan = add_scan(project, phantom_case(shape=(80, 32, 32))[0], split="test")

    assert scan.asked_slices == [5, 15, 25, 35, 45, 55, 65, 75]
    assert [layer.name for layer in scan.ai_layers] == ["lungs"]
