"""What Orthanc will not do on request, played by a scripted server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from pydicom import dcmread

from annotator.imports.sealing import seal
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.pacs import queries
from annotator.pacs.models import Server
from annotator.pacs.transfers import store
from imaging.errors import InputError
from imaging.writers.formats import write_scans
from tests.cases import random_case
from tests.factories import run_jobs

MORE = {"Warning": '299 pacs: "There are 3 additional results that can be requested"'}
SILENCE = None


class Scripted(BaseHTTPRequestHandler):
    """The server's `answer(path, query)` gives (status, headers, body), or SILENCE."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        address = urlsplit(self.path)
        self.server.requests.append((address.path, self.headers))
        answer = self.server.answer(address.path, dict(parse_qsl(address.query)))
        if answer is SILENCE:
            self.server.closing.wait()
            return
        status, headers, body = answer
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def pacs(project):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as scripted:
        scripted.requests, scripted.closing = [], threading.Event()
        scripted.row = Server.objects.create(
            name="Old", url=f"http://127.0.0.1:{scripted.server_port}", timeout_seconds=2
        )
        scripted.row.projects.add(project)
        scripted.api = f"/api/projects/{project.pk}/pacs/{scripted.row.pk}/"
        threading.Thread(target=scripted.serve_forever, args=[0.01]).start()
        yield scripted
        scripted.closing.set()
        scripted.shutdown()


def page_of(rows, headers=()):
    body = [{queries.TAGS[name]: {"Value": [value]} for name, value in row.items()} for row in rows]
    return 200, dict(headers), json.dumps(body).encode()


def studies(start, stop, headers=()):
    return page_of([{"study_uid": f"1.{number}"} for number in range(start, stop)], headers)


@pytest.mark.parametrize(
    ("answer", "count", "complete"),
    [
        (lambda offset: (204, {}, b""), 0, True),
        (lambda offset: studies(offset, min(offset + 3, 7), MORE if offset < 4 else ()), 7, True),
        (lambda offset: studies(0, 3), 3, True),
        (lambda offset: studies(0, 3, MORE), 3, False),
        (lambda offset: studies(offset, offset + 100), queries.MAX_MATCHES, False),
        (lambda offset: SILENCE if offset else studies(0, 100), 100, False),
    ],
    ids=["nothing", "small pages", "no paging", "no paging but more", "endless", "falls silent"],
)
def test_a_search_ends_and_says_whether_it_found_everything(pacs, api, answer, count, complete):
    pacs.answer = lambda path, query: answer(int(query["offset"]))

    found = api.post(f"{pacs.api}studies/", {}).json()

    assert (len(found["studies"]), found["complete"]) == (count, complete)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (SILENCE, "Old did not answer within 2 s."),
        ((503, {}, b""), "Old answered with HTTP status 503."),
        ((302, {"Location": "/elsewhere"}, b""), "Old redirects elsewhere."),
        ((200, {}, b"<html>Log in</html>"), "did not answer in DICOMweb's JSON"),
        ((200, {}, b'{"error": 1}'), "did not answer in DICOMweb's JSON"),
        ((200, {"Content-Length": 99}, b"[{"), "Old broke off its answer."),
        ((200, {}, b" " * (queries.MAX_PAGE_BYTES + 1)), "sent over 16 MB"),
    ],
    ids=range(7),
)
def test_a_failed_search_names_the_cause_and_not_the_patient(pacs, api, answer, cause, caplog):
    pacs.answer = lambda path, query: answer

    refusal = api.post(f"{pacs.api}studies/", {"patient_name": "Quillfeather"})

    assert refusal.status_code == 400
    assert cause in refusal.json()["detail"]
    assert "Quillfeather" not in refusal.text + caplog.text
    assert [path for path, _ in pacs.requests] == ["/studies"]


def test_a_secret_without_a_user_is_sent_as_a_bearer_token(pacs):
    pacs.answer, pacs.row.secret = lambda path, query: studies(0, 0), seal("token")

    queries.studies(pacs.row, {})

    assert pacs.requests[0][1]["Authorization"] == "Bearer token"


def multipart(files, status=200, missing_bytes=0):
    body = b"".join(b"\r\n--edge\r\nContent-Type: application/dicom\r\n\r\n" + file for file in files) + b"\r\n--edge--"
    headers = {"Content-Type": "multipart/related; boundary=edge", "Content-Length": len(body)}
    return status, headers, body[: len(body) - missing_bytes]


@pytest.mark.parametrize(
    ("answer", "cause", "attempts"),
    [
        (lambda files: multipart(files[:4]), "sent only 4 of a series' 5 images", 2),
        (lambda files: multipart([*files[:4], files[0]]), "sent only 4 of a series' 5 images", 2),
        (lambda files: multipart(files, status=206), "only part of a series", 2),
        (lambda files: multipart(files, missing_bytes=500), "broke off its answer", 2),
        (lambda files: multipart([*files[:4], files[4][:-100]]), "Not imported: 2 series.", 2),
        (lambda files: multipart([b"Not DICOM"]), "did not answer with sound DICOM", 2),
        (lambda files: SILENCE, "did not answer within 2 s", 1),
    ],
    ids=["short", "repeated", "206", "cut off", "damaged image", "rubbish", "silent"],
)
def test_a_series_that_arrives_in_part_is_not_imported(transactional_db, pacs, api, tmp_path, answer, cause, attempts):
    write_scans("rtstruct", [random_case(masks={})], tmp_path)
    files = [path.read_bytes() for path in sorted(tmp_path.glob("images/chest/*"))]
    listing = page_of([{"series_uid": uid, "images": 5} for uid in ("1.1", "1.2")])
    pacs.answer = lambda path, query: listing if path.endswith("/series") else answer(files)

    api.post(f"{pacs.api}retrieve/", {"series": [{"study_uid": "1", "series_uid": uid} for uid in ("1.1", "1.2")]})
    run_jobs(Queue.IMPORTS, Queue.EXPORTS)

    job = Job.objects.get(title="From PACS")
    assert (job.state, job.project.scans.count()) == ("failed", 0)
    assert cause in job.message
    assert sum("/series/" in path for path, _ in pacs.requests) == attempts


def test_a_segmentation_that_the_server_drops_with_an_ok_is_not_taken_as_sent(pacs, tmp_path):
    write_scans("seg", [random_case()], tmp_path)
    dropped = (200, {"Content-Type": "application/dicom+json"}, b"{}")
    pacs.answer = lambda path, query: dropped if path == "/studies" else page_of([])

    with pytest.raises(InputError, match="did not keep the segmentation"):
        store(pacs.row, dcmread(tmp_path / "lungs/chest.dcm"))


def test_a_server_that_refuses_fuzzy_matching_still_says_that_nothing_matches(pacs, api):
    pacs.answer = lambda path, query: (400, {}, b"") if "fuzzymatching" in query else studies(0, 0)

    assert api.post(f"{pacs.api}studies/", {"patient_name": "Roe"}).json() == {"studies": [], "complete": True}


def test_a_lateral_xray_is_not_suggested(pacs, api):
    views = [{"series_uid": f"1.{n}", "modality": "DX", "description": view} for n, view in enumerate(["PA", "LAT"])]
    pacs.answer = lambda path, query: page_of(views)

    assert [row["suggested"] for row in api.post(f"{pacs.api}series/", {"study_uid": "1"}).json()] == [True, False]
