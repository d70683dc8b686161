"""Placing a mask on a scan by where its voxels lie in the patient, never by the shape of its array."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.readers import limits
from imaging.readers.found import FoundMask, OtherSequence, PlacedMask
from imaging.readers.values import is_whole
from imaging.resampling import nearest_indices, turned_onto

# Headers round positions, so voxel centres count as coinciding within this share of a voxel.
COINCIDE_WITHIN = 0.1
ELSEWHERE = "The mask does not lie on the scan: their positions in the patient differ."
RESAMPLED = "The mask's voxels are not the scan's, so each scan voxel took the nearest label."
Labels = NDArray[np.unsignedinteger[Any]]


def as_labels(values: NDArray[Any]) -> Labels:
    if values.dtype.kind == "f":
        if count := sum(np.count_nonzero(np.isnan(plane)) for plane in values):
            raise InputError(f"It holds NaN (not a number) in {count:,} of its voxels; give those 0 or a label.")
        if np.isinf([values.min(), values.max()]).any():
            raise InputError("It is not a mask: it holds infinite values.")
        # Scaling on the way into a file can leave label 1 as 0.99999.
        rounded = np.rint(values)
        values = rounded if all(np.abs(a - b).max() < 0.01 for a, b in zip(values, rounded, strict=True)) else values
    if not (values.min() >= 0 and values.max() < 2**16 and is_whole(values)):
        raise InputError("It is not a mask: its values are not whole numbers from 0 up.")
    return values.astype(np.uint8 if values.max() < 2**8 else np.uint16, copy=False)


def voxels_by_value(labels: NDArray[np.integer[Any]]) -> dict[int, NDArray[np.int32]]:
    """The flat indices of each value but 0."""
    flat = labels.ravel()
    labelled = np.flatnonzero(flat != 0).astype(np.int32)
    counts = np.bincount(flat[labelled])
    values = np.flatnonzero(counts)
    if len(values) > limits.MAX_SEGMENTS:
        raise InputError(f"It is not a mask: it holds more than {limits.MAX_SEGMENTS} different values.")
    by_value = labelled[np.argsort(flat[labelled], kind="stable")] if len(values) > 1 else labelled
    return dict(zip(values.tolist(), np.split(by_value, np.cumsum(counts[values])), strict=False))


def place(labels: Labels, source: Grid, scan: Grid) -> tuple[Labels, list[str]]:
    """`labels`, which lie on the even grid `source`, as an array on `scan`; and anything the user should know."""
    if turn := turned_onto(source, scan):
        return turn(labels), []
    to_source = np.linalg.inv(source.steps)
    starts, steps = (scan.origins - source.origins[0]) @ to_source, scan.steps[1:] @ to_source
    corners = starts[:, None] + np.array(list(product((0, scan.shape[1] - 1), (0, scan.shape[2] - 1)))) @ steps
    thin = np.array(source.shape) == 1
    within = np.maximum(COINCIDE_WITHIN, scan.rounding_mm * np.abs(scan.normal @ to_source))
    coincide = bool((np.abs(corners - np.rint(corners)) < within)[..., ~thin].all())
    coincide = coincide and np.allclose(np.abs(steps).sum(axis=1), 1, atol=0.01)
    covered = ((corners > -0.5) & (corners < np.array(source.shape) - 0.5)).all()
    if sorted(source.shape) == sorted(scan.shape) and not (coincide and covered):
        raise InputError(
            "The mask has the scan's size, but its header puts it elsewhere in the patient. "
            "Save it again with the scan's origin, spacing and orientation."
        )
    placed = np.stack([sample_plane(labels, start, steps, scan.shape[1:]) for start in starts])
    notes = [] if coincide else [RESAMPLED]
    return placed, notes + _check_overlap(labels, source, scan, placed)


def sample_plane(labels: Labels, start: NDArray[np.float64], steps: NDArray[np.float64], shape: Any) -> Labels:
    """The labels nearest to `start` + row * `steps[0]` + column * `steps[1]`, and 0 beyond the array."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    indices, inside = [], np.True_
    for axis, size in enumerate(labels.shape):
        # Leaving out a step that adds up to nothing keeps the index a row or a column, which is much quicker.
        moves = [along * step for along, step in zip((rows, columns), steps[:, axis], strict=True) if abs(step) > 1e-5]
        index = np.floor(start[axis] + sum(moves) + 0.5).astype(np.intp)
        inside = inside & (index >= 0) & (index < size)
        indices.append(np.clip(index, 0, size - 1))
    return np.broadcast_to(labels[tuple(indices)] * inside, shape)


def _check_overlap(labels: Labels, source: Grid, scan: Grid, placed: NDArray[Any]) -> list[str]:
    labelled = np.flatnonzero(labels != 0)
    if labelled.size == 0:
        return []
    sample = np.transpose(np.unravel_index(labelled[:: 1 + labelled.size // 20_000], labels.shape))
    outside = 1 - scan.nearest_voxels(source.positions(sample))[1].mean()
    if outside > 0.5 or not placed.any():
        raise InputError(ELSEWHERE)
    return [f"{outside:.0%} of the mask lies outside the scan and was left out."] if outside > 0.005 else []


def from_its_own_sequence(mask: FoundMask, others: Sequence[OtherSequence], scan: Grid) -> FoundMask:
    """A mask that was drawn on a further sequence is read on that one's grid, and moved to the scan's from there."""
    if mask.grid and turned_onto(mask.grid, scan):
        return mask
    drawn_on = (
        x.grid for x in others if x.series_uid in mask.series_uids or (mask.grid and turned_onto(mask.grid, x.grid))
    )
    if (own := next(drawn_on, None)) is None:
        return mask

    def read(grid: Grid) -> PlacedMask:
        placed, nearest = mask.read(own), nearest_indices(own, grid).ravel()
        segments, notes = [], [] if turned_onto(own, grid) else [RESAMPLED]
        for segment in placed.segments:
            # The last element stands for what lies outside.
            inside = np.zeros(prod(own.shape) + 1, bool)
            inside[segment.voxels] = True
            segments.append(replace(segment, voxels=np.flatnonzero(inside[nearest]).astype(np.int32)))
            if len(segment.voxels):
                notes += _check_overlap(inside[:-1].view(np.uint8).reshape(own.shape), own, grid, inside[nearest])
        return PlacedMask(segments, list(dict.fromkeys(placed.notes + notes)))

    return replace(mask, read=read, grid=None)
