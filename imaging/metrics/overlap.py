"""Voxel overlap between a mask and the truth."""

from dataclasses import astuple, dataclass
from math import nan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.masks import IGNORE, Mask


def known_parts(mask: Mask, truth: Mask, label: int | None = None) -> tuple[NDArray[np.bool_], ...]:
    """The voxels that the mask found, those that the truth wanted, and those whose truth is known at all.

    They are of one `label`, or of all labels together. Neither of the first two reaches outside the third.
    """
    known = truth != IGNORE
    found, wanted = ((voxels != 0 if label is None else voxels == label) & known for voxels in (mask, truth))
    return found, wanted, known


def share(part: float, whole: float, *, of_nothing: float = nan) -> float:
    return part / whole if whole else of_nothing


@dataclass(frozen=True)
class Overlap:
    """Voxel counts over the part of a scan whose truth is known. Adding them pools slices or scans.

    Two empty masks agree, so their Dice and Jaccard are 1. Any other ratio with nothing to count is NaN.
    """

    true_positive: int = 0
    false_positive: int = 0
    false_negative: int = 0
    true_negative: int = 0

    @classmethod
    def of(cls, mask: Mask, truth: Mask, label: int | None = None) -> Self:
        """Count one `label`, or all labels together against background."""
        found, wanted, known = known_parts(mask, truth, label)
        both, n_found, n_wanted, n_known = (int(np.count_nonzero(v)) for v in (found & wanted, found, wanted, known))
        return cls(both, n_found - both, n_wanted - both, n_known - n_found - n_wanted + both)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def wrong(self) -> int:
        return self.false_positive + self.false_negative

    @property
    def is_empty(self) -> bool:
        """Whether neither mask holds anything."""
        return self.true_positive + self.wrong == 0

    @property
    def dice(self) -> float:
        return share(2 * self.true_positive, 2 * self.true_positive + self.wrong, of_nothing=1.0)

    @property
    def jaccard(self) -> float:
        return share(self.true_positive, self.true_positive + self.wrong, of_nothing=1.0)

    @property
    def accuracy(self) -> float:
        right = self.true_positive + self.true_negative
        return share(right, right + self.wrong)

    @property
    def sensitivity(self) -> float:
        return share(self.true_positive, self.true_positive + self.false_negative)

    @property
    def specificity(self) -> float:
        return share(self.true_negative, self.true_negative + self.false_positive)


def dice(mask: Mask, truth: Mask, label: int | None = None) -> float:
    return Overlap.of(mask, truth, label).dice


def volume_ml(region: NDArray[np.bool_], grid: Grid) -> float:
    return float(np.array([np.count_nonzero(voxels) for voxels in region]) @ grid.voxel_ml)
