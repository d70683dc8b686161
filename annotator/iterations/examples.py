"""The confirmed readings that iterations learn from and are measured on."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading, SliceVersion
from annotator.annotation.truth import truth_readings
from annotator.projects.models import Project
from annotator.scans.models import Patient, Split
from imaging.errors import InputError
from models_zoo.example import Example


def confirmed_readings(project: Project, split: Split, layer: str | None = None) -> QuerySet[Reading]:
    confirmed = SliceVersion.objects.filter(reading=OuterRef("pk"), current=True, any_confirmed=True)
    if layer:
        confirmed = confirmed.filter(layer=layer)
    return truth_readings(project).filter(Exists(confirmed), scan__patient__split=split)


@transaction.atomic
def take_readings(project: Project, split: Split) -> dict[int, list[int]]:
    """The ids of a split's readings, by patient id. From now on those patients stay in that split."""
    readings = confirmed_readings(project, split)
    Patient.objects.filter(pk__in=readings.values("scan__patient"), split=split).update(split_fixed=True)
    by_patient = defaultdict(list)
    for patient_id, reading_id in readings.filter(scan__patient__split_fixed=True).values_list("scan__patient", "pk"):
        by_patient[patient_id].append(reading_id)
    return by_patient


def load_reading(reading_id: int) -> Reading:
    reading = Reading.objects.select_related("scan__project").filter(pk=reading_id).first()
    if reading is None:
        raise InputError("A patient was deleted while the job ran. Retry it.")
    return reading


def example_of(reading_id: int) -> Example:
    return Example(
        name=str(reading_id),
        volume=lambda: load_reading(reading_id).scan.volume(),
        truth=lambda layer: read_truth(load_reading(reading_id), layer),
    )
