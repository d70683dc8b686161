"""Scans and masks that come as one NIfTI, NRRD or MetaImage volume."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import limits, placing
from imaging.readers.found import Format, FoundMask, FoundScan, PlacedMask, ScanData, Segment, SourceFile
from imaging.readers.names import stem
from imaging.readers.values import AIR_HU, calibrated_volume, looks_like_labels, uncalibrated_volume

# Any CT with air or fat in it goes below this; images that were windowed, shifted or normalised do not.
HU_GO_BELOW = -100
USUAL_OFFSET = 1024
SOFT_TISSUE_WITHIN_HU = 200


@dataclass(frozen=True)
class VolumeFile:
    """An opened header. `read` gives values indexed (layer, slice, row, column); only masks have several layers.

    `first_slice` is there where the format can deliver one cheaply. `segments` are those that the header names, by
    (layer, value), as yet without voxels.
    """

    format: Format
    grid: Grid
    read: Callable[[], NDArray[Any]]
    data_path: Path
    layers: int = 1
    first_slice: Callable[[], NDArray[Any]] | None = None
    segments: dict[tuple[int, int], Segment] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def is_mask(self) -> bool:
        if self.segments:
            return True
        if self.first_slice and self.first_slice().min() < 0:
            return False
        return looks_like_labels(self.read()[0])


def checked_grid(shape: tuple[int, ...], affine_lps: NDArray[np.float64]) -> Grid:
    if not ((np.abs(affine_lps) < 1e6).all() and abs(np.linalg.det(affine_lps[:3, :3])) > 1e-12):
        raise InputError("Its header gives no usable spacing or orientation.")
    return Grid.from_affine(shape, affine_lps)


def require_room(data_path: Path, claimed_bytes: int, *, compressed: bool) -> None:
    if claimed_bytes > limits.MAX_VOLUME_BYTES:
        raise InputError(
            f"Its header claims more than the limit of {limits.MAX_VOLUME_BYTES // limits.GB} GB of voxels."
        )
    if claimed_bytes > data_path.stat().st_size * (limits.BEST_DEFLATE_RATIO if compressed else 1):
        raise InputError("The file is cut short: its header claims more voxels than it holds.")


def as_scan(source: SourceFile, file: VolumeFile, hu_offset: float | None) -> FoundScan:
    if file.layers > 1:
        raise InputError(f"It holds {file.layers} volumes or colour channels; save the one to contour by itself.")
    read = partial(_read_scan, file, hu_offset)
    return FoundScan(stem(source.shown), source.shown, [source], file.format, file.grid, read, notes=file.notes)


def as_mask(source: SourceFile, file: VolumeFile) -> FoundMask:
    read = partial(_read_mask, file)
    return FoundMask(stem(source.shown), source.shown, [source], file.format, read, grid=file.grid)


def _read_scan(file: VolumeFile, hu_offset: float | None) -> ScanData:
    values = file.read()[0]
    if _are_hounsfield_units(values, abs(hu_offset or USUAL_OFFSET)):
        return ScanData(calibrated_volume(values, file.grid))
    return offset_scan(values, file.grid, hu_offset)


def _are_hounsfield_units(values: NDArray[Any], offset: float) -> bool:
    """A shifted scan may be negative too, in its padding. It has soft tissue at `offset`, and no air below zero."""
    lowest = np.nanmin(values)
    if not lowest < HU_GO_BELOW:
        return False
    sample = values[:: max(1, len(values) // 16)]
    sample = sample[sample > lowest]
    air = np.count_nonzero((sample > AIR_HU - SOFT_TISSUE_WITHIN_HU) & (sample < -SOFT_TISSUE_WITHIN_HU))
    tissue = np.count_nonzero(np.abs(sample - np.float32(offset)) < SOFT_TISSUE_WITHIN_HU)
    return bool(tissue <= max(10 * air, 0.02 * sample.size))


def offset_scan(values: NDArray[Any], grid: Grid, hu_offset: float | None) -> ScanData:
    """Values that are Hounsfield units only if the user gave an offset.

    People state the offset with either sign, and only subtracting it can bring back the negative values of air.
    """
    if hu_offset is not None:
        return ScanData(calibrated_volume((plane - np.float32(abs(hu_offset)) for plane in values), grid))
    volume, scale = uncalibrated_volume(values, grid)
    return ScanData(volume, value_scale=scale)


def _read_mask(file: VolumeFile, grid: Grid) -> PlacedMask:
    segments, notes = {key: each for key, each in file.segments.items() if each.stated}, list(file.notes)
    for layer, values in enumerate(file.read()):
        placed, remarks = placing.place(placing.as_labels(values), file.grid, grid)
        notes += remarks
        for value, voxels in placing.voxels_by_value(placed).items():
            unnamed = f"Volume {layer + 1}, value {value}" if file.layers > 1 else ""
            named = file.segments.get((layer, value))
            segments[layer, value] = replace(named, voxels=voxels) if named else Segment(value, unnamed, voxels)
    return PlacedMask([segments[key] for key in sorted(segments)], list(dict.fromkeys(notes)))
