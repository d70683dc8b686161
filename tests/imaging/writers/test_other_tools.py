"""Exports, read back by programs that share no code with ContourLoop."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import highdicom
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import dcmread

from imaging.deidentify.profile import deidentified
from imaging.deidentify.pseudonyms import Pseudonyms
from imaging.deidentify.repair import SERIES_UIDS, repaired
from imaging.layers import Label, Layer
from imaging.masks import IGNORE
from imaging.readers.search import find
from imaging.writers.dicom_values import item
from imaging.writers.formats import FORMATS, write_scans
from tests.cases import LESIONS, LUNGS, assert_same_values, itk_voxels_on, mr_volume, oblique_grid, random_case, tilted

AXIAL = oblique_grid(degrees=(0, 0, 0))
SAGITTAL = oblique_grid(degrees=(4, 85, 0))
GRIDS = {"axial": AXIAL, "oblique": oblique_grid(), "mirrored": oblique_grid(spacing_mm=(-2.5, -0.7, 0.9))}
on_every_grid = pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr


def partly_confirmed(case):
    lesions = case.masks[LESIONS].copy()
    lesions[-1] = IGNORE
    return replace(case, masks={**case.masks, LESIONS: lesions}, assisted=["lungs"])


@on_every_grid
def test_nibabel_and_simpleitk_find_every_nifti_voxel_in_its_place(grid, tmp_path):
    case = partly_confirmed(random_case(grid))
    write_scans("nifti", [case], tmp_path)

    for folder, voxels in {"images": case.volume.voxels, "lesions": case.masks[LESIONS]}.items():
        image = nibabel.load(tmp_path / folder / "chest.nii.gz")
        assert np.array_equal(image.dataobj, voxels.T)
        for affine in (image.get_qform(), image.get_sform()):
            ras = nibabel.affines.apply_affine(affine, [25, 20, 4])
            assert ras * [-1, -1, 1] == pytest.approx(grid.positions([4, 20, 25]), abs=1e-3)
        assert np.array_equal(itk_voxels_on(tmp_path / folder / "chest.nii.gz", grid), voxels)


@on_every_grid
def test_simpleitk_reads_the_layers_and_names_of_a_slicer_segmentation(grid, tmp_path):
    case = partly_confirmed(random_case(grid))
    write_scans("nrrd", [case], tmp_path)
    path = tmp_path / "segmentations/chest.seg.nrrd"

    assert np.array_equal(itk_voxels_on(tmp_path / "images/chest.nrrd", grid), case.volume.voxels)
    for position, mask in enumerate(case.masks.values()):
        assert np.array_equal(itk_voxels_on(path, grid, position), mask)
    fields = sitk.ReadImage(path).GetMetaData
    described = [[fields(f"Segment{number}_{key}") for key in ("Name", "Layer", "LabelValue")] for number in (1, 5)]
    assert described == [["Left lung", "0", "2"], ["Ignore: lesions", "1", "255"]]


def test_pictures_keep_every_hounsfield_unit_and_label(tmp_path):
    case = partly_confirmed(random_case())
    write_scans("png", [case], tmp_path)
    hu, lesions = (
        np.array([Image.open(path) for path in sorted(tmp_path.glob(f"{folder}/chest/*.png"))], dtype=int)
        for folder in ("images", "lesions")
    )
    geometry = json.loads((tmp_path / "images/chest/geometry.json").read_text())

    assert np.array_equal(hu - geometry["hu_offset"], case.volume.voxels)
    assert np.array_equal(lesions, case.masks[LESIONS])
    assert np.array_equal(geometry["origins"], case.volume.grid.origins)


@pytest.mark.parametrize("grid", [*GRIDS.values(), tilted(AXIAL, gaps=[1, 2, 1, 1])], ids=[*GRIDS, "missing slice"])
def test_dcmqi_reads_every_segment_back(grid, tmp_path):
    dcmqi = Path(sys.executable).with_name("segimage2itkimage")
    pytest.importorskip("dcmqi")
    case = partly_confirmed(random_case(grid))
    write_scans("seg", [case], tmp_path)

    for layer, mask in case.masks.items():
        folder = tmp_path / layer.name
        run(dcmqi, "--inputDICOM", folder / "chest.dcm", "--outputDirectory", folder, "--outputType", "nrrd")
        values = {label.name: label.value for label in case.segments(layer)}
        found = np.zeros_like(mask)
        for number, segments in enumerate(json.loads((folder / "meta.json").read_text())["segmentAttributes"], 1):
            voxels = itk_voxels_on(folder / f"{number}.nrrd", grid)
            for segment in segments:
                found[voxels == segment["labelID"]] = values[segment["SegmentLabel"]]
        assert np.array_equal(found, mask)


def test_a_tilted_uneven_seg_has_every_slice_as_it_was_drawn(tmp_path):
    case = random_case(tilted(AXIAL, 1.3, gaps=[1, 1, 2.5, 1]))
    write_scans("seg", [case], tmp_path)
    slices = [highdicom.imread(path) for path in sorted(tmp_path.glob("images/chest/*"))]

    seg = highdicom.seg.segread(tmp_path / "lungs/chest.dcm")
    found = seg.get_pixels_by_source_instance([image.SOPInstanceUID for image in slices], combine_segments=True)
    assert np.array_equal(found, case.masks[LUNGS])
    assert np.allclose([image.ImagePositionPatient for image in slices], case.volume.grid.origins)


@on_every_grid
@pytest.mark.parametrize("options", [(), ("--xor-contours",)], ids=["united", "xor"])
def test_plastimatch_fills_the_contours_back_with_their_holes_and_single_voxels(program, grid, options, tmp_path):
    case = random_case(grid)
    write_scans("rtstruct", [case], tmp_path)

    run(program("plastimatch"), "convert", "--input", tmp_path / "images/chest", "--output-img", tmp_path / "ct.nrrd")
    run(
        *(program("plastimatch"), "convert", "--input", tmp_path / "structures/chest.dcm", *options),
        *("--fixed", tmp_path / "ct.nrrd", "--output-prefix", tmp_path / "filled", "--prefix-format", "nrrd"),
    )
    assert np.array_equal(itk_voxels_on(tmp_path / "ct.nrrd", grid), case.volume.voxels)
    for layer, mask in case.masks.items():
        for label in [label for label in layer.labels if label.value in mask]:
            assert np.array_equal(itk_voxels_on(tmp_path / f"filled/{label.name}.nrrd", grid), mask == label.value)


def dicom_errors(program, case, folder):
    for name in ("seg", "rtstruct"):
        write_scans(name, [case], folder)
    paths = [path for path in folder.rglob("*.dcm") if path.stem in ("0001", case.name)]
    assert len(paths) == len(case.masks) + 1 + len(case.volume.sequences)
    reports = [subprocess.run([program("dciodvfy"), path], capture_output=True).stderr for path in paths]
    kinds = {f"{case.volume.modality}Image".encode(), b"Segmentation", b"RTStructureSet"}
    assert kinds <= {line for text in reports for line in text.splitlines()}
    return {line for text in reports for line in text.splitlines() if line.startswith(b"Error")}


def test_dciodvfy_finds_no_error_with_awkward_names_ignored_slices_and_an_empty_layer(program, tmp_path):
    case = partly_confirmed(random_case(patient="Pä\\tient=^" * 20))
    custom = Layer(
        "a_layer_with_a_very_long_name", (Label(9, "Größe\\" * 10, "#ffffff"), Label(2, "Left lung", "#000000"))
    )
    case = replace(case, masks={**case.masks, custom: np.zeros_like(case.masks[LUNGS])})

    assert dicom_errors(program, case, tmp_path) == set()


@pytest.mark.parametrize(
    "series",
    ["enhanced-ct", "ge-missing-slice", "oblique-series", "philips-tilt/tilt-plus", "siemens-j2k-blank-uids/ct"],
)
def test_dciodvfy_finds_no_error_on_the_headers_of_real_scanners(program, data, series, tmp_path):
    with find([data / "formats" / series]) as found:
        scan = found.scans[0].read()
    lungs = np.zeros(scan.volume.grid.shape, np.uint8)
    lungs[:2, 3:9, 4:8] = 1
    headers = deidentified(repaired(scan.headers, "seed"), "CL-ABCDEFGHIJ", Pseudonyms(b"key"))
    case = random_case(volume=scan.volume, masks={LUNGS: lungs}, headers=headers)

    assert dicom_errors(program, case, tmp_path) == set()


@pytest.mark.parametrize("stated", [None, {"ScanningSequence": ["SE", "IR"]}, {"ScanningSequence": ["GR", "SE", "XX"]}])
def test_dciodvfy_finds_no_error_in_sagittal_mr_of_several_sequences(program, stated, tmp_path):
    headers = [item(**stated, SeriesInstanceUID="1.2.3", EchoTime=90, KVP=120)] * 5 if stated else ()
    case = random_case(SAGITTAL, volume=mr_volume(SAGITTAL), headers=headers, windows=[(5, 800), (0, 0.002), (0, 6e4)])

    assert dicom_errors(program, case, tmp_path) == set()
    images = [dcmread(path) for path in sorted(tmp_path.glob("images/*/0001.dcm"))]
    assert [(x.SeriesDescription, x.WindowWidth) for x in images] == [
        ("T1", 795),
        ("ADC", 0.002),
        ("post contrast", 6e4),
    ]
    assert [len({x.get(keyword) for x in images}) for keyword in SERIES_UIDS] == [1, 3, 1]


@pytest.mark.parametrize("name", ["nifti", "nrrd", "seg"])
def test_simpleitk_reads_the_values_of_every_sequence(name, tmp_path):
    volume = mr_volume(SAGITTAL)
    write_scans(name, [random_case(SAGITTAL, volume=volume)], tmp_path)

    for path, sequence in zip(sorted(tmp_path.glob("images/*")), volume.sequences, strict=True):
        source = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path
        assert_same_values(itk_voxels_on(source, SAGITTAL), sequence.voxels, in_16_bits=FORMATS[name].is_16_bit)


def test_fractions_keep_the_scanners_own_slope_and_so_their_values(tmp_path):
    stored = mr_volume(AXIAL, ["T2"])
    volume = replace(stored, voxels=(stored.voxels * 1.37582).astype(np.float32))
    headers = [item(SeriesInstanceUID="1.2.3", RescaleSlope="1.37582")] * 5
    write_scans("rtstruct", [random_case(AXIAL, volume=volume, headers=headers)], tmp_path)

    image = dcmread(tmp_path / "images/chest/0001.dcm")
    assert (image.RescaleSlope, image.pixel_array.tolist()) == (1.37582, stored.voxels[0].tolist())


def test_only_a_chest_ct_opens_in_the_lung_window(tmp_path):
    liver = Layer("organs", (Label(1, "Liver", "#ffffff"),))
    cases = [random_case(name=name, windows=[(-200, 300)]) for name in ("chest", "liver")]
    write_scans("rtstruct", [cases[0], replace(cases[1], masks={liver: cases[1].masks[LUNGS] % 2})], tmp_path)

    assert [dcmread(path).WindowCenter for path in sorted(tmp_path.glob("images/*/0001.dcm"))] == [-600, 50]


def test_nnunet_accepts_the_data_sets_and_is_given_the_splits(tmp_path):
    pytest.importorskip("nnunetv2")
    nodules = Layer("nodules", (Label(9, "ignore", "#ffffff"), Label(4, "Solid", "#000000")))
    cases = [
        partly_confirmed(random_case(name="a")),
        random_case(tilted(AXIAL, 1.3), name="b", split="validation"),
        random_case(name="c", split="test"),
    ]
    drawn = np.uint8([0, 4, 9])[cases[0].masks[LUNGS]]
    cases[0].masks[nodules] = drawn
    write_scans("nnunet", cases, tmp_path)
    write_scans("nnunet", [random_case(SAGITTAL, volume=mr_volume(SAGITTAL, ["T1", "ct", "ADC"]))], tmp_path / "mr")

    # nnU-Net starts a process, which imports torch, for each check; threads do the same work sooner.
    check = """
import multiprocessing, multiprocessing.dummy, sys
from nnunetv2.experiment_planning.verify_dataset_integrity import verify_dataset_integrity
real = multiprocessing.get_context
multiprocessing.get_context = lambda method=None: multiprocessing.dummy if method else real()
for folder in sys.argv[1:]:
    verify_dataset_integrity(folder, 1)
"""
    folders = [tmp_path / name for name in ("Dataset001_lungs", "Dataset002_lesions", "Dataset003_nodules")]
    run(sys.executable, "-c", check, *folders, mr := tmp_path / "mr/Dataset002_lesions")
    assert json.loads((mr / "dataset.json").read_text())["channel_names"] == {"0": "T1", "1": "zscore", "2": "ADC"}
    assert json.loads((folders[1] / "splits_final.json").read_text()) == [{"train": ["a"], "val": ["b"]}]
    assert [path.name for path in folders[1].glob("imagesTs/*")] == ["c_0000.nii.gz"]
    assert json.loads((folders[1] / "dataset.json").read_text())["labels"]["ignore"] == 4
    assert (nibabel.load(folders[1] / "labelsTr/a.nii.gz").dataobj[..., -1] == 4).all()
    assert np.array_equal(nibabel.load(folders[2] / "labelsTr/a.nii.gz").dataobj, cases[0].masks[LUNGS].T)


def test_without_validation_patients_nnunet_gets_folds_that_keep_each_patient_together(tmp_path):
    write_scans("nnunet", [random_case(name=name, patient=name[0]) for name in ("a1", "b1", "a2")], tmp_path)

    folds = json.loads((tmp_path / "Dataset001_lungs/splits_final.json").read_text())
    assert folds == [{"train": ["b1"], "val": ["a1", "a2"]}, {"train": ["a1", "a2"], "val": ["b1"]}]
