"""Ground glass and consolidation without training: patches denser than the patient's own healthy lung."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models_zoo.classical.coarse import CoarseScan, Parts, Region, grow, shrink

P = dict(open=2, sig=2.5, rise=110, core=190, ml=0.5, rim=2, cap=-780, sat=350, pc=35, coreshare=0.1)
CONSOLIDATION_ABOVE_HU = -250


def find_lesions(scan: CoarseScan, lungs: Region) -> tuple[Region, Region]:
    """All lesions, and the consolidation among them."""
    if not lungs.any():
        return lungs, lungs
    # Voxels on the pleura and the diaphragm are partly chest wall, and would pass for ground glass.
    inner = shrink(lungs, P["rim"])
    if scan.spacing_mm[0] < 12:
        inner[1:] &= lungs[:-1]
        inner[:-1] &= lungs[1:]
    healthy_hu = min(float(np.percentile(scan.hu[lungs], P["pc"])), P["cap"])
    without_vessels = ndimage.grey_opening(scan.hu, size=(1, P["open"], P["open"]))
    rise = _blur_within(scan, np.minimum(without_vessels - healthy_hu, P["sat"]), inner)
    parts = Parts(grow(inner, P["rim"]) & lungs & (rise > P["rise"]), in_plane=False)
    large = parts.size * np.prod(scan.spacing_mm) / 1000 > P["ml"]
    lesions = parts.select(large & (parts.mean((rise > P["core"]) & inner) > P["coreshare"]))
    return lesions, lesions & (_blur_within(scan, scan.hu, inner) > CONSOLIDATION_ABOVE_HU)


def _blur_within(scan: CoarseScan, values: NDArray[np.float32], region: Region) -> NDArray[np.float32]:
    """A local mean that takes in only the voxels of `region`."""
    sigma = P["sig"] / np.array(scan.spacing_mm)
    total, weight = (ndimage.gaussian_filter(v, sigma, truncate=2.5) for v in (values * region, region.astype(np.float32)))
    return total / np.maximum(weight, 1e-4)
