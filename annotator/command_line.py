"""What commands share. Like the command modules, this imports Django only once it is needed."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

project_option = click.option("--project", "project_name", required=True, metavar="NAME", help="The project.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def set_up_django() -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")
    django.setup()


def open_database(*, migrating: bool = True) -> None:
    """Create or upgrade it. Without `migrating`, its tables stay as they are, and today's models may not fit them."""
    from django.conf import settings
    from django.db import OperationalError

    set_up_django()
    from annotator.installation import schema

    with (settings.HOME / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            applied = schema.applied_migrations()
        except OperationalError as error:
            raise click.ClickException(f"The database cannot be opened: {error}") from error
        if migrating and schema.known_migrations() - applied:
            if applied:
                click.echo("Upgrading the database. If this is interrupted, it stays as it was.", err=True)
            with schema.changing_schema():
                schema.migrate()


def open_installation() -> None:
    """Call it before importing any model."""
    open_database()
    from annotator.installation.identity import check_secret_key

    check_secret_key()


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
