"""The size of a region on one slice."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform

from imaging.grid import Grid


def area_cm2(region: NDArray[np.bool_], grid: Grid) -> float:
    return float(np.count_nonzero(region) * np.linalg.norm(np.cross(grid.row_step, grid.column_step)) / 100)


def long_axis(region: NDArray[np.bool_], grid: Grid) -> NDArray[np.intp]:
    """The (row, column) of the two pixel corners of a region that lie furthest apart. It must not be empty."""
    rows = np.flatnonzero(region.any(axis=1))
    starts, ends = region[rows].argmax(axis=1), region.shape[1] - region[rows, ::-1].argmax(axis=1)
    corners = np.concatenate([np.column_stack([rows + down, side]) for down in (0, 1) for side in (starts, ends)])
    hull = corners[ConvexHull(corners).vertices]
    apart = squareform(pdist(hull @ grid.steps[1:]))
    return hull[list(np.unravel_index(apart.argmax(), apart.shape))]


def long_axis_mm(region: NDArray[np.bool_], grid: Grid) -> float:
    return float(np.linalg.norm(np.diff(long_axis(region, grid), axis=0) @ grid.steps[1:])) if region.any() else 0.0
