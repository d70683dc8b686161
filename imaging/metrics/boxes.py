"""Cutting a scan down to the part that holds anything, which is most of the cost of measuring it."""

import numpy as np
from numpy.typing import NDArray

from imaging.masks import IGNORE, Mask


def box_around(region: NDArray[np.bool_], margin: int = 0) -> tuple[slice, ...]:
    """The smallest box that holds a 3D region and a `margin` of voxels around it; one voxel if the region is empty."""
    in_plane = np.logical_or.reduce(region)
    spans = map(np.flatnonzero, (region.any(axis=(1, 2)), in_plane.any(axis=1), in_plane.any(axis=0)))
    return tuple(slice(max(0, at[0] - margin), at[-1] + 1 + margin) if at.size else slice(0, 1) for at in spans)


def marked_box(mask: Mask, truth: Mask) -> tuple[slice, ...]:
    """Around all that either marks where the truth is known, with a rim of one voxel that shows what it borders on."""
    marked = np.empty(mask.shape, dtype=bool)
    for plane, found, wanted in zip(marked, mask, truth, strict=True):
        plane[:] = ((found | wanted) != 0) & (wanted != IGNORE)
    return box_around(marked, margin=1)
