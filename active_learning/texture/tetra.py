"""The Local Tetra Pattern: the reading of "LTrP" that the paper spells out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from active_learning.texture.neighbourhood import OFFSETS, Codes, Grey, kernel, padded


class Tetra(NamedTuple):
    """`direction` is the quadrant, 1 to 4, of each pixel's derivatives towards east and north.

    `turns` has a plane for each of the three other directions, in rising order: bit p is set if neighbour p has that
    direction. In `magnitude`, bit p is set if neighbour p's gradient is at least as steep.
    """

    direction: Codes
    turns: Codes
    magnitude: Codes


def local_tetra(grey: Grey) -> Tetra:
    directions, steepness = _gradients(padded(grey, 2))
    return Tetra(directions[1:-1, 1:-1], *_codes(directions, steepness))


@kernel
def _gradients(picture: Grey) -> tuple[Codes, NDArray[np.int32]]:
    rows, columns = picture.shape[0] - 2, picture.shape[1] - 2
    directions = np.empty((rows, columns), dtype=np.uint8)
    steepness = np.empty((rows, columns), dtype=np.int32)
    for row in range(rows):
        centre, eastern, northern = picture[row + 1, 1:], picture[row + 1, 2:], picture[row, 1:]
        for column in range(columns):
            east = np.int32(eastern[column]) - np.int32(centre[column])
            north = np.int32(northern[column]) - np.int32(centre[column])
            directions[row, column] = 1 + 2 * (north < 0) + ((east < 0) != (north < 0))
            steepness[row, column] = east * east + north * north
    return directions, steepness


@kernel
def _codes(directions: Codes, steepness: NDArray[np.int32]) -> tuple[Codes, Codes]:
    rows, columns = directions.shape[0] - 2, directions.shape[1] - 2
    turns = np.zeros((3, rows, columns), dtype=np.uint8)
    magnitude = np.zeros((rows, columns), dtype=np.uint8)
    for row in range(rows):
        own, own_steepness, steeper = directions[row + 1, 1:], steepness[row + 1, 1:], magnitude[row]
        for bit, (down, right) in enumerate(OFFSETS):
            other, other_steepness = directions[row + 1 + down, 1 + right :], steepness[row + 1 + down, 1 + right :]
            for column in range(columns):
                steeper[column] |= (other_steepness[column] >= own_steepness[column]) << bit
            for plane in range(3):
                found, lower, weight = turns[plane, row], np.uint8(plane + 1), np.uint8(1 << bit)
                for column in range(columns):
                    wanted = np.uint8(lower + (own[column] <= lower))
                    found[column] |= weight if other[column] == wanted else np.uint8(0)
    return turns, magnitude
