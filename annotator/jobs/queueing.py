"""Putting jobs in a queue, and taking them out again."""

import logging
from functools import partial
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from kombu.exceptions import OperationalError

from annotator.accounts.models import User
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.jobs.celery_app import app
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import SILENCE, Job, JobQuerySet
from annotator.outages import BROKER_AWAY, no_worker
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from imaging.errors import InputError

logger = logging.getLogger(__name__)


def record_job(kind: JobKind, project: Project, *, by: User | None = None, **arguments: Any) -> Job:
    """Create a job without telling any worker. `arguments` are stored as JSON, so they hold no identifiers."""
    return project.jobs.create(title=kind.title, kind=kind.key, queue=kind.queue, requested_by=by, arguments=arguments)


@transaction.atomic
def ask_for(what: str, kind: JobKind, project: Project, *, by: User | None = None, **arguments: Any) -> Job:
    """`record_job`, with an audit event of `what` was asked for. The handler audits what came of it."""
    job = record_job(kind, project, by=by, **arguments)
    audit(Action.ASKED, f"Asked for {what} (job {job.pk})", project=project)
    return job


def publish(job: Job) -> bool:
    """False if the broker is down. The job then looks overdue, so recovery keeps trying."""
    waiting = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED)
    try:
        app.send_task("run_job", [job.pk], queue=job.queue, retry=False)
    except (OperationalError, OSError):
        if job.message != BROKER_AWAY:
            logger.warning("The broker cannot be reached; job %s stays queued.", job.pk)
        waiting.update(message=BROKER_AWAY, alive_at=timezone.now() - SILENCE)
        return False
    if job.message in (BROKER_AWAY, no_worker(job.queue)):
        waiting.update(message="")
    return True


def send(job: Job) -> None:
    """Tell the workers once the transaction commits."""
    transaction.on_commit(partial(publish, job))


def enqueue(kind: JobKind, project: Project, *, by: User | None = None, **arguments: Any) -> Job:
    job = record_job(kind, project, by=by, **arguments)
    send(job)
    return job


@transaction.atomic
def enqueue_once(kind: JobKind, project: Project) -> Job:
    """Queue a job that takes no arguments, unless one is waiting already."""
    waiting = lock_project(project).jobs.of_kind(kind).filter(state=Job.State.QUEUED).first()
    return waiting or enqueue(kind, project)


@transaction.atomic
def record_outcome(job: Job, row: JobQuerySet, outcome: dict[str, Any]) -> bool:
    """False if `row`, which selects the job as it was last seen, no longer does."""
    recorded = bool(row.update(**outcome))
    if recorded and outcome["state"] == Job.State.FAILED:
        # The cause may name a scan or a file, so it stays on the Jobs page.
        audit(Action.FAILED, f"Job {job.pk} ({job.title}) failed", project=job.project)
    return recorded


def cancel(job: Job) -> bool:
    """A waiting job ends at once; a running one stops at its next report of progress. False if it had ended."""
    this = Job.objects.filter(pk=job.pk)
    ended = {"state": Job.State.CANCELLED, "message": "", "finished_at": timezone.now()}
    waiting, running = this.filter(state=Job.State.QUEUED), this.filter(state=Job.State.RUNNING)
    return bool(waiting.update(**ended) or running.update(cancel_requested=True))


@transaction.atomic
def cancel_on_request(job: Job) -> None:
    if cancel(job):
        audit(Action.CHANGED, f"Cancelled job {job.pk} ({job.title})", project=job.project)
    nothing_to_audit()


def retry(job: Job) -> None:
    stopped = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    fresh = {"progress": 0, "message": "", "deaths": 0, "cancel_requested": False, "finished_at": None}
    try:
        with transaction.atomic():
            lock_project(job.project)
            if not stopped.update(state=Job.State.QUEUED, alive_at=timezone.now(), **fresh):
                raise InputError("Only a job that failed or was cancelled can be tried again.")
            audit(Action.ASKED, f"Asked for job {job.pk} ({job.title}) to be tried again", project=job.project)
    except IntegrityError as error:
        raise InputError("An iteration is already running in this project.") from error
    send(job)
