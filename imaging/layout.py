"""Lossless turning of a scan between the order it came in and the standard layout.

In the standard layout slices run from head to feet, rows from front to back and columns from the patient's right to
left, so a slice drawn as it is stored looks as a radiologist expects. The viewer and the models see only this layout;
exports turn masks back. No voxel is resampled either way.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from imaging.grid import REGULAR_WITHIN_MM, Grid
from imaging.volume import Volume

Voxel = TypeVar("Voxel", bound=np.generic)

# The LPS directions of slices, rows and columns, by the plane that the slices lie in.
AXIAL = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])
CORONAL = np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]])
SAGITTAL = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
# DICOM's hanging protocols call a plane oblique when its normal has no component as large as this.
OBLIQUE_BELOW = 0.8


class Plane(StrEnum):
    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"
    OBLIQUE = "oblique"

    @classmethod
    def of(cls, grid: Grid) -> "Plane":
        """The plane that the slices lie in."""
        normal = np.abs(grid.normal)
        return cls.OBLIQUE if normal.max() < OBLIQUE_BELOW else list(cls)[int(normal.argmax())]


@dataclass(frozen=True)
class Layout:
    """A transposition to the order `axes`, followed by a reversal of each axis in `flips`."""

    axes: tuple[int, ...] = (0, 1, 2)
    flips: tuple[int, ...] = ()

    @classmethod
    def to_standard(cls, grid: Grid) -> Self:
        """The turn that brings `grid` nearest to the standard layout.

        A single slice, or an uneven or tilted series, cannot be cut along another axis. It keeps its plane, and a
        coronal or sagittal one is turned head up.
        """
        directions = np.array([grid.normal, grid.row_step, grid.column_step])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        orders = list(permutations(range(3)))
        target = AXIAL
        # Stored scans and their checksums depend on this limit, and cutting anew would lose rounded positions.
        exact = grid.is_regular and grid.unevenness_mm <= REGULAR_WITHIN_MM
        if min(grid.shape) == 1 or not exact:
            kept = grid.shape.index(1) if min(grid.shape) == 1 and exact else 0
            orders = [order for order in orders if order[0] == kept]
            target = max(AXIAL, CORONAL, SAGITTAL, key=lambda plane: abs(plane[0] @ directions[kept]))
        alignment = {order: (directions[list(order)] * target).sum(axis=1) for order in orders}
        axes = max(orders, key=lambda order: np.abs(alignment[order]).sum())
        return cls(axes, tuple(axis for axis in range(3) if alignment[axes][axis] < 0))

    @property
    def inverse(self) -> Self:
        axes = tuple(self.axes.index(axis) for axis in range(3))
        return type(self)(axes, tuple(sorted(self.axes[axis] for axis in self.flips)))

    def array(self, voxels: NDArray[Voxel]) -> NDArray[Voxel]:
        """A turned view of `voxels`."""
        return np.flip(voxels.transpose(self.axes), self.flips)

    def grid(self, grid: Grid) -> Grid:
        slices, rows, columns = (grid.shape[axis] for axis in self.axes)
        steps = grid.steps[list(self.axes)]
        origins = grid.origins if self.axes[0] == 0 else grid.origins[0] + np.arange(slices)[:, None] * steps[0]
        for axis in self.flips:
            origins = origins[::-1] if axis == 0 else origins + ((slices, rows, columns)[axis] - 1) * steps[axis]
            steps[axis] *= -1
        return Grid((slices, rows, columns), origins, *steps)

    def volume(self, volume: Volume) -> Volume:
        return volume.regridded(self.grid(volume.grid), self.array)

    def to_json(self) -> dict[str, Any]:
        return {"axes": list(self.axes), "flips": list(self.flips)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(tuple(stored["axes"]), tuple(stored["flips"]))
