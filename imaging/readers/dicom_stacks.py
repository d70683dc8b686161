"""Sorting slices into stacks, whatever their files are called and whichever UIDs are blank."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.readers.dicom_slices import Slice
from imaging.readers.found import Found

SAME_POSITION_MM = 0.01
# Table positions of one scan overlap by no more slices than this.
MAX_SHARED_SLICES = 3
NOT_TOLD_APART = "Its series has several images at the same position, and nothing tells which belong together."
Stack = list[Slice]
Depths = NDArray[np.float64]


def stacks(slices: Iterable[Slice], found: Found) -> Iterator[Stack]:
    """Each stack in ascending position along its normal. Slices that belong to none are listed in `found`."""
    for series in _series(slices):
        planes = _planes(series)
        has_volume = max(map(len, planes)) > 1
        for plane in planes:
            if has_volume and len(plane) == 1:
                _skip(found, plane, "A lone image whose plane or size differs from the rest of its series.")
            elif plane[0].weighting and len(planes) > 1 and not has_volume:
                _skip(found, plane, "An MR localizer or projection: each image of its series lies in another plane.")
            elif plane[0].weighting:
                yield from _mr_volumes(_without_copies(plane, found), found)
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
    """A series that covers a range twice holds several scans: copies in other folders, phases or reconstructions."""
    runs = _grouped(plane, lambda item: (_setting(item), item.acquisition))
    if not (_repeats(plane) or _interleave(runs)):
        yield _ascending(plane)
        return
    scans = [] if any(map(_repeats, runs)) else _joined(runs)
    folders = _grouped(plane, lambda item: item.file.shown.parent)
    if np.ptp(_depths(plane)) < SAME_POSITION_MM and len(folders) == 1:
        _skip(found, plane, f"Not a volume: all {len(plane)} images of its series lie at one position.")
    elif len(folders) > 1 and len(scans) != 1 and _repeats(plane):
        for folder in folders:
            yield from _distinct(folder, found)
    elif min(map(len, scans), default=0) < 2:
        _skip(found, plane, NOT_TOLD_APART, failed=True)
    else:
        used = {item.file for scan in scans for item in scan}
        repeated = [item for item in plane if item.file not in used]
        _skip(found, repeated, "It repeats a position that the acquisition beside it has already.")
        yield from map(_ascending, scans)


def _mr_volumes(plane: Stack, found: Found) -> Iterator[Stack]:
    """An MR series that covers a range several times holds one volume for each weighting and moment."""
    if not _repeats(plane):
        yield _ascending(plane)
        return
    weightings = {item.weighting for item in plane if item.weighting}
    for alike in _grouped(plane, lambda item: item.weighting):
        ordered = _ascending(alike)
        starts = [0, *np.flatnonzero(np.diff(_depths(ordered)) >= SAME_POSITION_MM) + 1, len(ordered)]
        places = [sorted(ordered[start:end], key=lambda item: item.moment) for start, end in pairwise(starts)]
        folders = _grouped(alike, lambda item: item.file.shown.parent)
        if any(len({item.moment for item in place}) < len(place) for place in places):
            if len(folders) == 1:
                _skip(found, alike, NOT_TOLD_APART, failed=True)
            for folder in folders if len(folders) > 1 else ():
                yield from _mr_volumes(folder, found)
        elif len(set(map(len, places))) > 1:
            _skip(found, alike, "Its slices have differing numbers of time points, so some are missing.", failed=True)
        else:
            assert alike[0].weighting
            weighting = alike[0].weighting.described(weightings)
            for number, volume in enumerate(zip(*places, strict=True), 1):
                variant = ", ".join(filter(None, (weighting, f"time point {number}" * (len(places[0]) > 1))))
                yield [replace(item, variant=variant) for item in volume]


def _setting(item: Slice) -> Hashable:
    return item.phase, item.series.kernel, item.thickness_mm


def _interleave(runs: list[Stack]) -> bool:
    """Whether one acquisition goes over another's range again, between its slices."""
    longer = [run for run in runs if len(run) > 1]
    depths = [_depths(run) for run in longer]
    return len(longer) > 1 and any(
        _covers_again(own, np.concatenate(depths[:index] + depths[index + 1 :]), _step_mm(own))
        for index, own in enumerate(depths)
    )


def _joined(runs: list[Stack]) -> list[Stack]:
    """Acquisitions that carry on where another ends are table positions of one scan."""
    scans: list[Stack] = []
    for run in sorted(runs, key=lambda run: (round(_depths(run).min(), 1), run[0].acquisition)):
        scan = next((scan for scan in scans if _carries_on(run, scan)), None)
        if scan is None:
            scans.append(list(run))
        else:
            is_new = _distances_mm(_depths(run), _depths(scan)) >= SAME_POSITION_MM
            scan += compress(run, is_new)
    return scans


def _carries_on(run: Stack, scan: Stack) -> bool:
    if _setting(run[0]) != _setting(scan[0]) or len(run) == len(scan) == 1:
        return False
    own, others = _depths(run), _depths(scan)
    step_mm = _step_mm(max(own, others, key=len))
    return bool(_distances_mm(own, others).min() < 1.5 * step_mm) and not _covers_again(own, others, step_mm)


def _covers_again(own: Depths, others: Depths, step_mm: float) -> bool:
    shared = np.count_nonzero(_distances_mm(own, others) < 0.75 * step_mm)
    return bool(shared > min(MAX_SHARED_SLICES, len(own) // 2, len(others) // 2))


def _distances_mm(own: Depths, others: Depths) -> Depths:
    return np.abs(own[:, None] - others).min(axis=1)


def _step_mm(depths: Depths) -> float:
    return float(np.median(np.diff(np.sort(depths))))


def _normal(item: Slice) -> NDArray[np.float64]:
    return np.cross(item.orientation[:3], item.orientation[3:])


def _depths(plane: Stack) -> Depths:
    return np.array([item.position for item in plane]) @ _normal(plane[0])


def _repeats(plane: Stack) -> bool:
    return bool((np.diff(np.sort(_depths(plane))) < SAME_POSITION_MM).any())


def _ascending(plane: Stack) -> Stack:
    return [plane[index] for index in np.argsort(_depths(plane))]


def _skip(found: Found, slices: Stack, reason: str, *, failed: bool = False) -> None:
    found.skip(list(dict.fromkeys(item.file for item in slices)), reason, failed=failed)
