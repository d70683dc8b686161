"""Running one job, in a worker or in the command that asked for it."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import DatabaseError, InterfaceError, connection
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from annotator.jobs.models import Job
from imaging.errors import InputError

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.5

# Handlers call this with the fraction done and what they are doing. It raises when the job should stop.
Progress = Callable[[float, str], None]


class JobStopped(Exception):
    """The job was cancelled, or was given to another worker."""


class Heartbeat(threading.Thread):
    """Writes a job's progress to the database, which also shows that its worker is alive."""

    def __init__(self, job: Job, watch: Progress | None) -> None:
        super().__init__(daemon=True)
        self.row = Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.RUNNING)
        self.watch = watch
        self.latest: dict[str, Any] = {}
        self.unwanted = False
        self.ended = threading.Event()

    def report(self, fraction: float, message: str) -> None:
        if self.unwanted:
            raise JobStopped
        self.latest = {"progress": fraction, "message": message}
        if self.watch:
            self.watch(fraction, message)

    def run(self) -> None:
        while not self.ended.wait(HEARTBEAT_SECONDS):
            # The database may be restarting; the next beat tries again on a new connection.
            with suppress(DatabaseError, InterfaceError):
                connection.close_if_unusable_or_obsolete()
                alive = self.row.update(alive_at=timezone.now(), **self.latest)
                self.unwanted = not alive or self.row.filter(cancel_requested=True).exists()
        connection.close()

    def finish(self, state: Job.State, **fields: Any) -> None:
        self.ended.set()
        self.join()
        self.row.update(state=state, finished_at=timezone.now(), **fields)


def run_job(job_id: int, watch: Progress | None = None) -> None:
    """Run the job if it is still waiting, so that a message delivered twice does no harm."""
    now = timezone.now()
    waiting = Job.objects.filter(pk=job_id, state=Job.State.QUEUED)
    if not waiting.update(state=Job.State.RUNNING, attempt=F("attempt") + 1, started_at=now, alive_at=now):
        return
    job = Job.objects.select_related("project").get(pk=job_id)
    heartbeat = Heartbeat(job, watch)
    heartbeat.start()
    try:
        result = import_string(job.handler)(job, heartbeat.report)
    except JobStopped:
        heartbeat.finish(Job.State.CANCELLED, message="")
    except KeyboardInterrupt:
        heartbeat.finish(Job.State.CANCELLED, message="")
        raise
    except InputError as error:
        heartbeat.finish(Job.State.FAILED, message=str(error))
    except Exception as error:
        logger.exception("Job %s failed.", job_id)
        heartbeat.finish(Job.State.FAILED, message=f"{type(error).__name__}: {error}")
    else:
        heartbeat.finish(Job.State.DONE, progress=1, message=result.get("summary", ""), result=result)
