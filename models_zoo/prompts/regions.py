"""Geometry of regions on one slice."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

Region = NDArray[np.bool_]


def bounds(mask: Region, margin: int = 0) -> tuple[slice, ...]:
    """The smallest box around what is true, in any number of dimensions, widened by `margin`."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].any(axis=others))
        if not len(filled):
            return (slice(0, 0),) * mask.ndim
        box.append(slice(max(int(filled[0]) - margin, 0), int(filled[-1]) + 1 + margin))
    return tuple(box)


def corners(region: Region) -> NDArray[np.intp]:
    """The first and the last (row, column) of its box."""
    return np.array([(side.start, side.stop - 1) for side in bounds(region)]).T


def touching(region: Region, other: Region) -> Region:
    """The connected parts of `region` that overlap `other`."""
    box, kept = bounds(region), np.zeros_like(region)
    if region.any():
        kept[box] = ndimage.binary_propagation(other[box] & region[box], mask=region[box])
    return kept


def diameter_mm(region: Region, spacing_mm: ArrayLike) -> float:
    """That of a disc with its area."""
    return 2 * math.sqrt(region.sum() * np.asarray(spacing_mm).prod() / math.pi)


def depth_mm(region: Region, spacing_mm: ArrayLike) -> NDArray[np.float64]:
    """How far inside the region each voxel lies. Outside it is the distance to it, made negative."""
    framed = np.pad(region, 1)
    inside, outside = (ndimage.distance_transform_edt(side, spacing_mm)[1:-1, 1:-1] for side in (framed, ~framed))
    return inside - outside


def grown(region: Region, by_mm: float, spacing_mm: ArrayLike) -> Region:
    box, wider = bounds(region, math.ceil(by_mm / np.min(spacing_mm))), np.zeros_like(region)
    if region.any():
        wider[box] = ndimage.distance_transform_edt(~region[box], spacing_mm) <= by_mm
    return wider


def between(first: Region, last: Region, count: int, spacing_mm: ArrayLike) -> list[Region]:
    """The `count` slices between two, by their signed distances. Towards an empty `last` the shape is rounded off."""
    regions = [np.zeros_like(first) for _ in range(count)]
    if count and first.any():
        box = bounds(first | last)
        start = depth_mm(first[box], spacing_mm)
        end, power = (depth_mm(last[box], spacing_mm), 1) if last.any() else (start - 2 * start.max(), 2)
        for number, region in enumerate(regions, start=1):
            region[box] = start + (end - start) * (number / (count + 1)) ** power > 0
    return regions
