"""Ground glass and consolidation without training: patches denser than the patient's own healthy lung."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models_zoo.classical.coarse import CoarseScan, Field, Region, grow, shrink

# However much of a lung is diseased, anything denser than this is not its healthy part.
HEALTHY_AT_MOST_HU = -780
SURE_RISE_HU, EDGE_RISE_HU = 165, 105
# Vessels crowd towards the hila, so a patch there must be denser by up to this much more.
HILAR_RISE_HU = 300
CONSOLIDATION_ABOVE_HU = -250


def find_lesions(
    scan: CoarseScan, lungs: Region, outline: Callable[[CoarseScan, Region, Field], Region]
) -> tuple[Region, Region]:
    """All lesions, and the consolidation among them. `outline` draws them from each voxel's rise above healthy lung."""
    if not lungs.any():
        return lungs, lungs
    box = ndimage.find_objects(lungs.astype(np.uint8))[0]
    hu, lung = scan.hu[box], lungs[box]
    # Voxels on the pleura and the diaphragm are partly chest wall, and would pass for ground glass.
    inner = shrink(lung)
    inner[1:] &= lung[:-1]
    inner[:-1] &= lung[1:]
    healthy_hu = min(float(np.percentile(hu[lung], 35)), HEALTHY_AT_MOST_HU)
    without_vessels = ndimage.grey_opening(hu, size=(1, 2, 2))
    rise = _blur_within(scan, np.minimum(without_vessels - healthy_hu, 400), inner) - HILAR_RISE_HU * _centrality(lung)
    lesions, consolidation = np.zeros_like(lungs), np.zeros_like(lungs)
    lesions[box] = outline(scan, lung, rise)
    consolidation[box] = lesions[box] & (_blur_within(scan, hu, inner) > CONSOLIDATION_ABOVE_HU)
    return lesions, consolidation


def outline_by_threshold(scan: CoarseScan, lungs: Region, rise_hu: Field) -> Region:
    """Patches that are clearly dense and wider than a vessel, with their fainter rims."""
    steps = scan.pixels(3.5)
    cores, faint = shrink(lungs & (rise_hu > SURE_RISE_HU), steps), lungs & (rise_hu > EDGE_RISE_HU)
    return grow(cores, 3 * steps) & grow(shrink(faint, steps), steps + 1) & faint


def _blur_within(scan: CoarseScan, values: NDArray[np.float32], region: Region) -> NDArray[np.float32]:
    """A mean over a few millimetres that takes in only the voxels of `region`."""
    sigma = 2.5 / np.array([scan.spacing_mm[0], scan.pixel_mm, scan.pixel_mm])
    total, weight = (
        ndimage.gaussian_filter(v, sigma, truncate=2.5) for v in (values * region, region.astype(np.float32))
    )
    return total / np.maximum(weight, 1e-4)


def _centrality(lungs: Region) -> NDArray[np.float32]:
    """1 between the lungs, falling to 0 some way short of the ribs."""
    depth, row, column = (
        ((along - occupied.mean()) / (occupied.std() + 0.5)).astype(np.float32)
        for along, occupied in zip(np.ix_(*map(np.arange, lungs.shape)), np.nonzero(lungs), strict=True)
    )
    return np.clip(1.6 - np.sqrt(depth**2 / 2 + row**2 + column**2), 0, 1)
