"""A region's surface as points, coarse enough for a browser to turn without a GPU."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import marching_cubes

from imaging.grid import Grid
from imaging.layout import Layout

STEP_MM = 4
MOST_POINTS = 20_000


def surface_points(region: NDArray[np.bool_], grid: Grid) -> NDArray[np.int64]:
    """Rows of (down, back, left) millimetres from the scan's middle, then the normal in hundredths."""
    turn = Layout.to_axial(grid)
    region, grid = turn.array(region), turn.grid(grid)
    places = [grid.depths_mm, *(np.arange(grid.shape[axis]) * grid.spacing_mm[axis] for axis in (1, 2))]
    step_mm = max(STEP_MM, *(along[-1] / 200 for along in places))
    nearest = [np.abs(along - np.arange(0, along[-1] + 1, step_mm)[:, None]).argmin(axis=1) for along in places]
    coarse = np.pad(region[np.ix_(*nearest)], 1).astype(np.float32)
    if not coarse.any():
        return np.zeros((0, 6), dtype=np.int64)
    # Smoothing rounds the steps off; the floor keeps it from erasing a small lesion.
    points, _, normals, _ = marching_cubes(np.maximum(ndimage.gaussian_filter(coarse, 1), 0.55 * coarse), 0.5)
    centred = (points - 1) * step_mm - [along[-1] / 2 for along in places]
    return np.rint(np.hstack([centred, 100 * normals])).astype(np.int64)[:: 1 + len(points) // MOST_POINTS]
