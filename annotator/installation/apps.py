from typing import Any

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


def turn_off_jit(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """PostgreSQL compiles a query that it expects to be slow, which takes longer than any of ours runs."""
    if connection.vendor == "postgresql":
        with connection.connection.cursor() as cursor:
            cursor.execute("SET jit = off")


class InstallationConfig(AppConfig):
    name = "annotator.installation"
    label = "operations"  # Its table and its migrations are stored under this name.

    def ready(self) -> None:
        connection_created.connect(turn_off_jit)
