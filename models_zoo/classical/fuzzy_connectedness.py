"""Lungs by fuzzy connectedness, the conventional method that COVLIAS is compared with.

A path is as strong as the weakest affinity between neighbours along it, and a voxel is as connected as its strongest
path from a seed. The voxels connected by at least a given strength are thus those that stay joined to a seed when all
weaker links are cut, which needs no priority queue.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models_zoo.classical.chest import Chest
from models_zoo.classical.coarse import Field, Region, joined_to

LUNG_HU, LUNG_SPREAD_HU, STEP_SPREAD_HU = -550, 150, 250
# The rest of the affinity is for likeness to the neighbour, and is too little to carry a path through even tissue.
LUNG_WEIGHT = 0.55
CONNECTED_AT = 0.6


def find_air(chest: Chest) -> Region:
    hu, air = chest.scan.hu[chest.box], np.zeros_like(chest.air)
    seeds = _seeds(hu, chest.air[chest.box], chest.on_right[chest.box])
    air[chest.box] = connected(hu, seeds, ~chest.other_air[chest.box])
    return air


def affinity(first_hu: Field, second_hu: Field) -> Field:
    """From 0 to 1. Anything darker than `LUNG_HU` is wholly like lung, or healthy lung would count as unlike it."""
    denser = np.maximum((first_hu + second_hu) / 2 - LUNG_HU, 0) / LUNG_SPREAD_HU
    step = (first_hu - second_hu) / STEP_SPREAD_HU
    return LUNG_WEIGHT * np.exp(-(denser**2) / 2) + (1 - LUNG_WEIGHT) * np.exp(-(step**2) / 2)


def connected(hu: Field, seeds: Region, allowed: Region) -> Region:
    """The voxels with a path from a seed, through `allowed` ones, whose every affinity is at least `CONNECTED_AT`."""
    # On a grid twice as fine, the even places are voxels and those between them are links.
    voxels = np.s_[::2, ::2, ::2]
    lattice, starts = np.zeros((2, *(2 * size - 1 for size in hu.shape)), dtype=bool)
    lattice[voxels], starts[voxels] = allowed, seeds
    for axis in range(3):
        along = np.moveaxis(hu, axis, 0)
        np.moveaxis(lattice, axis, 0)[1::2, ::2, ::2] = affinity(along[1:], along[:-1]) >= CONNECTED_AT
    return joined_to(starts, lattice)[voxels]


def _seeds(hu: Field, air: Region, on_right: Region) -> Region:
    """In each piece of each lung, the middle of the darkest 3 x 3 x 3 window."""
    window_hu, seeds = ndimage.uniform_filter(hu, 3), np.zeros_like(air)
    for lung in (air & on_right, air & ~on_right):
        darkest_first: NDArray[np.intp] = np.flatnonzero(lung)[np.argsort(window_hu[lung])]
        _, firsts = np.unique(ndimage.label(lung)[0].flat[darkest_first], return_index=True)
        seeds.flat[darkest_first[firsts]] = True
    return seeds
