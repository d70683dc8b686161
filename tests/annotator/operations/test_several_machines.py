"""A web server and two workers that share PostgreSQL, Redis and S3, and no disk."""

import json
import re
import signal
import subprocess
import sys
import uuid
from types import SimpleNamespace

import psutil
import pytest

from benchmarks.harness.waiting import wait_for
from benchmarks.places import ROOT
from imaging.writers.nifti import write_nifti
from tests.factories import phantom_case


@pytest.fixture(scope="module")
def team(machine, postgresql, broker, s3):
    shared = s3.environment("team") | {
        "DATABASE_URL": postgresql.new_database(),
        "CELERY_BROKER_URL": broker.url(),
        "CONTOURLOOP_SECRET_KEY": uuid.uuid4().hex * 2,
    }
    web = machine(**shared).start_web()
    importer, proposer = (machine(**shared).start("worker", queue) for queue in ("imports", "proposals"))
    return SimpleNamespace(shared=shared, web=web, importer=importer, proposer=proposer, script=web.sign_up())


def new_project(script):
    return f"/api/projects/{script.call('POST', '/api/projects/', {'name': uuid.uuid4().hex})['id']}/"


def begin_import(script, project, tmp_path):
    """Upload a phantom, and ask for it to be checked."""
    volume, _ = phantom_case()
    write_nifti(tmp_path / "case.nii.gz", volume.voxels, volume.grid)
    data = (tmp_path / "case.nii.gz").read_bytes()
    batch = f"{project}imports/{script.call('POST', f'{project}imports/')['id']}/"
    upload = script.call("POST", f"{batch}uploads/", {"files": [{"path": "case.nii.gz", "size": len(data)}]})
    script.call("PUT", f"{batch}uploads/{upload['id']}/parts/0/", data=data)
    return batch, script.call("POST", f"{batch}check/", {})["job"]


def import_phantom(script, project, tmp_path):
    batch, check = begin_import(script, project, tmp_path)
    script.finished(check)
    chosen = [scan["id"] for scan in script.call("GET", batch)["plan"]["scans"]]
    script.finished(script.call("POST", f"{batch}start/", {"scans": chosen})["job"])


def test_a_scan_passes_between_machines_and_deleting_it_clears_them_all(team, s3, tmp_path):
    script, project = team.script, new_project(team.script)
    import_phantom(script, project, tmp_path)
    wait_for(lambda: {job["state"] for job in script.call("GET", f"{project}jobs/")["results"]} == {"done"})
    (scan,) = (row["id"] for row in script.call("GET", f"{project}worklist/")["results"])

    reading = script.call("POST", f"/api/scans/{scan}/readings/")["id"]

    assert "lungs" in {part["layer"] for part in script.call("GET", f"/api/readings/{reading}/marks/")["slices"]}
    machines = [team.web, team.importer, team.proposer]
    assert not any((machine.home / "files").exists() for machine in machines)
    assert list(team.proposer.home.rglob("*.voxels"))

    script.call("POST", f"{project}deletions/", {"scans": [scan]})

    wait_for(lambda: not s3.keys("team/projects"))
    wait_for(lambda: not any(list(machine.home.glob("cache/projects/*/patients/*")) for machine in machines))


def test_the_documented_script_runs(team, tmp_path):
    project = new_project(team.script)
    import_phantom(team.script, project, tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL)
    own = {"CONTOURLOOP_URL": team.web.url, "CONTOURLOOP_TOKEN": team.web.token}

    done = subprocess.run(
        [sys.executable, "-c", code, project.split("/")[3]], env=own, cwd=tmp_path, capture_output=True, text=True
    )

    assert re.match(r"case\s+new\s+\d+ lesion voxels", done.stdout), done.stderr


def test_a_job_asked_for_while_the_broker_is_down_runs_when_it_is_back(team, broker, tmp_path):
    broker.stop()
    try:
        _, job = begin_import(team.script, new_project(team.script), tmp_path)
        assert "broker cannot be reached" in team.script.call("GET", f"/api/jobs/{job['id']}/")["message"]
        assert team.script.get("/health/").json()["broker"] is False
    finally:
        broker.start()

    team.script.finished(job)


def test_a_database_restart_is_explained_and_every_process_carries_on(team, postgresql, tmp_path):
    project = new_project(team.script)
    postgresql.stop()
    try:
        answer, page = team.script.get(project), team.script.get("/", cookies={"sessionid": "a" * 32})
        assert answer.status_code == page.status_code == 503
        assert "database cannot be reached" in answer.json()["detail"]
        assert "database cannot be reached" in page.text
        assert team.script.get("/health/live/").ok
    finally:
        postgresql.start()

    team.script.finished(begin_import(team.script, project, tmp_path)[1])


def test_the_log_is_json_and_holds_no_searches_or_secret_links(team):
    team.script.get(f"{new_project(team.script)}worklist/?search=Doe")

    log = team.web.home.with_suffix(".log").read_text()

    assert "api/projects/<int:project_id>/worklist/" in {json.loads(line).get("route") for line in log.splitlines()}
    assert "Doe" not in log
    assert not re.search("welcome/[0-9a-f]", log)


def test_a_machine_with_another_secret_key_is_turned_away(team, machine):
    stranger = machine(**team.shared | {"CONTOURLOOP_SECRET_KEY": ""})

    assert "another secret key" in stranger.run("worker", "imports", check=False).stderr


def test_the_deployment_checks_are_clean(team):
    environment = team.web.environment | {"CONTOURLOOP_URL": "https://ct.example.org"}
    del environment["DJANGO_ALLOW_ASYNC_UNSAFE"]
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]

    done = subprocess.run(check, env=environment, capture_output=True, text=True)

    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_killing_the_supervisor_leaves_no_orphan(team):
    children = psutil.Process(team.web.server.pid).children(recursive=True)
    assert len(children) == 3

    team.web.server.send_signal(signal.SIGKILL)

    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 30, psutil.Error)
    team.web.signal()
    team.web.start_web()
