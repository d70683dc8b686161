"""What a segmenter says of a canvas, and how sure it is."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_learning.regions.canvas import Canvas, Planes, tile_means
from imaging.masks import Mask


@dataclass(frozen=True, eq=False)
class CanvasPrediction:
    """`probability` is that of any label, and `entropy` is in bits, both by canvas pixel.

    `proposal` holds the canvas's slices at the scan's size. `label_entropy` is (slice, label, tile row, tile column):
    the mean of entropy times that label's probability.
    """

    canvas: Canvas
    proposal: Mask
    probability: Planes
    entropy: Planes
    label_entropy: Planes

    @classmethod
    def of(cls, canvas: Canvas, mask: Mask, probabilities: Iterable[Planes]) -> Self:
        """From the whole scan's mask, and full-size (label, row, column) probabilities for each canvas slice."""
        slices = []
        for planes in probabilities:
            reduced = canvas.frame.reduce(planes)
            bits = entropy_bits(reduced)
            slices.append((reduced.sum(axis=0), bits, tile_means(reduced * bits)))
        return cls(canvas, mask[canvas.frame.indices], *(np.array(part) for part in zip(*slices, strict=True)))

    @cached_property
    def found(self) -> NDArray[np.bool_]:
        return self.probability > 0.5

    @cached_property
    def roi(self) -> NDArray[np.bool_]:
        """With all that was found, which the containing mask may leave out."""
        return self.canvas.roi | self.found


def entropy_bits(probabilities: Planes) -> Planes:
    """Over the labels on the first axis, and the background that they leave."""
    every = np.concatenate([probabilities, 1 - probabilities.sum(axis=0, keepdims=True)]).clip(1e-7, 1)
    return -(every * np.log2(every)).sum(axis=0)


def certainty(lesion: Planes) -> float:
    """RILML's P(x), the probability of the likelier answer, as a mean over some pixels."""
    return float(np.maximum(lesion, 1 - lesion).mean())


def local_consistency(lesion: Planes, sure_at: float) -> float | None:
    """The mean probability of the lesion pixels that fall below `sure_at`, and 1 if none does.

    RILML's equation is lost; this follows its prose. It is None where no lesion is predicted, so that a miss is never
    ranked as an easy case.
    """
    found = lesion[lesion > 0.5]
    if not found.size:
        return None
    doubtful = found[found < sure_at]
    return float(doubtful.mean()) if doubtful.size else 1.0
