import os
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from annotator.files import stored_names
from annotator.imports import uploads
from annotator.imports.batches import forget_abandoned_imports
from annotator.imports.models import Import
from annotator.projects.models import Role
from annotator.scans.models import Scan
from tests.factories import client_of, make_user
from tests.scan_files import blocks, noise, signal, write_mr, write_nifti, write_series
from tests.teamwork import add_tiny_scans


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 1000)


def test_an_upload_that_broke_off_carries_on_and_a_repeated_part_does_no_harm(importer, tmp_path):
    write_series(tmp_path / "ct")
    (tmp_path / "empty").touch()
    upload, content = importer.announce(tmp_path)
    for offset in (0, 1000, 1000, 3000):
        importer.put(upload, offset, content)

    assert "has not finished" in importer.api.post(f"{importer.url}check/").json()["detail"]
    assert importer.announce(tmp_path)[0] == upload | {"received_bytes": 2000}
    importer.send(tmp_path)
    importer.start(importer.check()["plan"])

    scan = Scan.objects.get()
    assert np.array_equal(scan.to_acquired.array(scan.volume().voxels), noise())
    assert not list(stored_names(Import.objects.get().folder))


def test_a_part_of_the_wrong_size_is_refused(importer, tmp_path):
    write_series(tmp_path)
    upload, content = importer.announce(tmp_path)

    assert importer.put(upload, 0, content[:999]).status_code == 400
    assert importer.put(upload | {"part_bytes": 2000}, 0, content).status_code == 400


@pytest.mark.parametrize("paths", [["../a"], ["/a"], ["a", "a"], ["a", "a/b"], ["."], ["a" * 300]])
def test_files_that_cannot_share_a_folder_are_refused(importer, paths):
    files = [{"path": path, "size": 1} for path in paths]

    assert importer.api.post(f"{importer.url}uploads/", {"files": files}).status_code == 400


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(importer):
    files = [{"path": name, "size": uploads.MAX_UPLOAD_BYTES} for name in "ab"]

    assert "200 GB at most" in importer.api.post(f"{importer.url}uploads/", {"files": files}).json()["detail"]


def test_masks_dropped_later_join_the_scans_dropped_first(importer, tmp_path):
    write_nifti(tmp_path / "first/a1.nii", noise())
    write_nifti(tmp_path / "second/lesions/a1.nii", blocks(1, 2))
    importer.send(tmp_path / "first")
    importer.check()

    importer.send(tmp_path / "second")

    assert importer.api.post(f"{importer.url}start/", {"scans": []}).status_code == 400
    assert importer.start(importer.check()["plan"])["report"]["scans"][0]["masks"] == ["lesions"]


def test_an_import_starts_once_and_only_with_labels_the_project_has(importer, tmp_path):
    write_series(tmp_path)
    importer.send(tmp_path)
    plan = importer.check()["plan"]
    unknown = {"scans": [], "masks": [{"group": "g", "segment": "1", "layer": "lungs", "value": 9}]}

    assert "no label 9" in importer.api.post(f"{importer.url}start/", unknown).json()["detail"]
    importer.start(plan)
    assert importer.api.post(f"{importer.url}start/", {"scans": []}).status_code == 400


def test_only_an_administrator_may_name_a_path_on_the_server(importer, lead, tmp_path):
    files = write_series(tmp_path)

    assert importer.api.post(f"{importer.url}check/", {"server_path": str(tmp_path)}).status_code == 403
    lead.is_superuser = True
    lead.save()
    importer.start(importer.check(server_path=str(tmp_path))["plan"])

    assert Scan.objects.count() == 1
    assert all(path.exists() for path in files)


def test_an_import_is_its_owners_alone(importer, project):
    reader, other = (client_of(make_user(f"other {role.name}", project, role)) for role in (Role.READER, Role.LEAD))
    other_lead = other.get(importer.url)

    assert (reader.post(f"/api/projects/{project.pk}/imports/").status_code, other_lead.status_code) == (403, 404)


def test_uploads_go_when_nobody_comes_back(importer, tmp_path):
    write_series(tmp_path)
    importer.send(tmp_path)
    folder = Import.objects.get().folder
    forget_abandoned_imports()
    assert list(stored_names(folder))

    Import.objects.update(touched_at=timezone.now() - timedelta(days=4))
    forget_abandoned_imports()

    assert not Import.objects.exists()
    assert not list(stored_names(folder))


def test_the_web_process_loads_no_decoder():
    script = "import sys, django; django.setup(); import annotator.imports.urls; print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}

    loaded = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)

    assert not {"pydicom", "SimpleITK", "nibabel", "imagecodecs._jpeg8", "scipy"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (lambda folder: write_mr(folder, signal()), "It has one MR series. Each scan of this project has one CT"),
        (lambda folder: write_series(folder, Modality="PT"), "its modality is PT"),
        (lambda folder: write_series(folder, Modality="US"), "its modality is US"),
        (lambda folder: write_nifti(folder / "p1_SUV.nii", signal() / 7), "Its name says SUV"),
    ],
)
def test_another_modality_is_refused_when_the_files_are_checked(importer, project, tmp_path, write, reason):
    add_tiny_scans(project, 1)
    write(tmp_path / "other")
    write_nifti(tmp_path / "petct_p1_ct.nii", noise())
    importer.send(tmp_path)

    plan = importer.check()["plan"]

    assert [scan["name"] for scan in plan["scans"]] == ["petct_p1_ct"]
    assert {reason in skipped["reason"] for skipped in plan["skipped"]} == {True}
