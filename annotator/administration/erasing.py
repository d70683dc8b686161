"""The job that erases what deleted rows leave on disk."""

import time
from contextlib import closing
from typing import Any

from django.conf import settings
from django.db import connection

from annotator.files import delete_folder
from annotator.jobs.models import Job
from imaging.progress import Progress

RETRY_SECONDS = 0.5


def emptied_write_ahead_log() -> bool:
    """Deleted rows live on in SQLite's log until it is emptied, which any open reader, such as a backup, prevents.

    SQLite reports that in its answer rather than by an error, and holds up every save for as long as it waits. So this
    uses a connection of its own, which barely waits.
    """
    with closing(connection.copy()) as impatient, impatient.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout = 50")
        busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def erase_files(job: Job, progress: Progress) -> dict[str, Any]:
    for folder in job.arguments["folders"]:
        delete_folder(folder)
    while settings.EMBEDDED and not emptied_write_ahead_log():
        progress(0.9, "Waiting for a backup or a download to end")
        time.sleep(RETRY_SECONDS)
    return {"summary": f"Erased the files of {len(job.arguments['folders'])} patient(s)."}
