"""What a full disk and SIGKILL leave."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from annotator.durability import draft_folder
from annotator.exports.manifest import plan_export
from annotator.exports.writing import export_to_folder
from annotator.operations.backup import write_backup
from benchmarks.harness.installation import Installation
from imaging.errors import InputError
from imaging.grid import Grid
from imaging.writers.nifti import write_nifti
from tests.teamwork import add_tiny_scans, band, read

KILLED = """
import os, pathlib, sys
from annotator.durability import draft_folder
with draft_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "patient.nii").write_text("voxels")
    os.kill(os.getpid(), 9)
"""


def quietly(*_):
    pass


def leave_drafts(folder):
    """One of a killed process, and one of version 0.1."""
    (folder / ".unfinished-backup-old").mkdir(parents=True)
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode == -signal.SIGKILL
    (folder / ".unfinished-backup-old/backup.zip").write_text("voxels")
    assert len(list(folder.iterdir())) == 2


def test_a_later_export_or_backup_removes_what_a_killed_one_left(transactional_db, project, lead, tmp_path):
    read(add_tiny_scans(project, 1)[0], lead, band(0, 4))
    leave_drafts(tmp_path / "export")
    leave_drafts(tmp_path / "backups")

    export_to_folder(project, plan_export(project, "nifti"), tmp_path / "export", quietly)
    write_backup(tmp_path / "backups/new.zip", quietly)

    assert not list(tmp_path.rglob(".unfinished-*"))


def test_a_draft_that_is_being_written_is_left_alone(transactional_db, project, lead, tmp_path):
    read(add_tiny_scans(project, 1)[0], lead, band(0, 4))
    with draft_folder(tmp_path) as draft:
        with pytest.raises(InputError, match="already holds files"):
            export_to_folder(project, plan_export(project, "nifti"), tmp_path, quietly)
        write_backup(tmp_path / "backup.zip", quietly)

        assert draft.is_dir()


@pytest.fixture
def small_disk(tmp_path, program):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run([program("mount"), "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]).returncode:
        pytest.skip("A small disk cannot be mounted without root.")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_full_data_disk_is_named_and_what_it_holds_can_be_taken_off(small_disk, tmp_path):
    for number, shape in enumerate([(2, 16, 16), (20, 512, 512)]):
        voxels = np.random.default_rng(number).integers(-1000, 1000, shape, dtype=np.int16)
        for part, values in {"images": voxels, "masks": (voxels > 990).astype(np.uint8)}.items():
            write_nifti(tmp_path / part / f"case_{number}.nii", values, Grid.axial(shape, (2, 1, 1)))
    site = Installation(small_disk / "home")

    stopped = site.run(
        "import", tmp_path / "images", "--project=P", f"--masks=lesions={tmp_path / 'masks'}", check=False
    )
    unpacking = site.run(
        "import", shutil.make_archive(tmp_path / "all", "zip", tmp_path / "images"), "--project=P", check=False
    )
    with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert os.statvfs(small_disk).f_bavail == 0
    backup = site.run("backup", tmp_path / "backup.zip")
    export = site.run("export", "--project=P", "--format=nifti", "--out", tmp_path / "out", "--json")

    assert (stopped.returncode, "case_0: imported" in stopped.stdout) == (1, True)
    assert f"1 scan left to import. A disk is full: the one that holds {site.home}" in stopped.stderr
    assert f"A disk is full: the one that holds {site.home}." in unpacking.stderr
    assert zipfile.ZipFile(tmp_path / "backup.zip").testzip() is None
    assert [scan["name"] for scan in json.loads(export.stdout)["scans"]] == ["case_0"]
    assert "not in the audit log" in backup.stderr
