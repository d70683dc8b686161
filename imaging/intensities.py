"""The values of one sequence: how they are held, fitted into 16 bits, and windowed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.volume import Voxels

INT16 = np.iinfo(np.int16)
SOFT_TISSUE_HU = (-160, 240)
WINDOW_PERCENTILES = (0.5, 99.5)
WINDOW_SLICES, WINDOW_ROWS = 16, 128


def narrowed(voxels: NDArray[Any]) -> Voxels:
    """int16 where that holds every value exactly, and float32 otherwise."""
    if voxels.dtype == np.int16:
        return voxels
    low, high = float(voxels.min()), float(voxels.max())
    if not np.isfinite([low, high]).all():
        raise InputError("Some of its values are infinite or not a number.")
    fits = INT16.min <= low and high <= INT16.max and _are_whole(voxels)
    return voxels.astype(np.int16 if fits else np.float32, copy=False)


def _are_whole(voxels: NDArray[Any]) -> bool:
    return voxels.dtype.kind != "f" or all(np.array_equal(image, np.rint(image)) for image in voxels)


def int16_scaling(voxels: Voxels) -> tuple[float, float]:
    """The slope and intercept with which 16-bit integers come nearest to the values; exactly, if any can."""
    if voxels.dtype == np.int16:
        return 1.0, 0.0
    low, high, steps = float(voxels.min()), float(voxels.max()), INT16.max - INT16.min
    slope = 1.0 if low == high or (high - low <= steps and _are_whole(voxels)) else (high - low) / steps
    return slope, low - INT16.min * slope


def as_int16(voxels: Voxels, slope: float = 1.0, intercept: float = 0.0) -> NDArray[np.int16]:
    if voxels.dtype == np.int16 and (slope, intercept) == (1, 0):
        return np.asarray(voxels)
    return np.clip(np.rint((np.asarray(voxels, np.float64) - intercept) / slope), INT16.min, INT16.max).astype(np.int16)


def automatic_window(voxels: Voxels) -> tuple[float, float]:
    """The values to show as black and as white. The lowest value, which is padding or background, is not counted."""
    slices, step = len(voxels), max(1, min(voxels.shape[1:]) // WINDOW_ROWS)
    chosen = np.unique(((np.arange(WINDOW_SLICES) + 0.5) * slices / WINDOW_SLICES).astype(int))
    sample = voxels[chosen, ::step, ::step].astype(np.float64)
    lowest = float(sample.min())
    if sample.max() == lowest:
        return lowest, lowest + 1
    low, high = np.percentile(sample[sample > lowest], WINDOW_PERCENTILES).tolist()
    return (low if low < high else lowest), high
