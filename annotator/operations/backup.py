"""A backup: one zip of the database at one instant, and the files it names.

The secret key is left out, so that a backup alone does not open the link table that it holds.
The rows are written in Django's own form rather than the database's, so a backup restores to either database.
They are read as they are stored, so a database that has not been upgraded yet gives a backup of the older version.
"""

import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core import serializers
from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection
from django.db.models import Model

from annotator.audit.models import Action
from annotator.durability import flush_to_disk
from annotator.files import stored_names
from annotator.installation.identity import check_secret_key, key_fingerprint, key_source
from annotator.installation.schema import applied_migrations, known_migrations, stored_models
from imaging.errors import InputError
from imaging.progress import Progress

MANIFEST, ROWS, FILES = "manifest.json", "database.jsonl", "files/"
LEFT_OUT = ("jobs.Worker", "operations.Identity")


class ExactEncoder(DjangoJSONEncoder):
    """Django's rounds times to milliseconds, which could reorder an approval and a finish."""

    def default(self, value: Any) -> Any:
        return value.isoformat() if isinstance(value, datetime) else super().default(value)


def kept_models(stored: Apps) -> list[type[Model]]:
    own = [config.label for config in apps.get_app_configs() if config.name in [*settings.OWN_APPS, "knox"]]
    return [each for each in stored.get_models() if each._meta.app_label in own and each._meta.label not in LEFT_OUT]


@contextmanager
def snapshot() -> Iterator[None]:
    """See the database as it is now, without holding up writers as `atomic` would on SQLite."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if settings.EMBEDDED else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def named_files(models: list[type[Model]]) -> set[str]:
    """The stored files that rows refer to, in fields called `file` or `something_file`."""
    return {
        name
        for model in models
        for field in model._meta.fields
        if field.name.rpartition("_")[2] == "file"
        for name in model._default_manager.values_list(field.name, flat=True)
        if name
    }


def copy_files(archive: zipfile.ZipFile, names: set[str], progress: Progress) -> set[str]:
    """Add those that the archive lacks, and return the ones it then has."""
    copied = {name.removeprefix(FILES) for name in archive.namelist()}
    wanted = sorted(names - copied)
    for done, name in enumerate(wanted):
        progress(0.9 * len(copied) / (len(copied) + len(wanted) - done), "Copying files")
        with suppress(FileNotFoundError), default_storage.open(name) as stored:
            with archive.open(FILES + name, "w", force_zip64=True) as copy:
                shutil.copyfileobj(stored, copy, 2**20)
            copied.add(name)
    return names & copied


def write_rows(archive: zipfile.ZipFile, models: list[type[Model]]) -> None:
    entry = zipfile.ZipInfo(ROWS)
    entry.compress_type = zipfile.ZIP_DEFLATED
    rows = (row for model in models for row in model._default_manager.order_by("pk").iterator(200))
    with io.TextIOWrapper(archive.open(entry, "w", force_zip64=True), encoding="utf-8") as stream:
        serializers.serialize("jsonl", rows, stream=stream, cls=ExactEncoder)


def fill(archive: zipfile.ZipFile, progress: Progress) -> set[str]:
    """Return the files that rows name but the storage has lost.

    A file can be deleted between the snapshot and its turn to be copied, as when a proposal is replaced. Its row is
    gone by then too, so a later snapshot does without it. Each round copies only what is new.
    """
    missing_before: set[str] = set()
    while True:
        with snapshot():
            models = kept_models(stored_models())
            named = named_files(models)
            files = copy_files(archive, named | set(stored_names("projects")), progress)
            missing = named - files
            if missing <= missing_before:
                progress(0.9, "Writing the database")
                write_rows(archive, models)
                made_with = {"migrations": sorted(applied_migrations()), "key_fingerprint": key_fingerprint()}
                archive.writestr(MANIFEST, json.dumps(made_with | {"files": sorted(files)}))
                return missing
        missing_before = missing


def write_backup(target: Path, progress: Progress) -> str:
    if target.exists():
        raise InputError(f"{target} exists already; a backup never overwrites.")
    if not (applied := applied_migrations()):
        raise InputError("There is no installation here to back up. Check CONTOURLOOP_HOME and DATABASE_URL.")
    if applied - known_migrations():
        raise InputError("A newer version of ContourLoop has upgraded this database. Make the backup with that one.")
    check_secret_key()
    stored_models().get_model("audit.Event")._default_manager.create(action=Action.EXPORTED, text="Made a backup")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unfinished-backup-") as folder:
        draft = Path(folder, target.name)
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            lost = fill(archive, progress)
        flush_to_disk(draft)
        draft.rename(target)
    flush_to_disk(target.parent)
    if lost:
        raise InputError(
            f"{target} is written, but the storage has lost {len(lost)} of its files, such as {min(lost)}."
        )
    return (
        f"Wrote {target} ({target.stat().st_size / 1e6:,.1f} MB). It holds patients' data, but not the secret key, "
        f"which a restore needs. Keep a copy of {key_source()} in another place."
    )
