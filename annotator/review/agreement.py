"""Agreement between the readers of a scan."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

from django.db.models import Avg, Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest, Least

from annotator.annotation.marks import as_shown, saved_slices
from annotator.annotation.models import Reading, ReadingLayer
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.review.models import Agreement
from annotator.scans.models import Scan
from imaging.layers import Layer
from imaging.masks import truth_of, unpack_slice
from imaging.metrics.agreement import Confusion
from imaging.progress import Progress


def opinions() -> QuerySet[Reading]:
    """The readings that people finished by themselves, rather than by correcting another's."""
    finished = Reading.objects.filter(source=Reading.Source.PERSON, status=Reading.Status.FINISHED)
    return finished.filter(copied_from=None).order_by("pk")


def taken_over() -> QuerySet[ReadingLayer]:
    """The layers that began as another reading's, and so agree with it whatever their reader thinks."""
    return ReadingLayer.objects.filter(Q(own=False) | ~Q(inherited=[]))


def current_agreements() -> QuerySet[Agreement]:
    finished: dict[str, object] = {"first__status": Reading.Status.FINISHED, "second__status": Reading.Status.FINISHED}
    finished |= {"layer__retired": False}
    either = Q(reading=OuterRef("first")) | Q(reading=OuterRef("second"))
    independent = Agreement.objects.filter(~Exists(taken_over().filter(either, layer=OuterRef("layer"))))
    return independent.filter(first_revision=F("first__head"), second_revision=F("second__head"), **finished)


def confusion_of(first: Reading, second: Reading, layer: Layer) -> Confusion:
    shape = first.scan.grid.shape[1:]
    ours, theirs = (as_shown(each, layer, saved_slices(each, layer, each.head)) for each in (first, second))
    confusion = Confusion()
    for index in ours.keys() & theirs.keys():
        confusion.add(*(truth_of(unpack_slice(shown[index].marks, shape)) for shown in (ours, theirs)))
    return confusion


def unmeasured(scans: QuerySet[Scan], layers: Sequence[Layer]) -> dict[int, list[tuple[int, int, Layer]]]:
    """By scan, the pairs of readings whose agreement in a layer is not known as they are now."""
    known = set(current_agreements().filter(first__scan__in=scans).values_list("first", "second", "layer"))
    left_out = set(taken_over().filter(scan__in=scans).values_list("reading", "layer"))
    readings, missing = defaultdict(list), defaultdict(list)
    for scan_id, pk in opinions().filter(scan__in=scans).values_list("scan", "pk"):
        readings[scan_id].append(pk)
    for scan_id, of_scan in readings.items():
        for (first, second), layer in product(combinations(of_scan, 2), layers):
            if (first, second, layer.id) not in known and not left_out & {(first, layer.id), (second, layer.id)}:
                missing[scan_id].append((first, second, layer))
    return missing


def measure_scan(scan: Scan) -> QuerySet[Agreement]:
    """Every pair's agreement in every layer, measuring only what has changed."""
    for one, other, layer in unmeasured(Scan.objects.filter(pk=scan.pk), scan.project.layers)[scan.pk]:
        first, second = scan.readings.get(pk=one), scan.readings.get(pk=other)
        confusion = confusion_of(first, second, layer)
        revisions = {"first_revision": first.head, "second_revision": second.head}
        scores = {"dice": confusion.dice, "kappa": confusion.kappa}
        first.agreements.update_or_create(second=second, layer_id=layer.id, defaults=revisions | scores)
    current = current_agreements().filter(first__scan=scan)
    return current.select_related("first__reader", "second__reader", "layer").order_by("layer", "first", "second")


def measure_project(job: Job, progress: Progress) -> dict[str, Any]:
    stale = list(unmeasured(job.project.scans.all(), job.project.layers))
    for done, scan in enumerate(job.project.scans.filter(pk__in=stale)):
        progress(done / len(stale), "Comparing readers")
        measure_scan(scan)
    return {"summary": f"Compared the readers of {len(stale)} scan(s)."}


def agreement_by_pair(project: Project) -> QuerySet:
    """Each pair of readers' means over the scans they both read."""
    names = ["first__reader__username", "second__reader__username"]
    rows = current_agreements().filter(first__scan__project=project).exclude(first__scan__status=Scan.Status.EXCLUDED)
    pairs = rows.values("layer__name", first_reader=Least(*names), second_reader=Greatest(*names))
    means = pairs.annotate(scans=Count("pk"), mean_dice=Avg("dice"), mean_kappa=Avg("kappa"))
    return means.order_by("layer__name", "first_reader", "second_reader")
