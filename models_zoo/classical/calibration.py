"""Hounsfield units for scans that were saved without them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from imaging.volume import Volume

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
    values = np.arange(2**16).astype(np.int16).astype(float)
    if _lungs_are_clipped(volume.voxels, air):
        hu = SOFT_WINDOW_FLOOR_HU + (values - air) * (SOFT_TISSUE_HU - SOFT_WINDOW_FLOOR_HU) / (tissue - air)
        hu[values <= air] = LUNG_HU
    else:
        hu = AIR_HU + (values - air) * (SOFT_TISSUE_HU - AIR_HU) / (tissue - air)
    table = np.clip(hu, -1024, 3071).astype(np.int16)
    converted = np.empty(volume.voxels.shape, dtype=np.int16)
    for index, voxels in enumerate(volume.voxels):
        converted[index] = table[
            voxels if voxels.dtype == np.int16 else voxels.round().clip(-(2**15), 2**15 - 1).astype(int)
        ]
    return replace(volume, voxels=converted, calibrated=True)


def _field_of_view(voxels: NDArray[np.int16], reach: float = 0.95) -> NDArray[np.int16]:
    """A sample from the middle disc of a few slices. Scanners pad the corners with values that mean nothing."""
    sparse = voxels[
        tuple(slice(None, None, max(1, n // most)) for n, most in zip(voxels.shape, (16, 128, 128), strict=True))
    ]
    rows, columns = ((np.arange(n) + 0.5) / n * 2 - 1 for n in sparse.shape[1:])
    return sparse[:, np.hypot(rows[:, None], columns) <= reach].ravel()


def _lungs_are_clipped(voxels: NDArray[np.int16], black: float) -> bool:
    """Whether the picture was saved in a soft-tissue window, in which the lungs are as black as the room."""
    middle = _field_of_view(voxels, reach=0.45)
    return bool(black == middle.min() and np.mean(middle == black) > 0.15)
