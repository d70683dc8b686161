"""Hounsfield units for scans that were saved without them."""

from dataclasses import replace

import numpy as np
from skimage.filters import threshold_otsu

from imaging.volume import Volume, Voxels

AIR_HU, SOFT_TISSUE_HU = -1000, 40
# Where a soft-tissue window (width 400, level 40) turns black, and what a chest mostly holds below that.
SOFT_WINDOW_FLOOR_HU, LUNG_HU = -160, -850


def in_hounsfield(volume: Volume) -> Volume:
    """The scan itself if it is in HU; otherwise a copy scaled so that its air and its soft tissue have their values.

    A chest always holds air, so a scan with nothing that dark is not in HU, whatever its header says. That catches
    0 to 255 exports and scans that lost their rescale intercept.
    """
    sample = _field_of_view(volume.voxels)
    if (volume.calibrated and sample.min() < -500) or sample.min() == sample.max():
        return volume
    split = threshold_otsu(np.minimum(sample, np.percentile(sample, 95)))
    dark, bright = sample[sample <= split], sample[sample > split]
    air, tissue = np.percentile(dark, 10), np.percentile(bright, 65)
    is_clipped = _lungs_are_clipped(volume.voxels, air)
    black_hu = SOFT_WINDOW_FLOOR_HU if is_clipped else AIR_HU
    converted = np.empty(volume.voxels.shape, dtype=np.int16)
    for index, image in enumerate(volume.voxels):
        hu = black_hu + (image - np.float64(air)) * (SOFT_TISSUE_HU - black_hu) / (tissue - air)
        if is_clipped:
            hu[image <= air] = LUNG_HU
        converted[index] = hu.clip(-1024, 3071)
    return replace(volume, voxels=converted, calibrated=True)


def _field_of_view(voxels: Voxels, reach: float = 0.95) -> Voxels:
    """A sample from the middle disc of a few slices. Scanners pad the corners with values that mean nothing."""
    sparse = voxels[
        tuple(slice(None, None, max(1, n // most)) for n, most in zip(voxels.shape, (16, 128, 128), strict=True))
    ]
    rows, columns = ((np.arange(n) + 0.5) / n * 2 - 1 for n in sparse.shape[1:])
    return sparse[:, np.hypot(rows[:, None], columns) <= reach].ravel()


def _lungs_are_clipped(voxels: Voxels, black: float) -> bool:
    """Whether the picture was saved in a soft-tissue window, in which the lungs are as black as the room."""
    middle = _field_of_view(voxels, reach=0.45)
    return bool(black == middle.min() and np.mean(middle == black) > 0.15)
