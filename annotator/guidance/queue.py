"""The region queue: the squares, across many scans, that are most worth correcting before the next iteration."""

from contextlib import suppress

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from active_learning.regions.lattice import window
from active_learning.selection.region import Region as Figures
from active_learning.selection.selectors import SELECTORS
from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.models import SliceVersion
from annotator.guidance.models import Policy, Region, Survey
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.queueing import send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.worklist.next_scan import reserve, scans_open_to
from imaging.errors import InputError
from imaging.layers import LESIONS
from imaging.masks import CONFIRMED, unpack_slice

QUEUE_LENGTH = 30
MOST_SCANS = 200


def queued(project: Project) -> QuerySet[Region]:
    regions = Region.objects.filter(survey__scan__project=project, position__isnull=False)
    regions = regions.select_related("survey__scan__patient", "survey__scan__project")
    return regions.defer("survey__scan__geometry").order_by("position")


@transaction.atomic
def fill_queue(project: Project) -> None:
    lock_project(project)
    scans = project.scans.filter(status__in=[Scan.Status.NEW, Scan.Status.IN_PROGRESS], patient__split=Split.TRAIN)
    surveys = list(Survey.objects.filter(scan__in=scans, model__active=True).order_by("-priority")[:MOST_SCANS])
    rows = Region.objects.filter(survey__in=surveys, offered=True, outcome=Region.Outcome.OPEN).order_by("pk")
    stored = list(rows.values_list("pk", "figures"))
    offered = [Figures(**figures) for _, figures in stored]
    selector = SELECTORS[Policy.of(project).selector](
        offered, project.iteration, np.random.default_rng(project.iteration)
    )
    queued(project).update(position=None)
    chosen = [stored[offered.index(region)][0] for region in selector.choose(QUEUE_LENGTH)]
    Region.objects.bulk_update([Region(pk=pk, position=position) for position, pk in enumerate(chosen)], ["position"])


def is_confirmed(region: Region) -> bool:
    scan, figures = region.survey.scan, region.figures
    saved = SliceVersion.objects.filter(reading__scan=scan, layer=LESIONS, index=figures["slice_index"], current=True)
    return any(
        unpack_slice(bytes(marks), scan.grid.shape[1:])[window(figures["box"])].min() >= CONFIRMED
        for marks in saved.values_list("marks", flat=True)
    )


@transaction.atomic
def next_region(project: Project, reader: User, *, after: int | None = None) -> Region | None:
    """Reserve the scan of the first region left that is open to the reader.

    The region `after` is closed first: as confirmed if its saved marks say so, and else as skipped. The other regions
    of its scan come next, since that is loaded already.
    """
    project = lock_project(project)
    left = queued(project).filter(outcome=Region.Outcome.OPEN)
    open_to_reader = left.filter(survey__scan__in=scans_open_to(project, reader).values("pk"))
    closed, chosen = 0, None
    if last := left.filter(pk=after or 0).first():
        closed += _close(last, Region.Outcome.CONFIRMED if is_confirmed(last) else Region.Outcome.SKIPPED)
    for region in sorted(open_to_reader, key=lambda each: last is None or each.survey_id != last.survey_id):
        if is_confirmed(region):
            closed += _close(region, Region.Outcome.CONFIRMED)
        elif LESIONS in ai_layers_of(region.survey.scan):
            chosen = region
            reserve(region.survey.scan_id, reader)
            break
    if closed and not left.filter(survey__scan__status__in=[Scan.Status.NEW, Scan.Status.IN_PROGRESS]).exists():
        _learn_from_queue(project)
    return chosen


def _close(region: Region, outcome: Region.Outcome) -> int:
    return Region.objects.filter(pk=region.pk).update(outcome=outcome)


def _learn_from_queue(project: Project) -> None:
    """Regions are not whole slices, so they never make an iteration fall due by themselves."""
    if project.auto_train and queued(project).filter(outcome=Region.Outcome.CONFIRMED).exists():
        with suppress(InputError):  # One is running already.
            send(record_iteration(project))
