"""One gesture by which a reader asks for a local change to a mask."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError

MAX_POINTS = 4096


class Gesture(StrEnum):
    CLICK = "click"
    SCRIBBLE = "scribble"
    BOX = "box"


@dataclass(frozen=True)
class Prompt:
    """A gesture on one slice of the standard layout, which adds `label` or, if `add` is false, removes it.

    `points` are (row, column) voxels: one for a click, the path of a scribble, two opposite corners of a box.
    """

    gesture: Gesture
    slice_index: int
    points: tuple[tuple[int, int], ...]
    add: bool = True
    label: int = 1

    def __post_init__(self) -> None:
        fewest, most = {Gesture.CLICK: (1, 1), Gesture.SCRIBBLE: (1, MAX_POINTS), Gesture.BOX: (2, 2)}[self.gesture]
        if not fewest <= len(self.points) <= most:
            wanted = fewest if fewest == most else f"{fewest} to {most}"
            raise InputError(f"A {self.gesture} has {wanted} points, not {len(self.points)}.")

    def require_inside(self, shape: tuple[int, int, int]) -> None:
        """Refuse a gesture that lies outside a scan of `shape`."""
        if not all(
            0 <= self.slice_index < shape[0] and 0 <= r < shape[1] and 0 <= c < shape[2] for r, c in self.points
        ):
            raise InputError(f"The {self.gesture} lies outside the scan.")

    def window(self, shape: tuple[int, ...], margin: tuple[int, int] = (0, 0)) -> tuple[slice, slice]:
        """The rows and columns of a slice of `shape` that the gesture spans, widened by `margin` voxels."""
        first = np.maximum(np.min(self.points, axis=0) - margin, 0)
        end = np.minimum(np.max(self.points, axis=0) + margin + 1, shape)
        return slice(int(first[0]), int(end[0])), slice(int(first[1]), int(end[1]))

    def footprint(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The voxels of a slice of `shape` under the gesture: the clicked one, the unbroken path, the filled box."""
        under = np.zeros(shape, dtype=bool)
        if self.gesture == Gesture.BOX:
            under[self.window(shape)] = True
            return under
        for start, end in pairwise(np.array([self.points[0], *self.points])):
            rows, columns = np.rint(np.linspace(start, end, np.abs(end - start).max() + 1)).astype(int).T
            under[rows, columns] = True
        return under
