"""The product as a user gets it: a built wheel, run outside the checkout, in a real browser and a real shell."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile

import nibabel
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.harness.installation import Installation
from benchmarks.places import ROOT
from imaging.layout import Layout
from imaging.metrics.overlap import dice
from imaging.writers.nifti import write_nifti
from tests.factories import PASSWORD, phantom_case

PATIENCE_MS = 90_000
# Feet first with rows reversed, as NIfTI files converted from DICOM usually are.
AS_ON_DISK = Layout(flips=(0, 1))


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "node_modules", "*.egg-info", "build"))
    install = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", *install, folder / "source"], check=True)
    return folder / "site"


@pytest.fixture
def installed(site_packages, tmp_path):
    with Installation(tmp_path / "home", [site_packages / "bin" / "contourloop"], PYTHONPATH=str(site_packages)) as it:
        yield it


def write_case(folder, name, seed, shape=(8, 96, 96)):
    volume, masks = phantom_case(seed, shape)
    for part, voxels in {"images": volume.voxels, **masks}.items():
        write_nifti(folder / part / f"{name}.nii.gz", AS_ON_DISK.array(voxels), AS_ON_DISK.grid(volume.grid))


def voxels_of(path):
    return np.asarray(nibabel.load(path).dataobj)


def test_from_first_login_through_a_correction_and_an_iteration_to_an_export(installed, page, tmp_path):
    write_case(tmp_path, "chest", seed=1)
    installed.run("segment", tmp_path / "images", "--out", tmp_path / "classical")
    installed.serve()
    page.set_default_timeout(PATIENCE_MS)

    link = installed.first_account_url()
    page.goto(link)
    page.get_by_label("Username").fill("first")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.get_by_role("button", name="New project").click()
    page.get_by_label("Name", exact=True).fill("Study")
    page.get_by_role("button", name="Create project").click()
    page.wait_for_url("**/import/")
    assert page.request.get(link).status == 404
    project = page.url.removesuffix("import/")
    page.goto(f"{project}settings/")
    page.get_by_label("seconds of training").fill("2")
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator("#toasts")).to_contain_text("saved")

    page.goto(f"{project}import/")
    page.locator("#files").set_input_files(tmp_path / "images" / "chest.nii.gz")
    page.get_by_role("button", name="Import 1 scan").click()
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("#jobs")).to_contain_text("Proposed masks for 1 scan", timeout=PATIENCE_MS)

    page.get_by_role("link", name="Worklist").click()
    page.get_by_role("button", name="Start reading").click()
    page.wait_for_selector("body[data-ready]")
    for key in ("Home", "b", "Shift+Digit5"):
        page.keyboard.press(key)
    pane = page.locator("#pane-0").bounding_box()
    side = min(pane["width"], pane["height"])
    # A dab of effusion, a label no classical proposal holds, to the right of the image's centre and below it.
    page.mouse.click(pane["x"] + pane["width"] / 2 + side / 5, pane["y"] + pane["height"] / 2 + side / 8)
    page.keyboard.press("c")
    page.keyboard.press("Shift+F")
    page.wait_for_selector("#finish-dialog[open]")
    page.keyboard.press("Enter")
    expect(page.locator("#reading-state")).to_contain_text("Finished", timeout=PATIENCE_MS)

    page.goto(f"{project}models/")
    expect(page.locator("#versions")).to_contain_text("slices of 1 scan", timeout=PATIENCE_MS)
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator("#effort-chart .point").first).to_be_visible(timeout=PATIENCE_MS)

    page.get_by_role("link", name="Export").click()
    page.locator("#start-export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "export")

    lungs, lesions = (tmp_path / "export" / layer / "chest.nii.gz" for layer in ("lungs", "lesions"))
    np.testing.assert_array_equal(voxels_of(lungs), voxels_of(tmp_path / "classical" / "lungs" / "chest.nii.gz"))
    changed = voxels_of(lesions) != voxels_of(tmp_path / "classical" / "lesions" / "chest.nii.gz")
    np.testing.assert_array_equal(changed, voxels_of(lesions) == 3)
    affine = nibabel.load(lesions).affine
    np.testing.assert_array_equal(affine, nibabel.load(tmp_path / "images" / "chest.nii.gz").affine)
    # The phantom is 360 mm across, and its top slice has its first voxel at the origin. NIfTI counts in RAS.
    right, anterior, superior = nibabel.affines.apply_affine(affine, np.argwhere(changed)).mean(axis=0)
    assert (-right, -anterior, superior) == pytest.approx((180 + 72, 180 + 45, 0), abs=8)

    installed.signal(signal.SIGINT)
    with pytest.raises(ProcessLookupError):
        os.killpg(installed.server.pid, 0)


def test_import_train_segment_and_export_on_the_command_line(installed, tmp_path):
    for seed in range(2):
        write_case(tmp_path / "given", f"case{seed}", seed)
    write_case(tmp_path / "unseen", "new", seed=9)
    given = tmp_path / "given"
    masks = [f"--masks={layer}={given / layer}" for layer in ("lungs", "lesions")]

    installed.run("import", given / "images", "--project", "Study", *masks)
    trained = json.loads(installed.run("train", "--project", "Study", "--seconds", 2, "--json").stdout)
    installed.run("model", "use", "--project", "Study", "--layer", "lesions", "--iteration", 1)
    said = installed.run("segment", tmp_path / "unseen" / "images", "--out", tmp_path / "out", "--project", "Study")
    installed.run("export", "--project", "Study", "--format", "nifti", "--out", tmp_path / "export")

    assert trained["scans"] == 2
    assert all("that it did not train on" in version["verdict"] for version in trained["versions"])
    assert "lesions by its model" in said.stdout
    assert voxels_of(tmp_path / "out" / "lesions" / "new.nii.gz").shape == (96, 96, 8)
    for path in given.glob("l*/*.nii.gz"):
        exported = tmp_path / "export" / path.relative_to(given)
        np.testing.assert_array_equal(voxels_of(exported), voxels_of(path))
        np.testing.assert_array_equal(nibabel.load(exported).affine, nibabel.load(path).affine)


def test_segment_replaces_its_own_proposals_but_never_other_masks(installed, tmp_path):
    write_case(tmp_path, "chest", seed=2)
    (tmp_path / "images" / "cut.nii.gz").write_bytes((tmp_path / "images" / "chest.nii.gz").read_bytes()[:2000])
    truth = (tmp_path / "lungs" / "chest.nii.gz").read_bytes()

    installed.run("segment", tmp_path / "images" / "chest.nii.gz", "--out", tmp_path / "out")
    again = installed.run("segment", tmp_path / "images", "--out", tmp_path / "out", check=False)
    refused = installed.run("segment", tmp_path / "images" / "chest.nii.gz", "--out", tmp_path, check=False)

    assert again.returncode == 1
    assert "cut.nii.gz was not segmented" in again.stderr
    proposed, true = (voxels_of(folder / "lungs" / "chest.nii.gz") for folder in (tmp_path / "out", tmp_path))
    assert dice(proposed, true, label=2) > 0.9
    assert "is not an earlier proposal" in refused.stderr
    assert (tmp_path / "lungs" / "chest.nii.gz").read_bytes() == truth
    assert not installed.home.exists()
