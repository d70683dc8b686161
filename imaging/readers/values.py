"""Fitting a file's values into the 16 bits that scans are held in."""

from collections.abc import Iterable
from math import ceil, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.volume import Volume

INT16 = np.iinfo(np.int16)
AIR_HU = -1024


def whole_numbers(values: NDArray[Any]) -> NDArray[np.int16]:
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    if not np.can_cast(values.dtype, np.int16):
        values = np.clip(values, INT16.min, INT16.max)
    return values.astype(np.int16, copy=False)


def calibrated_volume(planes: Iterable[NDArray[Any]], grid: Grid) -> Volume:
    """Converts slice by slice, so that a scan stored as floats is never held several times over."""
    voxels = np.empty(grid.shape, np.int16)
    for index, plane in enumerate(planes):
        voxels[index] = whole_numbers(plane)
    return Volume(voxels, grid)


def uncalibrated_volume(values: NDArray[Any], grid: Grid) -> tuple[Volume, float]:
    """The volume, and the power of ten that its voxels must be multiplied by to give `values` again.

    Rounding would wipe out an image that runs from 0 to 1, and clipping one that runs to 65535.
    """
    values = np.nan_to_num(values, posinf=0, neginf=0)
    largest = max(abs(float(values.min())), abs(float(values.max())))
    if largest <= INT16.max and is_whole(values):
        return Volume(values.astype(np.int16), grid, calibrated=False), 1.0
    scale = 10.0 ** ceil(log10(largest / INT16.max))
    return Volume(calibrated_volume(values / np.float32(scale), grid).voxels, grid, calibrated=False), scale


def is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or all(np.array_equal(plane, np.rint(plane)) for plane in values)


def looks_like_labels(values: NDArray[Any]) -> bool:
    """Whether these are a mask's voxels: a few whole numbers, or up to 200 lying in patches."""
    sample = values[:: max(1, len(values) // 16)]
    # A mask with NaN for background is a mask still, and is refused as one.
    sample = np.nan_to_num(sample) if sample.dtype.kind == "f" else sample
    if not sample.min() >= 0 or not is_whole(sample):
        return False
    labelled = sample[..., 1:] > 0
    distinct = len(np.unique(sample[..., 1:][labelled]))
    return distinct <= 16 or (distinct <= 200 and (sample[..., 1:] == sample[..., :-1])[labelled].mean() > 0.7)
