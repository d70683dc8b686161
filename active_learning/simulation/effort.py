"""Counting what a simulated reader has to do. These are counts, never minutes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.masks import IGNORE, Mask
from imaging.metrics.surface import surface_of


@dataclass(frozen=True)
class Effort:
    slices: int = 0
    clicks: int = 0
    contour_mm: float = 0.0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(self.slices + other.slices, self.clicks + other.clicks, self.contour_mm + other.contour_mm)


def contour_to_draw_mm(mask: Mask, truth: Mask, spacing_mm: tuple[float, float]) -> float:
    """The length of the true contours on one slice that lies more than a voxel from the mask's own."""
    known = truth != IGNORE
    length_mm = 0.0
    for label in np.setdiff1d(truth, [0, IGNORE]):
        wanted = truth == label
        drawn = ndimage.binary_dilation(surface_of(mask == label), np.ones((3, 3)))
        length_mm += _edge_length_mm(wanted & ~drawn, known & ~wanted, spacing_mm)
    return length_mm


def _edge_length_mm(inside: NDArray[np.bool_], outside: NDArray[np.bool_], spacing_mm: tuple[float, float]) -> float:
    """A curve is on average pi / 4 as long as the staircase of voxel edges that follows it."""
    row_mm, column_mm = spacing_mm
    across = np.count_nonzero(inside[1:] & outside[:-1]) + np.count_nonzero(inside[:-1] & outside[1:])
    down = np.count_nonzero(inside[:, 1:] & outside[:, :-1]) + np.count_nonzero(inside[:, :-1] & outside[:, 1:])
    return float((across * column_mm + down * row_mm) * np.pi / 4)


def effort_by_hand(mask: Mask, truth: Mask, spacing_mm: tuple[float, float]) -> Effort:
    """What it takes to put every wrong slice of a scan right with the brush."""
    wrong = [
        (shown, wanted) for shown, wanted in zip(mask, truth, strict=True) if (shown != wanted)[wanted != IGNORE].any()
    ]
    return Effort(len(wrong), 0, sum(contour_to_draw_mm(shown, wanted, spacing_mm) for shown, wanted in wrong))
