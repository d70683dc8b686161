"""The region queue: the squares, across many scans, that are most worth correcting before the next iteration."""

from contextlib import suppress
from math import ceil

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from active_learning.regions.lattice import window
from active_learning.selection.region import Region as Figures
from active_learning.selection.selectors import SELECTORS
from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.marks import as_shown, saved_slices
from annotator.guidance.models import Policy, Region
from annotator.guidance.sources import assessments_of, ranked_versions
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.queueing import send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Scan, Split
from annotator.worklist.next_scan import reserve, scans_open_to
from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import CONFIRMED, unpack_slice

QUEUE_LENGTH = 30
MOST_SCANS = 200
UNFINISHED = [Scan.Status.NEW, Scan.Status.IN_PROGRESS]


def regions_of(project: Project) -> QuerySet[Region]:
    regions = Region.objects.filter(assessment__in=assessments_of(project))
    return regions.select_related("assessment__layer", "assessment__scan").defer("assessment__scan__geometry")


def queued(project: Project) -> QuerySet[Region]:
    return regions_of(project).filter(position__isnull=False).order_by("position")


@transaction.atomic
def fill_queue(project: Project) -> None:
    """The layers take turns, since one layer's scores cannot be compared with another's."""
    project = lock_project(project)
    by_layer = [rows for layer in ranked_versions(project) if (rows := _offered(project, layer))]
    selector, rng = SELECTORS[Policy.of(project).selector], np.random.default_rng(project.iteration)
    turns = []
    for ids, offered in (zip(*each, strict=True) for each in by_layer):
        chosen = selector(offered, project.iteration, rng).choose(ceil(QUEUE_LENGTH / len(by_layer)))
        turns += [(turn, ids[offered.index(region)]) for turn, region in enumerate(chosen)]
    in_order = sorted(turns, key=lambda each: each[0])[:QUEUE_LENGTH]
    queued(project).update(position=None)
    Region.objects.bulk_update([Region(pk=pk, position=place) for place, (_, pk) in enumerate(in_order)], ["position"])


def _offered(project: Project, layer: Layer) -> list[tuple[int, Figures]]:
    """The open regions that the layer's most instructive training scans offer, with their ids."""
    scans = project.scans.filter(status__in=UNFINISHED, patient__split=Split.TRAIN)
    assessments = assessments_of(project).filter(layer=layer.id, scan__in=scans, model__active=True)
    first = list(assessments.order_by("-priority")[:MOST_SCANS])
    rows = Region.objects.filter(assessment__in=first, offered=True, outcome=Region.Outcome.OPEN).order_by("pk")
    return [(pk, Figures(**figures)) for pk, figures in rows.values_list("pk", "figures")]


def is_confirmed(region: Region, layer: Layer) -> bool:
    scan, index, box = region.assessment.scan, region.figures["slice_index"], region.figures["box"]
    return any(
        unpack_slice(shown.marks, scan.grid.shape[1:])[window(box)].min() >= CONFIRMED
        for reading in scan.readings.all()
        for shown in as_shown(reading, layer, saved_slices(reading, layer).filter(index=index)).values()
    )


@transaction.atomic
def next_region(project: Project, reader: User, *, after: int | None = None) -> Region | None:
    """Reserve the scan of the first region left that is open to the reader.

    The region `after` is closed first: as confirmed if its saved marks say so, and else as skipped. The other regions
    of its scan come next, since that is loaded already.
    """
    project = lock_project(project)
    left = queued(project).filter(outcome=Region.Outcome.OPEN)
    open_to_reader = left.filter(assessment__scan__in=scans_open_to(project, reader).values("pk"))
    closed, chosen = 0, None
    if last := left.filter(pk=after or 0).first():
        confirmed = is_confirmed(last, project.layer_by_id(last.assessment.layer_id))
        closed += _close(last, Region.Outcome.CONFIRMED if confirmed else Region.Outcome.SKIPPED)
    loaded = last and last.assessment.scan_id
    for region in sorted(open_to_reader, key=lambda each: each.assessment.scan_id != loaded):
        layer = project.layer_by_id(region.assessment.layer_id)
        if is_confirmed(region, layer):
            closed += _close(region, Region.Outcome.CONFIRMED)
        elif layer in ai_layers_of(region.assessment.scan):
            chosen = region
            reserve(region.assessment.scan_id, reader)
            break
    if closed and not left.filter(assessment__scan__status__in=UNFINISHED).exists():
        _learn_from_queue(project)
    return chosen


def _close(region: Region, outcome: Region.Outcome) -> int:
    return Region.objects.filter(pk=region.pk).update(outcome=outcome)


def _learn_from_queue(project: Project) -> None:
    """Regions are not whole slices, so they never make an iteration fall due by themselves."""
    if project.auto_train and queued(project).filter(outcome=Region.Outcome.CONFIRMED).exists():
        with suppress(InputError):  # One is running already.
            send(record_iteration(project))
