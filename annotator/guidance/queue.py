"""The region queue: the squares, across many scans, that are most worth correcting before the next iteration."""

from collections.abc import Collection
from contextlib import suppress
from math import ceil

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from active_learning.selection.region import Region as Figures
from active_learning.selection.selectors import SELECTORS
from annotator.accounts.models import User
from annotator.annotation.assistance import ai_layers_of
from annotator.annotation.holding import UNFINISHED, release, reservations_of, reserve, scans_open_to
from annotator.audit.recording import automatically
from annotator.guidance.models import Policy, Region
from annotator.guidance.outcomes import Outcome, outcomes_of
from annotator.guidance.sources import assessments_of, ranked_versions
from annotator.iterations.scheduling import record_iteration
from annotator.jobs.queueing import send
from annotator.projects.models import Project
from annotator.projects.services import lock_project
from annotator.scans.models import Split
from imaging.errors import InputError
from imaging.layers import Layer

QUEUE_LENGTH = 30
MOST_SCANS = 200


def regions_of(project: Project) -> QuerySet[Region]:
    regions = Region.objects.filter(assessment__in=assessments_of(project))
    return regions.select_related("assessment__layer", "assessment__scan").defer("assessment__scan__geometry")


def queued(project: Project) -> QuerySet[Region]:
    return regions_of(project).filter(position__isnull=False).order_by("position")


def outcomes_for(reader: User, project: Project, regions: Collection[Region]) -> dict[int, Outcome]:
    """A region is open to a reader only if they could be given its scan."""
    outcomes = outcomes_of(project, regions)
    scans = scans_open_to(project, reader).filter(pk__in=[region.assessment.scan_id for region in regions])
    free = set(scans.values_list("pk", flat=True))
    taken = [x.pk for x in regions if outcomes[x.pk] == Outcome.OPEN and x.assessment.scan_id not in free]
    return outcomes | dict.fromkeys(taken, Outcome.TAKEN)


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
    regions = list(regions_of(project).filter(assessment__in=first, offered=True).defer("look").order_by("pk"))
    outcomes = outcomes_of(project, regions)
    return [(region.pk, Figures(**region.figures)) for region in regions if outcomes[region.pk] == Outcome.OPEN]


@transaction.atomic
def next_region(project: Project, reader: User, *, after: int | None = None) -> Region | None:
    """Reserve the scan of the first region left that is open to the reader, instead of whatever they had reserved.

    The region `after` is skipped, unless its saved marks are confirmed. The other regions of its scan come next, since
    that is loaded already.
    """
    project = lock_project(project)
    regions = list(queued(project))
    outcomes = outcomes_of(project, regions)
    last = next((region for region in regions if region.pk == after), None)
    if last and outcomes[last.pk] == Outcome.OPEN:
        outcomes[last.pk] = Outcome.SKIPPED
    if last:
        Region.objects.filter(pk=last.pk).update(skipped=outcomes[last.pk] == Outcome.SKIPPED)
    left = [region for region in regions if outcomes[region.pk] == Outcome.OPEN]
    if last and not left and Outcome.CONFIRMED in outcomes.values():
        _learn_from_queue(project)
    release(reservations_of(project, reader))
    scans = scans_open_to(project, reader).filter(pk__in=[region.assessment.scan_id for region in left])
    open_to_reader, loaded = set(scans.values_list("pk", flat=True)), last and last.assessment.scan_id
    for region in sorted(left, key=lambda each: each.assessment.scan_id != loaded):
        scan, layer = region.assessment.scan, project.layer_by_id(region.assessment.layer_id)
        if scan.pk in open_to_reader and layer in ai_layers_of(scan) and reserve(project, scan.pk, reader):
            return region
    return None


def _learn_from_queue(project: Project) -> None:
    """Regions are not whole slices, so they never make an iteration fall due by themselves."""
    if project.auto_train:
        with automatically(), suppress(InputError):  # One is running already.
            send(record_iteration(project))
