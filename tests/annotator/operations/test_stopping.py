import signal

import psutil

from benchmarks.harness.waiting import wait_for
from benchmarks.places import ROOT

SETTINGS = "tests.annotator.operations.slow_job"


def test_a_job_survives_a_killed_worker_and_then_ctrl_c(machine):
    web = machine(PYTHONPATH=str(ROOT)).start_web()
    script = web.sign_up()
    project = script.call("POST", "/api/projects/", {"name": "Study"})["id"]
    job = script.call("POST", f"/api/projects/{project}/iterations/", {})
    worker = machine(CONTOURLOOP_HOME=str(web.home), PYTHONPATH=str(ROOT), DJANGO_SETTINGS_MODULE=SETTINGS)
    worker.start("worker", "training")

    def child_at(attempt):
        wait_for(lambda: script.call("GET", f"/api/jobs/{job['id']}/")["message"] == f"Attempt {attempt}")
        (child,) = psutil.Process(worker.server.pid).children()
        return child

    child_at(1).kill()
    second = child_at(2)
    assert worker.signal(signal.SIGINT) == 0

    assert not second.is_running()
    assert script.call("GET", f"/api/jobs/{job['id']}/")["state"] == "queued"
    worker.start("worker", "training")
    assert script.finished(job)["message"] == "Finished."
    assert (
        f"{web.url}/reset/"
        in machine(CONTOURLOOP_HOME=str(web.home), CONTOURLOOP_URL=web.url).run("reset-password", "ada").stdout
    )
