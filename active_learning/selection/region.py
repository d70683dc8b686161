"""The piece of a slice that a reader is asked to correct."""

from collections.abc import Sequence
from dataclasses import dataclass

from active_learning.regions.lattice import Box

REGION_TILES = 3
# Of `appearance.DENSITY_CUTS_HU`, -700 to -350 HU: ground glass, and the rims of denser lesions.
HAZY_BANDS = slice(3, 5)
CONTOUR_MM_A_TILE = 25


@dataclass(frozen=True, slots=True)
class Region:
    """A square of 48 mm. `kind` is a `candidates.Kind`.

    `wrong` is the highest probability among its tiles of needing correction, and `wrong_tiles` how many are expected
    to. The entropies and `lesion_tiles` are sums over its tiles. `densities` is how many tiles of its lung lie in
    each band of density.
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
    densities: Sequence[float]

    @property
    def hazy_tiles(self) -> float:
        return sum(self.densities[HAZY_BANDS])

    @property
    def contour_mm(self) -> float:
        """What a reader is expected to draw. Hazy lung foretells that far better than the model's own outline does."""
        return CONTOUR_MM_A_TILE * self.hazy_tiles
