"""One mask from several readers' masks. What they leave undecided is IGNORE, never background."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from imaging.masks import IGNORE, Mask
from imaging.metrics.boxes import box_around

STAPLE_ROUNDS = 30


def majority(truths: Sequence[Mask]) -> Mask:
    """Each voxel takes the label that more than half of the readers gave it."""
    agreed = np.full_like(truths[0], IGNORE)
    for index, voxels in enumerate(agreed):
        votes = np.stack([truth[index] for truth in truths])
        voxels[:] = votes[0]
        disputed = (votes != votes[0]).any(axis=0)
        votes = votes[:, disputed]
        # A label held by more than half is also the middle one in sorted order.
        middle = np.sort(votes, axis=0)[len(truths) // 2]
        voxels[disputed] = np.where(2 * (votes == middle).sum(axis=0) > len(truths), middle, IGNORE)
    return agreed


def staple(truths: Sequence[Mask]) -> Mask:
    """Weigh each reader by their estimated reliability (Warfield et al., 2004), in its multi-label form.

    Reliability is estimated inside the box that holds everything marked, since the empty air around a patient would
    make every reader look perfect. Where any reader was unsure, the majority stands.
    """
    agreed = majority(truths)
    known, marked = np.ones(agreed.shape, dtype=bool), np.zeros(agreed.shape, dtype=bool)
    for truth in truths:
        known &= truth != IGNORE
        marked |= truth != 0
    marked &= known
    if not marked.any():
        return agreed
    box = box_around(marked)
    estimator = sitk.MultiLabelSTAPLEImageFilter()
    estimator.SetLabelForUndecidedPixels(IGNORE)
    estimator.SetMaximumNumberOfIterations(STAPLE_ROUNDS)
    estimate = estimator.Execute([sitk.GetImageFromArray(truth[box][known[box]][None]) for truth in truths])
    agreed[box][known[box]] = sitk.GetArrayViewFromImage(estimate)[0]
    return agreed
