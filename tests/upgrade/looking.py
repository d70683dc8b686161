"""What today's code makes of an installation. `Installation.call` runs these within it."""

import hashlib
import json

from django.apps import apps
from django.db import transaction
from django.test import Client

from annotator.accounts.models import User
from annotator.annotation.choosing_truth import settle_scans
from annotator.annotation.models import Hold, Reading
from annotator.annotation.truth import truth_mask, truths
from annotator.iterations.in_use import in_use
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from annotator.projects.models import Project
from benchmarks.interfaces.routes import PARAMETER, endpoints, path_of
from tests.factories import add_scan


def administrator():
    client = Client(HTTP_HOST="localhost", raise_request_exception=False)
    client.force_login(User.objects.get(username="ada"))
    return client


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def describe_history(client, reading):
    """In the words of write_release_data.describe_reading."""

    def marks_at(number):
        slices = client.get(f"/api/readings/{reading.pk}/marks/", {"revision": number}).json()["slices"]
        return digest(repr(sorted((s["layer"], s["index"], s["marks"], s["edited"]) for s in slices)).encode())

    return {
        "reader": str(reading.reader or reading.source),
        "status": reading.status,
        "work_seconds": reading.work_seconds,
        "proposal": marks_at(0),
        "revisions": [
            [each.number, each.applied, str(each.author), each.note, str(each.created_at), marks_at(each.number)]
            for each in reading.revisions.order_by("number")
        ],
        "decisions": list(reading.decisions.values_list("verdict", "revision", "reviewer__username", "note")),
    }


def describe_scans(project):
    scans = {name: {"status": status, "truth": {}} for name, status in project.scans.values_list("name", "status")}
    for layer in project.layers:
        for truth in truths(project, layer):
            scans[truth.scan.name]["truth"][layer.name] = [truth.reading_id, digest(truth_mask(truth, layer).tobytes())]
    return scans


def describe_project(project):
    described = {
        "layers": [layer.to_json() for layer in project.layers],
        "in_use": {
            name: each.version.iteration.number if each.version else each.method
            for name, each in in_use(project).items()
        },
        "scans": describe_scans(project),
    }
    settle_scans(project, project.scans.all())
    return described | {"scans_chosen_anew": describe_scans(project)}


@transaction.atomic
def describe():
    """It changes no row."""
    rows = {model._meta.model_name: model._default_manager.count() for model in apps.get_models()}
    rows["event"] -= apps.get_model("audit.Event").objects.filter(text__startswith="Restored a backup").count()
    client = administrator()
    described = {
        "rows": rows,
        "readings": {reading.pk: describe_history(client, reading) for reading in Reading.objects.all()},
        "projects": {project.name: describe_project(project) for project in Project.objects.all()},
    }
    scan = add_scan(Project.objects.get(name="Nodules"))
    described["next_numbers"] = [scan.pk, scan.patient_id]
    transaction.set_rollback(True)
    return described


def get(path):
    response = administrator().get(path)
    assert response.status_code == 200
    return json.loads(response.content)


def holds(project):
    return sorted(
        Hold.objects.filter(scan__project__name=project).values_list("scan__name", "reader__username", "state")
    )


def failing_pages():
    """Of every address that shows a project, a scan or a reading, or a stored model, report, export or finding."""
    client, paths = administrator(), set()
    firsts = dict.fromkeys(("version_id", "report_id", "export_id", "import_id", "finding_id"), 1)
    subjects = [
        *({"project_id": pk} | firsts for pk in Project.objects.values_list("pk", flat=True)),
        *({"job_id": pk} for pk in Job.objects.values_list("pk", flat=True)),
        *(
            {"reading_id": pk, "scan_id": scan, "layer": "lesions", "index": 2}
            for pk, scan in Reading.objects.values_list("pk", "scan")
        ),
    ]
    for method, route in endpoints():
        if method == "GET":
            paths |= {path_of(route, ids) for ids in subjects if set(PARAMETER.findall(route)) <= ids.keys()}
    assert len(paths) > 500
    return [path for path in sorted(paths) if client.get(path).status_code == 500]


def run_queued_jobs():
    """And those that they start. Returns the kind, state and message of each."""
    ended = []
    while job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
        run_job(job.pk)
        job.refresh_from_db()
        ended.append([job.kind, job.state, job.message])
    return ended
