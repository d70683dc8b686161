"""LTrP-VAR: the joint histogram of a local pattern and the local variance, in both readings of "LTrP".

`owners` numbers the region of each pixel from 1, with 0 for none. Histograms are (region, pattern bin, VAR bin) counts.
"""

import numpy as np
from numpy.typing import NDArray

from active_learning.texture.neighbourhood import (
    ROTATION_INVARIANT,
    ROTATION_INVARIANT_BINS,
    UNIFORM,
    UNIFORM_BINS,
    Codes,
    Grey,
    kernel,
)
from active_learning.texture.tetra import local_tetra
from active_learning.texture.transitional import local_transitional
from active_learning.texture.variance import VARIANCE_BINS, local_variance, variance_bins

Owners = NDArray[np.int32]
Counts = NDArray[np.int32]


def local_transitional_var(grey: Grey, owners: Owners) -> Counts:
    """256 pattern bins."""
    counts = np.zeros((owners.max() + 1, 256, VARIANCE_BINS), dtype=np.int32)
    _vote(counts, owners, local_transitional(grey), np.arange(256, dtype=np.uint8), _contrast(grey))
    return counts[1:]


def local_tetra_var(grey: Grey, owners: Owners) -> Counts:
    """13 x 59 pattern bins: three blocks for each direction, in which only its own pixels vote, then the magnitude."""
    tetra, contrast = local_tetra(grey), _contrast(grey)
    regions = owners.max() + 1
    by_direction = owners * 4 + tetra.direction - 1
    turns = np.zeros((3, regions * 4, UNIFORM_BINS, VARIANCE_BINS), dtype=np.int32)
    for counts, codes in zip(turns, tetra.turns, strict=True):
        _vote(counts, by_direction, codes, UNIFORM, contrast)
    magnitude = np.zeros((regions, UNIFORM_BINS, VARIANCE_BINS), dtype=np.int32)
    _vote(magnitude, owners, tetra.magnitude, UNIFORM, contrast)
    return np.concatenate([np.moveaxis(turns, 0, 1).reshape(regions, -1, VARIANCE_BINS), magnitude], axis=1)[1:]


def patch_texture(grey: Grey, owners: Owners, regions: int) -> NDArray[np.float32]:
    """Both readings in 38 numbers a region, for patches with too few pixels to fill the joint histograms.

    The transitional, tetra and magnitude codes, grouped without regard to rotation, stand beside VAR. Shares are given
    as square roots, so that an RBF kernel measures the Hellinger distance.
    """
    tetra, contrast = local_tetra(grey), _contrast(grey)
    counts = np.zeros((3, regions + 1, ROTATION_INVARIANT_BINS, VARIANCE_BINS), dtype=np.int32)
    readings = [[local_transitional(grey)], list(tetra.turns), [tetra.magnitude]]
    for block, planes in zip(counts, readings, strict=True):
        for codes in planes:
            _vote(block, owners, codes, ROTATION_INVARIANT, contrast)
    blocks = [*counts[:, 1:].sum(axis=3), counts[0, 1:].sum(axis=1)]
    return np.sqrt(np.hstack([block / block.sum(axis=1, keepdims=True).clip(1) for block in blocks]), dtype=np.float32)


def _contrast(grey: Grey) -> Codes:
    return variance_bins(local_variance(grey))


@kernel
def _vote(counts: Counts, owners: Owners, codes: Codes, grouping: Codes, contrast: Codes) -> None:
    for row in range(owners.shape[0]):
        for column in range(owners.shape[1]):
            counts[owners[row, column], grouping[codes[row, column]], contrast[row, column]] += 1
