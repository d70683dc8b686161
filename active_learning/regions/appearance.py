"""What a patch of tissue looks like, whatever a segmenter makes of it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.svm import Features
from active_learning.regions.canvas import TILE_PIXELS, Canvas, Planes
from active_learning.regions.lattice import Box
from active_learning.texture.ltrp_var import Owners, patch_texture
from active_learning.texture.neighbourhood import Grey, grey_levels

Texture = Callable[[Grey, Owners, int], Features]

DENSITY_CUTS_HU = (-900, -800, -700, -550, -350, -100)
DENSITY_BANDS = len(DENSITY_CUTS_HU) + 1
MOST_THREADS = 4


def _appearance(levels: Planes, owners: Owners, patches: int, texture: Texture) -> Features:
    """(patch, feature): the square roots of its shares in seven bands of density, then the texture."""
    owned = owners > 0
    places = (owners[owned] - 1) * DENSITY_BANDS + np.searchsorted(DENSITY_CUTS_HU, levels[owned])
    counts = np.bincount(places, minlength=patches * DENSITY_BANDS).reshape(-1, DENSITY_BANDS)
    density = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)
    return np.hstack([density, texture(grey_levels(levels), owners, patches)])


def tile_appearance(canvas: Canvas, roi: NDArray[np.bool_], texture: Texture) -> Features:
    """(slice, tile row, tile column, feature), of the ROI in each tile."""
    _, rows, columns = canvas.frame.shape
    tiles = np.arange(1, rows * columns + 1, dtype=np.int32).reshape(rows, columns)
    numbers = tiles.repeat(TILE_PIXELS, axis=0).repeat(TILE_PIXELS, axis=1)
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as threads:
        slices = threads.map(
            lambda levels, inside: _appearance(levels, numbers * inside, tiles.size, texture), canvas.levels, roi
        )
        return np.array(list(slices)).reshape(*canvas.frame.shape, -1)


def look_of(canvas: Canvas, index: int, box: Box) -> Features:
    """Of the ROI in a box on the slice `index`. Boxes that look alike lie close by Euclidean distance."""
    pixels = canvas.frame.pixels(index, box)
    inside = canvas.roi[pixels]
    return np.append(
        _appearance(canvas.levels[pixels], inside.astype(np.int32), 1, patch_texture), np.float32(inside.mean())
    )
