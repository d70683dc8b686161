"""The part of a scan that SAM is shown: the same rows, columns and grey window on every slice along one axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

from imaging.volume import Voxels
from models_zoo.prompts.outline import Region
from models_zoo.prompts.sam import MASK_SIDE, SIDE, Point

FEWEST_VOXELS = 24
WINDOW_PERCENTILES = (0.5, 99.5)


@dataclass(frozen=True)
class Crop:
    axis: int
    first: tuple[int, int]
    end: tuple[int, int]
    window: tuple[float, float]

    @classmethod
    def around(cls, plane: Voxels, axis: int, centre: ArrayLike, size: ArrayLike) -> Self:
        """`size` rows and columns of one slice, moved and cut to fit in it, and windowed to what they hold."""
        size = np.minimum(np.maximum(np.rint(size), FEWEST_VOXELS), plane.shape).astype(int)
        top, left = np.clip(np.rint(np.add(centre, 0.5) - size / 2), 0, plane.shape - size).astype(int).tolist()
        bottom, right = np.add((top, left), size).tolist()
        low, high = np.percentile(plane[top:bottom, left:right], WINDOW_PERCENTILES).tolist()
        return cls(axis, (top, left), (bottom, right), (low, high))

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.first[0], self.end[0]), slice(self.first[1], self.end[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.end[0] - self.first[0], self.end[1] - self.first[1]

    def greys(self, plane: Voxels) -> NDArray[np.float32]:
        """The crop of a whole slice, from 0 to 1."""
        low, high = self.window
        return ((plane[self.box].astype(np.float32) - low) / (high - low or 1)).clip(0, 1)

    def picture(self, plane: Voxels) -> Tensor:
        return _resized(torch.from_numpy(self.greys(plane)), (SIDE, SIDE), "bicubic").clamp(0, 1)

    def point(self, kind: int, row: float, column: float) -> Point:
        """For SAM, from a position on the whole slice."""
        return kind, (row + 0.5 - self.first[0]) / self.shape[0], (column + 0.5 - self.first[1]) / self.shape[1]

    def voxel_logits(self, logits: Tensor) -> NDArray[np.float32]:
        return _resized(logits, self.shape).numpy()


def as_shares(region: Region, side: int = MASK_SIDE) -> Tensor:
    """How much of each of SAM's pixels a region of a crop covers."""
    return _resized(torch.from_numpy(region.astype(np.float32)), (side, side))


def _resized(plane: Tensor, shape: tuple[int, int], mode: str = "bilinear") -> Tensor:
    return functional.interpolate(plane[None, None], shape, mode=mode, antialias=True)[0, 0]
