"""What commands share. Like the command modules, this imports Django only once it is needed."""

import fcntl
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import click

project_option = click.option("--project", "project_name", required=True, metavar="NAME", help="The project.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

ONLY_READING = ("backup", "export", "verify")
NOT_AUDITED = "This is not in the audit log."


def set_up_django() -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")
    django.setup()


def open_database(*, migrating: bool = True) -> None:
    """Create or upgrade it. Without `migrating`, its tables stay as they are, and today's models may not fit them."""
    from django.conf import settings
    from django.db import OperationalError, connection

    set_up_django()
    from annotator.installation import schema
    from annotator.outages import full_disk

    with (settings.HOME / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        context = click.get_current_context(silent=True)
        if settings.EMBEDDED and context and context.command.name in ONLY_READING and connection.connection is None:
            read_alone_if_need_be()
        try:
            applied = schema.applied_migrations()
        except OperationalError as error:
            if full_disk(error):
                raise
            raise click.ClickException(f"The database cannot be opened: {error}") from error
        if migrating and schema.known_migrations() - applied:
            if applied:
                click.echo("Upgrading the database. If this is interrupted, it stays as it was.", err=True)
            with schema.changing_schema():
                schema.migrate()


def read_alone_if_need_be() -> None:
    """On a full disk SQLite cannot make the file through which processes share it, but one alone can still read."""
    from django.db import connection

    try:
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_IOERR", "SQLITE_FULL")):
            options = connection.settings_dict["OPTIONS"]
            options["init_command"] = f"PRAGMA locking_mode=EXCLUSIVE; {options['init_command']}"


@contextmanager
def unless_disk_is_full(what: str) -> Iterator[None]:
    """For a record that a command can do without, so that data can still be taken off a full disk."""
    from annotator.outages import explain_outage, full_disk

    try:
        yield
    except Exception as error:
        if not full_disk(error):
            raise
        click.echo(f"{what} {explain_outage(error, naming_disk=True)}", err=True)


def open_installation() -> None:
    """Call it before importing any model."""
    open_database()
    from annotator.installation.identity import check_secret_key, put_key_away

    check_secret_key()
    put_key_away()


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Show `(fraction, message)` reports on stderr."""
    from tqdm import tqdm

    # A log file gets a line now and then rather than a redrawn bar.
    interval = 0.1 if os.isatty(2) else 5
    with tqdm(total=1, bar_format="{percentage:3.0f}% |{bar:20}| {desc}", mininterval=interval, miniters=0) as bar:

        def show(fraction: float, message: str) -> None:
            bar.set_description_str(message, refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield show
        show(1, "")


def print_result(result: dict[str, Any], *, as_json: bool) -> None:
    """Print the result whole as JSON, or its `summary` for a person."""
    click.echo(json.dumps(result) if as_json else result["summary"])
