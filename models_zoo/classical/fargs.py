"""FARGS (Ali et al.): stretch the contrast, part the greys in two by fuzzy c-means, and grow regions from seeds."""

import numpy as np
from numpy.typing import NDArray
from skimage.exposure import rescale_intensity

from models_zoo.classical.chest import Chest
from models_zoo.classical.coarse import CoarseScan, Field, Region, grow, joined_to, shrink
from models_zoo.classical.lesions import SURE_RISE_HU

CHEST_WINDOW_HU, RISE_WINDOW_HU = (-1000, 200), (0, 300)
SEED_MEMBERSHIP = 0.9
SETTLED_WITHIN, MOST_ROUNDS = 1e-4, 200


def find_air(chest: Chest) -> Region:
    dark = 1 - bright_membership(chest.scan.hu, CHEST_WINDOW_HU, chest.trunk | chest.air)
    return joined_to(chest.air & (dark > SEED_MEMBERSHIP), (dark > 0.5) & ~chest.other_air)


def outline_lesions(scan: CoarseScan, lungs: Region, rise_hu: Field) -> Region:
    candidates = lungs & (bright_membership(rise_hu, RISE_WINDOW_HU, lungs) > 0.5)
    steps = scan.pixels(3.5)
    # C-means finds two clusters in a healthy lung too, so a seed must also be dense, and wider than a vessel.
    seeds = shrink(candidates & (rise_hu > SURE_RISE_HU), steps)
    return joined_to(seeds, candidates & grow(shrink(candidates, steps), steps + 1))


def bright_membership(values: Field, window: tuple[int, int], among: Region) -> Field:
    """How much each voxel belongs to the brighter of the two clusters `among` some, once `window` fills 8 bits."""
    grey = rescale_intensity(values, in_range=window, out_range=np.uint8)
    return fuzzy_c_means(np.bincount(grey[among], minlength=256)).astype(np.float32)[grey]


def fuzzy_c_means(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Each grey level's membership of the brighter of two clusters, with the usual exponent of 2.

    Voxels of one grey have one membership, so clustering the histogram gives what clustering the voxels would.
    """
    greys = np.arange(len(counts))
    bright = greys / greys[-1]
    for _ in range(MOST_ROUNDS):
        # The small addition keeps a centre defined where the picture has a single grey.
        to_dark, to_bright = (
            (greys - np.average(greys, weights=(counts + 1e-9) * member**2)) ** 2 + 1e-9
            for member in (1 - bright, bright)
        )
        before, bright = bright, to_dark / (to_dark + to_bright)
        if np.abs(bright - before).max() < SETTLED_WITHIN:
            break
    return bright
