"""How far a network that has learned in the open scan counts against the reading's proposal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

# Against a proposal that was right on the confirmed slices, and against one that was wholly wrong.
LEAST_WEIGHT, MOST_WEIGHT = 0.5, 0.9
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.012, 0.98


def typical_area(areas: NDArray[np.float64]) -> float:
    """The area of the slice that an average labelled voxel lies in."""
    return float(areas @ areas / max(areas.sum(), 1))


@dataclass(frozen=True)
class Weighing:
    """`threshold` is the network's probability that stands for one half."""

    weight: float
    threshold: float = 0.5

    @classmethod
    def of(cls, found: Tensor, proposed: Tensor, wanted: Tensor, typical_pixels: float) -> Self:
        """From the confirmed pixels: the network's probability of any label, and whether the others have one.

        A few steps of training leave a network unsure of everything, so the threshold is the one at which it finds as
        much as the reader did. It counts for nothing unless it then agrees with the reader better than the proposal.
        """
        if not (n_wanted := int(wanted.sum())):
            return cls(0.0)
        threshold = float(found.topk(n_wanted).values[-1].clamp(LOWEST_THRESHOLD, HIGHEST_THRESHOLD))
        if _dice(found >= threshold, wanted) <= _dice(proposed, wanted):
            return cls(0.0)
        wrong = int((proposed != wanted).sum()) / (int(proposed.sum()) + n_wanted + 2 * typical_pixels)
        return cls(LEAST_WEIGHT + (MOST_WEIGHT - LEAST_WEIGHT) * wrong, threshold)

    def calibrated(self, planes: Tensor) -> Tensor:
        """One slice's (label, row, column) probabilities, with the odds of any label scaled to the threshold."""
        factor, any_label = (1 - self.threshold) / self.threshold, planes.sum(dim=0).clamp(max=1)
        return planes * factor / (any_label * factor + 1 - any_label)


# The adapted copy of the model that made the proposal starts as good as the proposal.
OWN_MODEL = Weighing(0.7)


def _dice(found: Tensor, wanted: Tensor) -> float:
    return 2 * int((found & wanted).sum()) / (int(found.sum()) + int(wanted.sum()))
