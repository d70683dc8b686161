import csv
import uuid
from base64 import b64encode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from annotator.audit.models import Action, Event
from annotator.audit.recording import audit
from annotator.jobs.kinds import EXPORT
from annotator.jobs.queueing import record_job
from annotator.jobs.running import run_job
from annotator.operations.audit_log.middleware import unaudited
from annotator.projects.models import Role
from imaging.errors import InputError
from imaging.masks import pack_slice
from tests.factories import client_of, make_project, make_user
from tests.teamwork import add_tiny_scans, band


def log(*fields):
    events = Event.objects.exclude(action=Action.LOGIN).order_by("pk")
    return list(events.values_list(*fields or ("user__username", "action", "text")))


def test_the_log_says_who_viewed_changed_and_exported_what(api, project):
    (scan,) = add_tiny_scans(project, 1)
    ann = client_of(make_user("ann", project, Role.READER))
    reading = ann.post(f"/api/scans/{scan.pk}/readings/").json()["id"]
    edit = {"layer": "lesions", "index": 0, "marks": b64encode(pack_slice(band(0, 4)[0])).decode()}
    writes = []
    for head in range(3):
        ann.get(f"/api/scans/{scan.pk}/voxels/?start=0")
        ann.get(f"/api/readings/{reading}/marks/")
        save = {"based_on": head, "request_id": uuid.uuid4(), "slices": [edit]}
        with CaptureQueriesContext(connection) as queries:
            assert ann.post(f"/api/readings/{reading}/revisions/", save).status_code == 201
        writes.append(sum("audit_event" in query["sql"] for query in queries))
    assert ann.patch(f"/api/projects/{project.pk}/", {"needs_review": True}).status_code == 403
    api.get(f"/api/readings/{reading}/marks/")
    url = f"/api/projects/{project.pk}/audit/"

    sheet = b"".join(api.get(f"{url}csv/?action=changed").streaming_content).decode("utf-8-sig")

    (row,) = csv.DictReader(sheet.splitlines())
    assert [row[key] for key in ("user", "source", "project_name", "scan_name")] == [
        "ann",
        "browser",
        "Study",
        "case-0",
    ]
    assert writes == [1, 0, 0]
    assert [(event["user"], event["text"], event["scan_name"]) for event in api.get(url).json()["results"]] == [
        ("lead", "Downloaded the audit log", None),
        ("lead", f"Viewed reading {reading} (by ann)", "case-0"),
        ("ann", f"Saved reading {reading}, from revision 1 on", "case-0"),
        ("ann", "Viewed the scan", "case-0"),
    ]
    assert api.get(f"{url}?search=ann+saved").json()["count"] == 1


def test_images_fetched_ahead_or_by_a_script_are_recorded_but_not_as_a_view(api, project):
    (scan,) = add_tiny_scans(project, 1)
    script = APIClient(headers={"Authorization": f"Bearer {api.post('/api/tokens/', {}).json()['token']}"})

    for client in (api, api, script):
        client.get(f"/api/scans/{scan.pk}/")
        client.get(f"/api/scans/{scan.pk}/voxels/?start=0")
    api.get(f"/scans/{scan.pk}/")

    assert log("source", "action", "scan")[1:] == [
        ("browser", "fetched", scan.pk),
        ("token", "fetched", scan.pk),
        ("browser", "viewed", scan.pk),
    ]


def test_a_job_acts_for_whoever_asked_and_its_failure_is_recorded_without_the_cause(project, lead):
    def handler(job, _):
        audit(Action.CHANGED, "Got halfway", project=job.project)
        raise InputError("The scan Smith_John is damaged.")

    job = record_job(EXPORT, project, by=lead)
    run_job(job.pk, handler=handler)

    assert log("user__username", "source", "text") == [
        ("lead", "job", "Got halfway"),
        ("lead", "job", f"Job {job.pk} (Export) failed"),
    ]


def test_a_change_says_from_what_to_what_and_one_that_changes_nothing_is_not_recorded(api, project):
    (scan,) = add_tiny_scans(project, 1)

    for lobes in ([1, None, 0, 0, 0], [1, None, 0, 0, 0], [3, None, 0, 0, 0]):
        api.put(f"/api/scans/{scan.pk}/severity/", {"lobes": lobes})

    _, (*_, text) = log()
    assert text == "Changed their severity score: Right upper from 1 to 3"


@pytest.mark.parametrize(
    ("method", "path", "silenced", "action"),
    [
        ("put", "/api/scans/{scan}/severity/", "diagnosis.labelling.score_severity", "changed"),
        ("get", "/api/projects/{project}/diagnosis/table/", "diagnosis.api.audit", "exported"),
    ],
)
def test_a_route_that_wrote_no_event_leaves_a_trace(api, project, monkeypatch, method, path, silenced, action):
    (scan,) = add_tiny_scans(project, 1)
    path, complaints = path.format(scan=scan.pk, project=project.pk), []
    monkeypatch.setattr(f"annotator.{silenced}", lambda *_, **__: None)
    monkeypatch.setattr(unaudited, "error", lambda *said: complaints.append(said))

    getattr(api, method)(path, {"lobes": [0] * 5})

    assert log("action", "text", "project") == [(action, f"{method.upper()} {path}", project.pk)]
    assert complaints


def test_a_lead_sees_only_their_own_projects_events(api, project):
    other = make_user("other")
    elsewhere = make_project("Elsewhere", lead=other)
    client_of(other).patch(f"/api/projects/{elsewhere.pk}/", {"needs_review": True})

    assert Event.objects.filter(project=elsewhere).count() == 1
    assert api.get(f"/api/projects/{project.pk}/audit/").json()["count"] == 0
    found = client_of(make_user("root", is_superuser=True)).get("/api/audit/?search=elsewhere").json()["results"]
    assert [event["project_name"] for event in found] == ["Elsewhere"]
