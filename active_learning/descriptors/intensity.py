"""Patterns that compare grey levels."""

import numpy as np
from numpy.typing import NDArray

from active_learning.descriptors.votes import Votes, code, neighbours, numbering, on_circle, shifted
from active_learning.texture.neighbourhood import Grey

# Half of the 5 x 5 window's outer ring, from east anticlockwise; the other half lies opposite.
OUTER_ARC = ((0, 2), (-1, 2), (-2, 2), (-2, 1), (-2, 0), (-2, -1), (-2, -2), (-1, -2))
SMOOTH_DIRECTIONS = (0, 1, 3, 7, 8, 12, 14, 15)


def local_binary(grey: Grey) -> list[Votes]:
    """Bit p is set if point p of the unit circle is at least as bright as the centre."""
    return [Votes(code(other >= grey for other in on_circle(grey, 1)), 256)]


def local_ternary(grey: NDArray, threshold: int = 2) -> list[Votes]:
    """One code for the neighbours brighter by more than the threshold, and one for the darker."""
    centre = grey.astype(np.int16)
    rises = [other - centre for other in neighbours(centre)]
    return [Votes(code(sign * rise > threshold for rise in rises), 256) for sign in (1, -1)]


def local_monotonic(grey: Grey) -> list[Votes]:
    """Bit p is set if two steps towards neighbour p never get darker."""
    steps = zip(neighbours(grey), neighbours(grey, 2), strict=True)
    return [Votes(code((grey <= near) & (near <= far) for near, far in steps), 256)]


def local_arc(grey: Grey) -> list[Votes]:
    """One bit for each pair of opposite pixels, on the inner and on the outer ring of a 5 x 5 window."""
    outer = shifted(grey, [*OUTER_ARC, *((-down, -right) for down, right in OUTER_ARC)])
    return [
        Votes(code(ring[p] > ring[p + pairs] for p in range(pairs)), 2**pairs)
        for ring, pairs in ((neighbours(grey), 4), (outer, 8))
    ]


def gradient_direction(grey: Grey) -> list[Votes]:
    """One bit for each of four opposite pairs. Only the codes that a plain slope can give are counted."""
    ring = neighbours(grey)
    codes = code(ring[p] >= ring[p + 4] for p in range(4))
    return [Votes(numbering(SMOOTH_DIRECTIONS)[codes], 8, np.isin(np.arange(16), SMOOTH_DIRECTIONS)[codes])]


def local_gradient(grey: Grey) -> list[Votes]:
    """Two bits for the diagonal pairs, and two for the straight ones."""
    ring = neighbours(grey)
    return [Votes(code(ring[p] > ring[p + 4] for p in pairs), 4) for pairs in ((1, 3), (0, 2))]
