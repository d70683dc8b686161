import json
from collections import Counter
from pathlib import Path

import highdicom
import numpy as np
import pytest
from playwright.sync_api import expect
from pydicom import dcmread
from pydicom.sr.codedict import codes

from annotator.administration.deleting import delete_patients
from annotator.annotation.truth import truth_mask, truths
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.layout import Layout
from imaging.writers.formats import FORMATS
from tests.annotator.imports.test_import_page import drop, work
from tests.factories import log_in
from tests.imaging.readers.test_sequences import FINE
from tests.scan_files import GRID, blocks, noise, signal, write_mr, write_nifti


def study(folder, seed, descriptions=("t1_se Quillfeather", "T2* gre", "T2 tse")):
    for number, description in enumerate(descriptions):
        uids = {"series": f"1.2.{seed}.{number}", "StudyInstanceUID": f"1.2.{seed}"}
        write_mr(folder / str(number), signal(seed + number), SeriesDescription=description, **uids)
    return folder


def on_fine():
    """`blocks(1)`, as it would be drawn on the finer grid."""
    drawn = np.zeros(FINE.shape, np.uint8)
    drawn[7:12, 4:6, 4:10] = 1
    return drawn


def acquired(scan):
    return [each.voxels.tolist() for each in scan.to_acquired.volume(scan.volume()).sequences]


def mask_of(scan):
    return Layout.between(scan.grid, GRID).array(
        truth_mask(truths(scan.project).get(scan=scan), scan.project.layers[0])
    )


def test_a_data_set_makes_a_project_and_the_frames_of_a_patient_share_a_split(command, tmp_path):
    cases = [f"patient{patient}_frame0{frame}" for patient in (1, 2) for frame in (1, 2)]
    for seed, case in enumerate(cases):
        write_nifti(tmp_path / f"imagesTr/{case}_0000.nii.gz", signal(seed))
    write_nifti(tmp_path / f"labelsTr/{cases[0]}.nii.gz", blocks(1, 2))
    stated = {"channel_names": {"0": "cine"}, "labels": {"background": 0, "wall": 1, "cavity": 2}}
    (tmp_path / "dataset.json").write_text(json.dumps(stated))
    options = ("--project", "P", "--labels", tmp_path / "dataset.json")

    command("import", tmp_path / "imagesTr", *options)
    command("import", *options, "--masks", f"structures={tmp_path / 'labelsTr'}")

    project = Project.objects.get()
    assert project.sequences == [{"name": "cine", "modality": "MR"}]
    assert [label.name for label in project.layer("structures").labels] == ["wall", "cavity"]
    assert dict(project.scans.values_list("name", "patient__name")) == {case: case[:8] for case in cases}
    assert np.array_equal(mask_of(project.scans.get(name=cases[0])), blocks(1, 2))


def cine(folder, part, seeds, channel="cineMRI"):
    for seed in seeds:
        write_nifti(folder / f"images{part}/patient{seed:02}_0000.nii.gz", signal(seed))
    (folder / "dataset.json").write_text(json.dumps({"channel_names": {"0": channel}}))
    return folder


@pytest.mark.parametrize("together", [True, False])
def test_a_data_sets_test_set_is_kept_and_takes_no_patient_from_training(command, tmp_path, together):
    cine(tmp_path, "Ts", range(20, 26))
    if not together:
        command("import", tmp_path, "--project", "P")
    command("import", cine(tmp_path, "Tr", range(10)), "--project", "P")

    splits = list(Scan.objects.order_by("name").values_list("patient__split", flat=True))
    assert splits[10:] == ["test"] * 6
    assert Counter(splits[:10]) in ({"train": 9, "validation": 1}, {"train": 8, "validation": 2})


@pytest.mark.parametrize(("channel", "fits"), [("ADC", False), ("T1", False), ("MRI", True), ("cine SAX", True)])
def test_a_channel_named_as_another_sequence_is_not_taken_for_the_projects_only_one(command, tmp_path, channel, fits):
    command("import", cine(tmp_path / "a", "Tr", [0]), "--project", "P")

    command("import", cine(tmp_path / "b", "Tr", [1], channel), "--project", "P", fails=not fits)

    assert [scan.modality for scan in Scan.objects.all()] == ["MR"] * (1 + fits)


def test_segment_names_the_sequence_that_is_missing(command, tmp_path):
    cine(tmp_path / "in", "Tr", [0])
    (tmp_path / "in/dataset.json").write_text(json.dumps({"channel_names": {"0": "T1", "1": "FLAIR"}}))

    assert "lacks FLAIR" in command("segment", tmp_path / "in", "--out", tmp_path / "out", fails=True)


def test_a_project_whose_only_scan_was_the_wrong_kind_takes_any_once_that_is_deleted(command, tmp_path):
    command("import", cine(tmp_path / "mr", "Tr", [0]), "--project", "P", "--labels", "covid")
    project = Project.objects.get()
    delete_patients(project, project.patients.all())

    command("import", write_nifti(tmp_path / "chest.nii", noise()), "--project", "P")

    assert Scan.objects.get().calibrated


def test_mr_joins_ct_only_where_the_first_release_may_have_taken_it_for_ct(command, tmp_path):
    command("import", write_nifti(tmp_path / "first.nii", signal(5)), "--project", "P")
    for options in ((), ("--dry-run",)):
        refusal = command("import", cine(tmp_path / "mr", "Tr", [0]), "--project", "P", *options, fails=True)
        assert "one CT series" in refusal
    Scan.objects.update(stored_sequences=[])

    command("import", tmp_path / "mr", "--project", "P")

    assert [scan.modality for scan in Scan.objects.all()] == ["CT", "CT"]


def test_the_lead_says_once_which_series_is_which(command, tmp_path):
    first, second = study(tmp_path / "a", 10), study(tmp_path / "b", 20)
    third = study(tmp_path / "c", 30, ("t1_se Quillfeather", "T2 tse gre"))
    assert "--sequence" in command("import", first, "--project", "P", fails=True)

    command("import", first, "--project", "P", "--sequence", "T2*=T2* gre", "--sequence", "T1=t1_se Quillfeather")
    command("import", second, "--project", "P")

    project = Project.objects.get()
    assert list(map(acquired, project.scans.order_by("pk"))) == [
        [signal(seed + 1).tolist(), signal(seed).tolist()] for seed in (10, 20)
    ]
    assert "lacks T2*" in command("import", third, "--project", "P", fails=True)
    assert "quillfeather" not in json.dumps(project.sequence_sources).lower()


def test_a_mask_drawn_on_another_sequence_lands_by_position_and_a_head_is_warned_of(command, tmp_path):
    write_nifti(tmp_path / "scans/p1_t1.nii", signal())
    write_nifti(tmp_path / "scans/p1_flair.nii", signal(1, FINE.shape), FINE)
    path = write_nifti(tmp_path / "p1_flair_seg.nii", on_fine(), FINE)

    report = command("import", tmp_path / "scans", "--project", "P")
    command("import", "--project", "P", "--masks", f"lesions={path}")

    assert "A face can be recognised" in report["notes"][0]
    assert np.array_equal(mask_of(Project.objects.get().scans.get()), blocks(1))


@pytest.mark.parametrize(
    ("scan", "mask", "given"),
    [("siteA/001.nii", "siteB/001.nii", "siteB"), ("images/oslo/001.nii", "masks/bonn/001/seg.nii", "masks")],
)
def test_another_sites_mask_of_the_same_number_is_in_doubt(command, tmp_path, scan, mask, given):
    path = write_nifti(tmp_path / scan, noise())
    write_nifti(tmp_path / mask, blocks(1))

    complaint = command("import", path, "--project", "P", "--masks", f"lesions={tmp_path / given}", fails=True)

    assert "another site's" in complaint
    assert not Project.objects.exists()


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_of_several_sequences_comes_back_as_it_left(command, tmp_path, name):
    case = tmp_path / "BraTS-GLI-00001-000/BraTS-GLI-00001-000"
    for ending, voxels in {"t1n": signal(0), "t2f": signal(1), "seg": blocks(1)}.items():
        write_nifti(Path(f"{case}-{ending}.nii.gz"), voxels)
    command("import", case.parent, "--project", "P", "--masks", f"lesions={case.parent}")
    command("export", "--project", "P", "--format", name, "--out", out := tmp_path / "out")

    command("import", out, "--project", "Q", "--masks", f"lesions={out}")

    before, after = (Scan.objects.get(project__name=project) for project in "PQ")
    assert before.patient.name == "BraTS-GLI-00001"
    assert after.project.sequences == before.project.sequences
    assert after.checksum == before.checksum
    assert np.array_equal(mask_of(after), blocks(1))


def test_a_seg_of_the_second_series_finds_the_stored_scan(command, tmp_path):
    coronal = Layout((1, 0, 2))
    write_mr(tmp_path / "in/a", signal(), series="1.2.4", SeriesDescription="t1")
    shape = coronal.grid(FINE).shape
    paths = write_mr(
        tmp_path / "in/b",
        signal(1, shape),
        coronal.grid(FINE),
        series="1.2.5",
        SeriesDescription="t2",
        SliceThickness=1.5,
    )
    lesion = highdicom.seg.SegmentDescription(1, "Lesion", codes.SCT.Tissue, codes.SCT.Lesion, "MANUAL")
    uids = ("1.2.6", 6, "1.2.6.1", 1, "maker", "model", "1", "1")
    seg = highdicom.seg.Segmentation(list(map(dcmread, paths)), coronal.array(on_fine()), "BINARY", [lesion], *uids)
    seg.save_as(tmp_path / "seg.dcm")

    command("import", tmp_path / "in", "--project", "P", "--sequence", "T1=t1", "--sequence", "T2=t2")
    command("import", "--project", "P", "--masks", f"lesions={tmp_path / 'seg.dcm'}")

    assert np.array_equal(mask_of(Scan.objects.get()), blocks(1))


def test_a_ct_that_was_stored_rounded_is_known_again(command, tmp_path):
    values = noise() + np.float64(0.25)
    values[0, 0, :2] = 500.5 + 1e-9, 501.5 - 1e-9
    command("import", write_nifti(tmp_path / "rounded.nii", np.rint(values).astype(np.int16)), "--project", "P")
    Scan.objects.update(stored_sequences=[])
    paths = [write_nifti(tmp_path / f"{shift}.nii", values + shift) for shift in (0, 1)]

    report = command("import", *paths, "--project", "P")

    assert [scan["is_new"] for scan in report["scans"]] == [False, True]
    assert np.allclose(acquired(Scan.objects.get(name="1")), values + 1, rtol=1e-7)


def test_the_page_asks_which_series_is_which(page, live_server, transactional_db, lead, project, tmp_path):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/import/")
    page.wait_for_selector("#sources")
    drop(page, study(tmp_path / "a", 10))
    work(page, "#review")
    expect(page.locator("#start-import")).to_be_disabled()

    page.get_by_label("Sequence of t1_se").fill("T1")
    page.get_by_label("Sequence of T2 tse").fill("T2")
    page.get_by_label("Draw on T2 tse").check()
    page.get_by_role("button", name="Check again").click()
    work(page, "#review")
    page.get_by_role("button", name="Import 1 scan").click()
    work(page, "#report")

    assert acquired(project.scans.get()) == [signal(12).tolist(), signal(10).tolist()]
