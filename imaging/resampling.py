"""Moving voxels to another grid by their positions: a further sequence to the first's, and a series to a regular one.

A tilted or uneven series is made regular for the formats that can hold no other. Each new voxel then takes its nearest
acquired one, in the image and in its masks alike, so every label still lies on exactly the values it was drawn on.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.layout import Layout, Voxel
from imaging.volume import Volume

# The finest gap sets the new spacing, so that no slice is lost, unless that multiplies the slices by more than this.
MAX_SLICE_GROWTH = 8
AIR_HU = -1024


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


def turned_onto(source: Grid, target: Grid) -> Callable[[NDArray[Any]], NDArray[Any]] | None:
    """What takes an array on `source` to `target`, if the two have the same voxels in some order."""
    turn = Layout.between(source, target)
    turned = turn.grid(source)
    is_same = (
        turned.shape == target.shape
        and np.abs(turned.origins - target.origins).max() < 0.01
        and np.abs(turned.steps[1:] - target.steps[1:]).max() < 1e-5
    )
    return turn.array if is_same else None


def share_within(grid: Grid, other: Grid) -> float:
    """The share of `grid` that lies inside `other`."""
    axes = [(np.arange(count := min(size, 32)) + 0.5) * size // count for size in grid.shape]
    return float(other.nearest_voxels(grid.positions(np.stack(np.meshgrid(*axes), axis=-1)))[1].mean())


def on_grid(volume: Volume, grid: Grid) -> Volume:
    """One sequence on `grid`, interpolated linearly. Where it has no voxels, it is air or zero."""
    if volume.grid is grid:
        return volume
    if turn := turned_onto(volume.grid, grid):
        return replace(volume, voxels=turn(volume.voxels), grid=grid)
    from scipy.ndimage import map_coordinates

    voxels = np.full(grid.shape, AIR_HU if volume.calibrated else 0, volume.voxels.dtype)
    for image, points in zip(voxels, _slice_positions(grid), strict=True):
        inside = volume.grid.nearest_voxels(points)[1]
        image[inside] = map_coordinates(volume.voxels, _indices(volume.grid, points[inside]), order=1, mode="nearest")
    return replace(volume, voxels=voxels, grid=grid)


def nearest_indices(source: Grid, target: Grid) -> NDArray[np.int32]:
    """For each voxel of `target`, the flat index of the nearest one of `source`, or -1 outside it."""
    flat = np.full(target.shape, -1, np.int32)
    for image, points in zip(flat, _slice_positions(target), strict=True):
        indices, inside = source.nearest_voxels(points)
        image[inside] = np.ravel_multi_index(tuple(indices[inside].T), source.shape)
    return flat


def _slice_positions(grid: Grid) -> Iterator[NDArray[np.float64]]:
    offsets = np.moveaxis(np.indices(grid.shape[1:]), 0, -1) @ grid.steps[1:]
    return (origin + offsets for origin in grid.origins)


def _indices(grid: Grid, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The fractional (slice, row, column) of each point, as rows. It holds for tilted and uneven grids too."""
    numbers = np.arange(grid.shape[0])
    slices = np.interp((points - grid.origins[0]) @ grid.normal, grid.depths_mm, numbers)
    origins = np.stack([np.interp(slices, numbers, axis) for axis in grid.origins.T], axis=-1)
    return np.vstack([slices, ((points - origins) @ np.linalg.pinv(grid.steps[1:])).T])
