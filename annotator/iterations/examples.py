"""The truth and the unlabelled scans that an iteration learns from."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from django.db import transaction

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import confirmed_layers, example_of, truths
from annotator.projects.models import Project
from annotator.scans.models import Patient, Scan, Split
from imaging.layers import Layer
from imaging.volume import Volume
from models_zoo.example import Example, Unlabelled


@transaction.atomic
def take_truths(project: Project, split: str) -> list[ReadingLayer]:
    """A split's truths, in the order of their scans. From now on their patients stay in that split."""
    found = truths(project, split=split)
    Patient.objects.filter(pk__in=found.values("scan__patient"), split=split).update(split_fixed=True)
    return list(found.filter(scan__patient__split_fixed=True))


def examples_of(project: Project, parts: Sequence[ReadingLayer]) -> list[tuple[int, Example]]:
    """One for each scan, with its patient's id. `parts` are in the order of their scans."""
    by_scan = (list(group) for _, group in groupby(parts, key=attrgetter("scan_id")))
    return [(group[0].scan.patient_id, example_of(project, group)) for group in by_scan]


def unlabelled_scans(project: Project, layer: Layer) -> list[Unlabelled]:
    """The training patients' scans in which nobody has confirmed any of the layer. Each is named by its number.

    A model that has learned only from CT has nothing to say of an X-ray, nor the other way round.
    """
    scans = project.scans.filter(patient__split=Split.TRAIN, damaged=False).exclude(status=Scan.Status.EXCLUDED)
    scans = scans.filter(is_xray__in=truths(project, layer, Split.TRAIN).values("scan__is_xray"))
    scans = scans.exclude(pk__in=confirmed_layers(project, layer).values("scan"))
    return [Unlabelled(str(pk), partial(_take_scan, pk)) for pk in scans.order_by("pk").values_list("pk", flat=True)]


def _take_scan(pk: int) -> Volume | None:
    """From now on its patient stays a training patient. One that a lead has just moved or deleted is left alone."""
    Patient.objects.filter(scans=pk, split=Split.TRAIN, split_fixed=False).update(split_fixed=True)
    scans = Scan.objects.filter(pk=pk, patient__split=Split.TRAIN, patient__split_fixed=True)
    return scan.volume() if (scan := scans.select_related("project", "patient").first()) else None
