"""How well masks agree with the truth, patient by patient."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self, TypeVar

import numpy as np

from imaging.layers import Layer
from imaging.masks import IGNORE, Mask
from imaging.metrics.overlap import Overlap
from imaging.progress import Progress
from imaging.truth import Unreviewed, truth_for
from models_zoo.example import Example
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Proposer

Patient = TypeVar("Patient", bound=Hashable)


@dataclass(frozen=True)
class Score:
    """The overlap of all labels `together` against background, and of each of the `labels`, by value.

    Adding scores pools their voxels.
    """

    together: Overlap = field(default_factory=Overlap)
    labels: Mapping[int, Overlap] = field(default_factory=dict)

    @classmethod
    def of(cls, mask: Mask, truth: Mask, layer: Layer, unreviewed: Unreviewed | None = None) -> Self:
        """Voxels that are `IGNORE` in either mask are left out, and so is each label on its `unreviewed` slices."""
        unreviewed = unreviewed or {}
        score = cls(labels=dict.fromkeys(layer.values, Overlap()))
        for index, (found, wanted) in enumerate(zip(mask, truth_for(mask, truth, unreviewed), strict=True)):
            known = (wanted != IGNORE) & (found != IGNORE)
            # Most voxels are background in both, and are counted once for all labels.
            labelled = known & ((found | wanted) != 0)
            pair = found[labelled], wanted[labelled]
            rest = Overlap(true_negative=int(np.count_nonzero(known)) - len(pair[0]))
            reviewed = [value for value in layer.values if value not in unreviewed.get(index, ())]
            score += cls(Overlap.of(*pair) + rest, {value: Overlap.of(*pair, value) + rest for value in reviewed})
        return score

    def __add__(self, other: Self) -> Self:
        values, none = {**self.labels, **other.labels}, Overlap()
        labels = {value: self.labels.get(value, none) + other.labels.get(value, none) for value in values}
        return type(self)(self.together + other.together, labels)

    @property
    def dice(self) -> float:
        """Of all labels together. It does not notice a wrong label."""
        return self.together.dice

    @property
    def label_dice(self) -> dict[int, float]:
        """Of each label that the truth or the mask holds."""
        return {value: overlap.dice for value, overlap in self.labels.items() if not overlap.is_empty}

    @property
    def mean_dice(self) -> float:
        """The mean of `label_dice`, by which models are chosen. With one label it is `dice`."""
        return fmean(self.label_dice.values() or [self.dice])


def by_patient(scores: Iterable[tuple[Patient, Score]]) -> dict[Patient, Score]:
    """The scores of each patient's scans, pooled."""
    pooled: dict[Patient, Score] = {}
    for patient, score in scores:
        pooled[patient] = pooled.get(patient, Score()) + score
    return pooled


def evaluate(
    pipeline: Pipeline,
    name: str,
    examples: Sequence[tuple[Patient, Example]],
    proposers: Sequence[Proposer] = (),
    progress: Progress = lambda fraction, message: None,
) -> list[dict[Patient, Score]]:
    """For each of `proposers`, or else the pipeline's own, its score on one layer for each patient with truth."""
    layer, proposers = pipeline.layers[name], proposers or [pipeline.proposers[name]]
    scores: list[list[tuple[Patient, Score]]] = [[] for _ in proposers]
    for done, (patient, example) in enumerate(examples):
        progress(done / len(examples), f"Measuring {name} on scan {done + 1} of {len(examples)}")
        truth = example.truth(name)
        if truth is None or truth.min() == IGNORE:
            continue
        unreviewed = example.unreviewed(name)
        for found, prediction in zip(scores, pipeline.compare(example.volume(), name, proposers), strict=True):
            found.append((patient, Score.of(prediction.mask, truth, layer, unreviewed)))
    return [by_patient(found) for found in scores]
