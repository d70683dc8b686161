"""Consolidation too wide and dense to show against the chest wall, found from where the ribs are."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models_zoo.classical.calibration import SOFT_TISSUE_HU
from models_zoo.classical.coarse import CoarseScan, Field, Parts, Region, from_beneath, grow, shrink

RIB_ABOVE_HU, RIB_PITCH_MM = 150, 28
# Rays fan out from a lung's middle. At 0 degrees they point to the back, and at 90 to the lung's own side. Further
# inwards lies the aorta, and further forwards the heart.
RAY_DEGREES = np.arange(-30, 111, 2.5)
RAY_MM, DEEPEST_MM, BEYOND_ALL_AIR_MM = 170, 70, 8
DARKER_THAN_FAT_HU, FAT_HU, FLUID_HU = -160, (-140, -40), (-15, 22)


def up_to_ribs(scan: CoarseScan, lung: Region, outwards: int) -> Region:
    """What is dense between a lung and its ribs. `outwards` is -1 for the right lung and 1 for the left."""
    # A few slices show ribs with gaps between them, through which a ray would reach the shoulder blade.
    if not lung.any() or len(lung) < 3 or len(lung) * scan.spacing_mm[0] < RIB_PITCH_MM:
        return np.zeros_like(lung)
    fan = _Fan(scan, lung, outwards)
    aerated = lung[:, fan.rows, fan.columns]
    first, last = aerated.argmax(axis=2), (aerated * np.arange(aerated.shape[2])).max(axis=2)
    pleura = _pleura(scan, scan.hu[:, fan.rows, fan.columns], last) * aerated.any(axis=2)
    gap = fan.between(first, pleura) & ~lung
    # Thinner gaps are the fat and muscle that line every chest.
    steps = scan.pixels(3.5)
    parts, clear_of_lung = Parts(grow(shrink(gap, steps), steps), in_plane=True), ~grow(lung, 2)
    air_share = parts.mean(scan.hu < DARKER_THAN_FAT_HU, clear_of_lung)
    fat, fluid = (
        parts.mean((scan.hu > low) & (scan.hu < high), clear_of_lung) > 0.5 for low, high in (FAT_HU, FLUID_HU)
    )
    # Half-aerated lung has the mean density of fat or of an effusion, but is mottled with air.
    not_lung = (fat | fluid) & (air_share < 0.02)
    # A part with air outside it, and none in it or beneath it, is the diaphragm.
    on_ribs, over_lung = parts.mean(fan.between(last, pleura)) > 0.5, parts.mean(from_beneath(lung)) > 0.5
    return grow(parts.select((on_ribs | over_lung | (air_share > 0.3)) & ~not_lung), 2) & gap


def _pleura(scan: CoarseScan, rays_hu: Field, last_air: NDArray[np.intp]) -> Field:
    """How many steps along each slice's rays the pleura lies: on the ribs, or else where the air ends."""
    steps = np.arange(rays_hu.shape[2])
    no_rib = len(steps)
    beyond = (steps >= last_air[..., None]) & (steps < last_air[..., None] + scan.pixels(DEEPEST_MM))
    # An export in a lung window clips bone to little more than muscle.
    bone_hu = min(RIB_ABOVE_HU, (SOFT_TISSUE_HU + float(np.percentile(rays_hu[beyond], 99))) / 2)
    rib = np.where(beyond & (rays_hu > bone_hu), steps, no_rib).min(axis=2)
    # A ray that passes between two ribs takes the nearer of them.
    cage = ndimage.minimum_filter(rib, (scan.slices(RIB_PITCH_MM) | 1, 3))
    cage = ndimage.grey_opening(cage, (1, 9))
    # Where a faint rib was missed, the air of the other slices still bounds the chest.
    widest = ndimage.maximum_filter1d(last_air.max(axis=0), 9) + scan.pixels(BEYOND_ALL_AIR_MM)
    cage = np.minimum(np.where(cage == no_rib, last_air, cage), widest)
    return np.maximum(ndimage.uniform_filter(cage.astype(float), (3, 5)), last_air)


class _Fan:
    """The same rays in every slice. `rows` and `columns` are the pixels at each (ray, step)."""

    def __init__(self, scan: CoarseScan, lung: Region, outwards: int) -> None:
        height, width = lung.shape[1:]
        row, column = ndimage.center_of_mass(lung.sum(axis=0))
        angles, steps = np.radians(RAY_DEGREES)[:, None], np.arange(min(scan.pixels(RAY_MM), height + width))
        self.rows = np.rint(row + steps * np.cos(angles)).astype(int).clip(0, height - 1)
        self.columns = np.rint(column + outwards * steps * np.sin(angles)).astype(int).clip(0, width - 1)
        back, aside = np.arange(height)[:, None] - row, (np.arange(width) - column) * outwards
        degrees = np.degrees(np.arctan2(aside, back))
        self._covered = (degrees >= RAY_DEGREES[0]) & (degrees <= RAY_DEGREES[-1])
        self._ray = np.rint(np.interp(degrees[self._covered], RAY_DEGREES, np.arange(len(RAY_DEGREES)))).astype(int)
        self._step = np.hypot(back, aside)[self._covered]

    def between(self, near: NDArray, far: NDArray) -> Region:
        """The voxels from `near` to `far` steps along each slice's rays."""
        region = np.zeros((len(near), *self._covered.shape), dtype=bool)
        region[:, self._covered] = (self._step >= near[:, self._ray]) & (self._step < far[:, self._ray])
        return region
