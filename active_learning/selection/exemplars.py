"""Confirmed regions that are kept to show beside new ones."""

import numpy as np
from scipy import ndimage

from active_learning.regions.canvas import Canvas, tile_means
from active_learning.regions.lattice import Box
from active_learning.selection.region import REGION_TILES
from imaging.masks import IGNORE, Mask

WITH_LESION, WITHOUT_LESION = 30, 15


def exemplars(canvas: Canvas, truth: Mask) -> list[tuple[int, Box]]:
    """Slices and boxes: a sample of lesions, and of clear tissue. Dense tissue misleads most, so it is favoured."""
    frame, rng = canvas.frame, np.random.default_rng(0)
    unknown = np.array([frame.tile_means(truth[index] == IGNORE) for index in frame.indices])
    confirmed = ndimage.maximum_filter(unknown, (1, REGION_TILES, REGION_TILES)) == 0
    lesion = np.array([frame.tile_means(truth[index] > 0) for index in frame.indices])
    clear = (tile_means(canvas.roi) > 0.5) & (lesion == 0)
    density = tile_means(canvas.roi & (canvas.levels > -700)) + 0.01
    chosen = []
    for wanted, odds, most in ((lesion > 0.1, lesion, WITH_LESION), (clear, density**2, WITHOUT_LESION)):
        tiles, odds = np.argwhere(wanted & confirmed), odds[wanted & confirmed]
        chosen += tiles[np.argsort(rng.exponential(size=len(tiles)) / odds)[:most]].tolist()
    return [
        (int(frame.indices[position]), frame.lattice.box(frame.rows[row], frame.columns[column], REGION_TILES))
        for position, row, column in chosen
    ]
