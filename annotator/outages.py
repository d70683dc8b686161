"""Failures that come from the machine rather than from the request."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, InterfaceError, OperationalError, connection

DISK_FULL = "The server's disk is full. What was saved is safe; free some space and try again."
DATABASE_AWAY = "The database cannot be reached. What was saved is safe; try again in a moment."
BROKER_AWAY = "The job broker cannot be reached. This starts by itself once it is back."


def no_worker(queue: str) -> str:
    return f"Waiting: no worker is running for the {queue} queue."


def explain_outage(error: BaseException) -> str | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    # SQLite names its errors, and PostgreSQL numbers them.
    code = getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "pgcode", None)
    if code in ("SQLITE_FULL", "53100"):
        return DISK_FULL
    return None if code == "SQLITE_ERROR" else DATABASE_AWAY


@contextmanager
def riding_out_outages() -> Iterator[None]:
    """For work that repeats: while the database restarts, skip a round, and make the next on a new connection."""
    with suppress(DatabaseError, InterfaceError):
        connection.close_if_unusable_or_obsolete()
        yield
