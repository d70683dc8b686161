"""Distances between the surfaces of a mask and the truth."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

from imaging.grid import Grid
from imaging.masks import Mask
from imaging.metrics.boxes import marked_box
from imaging.metrics.overlap import known_parts, share


def surface_of(
    region: NDArray[np.bool_], known: NDArray[np.bool_] | None = None, *, in_plane: bool = False
) -> NDArray[np.bool_]:
    """The voxels of a 2D or 3D region that share a face with background, or with the edge of the array.

    A voxel that is not `known` is not background. `in_plane` gives the contour of each slice instead.
    """
    background = np.pad(~region if known is None else ~region & known, 1, constant_values=True)
    touching = np.zeros_like(region)
    for axis in range(region.ndim)[-2 if in_plane else 0 :]:
        for side in (slice(None, -2), slice(2, None)):
            touching |= background[tuple(side if other == axis else slice(1, -1) for other in range(region.ndim))]
    return touching & region


@dataclass(frozen=True, eq=False)
class SurfaceDistances:
    """From each surface voxel to the nearest of the other surface; infinite if there is no other."""

    from_mask_mm: NDArray[np.float64]
    from_truth_mm: NDArray[np.float64]

    @property
    def hd95_mm(self) -> float:
        """The larger of the two directed 95th percentiles: 0 for two empty masks, and NaN if only one is empty."""
        directions = (self.from_mask_mm, self.from_truth_mm)
        if not all(distances.size for distances in directions):
            return nan if any(distances.size for distances in directions) else 0.0
        return max(float(np.percentile(distances, 95)) for distances in directions)

    def dice_within(self, tolerance_mm: float) -> float:
        """Surface Dice: the share of both surfaces' voxels that lie this near the other. Two empty masks score 1."""
        distances = np.concatenate([self.from_mask_mm, self.from_truth_mm])
        # Rounding in the positions must not decide for a voxel that lies at exactly the tolerance.
        return share(int(np.count_nonzero(distances <= tolerance_mm + 1e-6)), distances.size, of_nothing=1.0)


def surface_distances(
    mask: Mask, truth: Mask, grid: Grid, label: int | None = None, *, in_plane: bool = False
) -> SurfaceDistances:
    """Measured between voxel centres in the patient, so it holds for anisotropic, uneven and tilted scans alike.

    `in_plane` compares the slices' contours, for a scan of which only some slices are known. A single slice has no
    other surface.
    """
    # Imported here, so that pages which only draw outlines never wait for SciPy.
    from scipy.spatial import KDTree

    box = marked_box(mask, truth)

    def positions(voxels: NDArray[np.bool_]) -> NDArray[np.float64]:
        indices = np.column_stack(np.unravel_index(np.flatnonzero(voxels), voxels.shape))
        return grid.positions(indices + np.array([span.start for span in box]))

    def distances(source: NDArray[np.bool_], target: NDArray[np.bool_]) -> NDArray[np.float64]:
        tree = KDTree(positions(target), balanced_tree=False, compact_nodes=False)
        apart, _ = tree.query(positions(source & ~target))
        return np.concatenate([apart, np.zeros(np.count_nonzero(source & target))])

    found, wanted, known = known_parts(mask[box], truth[box], label)
    ours, theirs = (surface_of(region, known, in_plane=in_plane or len(mask) == 1) for region in (found, wanted))
    return SurfaceDistances(distances(ours, theirs), distances(theirs, ours))
