"""Voxel-wise ROC curves, kept as histograms so that a scan's voxels need not be."""

from dataclasses import dataclass, field
from math import nan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from imaging.masks import IGNORE, Mask

LEVELS = 256


@dataclass(frozen=True, eq=False)
class Roc:
    """`counts[0]` and `counts[1]` hold how many background and foreground voxels got each score. Adding pools them."""

    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((2, LEVELS), dtype=np.int64))

    @classmethod
    def of(cls, scores: NDArray[np.uint8], truth: Mask) -> Self:
        """Of all labels against background, where the truth is known. A mask without scores is its own two levels."""
        counts = np.zeros(2 * LEVELS, dtype=np.int64)
        for scored, true in zip(scores, truth, strict=True):
            known = true != IGNORE
            # Most voxels are background with a score of 0, and only need counting.
            marked = known & ((scored | true) != 0)
            counts += np.bincount(scored[marked] + LEVELS * (true[marked] != 0), minlength=2 * LEVELS)
            counts[0] += np.count_nonzero(known) - np.count_nonzero(marked)
        return cls(counts.reshape(2, LEVELS))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts)

    @property
    def is_defined(self) -> bool:
        return bool(self.counts.any(axis=1).all())

    @property
    def curve(self) -> NDArray[np.float64]:
        """The false and the true positive rates, as the threshold falls."""
        above = np.pad(self.counts[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
        return above / above[:, -1:]

    @property
    def auc(self) -> float:
        """NaN unless the truth holds both foreground and background."""
        return float(np.trapezoid(*self.curve[::-1])) if self.is_defined else nan
