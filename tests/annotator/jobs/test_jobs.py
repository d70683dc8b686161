import errno
import time
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from annotator.audit.models import Event
from annotator.iterations.scheduling import record_iteration
from annotator.jobs import delays
from annotator.jobs.kinds import KINDS, PROPOSE, RANK, REPORT, STUDY, TRAIN, JobKind, Queue
from annotator.jobs.models import SILENCE, Job, Worker
from annotator.jobs.presence import present
from annotator.jobs.queueing import cancel, record_job
from annotator.jobs.recovery import make_way, recover_jobs, release_dead_jobs
from annotator.jobs.running import run_job
from imaging.errors import InputError
from tests.factories import make_project

pytestmark = pytest.mark.django_db(transaction=True)

KIND = JobKind("test", "Test", f"{__name__}.handle", Queue.IMPORTS)
ERRORS = {
    "input": InputError("That is not a scan."),
    "disk": OSError(errno.ENOSPC, "No space left on device"),
    "bug": KeyError("layer"),
    "database": OperationalError("server closed the connection unexpectedly"),
    "killed": SystemExit(),
}


@pytest.fixture(autouse=True)
def known_kind(monkeypatch):
    monkeypatch.setitem(KINDS, KIND.key, KIND)


def handle(job, progress):
    if error := job.arguments.get("error"):
        raise ERRORS[error]
    if job.arguments.get("watched"):
        release_dead_jobs()
    if job.arguments.get("cancelled"):
        cancel(job)
        for _ in range(600):
            progress(0.5, "Working")
            time.sleep(0.05)
    return {"summary": f"Attempt {job.attempt}."}


def ran(job, **options):
    run_job(job.pk, **options)
    job.refresh_from_db()
    return job.state, job.message


def die(job, error=SystemExit, **options):
    with pytest.raises(error):
        run_job(job.pk, **options)


def test_a_message_delivered_twice_runs_the_job_once_and_recovery_leaves_a_live_job_alone(project):
    job = record_job(KIND, project, watched=True)

    assert ran(job) == ran(job) == ("done", "Attempt 1.")


@pytest.mark.parametrize(("error", "cause"), [("input", "not a scan"), ("disk", "disk is full"), ("bug", "KeyError")])
def test_a_failed_job_shows_its_cause_and_can_be_retried(api, project, error, cause):
    job = record_job(KIND, project, error=error)
    state, message = ran(job)
    assert state == "failed"
    assert cause in message
    Job.objects.update(arguments={})

    api.post(f"/api/jobs/{job.pk}/retry/")

    assert ran(job) == ("done", "Attempt 2.")


def test_a_running_job_stops_when_cancelled(project):
    assert ran(record_job(KIND, project, cancelled=True)) == ("cancelled", "")


@pytest.mark.parametrize("error", ["killed", "database"])
def test_a_job_that_loses_its_process_or_its_database_is_run_again_but_not_for_ever(project, error):
    job = record_job(KIND, project, error=error)
    states = []
    for _ in range(3):
        die(job, type(ERRORS[error]))
        recover_jobs()
        states.append(Job.objects.get().state)

    assert states == ["queued", "queued", "failed"]
    assert Event.objects.get(action="failed").text == f"Job {job.pk} ({job.title}) failed"


def test_stopping_the_server_is_not_held_against_a_job(project):
    job = record_job(KIND, project, error="killed")
    for _ in range(4):
        die(job)
        release_dead_jobs(on_purpose=True)

    assert Job.objects.get().state == "queued"


def test_a_job_on_another_machine_is_taken_back_only_when_its_heartbeat_stops(project):
    record_job(KIND, project)
    Job.objects.update(state=Job.State.RUNNING, attempt=99)
    recover_jobs()
    assert Job.objects.get().state == "running"

    Job.objects.update(alive_at=timezone.now() - SILENCE - timedelta(seconds=1))
    recover_jobs()

    assert Job.objects.values_list("state", "message").get() == (
        "queued",
        "Waiting: no worker is running for the imports queue.",
    )


def test_a_killed_commands_job_ends_with_it(project):
    die(record_job(KIND, project, error="killed"), watch=lambda *_: None)

    make_way(TRAIN, project)

    assert Job.objects.get().state == "cancelled"


def test_a_waiting_iteration_gives_way_to_a_command_only_if_no_worker_will_run_it(project):
    record_iteration(project)
    worker = Worker.objects.create(name="gpu", queue=Queue.TRAINING, alive_at=timezone.now(), ready=True)
    make_way(TRAIN, project)
    with pytest.raises(InputError, match="already running"):
        record_iteration(project)

    worker.delete()
    make_way(TRAIN, project)

    assert record_iteration(project) == Job.objects.unfinished().get()


def test_retrying_an_iteration_never_gives_two_at_once(api, project):
    first = record_iteration(project)
    cancel(first)
    second = record_iteration(project)

    assert "already running" in api.post(f"/api/jobs/{first.pk}/retry/").json()["detail"]
    assert Job.objects.unfinished().get() == second


def test_a_job_whose_process_lives_is_left_alone_after_the_machine_has_slept(project):
    record_job(KIND, project)
    Job.objects.update(state=Job.State.RUNNING, alive_at=timezone.now() - 10 * SILENCE)

    with present(Job.objects.get()):
        recover_jobs()

    assert Job.objects.get().state == "running"


def test_a_waiting_job_is_sent_again_only_once_a_worker_is_idle(project):
    Worker.objects.create(name="only", queue=KIND.queue, alive_at=timezone.now(), ready=True)
    long, waiting = (Job.objects.filter(pk=record_job(KIND, project).pk) for _ in range(2))
    sent_at = timezone.now() - 2 * SILENCE
    long.update(state=Job.State.RUNNING, attempt=99)
    waiting.update(alive_at=sent_at)
    recover_jobs()
    assert waiting.get().alive_at == sent_at

    long.update(state=Job.State.DONE)
    recover_jobs()

    assert waiting.get().alive_at > sent_at


def test_a_queued_job_says_what_it_waits_behind_but_not_what_other_projects_do(project, api):
    ranking, other = record_job(RANK, project), record_job(REPORT, make_project("Theirs"))
    Job.objects.filter(pk__in=[ranking.pk, other.pk]).update(state=Job.State.RUNNING, progress=0.4)
    waiting = [record_job(kind, project) for kind in (PROPOSE, STUDY, TRAIN)]

    assert [api.get(f"/api/jobs/{job.pk}/").json()["message"] for job in waiting] == [
        "Waiting for Ranking, which is 40% done.",
        "Waiting for another project's job to finish.",
        "",
    ]


@pytest.mark.parametrize(
    ("cpu_seconds", "load", "said"),
    [(1, 999, "The machine is busy, so this gets 10% of a core."), (9, 999, ""), (1, 0.1, "")],
)
def test_a_job_is_called_starved_only_when_other_processes_hold_it_back(monkeypatch, cpu_seconds, load, said):
    share = delays.CoreShare()
    share.since, share.used = time.monotonic() - 10, time.process_time() - cpu_seconds
    monkeypatch.setattr(delays.os, "getloadavg", lambda: (load, load, load))

    assert share.describe() == said
