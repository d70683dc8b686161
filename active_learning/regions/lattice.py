"""The squares into which slices are cut."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid

# Top, left, bottom and right in voxels; the last two lie just outside.
Box = tuple[int, int, int, int]

TILE_MM = 16


@dataclass(frozen=True)
class Lattice:
    """Tiles of about 16 mm, counted from a slice's first voxel. `tile` is their height and width in voxels."""

    slice_shape: tuple[int, int]
    tile: tuple[int, int]

    @classmethod
    def of(cls, grid: Grid) -> Self:
        height, width = (max(2, round(TILE_MM / mm)) for mm in grid.spacing_mm[1:])
        return cls(grid.shape[1:], (height, width))

    @property
    def shape(self) -> tuple[int, int]:
        return -(-self.slice_shape[0] // self.tile[0]), -(-self.slice_shape[1] // self.tile[1])

    def means(self, plane: NDArray) -> NDArray[np.float32]:
        """Each tile's mean of one slice. Tiles that overhang the edge count 0 beyond it."""
        rows, columns = (np.arange(0, size, step) for size, step in zip(self.slice_shape, self.tile, strict=True))
        sums = np.add.reduceat(np.add.reduceat(plane, columns, axis=1, dtype=np.float32), rows, axis=0)
        return np.divide(sums, self.tile[0] * self.tile[1], dtype=np.float32)

    def box(self, row: int, column: int, tiles: int) -> Box:
        """The square of an odd number of `tiles` a side that is centred on a tile, cut to the slice."""
        (height, width), (rows, columns), reach = self.tile, self.slice_shape, tiles // 2
        return (
            max(0, (row - reach) * height),
            max(0, (column - reach) * width),
            min(rows, (row + reach + 1) * height),
            min(columns, (column + reach + 1) * width),
        )


def window(box: Box) -> tuple[slice, slice]:
    """The index of a box in a slice."""
    return slice(box[0], box[2]), slice(box[1], box[3])
