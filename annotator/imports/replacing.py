"""Imported masks that would take the place of what people have confirmed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from annotator.annotation.marks import read_confirmed
from annotator.annotation.models import Reading, ReadingLayer
from annotator.annotation.truth import truth_mask, truths
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.masks import Mask

BY_PEOPLE = (Reading.Source.PERSON, Reading.Source.CONSENSUS)


@dataclass(frozen=True)
class Replacement:
    """`again` if the mask is the one imported before, which a reader has corrected since."""

    scan_id: int
    scan: str
    layer_id: int
    layer: str
    reader: str
    again: bool

    def __str__(self) -> str:
        return f"{self.scan}: {self.layer}, confirmed by {self.reader}"

    @property
    def key(self) -> tuple[int, int]:
        return self.scan_id, self.layer_id


def truths_by_people(project: Project) -> QuerySet[ReadingLayer]:
    return truths(project).filter(reading__source__in=BY_PEOPLE).select_related("reading__reader")


def compare_with_people(scan: Scan, masks: Mapping[str, Mask]) -> tuple[list[Replacement], list[str]]:
    """What the masks would replace, and the layers in which they are just what people have confirmed."""
    replacements, same = [], []
    imported = scan.readings.filter(source=Reading.Source.IMPORTED).first()
    for truth in truths_by_people(scan.project).filter(scan=scan, layer__name__in=list(masks)):
        layer, reading = scan.project.layer_by_id(truth.layer_id), truth.reading
        if np.array_equal(truth_mask(truth, layer), masks[layer.name]):
            same.append(layer.name)
            continue
        before = read_confirmed(imported, layer) if imported else None
        again = before is not None and np.array_equal(before, layer.relabelled(masks[layer.name]))
        reader = reading.reader.username if reading.reader else "a consensus"
        replacements.append(Replacement(scan.pk, scan.name, layer.id, layer.name, reader, again))
    return replacements, same
