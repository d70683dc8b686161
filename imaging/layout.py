"""Lossless turning of a scan between the order it came in and the standard layout.

In the standard layout a scan keeps the plane it was acquired in, and a slice drawn as it is stored looks as a
radiologist expects. The viewer and the models see only this layout; exports turn masks back. No voxel is resampled
either way.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imaging.grid import REGULAR_WITHIN_MM, Grid
from imaging.volume import Volume

Voxel = TypeVar("Voxel", bound=np.generic)

# The LPS directions of slices, rows and columns, by the plane that the slices lie in.
AXIAL = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])
CORONAL = np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]])
SAGITTAL = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
# A plane is oblique when its unit normal has no component as large as this.
OBLIQUE_BELOW = 0.8
# An axis whose voxels are this much longer than both others' is that of the slices. 3D MR is often 1 x 1 x 1.2 mm.
THICK_RATIO = 1.4


class Plane(StrEnum):
    SAGITTAL = "sagittal"
    CORONAL = "coronal"
    AXIAL = "axial"
    OBLIQUE = "oblique"

    @classmethod
    def of(cls, grid: Grid) -> "Plane":
        """The plane that the slices lie in."""
        return cls.along(grid.row_step, grid.column_step)

    @classmethod
    def along(cls, row_step: ArrayLike, column_step: ArrayLike) -> "Plane":
        normal = np.abs(np.cross(np.asarray(row_step), np.asarray(column_step)))
        normal = normal / np.linalg.norm(normal)
        return cls.OBLIQUE if normal.max() < OBLIQUE_BELOW else list(cls)[int(normal.argmax())]


@dataclass(frozen=True)
class Layout:
    """A transposition to the order `axes`, followed by a reversal of each axis in `flips`."""

    axes: tuple[int, ...] = (0, 1, 2)
    flips: tuple[int, ...] = ()

    @classmethod
    def to_standard(cls, grid: Grid, *, own_slices: bool = False) -> Self:
        """The turn to the plane of acquisition.

        That is the plane of the grid's slices if they are the scanner's own, as DICOM's are. In a volume file it lies
        across the thick axis, and without one it is axial.
        """
        if not _can_be_cut_anew(grid):
            return cls.to_canonical(grid)
        if own_slices:
            return cls._keeping(grid, 0)
        thinner, thickest = sorted(grid.spacing_mm)[1:]
        if thickest >= THICK_RATIO * thinner:
            return cls._keeping(grid, grid.spacing_mm.index(thickest))
        return cls._nearest(grid, AXIAL)

    @classmethod
    def to_canonical(cls, grid: Grid) -> Self:
        """One layout for all the orders that a file may hold a scan in: axial, where that loses no position.

        The checksums of stored scans depend on it, so it must never change.
        """
        if _can_be_cut_anew(grid):
            return cls._nearest(grid, AXIAL)
        return cls._keeping(grid, grid.shape.index(1) if 1 in grid.shape and _is_exact(grid) else 0)

    @classmethod
    def to_axial(cls, grid: Grid) -> Self:
        """For methods that rely on the anatomy of axial slices. A single slice keeps its plane.

        The turned grid of an uneven coronal or sagittal series is only approximate.
        """
        return cls.to_canonical(grid) if 1 in grid.shape else cls._nearest(grid, AXIAL)

    @classmethod
    def between(cls, grid: Grid, target: Grid) -> Self:
        """The turn from one order of a scan's voxels to another."""
        return cls._nearest(grid, _directions(target))

    @classmethod
    def _keeping(cls, grid: Grid, axis: int) -> Self:
        normal = _directions(grid)[axis]
        return cls._nearest(grid, max(AXIAL, CORONAL, SAGITTAL, key=lambda plane: abs(plane[0] @ normal)), axis)

    @classmethod
    def _nearest(cls, grid: Grid, target: NDArray[Any], first: int | None = None) -> Self:
        orders, directions = [order for order in permutations(range(3)) if first in (None, order[0])], _directions(grid)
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
        """With nothing to turn it is `volume` itself, whose slices may be read only as they are needed."""
        return volume if self == Layout() else volume.regridded(self.grid(volume.grid), self.array)

    def to_json(self) -> dict[str, Any]:
        return {"axes": list(self.axes), "flips": list(self.flips)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(tuple(stored["axes"]), tuple(stored["flips"]))


def _directions(grid: Grid) -> NDArray[np.float64]:
    directions = np.array([grid.normal, grid.row_step, grid.column_step])
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _is_exact(grid: Grid) -> bool:
    return grid.is_regular and grid.unevenness_mm <= REGULAR_WITHIN_MM


def _can_be_cut_anew(grid: Grid) -> bool:
    """Cutting an uneven or tilted series along another axis would lose positions, even if only rounded ones."""
    return 1 not in grid.shape and _is_exact(grid)
