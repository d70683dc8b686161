"""Against a server on loopback that behaves as the conformance statement of Azure's DICOM service (v2) says."""

import json
import re
import threading
import uuid
from io import BytesIO

import pytest
from flask import Flask, request
from pydicom import Dataset, dcmread
from werkzeug.serving import make_server

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Reading
from annotator.imports.importing import import_paths
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.pacs.models import Server
from tests.factories import run_jobs
from tests.scan_files import blocks, write_series

CLIENT = {"client_id": "app", "client_secret": "s3cret~+/ value", "scope": "api://dicom/.default"}
DICOM_JSON = {"Content-Type": "application/dicom+json"}
RETURNED = ("StudyInstanceUID", "SeriesInstanceUID", "PatientID", "PatientName")


class Azure:
    """Each of `mishaps` befalls one object that is sent."""

    def __init__(self):
        self.objects, self.tokens, self.lifetime, self.mishaps = [], [], 3599, []
        self.app = Flask("azure")
        self.app.before_request(self.authorise)
        self.app.post("/token")(self.issue)
        self.app.get("/v2/studies")(self.search)
        self.app.get("/v2/studies/<study>/series")(self.search)
        self.app.post("/v2/studies")(self.store)

    def add(self, count, name="Roe^Ann"):
        for _ in range(count):
            self.objects.append(study := Dataset())
            study.update({"StudyInstanceUID": f"1.{len(self.objects)}", "PatientName": name})

    def issue(self):
        if request.form.to_dict() != CLIENT | {"grant_type": "client_credentials"}:
            return {"error": "invalid_client"}, 401
        self.tokens.append(uuid.uuid4().hex)
        return {"access_token": self.tokens[-1], "token_type": "Bearer", "expires_in": self.lifetime}

    def authorise(self):
        if request.path == "/token":
            return None
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return "", 401
        return None if request.headers["Accept"] == "application/dicom+json" else ("", 406)

    def search(self, study=None):
        limit, offset = int(request.args.get("limit", 100)), int(request.args.get("offset", 0))
        if not 1 <= limit <= 200:
            return "", 400
        wanted = study or request.args.get("StudyInstanceUID")
        found = [each for each in self.objects if wanted in (None, each.StudyInstanceUID) and self.has_name(each)]
        unique = {each.SeriesInstanceUID if study else each.StudyInstanceUID: each for each in found}
        rows = [
            Dataset({each[name].tag: each[name] for name in RETURNED if name in each}).to_json_dict()
            for each in list(unique.values())[offset : offset + limit]
        ]
        return (json.dumps(rows), DICOM_JSON) if rows else ("", 204)

    def has_name(self, study):
        name, asked = str(study.get("PatientName", "")).lower(), request.args.get("PatientName", "").lower()
        if request.args.get("fuzzymatching") != "true":
            return asked in ("", name)
        return all(any(part.startswith(word) for part in re.split("[ ^]", name)) for word in asked.split())

    def store(self):
        part = request.data.split(b"\r\n\r\n", 1)[1].rsplit(b"\r\n--", 1)[0]
        new = dcmread(BytesIO(part))
        item = {"00081155": {"vr": "UI", "Value": [new.SOPInstanceUID]}}
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == "invalid" or any(each.get("SOPInstanceUID") == new.SOPInstanceUID for each in self.objects):
            item["00081197"] = {"vr": "US", "Value": [43264 if mishap else 45070]}
            return json.dumps({"00081198": {"vr": "SQ", "Value": [item]}}), 409, DICOM_JSON
        self.objects.append(new)
        if mishap == "answer lost":
            return "", 504
        return json.dumps({"00081199": {"vr": "SQ", "Value": [item]}}), DICOM_JSON


@pytest.fixture
def azure(admin_api, project):
    azure = Azure()
    server = make_server("127.0.0.1", 0, azure.app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    base = f"http://127.0.0.1:{server.server_port}"
    azure.form = {"name": "Azure", "url": f"{base}/v2", "token_url": f"{base}/token", "projects": [project.pk]}
    azure.form |= {"username": CLIENT["client_id"], "secret": CLIENT["client_secret"], "scope": CLIENT["scope"]}
    azure.saved = admin_api.post("/api/pacs/", azure.form).json()
    azure.api = f"/api/projects/{project.pk}/pacs/{azure.saved['id']}/"
    yield azure
    server.shutdown()


def names(api, azure, **search):
    return [study["patient_name"] for study in api.post(f"{azure.api}studies/", search).json()["studies"]]


def test_a_search_pages_within_the_limit_and_finds_names_by_their_starts(azure, api):
    azure.add(230)
    azure.add(1, "Müller^Jörg")

    assert len(names(api, azure)) == 231
    assert names(api, azure, patient_name="mül, jö") == ["Müller^Jörg"]
    assert names(api, azure, patient_name="Miller") == []


def test_a_token_is_used_until_it_is_refused_or_about_to_expire(azure, api):
    azure.add(1)
    assert names(api, azure) == names(api, azure) == ["Roe^Ann"]
    assert len(azure.tokens) == 1

    azure.tokens, azure.lifetime = [], 30

    assert names(api, azure) == ["Roe^Ann"]
    assert len(azure.tokens) > 1


def test_a_client_secret_is_sealed_and_a_wrong_one_is_named_but_not_shown(azure, admin_api, caplog):
    url = f"/api/pacs/{azure.saved['id']}/"
    assert admin_api.post(f"{url}check/").status_code == 204
    assert b"s3cret" not in bytes(Server.objects.get().secret)

    admin_api.put(url, azure.form | {"secret": "s3cret, mistyped"})

    refusal = admin_api.post(f"{url}check/")
    assert refusal.json()["detail"] == "The token address of Azure refused the client ID, secret or scope."
    assert "s3cret" not in str(azure.saved) + admin_api.get(url).text + caplog.text


def test_sending_again_after_a_partial_send_adds_the_rest(transactional_db, azure, admin_api, project, tmp_path):
    write_series(tmp_path)
    azure.objects = [dcmread(next(path for path in tmp_path.iterdir()))]
    import_paths(project, [tmp_path])
    store_confirmed(project.scans.get(), {"lungs": blocks(1), "lesions": blocks(1)}, source=Reading.Source.IMPORTED)

    def send(*mishaps):
        azure.mishaps = list(mishaps)
        job = admin_api.post(f"{azure.api}send/").json()
        run_jobs(Queue.EXPORTS)
        return Job.objects.get(pk=job["id"]).message

    assert "did not keep the segmentation" in send("invalid")
    assert "Not sent: 1. Azure answered with HTTP status 504." in send("answer lost")
    assert send() == "Sent the masks of 1 scan to Azure."
    assert [each.Modality for each in azure.objects] == ["CT", "SEG", "SEG"]
