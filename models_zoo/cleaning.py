"""Clearing the pieces of a network's mask that cannot be right. They are found on blocks of pixels, to spare memory."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.masks import Mask

BLOCK = 4
# In less of the chest than this, a small piece may be the tip of a lung, and a lesion's lung may lie out of view.
WHOLE_CHEST_MM = 150
ISLAND_SHARE = 0.02
LEAST_SHARE_IN_LUNGS = 0.15


def is_whole_chest(grid: Grid) -> bool:
    return bool(grid.depths_mm[-1] >= WHOLE_CHEST_MM)


def drop_islands(lungs: Mask) -> None:
    """Clear pieces far smaller than a lung, such as gas in the bowel."""
    pieces, _ = ndimage.label(_blocks(lungs))
    sizes = np.bincount(pieces[pieces > 0], minlength=1)
    _clear(lungs, ((sizes > 0) & (sizes < ISLAND_SHARE * sizes.max()))[pieces])


def drop_strays(lesions: Mask, layer: Layer, lungs: Mask) -> None:
    """Clear lesions that lie almost wholly outside the lungs, such as food in the stomach. Effusions belong there.

    A lesion is kept or cleared whole, so a lung mask that misses part of a consolidation takes nothing from it.
    """
    allowed = _blocks(lungs)
    if not allowed.any():
        return
    for label in layer.labels:
        if label.role == "effusion":
            allowed |= _blocks(plane == label.value for plane in lesions)
    pieces, _ = ndimage.label(_blocks(lesions))
    sizes = np.bincount(pieces[pieces > 0], minlength=1)
    inside = np.bincount(pieces[allowed], minlength=len(sizes))
    _clear(lesions, (inside < LEAST_SHARE_IN_LUNGS * sizes)[pieces])


def _blocks(planes: Iterable[NDArray[np.generic]]) -> NDArray[np.bool_]:
    """Whether each block of each slice holds anything."""

    def of_slice(plane: NDArray[np.generic]) -> NDArray[np.bool_]:
        rows, columns = plane.shape
        padded = np.zeros((rows + -rows % BLOCK, columns + -columns % BLOCK), dtype=bool)
        np.not_equal(plane, 0, out=padded[:rows, :columns])
        # Four flags side by side are one 32-bit number, which is much quicker to test.
        return np.bitwise_or.reduce(padded.view(np.uint32).reshape(len(padded) // BLOCK, BLOCK, -1), axis=1) != 0

    return np.stack([of_slice(plane) for plane in planes])


def _clear(mask: Mask, blocks: NDArray[np.bool_]) -> None:
    _, rows, columns = mask.shape
    for plane, unwanted in zip(mask, blocks, strict=True):
        if unwanted.any():
            plane[unwanted.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)[:rows, :columns]] = 0
