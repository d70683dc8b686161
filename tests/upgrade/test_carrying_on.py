"""Work goes on from where the release left it."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pytest

from imaging.metrics.overlap import dice

QUEUED_KINDS = {
    *("agreement", "burden", "classifier", "comparison", "consensus", "deletion", "export", "import", "import_check"),
    *("iteration", "model_import", "proposals", "ranking", "report", "scan_table", "scoring", "study"),
}


@pytest.fixture(scope="module")
def upgraded(old_installation):
    return old_installation("sqlite")


def assert_gives_the_released_masks(installation, project, release, out):
    installation.run("segment", release / "segment/images", f"--project={project}", "--out", out)
    for layer in ("lungs", "lesions"):
        ours, theirs = (
            np.asarray(nibabel.load(Path(each, layer, "unseen.nii.gz")).dataobj) for each in (out, release / "segment")
        )
        assert theirs.any()
        # Another processor may round a few voxels the other way.
        assert all(dice(ours == value, theirs == value) > 0.97 for value in np.unique(theirs))


def test_every_page_opens(upgraded):
    assert upgraded.call("tests.upgrade.looking:failing_pages") == []


def test_scans_stay_with_those_who_had_them(upgraded):
    assert upgraded.call("tests.upgrade.looking:holds", "Team") == [
        ["kept", "bo", "assigned"],
        ["returned", "bo", "done"],
        ["returned", "cy", "returned"],
    ]
    assert ["reopened", "bo", "reading"] in upgraded.call("tests.upgrade.looking:holds", "Chest")


def test_stored_burden_does_not_call_a_renamed_label_ground_glass(upgraded, said):
    (reading,) = said["Nodules"]["scans"]["nodule"]["readings"]

    burden = upgraded.call("tests.upgrade.looking:get", f"/api/readings/{reading}/burden/")["burden"]

    assert not burden or not burden["figures"].get("ground_glass_ml")


def test_the_model_in_use_gives_the_same_mask(upgraded, release, tmp_path):
    assert_gives_the_released_masks(upgraded, "Chest", release, tmp_path)


def test_the_exported_model_gives_the_same_mask_in_a_new_project(upgraded, release, tmp_path):
    upgraded.run("import", release / "segment/images", "--project=New", "--labels=covid")
    upgraded.run("model", "choose", "--project=New", "lungs=fargs")
    upgraded.run("model", "import", release / "model.zip", "--project=New")
    upgraded.run("model", "use", "--project=New", "--layer=lesions", "--iteration=1")

    assert_gives_the_released_masks(upgraded, "New", release, tmp_path)


@pytest.mark.parametrize("name", ["chest-nifti", "chest-seg", "chest-partly", "team-nifti", "nodules-seg"])
def test_an_old_manifest_makes_the_same_files_again(upgraded, release, name, tmp_path):
    path = release / f"manifests/{name}.json"
    manifest = json.loads(path.read_text())

    made = upgraded.run("export", f"--project={manifest['project']}", "--manifest", path, "--out", tmp_path, "--json")

    assert json.loads(made.stdout)["files"] == manifest["files"]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_queued_jobs_run_to_their_end(old_installation, database):
    ended = old_installation(database).call("tests.upgrade.looking:run_queued_jobs")

    assert [job for job in ended if job[1] != "done"] == []
    assert {kind for kind, *_ in ended} >= QUEUED_KINDS
