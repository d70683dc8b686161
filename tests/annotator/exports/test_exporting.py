import hashlib
import io
import json
import zipfile

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotator.administration.deleting import delete_patients
from annotator.administration.label_changes import add_label, change_label, merge_label, set_label_retired
from annotator.administration.layer_changes import change_layer, set_layer_retired
from annotator.annotation.finishing import finish_reading, set_exclusion, store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.cli import main
from annotator.exports.manifest import plan_export
from annotator.exports.writing import export_to_folder
from annotator.jobs.kinds import Queue
from annotator.projects.models import Role
from annotator.scans.models import Split
from annotator.scans.patients import set_split
from imaging.masks import CONFIRMED, IGNORE, UNSURE, confirm, pack_slice
from imaging.readers.single import read_mask, read_scan
from imaging.writers.formats import FORMATS
from tests.cases import LESIONS, oblique_grid, random_case, tilted
from tests.factories import add_scan, client_of, make_user, phantom_case, run_jobs


@pytest.fixture
def export(project, tmp_path):
    def run(*options, out="out"):
        arguments = ["export", "--project", project.name, "--out", tmp_path / out, *options]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


def finished(project, name="scan", seed=0, **details):
    volume, masks = phantom_case(seed)
    scan = add_scan(project, volume, name=name, **details)
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
    return scan


def save(reading, marks_by_index, layers=("lungs", "lesions")):
    edits = [SliceEdit(layer, index, pack_slice(marks)) for layer in layers for index, marks in marks_by_index.items()]
    save_revision(reading, edits, based_on=reading.head, seen=marks_by_index, author=reading.reader)


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj).T


def manifest_in(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_an_imported_mask_comes_back_voxel_for_voxel_with_its_affine(project, export, tmp_path):
    affine = np.array([[0, 0, -0.7, 90.5], [-0.8, 0, 0, 120.25], [0, -2.5, 0, -33.1], [0, 0, 0, 1]], np.float32)
    case = random_case()
    nibabel.Nifti1Image(case.volume.voxels, affine).to_filename(tmp_path / "ct.nii")
    nibabel.Nifti1Image(case.masks[LESIONS], affine).to_filename(tmp_path / "mask.nii")
    scan = add_scan(project, read_scan(tmp_path / "ct.nii"))
    store_confirmed(scan, {"lesions": read_mask(tmp_path / "mask.nii", scan.grid)}, source=Reading.Source.IMPORTED)

    export("--format", "nifti")

    written = nibabel.load(tmp_path / "out/lesions/scan.nii.gz")
    assert np.array_equal(written.dataobj, case.masks[LESIONS])
    assert np.array_equal(written.affine, affine)
    assert not (tmp_path / "out/lungs").exists()


def test_what_is_unconfirmed_or_unsure_is_ignore_and_only_exported_on_request(project, lead, export, tmp_path):
    finished(project, "done")
    set_exclusion(finished(project, "excluded", seed=1), "Motion")
    scan = add_scan(project, name="begun")
    store_proposal(scan, project.layer("lesions"), np.ones(scan.grid.shape, np.uint8), source=Proposal.Source.CLASSICAL)
    marks = np.full((64, 64), CONFIRMED, np.uint8)
    marks[0, :3] = [2 | CONFIRMED, UNSURE | CONFIRMED, 2]
    save(open_reading(scan, lead), {3: marks}, layers=["lesions"])

    by_default = export("--format", "nifti")
    export("--format", "nifti", "--partly-confirmed", out="all")

    assert by_default.stdout == "Exported 1 scan as NIfTI. Left out because only partly confirmed: 1.\n"
    assert [path.name for path in tmp_path.glob("all/lungs/*")] == ["done.nii.gz"]
    expected = np.full(scan.grid.shape, IGNORE)
    expected[3] = 0
    expected[3, 0, :3] = [2, IGNORE, IGNORE]
    assert np.array_equal(voxels(tmp_path / "all/lesions/begun.nii.gz"), expected)


def test_a_validation_scan_finished_on_a_sample_of_slices_is_only_partly_confirmed(project, lead, export):
    scan = add_scan(project, phantom_case(shape=(16, 64, 64))[0], split=Split.VALIDATION)
    reading = open_reading(scan, lead)
    save(reading, dict.fromkeys(scan.asked_slices, confirm(np.zeros((64, 64), np.uint8))))
    finish_reading(reading)

    refused = export("--format", "nifti")

    assert refused.exit_code == 1
    assert "Include the 1 partly confirmed" in refused.stderr


def test_the_manifest_has_checksums_readers_revisions_time_findings_and_model(project, lead, export, tmp_path):
    scan = add_scan(project, site="North")
    iteration = project.iterations.create(number=3, scans=1, slices=1)
    model = project.model_versions.create(
        iteration=iteration, layer_id=project.layer("lesions").id, record={}, accepted=True, active=True
    )
    store_proposal(
        scan, project.layer("lesions"), np.ones(scan.grid.shape, np.uint8), source=Proposal.Source.MODEL, model=model
    )
    reading = open_reading(scan, lead)
    for indices in (range(4), range(4, 8)):
        save(reading, dict.fromkeys(indices, confirm(np.ones((64, 64), np.uint8))))
        reading.work.create(reader=lead, iteration=3, started_at=timezone.now(), ended_at=timezone.now(), seconds=20.5)
    reading.findings.create(
        layer_id=model.layer_id, slice_index=0, row=0, column=0, features={}, answered={"margin": "sharp"}
    )
    finish_reading(reading)

    export("--format", "nrrd")

    manifest = manifest_in(tmp_path / "out")
    (entry,) = manifest["scans"]
    assert (entry["readers"], entry["revision"], entry["contouring_seconds"]) == (["lead"], 2, 41)
    assert entry["layers"]["lesions"]["proposal"] == {"source": "model", "model_version": model.pk, "iteration": 3}
    assert [finding["answered"] for finding in entry["findings"]] == [{"margin": "sharp"}]
    assert manifest["layers"][1]["labels"][0]["name"] == "Ground glass"
    assert manifest["files"] == {
        name: hashlib.sha256((tmp_path / "out" / name).read_bytes()).hexdigest()
        for name in ("cases.csv", "images/scan.nrrd", "segmentations/scan.seg.nrrd")
    }


def test_the_manifest_says_which_scans_were_resampled(project):
    scan = add_scan(project, random_case(tilted(oblique_grid(), 1.5)).volume)
    store_confirmed(scan, {"lesions": np.ones(scan.grid.shape, np.uint8)}, source=Reading.Source.IMPORTED)

    resampled = {name for name in FORMATS if plan_export(project, name)["scans"][0]["resampled"]}

    assert resampled == {"nifti", "nrrd", "nnunet"}


def test_an_xray_is_never_written_as_a_ct(project, export, tmp_path):
    finished(project, "ct"), finished(project, "film", seed=1, is_xray=True)

    assert "X-rays left out of this format for CT and MR: 1." in export("--format", "seg").stdout
    assert [path.name for path in tmp_path.glob("out/images/*")] == ["ct"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_manifest_gives_the_same_bytes_after_the_project_has_moved_on(name, project, export, tmp_path):
    scan = finished(project)
    export("--format", name)
    store_confirmed(scan, {"lesions": np.ones(scan.grid.shape, np.uint8)}, source=Reading.Source.IMPORTED)
    finished(project, "later", seed=1)
    set_split(scan.patient, Split.TEST)
    lungs, lesions = project.layers
    change_label(project, lungs, 1, name="Renamed", color="#000000")
    merge_label(project, lesions, 2, into=1)
    set_label_retired(project, lungs, 2, True)
    add_label(project, lesions, name="Nodule", color="#ffffff")
    change_layer(project, lesions, name="opacities", recipe="general")
    set_layer_retired(project, lungs, True)

    again = export("--manifest", tmp_path / "out/manifest.json", out="again")

    assert "Every file has the manifest's checksum." in again.stdout
    assert manifest_in(tmp_path / "again") == manifest_in(tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:99], "it is not JSON"),
        (lambda text: text.replace('"name": "lungs"', '"name": "../lungs"'), "lacks a sound layers"),
        (lambda text: text.replace('"revision": 1', '"revision": 7'), "no revision 7 of scan"),
        (lambda text: text.replace('gz": "', 'gz": "0'), "do not have the manifest's checksums"),
    ],
)
def test_a_manifest_that_cannot_be_reproduced_is_refused_with_the_cause(change, cause, project, export, tmp_path):
    finished(project)
    export("--format", "nifti")
    (tmp_path / "changed.json").write_text(change((tmp_path / "out/manifest.json").read_text()))

    refused = export("--manifest", tmp_path / "changed.json", out="again")

    assert refused.exit_code == 1
    assert cause in refused.stderr


def test_a_folder_that_holds_files_is_left_as_it_is(project, export, tmp_path):
    finished(project)
    (tmp_path / "out/lesions").mkdir(parents=True)
    (tmp_path / "out/lesions/scan.nii.gz").write_text("mine")

    refused = export("--format", "nifti")

    assert "already holds files" in refused.stderr
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


def test_an_interrupted_export_leaves_nothing_behind(project, tmp_path):
    finished(project), finished(project, "second", seed=1)

    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_to_folder(project, plan_export(project, "nifti"), tmp_path, interrupt)
    assert list(tmp_path.iterdir()) == []


def test_the_page_takes_no_more_queries_with_more_scans(project, client, lead):
    client.force_login(lead)
    counts = []
    for seed in range(3):
        finished(project, f"scan{seed}", seed)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(f"/projects/{project.pk}/export/")
        counts.append(len(queries))

    assert "3 scans are finished" in page.text
    assert counts[1] == counts[2]


def test_exports_are_for_leads_and_go_when_one_of_their_patients_does(transactional_db, project, api):
    url = f"/api/projects/{project.pk}/exports/"
    for seed in range(2):
        scan = finished(project, f"scan{seed}", seed)
        api.post(url, {"format": "seg"})
        run_jobs(Queue.EXPORTS)
    both, first = project.exports.all()
    reviewer = client_of(make_user("reviewer", project, Role.REVIEWER))

    assert reviewer.post(url, {"format": "seg"}).status_code == 403
    assert [reviewer.get(f"{url}{first.pk}/{part}/").status_code for part in ("archive", "manifest")] == [403, 403]
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"{url}{both.pk}/archive/").getvalue()))
    assert set(archive.namelist()) == {"manifest.json", *api.get(f"{url}{both.pk}/manifest/").json()["files"]}

    delete_patients(project, project.patients.filter(scans=scan))

    assert list(project.exports.all()) == [first]
    assert [default_storage.exists(made.file) for made in (both, first)] == [False, True]


@pytest.mark.parametrize(
    ("file", "cause"), [("cases.csv", "byte order mark"), ("lesions/tilted.nii.gz", "ignore, not background")]
)
def test_a_first_release_manifest_says_which_correction_changed_a_file(project, export, tmp_path, file, cause):
    case = random_case(tilted(oblique_grid(), 1))
    scan = add_scan(project, case.volume, name="tilted", site="Zürich")
    store_confirmed(scan, {"lesions": np.zeros(scan.grid.shape, np.uint8)}, source=Reading.Source.IMPORTED)
    manifest = json.loads(export("--format=nifti", "--json").stdout)
    for layer in manifest["layers"]:
        del layer["recipe"], layer["within"]
    manifest["files"][file] = "as the first release wrote it"
    (tmp_path / "old.json").write_text(json.dumps(manifest))

    result = export("--manifest", tmp_path / "old.json", out="again")

    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stderr.count(" now ") == 1
