"""The iteration job, with the lead's choices applied."""

from typing import Any

from annotator.guidance.deciding import layers_to_keep
from annotator.iterations.training import run_iteration
from annotator.jobs.models import Job
from imaging.progress import Progress


def run_guided_iteration(job: Job, progress: Progress) -> dict[str, Any]:
    return run_iteration(job, progress, keep=layers_to_keep(job.project))
