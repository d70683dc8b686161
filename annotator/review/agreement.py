"""Agreement between the readers of a scan."""

from itertools import combinations
from typing import Any

from django.db.models import Avg, Count, F, QuerySet
from django.db.models.functions import Greatest, Least

from annotator.annotation.marks import as_shown, saved_slices
from annotator.annotation.models import Reading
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


def current_agreements() -> QuerySet[Agreement]:
    finished: dict[str, object] = {"first__status": Reading.Status.FINISHED, "second__status": Reading.Status.FINISHED}
    finished |= {"layer__retired": False}
    return Agreement.objects.filter(first_revision=F("first__head"), second_revision=F("second__head"), **finished)


def confusion_of(first: Reading, second: Reading, layer: Layer) -> Confusion:
    shape = first.scan.grid.shape[1:]
    ours, theirs = (as_shown(each, layer, saved_slices(each, layer, each.head)) for each in (first, second))
    confusion = Confusion()
    for index in ours.keys() & theirs.keys():
        confusion.add(*(truth_of(unpack_slice(shown[index].marks, shape)) for shown in (ours, theirs)))
    return confusion


def measure_scan(scan: Scan) -> QuerySet[Agreement]:
    """Every pair's agreement in every layer, measuring only what has changed."""
    current = current_agreements().filter(first__scan=scan)
    known = set(current.values_list("first", "second", "layer"))
    for first, second in combinations(scan.readings.filter(pk__in=opinions()).order_by("pk"), 2):
        for layer in scan.project.layers:
            if (first.pk, second.pk, layer.id) not in known:
                confusion = confusion_of(first, second, layer)
                revisions = {"first_revision": first.head, "second_revision": second.head}
                scores = {"dice": confusion.dice, "kappa": confusion.kappa}
                first.agreements.update_or_create(second=second, layer_id=layer.id, defaults=revisions | scores)
    return current.select_related("first__reader", "second__reader", "layer").order_by("layer", "first", "second")


def measure_project(job: Job, progress: Progress) -> dict[str, Any]:
    in_project = opinions().filter(scan__project=job.project).order_by()
    readers = dict(in_project.values_list("scan").annotate(Count("pk")))
    in_project_pairs = current_agreements().filter(first__scan__project=job.project)
    measured = dict(in_project_pairs.values_list("first__scan").annotate(Count("pk")))
    layers = len(job.project.layers)
    stale = [scan for scan, count in readers.items() if measured.get(scan, 0) < layers * count * (count - 1) // 2]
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
