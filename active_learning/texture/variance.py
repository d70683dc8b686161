"""VAR, the local contrast that patterns of signs leave out."""

import numpy as np
from numpy.typing import NDArray

from active_learning.texture.neighbourhood import OFFSETS, Codes, Grey, kernel, padded

# In squared grey levels; the standard deviations run from 15 to 240 HU, each 1.6 times the last. Grey levels are
# calibrated, so the cuts need not be fitted, and features stored in one iteration hold in the next.
CUTS = tuple(float(cut) for cut in np.geomspace(3, 48, 7) ** 2)
VARIANCE_BINS = len(CUTS) + 1


def local_variance(grey: Grey) -> NDArray[np.float32]:
    """The variance of each pixel's eight neighbours, itself left out."""
    return _variances(padded(grey, 1))


@kernel
def _variances(picture: Grey) -> NDArray[np.float32]:
    rows, columns = picture.shape[0] - 2, picture.shape[1] - 2
    variances = np.empty((rows, columns), dtype=np.float32)
    for row in range(rows):
        # Sums of eight grey levels and of their squares are exact in float32.
        sums, squares = np.zeros(columns, dtype=np.float32), np.zeros(columns, dtype=np.float32)
        for down, right in OFFSETS:
            other = picture[row + 1 + down, 1 + right :]
            for column in range(columns):
                level = np.float32(other[column])
                sums[column] += level
                squares[column] += level * level
        for column in range(columns):
            variances[row, column] = (np.float32(8) * squares[column] - sums[column] * sums[column]) / np.float32(64)
    return variances


@kernel
def variance_bins(variances: NDArray[np.float32]) -> Codes:
    bins = np.zeros(variances.shape, dtype=np.uint8)
    for row in range(len(bins)):
        found, values = bins[row], variances[row]
        for cut in CUTS:
            for column in range(len(found)):
                found[column] += values[column] >= np.float32(cut)
    return bins
