"""What the patterns are made of: shifted pictures, bits and histograms."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from active_learning.texture.neighbourhood import OFFSETS, padded

Offsets = Iterable[tuple[int, int]]


class Votes(NamedTuple):
    """Each pixel's bin in one histogram. A pixel counts as its weight, or as 1."""

    codes: NDArray
    bins: int
    weights: NDArray | None = None

    def histogram(self) -> NDArray[np.float64]:
        weights = None if self.weights is None else self.weights.ravel()
        return np.bincount(self.codes.ravel(), weights, self.bins).astype(np.float64)


def shifted(picture: NDArray, offsets: Offsets) -> list[NDArray]:
    """For each (row, column) step, the value that lies that step from every pixel."""
    steps = list(offsets)
    margin, (rows, columns) = max(abs(move) for step in steps for move in step), picture.shape
    wide = padded(picture, margin)
    return [wide[margin + down :, margin + right :][:rows, :columns] for down, right in steps]


def neighbours(picture: NDArray, distance: int = 1) -> list[NDArray]:
    return shifted(picture, ((down * distance, right * distance) for down, right in OFFSETS))


def on_circle(picture: NDArray, radius: int) -> list[NDArray]:
    """Like `neighbours`, with the diagonal ones interpolated at the same distance as the others."""
    values, points = picture.astype(np.float32), []
    near, part = int(radius * 0.5**0.5), np.float32(radius * 0.5**0.5 % 1)
    for (down, right), straight in zip(OFFSETS, neighbours(values, radius), strict=True):
        if down and right:
            a, b, c, d = shifted(values, [(down * (near + i), right * (near + j)) for i in (0, 1) for j in (0, 1)])
            # As differences, so that a flat patch gives exactly its own value.
            points.append(a + part * (b + c - 2 * a) + part * part * (a + d - b - c))
        else:
            points.append(straight)
    return points


def code(bits: Iterable[NDArray[np.bool_]]) -> NDArray[np.uint16]:
    """The first bit is the lowest."""
    first, *others = bits
    codes = first.astype(np.uint16)
    for position, bit in enumerate(others, 1):
        codes |= bit * np.uint16(1 << position)
    return codes


def signs(picture: NDArray) -> list[NDArray[np.bool_]]:
    """The bits of the binary pattern on the square neighbourhood."""
    return [other >= picture for other in neighbours(picture)]


def numbering(kept: Iterable[int], size: int = 256) -> NDArray[np.intp]:
    """A table from each of the `kept` codes to its rank among them."""
    table, ranked = np.zeros(size, dtype=np.intp), sorted(kept)
    table[ranked] = range(len(ranked))
    return table
