"""Telling the right lung from the left in a mask that has one label for both, and is turned `to_axial`."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# A piece of lung with at least this share on one side of the midline belongs wholly to that side.
ONE_SIDED = 0.8


def midline_column(lungs: NDArray[np.bool_]) -> int:
    """The middle of the emptiest stretch between the lungs, sought in the central third of axial slices."""
    columns = lungs.shape[2]
    central = np.arange(columns // 3, columns - columns // 3)
    profile = ndimage.uniform_filter1d(lungs.sum(axis=(0, 1)), max(1, columns // 32))[central]
    emptiest = central[profile == profile.min()]
    return int(emptiest[np.abs(emptiest - columns // 2).argmin()])


def split_lungs(lungs: NDArray[np.bool_], midline: int | None = None) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The right and the left lung. A lung may cross the midline; only where the two touch are they cut along it."""
    is_left = np.arange(lungs.shape[2]) >= (midline_column(lungs) if midline is None else midline)
    left = np.zeros_like(lungs)
    for index in np.flatnonzero(lungs.any(axis=(1, 2))):
        lung = lungs[index]
        pieces, on_left = ndimage.label(lung)[0][lung], np.broadcast_to(is_left, lung.shape)[lung]
        leftness = np.bincount(pieces, on_left) / np.bincount(pieces).clip(1)
        left[index][lung] = (leftness >= ONE_SIDED)[pieces] | ((leftness > 1 - ONE_SIDED)[pieces] & on_left)
    return lungs & ~left, left
