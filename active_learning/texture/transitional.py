"""The Local Transitional Pattern: the reading of "LTrP" that has the paper's 256 features."""

import numpy as np

from active_learning.texture.neighbourhood import OFFSETS, Codes, Grey, kernel, padded


def local_transitional(grey: Grey) -> Codes:
    """Bit p is set if exactly one of the pixels one and two steps towards neighbour p is darker than the centre."""
    return _codes(padded(grey, 2))


@kernel
def _codes(picture: Grey) -> Codes:
    rows, columns = picture.shape[0] - 4, picture.shape[1] - 4
    codes = np.zeros((rows, columns), dtype=np.uint8)
    for row in range(rows):
        centre, found = picture[row + 2, 2:], codes[row]
        for bit, (down, right) in enumerate(OFFSETS):
            # Whole rows at a time, which the compiler turns into vector instructions.
            near, far = picture[row + 2 + down, 2 + right :], picture[row + 2 + 2 * down, 2 + 2 * right :]
            for column in range(columns):
                found[column] |= ((near[column] >= centre[column]) != (far[column] >= centre[column])) << bit
    return codes
