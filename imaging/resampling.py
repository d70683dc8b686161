"""Putting a tilted or uneven series on a regular grid, for the formats that can hold no other.

Each new voxel takes its nearest acquired one, in the image and in its masks alike. No value is blended, so every label
still lies on exactly the Hounsfield units it was drawn on.
"""

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.layout import Voxel

# The finest gap sets the new spacing, so that no slice is lost, unless that multiplies the slices by more than this.
MAX_SLICE_GROWTH = 8


def shifts_in_plane(grid: Grid, origin: NDArray[np.float64]) -> NDArray[np.intp]:
    """By how many whole rows and columns each slice is displaced from `origin`."""
    return np.rint((grid.origins - origin) @ np.linalg.pinv(grid.steps[1:])).astype(np.intp)


def regular_grid(grid: Grid) -> Grid:
    """`grid` itself if it is regular; otherwise an even, untilted one with the same pixels that covers all of it."""
    if grid.is_regular:
        return grid
    depth_mm, gaps_mm = grid.depths_mm[-1], np.diff(grid.depths_mm)
    finest_mm = gaps_mm[grid.is_even | (gaps_mm <= gaps_mm.min() + grid.rounding_mm)].mean()
    gaps = round(min(depth_mm / finest_mm, grid.shape[0] * MAX_SLICE_GROWTH))
    shifts = shifts_in_plane(grid, grid.origins[0])
    affine = grid.affine
    affine[:3, 0] = grid.normal * depth_mm / gaps
    affine[:3, 3] += shifts.min(axis=0) @ grid.steps[1:]
    return Grid.from_affine((gaps + 1, *(grid.shape[1:] + np.ptp(shifts, axis=0))), affine)


def to_regular(voxels: NDArray[Voxel], grid: Grid, fill: float = 0) -> NDArray[Voxel]:
    """`voxels` on `regular_grid(grid)`, with `fill` in the corners that a tilted series leaves empty."""
    if grid.is_regular:
        return voxels
    target = regular_grid(grid)
    shifts = shifts_in_plane(grid, grid.origins[0])
    corners = shifts - shifts.min(axis=0)
    nearest = np.searchsorted((grid.depths_mm[1:] + grid.depths_mm[:-1]) / 2, target.depths_mm)
    resampled = np.full(target.shape, fill, dtype=voxels.dtype)
    for image, source in zip(resampled, nearest, strict=True):
        row, column = corners[source]
        image[row : row + grid.shape[1], column : column + grid.shape[2]] = voxels[source]
    return resampled
