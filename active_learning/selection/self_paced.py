"""RILML's machine labels: the model's own surest answers, taken as truth for training and for nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from active_learning.regions.canvas import Planes
from active_learning.regions.prediction import local_consistency
from imaging.masks import IGNORE, Mask, voted_labels


@dataclass(frozen=True)
class Pace:
    """A pixel is sure from the certainty `sure_at`, the paper's W. `share` of the slices are labelled: its u."""

    sure_at: float
    share: float

    @classmethod
    def at(cls, iteration: int) -> Self:
        """The model is trusted further as it matures. The paper gives neither signs nor numbers."""
        return cls(max(0.95 - 0.01 * iteration, 0.85), min(0.1 + 0.05 * iteration, 0.5))


def machine_labels(
    probabilities: Iterable[tuple[int, Planes]], shape: tuple[int, ...], values: Sequence[int], pace: Pace
) -> Mask:
    """From slices' (label, row, column) probabilities, a truth that holds the sure pixels of the most consistent ones.

    Slices of low local consistency are left to readers. So are those without a predicted lesion, which may hide one.
    """
    rated = []
    for index, planes in probabilities:
        lesion = planes.sum(axis=0)
        if (consistency := local_consistency(lesion, pace.sure_at)) is not None:
            sure = np.maximum(planes.max(axis=0), 1 - lesion) >= pace.sure_at
            labels = np.where(sure, voted_labels(planes, values), np.uint8(IGNORE))
            # Without a sure lesion pixel, the slice would teach background alone.
            if (sure & (lesion > 0.5)).any():
                rated.append((consistency, index, labels))
    rated.sort(key=lambda each: -each[0])
    truth = np.full(shape, IGNORE, dtype=np.uint8)
    for _, index, labels in rated[: int(np.ceil(pace.share * len(rated)))]:
        truth[index] = labels
    return truth
