"""A backup: one zip of the database at one instant, and the files it names.

The secret key is left out, so that a backup alone does not open the link table that it holds.
The rows are written in Django's own form rather than the database's, so a backup restores to either database.
They are read as they are stored, so a database that has not been upgraded yet gives a backup of the older version.
"""

import io
import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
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
from annotator.command_line import NOT_AUDITED, unless_disk_is_full
from annotator.durability import draft_folder, flush_to_disk
from annotator.installation.identity import key_fingerprint, key_source, stored_fingerprint
from annotator.installation.schema import applied_migrations, known_migrations, stored_models
from annotator.operations.verifying import Fault, NamedFile, advice, named_files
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


def awaited_files(stored: Apps) -> set[str]:
    """Those that a job has yet to take in, such as an uploaded model."""
    jobs = stored.get_model("jobs.Job")._default_manager.filter(arguments__has_key="file")
    return {arguments["file"] for arguments in jobs.values_list("arguments", flat=True)}


def copy_files(
    archive: zipfile.ZipFile, wanted: Mapping[str, NamedFile | None], damaged: set[str], progress: Progress
) -> set[str]:
    """Add those that the archive lacks, and return the ones it then has. `damaged` ones are copied too, and noted."""
    copied = {name.removeprefix(FILES) for name in archive.namelist()}
    left = sorted(wanted.keys() - copied)
    for done, name in enumerate(left):
        progress(0.9 * len(copied) / (len(copied) + len(left) - done), "Copying files")
        with suppress(FileNotFoundError), default_storage.open(name) as stored:
            if (named := wanted[name]) and not named.is_sound(stored):
                damaged.add(name)
            stored.seek(0)
            with archive.open(FILES + name, "w", force_zip64=True) as copy:
                shutil.copyfileobj(stored, copy, 2**20)
            copied.add(name)
    return wanted.keys() & copied


def write_rows(archive: zipfile.ZipFile, models: list[type[Model]]) -> None:
    entry = zipfile.ZipInfo(ROWS)
    entry.compress_type = zipfile.ZIP_DEFLATED
    rows = (row for model in models for row in model._default_manager.order_by("pk").iterator(200))
    with io.TextIOWrapper(archive.open(entry, "w", force_zip64=True), encoding="utf-8") as stream:
        serializers.serialize("jsonl", rows, stream=stream, cls=ExactEncoder)


def fill(archive: zipfile.ZipFile, progress: Progress) -> list[Fault]:
    """Return the files that rows name but are damaged or missing.

    A file can be deleted between the snapshot and its turn to be copied, as when a proposal is replaced. Its row is
    gone by then too, so a later snapshot does without it. Each round copies only what is new.
    """
    missing_before: set[str] = set()
    damaged: set[str] = set()
    while True:
        with snapshot():
            stored = stored_models()
            named = named_files(stored)
            files = copy_files(archive, dict.fromkeys(awaited_files(stored)) | named, damaged, progress)
            missing = named.keys() - files
            if missing <= missing_before:
                progress(0.9, "Writing the database")
                write_rows(archive, kept_models(stored))
                made_with = {"migrations": sorted(applied_migrations()), "key_fingerprint": stored_fingerprint()}
                archive.writestr(MANIFEST, json.dumps(made_with | {"files": sorted(files)}))
                lost = sorted(missing | (damaged & files))
                faults = (named[name].fault("missing" if name in missing else "damaged") for name in lost)
                return list(filter(None, faults))
        missing_before = missing


def write_backup(target: Path, progress: Progress) -> str:
    if target.exists():
        raise InputError(f"{target} exists already; a backup never overwrites.")
    if not (applied := applied_migrations()):
        raise InputError("There is no installation here to back up. Check CONTOURLOOP_HOME and DATABASE_URL.")
    if applied - known_migrations():
        raise InputError("A newer version of ContourLoop has upgraded this database. Make the backup with that one.")
    has_key = stored_fingerprint() == key_fingerprint()  # Without it, a backup is the way to `restore --lost-key`.
    with unless_disk_is_full(NOT_AUDITED):
        stored_models().get_model("audit.Event")._default_manager.create(action=Action.EXPORTED, text="Began a backup")
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(target.parent) as folder:
        draft = folder / target.name
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            faults = fill(archive, progress)
        flush_to_disk(draft)
        draft.rename(target)
    flush_to_disk(target.parent)
    if faults:
        opening = f"{target} is written, but the storage has lost {len(faults)} of its files, wholly or in part."
        raise InputError("\n".join([opening, *map(str, faults), f"{advice(faults)} Then back up again."]))
    of_key = f"Keep a copy of {key_source()} in another place." if has_key else "This machine does not have that key."
    return (
        f"Wrote {target} ({target.stat().st_size / 1e6:,.1f} MB). It holds patients' data, but not the secret key, "
        f"which a restore needs. {of_key}"
    )
