"""Sorting CT slices into stacks, whatever their files are called and whichever UIDs are blank."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.readers.dicom_slices import Slice
from imaging.readers.found import Found

SAME_POSITION_MM = 0.01
Stack = list[Slice]


def stacks(slices: Iterable[Slice], found: Found) -> Iterator[Stack]:
    """Each stack in ascending position along its normal. Slices that belong to none are listed in `found`."""
    for series in _series(slices):
        planes = _planes(series)
        has_volume = max(map(len, planes)) > 1
        for plane in planes:
            if has_volume and len(plane) == 1:
                _skip(found, plane, "A lone image whose plane or size differs from the rest of its series.")
            else:
                yield from _distinct(_without_copies(plane, found), found)


def grid_of(stack: Stack) -> Grid:
    first = stack[0]
    origins = np.array([item.position for item in stack])
    if len(stack) > 1:
        slice_step = (origins[-1] - origins[0]) / (len(stack) - 1)
    else:
        slice_step = _normal(first) * (abs(first.thickness_mm) or 1)
    # PixelSpacing gives the step between rows first, while the orientation gives the direction of a row first.
    row_step = np.array(first.orientation[3:]) * first.pixel_spacing_mm[0]
    column_step = np.array(first.orientation[:3]) * first.pixel_spacing_mm[1]
    return Grid((len(stack), *first.shape), origins, slice_step, row_step, column_step)


def _grouped(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[Stack]:
    groups = defaultdict(list)
    for item in slices:
        groups[key(item)].append(item)
    return list(groups.values())


def _series(slices: Iterable[Slice]) -> list[Stack]:
    def by_uid(item: Slice) -> Hashable:
        return (item.series.patient_id, item.series.series_uid) if item.series.series_uid else by_folder(item)

    def by_folder(item: Slice) -> Hashable:
        return item.file.shown.parent, replace(item.series, series_uid="")

    groups = _grouped(slices, by_uid)
    # Some anonymisers give every slice a series UID of its own.
    series = [group for group in groups if len(group) > 1]
    for loners in _grouped((group[0] for group in groups if len(group) == 1), by_folder):
        belong_together = len(_planes(loners)) == 1 and not _repeats(loners)
        series += [loners] if belong_together else [[item] for item in loners]
    return series


def _planes(series: Stack) -> list[Stack]:
    """Slices of one size, pixel spacing and orientation, allowing for rounding in the headers."""
    planes: list[Stack] = []
    for group in _grouped(series, lambda item: (item.shape, item.orientation, item.pixel_spacing_mm)):
        alike = next((plane for plane in planes if _alike(plane[0], group[0])), None)
        if alike is None:
            planes.append(group)
        else:
            alike += group
    return planes


def _alike(one: Slice, other: Slice) -> bool:
    pairs = zip(one.orientation + one.pixel_spacing_mm, other.orientation + other.pixel_spacing_mm, strict=True)
    return one.shape == other.shape and all(abs(a - b) < 5e-4 for a, b in pairs)


def _without_copies(plane: Stack, found: Found) -> Stack:
    groups = _grouped(plane, lambda item: (item.instance_uid or item.file, item.frame_index, item.position))
    _skip(found, [item for group in groups for item in group[1:]], "A second copy of an image that is already here.")
    return [group[0] for group in groups]


def _distinct(plane: Stack, found: Found) -> Iterator[Stack]:
    """Where positions repeat, a series holds several scans: copies in other folders, phases or reconstructions."""
    if not _repeats(plane):
        yield _ascending(plane)
        return
    folders = _grouped(plane, lambda item: item.file.shown.parent)
    if len(folders) > 1:
        for folder in folders:
            yield from _distinct(folder, found)
    elif np.ptp(_depths(plane)) < SAME_POSITION_MM:
        _skip(found, plane, f"Not a volume: all {len(plane)} images of its series lie at one position.")
    else:
        phases = _grouped(plane, lambda item: (item.phase, item.series.kernel, item.thickness_mm))
        if any(len(phase) == 1 or _repeats(phase) for phase in phases):
            reason = "Its series has several images at the same position, and nothing tells which belong together."
            _skip(found, plane, reason, failed=True)
        else:
            yield from map(_ascending, phases)


def _normal(item: Slice) -> NDArray[np.float64]:
    return np.cross(item.orientation[:3], item.orientation[3:])


def _depths(plane: Stack) -> NDArray[np.float64]:
    return np.array([item.position for item in plane]) @ _normal(plane[0])


def _repeats(plane: Stack) -> bool:
    return bool((np.diff(np.sort(_depths(plane))) < SAME_POSITION_MM).any())


def _ascending(plane: Stack) -> Stack:
    return [plane[index] for index in np.argsort(_depths(plane))]


def _skip(found: Found, slices: Stack, reason: str, *, failed: bool = False) -> None:
    found.skip(list(dict.fromkeys(item.file for item in slices)), reason, failed=failed)
