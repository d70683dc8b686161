"""A layer's measurements, gathered by patient."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from statistics import fmean

import numpy as np

from annotator.annotation.models import ReadingLayer
from annotator.reports.statistics.agreement import Estimate, Numbers, measured
from annotator.reports.validation.measures import AUC, DICE, MEAN_DICE, OVERLAP, Key, Measure
from annotator.reports.validation.measuring import Measurement, main_part
from annotator.reports.validation.sources import Origin
from annotator.scans.models import Scan
from imaging.layers import Layer
from imaging.metrics.overlap import Overlap
from imaging.metrics.roc import Roc
from imaging.readers.label_mapping import sides_of
from models_zoo.evaluation import Score


@dataclass(frozen=True)
class ShownSlice:
    """The slice on which the masks differ most from the reference, with each mask's packed pixels there."""

    index: int
    mask: bytes
    truth: bytes
    baseline: bytes | None


@dataclass(frozen=True)
class ScanResult:
    reference: ReadingLayer
    assisted: bool
    reviewed: list[int]
    whole: bool
    masks: Measurement
    baseline: Measurement | None
    shown: ShownSlice

    @property
    def scan(self) -> Scan:
        return self.reference.scan

    @property
    def dice(self) -> float:
        return self.masks.score.dice


def overlaps_of(scans: Sequence[Measurement], layer: Layer) -> dict[str, Overlap]:
    """By part, over all the scans. A lung's side stands in for the label of that side."""
    score = pooled_score(scans)
    sides = {side: sum((scan.sides[side] for scan in scans), Overlap()) for side in scans[0].sides}
    listed = score.labels.keys() - set((sides and sides_of(layer)) or ()) if len(layer.labels) > 1 else set()
    labels = {label.name: score.labels[label.value] for label in layer.labels if label.value in listed}
    return labels | sides | {main_part(layer): score.together}


def patient_figures(scans: Sequence[Measurement], layer: Layer) -> dict[Key, float]:
    """Voxel counts are pooled over the patient's scans; the rest is averaged over their scans or slices."""
    values: dict[Key, list[float]] = defaultdict(list)
    for scan in scans:
        for key, value in (scan.by_scan | scan.by_slice).items():
            values[key] += measured(np.atleast_1d(value)).tolist()
    figures = {key: float(np.mean(found)) if found else nan for key, found in values.items()}
    main, score = main_part(layer), pooled_score(scans)
    if len(score.labels) > 1:
        figures[main, MEAN_DICE] = score.mean_dice
    for part, overlap in overlaps_of(scans, layer).items():
        # A label that the patient does not have would otherwise lift its mean with a perfect score.
        if part == main or not overlap.is_empty:
            figures |= {(part, ratio): getattr(overlap, name) for name, ratio in OVERLAP.items()}
    return figures | {(part, AUC): pooled_roc(scans, part).auc for part in scans[0].rocs}


def pooled_score(scans: Iterable[Measurement]) -> Score:
    return sum((scan.score for scan in scans), Score())


def pooled_roc(scans: Iterable[Measurement], part: str) -> Roc:
    return sum((scan.rocs[part] for scan in scans), Roc())


@dataclass
class Series:
    """One source's measurements: a list of scans for each patient."""

    name: str
    patients: list[list[Measurement]]
    layer: Layer

    @cached_property
    def figures(self) -> list[dict[Key, float]]:
        return [patient_figures(scans, self.layer) for scans in self.patients]

    def by_patient(self, part: str, measure: Measure) -> Numbers:
        return np.array([figures.get((part, measure), nan) for figures in self.figures])

    def by_slice(self, part: str, measure: Measure) -> Numbers:
        return np.concatenate([scan.by_slice.get((part, measure), []) for scans in self.patients for scan in scans])

    def estimate(self, part: str, measure: Measure) -> Estimate:
        return Estimate.of(self.by_patient(part, measure), measure.bounds)


@dataclass
class LayerResult:
    """`left_out` counts the held-out patients whom the model had learned from."""

    layer: Layer
    origin: Origin
    reference: str
    split: str
    baseline_name: str = ""
    left_out: int = 0
    scans: list[ScanResult] = field(default_factory=list)

    @property
    def main(self) -> str:
        return main_part(self.layer)

    @property
    def assisted(self) -> bool:
        return any(scan.assisted for scan in self.scans)

    def title_of(self, measure: Measure) -> str:
        return measure.title(assisted=self.assisted)

    @cached_property
    def patients(self) -> list[list[ScanResult]]:
        grouped = defaultdict(list)
        for each in self.scans:
            grouped[each.scan.patient_id].append(each)
        return list(grouped.values())

    @cached_property
    def masks(self) -> Series:
        return Series(self.origin.name, [[scan.masks for scan in scans] for scans in self.patients], self.layer)

    @cached_property
    def baseline(self) -> Series | None:
        patients = [[scan.baseline for scan in scans if scan.baseline] for scans in self.patients]
        return Series(self.baseline_name, patients, self.layer) if self.baseline_name else None

    @property
    def series(self) -> list[Series]:
        return [self.masks, self.baseline] if self.baseline else [self.masks]

    def keys(self, measures: Iterable[Measure]) -> list[Key]:
        """Those of the measures that any patient has, part by part."""
        present = dict.fromkeys(key for figures in self.masks.figures for key in figures)
        parts = dict.fromkeys([self.main, *(part for part, _ in present)])
        wanted = list(measures)
        return [(part, measure) for part in parts for measure in wanted if (part, measure) in present]

    @property
    def dice(self) -> Estimate:
        return self.masks.estimate(self.main, DICE)

    @property
    def mean_dice(self) -> float:
        """As validation measures it: over each patient's labels, and then over the patients."""
        return fmean(pooled_score(scans).mean_dice for scans in self.masks.patients)

    @property
    def label_dice(self) -> dict[str, float]:
        """Over the patients who have the label in either mask."""
        patients = [pooled_score(scans).label_dice for scans in self.masks.patients]
        found = {x.name: [each[x.value] for each in patients if x.value in each] for x in self.layer.labels}
        return {name: fmean(values) for name, values in found.items() if values}
