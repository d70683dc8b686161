"""A layer's measurements, gathered by patient."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan

import numpy as np

from annotator.reports.statistics.agreement import Estimate, Numbers, measured
from annotator.reports.validation.cases import Case
from annotator.reports.validation.measures import AUC, DICE, OVERLAP, Key, Measure
from annotator.reports.validation.measuring import Measurement, main_part
from annotator.reports.validation.sources import Origin
from imaging.layers import Layer
from imaging.metrics.overlap import Overlap
from imaging.metrics.roc import Roc


@dataclass(frozen=True)
class ShownSlice:
    """The slice on which the masks differ most from the reference, with each mask's packed pixels there."""

    index: int
    mask: bytes
    truth: bytes
    baseline: bytes | None


@dataclass(frozen=True)
class ScanResult:
    case: Case
    assisted: bool
    reviewed: list[int]
    whole: bool
    masks: Measurement
    baseline: Measurement | None
    shown: ShownSlice


def patient_figures(scans: Sequence[Measurement], main: str) -> dict[Key, float]:
    """Voxel counts are pooled over the patient's scans; the rest is averaged over their scans or slices."""
    values: dict[Key, list[float]] = defaultdict(list)
    for scan in scans:
        for key, value in (scan.by_scan | scan.by_slice).items():
            values[key] += measured(np.atleast_1d(value)).tolist()
    figures = {key: float(np.mean(found)) if found else nan for key, found in values.items()}
    for part in dict.fromkeys(part for scan in scans for part in scan.overlaps):
        overlap = sum((scan.overlaps.get(part, Overlap()) for scan in scans), Overlap())
        # A label that the patient does not have would otherwise lift its mean with a perfect score.
        if part == main or not overlap.is_empty:
            figures |= {(part, ratio): getattr(overlap, name) for name, ratio in OVERLAP.items()}
    return figures | {(part, AUC): pooled_roc(scans, part).auc for part in scans[0].rocs}


def pooled_roc(scans: Iterable[Measurement], part: str) -> Roc:
    return sum((scan.rocs[part] for scan in scans), Roc())


@dataclass
class Series:
    """One source's measurements: a list of scans for each patient."""

    name: str
    patients: list[list[Measurement]]
    main: str

    @cached_property
    def figures(self) -> list[dict[Key, float]]:
        return [patient_figures(scans, self.main) for scans in self.patients]

    def by_patient(self, part: str, measure: Measure) -> Numbers:
        return np.array([figures.get((part, measure), nan) for figures in self.figures])

    def by_slice(self, part: str, measure: Measure) -> Numbers:
        return np.concatenate([scan.by_slice.get((part, measure), []) for scans in self.patients for scan in scans])

    def estimate(self, part: str, measure: Measure) -> Estimate:
        return Estimate.of(self.by_patient(part, measure), measure.bounds)


@dataclass
class LayerResult:
    layer: Layer
    origin: Origin
    reference: str
    split: str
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
        for scan in self.scans:
            grouped[scan.case.patient_id].append(scan)
        return list(grouped.values())

    @cached_property
    def masks(self) -> Series:
        return Series(self.origin.name, [[scan.masks for scan in scans] for scans in self.patients], self.main)

    @cached_property
    def baseline(self) -> Series | None:
        patients = [[scan.baseline for scan in scans if scan.baseline] for scans in self.patients]
        return Series("Classical baseline", patients, self.main) if all(patients) else None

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
