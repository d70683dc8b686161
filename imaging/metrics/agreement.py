"""How far two readers agree, beyond what chance would give."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from imaging.masks import IGNORE, MAX_LABEL, Mask
from imaging.metrics.overlap import Overlap

LABELS = MAX_LABEL + 1


@dataclass(eq=False)
class Confusion:
    """Counts of the voxels that both readers were sure of: the first's label by row, the second's by column."""

    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((LABELS, LABELS), dtype=np.int64))

    def add(self, first: Mask, second: Mask) -> None:
        known = (first != IGNORE) & (second != IGNORE)
        marked = known & ((first | second) != 0)
        pairs = first[marked].astype(np.intp) * LABELS + second[marked]
        self.counts += np.bincount(pairs, minlength=LABELS**2).reshape(LABELS, LABELS)
        self.counts[0, 0] += np.count_nonzero(known) - pairs.size

    @property
    def dice(self) -> float | None:
        """Of all labels together. None if neither marked anything, since that would flatter a mean."""
        parts = [self.counts[1:, 1:], self.counts[1:, 0], self.counts[0, 1:], self.counts[0, 0]]
        both, first_only, second_only, neither = (int(part.sum()) for part in parts)
        return Overlap(both, first_only, second_only, neither).dice if both + first_only + second_only else None

    @property
    def kappa(self) -> float | None:
        """Cohen's (observed - chance) / (1 - chance), with background as a label. None if only one label was used."""
        shares = self.counts / max(self.counts.sum(), 1)
        chance = float(shares.sum(axis=1) @ shares.sum(axis=0))
        return (float(shares.trace()) - chance) / (1 - chance) if shares.any() and chance < 1 else None
