import hashlib
import threading
import uuid
import zipfile
from base64 import b64encode

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import store_proposal
from annotator.annotation.truth import truth_mask, truths
from annotator.imports.links import Origin, record_link
from annotator.imports.models import Link
from annotator.installation.identity import check_secret_key
from annotator.operations.backup import write_backup
from annotator.operations.restoring import restore_backup
from annotator.projects.models import Project
from benchmarks.harness.waiting import wait_for
from imaging.errors import InputError
from imaging.masks import confirm, pack_slice
from imaging.writers.nifti import write_nifti
from tests.factories import phantom_case
from tests.teamwork import add_tiny_scans, band, read


def quietly(*_):
    pass


def digests(folder):
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*.nii.gz")}


def save(script, reading, head):
    """Revision N confirms a slice in which the first N voxels are lesion."""
    marks = confirm((np.arange(64 * 64) <= head).astype(np.uint8).reshape(64, 64))
    edit = {"layer": "lesions", "index": 0, "marks": b64encode(pack_slice(marks)).decode()}
    body = {"based_on": head, "request_id": str(uuid.uuid4()), "seen": [0], "slices": [edit]}
    return script.call("POST", f"/api/readings/{reading}/revisions/", body)["number"]


def test_a_backup_of_a_busy_sqlite_installation_restores_to_postgresql_and_s3(machine, postgresql, s3, tmp_path):
    volume, masks = phantom_case()
    for part, voxels in {"images": volume.voxels, **masks}.items():
        write_nifti(tmp_path / part / "case.nii.gz", voxels, volume.grid)
    old = machine()
    old.run("import", tmp_path / "images", "--project=Study", *(f"--masks={name}={tmp_path / name}" for name in masks))
    script = old.start_web().sign_up()
    opened = script.call("POST", "/api/scans/1/readings/")
    reading, heads, stop = opened["id"], [opened["head"]], threading.Event()

    def keep_saving():
        while not stop.wait(0.02):
            heads.append(save(script, reading, heads[-1]))

    saver = threading.Thread(target=keep_saving)
    saver.start()
    acknowledged = wait_for(lambda: len(heads) > 1 and heads[-1])
    old.run("backup", tmp_path / "first.zip")
    stop.set()
    saver.join()
    key = old.secret_key()
    new = machine(DATABASE_URL=postgresql.new_database(), CONTOURLOOP_SECRET_KEY=key, **s3.environment("moved"))
    new.run("restore", tmp_path / "first.zip")

    restored = new.start_web().script(old.token)
    marks = restored.call("GET", f"/api/readings/{reading}/marks/")
    assert acknowledged <= marks["revision"] <= heads[-1]
    assert marks == script.call("GET", f"/api/readings/{reading}/marks/?revision={marks['revision']}")
    assert save(restored, reading, marks["revision"]) == marks["revision"] + 1
    new.run("backup", tmp_path / "second.zip")
    again = machine()
    assert "another secret key" in again.run("restore", tmp_path / "second.zip", check=False).stderr
    (again.home / "secret-key").write_text(f"{key}\n")
    again.run("restore", tmp_path / "second.zip")
    assert (again.secret_key(), (again.home / "secret-key").exists()) == (key, False)
    for name, installation in {"old": old, "again": again}.items():
        installation.run("export", "--project=Study", "--format=nifti", "--out", tmp_path / name)
    assert digests(tmp_path / "old") == digests(tmp_path / "again") != {}
    for private in (tmp_path / "first.zip", *old.home.glob("contourloop.sqlite3*")):
        assert private.stat().st_mode & 0o077 == 0


def test_a_backup_lacks_the_key_and_without_it_restores_all_but_links(transactional_db, project, settings, tmp_path):
    scan, deleted = add_tiny_scans(project, 2)
    project.patients.filter(scans=deleted).delete()
    read(scan, project.memberships.get().user, band(0, 4))
    record_link(scan, Origin(header={"PatientName": "Doe"}), [], "pseudonym")
    write_backup(tmp_path / "backup.zip", quietly)
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(settings.SECRET_KEY.encode() in archive.read(name) for name in archive.namelist())
    call_command("flush", interactive=False)
    settings.SECRET_KEY = "another key"

    assert "link table" in restore_backup(tmp_path / "backup.zip", quietly, lost_key=True)

    check_secret_key()
    lesions = project.layer("lesions")
    assert not Link.objects.exists()
    assert np.array_equal(truth_mask(truths(project, lesions).get(), lesions), band(0, 4))
    assert add_tiny_scans(project, 1)[0].pk > deleted.pk


def test_a_restore_that_fails_after_loading_the_rows_keeps_none_and_can_be_run_again(
    transactional_db, project, tmp_path
):
    write_backup(tmp_path / "backup.zip", quietly)
    call_command("flush", interactive=False)

    def fail_late(_, message):
        if message == "Upgrading the database":
            assert Project.objects.exists()
            raise OSError("No space left")

    with pytest.raises(OSError, match="No space"):
        restore_backup(tmp_path / "backup.zip", fail_late)

    assert not Project.objects.exists()
    assert "Restored 1 project" in restore_backup(tmp_path / "backup.zip", quietly)


def test_a_proposal_replaced_during_the_backup_leaves_no_row_without_its_file(transactional_db, project, tmp_path):
    (scan,) = add_tiny_scans(project, 1)

    def propose():
        return store_proposal(scan, project.layer("lesions"), band(0, 4), source=Proposal.Source.CLASSICAL)

    def propose_elsewhere():
        propose()
        connection.close()

    first, worker = propose(), threading.Thread(target=propose_elsewhere)

    def replace_once(*_):
        if worker.ident is None:
            worker.start()
            worker.join()

    write_backup(tmp_path / "backup.zip", replace_once)

    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert first.file not in archive.read("database.jsonl").decode()
        assert f"files/{Proposal.objects.get().file}" in archive.namelist()


def test_a_backup_says_so_when_the_storage_has_lost_a_file(transactional_db, project, tmp_path):
    (scan,) = add_tiny_scans(project, 1)
    default_storage.delete(scan.voxels_file)

    with pytest.raises(InputError, match="has lost 1 of its files"):
        write_backup(tmp_path / "backup.zip", quietly)


def test_neither_backup_nor_restore_overwrites_anything(transactional_db, project, tmp_path):
    backup = tmp_path / "backup.zip"
    write_backup(backup, quietly)

    with pytest.raises(InputError, match="never overwrites"):
        write_backup(backup, quietly)
    with pytest.raises(InputError, match="not empty"):
        restore_backup(backup, quietly)
    backup.write_bytes(backup.read_bytes()[:-100])
    with pytest.raises(InputError, match="not a whole ContourLoop backup"):
        restore_backup(backup, quietly)
