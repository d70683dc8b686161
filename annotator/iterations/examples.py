"""The truth that an iteration learns from."""

from itertools import groupby
from operator import attrgetter

from django.db import transaction

from annotator.annotation.models import ReadingLayer
from annotator.annotation.truth import example_of, truths
from annotator.projects.models import Project
from annotator.scans.models import Patient
from models_zoo.example import Example


@transaction.atomic
def take_truths(project: Project, split: str) -> list[ReadingLayer]:
    """A split's truths, in the order of their scans. From now on their patients stay in that split."""
    found = truths(project, split=split)
    Patient.objects.filter(pk__in=found.values("scan__patient"), split=split).update(split_fixed=True)
    return list(found.filter(scan__patient__split_fixed=True))


def examples_of(project: Project, parts: list[ReadingLayer]) -> list[tuple[int, Example]]:
    """One for each scan, with its patient's id. `parts` are in the order of their scans."""
    by_scan = (list(group) for _, group in groupby(parts, key=attrgetter("scan_id")))
    return [(group[0].scan.patient_id, example_of(project, group)) for group in by_scan]
