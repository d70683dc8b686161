"""Where each voxel of a scan lies in the patient."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

# No slice of an exactly regular grid strays further than this.
REGULAR_WITHIN_MM = 0.05
# Positions written to one decimal stray by up to this from the line between the first and the last.
ROUNDING_MM = 0.101
# NIfTI's first two axes point the other way, so one matrix converts in both directions.
SWAP_LPS_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxel centres in LPS millimetres, for arrays indexed (slice, row, column).

    Every slice has its own origin, so tilted and unevenly spaced series are held exactly. `slice_step` is the mean
    move from one origin to the next; for a single slice it is the thickness along the normal.
    """

    shape: tuple[int, int, int]
    origins: NDArray[np.float64]
    slice_step: NDArray[np.float64]
    row_step: NDArray[np.float64]
    column_step: NDArray[np.float64]

    def __post_init__(self) -> None:
        if self.origins.shape != (self.shape[0], 3):
            raise ValueError(f"Expected one origin for each of {self.shape[0]} slices, got {self.origins.shape}.")
        if not (np.isfinite(self.origins).all() and abs(np.linalg.det(self.steps)) > 0):
            raise ValueError("The slice, row and column steps must be finite and span a volume.")

    @classmethod
    def from_affine(cls, shape: tuple[int, ...], affine: NDArray[np.float64]) -> Self:
        """The regular grid whose 4x4 `affine` maps (slice, row, column, 1) to LPS."""
        slices, rows, columns = (int(size) for size in shape)
        slice_step, row_step, column_step, origin = np.asarray(affine, dtype=np.float64)[:3].T
        origins = origin + np.arange(slices)[:, None] * slice_step
        return cls((slices, rows, columns), origins, slice_step, row_step, column_step)

    @classmethod
    def axial(cls, shape: tuple[int, ...], spacing_mm: tuple[float, float, float]) -> Self:
        """A grid in the standard layout, starting at the origin, with (slice, row, column) spacing."""
        slice_mm, row_mm, column_mm = spacing_mm
        affine = np.array([[0, 0, column_mm, 0], [0, row_mm, 0, 0], [-slice_mm, 0, 0, 0], [0, 0, 0, 1]], dtype=float)
        return cls.from_affine(shape, affine)

    @property
    def steps(self) -> NDArray[np.float64]:
        """The slice, row and column steps as the rows of a matrix."""
        return np.array([self.slice_step, self.row_step, self.column_step])

    @property
    def affine(self) -> NDArray[np.float64]:
        """Maps (slice, row, column, 1) to LPS. Exact only where the grid `is_even`."""
        affine = np.eye(4)
        affine[:3] = np.vstack([self.steps, self.origins[0]]).T
        return affine

    @property
    def normal(self) -> NDArray[np.float64]:
        """The unit normal of the slices, pointing towards higher slice indices."""
        normal = np.cross(self.column_step, self.row_step)
        return normal / np.linalg.norm(normal) * np.sign(normal @ self.slice_step)

    @property
    def depths_mm(self) -> NDArray[np.float64]:
        """Each slice's distance from the first, along the normal."""
        return (self.origins - self.origins[0]) @ self.normal

    @property
    def spacing_mm(self) -> tuple[float, float, float]:
        """Mean distance between slices along the normal, then between rows and between columns."""
        return (
            float(self.slice_step @ self.normal),
            float(np.linalg.norm(self.row_step)),
            float(np.linalg.norm(self.column_step)),
        )

    @property
    def thickness_mm(self) -> NDArray[np.float64]:
        """The depth each slice stands for: half way to both its neighbours."""
        return np.gradient(self.depths_mm) if self.shape[0] > 1 else np.array(self.spacing_mm[:1])

    @property
    def voxel_ml(self) -> NDArray[np.float64]:
        """The volume of one voxel in each slice."""
        return self.thickness_mm * np.linalg.norm(np.cross(self.row_step, self.column_step)) / 1000

    @property
    def rounding_mm(self) -> float:
        """How far rounding may have moved a slice. A missing slice moves one by a third of a step or more."""
        return min(ROUNDING_MM, 0.3 * self.spacing_mm[0])

    @property
    def unevenness_mm(self) -> float:
        """How far the slice origins stray from advancing by one constant step."""
        expected = self.origins[0] + np.arange(self.shape[0])[:, None] * self.slice_step
        return float(np.abs(self.origins - expected).max())

    @property
    def is_even(self) -> bool:
        """Whether the slice origins advance by one constant step, but for rounding."""
        return self.unevenness_mm <= max(REGULAR_WITHIN_MM, self.rounding_mm)

    @property
    def is_regular(self) -> bool:
        """Whether the grid is even and untilted, as NIfTI and NRRD readers assume."""
        shear = self.slice_step - self.normal * self.spacing_mm[0]
        return self.is_even and bool(np.linalg.norm(shear) * (self.shape[0] - 1) <= REGULAR_WITHIN_MM)

    def positions(self, indices: ArrayLike) -> NDArray[np.float64]:
        """LPS positions of (..., 3) voxel indices. Rows and columns may be fractional."""
        index = np.asarray(indices)
        return self.origins[index[..., 0].astype(int)] + index[..., 1:] @ self.steps[1:]

    def nearest_voxels(self, points_lps: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Indices of the voxels nearest to (..., 3) points, and which of the points lie inside the scan."""
        points = np.asarray(points_lps, dtype=np.float64)
        depth = (points - self.origins[0]) @ self.normal
        depths, thickness = self.depths_mm, self.thickness_mm
        slices = np.searchsorted((depths[1:] + depths[:-1]) / 2, depth)
        in_plane = np.rint((points - self.origins[slices]) @ np.linalg.pinv(self.steps[1:])).astype(np.intp)
        inside = (depth >= -thickness[0] / 2) & (depth <= depths[-1] + thickness[-1] / 2)
        inside &= ((in_plane >= 0) & (in_plane < self.shape[1:])).all(axis=-1)
        return np.concatenate([slices[..., None], in_plane], axis=-1), inside

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        vectors = {name: np.array(value, dtype=np.float64) for name, value in stored.items() if name != "shape"}
        return cls(shape=tuple(stored["shape"]), **vectors)
