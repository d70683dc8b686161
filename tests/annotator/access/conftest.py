import threading
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from knox.models import AuthToken

from active_learning.concepts.lexicon import LESION_MEASURES
from annotator.files import store_file
from annotator.guidance.models import Assessment, LearnedEngine
from annotator.imports.batches import open_import
from annotator.imports.uploads import begin_upload
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.queueing import record_job
from annotator.projects.models import Role
from annotator.reports.validation.storing import PAGE, store_report
from annotator.review.comments import pin_comment
from annotator.teams.invitations import invite
from models_zoo.networks.settings import settings_for
from tests.factories import make_project, make_user
from tests.teamwork import add_tiny_scans, band, read


@dataclass
class World:
    people: dict
    ids: dict
    other_project: int


def guidance_ids(reading, model):
    project = model.project
    maps = store_file(project.folder, ".npz", lambda file: np.savez(file, indices=[99]))
    assessment = Assessment.objects.create(
        scan=reading.scan, layer=model.layer, model=model, calibrated=False, by_engine=False, priority=1, file=maps
    )
    figures = {"slice_index": 0, "box": [0, 0, 8, 8], "kind": 1, "wrong": 0.5}
    region = assessment.regions.create(figures=figures, explanation={"certainty": 0.5}, offered=False)
    LearnedEngine.objects.create(
        layer=model.layer, iteration=1, networks={"errors": {"nodes": [], "bics": [], "bif": ""}}
    )
    finding = reading.findings.create(
        layer=model.layer, slice_index=0, row=0, column=3, features=[1] * len(LESION_MEASURES)
    )
    return {"region_id": region.pk, "finding_id": finding.pk, "name": "errors", "index": 0}


@pytest.fixture
def pacs():
    """The address of a server on loopback that refuses everything."""
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def world(project, lead, pacs):
    """One of everything that a path can name. The reading, the comment and the token are the `owner`'s."""
    roles = {"reader": Role.READER, "owner": Role.READER, "reviewer": Role.REVIEWER}
    people = {name: make_user(name, project, role) for name, role in roles.items()}
    people |= {"lead": lead, "outsider": make_user("outsider"), "admin": make_user("admin", is_superuser=True)}
    scan, *_ = add_tiny_scans(project, 3)
    reading = read(scan, people["owner"], band(2, 9), finish=False)
    reading.advice.create(layer_id=reading.scan.project.layer("lesions").id, content={})
    job = record_job(PROPOSE, project)
    report = store_report(job, {PAGE: b"<p>Report</p>"}, summary="", patient_ids=[])
    iteration = project.iterations.create(number=1, scans=1, slices=2)
    version = {
        "layer_id": project.layer("lesions").id,
        "file": store_file(project.folder, ".safetensors", lambda file: file.write(b"weights")),
        "record": dict.fromkeys(["seconds", "steps", "scans", "slices"], 1)
        | {"losses": [], "notes": [], "settings": asdict(settings_for(project.layer("lesions"), "fast", 0))},
        "accepted": True,
        "active": False,
    }
    model = project.model_versions.create(iteration=iteration, **version)
    batch = open_import(project, lead)
    invite(project, role=Role.READER, by=lead)
    ids = {
        "project_id": project.pk,
        "scan_id": scan.pk,
        "reading_id": reading.pk,
        "comment_id": pin_comment(reading, people["owner"], text="Here?", point=[0, 1, 2]).pk,
        "job_id": job.pk,
        "report_id": report.pk,
        "export_id": project.exports.create(manifest={}, file=report.file, size_bytes=1).pk,
        "version_id": model.pk,
        "import_id": batch.pk,
        "upload_id": begin_upload(batch, [{"path": "a.nii", "size": 3, "modified": 0}]).pk,
        "invitation_id": project.invitations.get().pk,
        "server_id": project.pacs_servers.create(name="Archive", url=pacs).pk,
        "user_id": people["reader"].pk,
        "start": AuthToken.objects.create(people["owner"])[0].token_key,
        "layer": "lesions",
        "value": 1,
        "offset": 0,
        **guidance_ids(reading, model),
    }
    return World(people, ids, make_project("Elsewhere", lead=people["outsider"]).pk)
