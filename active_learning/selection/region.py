"""The piece of a slice that a reader is asked to correct."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from active_learning.regions.lattice import Box

REGION_TILES = 3
# Of `appearance.DENSITY_CUTS_HU`, -700 to -350 HU: ground glass, and the rims of denser lesions.
HAZY_BANDS = slice(3, 5)
CONTOUR_MM_A_TILE = 25


@dataclass(frozen=True, slots=True)
class Region:
    """A square of 48 mm. `kind` is a `candidates.Kind`.

    `wrong` is the highest probability among its tiles of needing correction, and `wrong_tiles` how many are expected
    to. The entropies and `lesion_tiles` are sums over its tiles. `densities` is how many tiles of its ROI lie in
    each band of density. `outline_mm` is the length of the proposal's outline in it; in the lungs it is None, since
    hazy lung tells the drawing better there.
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
    outline_mm: float | None = None

    @property
    def hazy_tiles(self) -> float:
        return sum(self.densities[HAZY_BANDS])

    @property
    def contour_mm(self) -> float:
        """What a reader is expected to draw."""
        return CONTOUR_MM_A_TILE * self.hazy_tiles if self.outline_mm is None else self.outline_mm

    @property
    def instructive_tiles(self) -> float:
        """How much of it shows what the layer looks like.

        In the lungs that is where the model and the density agree on a lesion, since a young model alone is no guide.
        Elsewhere it is the outline, since the middle of an organ teaches little.
        """
        if self.outline_mm is not None:
            return self.outline_mm / CONTOUR_MM_A_TILE
        found, hazy = self.lesion_tiles, self.hazy_tiles
        return sqrt((found + hazy / 5) * (hazy + found / 5))
