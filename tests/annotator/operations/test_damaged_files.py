import gzip
import json
import uuid
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from safetensors.numpy import save

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.truth import truths
from annotator.cli import main
from annotator.files import is_sound, local_path, store_file
from annotator.imports.importing import import_paths
from annotator.iterations.models import LearnedTruth
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.kinds import EXPORT, IMPORT_MODEL, RANK, VALIDATE
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.jobs.running import run_job
from annotator.scans.models import Scan, Split
from annotator.scans.storing import checksum_of, repair_voxels
from imaging.header_files import read_headers
from imaging.writers.nifti import write_nifti
from tests.annotator.iterations.versions import offer
from tests.cases import mr_volume, oblique_grid
from tests.damage import HARMS, as_released, lose, truncate, zero
from tests.factories import add_scan, phantom_case, run_jobs
from tests.trained import models

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def confirmed(project, name, split=Split.TRAIN):
    volume, masks = phantom_case(project.scans.count())
    scan = add_scan(project, volume, name=name, split=split)
    store_confirmed(scan, masks, source=Reading.Source.IMPORTED)
    return scan


def done(job):
    run_job(job.pk)
    job.refresh_from_db()
    assert job.state == Job.State.DONE, job.message
    return job


@pytest.mark.parametrize("released", [False, True])
def test_export_and_backup_name_each_damaged_scan_keep_the_rest_and_exit_1(project, tmp_path, released):
    sound = confirmed(project, "sound")
    for harm in HARMS:
        scan = confirmed(project, f"case_{harm.__name__}")
        harm((as_released(scan) if released else scan).voxels_file)

    export = run("export", "--project=Study", "--format=nifti", "--out", tmp_path / "out", "--json")
    backup = run("backup", tmp_path / "backup.zip")

    assert (export.exit_code, backup.exit_code) == (1, 1)
    assert [path.name for path in (tmp_path / "out/images").iterdir()] == ["sound.nii.gz"]
    assert json.loads(export.stdout)["left_out"]["damaged"] == 3
    assert "case_lose, case_truncate, case_zero" in export.stderr
    assert "Damaged: voxels of scan case_zero of project Study" in backup.stderr
    assert "Missing: voxels of scan case_lose" in backup.stderr
    assert "sound" not in backup.stderr
    assert f"files/{sound.voxels_file}" in zipfile.ZipFile(tmp_path / "backup.zip").namelist()


def test_every_job_over_many_scans_goes_on_and_names_the_damaged(project, tmp_path):
    kept, bad = confirmed(project, "kept"), [confirmed(project, "bad_1"), confirmed(project, "bad_2", Split.VALIDATION)]
    confirmed(project, "validating", Split.VALIDATION)
    new, bad_new = add_scan(project, name="new"), add_scan(project, name="bad_3")
    for scan in (*bad, bad_new):
        truncate(scan.voxels_file)
    run_jobs()
    assert (new.proposals.count(), bad_new.proposals.count()) == (2, 0)
    assert "bad_3 are damaged" in Job.objects.get(kind="proposals").message

    def unnoticed():
        Scan.objects.update(damaged=False)
        return project

    def command(*arguments):
        return run(*arguments, f"--project={unnoticed().name}").stdout

    said = [
        done(record_job(VALIDATE, unnoticed())).message,
        done(record_job(EXPORT, unnoticed(), format="nifti", partly_confirmed=False)).message,
        command("burden", "--out", tmp_path / "burden.csv"),
        command("report", "--out", tmp_path / "report"),
        done(record_iteration(unnoticed(), seconds=1)).message,
    ]
    assert set(LearnedTruth.objects.values_list("scan", flat=True)) <= {kept.pk}
    assert kept.burdens.exists()

    assert ["bad_1, bad_2, bad_3" in each for each in said] == [True] * len(said)
    assert truths(project).filter(scan__in=bad).count() == 4


def test_ranking_goes_on_without_a_damaged_scan(project):
    bad, sound = add_scan(project, name="bad_1"), add_scan(project, name="sound")
    offer(project, {"lesions": models()["lesions"]})
    lose(bad.voxels_file)

    run_jobs()

    assert "bad_1" in Job.objects.of_kind(RANK).first().message
    assert list(project.scans.exclude(priority=None)) == [sound]


def test_a_scan_whose_file_is_back_is_no_longer_left_out(project):
    scan, _ = confirmed(project, "case_1"), confirmed(project, "case_2")
    content = default_storage.open(scan.voxels_file).read()
    lose(scan.voxels_file)

    def export():
        return done(record_job(EXPORT, project, format="nifti", partly_confirmed=False)).message

    assert "Exported 1 scan " in export()
    default_storage.save(scan.voxels_file, ContentFile(content))
    assert export() == "Exported 2 scans as NIfTI."


@pytest.mark.parametrize(("harm", "released"), [(zero, True), (truncate, False), (lose, False)])
def test_importing_the_original_again_repairs_a_scan_and_keeps_its_masks(project, tmp_path, harm, released):
    scan, volume = confirmed(project, "case_1"), phantom_case(0)[0]
    write_nifti(tmp_path / "again.nii.gz", volume.voxels, volume.grid)
    before = list(truths(project))
    harm((as_released(scan) if released else scan).voxels_file)
    assert run("verify").exit_code == 1

    said = run("import", tmp_path, "--project=Study").stdout
    assert "Repaired 1 scan." in said
    assert "Nothing changed" not in said

    repaired = project.scans.get(damaged=False)
    assert np.array_equal(repaired.to_acquired.array(repaired.volume().voxels), volume.voxels)
    assert list(truths(project)) == before
    assert not default_storage.exists(scan.voxels_file)
    assert run("verify").exit_code == 0
    assert "repaired" not in run("import", tmp_path, "--project=Study").stdout


def test_every_sequence_is_backed_up_restored_verified_and_repaired(project, tmp_path):
    volume = mr_volume(oblique_grid(degrees=(0, 90, 0)))
    scan = add_scan(project, volume)
    assert run("backup", tmp_path / "backup.zip").exit_code == 0
    call_command("flush", interactive=False)
    lose(scan.voxels_file)
    assert run("restore", tmp_path / "backup.zip").exit_code == 0
    assert checksum_of(Scan.objects.get().volume()) == scan.checksum
    content = bytearray((path := local_path(scan.voxels_file)).read_bytes())
    content[-500] ^= 1  # In the last slice of the last sequence.
    path.write_bytes(content)
    assert np.array_equal(scan.volume().voxels, scan.to_acquired.inverse.array(volume.voxels))

    assert run("verify", "--compress").exit_code == 1
    assert repair_voxels(scan, volume)

    assert run("verify").exit_code == 0
    assert checksum_of(Scan.objects.get().volume()) == scan.checksum


def test_importing_again_repairs_dicom_headers_as_they_were(project, tmp_path):
    confirmed(project, "case_1")
    run("export", "--project=Study", "--format=seg", "--out", tmp_path)
    project.patients.all().delete()
    import_paths(project, [tmp_path / "images"])
    scan = project.scans.get()
    headers = read_headers(scan.headers_path())
    zero(scan.headers_file)

    import_paths(project, [tmp_path / "images"])

    assert read_headers(project.scans.get().headers_path()) == headers


def test_verify_names_any_file_of_any_row(project):
    scan = add_scan(project, name="case_1")
    proposal = store_proposal(scan, project.layer("lungs"), phantom_case()[1]["lungs"], source=Proposal.Source.IMPORTED)
    assert "2 files: none damaged" in run("verify").stdout
    zero(proposal.file)

    result = run("verify", "--json")

    fault = {"file": proposal.file, "fault": "damaged", "kind": "proposal", "project": "Study", "scan": "case_1"}
    assert (result.exit_code, json.loads(result.stdout)["faults"]) == (1, [fault])


def test_files_are_verified_by_the_crc_in_their_name_or_else_by_their_format():
    def sound(name):
        with default_storage.open(name) as file:
            return is_sound(name, file)

    weights = save({"weights": np.ones(99)})
    named = store_file("kept", ".safetensors", lambda file: file.write(weights))
    released = [
        default_storage.save(f"kept/{uuid.uuid4().hex}{suffix}", ContentFile(content))
        for suffix, content in ((".safetensors", weights), (".headers.gz", gzip.compress(weights)))
    ]
    assert all(map(sound, [named, *released]))
    zero(named)
    for name in released:
        truncate(name)

    assert not any(map(sound, [named, *released]))


def test_verify_compresses_the_sound_scans_of_the_release_and_not_a_damaged_one(project):
    sound, bad = (as_released(add_scan(project, name=name)) for name in ("sound", "bad"))
    voxels = np.array(sound.volume().voxels)
    zero(bad.voxels_file)

    result = json.loads(run("verify", "--compress", "--json").stdout)

    assert (result["compressed"], [fault["scan"] for fault in result["faults"]]) == (1, ["bad"])
    assert np.array_equal(project.scans.get(name="sound").volume().voxels, voxels)
    assert (default_storage.exists(sound.voxels_file), default_storage.exists(bad.voxels_file)) == (False, True)


def test_a_backup_holds_what_rows_and_jobs_name_and_no_leftover(project, tmp_path):
    scan = add_scan(project)
    default_storage.save(f"{scan.patient.folder}/{uuid.uuid4().hex}.npy", ContentFile(b"half a scan"))
    uploaded = store_file(f"{project.folder}/models", ".zip", lambda file: file.write(b"a model"))
    record_job(IMPORT_MODEL, project, file=uploaded)

    assert run("backup", tmp_path / "backup.zip").exit_code == 0

    held = {name for name in zipfile.ZipFile(tmp_path / "backup.zip").namelist() if name.startswith("files/")}
    assert held == {f"files/{scan.voxels_file}", f"files/{uploaded}"}
