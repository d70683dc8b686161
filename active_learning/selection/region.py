"""The piece of a slice that a reader is asked to correct."""

from collections.abc import Sequence
from dataclasses import dataclass

from active_learning.regions.lattice import Box

REGION_TILES = 3


@dataclass(frozen=True, slots=True)
class Region:
    """A square of 48 mm. `kind` is a `candidates.Kind`.

    `wrong` is the highest probability among its tiles of needing correction, and `wrong_tiles` how many are expected
    to. The entropies and `lesion_tiles` are sums over its tiles. `contour_mm` is the outline it is expected to hold.
    """

    patient: int
    scan: int
    slice_index: int
    depth_mm: float
    box: Box
    kind: int
    wrong: float
    wrong_tiles: float
    entropy: float
    label_entropy: Sequence[float]
    lesion_tiles: float
    contour_mm: float
