"""Imported masks that would take the place of confirmed work."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Self

import numpy as np
from django.db.models import QuerySet

from annotator.annotation.marks import read_confirmed
from annotator.annotation.models import Reading, ReadingLayer
from annotator.annotation.truth import truth_mask, truths
from annotator.imports.models import MaskSource
from annotator.imports.sealing import pseudonyms
from annotator.projects.models import Project
from annotator.scans.models import Scan
from imaging.grid import Grid
from imaging.layout import Layout
from imaging.masks import IGNORE, Mask

EARLIER_IMPORT = "an earlier import"


@dataclass(frozen=True)
class IncomingMasks:
    """A scan's masks by layer, on `grid`, with the paths of the files that each is made of."""

    grid: Grid
    masks: dict[str, Mask] = field(default_factory=dict)
    paths: Mapping[str, Sequence[PurePosixPath]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def on(self, scan: Scan) -> Self:
        """In the order in which the scan is stored."""
        turn = Layout.between(self.grid, scan.grid)
        masks = {name: np.ascontiguousarray(turn.array(mask)) for name, mask in self.masks.items()}
        return replace(self, grid=scan.grid, masks=masks)

    def digest(self, layer: str) -> str:
        """Empty for uploads, since a browser does not say from which folder they came."""
        paths = sorted(set(self.paths[layer]))
        return pseudonyms().uid("\n".join(map(str, paths))) if all(path.is_absolute() for path in paths) else ""


@dataclass(frozen=True)
class Replacement:
    """Two kinds need no question: `again`, the mask imported before a reader corrected it, which changes nothing;
    and `update`, a new version of the files imported before, in the same place, which replaces the old."""

    scan_id: int
    scan: str
    layer_id: int
    layer: str
    reader: str
    again: bool = False
    update: bool = False

    def __str__(self) -> str:
        return f"{self.scan}: {self.layer}, confirmed by {self.reader}"

    @property
    def key(self) -> tuple[int, int]:
        return self.scan_id, self.layer_id

    @property
    def needs_consent(self) -> bool:
        return not (self.again or self.update)


def confirmed_work(project: Project) -> QuerySet[ReadingLayer]:
    return truths(project).select_related("reading__reader")


def confirmed_by(reading: Reading) -> str:
    if reading.source == Reading.Source.IMPORTED:
        return EARLIER_IMPORT
    return reading.reader.username if reading.reader else "a consensus"


def compare_with_confirmed(scan: Scan, incoming: IncomingMasks) -> tuple[list[Replacement], list[str]]:
    """What the masks would replace, and the layers in which they are just what people have confirmed."""
    replacements, same = [], []
    imported = scan.readings.filter(source=Reading.Source.IMPORTED).first()
    for truth in confirmed_work(scan.project).filter(scan=scan, layer__name__in=list(incoming.masks)):
        layer = scan.project.layer_by_id(truth.layer_id)
        mask = incoming.masks[layer.name]
        facts = scan.pk, scan.name, layer.id, layer.name, confirmed_by(truth.reading)
        before = read_confirmed(imported, layer) if imported else None
        if truth.reading == imported:
            if before is not None and ((before != layer.relabelled(mask)) & (before != IGNORE)).any():
                sources = MaskSource.objects.filter(scan=scan, layer=layer.id, digest=incoming.digest(layer.name))
                replacements.append(Replacement(*facts, update=sources.exclude(digest="").exists()))
        elif np.array_equal(truth_mask(truth, layer), mask):
            same.append(layer.name)
        else:
            again = before is not None and np.array_equal(before, layer.relabelled(mask))
            replacements.append(Replacement(*facts, again=again))
    return replacements, same


def record_sources(scan: Scan, incoming: IncomingMasks, layers: Iterable[str]) -> None:
    for name in layers:
        digest = {"digest": incoming.digest(name)}
        MaskSource.objects.update_or_create(scan=scan, layer_id=scan.project.layer(name).id, defaults=digest)
