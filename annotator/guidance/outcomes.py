"""What has become of a region. It is read from the saved masks, so it follows every confirmation and every undo."""

from collections import defaultdict
from collections.abc import Collection
from enum import StrEnum

from django.db.models import F

from active_learning.regions.lattice import window
from annotator.annotation.holding import UNFINISHED
from annotator.annotation.models import SliceVersion
from annotator.annotation.offered_labels import unreviewed_labels
from annotator.guidance.models import Region
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.masks import CONFIRMED, unpack_slice


class Outcome(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    SKIPPED = "skipped"
    CLOSED = "closed"  # Its scan was finished or excluded without it.
    TAKEN = "taken"  # It is open, but other readers have its scan. Only the queue says so.


def outcomes_of(project: Project, regions: Collection[Region]) -> dict[int, Outcome]:
    """By id, for regions from `regions_of`."""
    confirmed = _confirmed(project, regions)

    def outcome(region: Region) -> Outcome:
        if region.pk in confirmed:
            return Outcome.CONFIRMED
        if region.assessment.scan.status not in UNFINISHED:
            return Outcome.CLOSED
        return Outcome.SKIPPED if region.skipped else Outcome.OPEN

    return {region.pk: outcome(region) for region in regions}


def _confirmed(project: Project, regions: Collection[Region]) -> set[int]:
    """The ids of those that some reading has confirmed whole, for all of today's labels."""
    on_slice = defaultdict(list)
    for region in regions:
        on_slice[region.assessment.scan_id, region.assessment.layer_id, region.figures["slice_index"]].append(region)
    versions = SliceVersion.objects.filter(
        reading__scan__in={scan for scan, _, _ in on_slice},
        index__in={index for _, _, index in on_slice},
        reading__layers__layer=F("layer"),
        current=True,
        any_confirmed=True,
    )
    confirmed, partly = set(), {}
    for pk, scan, layer, index, whole, offered, absent in versions.values_list(
        "pk", "reading__scan", "layer", "index", "all_confirmed", "offered", "reading__layers__absent"
    ):
        found = on_slice.get((scan, layer, index))
        if found and not unreviewed_labels(project.layer_by_id(layer), offered, absent):
            if whole:
                confirmed |= {region.pk for region in found}
            else:
                partly[pk] = found
    scans = Scan.objects.in_bulk({found[0].assessment.scan_id for found in partly.values()})
    for pk, packed in SliceVersion.objects.filter(pk__in=partly).values_list("pk", "marks"):
        marks = unpack_slice(bytes(packed), scans[partly[pk][0].assessment.scan_id].grid.shape[1:])
        confirmed |= {region.pk for region in partly[pk] if marks[window(region.figures["box"])].min() >= CONFIRMED}
    return confirmed
