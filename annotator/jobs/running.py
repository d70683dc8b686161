"""Running one job, in a worker or in the command that asked for it."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from annotator.audit.models import Source
from annotator.audit.recording import acting
from annotator.jobs.delays import CoreShare
from annotator.jobs.kinds import KINDS, OVER_MANY_SCANS, WITHOUT_DAMAGED_SCANS
from annotator.jobs.models import Job
from annotator.jobs.presence import present
from annotator.jobs.queueing import record_outcome
from annotator.outages import DATABASE_AWAY, explain_outage, riding_out_outages
from imaging.errors import InputError
from imaging.progress import Progress

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5

Handler = Callable[[Job, Progress], dict[str, Any]]


class JobStopped(Exception):
    """The job was cancelled, or was given to another worker."""


class Heartbeat(threading.Thread):
    """Writes a job's progress to the database, which also shows that its worker is alive."""

    def __init__(self, job: Job, watch: Progress | None) -> None:
        super().__init__(daemon=True)
        self.row = Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.RUNNING)
        self.watch = watch
        self.latest = (job.progress, "")
        self.unwanted = False
        self.ended = threading.Event()

    def report(self, fraction: float, message: str) -> None:
        """The handler's `Progress`. It raises when the job should stop."""
        if self.unwanted:
            raise JobStopped
        self.latest = (fraction, message)
        if self.watch:
            self.watch(fraction, message)

    def run(self) -> None:
        share = CoreShare()
        while not self.ended.wait(HEARTBEAT_SECONDS):
            fraction, doing = self.latest
            message = " · ".join(filter(None, [doing, share.describe()]))
            with riding_out_outages():
                alive = self.row.update(alive_at=timezone.now(), progress=fraction, message=message)
                self.unwanted = not alive or self.row.filter(cancel_requested=True).exists()
        connection.close()

    def stop(self) -> None:
        self.ended.set()
        self.join()


def run_job(job_id: int, watch: Progress | None = None, handler: Handler | None = None) -> None:
    """Run the job if it is still waiting, so that a message delivered twice does no harm.

    A command passes `watch`, to show the progress, and a `handler` of its own for work that no worker could take over.
    """
    waiting = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
    job = waiting.select_related("project").first()
    if job is None:
        return
    now = timezone.now()
    claim = {"state": Job.State.RUNNING, "attempt": job.attempt + 1, "started_at": now, "alive_at": now}
    if not waiting.filter(attempt=job.attempt).update(**claim, in_command=watch is not None, message=""):
        return
    for name, value in claim.items():
        setattr(job, name, value)
    heartbeat = Heartbeat(job, watch)
    with present(job), acting(lambda: (job.requested_by_id, Source.COMMAND if watch else Source.JOB)):
        heartbeat.start()
        try:
            outcome = outcome_of(job, heartbeat.report, handler)
        finally:
            heartbeat.stop()
        record_outcome(job, heartbeat.row, {"finished_at": timezone.now(), **outcome})
        logger.info("Job ended.", extra={"job": job.pk, "title": job.title, "state": outcome["state"]})


def outcome_of(job: Job, progress: Progress, handler: Handler | None) -> dict[str, Any]:
    """Call the handler. If the database goes away the error passes on, and recovery runs the job again."""
    try:
        work = partial(handler or import_string(KINDS[job.kind].handler), job, progress)
        over_many = KINDS[job.kind] in OVER_MANY_SCANS
        result = import_string(WITHOUT_DAMAGED_SCANS)(job.project, work, progress) if over_many else work()
    except (JobStopped, KeyboardInterrupt):
        return {"state": Job.State.CANCELLED, "message": ""}
    except InputError as error:
        return {"state": Job.State.FAILED, "message": str(error)}
    except Exception as error:
        outage = explain_outage(error, naming_disk=True)
        if outage == DATABASE_AWAY:
            raise
        logger.exception("Job %s failed.", job.pk)
        return {"state": Job.State.FAILED, "message": outage or f"{type(error).__name__}: {error}"}
    return {"state": Job.State.DONE, "progress": 1, "message": result.get("summary", ""), "result": result}
