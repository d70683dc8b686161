"""Holding a file's values exactly, and telling what they are."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.intensities import narrowed
from imaging.resampling import AIR_HU
from imaging.volume import Modality, Volume

LARGEST_VALUE = 1e30
# Any CT with air or fat in it goes below this; images that were windowed, shifted or normalised do not.
HU_GO_BELOW = -100
FAT_BELOW_HU = -30
USUAL_OFFSET = 1024
SOFT_TISSUE_WITHIN_HU = 200
# Standardised values stay below this.
HIGHEST_Z_SCORE = 25


def volume_of(values: NDArray[Any], grid: Grid, *, calibrated: bool) -> Volume:
    """What is not a finite number becomes air, or else zero."""
    if values.dtype.kind == "f":
        if not np.isfinite([values.min(), values.max()]).all():
            blank = AIR_HU if calibrated else 0
            values = np.nan_to_num(values, nan=blank, posinf=blank, neginf=blank)
        if max(-float(values.min()), float(values.max())) > LARGEST_VALUE:
            raise InputError("Its values are too large to be those of a scan.")
    return Volume(narrowed(values), grid, calibrated)


def look_like_hu(values: NDArray[Any], offset: float = USUAL_OFFSET) -> bool:
    """For a file that does not state its modality. MR may dip below zero too, but only in a few voxels."""
    lowest = np.nanmin(values)
    has_air_or_fat = lowest < AIR_HU + SOFT_TISSUE_WITHIN_HU or np.mean(_sample(values) < FAT_BELOW_HU) > 0.02
    return bool(lowest < HU_GO_BELOW and has_air_or_fat) and not _are_shifted(values, offset)


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: max(1, len(values) // 16)]


def _are_shifted(values: NDArray[Any], offset: float) -> bool:
    """A shifted scan has soft tissue at `offset`, and is negative only in its padding."""
    sample = _sample(values)
    sample = sample[sample > np.nanmin(values)]
    air = np.count_nonzero((sample > AIR_HU - SOFT_TISSUE_WITHIN_HU) & (sample < 2 * FAT_BELOW_HU))
    tissue = np.count_nonzero(np.abs(sample - np.float32(offset)) < SOFT_TISSUE_WITHIN_HU)
    return bool(tissue > max(10 * air, 0.02 * sample.size))


def stated_as(volume: Volume, modality: Modality | None) -> Volume:
    """A file's volume, once something else has said what its modality is."""
    voxels = volume.voxels
    if modality is Modality.MR:
        if volume.calibrated and np.mean(np.abs(_sample(voxels) + np.float32(1000)) < 50) > 0.05:
            raise InputError("It should be MR, but its values are those of CT, with air at -1000.")
        return replace(volume, calibrated=False, modality=modality)
    if modality is Modality.CT and not volume.calibrated:
        # A crop of an organ or of the brain need hold neither air nor fat.
        is_hu = voxels.min() < 0 and voxels.max() > HIGHEST_Z_SCORE and not _are_shifted(voxels, USUAL_OFFSET)
        return replace(volume, calibrated=bool(is_hu), modality=modality)
    return volume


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
