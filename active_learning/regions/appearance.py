"""What each tile looks like, whatever a segmenter makes of it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.svm import Features
from active_learning.regions.canvas import TILE_PIXELS, Canvas
from active_learning.texture.ltrp_var import Owners, patch_texture
from active_learning.texture.neighbourhood import Grey, grey_levels

Texture = Callable[[Grey, Owners, int], Features]

DENSITY_CUTS_HU = (-900, -800, -700, -550, -350, -100)
MOST_THREADS = 4


def tile_appearance(canvas: Canvas, lungs: NDArray[np.bool_], texture: Texture = patch_texture) -> Features:
    """(slice, tile row, tile column, feature): the root shares of lung in seven bands of density, then its texture."""
    _, rows, columns = canvas.frame.shape
    tiles = np.arange(1, rows * columns + 1, dtype=np.int32).reshape(rows, columns)
    numbers = tiles.repeat(TILE_PIXELS, axis=0).repeat(TILE_PIXELS, axis=1)
    bands = len(DENSITY_CUTS_HU) + 1

    def describe(hu: NDArray[np.float32], lung: NDArray[np.bool_]) -> Features:
        places = (numbers[lung] - 1) * bands + np.searchsorted(DENSITY_CUTS_HU, hu[lung])
        counts = np.bincount(places, minlength=tiles.size * bands).reshape(-1, bands)
        density = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1), dtype=np.float32)
        return np.hstack([density, texture(grey_levels(hu), numbers * lung, tiles.size)]).reshape(rows, columns, -1)

    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as threads:
        return np.array(list(threads.map(describe, canvas.hu, lungs)))
