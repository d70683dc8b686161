"""Failures that come from the machine rather than from the request."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import disk_usage

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection

from annotator.durability import UNFINISHED
from imaging.errors import NO_ROOM

NEXT_TO_NONE = 2**20
FREE_SPACE = "What was saved is safe; free some space and try again."
DISK_FULL = f"The server's disk is full. {FREE_SPACE}"
DATABASE_AWAY = "The database cannot be reached. What was saved is safe; try again in a moment."
BROKER_AWAY = "The job broker cannot be reached. This starts by itself once it is back."


def no_worker(queue: str) -> str:
    return f"Waiting: no worker is running for the {queue} queue."


def full_disk(error: BaseException) -> Path | None:
    """A folder on the disk that had no room, if that is what went wrong. `Path()` if it is not known."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        path = Path(str(error.filename or Path()).partition(f"/{UNFINISHED}")[0])
        path = path.absolute() if error.filename else path
        return next(each for each in (path, *path.parents) if each.is_dir())
    code = error_code(error)
    # SQLite reports a plain I/O error when its shared-memory file cannot grow.
    if code == "SQLITE_FULL" or (code.startswith("SQLITE_IOERR") and disk_usage(settings.HOME).free < NEXT_TO_NONE):
        return settings.HOME
    return Path() if code == "53100" else None


def error_code(error: BaseException) -> str:
    """SQLite names its errors, and PostgreSQL numbers them."""
    return getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "pgcode", None) or ""


def explain_outage(error: BaseException, *, naming_disk: bool = False) -> str | None:
    if folder := full_disk(error):
        if naming_disk and folder.parts:
            return f"A disk is full: the one that holds {folder}. {FREE_SPACE}"
        return f"The database's disk is full. {FREE_SPACE}" if naming_disk and error_code(error) else DISK_FULL
    if not isinstance(error, OperationalError | InterfaceError):
        return None
    return None if error_code(error) == "SQLITE_ERROR" else DATABASE_AWAY


@contextmanager
def riding_out_outages() -> Iterator[None]:
    """For work that repeats: while the database restarts, skip a round, and make the next on a new connection."""
    with suppress(DatabaseError, InterfaceError):
        connection.close_if_unusable_or_obsolete()
        yield
