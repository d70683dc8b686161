"""Truth that was confirmed before some of its layer's labels existed.

There, background means only "none of the labels that the reader was offered".
"""

from collections.abc import Collection, Mapping

import numpy as np

from imaging.masks import IGNORE, Mask

# By slice index, the label values that nobody has looked for on that slice.
Unreviewed = Mapping[int, Collection[int]]


def without_unreviewed_background(truth: Mask, unreviewed: Unreviewed) -> Mask:
    """Changes `truth` in place, for a use that cannot tell one unreviewed label from another."""
    for index in unreviewed:
        truth[index][truth[index] == 0] = IGNORE
    return truth


def truth_for(mask: Mask, truth: Mask, unreviewed: Unreviewed) -> Mask:
    """The truth to score `mask` against: where it has a label that nobody looked for, it is neither right nor wrong."""
    truth = truth.copy() if unreviewed else truth
    for index, values in unreviewed.items():
        truth[index][np.isin(mask[index], list(values)) & (truth[index] == 0)] = IGNORE
    return truth
