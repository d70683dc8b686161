"""Patterns of the eight Kirsch edge responses."""

import numpy as np
from numpy.typing import NDArray

from active_learning.descriptors.votes import Votes, code, neighbours, numbering
from active_learning.texture.neighbourhood import Grey

THREE_OF_EIGHT = numbering(value for value in range(256) if value.bit_count() == 3)
FLAT_WITHIN = 15


def kirsch(grey: Grey) -> NDArray[np.int16]:
    """Response p weighs neighbour p and the two beside it by 5, and the other five by -3."""
    ring = np.array(neighbours(grey), dtype=np.int16)
    return 8 * (np.roll(ring, 1, axis=0) + ring + np.roll(ring, -1, axis=0)) - 3 * ring.sum(axis=0, dtype=np.int16)


def ranks(responses: NDArray[np.int16]) -> list[NDArray[np.uint8]]:
    """0 for the strongest response at each pixel. Of equals the first wins."""
    return [
        (responses[:p] >= responses[p]).sum(axis=0, dtype=np.uint8)
        + (responses[p + 1 :] > responses[p]).sum(axis=0, dtype=np.uint8)
        for p in range(8)
    ]


def ranked(order: list[NDArray[np.uint8]], rank: int) -> NDArray[np.uint8]:
    """The direction that has this rank."""
    return np.sum([(own == rank) * np.uint8(p) for p, own in enumerate(order)], axis=0, dtype=np.uint8)


def local_directional(grey: Grey) -> list[Votes]:
    """Which three directions respond most, whatever the sign."""
    return [Votes(THREE_OF_EIGHT[code(rank < 3 for rank in ranks(np.abs(kirsch(grey))))], 56)]


def local_directional_variance(grey: Grey) -> list[Votes]:
    """The same, each pixel voting with the variance of its responses."""
    return [local_directional(grey)[0]._replace(weights=np.abs(kirsch(grey)).var(axis=0, dtype=np.float32))]


def local_directional_number(grey: Grey) -> list[Votes]:
    """The directions of the most positive and of the most negative response, which always differ."""
    order = ranks(kirsch(grey))
    highest, lowest = ranked(order, 0), ranked(order, 7)
    return [Votes(7 * highest + lowest - (lowest > highest), 56)]


def local_directional_texture(grey: Grey) -> list[Votes]:
    """The strongest direction, and whether the grey level is flat, falls or rises along the two strongest."""
    order, ring = ranks(np.abs(kirsch(grey))), np.array(neighbours(grey), dtype=np.int16)
    rises = ring - np.roll(ring, 4, axis=0)
    slopes = (rises < -FLAT_WITHIN) + np.uint8(2) * (rises > FLAT_WITHIN)
    first, second = (((np.array(order) == rank) * slopes).sum(axis=0, dtype=np.uint8) for rank in (0, 1))
    return [Votes(9 * ranked(order, 0) + 3 * first + second, 72)]
