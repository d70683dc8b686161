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
from annotator.jobs.queueing import ask_for, send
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


def slices_by_layer(project: Project) -> dict[str, int]:
    """Those reviewed for every label, in each layer that is trained. An added label makes a new key, to count anew."""
    reviewed = truths(project, split=Split.TRAIN).filter(unreviewed=[]).order_by()
    slices = dict(reviewed.values_list("layer").annotate(Sum("confirmed_slices")))
    return {
        f"{layer.id}:{len(layer.labels) + len(layer.former_values)}": slices.get(layer.id, 0)
        for layer in project.layers
        if layer.name in project.architectures
    }


def slices_until_due(project: Project) -> int:
    """In the layer that is nearest.

    Counted from the last iteration asked for, so that one that failed or was cancelled is not started again.
    """
    last = Job.objects.filter(project=project).of_kind(TRAIN).first()
    asked = last.arguments if last else {"layers": {}}
    left = []
    for key, slices in slices_by_layer(project).items():
        # A job from before the upgrade has one count for all layers.
        before = asked["layers"].get(key, 0) if "layers" in asked else asked["slices"]
        left.append(before + max(MIN_NEW_SLICES, round(before * MIN_GROWTH)) - slices)
    return max(0, min(left, default=MIN_NEW_SLICES))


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
    what = f"iteration {project.iteration + 1}"
    return ask_for(what, TRAIN, project, by=by, seconds=seconds, layers=slices_by_layer(project))


def start_due_iterations() -> None:
    """Busy projects wait, so that a large import is trained on once and whole."""
    busy = Job.objects.unfinished().exclude(queue=Queue.PROPOSALS).values("project")
    for project in Project.objects.filter(auto_train=True, archived=False).exclude(pk__in=busy):
        if slices_until_due(project) == 0:
            with suppress(InputError):  # Someone asked for one just now, or no layer is trained.
                send(record_iteration(project))
