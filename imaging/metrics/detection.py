"""How many separate lesions a mask finds, misses and invents."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from imaging.grid import Grid
from imaging.masks import Mask
from imaging.metrics.boxes import marked_box
from imaging.metrics.overlap import known_parts, share

# Specks under about 5 mm across are not counted as lesions, in either mask.
SMALLEST_LESION_ML = 0.05
COVERED_SHARE = 0.1


def count_covered(region: NDArray[np.bool_], cover: NDArray[np.bool_], slice_voxel_ml: NDArray) -> tuple[int, int]:
    """How many lesions the region holds, and how many of them `cover` overlaps by at least `COVERED_SHARE`."""
    lesions, _ = ndimage.label(region, np.ones((3, 3, 3)))
    numbers, voxel_ml = lesions[region], np.broadcast_to(slice_voxel_ml[:, None, None], region.shape)[region]
    whole_ml, covered_ml = (np.bincount(numbers, weights) for weights in (voxel_ml, voxel_ml * cover[region]))
    counted = whole_ml >= SMALLEST_LESION_ML
    return int(counted.sum()), int((counted & (covered_ml >= COVERED_SHARE * whole_ml * (1 - 1e-9))).sum())


@dataclass(frozen=True)
class Detection:
    """Counts of lesions, which are groups of voxels that touch at a face, an edge or a corner."""

    in_truth: int = 0
    detected: int = 0
    in_mask: int = 0
    real: int = 0

    @classmethod
    def of(cls, mask: Mask, truth: Mask, grid: Grid) -> Self:
        box = marked_box(mask, truth)
        (found, wanted, _), voxel_ml = known_parts(mask[box], truth[box]), grid.voxel_ml[box[0]]
        return cls(*count_covered(wanted, found, voxel_ml), *count_covered(found, wanted, voxel_ml))

    @property
    def false_alarms(self) -> int:
        return self.in_mask - self.real

    @property
    def sensitivity(self) -> float:
        return share(self.detected, self.in_truth)

    @property
    def precision(self) -> float:
        return share(self.real, self.in_mask)
