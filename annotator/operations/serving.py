"""`contourloop serve`: the web server, a worker for each queue, and the housekeeping between them."""

import logging
import os
import socket
import sys

import click
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections

from annotator.accounts.first_account import first_account_path
from annotator.iterations.scheduling import start_due_iterations
from annotator.jobs.kinds import Queue
from annotator.jobs.recovery import recover_jobs
from annotator.operations.supervisor import supervise
from imaging.errors import InputError

logger = logging.getLogger(__name__)


def keep_house() -> None:
    close_old_connections()
    try:
        recover_jobs()
        start_due_iterations()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database cannot be reached: %s", error)


def serve_everything(host: str, port: int) -> None:
    # Listening here first gives a clear error for a taken port, and makes the printed link work at once.
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port.") from error
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    os.environ["CONTOURLOOP_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, shown])
    web = [
        *(sys.executable, "-m", "gunicorn", "annotator.wsgi", f"--bind=fd://{listener.fileno()}"),
        *("--workers=1", "--threads=8", "--graceful-timeout=2", "--log-level=warning", "--no-control-socket"),
    ]
    workers = {f"{queue} worker": [sys.executable, "-m", "annotator.cli", "worker", queue] for queue in Queue}
    click.echo(f"ContourLoop is at http://{shown}:{port}/ and keeps its data in {settings.HOME}. Ctrl+C stops it.")
    if path := first_account_path():
        click.echo(f"Create the first account with this one-time link: http://{shown}:{port}{path}")
    supervise({"web server": web, **workers}, tick=keep_house, keep_open=[listener.fileno()])
