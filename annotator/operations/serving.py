"""`contourloop serve` and `contourloop worker`: the web server, the workers, and the housekeeping between them."""

import itertools
import logging
import os
import socket
from collections.abc import Sequence

import click
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from annotator.accounts.first_account import first_account_path
from annotator.administration.erasing import erase_deleted_projects
from annotator.audit.recording import automatically
from annotator.home import note_address
from annotator.imports.batches import forget_abandoned_imports
from annotator.iterations.scheduling import start_due_iterations
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker
from annotator.jobs.recovery import recover_jobs, release_dead_jobs
from annotator.operations.supervisor import supervise
from annotator.operations.tidying import forget_deleted_patients
from annotator.operations.workers import worker_name
from annotator.outages import explain_outage, riding_out_outages
from imaging.errors import InputError

logger = logging.getLogger(__name__)

ROUNDS_PER_SWEEP = 30


class Housekeeping:
    """Any number of machines may keep house at once."""

    def __init__(self) -> None:
        self.trouble = ""
        self.rounds = itertools.count()

    @automatically()
    def __call__(self) -> None:
        try:
            connection.close_if_unusable_or_obsolete()
            forget_deleted_patients()
            # After an outage every heartbeat looks stale, so running jobs get a round in which to beat again.
            if not self.trouble:
                recover_jobs()
                start_due_iterations()
                sweeping = next(self.rounds) % ROUNDS_PER_SWEEP == 0
                erase_deleted_projects(again=sweeping)
                if sweeping:
                    forget_abandoned_imports()
                    call_command("clearsessions")
            self.trouble = ""
        except Exception as error:  # Nothing that goes wrong here is a reason to stop serving.
            trouble = explain_outage(error) or repr(error)
            if trouble != self.trouble:
                logger.error("Housekeeping failed: %s", trouble, exc_info=not explain_outage(error))
            self.trouble = trouble


def run_processes(queues: Sequence[Queue], web: dict[str, Sequence[str]], keep_open: Sequence[int] = ()) -> None:
    workers = {f"{queue} worker": ["annotator.operations.worker_process", queue] for queue in queues}
    # Jobs left by a power cut or a SIGKILL are found now, so that their workers take them up as they start.
    release_dead_jobs()
    stopped = supervise({**web, **workers}, tick=Housekeeping(), keep_open=keep_open)
    with riding_out_outages():
        release_dead_jobs(on_purpose=True)
        Worker.objects.filter(name__in=[worker_name(queue, pid) for queue in queues for pid in stopped]).delete()


def listen(host: str, port: int) -> socket.socket:
    """Listening before the web server starts gives a clear error for a taken port, and a link that works at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port.") from error


def serve_everything(host: str, port: int, *, web_processes: int | None, queues: Sequence[Queue]) -> None:
    listener = listen(host, port)
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    os.environ["CONTOURLOOP_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, shown])
    web_processes = web_processes or (1 if settings.EMBEDDED else min(4, os.cpu_count() or 1))
    web = [
        *("gunicorn", "annotator.wsgi", f"--bind=fd://{listener.fileno()}", f"--workers={web_processes}"),
        *("--threads=8", "--preload", "--graceful-timeout=2", "--log-level=warning", "--no-control-socket"),
    ]
    address = settings.PUBLIC_URL or f"http://{shown}:{port}"
    note_address(settings.HOME, address)
    click.echo(f"ContourLoop is at {address}/ and keeps its data in {settings.HOME}. Ctrl+C stops it.")
    if path := first_account_path():
        click.echo(f"Create the first account with this one-time link: {address}{path}")
    run_processes(queues, {"web server": web}, keep_open=[listener.fileno()])
