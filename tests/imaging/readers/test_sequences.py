import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.layers import PRESETS, preset
from imaging.layout import Layout
from imaging.readers.data_sets import DataSet
from imaging.readers.search import find
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.single import read_scan
from imaging.volume import Modality
from tests.scan_files import GRID, noise, signal, write_mr, write_nifti

FINE = Grid.from_affine((24, 30, 30), np.array([[0, 0, 1.0, -12], [0, 1.5, 0, -24], [1.0, 0, 0, 96]]))


def read(path, *options, modality=None):
    with find([path], sequences=SequenceChoice.from_options(options, modality)) as found:
        return {scan.name: scan.read().volume for scan in found.scans}, " ".join(x.reason for x in found.skipped)


def described(volume):
    return [(each.sequence, each.modality, each.voxels.tolist()) for each in volume.sequences]


def as_mr(**seeds):
    return [(name.replace("_", " "), Modality.MR, signal(seed).tolist()) for name, seed in seeds.items()]


def describe(folder, **stated):
    (folder / "dataset.json").write_text(json.dumps({"labels": {"background": 0, "tumour": 1}} | stated))


def ramp(grid):
    """Linear in position, so that interpolating it is exact."""
    return (grid.positions(np.moveaxis(np.indices(grid.shape), 0, -1)) @ [3, 5, 7]).astype(np.float32)


def write_4d(path, *volumes):
    image = nibabel.load(write_nifti(path, volumes[0]))
    nibabel.Nifti1Image(np.stack(volumes).T, image.affine).to_filename(path)


def test_channels_are_one_scan_and_a_case_that_lacks_one_is_left_out_whole(tmp_path):
    for seed, name in enumerate(["a_0000", "a_0001", "b_0000"]):
        write_nifti(tmp_path / f"imagesTr/{name}.nii.gz", signal(seed))
    describe(tmp_path, channel_names={"0": "T2", "1": "ADC"})

    scans, reasons = read(tmp_path / "imagesTr")

    assert {name: described(each) for name, each in scans.items()} == {"a": as_mr(T2=0, ADC=1)}
    assert "lacks ADC" in reasons


def test_the_decathlons_4d_files_hold_the_channels_and_its_numbers_are_cases(tmp_path):
    write_4d(tmp_path / "mr/imagesTr/prostate_00.nii.gz", signal(0), signal(1))
    describe(tmp_path / "mr", modality={"0": "T2", "1": "ADC"})
    for seed in (0, 1):
        write_nifti(tmp_path / f"ct/imagesTr/amos_000{seed}.nii.gz", noise(seed))
    describe(tmp_path / "ct", modality={"0": "CT"}, training=[{"image": f"./amos_000{x}.nii.gz"} for x in (0, 1)])

    assert described(read(tmp_path / "mr")[0]["prostate_00"]) == as_mr(T2=0, ADC=1)
    assert [(x, y.sequence, y.calibrated) for x, y in read(tmp_path / "ct")[0].items()] == [
        ("amos_0000", "", True),
        ("amos_0001", "", True),
    ]


@pytest.mark.parametrize(
    ("names", "scans"),
    [
        (["p1_0000", "p1_0001"], ["p1"]),
        (["case_0000", "case_0001"], ["case_0000", "case_0001"]),
        (["covid19_0000", "covid19_0031"], ["covid19_0000", "covid19_0031"]),
        (["p1_t1", "p1_t2"], ["p1_t1", "p1_t2"]),
    ],
)
def test_without_a_description_patients_and_visits_are_not_taken_for_sequences(tmp_path, names, scans):
    for seed, name in enumerate(names):
        write_nifti(tmp_path / f"{name}.nii", noise(seed))

    assert list(read(tmp_path)[0]) == scans


@pytest.mark.parametrize("endings", ["_t1 _t1ce _t2 _flair", "-t1n -t1c -t2w -t2f"])
def test_both_brats_layouts_give_the_same_sequences(tmp_path, endings):
    for seed, ending in enumerate(endings.split()):
        write_nifti(tmp_path / f"BraTS-001/BraTS-001{ending}.nii.gz", signal(seed))

    assert described(read(tmp_path)[0]["BraTS-001"]) == as_mr(T1=0, T1_with_contrast=1, T2=2, FLAIR=3)


def test_the_user_names_files_by_their_endings_and_volumes_by_their_numbers(tmp_path):
    write_nifti(tmp_path / "ct/p1/late_arterial.nii", noise(0))
    write_nifti(tmp_path / "ct/p1/venous.nii", noise(1))
    write_4d(tmp_path / "mr/p2.nii", signal(0), signal(1), signal(2))

    phases = read(tmp_path / "ct", "Venous=ven*", "Arterial=late_arterial")[0]["p1"]
    volumes = read(tmp_path / "mr", "Late=volume 3", "Early=volume 1", modality="MR")[0]["p2"]

    assert described(phases) == [("Venous", "CT", noise(1).tolist()), ("Arterial", "CT", noise(0).tolist())]
    assert described(volumes) == as_mr(Late=2, Early=0)


def test_a_sequence_on_another_grid_is_resampled_by_position(tmp_path):
    turn = Layout((2, 0, 1), (1,))
    write_nifti(tmp_path / "p1_t1.nii", signal())
    write_nifti(tmp_path / "p1_flair.nii", turn.array(ramp(FINE) / 7), turn.grid(FINE))

    assert np.allclose(read(tmp_path)[0]["p1"].others[0].voxels, ramp(GRID) / 7, atol=1e-3)


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"grid": replace(GRID, origins=GRID.origins + 60)}, "do not lie at the same place"),
        ({"FrameOfReferenceUID": "1.2.99"}, "different frames of reference"),
        ({"StudyInstanceUID": "1.2.99"}, "lacks T2"),
    ],
)
def test_series_that_do_not_belong_together_are_not_joined(tmp_path, tags, reason):
    write_mr(tmp_path / "a", signal(0), series="1.2.4", SeriesDescription="t1_se")
    write_mr(tmp_path / "b", signal(1), series="1.2.5", SeriesDescription="t2_tse", **tags)

    scans, reasons = read(tmp_path, "T1=t1*", "T2=t2*")

    assert not scans
    assert reason in reasons


def test_a_repeated_series_gives_a_scan_for_each_and_a_question(tmp_path):
    for number, description in enumerate(["t1", "t2", "t2"]):
        write_mr(tmp_path / str(number), signal(number), series=f"1.2.{number}", SeriesDescription=description)

    with find([tmp_path], sequences=SequenceChoice.from_options(["T1=t1", "T2=t2"], None)) as found:
        assert [described(scan.read().volume) for scan in found.scans] == [as_mr(T1=0, T2=1), as_mr(T1=0, T2=2)]
        assert all(scan.question for scan in found.scans)


def test_pet_is_refused_and_the_ct_beside_it_can_be_had_alone(tmp_path):
    for seed in (0, 1):
        write_nifti(tmp_path / f"imagesTr/a_000{seed}.nii", noise(seed))
    describe(tmp_path, channel_names={"0": "CT", "1": "SUV"})

    assert "SUV is neither CT nor MR" in read(tmp_path)[1]
    assert np.array_equal(read(tmp_path, "CT=CT")[0]["a"].voxels, noise(0))


def test_what_the_values_are_goes_by_the_stated_modality(tmp_path):
    liver, ringing = noise() // 12 + 40, signal(shape=(4, 40, 40)) // 4
    ringing[0, 0, :3] = -150
    chest = np.where(noise() > 0, 40, -1000).astype(np.int16)
    paths = [write_nifti(tmp_path / f"{name}.nii", x) for name, x in enumerate([liver, ringing, noise() // 2, chest])]

    assert np.array_equal((crop := read(paths[0], modality="CT")[0]["0"]).voxels, liver)
    assert crop.calibrated
    assert not read_scan(paths[1]).calibrated
    assert not read(paths[2], modality="MR")[0]["2"].calibrated
    with pytest.raises(InputError, match="those of CT"):
        read(paths[3], modality="MR")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"background": 0, "left lung": 2, "cyst": 5, "ignore": 6}, {2: "left lung", 5: "cyst"}),
        ({"0": "background", "1": "PZ", "2": "TZ"}, {1: "PZ", 2: "TZ"}),
        ({"background": 0, "a": 205, "b": 420}, {1: "a", 2: "b"}),
        (
            {"background": 0, "whole": [1, 2, 3], "core": [2, 3], "enhancing": [3]},
            {1: "whole without core", 2: "core without enhancing", 3: "enhancing"},
        ),
    ],
)
def test_a_dataset_json_gives_a_layer(labels, expected):
    data_set = DataSet.parse(json.dumps({"labels": labels, "channel_names": {"0": "CT", "1": "T2"}}).encode())

    assert {label.value: label.name for label in data_set.layer("organs", ["#ffffff"]).labels} == expected
    assert [(each.name, each.modality) for each in data_set.channels] == [("CT", "CT"), ("T2", "MR")]


@pytest.mark.parametrize("name", PRESETS)
def test_a_dataset_json_with_a_presets_names_gets_its_meanings(name):
    for layer in preset(name):
        labels = {label.name.lower(): label.value for label in layer.labels}
        read = DataSet.parse(json.dumps({"labels": labels}).encode()).layer("organs", ["#ffffff"])

        assert [label.role for label in read.labels] == [label.role for label in layer.labels]


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"labels": {"background": 0}}', b'{"channel_names": {"1": "T1"}}'])
def test_a_dataset_json_that_gives_no_layer_is_refused(content):
    with pytest.raises(InputError, match=r"dataset\.json"):
        DataSet.parse(content).layer("organs", ["#ffffff"])
