"""Loading a backup of this or an older version into a new installation."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.core.serializers.base import DeserializedObject
from django.db import connection
from django.db.models import Max

from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.imports.models import Import, Link
from annotator.installation import schema
from annotator.installation.identity import how_to_give, key_fingerprint, put_key_away
from annotator.installation.models import Identity
from annotator.jobs.models import Worker
from annotator.operations.backup import FILES, MANIFEST, ROWS
from annotator.pacs.models import Server
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan
from imaging.errors import InputError
from imaging.progress import Progress

SKIPPED_NUMBERS = 100_000
WITHOUT_KEY = (
    "The link table and the PACS passwords are gone. "
    "A patient who is imported again gets a new pseudonym, and may land in another split."
)


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    try:
        manifest = json.loads(archive.read(MANIFEST))
        if set(manifest["migrations"]) - schema.known_migrations():
            raise InputError("A newer version of ContourLoop made this backup. Upgrade this one, then restore.")
        for name in (ROWS, *(FILES + name for name in manifest["files"])):
            archive.getinfo(name)
    except (json.JSONDecodeError, KeyError) as error:
        raise zipfile.BadZipFile(error) from error
    return manifest


def require_unused() -> None:
    """The database may have no tables yet, or those of any version."""
    tables = connection.introspection.table_names()
    if any(model._meta.db_table in tables and model._default_manager.exists() for model in (User, Project)):
        raise InputError("This installation is not empty. Restore into a new CONTOURLOOP_HOME or a new database.")
    if Worker._meta.db_table in tables and Worker.objects.alive().exists():
        raise InputError("ContourLoop is running here. Stop it, and restore then.")


def load_rows(archive: zipfile.ZipFile) -> None:
    """As `loaddata` would, but with the models of the tables as they are now rather than today's."""
    stored = schema.stored_models()
    with archive.open(ROWS) as lines:
        for row in map(json.loads, lines):
            model = stored.get_model(row["model"])
            values, related = {"pk": model._meta.pk.to_python(row["pk"])}, {}
            for name, value in row["fields"].items():
                field = model._meta.get_field(name)
                if field.many_to_many:
                    related[name] = value
                else:
                    values[field.attname] = field.to_python(value)
            DeserializedObject(model(**values), related).save()
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), stored.get_models()):
            cursor.execute(statement)


def forget_what_is_sealed() -> None:
    Link.objects.all().delete()
    Import.objects.all().delete()
    Server.objects.update(secret=None)


def skip_used_numbers() -> None:
    """Numbers above the backup's highest may have been given out too, to rows that were deleted or made after it.

    The audit log, patients' folders and browsers' unsent work still go by them, so no new row may take one.
    """
    with connection.cursor() as cursor:
        for model in (Project, Patient, Scan, Reading):
            table = model._meta.db_table
            last = model._default_manager.aggregate(last=Max("pk", default=0))["last"] + SKIPPED_NUMBERS
            if settings.EMBEDDED:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])


def restore_files(archive: zipfile.ZipFile, names: list[str], progress: Progress) -> None:
    for done, name in enumerate(names):
        progress(0.8 * done / len(names), "Copying files")
        # Stored files never change, so one that is there whole is right, and is left alone.
        if default_storage.exists(name) and default_storage.size(name) == archive.getinfo(FILES + name).file_size:
            continue
        default_storage.delete(name)
        with archive.open(FILES + name) as stored:
            default_storage.save(name, File(stored))


def restore_backup(source: Path, progress: Progress, *, lost_key: bool = False) -> str:
    """The database is loaded and upgraded last, in one transaction, so a restore that fails can simply be run again."""
    try:
        with zipfile.ZipFile(source) as archive:
            manifest = read_manifest(archive)
            require_unused()
            other_key = manifest["key_fingerprint"] != key_fingerprint()
            if other_key and not lost_key:
                raise InputError(
                    f"This backup was made with another secret key. {how_to_give(manifest['key_fingerprint'])} "
                    "Then restore again. If it is lost, --lost-key restores everything but the link table and the "
                    "PACS passwords."
                )
            restore_files(archive, manifest["files"], progress)
            progress(0.8, "Loading the database")
            with schema.changing_schema():
                require_unused()  # Copying the files may have taken hours.
                schema.drop_tables()
                schema.migrate(only=manifest["migrations"])
                load_rows(archive)
                progress(0.9, "Upgrading the database")
                schema.migrate()
                Identity(pk=1, key_fingerprint=key_fingerprint()).save()
                skip_used_numbers()
                audit(Action.CHANGED, "Restored a backup. What was done after it was made is not in this log")
                if other_key:
                    forget_what_is_sealed()
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source} is not a whole ContourLoop backup: {error}.") from error
    put_key_away()
    summary = f"Restored {Project.objects.count()} project(s) with {Scan.objects.count()} scan(s)."
    return f"{summary} {WITHOUT_KEY}" if other_key else summary
