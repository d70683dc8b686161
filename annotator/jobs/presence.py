"""Knowing at once that a job's process on this machine has gone, without waiting for its heartbeat to be missed.

The process holds a lock on a file, which the operating system releases however the process ends.
"""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from annotator.home import open_home
from annotator.jobs.models import SILENCE, Job


def lock_path(job: Job) -> Path:
    return settings.HOME / "running" / f"{job.pk}-{job.attempt}"


@contextmanager
def present(job: Job) -> Iterator[None]:
    """If the block raises, the file stays behind unlocked, just as if the process had died."""
    path = lock_path(job)
    with ExitStack() as held:
        with suppress(OSError):  # On a full disk the job can still run, and its heartbeat speaks for it.
            open_home(path.parent)
            lock = held.enter_context(path.with_suffix(".new").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            path.with_suffix(".new").rename(path)
        yield
        path.unlink(missing_ok=True)


def is_abandoned(job: Job) -> bool:
    """The lock overrules the heartbeat, which is also missed while a laptop sleeps or the database is busy."""
    try:
        with lock_path(job).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except FileNotFoundError:  # It runs on another machine.
        return job.alive_at < timezone.now() - SILENCE
    return True
