"""Finding jobs that a dead worker or a lost message left behind."""

from collections import Counter
from typing import Any

from django.utils import timezone

from annotator.audit.recording import automatically
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import SILENCE, Job, JobQuerySet, Worker
from annotator.jobs.presence import is_abandoned, lock_path
from annotator.jobs.queueing import cancel, publish, record_outcome
from annotator.outages import no_worker
from annotator.projects.models import Project

MAX_DEATHS = 3


def after_death(job: Job, *, on_purpose: bool) -> dict[str, Any]:
    now = timezone.now()
    if job.cancel_requested or job.in_command:
        message = "The command that ran it was stopped." if job.in_command else ""
        return {"state": Job.State.CANCELLED, "finished_at": now, "message": message}
    deaths = job.deaths + (not on_purpose)
    if deaths >= MAX_DEATHS:
        message = f"Its worker died {MAX_DEATHS} times. The machine may be out of memory."
        return {"state": Job.State.FAILED, "finished_at": now, "message": message}
    message = "Its worker stopped; starting again."
    return {"state": Job.State.QUEUED, "deaths": deaths, "progress": 0, "message": message, "alive_at": now - SILENCE}


def release_dead_jobs(*, on_purpose: bool = False) -> None:
    """Take back the jobs whose process has gone. One stopped `on_purpose` is not held against the job."""
    for job in Job.objects.filter(state=Job.State.RUNNING):
        if is_abandoned(job):
            unchanged = Job.objects.filter(pk=job.pk, state=job.state, attempt=job.attempt, alive_at=job.alive_at)
            with automatically():
                released = record_outcome(job, unchanged, after_death(job, on_purpose=on_purpose))
            if released:
                lock_path(job).unlink(missing_ok=True)


def send_again(jobs: JobQuerySet) -> None:
    for job in jobs.filter(state=Job.State.QUEUED).order_by("pk"):
        Job.objects.filter(pk=job.pk).update(alive_at=timezone.now())
        if not publish(job):
            break


def idle_queues() -> list[str]:
    workers = Counter(Worker.objects.alive().values_list("queue", flat=True))
    running = Job.objects.filter(state=Job.State.RUNNING, in_command=False)
    return list(workers - Counter(running.values_list("queue", flat=True)))


def recover_jobs() -> None:
    """A message counts as lost only while a worker is idle; otherwise copies would pile up behind a long job."""
    release_dead_jobs()
    overdue = Job.objects.filter(state=Job.State.QUEUED, alive_at__lte=timezone.now() - SILENCE)
    staffed = Worker.objects.alive().values("queue")
    send_again(overdue.filter(queue__in=idle_queues()))
    for job in overdue.exclude(queue__in=staffed):
        # It stays overdue, so it is sent as soon as a worker appears.
        if job.message != no_worker(job.queue):
            overdue.filter(pk=job.pk).update(message=no_worker(job.queue))


def make_way(kind: JobKind, project: Project) -> None:
    """For a command: cancel the project's jobs of this kind that no process is running, and no worker is there for."""
    release_dead_jobs()
    if not Worker.objects.alive().filter(queue=kind.queue).exists():
        for job in Job.objects.filter(project=project, state=Job.State.QUEUED).of_kind(kind):
            cancel(job)
