"""Patterns of gradients."""

import numpy as np
from numpy.typing import NDArray

from active_learning.descriptors.intensity import local_ternary
from active_learning.descriptors.votes import Votes, code, neighbours, shifted, signs
from active_learning.texture.neighbourhood import OFFSETS, Grey

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
# The steps to a code's set neighbours add up to one of 37 vectors.
VECTOR_SUMS = np.unique(_BITS @ np.array(OFFSETS), axis=0, return_inverse=True)[1].ravel()


def slopes(grey: Grey, straight: float, diagonal: float) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Towards east and north. Weights of 2 and 1 are Sobel's."""
    e, ne, n, nw, w, sw, s, se = neighbours(grey.astype(np.float32))
    return straight * (e - w) + diagonal * (ne + se - nw - sw), straight * (n - s) + diagonal * (ne + nw - se - sw)


def gradient_directional(grey: Grey) -> list[Votes]:
    """Bit p is set if neighbour p's Sobel angle, from -90 to 90 degrees, is within 22.5 of the centre's."""
    east, north = slopes(grey, 2, 1)
    angle = np.degrees(np.arctan2(np.where(east < 0, -north, north), np.abs(east)))
    return [Votes(code(np.abs(other - angle) <= 22.5 for other in neighbours(angle)), 256)]


def gradient_ternary(grey: Grey) -> list[Votes]:
    """The ternary pattern of the Sobel image."""
    east, north = slopes(grey, 2, 1)
    return local_ternary(np.abs(east) + np.abs(north), threshold=10)


def gradient_increasing(grey: Grey) -> list[Votes]:
    """The sum of the directions in which the grey level rises, each smoothed at right angles to itself."""
    levels, bits = grey.astype(np.int16), []
    for p, other in enumerate(neighbours(levels)):
        rise = other - levels
        left, right = shifted(rise, [OFFSETS[(p + 2) % 8], OFFSETS[p - 2]])
        bits.append(2 * rise + left + right > 0)
    return [Votes(VECTOR_SUMS[code(bits)], 37)]


def weber_binary(grey: Grey) -> list[Votes]:
    """Slopes relative to the grey level: a pattern of their size and one of their quadrant, each with their signs."""
    east, north = (np.arctan(3 * slope / (grey + np.float32(5))) for slope in slopes(grey, 1, 0.5**0.5))
    own = [east <= 0, north <= 0]
    quadrant = code(own)
    turns = [other != quadrant for other in neighbours(quadrant)]
    return [Votes(code([*bits, *own]), 1024) for bits in (signs(np.hypot(east, north)), turns)]
