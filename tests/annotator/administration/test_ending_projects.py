"""Renaming, archiving, leaving and deleting a project."""

import time

import pytest
from click import ClickException
from click.testing import CliRunner
from django.conf import settings
from django.db import connection

from annotator.administration import erasing
from annotator.administration.deleting import delete_project
from annotator.administration.erasing import erase_deleted_projects
from annotator.annotation.models import Reading
from annotator.audit.models import Event
from annotator.cli import main
from annotator.files import cache_folder, store_file, stored_names
from annotator.imports.batches import open_import
from annotator.imports.models import Link
from annotator.iterations.scheduling import record_iteration, start_due_iterations
from annotator.jobs.commands import run_here
from annotator.jobs.kinds import PROPOSE, TRAIN, Queue
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.projects.models import DeletedProject, Project, Role
from annotator.reports.models import Study
from tests.factories import add_scan, client_of, make_project, make_user, run_jobs
from tests.teamwork import add_tiny_scans


def archive(api, project, archived=True):
    return api.put(f"/api/projects/{project.pk}/archive/", {"archived": archived}).json()["summary"]


def listed(client, query=""):
    return [each["name"] for each in client.get(f"/api/projects/{query}").json()]


def test_an_archived_project_is_out_of_the_list_and_unchangeable_until_unarchived(api, project, readings, ann):
    reopen = f"/api/readings/{readings[0].pk}/reopen/"
    archive(api, project)

    assert (listed(api), listed(api, "?archived=true")) == ([], ["Study"])
    assert "is archived" in client_of(ann).post(reopen).json()["detail"]
    assert client_of(ann).get(f"/api/readings/{readings[0].pk}/marks/").status_code == 200
    archive(api, project, False)
    assert listed(api) == ["Study"]
    assert client_of(ann).post(reopen).status_code == 200


def test_archiving_stops_iterations_and_none_starts(api, project, readings):
    job = record_iteration(project)

    assert archive(api, project) == "Archived the project, and cancelled 1 job."

    assert Job.objects.get(pk=job.pk).state == Job.State.CANCELLED
    project.jobs.all().delete()
    start_due_iterations()
    assert not project.jobs.exists()
    archive(api, project, False)
    start_due_iterations()
    assert project.jobs.of_kind(TRAIN).exists()


def test_an_archived_project_is_exported_but_no_command_changes_it(command, api, project, readings, tmp_path):
    command("project", "archive")

    api.post(f"/api/projects/{project.pk}/exports/", {"format": "nifti"})
    run_jobs(Queue.EXPORTS)
    command("export", "--format", "nifti", "--out", str(tmp_path / "out"))

    assert project.exports.exists()
    assert list((tmp_path / "out").rglob("*.nii.gz"))
    assert command("model", "list")
    assert command("layer", "list")
    for words in (["train"], ["import", str(tmp_path)], ["layer", "retire", "lungs"], ["model", "choose", "fast"]):
        assert "is archived" in command(*words, fails=True)
    assert CliRunner().invoke(main, ["project", "list", "--archived"]).output == "Study: 3 scans\n"
    command("project", "unarchive")
    assert command("project", "rename", "Trial")["summary"] == "Renamed 'Study' to 'Trial'."


def test_any_member_but_the_last_lead_can_leave(command, api, project, readings, ann):
    url = f"/api/projects/{project.pk}/membership/"
    make_user("bob", project, Role.REVIEWER)

    assert client_of(ann).delete(url).status_code == 204
    command("project", "leave", "--user", "bob")

    assert "needs a lead" in api.delete(url).json()["detail"]
    assert "not a member" in command("project", "leave", "--user", "bob", fails=True)
    assert (listed(client_of(ann)), project.memberships.count(), ann.readings.count()) == ([], 1, 3)
    assert (
        Event.objects.filter(project=project, user=ann).latest("pk").text == "Removed ann, a reader, from the project"
    )


def test_deleting_a_project_leaves_only_its_audit_events(transactional_db, api, project, readings, lead):
    other, study = make_project("Other", lead=lead), make_project("Study (simulated)", simulated=True)
    Study.objects.create(project=study, source=project)
    kept, _ = (add_tiny_scans(each, 1)[0] for each in (other, study))
    scan = add_scan(project, name="Jane Doe")
    Link.objects.create(scan=scan, origin=b"", instance_uids=b"")
    upload = store_file(open_import(project, lead).folder, ".part", lambda file: file.write(b"x"))
    (cache_folder() / project.folder / "models").mkdir(parents=True)
    url = f"/api/projects/{project.pk}/"

    assert [api.delete(url + query).status_code for query in ("", "?name=study", "?name=Study")] == [400, 400, 204]
    erase_deleted_projects()

    assert list(Project.objects.all()) == [other]
    assert not (Link.objects.exists())
    assert not (Reading.objects.exists())
    assert not (Job.objects.exclude(project=other).exists())
    assert [*stored_names(project.folder), *stored_names(study.folder)] == []
    assert upload not in stored_names("uploads")
    assert kept.voxels_file in stored_names(other.folder)
    assert not (cache_folder() / project.folder).exists()
    assert [(event.user, event.text) for event in Event.objects.filter(action="deleted").order_by("pk")] == [
        (lead, "Deleted the project 'Study', with 4 scans."),
        (lead, "Deleted the project 'Study (simulated)', with 1 scan."),
    ]
    assert client_of(make_user("admin", is_superuser=True)).get("/api/audit/?action=deleted").json()["count"] == 2
    if connection.vendor == "sqlite":
        assert not any(b"Jane Doe" in file.read_bytes() for file in settings.HOME.glob("test.sqlite3*"))


def test_files_are_erased_after_a_crash_too(command, project, readings, monkeypatch):
    def fail(_):
        raise OSError("The storage is away.")

    assert "give its name exactly" in command("project", "delete", typed="Stud\n", fails=True)
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "delete_folder", fail)
        command("project", "delete", "--confirm", "Study", fails=True)
    assert not Project.objects.exists()
    assert list(stored_names(project.folder))

    erase_deleted_projects()

    assert not list(stored_names(project.folder))
    assert DeletedProject.objects.get().erased


def test_a_running_job_stops_and_what_it_still_stored_is_erased(transactional_db, project, monkeypatch):
    def work(job, progress):
        delete_project(project, typed_name="Study")
        erase_deleted_projects()
        store_file(project.folder, ".zip", lambda file: file.write(b"late"))
        for _ in range(500):
            progress(0, "")
            time.sleep(0.02)
        pytest.fail("The job was not stopped.")

    monkeypatch.setattr(PROPOSE.handler, work)
    with pytest.raises(ClickException, match="deleted meanwhile"):
        run_here(record_job(PROPOSE, project))
    assert list(stored_names(project.folder))

    erase_deleted_projects(again=True)

    assert not list(stored_names(project.folder))


def test_a_later_project_never_gets_a_deleted_ones_number(project):
    """As after a restore, when the database would hand those numbers out again."""
    DeletedProject.objects.bulk_create(DeletedProject(pk=project.pk + step) for step in (1, 2))

    later = make_project("Later")

    assert later.pk == project.pk + 3
    assert len(Project.objects.get(name="Later").layers) == 2
