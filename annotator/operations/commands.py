from pathlib import Path

import click

from annotator.command_line import json_option, open_database, open_installation, print_result, progress_bar
from annotator.jobs.kinds import Queue


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option(
    "--web-processes", type=click.IntRange(1, 64), help="By default 1 on SQLite, and otherwise one a core, up to 4."
)
@click.option("--workers/--no-workers", default=True, help="Whether to start a worker for each queue here.")
def serve(host: str, port: int, web_processes: int | None, workers: bool) -> None:
    """Start the web server and the workers. Ctrl+C stops them all."""
    open_installation()
    from annotator.installation.identity import key_warning
    from annotator.operations.serving import serve_everything

    if warning := key_warning():
        click.echo(warning, err=True)
    serve_everything(host, port, web_processes=web_processes, queues=list(Queue) if workers else [])


@click.command()
@click.argument("queues", nargs=-1, type=click.Choice([queue.value for queue in Queue]))
def worker(queues: tuple[str, ...]) -> None:
    """Run a worker for each queue named, or for all of them."""
    open_installation()
    from annotator.operations.serving import run_processes

    run_processes([Queue(queue) for queue in queues or Queue], web={})


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole installation to FILE, a new zip. The app may be running."""
    open_database(migrating=False)  # So that the version which wrote the database can restore the backup too.
    from annotator.operations.backup import write_backup

    with progress_bar() as show:
        summary = write_backup(file, show)
    click.echo(summary)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--lost-key", is_flag=True, help="Do without the old secret key, and so without the link table.")
def restore(file: Path, lost_key: bool) -> None:
    """Load the backup FILE of this or an older version into a new installation, on either database."""
    open_database(migrating=False)
    from annotator.operations.restoring import restore_backup

    with progress_bar() as show:
        summary = restore_backup(file, show, lost_key=lost_key)
    click.echo(summary)


@click.command()
@click.option("--compress", is_flag=True, help="Also compress the scans that version 0.1 stored.")
@json_option
def verify(compress: bool, as_json: bool) -> None:
    """Read every stored file, and name those that are damaged or missing. The app may be running."""
    open_installation()
    from annotator.operations.verifying import verify_files

    with progress_bar() as show:
        result = verify_files(show, compress=compress)
    print_result(result, as_json=as_json)
    if result["faults"]:
        raise click.exceptions.Exit(1)
