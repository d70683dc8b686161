"""Inputs that could put a wrong mask into the ground truth, on the command line and on the page."""

import shutil

import pytest
from playwright.sync_api import expect
from pydicom import Dataset, FileMetaDataset, uid

from annotator.annotation.truth import truth_mask, truths
from annotator.imports.batches import discard
from annotator.imports.models import Import
from annotator.projects.models import Project
from annotator.scans.models import Scan
from tests.annotator.imports.conftest import Importer
from tests.annotator.imports.test_import_page import drop, import_page, work  # noqa: F401
from tests.scan_files import GRID, blocks, noise, write_nifti, write_series


def voxels(layer="lesions"):
    """Of each scan's ground truth."""
    project = Project.objects.get()
    layer = project.layer(layer)
    return {truth.scan.name: int((truth_mask(truth, layer) > 0).sum()) for truth in truths(project, layer)}


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes scans, and masks of so many blocks of 3 voxels."""
    monkeypatch.chdir(tmp_path)

    def write(*scans, **masks):
        for name in scans:
            write_nifti(tmp_path / f"{name}.nii.gz", noise(sum(name.encode())))
        for name, values in masks.items():
            write_nifti(tmp_path / f"{name}.nii.gz", blocks(*values))

    return write


@pytest.fixture
def run(command):
    return lambda line, **options: command("import", "--project=p", "--labels=lesion", *line.split(), **options)


def test_of_a_folder_of_structures_only_the_lungs_are_lung(files, run):
    names = ["lung_upper_lobe_left", "lung_lower_lobe_right", "liver", "lung_vessels", "rib_left_3", "thymus"]
    files("ct", **{f"organs/{name}": [0] * row + [1] for row, name in enumerate(names)})

    result = run("ct.nii.gz --masks lungs=organs")

    assert voxels("lungs") == {"ct": 6}
    assert len(result["scans"][0]["mask_files"]) == 2
    assert len(result["skipped"]) == 4


@pytest.mark.parametrize("names", [["liver"], ["lung_mask"], ["thymus", "parotid"]])
def test_files_named_like_no_label_stop_the_command_until_they_are_mapped(files, run, names):
    files("ct", **{f"drawn/{name}": [0] * row + [1] for row, name in enumerate(names)})

    assert "--map" in run("ct.nii.gz --masks lesions=drawn", fails=True)
    assert not Project.objects.exists()
    run(f"ct.nii.gz --masks lesions=drawn --map {names[0]}=Lesion " + "--map parotid=none" * (len(names) > 1))
    assert voxels() == {"ct": 3}


@pytest.mark.parametrize("layout", ["{case}/{kind}_mask", "{kind}s/{case}", "masks/{case}_{kind}"])
@pytest.mark.parametrize("source", ["all", "all.zip"])
def test_lung_masks_are_not_lesions_nor_a_sign_that_there_are_none(files, run, layout, source):
    def path(case, kind):
        return "all/" + layout.format(case=case, kind=kind)

    files("all/p1/ct", "all/p2/ct", **{path("p1", "lesion"): [1], path("p1", "lung"): [1] * 5, path("p2", "lung"): [1]})
    shutil.make_archive("all", "zip", "all")

    run(f"{source} --masks lesions={source} --map 1=Lesion")

    assert (voxels(), Scan.objects.count()) == ({"p1_ct": 3}, 2)


def test_a_follow_ups_mask_is_left_out_with_an_error_unless_it_is_paired(files, run):
    files("images/a7", "images/a8", **{"masks/a7": [1], "masks/a8_month6": [1, 1]})

    assert "a8_month6.nii.gz: A mask that matches no scan" in run("images --masks lesions=masks", fails=True)
    assert voxels() == {"a7": 3}
    run("--masks lesions=masks --pair masks/a8_month6.nii.gz=a8")
    assert voxels() == {"a7": 3, "a8": 6}


def test_a_mask_that_suits_two_scans_stops_the_command(files, run):
    files("p/early", "p/late", **{"p/mask": [1]})

    assert "several scans equally well" in run("p --masks lesions=p", fails=True)
    assert not Project.objects.exists()


def test_an_earlier_import_is_replaced_by_its_own_file_and_by_another_only_when_asked(files, run):
    files("images/case_001", **{"first/case_001": [1], "other/case_002": [1] * 4, "second/case_001_final": [1, 1]})
    run("images --masks lesions=first")

    assert "belongs to any of the scans" in run("--masks lesions=other", fails=True)
    assert "confirmed by an earlier import. Give --replace" in run("--masks lesions=second", fails=True)
    tried = run("--masks lesions=second --replace --dry-run")
    assert voxels() == {"case_001": 3}

    done = run("--masks lesions=second --replace")
    assert (voxels(), done["summary"]) == ({"case_001": 6}, "Added masks to 1 scan.")
    assert tried["scans"] == done["scans"]
    assert done["scans"][0]["mask_files"][0]["replaces"] == {"lesions": "an earlier import"}

    files(**{"second/case_001_final": [1, 1, 1]})
    run("--masks lesions=second")
    assert voxels() == {"case_001": 9}


def test_a_mask_of_the_same_name_from_another_folder_replaces_only_when_asked(files, run):
    files("images/x", **{"first/x": [1], "second/x": [1, 1]})
    run("images --masks lesions=first")

    assert "Give --replace" in run("--masks lesions=second", fails=True)
    assert voxels() == {"x": 3}


def test_an_upload_of_the_same_name_is_asked_about(files, api, project, transactional_db, tmp_path):
    files("first/x", **{"first/x_ggo": [1], "second/x_ggo": [1, 1]})
    for folder in ("first", "second"):
        importer = Importer(api, project)
        importer.send(tmp_path / folder)
        state = importer.start(importer.check()["plan"])

    assert (len(state["plan"]["replacements"]), voxels()) == (1, {"x": 3})


@pytest.mark.parametrize(
    ("one", "other", "second"),
    [
        ("reader1/x", "reader2/x", [1, 1]),
        ("reader1/x", "reader2/x", [0]),
        ("x_reader1", "x_reader2", [0, 1]),
        ("smith/x", "jones/x", [0, 1]),
        ("x", "x (1)", [0, 1]),
        ("x_lesion_1", "x_lesion_2", [1, 1]),
        ("x/lesion", "x/tumor", [1, 1]),
        ("reader1/x_lesion", "reader2/x_left_lesion", [1, 1]),
        ("x/rater_1/nodule_1", "x/rater_2/nodule_1", [0, 1]),
    ],
)
def test_differing_masks_of_one_thing_stop_the_command(files, run, one, other, second):
    files("images/x", **{f"m/{one}": [1], f"m/{other}": second})
    asked = "images --masks lesions=m --map 1=Lesion"

    assert "differing masks of one scan" in run(asked, fails=True)
    assert not Project.objects.exists()
    if " " not in other:
        run(f"{asked} --pair m/{other}.nii.gz=none")
        assert voxels() == {"x": 3}


@pytest.mark.parametrize(
    ("one", "other", "second", "expected"),
    [
        ("x_lesion1", "x_lesion2", [0, 1], 6),
        ("x/nodule_1", "x/nodule_2", [0], 3),
        ("lesion_1/x", "lesion_2/x", [0, 1], 6),
        ("x/ggo", "x/consolidation", [1, 1], 6),
        ("reader1/x", "reader2/x", [1], 3),
    ],
)
def test_parts_of_a_layer_and_equal_masks_are_united(files, run, one, other, second, expected):
    files("images/x", **{f"m/{one}": [1], f"m/{other}": second})

    run("images --masks lesions=m")

    assert voxels() == {"x": expected}


def test_the_page_asks_which_readers_mask_counts(import_page, files, tmp_path):  # noqa: F811
    page = import_page
    files("s/x", **{"s/reader1/x_ggo": [1], "s/reader2/x_ggo": [1, 1]})
    drop(page, tmp_path / "s")
    work(page, "#mask-files select")
    page.click("#start-import")
    work(page, "#rivals")
    assert not Scan.objects.exists()
    expect(page.locator("#mask-files")).to_contain_text("Differs from s/reader2/x_ggo.nii.gz")

    page.get_by_label("The scan of s/reader1/x_ggo.nii.gz").select_option(label="Leave out")
    page.get_by_role("button", name="Check again").click()
    work(page, "#review")
    page.click("#start-import")
    work(page, "#report")

    assert voxels() == {"x": 6}


@pytest.mark.parametrize("word", ["v", "run"])
def test_the_mask_of_a_second_visit_or_run_is_not_the_firsts(files, run, word):
    files(f"images/case1_{word}1", **{f"masks/case1_{word}2": [1]})

    assert "another visit" in run("images --masks lesions=masks", fails=True)
    assert not Project.objects.exists()


def test_another_organs_tumour_is_no_lung_lesion(files, run):
    files("ct", **{"organs/lung_nodules": [1], "organs/liver_tumor": [0, 1]})

    run("ct.nii.gz --masks lesions=organs")

    assert voxels() == {"ct": 3}


def test_a_dry_run_names_what_the_import_then_does_and_creates_no_project(files, run, tmp_path):
    files("images/a", **{"masks/a (1)": [1]})

    tried = run("images --masks lesions=masks --dry-run")

    assert not Project.objects.exists()
    label = {"segment": "1", "layer": "lesions", "label": "Lesion"}
    file = {"path": str(tmp_path / "masks/a (1).nii.gz"), "layers": ["lesions"], "labels": [label], "replaces": {}}
    for result in (tried, run("images --masks lesions=masks")):
        assert [(scan["name"], scan["mask_files"]) for scan in result["scans"]] == [("a", [file])]


@pytest.mark.parametrize("kept_bytes", [40, -200])
def test_the_sound_mask_of_a_damaged_scan_is_not_called_damaged(files, run, tmp_path, kept_bytes):
    files("images/a", "images/b", **{"masks/a": [1], "masks/b": [1]})
    damaged = tmp_path / "images/b.nii.gz"
    damaged.write_bytes(damaged.read_bytes()[:kept_bytes])

    reasons = {each["path"]: each["reason"] for each in run("images --masks lesions=masks")["skipped"]}

    assert reasons[str(tmp_path / "masks/b.nii.gz")] == "A mask whose scan could not be read."


def write_contours(path, slices, series):
    def item(**elements):
        dataset = Dataset()
        dataset.update(elements)
        return dataset

    def square(index):
        corners = GRID.positions([[index, *at] for at in ((0.5, 0.5), (0.5, 2.5), (2.5, 2.5), (2.5, 0.5))])
        return item(ContourGeometricType="CLOSED_PLANAR", ContourData=corners.ravel().tolist())

    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=series)] if series else [])
    header = item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.9",
        Modality="RTSTRUCT",
        ReferencedFrameOfReferenceSequence=[item(FrameOfReferenceUID="1.2.3.4.0", RTReferencedStudySequence=[study])],
        StructureSetROISequence=[item(ROINumber=1, ROIName="GTV")],
        ROIContourSequence=[item(ReferencedROINumber=1, ContourSequence=list(map(square, slices)))],
    )
    header.file_meta = FileMetaDataset()
    header.save_as(path, implicit_vr=True, enforce_file_format=True)


@pytest.mark.parametrize(
    ("slices", "series", "cause"), [([1, 2], "1.2.9", "another series"), ([0, 2], "", "stripes"), ([1, 2], "", "")]
)
def test_contours_need_their_own_series_or_at_least_its_slices(files, run, tmp_path, slices, series, cause):
    write_series(tmp_path / "thin")
    write_contours(tmp_path / "mask.dcm", slices, series)

    result = run("thin --masks lesions=mask.dcm", fails=bool(cause))

    assert cause in result and not Scan.objects.exists() if cause else list(voxels().values()) == [8]


def test_the_page_asks_whose_a_mask_is_and_keeps_the_answers_when_files_are_added(import_page, files, tmp_path):  # noqa: F811
    page = import_page
    files("s/a1", "s/a2", "s/a3", "a4", **{"s/lesions/a1": [1], "s/lesions/a2_followup": [1, 1], "s/a1_liver": [0, 1]})
    drop(page, tmp_path / "s")
    work(page, "#mask-files select")
    page.get_by_label("a3", exact=True).uncheck()
    page.locator("#masks").get_by_label("What 1 becomes").select_option(label="lesions: Consolidation")
    page.click("#start-import")
    expect(page.locator("#mask-files select:invalid")).to_have_count(1)
    page.get_by_label("The scan of s/lesions/a2_followup.nii.gz").select_option(label="a2")

    drop(page, tmp_path / "a4.nii.gz")
    work(page, "[aria-label=a4]")

    expect(page.get_by_label("a3", exact=True)).not_to_be_checked()
    expect(page.locator("#mask-files tr", has_text="lesions/a1")).to_contain_text("lesions: Consolidation")
    page.locator("#masks select:invalid").select_option(label="lesions: Consolidation")
    page.evaluate("for (const _ of [1, 2]) document.getElementById('start-import').click()")
    work(page, "#report")
    assert voxels() == {"a1": 3, "a2": 6}
    expect(page.locator("#report")).to_contain_text("s/lesions/a1.nii.gz as lesions: Consolidation")
    expect(page.locator("#report")).to_contain_text("1 file left out. It was not chosen.")
    assert page.locator("#toasts .error").count() == 0

    files(**{"a1_ggo": [1, 1, 1]})
    drop(page, tmp_path / "a1_ggo.nii.gz")
    work(page, "#review")
    expect(page.locator("#mask-files")).to_contain_text("Replaces the lesions confirmed by an earlier import")


@pytest.mark.parametrize("checked", [False, True])
def test_the_page_starts_afresh_when_another_tab_has_discarded_the_import(import_page, files, tmp_path, checked):  # noqa: F811
    page = import_page
    files("a")
    drop(page, tmp_path / "a.nii.gz")
    work(page, "#review") if checked else page.wait_for_selector("#status .job")

    discard(Import.objects.get())
    if checked:
        page.click("#start-import")

    expect(page.locator("#toasts")).to_contain_text("removed, perhaps in another tab")
    expect(page.locator("#invitation")).to_have_text("Drop files or folders here")
