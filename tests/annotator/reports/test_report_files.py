"""The report as people get it: from the command, and through the page."""

import csv
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from django.core.files.storage import default_storage
from playwright.sync_api import expect

from annotator.administration.deleting import delete_patients
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.jobs.kinds import Queue
from annotator.projects.models import Role
from annotator.reports.validation.ordering import Order, record_report
from annotator.reports.validation.storing import store_report
from annotator.scans.models import Split
from imaging.grid import Grid
from imaging.masks import IGNORE
from imaging.volume import Volume
from tests.annotator.reports.work import SHAPE, block, command, confirmed_scan, write_mask
from tests.factories import add_scan, client_of, log_in, make_project, make_user, phantom_case, run_jobs

MARKUP = "=<img src=x onerror=alert(1)> $a_b_c$"


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_a_models_whole_report_in_which_names_stay_text(transactional_db, tmp_path, page):
    project = make_project(MARKUP)
    people = [("north", Split.TRAIN), (MARKUP, Split.TRAIN), ("north", Split.TEST), (MARKUP, Split.TEST)]
    for seed, (site, split) in enumerate([*people, ("west", Split.TEST)]):
        volume, masks = phantom_case(seed)
        scan = add_scan(project, volume, name=f"={seed} $a_b_c$", patient=f"{MARKUP} {seed}", site=site, split=split)
        store_confirmed(scan, {"lungs": masks["lungs"]}, source=Reading.Source.IMPORTED)
    assert command("train", "--project", MARKUP, "--seconds", 2).exit_code == 0
    (tmp_path / "tables").mkdir()
    (tmp_path / "report.html").write_text('<code data-file="tables/lesions-sites.csv">')
    for name in ("lesions-sites.csv", "mine.csv"):
        (tmp_path / "tables" / name).touch()

    done = command("report", "--project", MARKUP, "--out", tmp_path, "--iteration", 1, "--site-seconds", 1, "--json")

    found = json.loads(done.stdout)["layers"]["lungs"]
    assert (found["masks"], found["split"], found["patients"]) == ("Model of iteration 1", "test", 3)
    tables = {path.stem.removeprefix("lungs-"): table(path) for path in (tmp_path / "tables").iterdir()}
    assert set(tables) == {
        *("agreement", "sizes", "size-tests", "baseline", "sites", "site-matrix", "sample-size"),
        *("patients", "scans", "slices", "mine"),
    }
    assert float(tables["agreement"][0]["Mean"]) == found["dice"]
    assert not [cell for rows in tables.values() for row in rows for cell in row.values() if cell.startswith("=")]
    assert f"'{MARKUP} 2" in {row["Patient"] for row in tables["patients"]}
    assert [row["Seen or unseen"] for row in tables["sites"][:3]] == ["seen", "seen", "unseen"]
    by_north = {r["Tested on"]: r["Seen or unseen"] for r in tables["site-matrix"] if r["Source"] == "Trained on north"}
    assert by_north == {f"'{MARKUP}": "unseen", "north": "seen", "west": "unseen"}
    figures = {path.stem: ElementTree.parse(path) for path in (tmp_path / "figures").iterdir()}
    assert len(figures) == 7
    assert "=2 $a_b_c$" in "".join(figures["lungs-overlays"].getroot().itertext())

    alone = tmp_path / "alone" / "report.html"
    alone.parent.mkdir()
    (tmp_path / "report.html").rename(alone)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    expect(page.locator("h1")).to_have_text(f"Validation report: {MARKUP}")
    expect(page.get_by_role("columnheader", name=MARKUP)).to_have_count(2)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 7
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]


def test_a_report_copes_with_no_lesion_a_lone_slice_and_a_part_of_a_slice(transactional_db, tmp_path):
    project = make_project()
    corner = np.full(SHAPE, IGNORE, dtype=np.uint8)
    corner[3, :32, :32] = block(9)[3, :32, :32]
    volume, _ = phantom_case(9)
    lone = Volume(volume.voxels[3:4], Grid.axial((1, *SHAPE[1:]), (1, 1, 1)))
    confirmed_scan(project, "healthy", block(0))
    confirmed_scan(project, "corner", corner)
    store_confirmed(
        add_scan(project, lone, name="lone", measured=False), {"lesions": block(9)[3:4]}, source=Reading.Source.IMPORTED
    )

    done = command("report", "--project", "Study", "--out", tmp_path)

    assert "Classical method (threshold) against the confirmed masks" in done.stdout
    assert "on 3 train patients" in done.stdout
    patients = {row["Measure"]: row["Patients"] for row in table(tmp_path / "tables" / "lesions-agreement.csv")[::-1]}
    assert [patients[name] for name in ("Dice", "Sensitivity", "Volume error (ml)")] == ["3", "2", "1"]
    text = re.sub(r"base64,[^\"]+", "", (tmp_path / "report.html").read_text())
    assert "There was nothing to compare for: lungs." in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def test_the_command_says_why_there_is_nothing_to_report(transactional_db, tmp_path):
    add_scan(make_project())
    done = command("report", "--project", "Study", "--out", tmp_path)
    assert done.exit_code == 1
    assert "No scan has a confirmed mask to compare with" in done.stderr


def test_a_lead_uploads_masks_and_opens_their_report(page, live_server, project, lead, tmp_path):
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/reports/")
    expect(page.locator("#no-masks")).to_contain_text("Nothing to compare with yet")
    write_mask(tmp_path, confirmed_scan(project, "case1", block(30), split=Split.TEST), block(10))

    page.reload()
    page.get_by_label("Masks to evaluate").select_option("outside")
    page.locator("#masks").set_input_files(tmp_path / "case1.nii.gz")
    with page.expect_response(lambda response: response.status == 202):
        page.get_by_role("button", name="Make the report").click()
    expect(page.locator("#report-jobs")).to_contain_text("Report")
    run_jobs(Queue.REPORTS)

    expect(page.locator("#reports")).to_contain_text("Outside masks against the confirmed masks, Dice 0.500 on 1 test")
    assert not project.imports.exists()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert "tables/lesions-agreement.csv" in zipfile.ZipFile(download.value.path()).namelist()
    page.get_by_role("link", name="Open").click()
    expect(page.locator("h1")).to_have_css("font-size", "24px")


@pytest.fixture
def stored(project):
    patient = add_scan(project).patient
    return store_report(record_report(project, Order()), {"report.html": b"<p>"}, summary="", patient_ids=[patient.pk])


def test_only_a_lead_of_the_project_reaches_its_reports(api, project, stored):
    reviewer = client_of(make_user("reviewer", project, Role.REVIEWER))
    page, listing = f"/projects/{project.pk}/reports/{stored.pk}/", f"/api/projects/{project.pk}/reports/"
    for url in (page, listing, f"{listing}{stored.pk}/archive/"):
        assert (api.get(url).status_code, reviewer.get(url).status_code) == (200, 403)
    assert reviewer.post(listing, {}).status_code == reviewer.delete(f"{listing}{stored.pk}/").status_code == 403
    other = make_project("Other", lead=project.memberships.get(role=Role.LEAD).user)
    assert api.get(f"/projects/{other.pk}/reports/{stored.pk}/").status_code == 404


def test_a_report_goes_with_any_of_its_patients(project, stored, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        delete_patients(project, project.patients.filter(pk=stored.patients.get().pk))
    assert not project.reports.exists()
    assert not default_storage.exists(stored.file)
