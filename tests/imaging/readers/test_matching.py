"""Which scan a mask goes to, by the paths alone."""

from pathlib import PurePosixPath

import numpy as np
import pytest

from imaging.grid import Grid
from imaging.readers.evidence import Candidate, Evidence, Match, grid_contradiction
from imaging.readers.found import Format, FoundMask
from imaging.readers.matching import Matcher
from imaging.readers.names import stem
from tests.scan_files import GRID

ROOT = PurePosixPath("/data/study")


def mask_at(path, grid=GRID, **references):
    file_format = Format.PICTURES if path.endswith(".png") else Format.NIFTI
    return FoundMask(stem(ROOT / path), ROOT / path, [], file_format, None, grid=grid, **references)


def scan_at(path, **more):
    return Candidate((stem(ROOT / path),), ROOT / path, GRID.shape, **more)


def scans_of(masks, scans, given=None):
    found = Matcher(scans).match(masks, given and ROOT / given).values()
    return [str(each.scan.location.relative_to(ROOT)) if isinstance(each, Match) else None for each in found]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("scans", "mask"),
    [
        (["images/case_1.nii", "images/case_10.nii"], "masks/case01_seg.nii.gz"),
        (["images/smith.nii", "images/jones.nii"], "masks/Smith_lung_left_reader2.nii"),
        (["case_1.nii", "case_2.nii"], "case_1 (1).nii.gz"),
        (["case_1.nii", "case_2.nii"], "case_1.nii (2).gz"),
        (["case_1 (1).nii", "case_2.nii"], "masks/case_1.nii"),
        (["images/scan (2).nii", "images/scan (1).nii"], "masks/scan (2).nii"),
        (["images/case2_followup.nii", "images/case2.nii"], "masks/case2_followup.nii"),
        (["p1/baseline.nii", "p2/baseline.nii", "p1/followup.nii"], "p1/baseline_mask.nii"),
        (["p1/ct.nii", "p2/ct.nii"], "p1/segmentations/vertebrae_L2.nii"),
        (["1/ct.nii", "2/ct.nii"], "1/lesion_2.nii"),
        (["images/p1.nii", "images/p2.nii"], "masks/p1/emphysema.nii"),
        (["images/p1.nii"], "second-round/mask.nii"),
        (["a/ct.nii"], "b/mask.nii"),
        (["p1/ct.nii", "p2/ct.nii"], "p1/mask_v2.nii"),
        (["case_v2.nii", "case_v1.nii"], "masks/case_v2_liver.nii"),
        (["example_ct_sm.nii"], "masks/example_seg.nii"),
    ],
)
def test_a_mask_goes_to_the_first_scan(scans, mask, stored):
    given = str(PurePosixPath(mask).parent)

    assert scans_of([mask_at(mask)], [scan_at(each, stored=stored) for each in scans], given) == scans[:1]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("scans", "mask"),
    [
        *(
            (["images/case2.nii"], f"masks/case2{more}.nii")
            for more in ("_followup", "_6m", "_v2", "b", "_2", "_wk_six")
        ),
        (["images/smith.nii", "images/jones.nii"], "masks/smith_later.nii"),
        (["images/smith.nii", "images/jones.nii"], "masks/followup/smith.nii"),
        (["images/case2_followup.nii"], "masks/case2.nii"),
        (["images/case_001.nii"], "second/case_002.nii"),
        (["images/alice.nii"], "second/bob.nii"),
        (["images/smith_followup.nii"], "masks/smith.nii"),
        (["alice.nii"], "bob_mask.nii"),
        (["images/7.nii"], "masks/mask_8.nii"),
        (["p1/ct.nii"], "p2/seg.nii"),
        (["p1/ct.nii", "p2/ct.nii"], "p1/followup_seg.nii"),
        (["p1/ct.nii", "p2/ct.nii"], "p1/p2_seg.nii"),
        (["p1/ct.nii", "p2/ct.nii"], "p1/day_30/seg.nii"),
        (["images/p1/chest.nii"], "masks/p2/chest.nii"),
        (["images/smith/baseline.nii"], "masks/jones/baseline.nii"),
        (["p1/ct.nii", "p1/other.nii"], "p1/mask.nii"),
    ],
)
def test_a_mask_goes_to_no_scan(scans, mask, stored):
    given = PurePosixPath(mask).parts[0] if mask.startswith(("masks", "second")) else "."

    assert scans_of([mask_at(mask)], [scan_at(each, stored=stored) for each in scans], given) == [None]


@pytest.mark.parametrize(
    ("mask", "belongs"),
    [("by_anna.nii", True), ("case_1_ak.nii", True), ("case_2.nii", False), ("case_1_fu.nii", False)],
)
def test_one_mask_given_for_one_scan_may_have_any_name_but_another_cases(mask, belongs):
    assert (scans_of([mask_at(mask)], [scan_at("case_1.nii")], mask) == ["case_1.nii"]) is belongs


def test_the_masks_of_a_namesake_in_another_folder_are_not_united_with_a_scans_own():
    masks = [mask_at("masks/north/case1.nii"), mask_at("masks/south/case1.nii")]

    assert scans_of(masks, [scan_at("images/north/case1.nii")]) == ["images/north/case1.nii", None]


def test_a_reference_to_a_series_outranks_a_shared_frame_and_a_name():
    thin = scan_at("thin", series_uids=("1.1",), frame_uids=("9",))
    thick = scan_at("thick", series_uids=("1.5",), frame_uids=("9",), stored=True)
    contours = [mask_at("thin.dcm", None, series_uids=frozenset({"1.5"}), frame_of_reference_uid="9")]

    assert scans_of(contours, [thin], "thin.dcm") == [None]
    assert scans_of(contours, [thin, thick], "thin.dcm") == ["thick"]


def test_the_pictures_of_another_stack_are_not_taken():
    stack = scan_at("images/p1", pictures=("1", "2", "3", "4"))

    assert scans_of([mask_at("masks/p1/2.png", None)], [stack]) == ["images/p1"]
    assert scans_of([mask_at("masks/p2/2.png", None)], [stack]) == [None]


@pytest.mark.parametrize(
    ("shape", "spacing", "evidence", "fits"),
    [
        ((3, 5, 5), 1, Evidence.BESIDE, True),
        ((4, 4, 4), 2, Evidence.NAME, True),
        ((4, 4, 4), 2, Evidence.BESIDE, False),
        ((9, 8, 8), 1, Evidence.NAME, False),
    ],
)
def test_a_crop_or_a_resampled_mask_fits_and_a_larger_one_does_not(shape, spacing, evidence, fits):
    def grid(shape, mm):
        return Grid.from_affine(shape, np.array([[0, 0, mm, 0], [0, mm, 0, 0], [mm, 0, 0, 0]], float))

    assert (not grid_contradiction(mask_at("m.nii", grid(shape, spacing)), grid((8, 8, 8), 1), evidence)) is fits


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("scans", "mask", "expected"),
    [
        (["images/bonn/001.nii"], "masks/oslo/001.nii", None),
        (["images/bonn/001.nii", "images/bonn/002.nii"], "masks/oslo/001.nii", None),
        (["bonn/images/001.nii", "bonn/images/002.nii"], "oslo/masks/001.nii", None),
        (["bonn/001.nii", "oslo/002.nii"], "oslo/001_seg.nii", None),
        (["bonn/001.nii", "oslo/002.nii"], "drawn/oslo/001.nii", None),
        (["images/bonn/001.nii", "images/oslo/001.nii"], "masks/oslo/001.nii", "images/oslo/001.nii"),
        (["raw/001.nii", "raw/002.nii"], "mine/001.nii", "raw/001.nii"),
    ],
)
def test_naming_a_sites_folder_does_not_make_its_masks_another_sites(scans, mask, expected, stored):
    given = str(PurePosixPath(mask).parent)

    assert scans_of([mask_at(mask)], [scan_at(each, stored=stored) for each in scans], given) == [expected]
