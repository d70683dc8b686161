"""The level and spread of a scan's values, by which scans without a unit are made comparable."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from imaging.volume import Voxels

SAMPLED_SLICES, SAMPLED_SIDE = 16, 96
# Values in the darkest part of a scan's range are taken for the air around the patient.
BACKGROUND_SHARE = 0.08


def sample_of(voxels: Voxels) -> NDArray[np.float64]:
    """Values from all over a scan, for which few slices are decoded."""
    slices, rows, columns = voxels.shape
    indices = np.unique(((np.arange(SAMPLED_SLICES) + 0.5) / SAMPLED_SLICES * slices).astype(int))
    return (
        voxels[indices, :: max(1, rows // SAMPLED_SIDE), :: max(1, columns // SAMPLED_SIDE)].astype(np.float64).ravel()
    )


@dataclass(frozen=True)
class Intensities:
    """The `mean` and standard `deviation` of the tissue, which is all that is brighter than `background`."""

    background: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, voxels: Voxels) -> Self:
        """Neither the field of view nor a few extreme values count."""
        sample = sample_of(voxels)
        low, high = np.percentile(sample, (0.5, 99.5))
        if low == high:
            low, high = sample.min(), sample.max()
        background = low + BACKGROUND_SHARE * (high - low)
        tissue = sample[sample >= background].clip(max=high)
        # Tissue of one value has no spread of its own.
        return cls(float(background), float(tissue.mean()), float(max(tissue.std(), (high - low) / 20) or 1))
