"""The signs that a tile is wrong: doubt, an odd outline, slices that disagree, and density that the outline ignores.

Each sign is a share or a mean over the tile, at least 0.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.concepts.svm import Features
from active_learning.regions.canvas import Planes, tile_means
from active_learning.regions.prediction import CanvasPrediction
from models_zoo.classical.coarse import grow, shrink

# The first column of `tile_context` is the root of the tile's mean entropy.
ENTROPY = 0


def tile_context(prediction: CanvasPrediction) -> Features:
    """(slice, tile row, tile column, sign), as square roots, which spread the many small shares."""
    parts = (_doubt, _density, _outline, _neighbours)
    with ThreadPoolExecutor(2) as threads:
        doubt, density, outline, neighbours = threads.map(lambda part: [*map(tile_means, part(prediction))], parts)
    signs = doubt + outline + neighbours + density
    for sign in (signs[ENTROPY], tile_means(prediction.found)):
        for reach_mm, tiles in ((6, 3), (16, 5)):
            signs.append(_in_plane(across_slices(sign, prediction.canvas.depths_mm, reach_mm), tiles))
    return np.sqrt(np.stack(signs, axis=-1).clip(0))


def across_slices(planes: Planes, depths_mm: NDArray[np.float64], reach_mm: float, *, own: float = 1) -> Planes:
    """A Gaussian mean along the scan, in which a slice gives itself the weight `own`."""
    weights = np.exp(-0.5 * ((depths_mm[:, None] - depths_mm) / reach_mm) ** 2).astype(np.float32)
    weights[weights < 1e-3] = 0
    np.fill_diagonal(weights, own)
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights @ planes.reshape(len(planes), -1)).reshape(planes.shape)


def _in_plane(planes: NDArray, size: int) -> Planes:
    return ndimage.uniform_filter(planes.astype(np.float32, copy=False), (1, size, size))


def _doubt(prediction: CanvasPrediction) -> Iterator[NDArray]:
    lesion, found = prediction.probability, prediction.found
    yield from (prediction.entropy, np.abs(lesion - found), lesion, found)
    yield from ((lesion > probability) & ~found for probability in (0.002, 0.02, 0.15))
    yield from ((lesion < probability) & found for probability in (0.85, 0.98))


def _outline(prediction: CanvasPrediction) -> Iterator[NDArray]:
    found, roi = prediction.found, prediction.roi
    near, smooth = grow(found, 2), _in_plane(found, 7)
    wider = grow(near, 3)
    yield from (found & ~shrink(found), near & ~found, wider & ~near)
    yield from (np.abs(smooth - found), (smooth > 0.5) & ~found, (smooth < 0.5) & found)
    # Slivers left between a lesion and the edge of the ROI, which readers tend to fill.
    yield shrink(grow(found | ~roi, 4), 4) & roi & ~found & wider
    yield from (found & ~prediction.canvas.roi, near & ~roi, roi)


def _neighbours(prediction: CanvasPrediction) -> Iterator[NDArray]:
    depths_mm, found = prediction.canvas.depths_mm, prediction.found
    gap_mm = np.ptp(depths_mm) / max(len(depths_mm) - 1, 1)
    for reach_mm in (3, 8):
        # A slice keeps just enough weight to answer for itself when it has no neighbour.
        others = across_slices(prediction.probability, depths_mm, max(reach_mm, 0.7 * gap_mm), own=1e-6)
        yield from (others * (prediction.roi & ~found), (1 - others) * found)
    yield across_slices(prediction.entropy, depths_mm, 5, own=1e-6)


def _density(prediction: CanvasPrediction) -> Iterator[NDArray]:
    """Compared with the patient's own clear tissue, with vessels opened away."""
    found, roi, hu = prediction.found, prediction.roi, prediction.canvas.levels
    inner, near = shrink(roi), grow(found, 5) & ~found
    opened = ndimage.grey_opening(np.minimum(hu, 250), size=(1, 2, 2))
    rise = np.where(inner, _in_plane(opened * inner, 3) / _in_plane(inner, 3).clip(0.1), opened)
    clear = inner & ~found
    rise -= np.median(rise[clear]) if clear.any() else 0
    if not prediction.canvas.in_lungs:  # Only in the lungs is every lesion denser than what surrounds it.
        rise = np.abs(rise)
    for level_hu in (50, 110, 220, 450):
        yield from (clear & (rise > level_hu), found & (rise < level_hu))
    yield from (near & roi & (rise > 110), found & (hu > -100))
    # How often the segmenter calls this density a lesion elsewhere in the scan.
    bands = ((rise.clip(-100, 899) + 100) * np.float32(1 / 40)).astype(np.uint8) + 25 * shrink(roi, 4).view(np.uint8)
    called, seen = (np.bincount(bands[roi], each, 50) for each in (prediction.probability[roi], None))
    usual = (called / (seen + 20)).astype(np.float32)[bands] * roi
    yield from (usual * ~found, (1 - usual) * found, usual * ~found * np.sqrt(prediction.probability), usual * near)
