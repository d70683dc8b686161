"""When an iteration starts."""

from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction
from django.db.models import Max, Sum

from annotator.accounts.models import User
from annotator.annotation.truth import truths
from annotator.iterations.choosing import choose
from annotator.jobs.kinds import TRAIN, Queue
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job, send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Split
from imaging.errors import InputError

# Six slices already train a useful model. Later rounds wait for a quarter more, so that each can make a difference.
MIN_NEW_SLICES = 6
MIN_GROWTH = 0.25


def training_slices(project: Project) -> int:
    """Wholly confirmed, in each scan's layer that has most."""
    by_scan = truths(project, split=Split.TRAIN).order_by().values("scan").annotate(slices=Max("confirmed_slices"))
    return by_scan.aggregate(total=Sum("slices", default=0))["total"]


def slices_until_due(project: Project) -> int:
    """Counted from the last iteration asked for, so that one that failed or was cancelled is not started again."""
    last = Job.objects.filter(project=project).of_kind(TRAIN).first()
    before = last.arguments["slices"] if last else 0
    return max(0, before + max(MIN_NEW_SLICES, round(before * MIN_GROWTH)) - training_slices(project))


@transaction.atomic
def record_iteration(
    project: Project, *, by: User | None = None, seconds: float | None = None, models: Mapping[str, str] | None = None
) -> Job:
    """Create the job of the project's next iteration, for the caller to send or to run. `models` are chosen first."""
    project = choose(project, models) if models else lock_project(project)
    if Job.objects.filter(project=project).of_kind(TRAIN).unfinished().exists():
        raise InputError("An iteration is already running in this project.")
    if not project.architectures:
        raise InputError("Every layer is set to a classical method, so there is nothing to train.")
    seconds = seconds or project.train_seconds
    return record_job(TRAIN, project, by=by, seconds=seconds, slices=training_slices(project))


def start_due_iterations() -> None:
    """Busy projects wait, so that a large import is trained on once and whole."""
    busy = Job.objects.unfinished().exclude(queue=Queue.PROPOSALS).values("project")
    for project in Project.objects.filter(auto_train=True, archived=False).exclude(pk__in=busy):
        if slices_until_due(project) == 0:
            with suppress(InputError):  # Someone asked for one just now, or no layer is trained.
                send(record_iteration(project))
