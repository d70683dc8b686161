"""The gestures by which a reader points at an object, or at what is wrong with one."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.errors import InputError

MAX_POINTS = 4096


class Gesture(StrEnum):
    CLICK = "click"
    SCRIBBLE = "scribble"
    BOX = "box"
    LASSO = "lasso"


POINT_COUNTS = {
    Gesture.CLICK: (1, 1),
    Gesture.SCRIBBLE: (1, MAX_POINTS),
    Gesture.BOX: (2, 2),
    Gesture.LASSO: (3, MAX_POINTS),
}


def slice_shape(shape: tuple[int, ...], axis: int) -> tuple[int, int]:
    rows, columns = (size for other, size in enumerate(shape) if other != axis)
    return rows, columns


@dataclass(frozen=True)
class Prompt:
    """A gesture on one slice of the standard layout, which adds `label` or, if `add` is false, removes it.

    `points` are (row, column) voxels: one for a click, the path of a scribble, two opposite corners of a box,
    the corners of a lasso. The slice is `np.take(voxels, slice_index, axis)`, whose rows and columns these are.
    """

    gesture: Gesture
    slice_index: int
    points: tuple[tuple[int, int], ...]
    add: bool = True
    label: int = 1
    axis: int = 0

    def __post_init__(self) -> None:
        fewest, most = POINT_COUNTS[self.gesture]
        if not fewest <= len(self.points) <= most:
            wanted = fewest if fewest == most else f"{fewest} to {most}"
            raise InputError(f"A {self.gesture} has {wanted} points, not {len(self.points)}.")

    @property
    def encloses(self) -> bool:
        return self.gesture in (Gesture.BOX, Gesture.LASSO)

    def require_inside(self, shape: tuple[int, int, int]) -> None:
        """Refuse a gesture that lies outside a scan of `shape`."""
        rows, columns = slice_shape(shape, self.axis)
        on_slice = all(0 <= row < rows and 0 <= column < columns for row, column in self.points)
        if not (on_slice and 0 <= self.slice_index < shape[self.axis]):
            raise InputError(f"The {self.gesture} lies outside the scan.")

    def window(self, shape: tuple[int, ...], margin: tuple[int, int] = (0, 0)) -> tuple[slice, slice]:
        """The rows and columns of a slice of `shape` that the gesture spans, widened by `margin` voxels."""
        first = np.maximum(np.min(self.points, axis=0) - margin, 0)
        end = np.minimum(np.max(self.points, axis=0) + margin + 1, shape)
        return slice(int(first[0]), int(end[0])), slice(int(first[1]), int(end[1]))

    def footprint(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The voxels of a slice of `shape` under the gesture: the unbroken path, or the filled box or lasso."""
        under = np.zeros(shape, dtype=bool)
        if self.gesture == Gesture.BOX:
            under[self.window(shape)] = True
            return under
        closed = self.gesture == Gesture.LASSO
        for start, end in pairwise(np.array([self.points[-1 if closed else 0], *self.points])):
            rows, columns = np.rint(np.linspace(start, end, np.abs(end - start).max() + 1)).astype(int).T
            under[rows, columns] = True
        return ndimage.binary_fill_holes(under) if closed else under


@dataclass(frozen=True, eq=False)
class DrawnSlice:
    """An object's finished outline on one slice, to be carried through the volume. `mask` has the slice's shape."""

    slice_index: int
    mask: NDArray[np.bool_]
    axis: int = 0
    add: ClassVar[bool] = True

    def require_inside(self, shape: tuple[int, int, int]) -> None:
        if not 0 <= self.slice_index < shape[self.axis] or self.mask.shape != slice_shape(shape, self.axis):
            raise InputError("The drawn slice is not one of this scan.")
        if not self.mask.any():
            raise InputError("Nothing is drawn on this slice.")
