"""Which scans a report is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from annotator.annotation.models import Reading, SliceVersion
from annotator.scans.models import Scan, Split
from imaging.errors import InputError

ALL = "all"
SPLITS = [Split.TEST.value, Split.VALIDATION.value, Split.TRAIN.value, ALL]


@dataclass(frozen=True)
class Case:
    """A reading that has confirmed part of a layer."""

    reading_id: int
    scan_id: int
    scan_name: str
    site: str
    patient_id: int
    patient_name: str
    split: str

    def reading(self) -> Reading:
        reading = Reading.objects.select_related("scan__project").filter(pk=self.reading_id).first()
        if reading is None:
            raise InputError("A patient was deleted while the report was being made. Retry it.")
        return reading


def cases_of(readings: QuerySet[Reading], layer: str) -> list[Case]:
    confirmed = SliceVersion.objects.filter(reading__in=readings, layer=layer, current=True, any_confirmed=True)
    usable = readings.filter(pk__in=confirmed.values("reading")).exclude(scan__status=Scan.Status.EXCLUDED)
    patient = ("scan__patient", "scan__patient__name", "scan__patient__split")
    rows = usable.order_by("scan__name").values_list("pk", "scan", "scan__name", "scan__site", *patient)
    return [Case(*row) for row in rows]


def choose_split(cases: Sequence[Case], preferred: Sequence[str]) -> tuple[str, list[Case]]:
    """The first of the preferred splits that has any case, with its cases."""
    options = ((split, [case for case in cases if split in (case.split, ALL)]) for split in preferred)
    return next((option for option in options if option[1]), (preferred[0], []))
