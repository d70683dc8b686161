"""Erasing what deleted rows leave on disk."""

import shutil
import time
from contextlib import closing
from typing import Any

from django.conf import settings
from django.db import connection

from annotator.files import cache_folder, delete_folder
from annotator.imports.batches import forget_abandoned_imports
from annotator.jobs.models import Job
from annotator.projects.models import DeletedProject, Project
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


def erase_deleted_projects(*, again: bool = False) -> None:
    """Housekeeping does this, since their jobs have gone with them. A job that was running may still have stored a
    file afterwards, so now and then it looks `again` at those that are erased.
    """
    deleted = dict(DeletedProject.objects.values_list("pk", "erased"))
    waiting = [pk for pk, erased in deleted.items() if not erased]
    for folder in (Project(pk=pk).folder for pk in (deleted if again else waiting)):
        delete_folder(folder)
        for root in filter(None, (settings.FILES_FOLDER, cache_folder())):
            shutil.rmtree(root / folder, ignore_errors=True)
    if waiting:
        forget_abandoned_imports()
        if not settings.EMBEDDED or emptied_write_ahead_log():
            DeletedProject.objects.filter(pk__in=waiting).update(erased=True)
