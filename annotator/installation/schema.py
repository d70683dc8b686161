"""Bringing the database's tables from one version to another, wholly or not at all."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def known_migrations() -> set[str]:
    return {".".join(key) for key in MigrationLoader(None).graph.nodes}


def applied_migrations() -> set[str]:
    return {".".join(key) for key in MigrationRecorder(connection).applied_migrations()}


def stored_models() -> Apps:
    """The models of the tables as they are now, which may be those of an older version."""
    loader = MigrationLoader(connection)
    return loader.project_state([key for key in loader.applied_migrations if key in loader.graph.nodes]).apps


@contextmanager
def changing_schema() -> Iterator[None]:
    """One transaction, so that a change which fails or is killed leaves a database that the old version still opens."""
    # SQLite rebuilds tables with its foreign keys off, and cannot turn them off within a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


@contextmanager
def keeping_row_numbers() -> Iterator[None]:
    """SQLite forgets the numbers of deleted rows when it rebuilds a table, and would give them out again.

    The audit log and the queued erasure of a patient's folder would then take a new patient for the deleted one.
    """
    if not settings.EMBEDDED or not connection.introspection.table_names():
        yield
        return
    with connection.cursor() as cursor:
        last_numbers = cursor.execute("SELECT seq, name FROM sqlite_sequence").fetchall()
        yield
        cursor.executemany("UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", last_numbers)


def check_foreign_keys(*_: Any) -> None:
    """PostgreSQL alters no table that has checks waiting for the commit. SQLite's schema editor checks by itself."""
    if not settings.EMBEDDED:
        connection.check_constraints()


def migrate(only: Collection[str] | None = None) -> None:
    """Apply the migrations that are missing, or `only` those of an older version. Call it within `changing_schema`."""
    executor = MigrationExecutor(connection, progress_callback=check_foreign_keys)
    newest = executor.loader.graph.leaf_nodes()
    plan = [step for step in executor.migration_plan(newest) if only is None or str(step[0]) in only]
    with keeping_row_numbers():
        executor.migrate(newest, plan)


def drop_tables() -> None:
    """Only ContourLoop's own, since the database may hold others. Call it within `changing_schema`."""
    recorder = MigrationRecorder(connection)
    if recorder.has_table():
        with connection.schema_editor() as editor:
            for model in stored_models().get_models():
                if model._meta.managed and not model._meta.proxy:
                    editor.delete_model(model)
        recorder.flush()
