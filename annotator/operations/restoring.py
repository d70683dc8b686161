"""Loading a backup into a new installation."""

import json
import os
import tempfile
import zipfile
import zlib
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import transaction

from annotator.accounts.models import User
from annotator.jobs.models import Worker
from annotator.jobs.running import Progress
from annotator.operations.backup import FILES, KEY, MANIFEST, ROWS, applied_migrations
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.errors import InputError


def check_fit(migrations: list[str], key: str) -> None:
    if User.objects.exists() or Project.objects.exists():
        raise InputError("This installation is not empty. Restore into a new CONTOURLOOP_HOME or a new database.")
    if Worker.objects.alive().exists():
        raise InputError("ContourLoop is running here. Stop it, and restore then.")
    if migrations != applied_migrations():
        raise InputError("Another version of ContourLoop made this backup. Restore it with that version, then upgrade.")
    if os.environ.get("CONTOURLOOP_SECRET_KEY", "") not in ("", key):
        raise InputError(f"CONTOURLOOP_SECRET_KEY must be the backup's own key, which is the file {KEY} in the zip.")


def restore_files(archive: zipfile.ZipFile, names: list[str], progress: Progress) -> None:
    for done, name in enumerate(names):
        progress(0.8 * done / len(names), "Copying files")
        # Stored files never change, so one that is there whole is right, and is left alone.
        if default_storage.exists(name) and default_storage.size(name) == archive.getinfo(FILES + name).file_size:
            continue
        default_storage.delete(name)
        with archive.open(FILES + name) as stored:
            default_storage.save(name, File(stored))


def restore_backup(source: Path, progress: Progress) -> str:
    """The database is loaded last and in one transaction, so a restore that fails can simply be run again."""
    try:
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
            manifest, key = json.loads(archive.read(MANIFEST)), archive.read(KEY).decode()
            check_fit(manifest["migrations"], key)
            restore_files(archive, manifest["files"], progress)
            progress(0.8, "Loading the database")
            with transaction.atomic():
                call_command("loaddata", archive.extract(ROWS, folder), verbosity=0)
                Path(folder, KEY).touch(mode=0o600)
                Path(folder, KEY).write_text(key)
                Path(folder, KEY).replace(settings.HOME / KEY)
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(f"{source} is not a whole ContourLoop backup: {error}.") from error
    return f"Restored {Project.objects.count()} project(s) with {Scan.objects.count()} scan(s)."
