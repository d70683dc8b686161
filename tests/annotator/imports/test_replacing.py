"""Importing masks for a scan that a reader has confirmed."""

import json

import nibabel
import numpy as np
import pytest
from playwright.sync_api import expect

from annotator.annotation.models import Revision
from annotator.annotation.truth import truth_mask, truths
from annotator.scans.models import Scan
from tests.annotator.imports.conftest import Importer
from tests.annotator.imports.test_import_page import import_page, work  # noqa: F401
from tests.factories import make_user
from tests.scan_files import write_nifti
from tests.teamwork import add_tiny_scans, band, read

THEIRS, IMPORTED = band(0, 4), band(8, 12, label=2)


@pytest.fixture
def scan(transactional_db, project):
    """Finished in both layers by ada."""
    (scan,) = add_tiny_scans(project, 1)
    read(scan, make_user("ada"), THEIRS)
    return scan


@pytest.fixture
def given(scan, tmp_path):
    def write(mask=IMPORTED):
        return write_nifti(tmp_path / f"lesions/{scan.name}.nii.gz", mask, scan.grid)

    return write


def asked(path, *more):
    return ["import", "--project=Study", f"--masks=lesions={path}", *more]


def holders(project):
    return {truth.layer.name: truth.reading.source for truth in truths(project)}


def test_the_command_asks_first_and_the_readers_lungs_stay_in_the_export(command, project, scan, given, tmp_path):
    new = write_nifti(tmp_path / "new.nii.gz", np.full(scan.grid.shape, -500, np.int16), scan.grid)

    refusal = command(*asked(given(), new), fails=True)

    assert "case-0: lesions, confirmed by ada. Give --replace" in refusal
    assert (Scan.objects.count(), Revision.objects.count()) == (1, 1)

    result = command(*asked(given(), "--replace"))
    command("export", "--project=Study", "--format=nifti", f"--out={tmp_path / 'out'}")

    assert "replaces what ada confirmed" in result["scans"][0]["notes"][0]
    assert np.array_equal(nibabel.load(tmp_path / "out/lesions/case-0.nii.gz").dataobj, IMPORTED.T)
    assert (tmp_path / "out/lungs/case-0.nii.gz").exists()
    (entry,) = json.loads((tmp_path / "out/manifest.json").read_text())["scans"]
    assert {name: (layer["source"], layer["readers"]) for name, layer in entry["layers"].items()} == {
        "lungs": ("person", ["ada"]),
        "lesions": ("imported", []),
    }
    assert command(*asked(given()))["summary"] == "Nothing changed."
    assert Revision.objects.count() == 2


def test_a_scan_given_again_with_its_mask_is_recognised_by_its_voxels(command, scan, tmp_path):
    image = write_nifti(tmp_path / "images/other.nii.gz", np.asarray(scan.volume().voxels), scan.grid)
    mask = write_nifti(tmp_path / "drawn/other.nii.gz", IMPORTED, scan.grid)

    assert "case-0: lesions, confirmed by ada" in command(*asked(mask, image), fails=True)


def test_the_same_mask_again_leaves_a_later_correction_unless_told_to_replace_it(command, project, scan, given):
    command(*asked(given(), "--replace"))
    read(scan, make_user("ben"), band(8, 11, label=2))

    again = command(*asked(given()))

    assert (again["scans"][0]["masks"], holders(project)["lesions"]) == ([], "person")
    assert again["scans"][0]["notes"] == ["The layer lesions stays as ben confirmed it."]
    assert command(*asked(given(), "--replace"))["scans"][0]["masks"] == ["lesions"]
    assert holders(project) == {"lungs": "person", "lesions": "imported"}


def test_neither_a_readers_own_mask_nor_a_proposal_replaces_anything(command, project, given):
    command(*asked(given(THEIRS), "--map=1=1"))
    command(*asked(given(), "--as-proposals"))

    assert holders(project) == {"lungs": "person", "lesions": "person"}


def test_an_answer_does_not_cover_what_was_confirmed_after_the_question(api, project, scan, given, tmp_path):
    (later,) = add_tiny_scans(project, 1)
    given(), write_nifti(tmp_path / f"lesions/{later.name}.nii.gz", IMPORTED, later.grid)
    importer = Importer(api, project)
    importer.send(tmp_path)
    question = importer.start(importer.check()["plan"])
    assert (question["started"], question["report"], later.readings.count()) == (False, None, 0)
    read(later, make_user("ben"), THEIRS)

    importer.start(question["plan"], replace=True)

    assert [truth.reading.source for truth in truths(project, project.layer("lesions"))] == ["imported", "person"]


@pytest.mark.parametrize(("answer", "expected"), [("Replace them", IMPORTED), ("Keep theirs", THEIRS)])
def test_the_page_asks(import_page, project, scan, given, answer, expected):  # noqa: F811
    page, lesions = import_page, project.layer("lesions")
    page.set_input_files("#folder", given().parent)
    work(page, "#masks select")
    page.click("#start-import")
    work(page, "#question")
    expect(page.locator("#replacements td")).to_have_text(["case-0", "lesions", "ada"])
    assert scan.readings.count() == 1

    page.get_by_role("button", name=answer).click()
    work(page, "#report")

    assert np.array_equal(truth_mask(truths(project, lesions).get(), lesions), expected)
