import pytest
from django.conf import settings
from django.db import connection
from playwright.sync_api import expect

from annotator.administration.deleting import delete_patients
from annotator.administration.erasing import erase_files
from annotator.annotation.models import Proposal, SliceVersion
from annotator.annotation.proposals import store_proposal
from annotator.audit.models import Event
from annotator.files import stored_names
from annotator.jobs.kinds import Queue
from annotator.projects.models import Role
from annotator.review.comments import pin_comment
from annotator.review.decisions import approve
from annotator.scans.models import Scan
from tests.factories import add_scan, log_in, make_user, run_jobs
from tests.teamwork import add_tiny_scans, band, read


def test_deleting_a_patient_leaves_nothing_of_them_and_names_their_models(page, live_server, api, project, lead):
    (kept,) = add_tiny_scans(project, 1)
    scans = [add_scan(project, name=f"Doe-{number}", patient="Jane Doe") for number in range(2)]
    patient = scans[0].patient
    iteration = project.iterations.create(number=1, scans=1, slices=8)
    model = project.model_versions.create(
        iteration=iteration, layer_id=project.layer("lesions").id, record={}, accepted=True, active=True
    )
    model.patients.add(patient)
    store_proposal(scans[0], project.layer("lesions"), band(0, 4), source=Proposal.Source.MODEL, model=model)
    reading = read(scans[0], lead)
    pin_comment(reading, lead, text="Doe again", point=[0, 0, 0])
    approve(reading, make_user("rita", project, Role.REVIEWER), revision=reading.head)
    api.post(f"/api/projects/{project.pk}/exports/", {"format": "nifti"})
    run_jobs(Queue.IMPORTS, Queue.EXPORTS)
    assert project.exports.exists()
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/")

    page.get_by_label("Select Doe-1").check()
    page.get_by_role("button", name="Delete patients").click()
    expect(page.locator("#delete-effects")).to_contain_text("Jane Doe: 2 scans")
    expect(page.locator("#delete-effects")).to_contain_text("lesions, iteration 1 (active)")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("#scan-rows tr")).to_have_count(1)
    run_jobs(Queue.IMPORTS)

    assert list(project.scans.all()) == [kept]
    assert not SliceVersion.objects.exists()
    assert not {scan.voxels_file for scan in scans} & set(stored_names("projects"))
    assert list(stored_names(patient.folder)) == list(project.exports.all()) == []
    assert "lesions, iteration 1" in Event.objects.get(action="deleted").text
    if connection.vendor == "sqlite":
        assert not any(b"Doe" in file.read_bytes() for file in settings.HOME.glob("test.sqlite3*"))


def test_a_proposal_that_arrives_after_its_patient_was_deleted_leaves_no_file(project):
    (scan,) = add_tiny_scans(project, 1)
    delete_patients(project, project.patients.all())
    before = set(stored_names(scan.patient.folder))

    with pytest.raises(Scan.DoesNotExist):
        store_proposal(scan, project.layer("lesions"), band(0, 4), source=Proposal.Source.CLASSICAL)

    assert set(stored_names(scan.patient.folder)) == before


def test_erasing_outwaits_a_backup(transactional_db, project):
    add_tiny_scans(project, 1)
    backup = connection.copy()
    backup.cursor().execute("BEGIN")
    backup.cursor().execute("SELECT * FROM scans_scan")
    delete_patients(project, project.patients.all())
    waits = []

    def end_the_backup(*_):
        waits.append(backup.close())

    erase_files(project.jobs.first(), end_the_backup)

    backup.close()
    assert len(waits) == (1 if connection.vendor == "sqlite" else 0)
