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
from imaging.readers.values import USUAL_OFFSET, look_like_hu, looks_like_labels, volume_of


@dataclass(frozen=True)
class VolumeFile:
    """An opened header. `read` gives values indexed (layer, slice, row, column), a layer being one volume of a 4D file.

    `first_slice` and `one_volume` are there where the format can deliver them cheaply. `segments` are those that the
    header names, by (layer, value), as yet without voxels.
    """

    format: Format
    grid: Grid
    read: Callable[[], NDArray[Any]]
    data_path: Path
    layers: int = 1
    first_slice: Callable[[], NDArray[Any]] | None = None
    segments: dict[tuple[int, int], Segment] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    one_volume: Callable[[int], NDArray[Any]] | None = None

    def volume(self, index: int) -> NDArray[Any]:
        if self.layers == 1:
            return self.read()[0]
        return self.one_volume(index) if self.one_volume else self.read()[index].copy()

    def is_mask(self) -> bool:
        if self.segments:
            return True
        if self.first_slice and self.first_slice().min() < 0:
            return False
        return looks_like_labels(self.volume(0))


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


def as_scans(source: SourceFile, file: VolumeFile, hu_offset: float | None) -> list[FoundScan]:
    """One for each volume of a 4D file."""
    if file.layers > limits.MAX_VOLUMES:
        raise InputError(f"It holds {file.layers:,} volumes; the limit is {limits.MAX_VOLUMES}.")
    scans = []
    for index in range(file.layers):
        read = partial(_read_scan, file, index, hu_offset)
        scan = FoundScan(stem(source.shown), source.shown, [source], file.format, file.grid, read, notes=[*file.notes])
        if file.layers > 1:
            scan.name, scan.variant = f"{scan.name}_volume{index + 1}", f"volume {index + 1}"
        scans.append(scan)
    return scans


def as_mask(source: SourceFile, file: VolumeFile) -> FoundMask:
    read = partial(_read_mask, file)
    return FoundMask(stem(source.shown), source.shown, [source], file.format, read, grid=file.grid)


def _read_scan(file: VolumeFile, index: int, hu_offset: float | None) -> ScanData:
    values = file.volume(index)
    if look_like_hu(values, abs(hu_offset or USUAL_OFFSET)):
        return ScanData(volume_of(values, file.grid, calibrated=True))
    return offset_scan(values, file.grid, hu_offset)


def offset_scan(values: NDArray[Any], grid: Grid, hu_offset: float | None) -> ScanData:
    """Values that are Hounsfield units only if the user gave an offset.

    People state the offset with either sign, and only subtracting it can bring back the negative values of air.
    """
    if hu_offset is None:
        return ScanData(volume_of(values, grid, calibrated=False))
    return ScanData(volume_of(values - np.float32(abs(hu_offset)), grid, calibrated=True))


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
