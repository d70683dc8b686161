"""Voxel overlap between a mask and the truth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imaging.masks import IGNORE, Mask


@dataclass(frozen=True)
class Overlap:
    """Voxel counts over the part of a scan whose truth is known."""

    true_positive: int
    false_positive: int
    false_negative: int
    true_negative: int

    @classmethod
    def of(cls, mask: Mask, truth: Mask, label: int | None = None) -> Self:
        """Count one `label`, or all labels together against background."""
        known = truth != IGNORE
        found = (mask != 0 if label is None else mask == label) & known
        wanted = (truth != 0 if label is None else truth == label) & known
        both, n_found, n_wanted, n_known = (int(np.count_nonzero(v)) for v in (found & wanted, found, wanted, known))
        return cls(both, n_found - both, n_wanted - both, n_known - n_found - n_wanted + both)

    @property
    def dice(self) -> float:
        """Two empty masks agree, and score 1."""
        total = 2 * self.true_positive + self.false_positive + self.false_negative
        return 2 * self.true_positive / total if total else 1.0


def dice(mask: Mask, truth: Mask, label: int | None = None) -> float:
    return Overlap.of(mask, truth, label).dice
