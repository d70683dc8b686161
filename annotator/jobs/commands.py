"""Running a job from a command."""

import time
from typing import TYPE_CHECKING, Any

import click

from annotator.command_line import progress_bar

if TYPE_CHECKING:
    from annotator.jobs.models import Job


def run_here(job: "Job") -> dict[str, Any]:
    """Run a job made by `record_job` in this process, and return its result."""
    from annotator.jobs.models import Job
    from annotator.jobs.running import run_job

    def refresh() -> None:
        try:
            job.refresh_from_db()
        except Job.DoesNotExist as error:
            raise click.ClickException("The project was deleted meanwhile.") from error

    with progress_bar() as show:
        run_job(job.pk, show)
        refresh()
        while job.state == Job.State.RUNNING:  # A worker took it first.
            show(job.progress, job.message)
            time.sleep(0.5)
            refresh()
        if job.state != Job.State.DONE:
            raise click.ClickException(job.message or "The job was cancelled.")
    return job.result
