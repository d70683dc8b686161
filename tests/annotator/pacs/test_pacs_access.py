"""Who may set and use an address. None of these requests gets as far as contacting one."""

import pytest

from annotator.imports.sealing import unseal
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.pacs.models import Server
from annotator.projects.models import Role
from benchmarks.harness.installation import free_port
from tests.factories import client_of, make_project, make_user, run_jobs

ADDRESS = {"name": "Radiology", "url": f"http://127.0.0.1:{free_port()}/dicom-web", "projects": []}


@pytest.fixture
def server(admin_api, project):
    admin_api.post("/api/pacs/", ADDRESS | {"projects": [project.pk], "secret": "hunter2"})
    return Server.objects.get()


def test_only_an_administrator_sees_or_sets_addresses_or_sends_results(api, server, project):
    attempts = [
        api.get("/pacs/"),
        api.get("/api/pacs/"),
        api.post("/api/pacs/", ADDRESS),
        api.put(f"/api/pacs/{server.pk}/", ADDRESS),
        api.delete(f"/api/pacs/{server.pk}/"),
        api.post(f"/api/pacs/{server.pk}/check/"),
        api.post(f"/api/projects/{project.pk}/pacs/{server.pk}/send/"),
    ]

    assert {attempt.status_code for attempt in attempts} == {403}


@pytest.mark.parametrize("action", ["studies", "series", "retrieve"])
def test_only_the_leads_of_a_listed_project_use_a_pacs(api, lead, server, project, action):
    reviewer, own = client_of(make_user("reviewer", project, Role.REVIEWER)), make_project("Own", lead=lead)

    assert reviewer.post(f"/api/projects/{project.pk}/pacs/{server.pk}/{action}/").status_code == 403
    assert api.post(f"/api/projects/{own.pk}/pacs/{server.pk}/{action}/").status_code == 404


def test_a_waiting_job_stops_when_its_project_loses_the_pacs(transactional_db, api, server, project):
    series = [{"study_uid": "1", "series_uid": "2"}]
    job = api.post(f"/api/projects/{project.pk}/pacs/{server.pk}/retrieve/", {"series": series}).json()
    server.projects.clear()

    run_jobs(Queue.IMPORTS, Queue.EXPORTS)

    assert "taken this PACS away" in Job.objects.get(pk=job["id"]).message


def test_a_secret_is_never_shown_and_never_follows_the_server_to_another_host(admin_api, server):
    url = f"/api/pacs/{server.pk}/"

    assert "hunter2" not in admin_api.put(url, ADDRESS | {"url": f"{ADDRESS['url']}/v2"}).text
    assert unseal(Server.objects.get().secret) == "hunter2"
    assert not admin_api.put(url, ADDRESS | {"url": "http://localhost/dicom-web"}).json()["has_secret"]


def test_a_secret_never_follows_the_token_address_to_another_host(admin_api, server):
    url, client = f"/api/pacs/{server.pk}/", ADDRESS | {"username": "app", "token_url": "http://127.0.0.1/token"}

    assert not admin_api.put(url, client).json()["has_secret"]
    admin_api.put(url, client | {"secret": "new"})
    assert admin_api.put(url, client | {"token_url": "http://127.0.0.1/v2/token"}).json()["has_secret"]
    assert not admin_api.put(url, client | {"token_url": "http://localhost/token"}).json()["has_secret"]
    assert admin_api.put(url, client | {"username": ""}).status_code == 400


@pytest.mark.parametrize(
    "url", ["file:///tmp/pacs", "localhost/web", "http://me:pw@localhost", "http://localhost/?a=1"]
)
def test_an_address_is_plain_http_or_https(admin_api, url):
    assert "url" in admin_api.post("/api/pacs/", ADDRESS | {"url": url}).json()
    assert not Server.objects.exists()


def test_a_uid_cannot_lead_to_another_path(api, server, project):
    refusal = api.post(f"/api/projects/{project.pk}/pacs/{server.pk}/series/", {"study_uid": "../patients"})

    assert "study_uid" in refusal.json()
