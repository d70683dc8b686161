"""The part of a scan that SAM is shown: the same rows, columns and grey window on every slice along one axis."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from imaging.volume import Voxels
from models_zoo.prompts.regions import Region
from models_zoo.prompts.sam import FIRST_CORNER, LAST_CORNER, MASK_SIDE, SIDE, Point

Plane = NDArray[np.float32]
DRAFT_LOGIT = 6


@dataclass(frozen=True)
class Crop:
    """Its methods take and give whole slices, whose shape is `slice_shape`, unless they say otherwise."""

    slice_shape: tuple[int, ...]
    first: tuple[int, int]
    end: tuple[int, int]
    window: tuple[float, float]

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.first[0], self.end[0]), slice(self.first[1], self.end[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.end[0] - self.first[0], self.end[1] - self.first[1]

    def greys(self, plane: Voxels) -> Plane:
        """The crop alone, from 0 to 1."""
        low, high = self.window
        return ((plane[self.box].astype(np.float32) - low) / (high - low or 1)).clip(0, 1)

    def picture(self, plane: Voxels) -> Tensor:
        return _resized(torch.from_numpy(self.greys(plane)), (SIDE, SIDE), "bicubic").clamp(0, 1)

    def point(self, kind: int, row: float, column: float) -> Point:
        return kind, (row + 0.5 - self.first[0]) / self.shape[0], (column + 0.5 - self.first[1]) / self.shape[1]

    def box_points(self, corners: NDArray[np.intp]) -> list[Point]:
        return [self.point(FIRST_CORNER, *corners[0] - 0.5), self.point(LAST_CORNER, *corners[1] + 0.5)]

    def shares(self, region: Region, side: int = MASK_SIDE) -> Tensor:
        """How much of each of SAM's pixels the region covers."""
        return _resized(torch.from_numpy(region[self.box].astype(np.float32)), (side, side))

    def draft(self, region: Region) -> Tensor:
        """The region as logits such as SAM gives."""
        return (self.shares(region) * 2 - 1) * DRAFT_LOGIT

    def voxel_logits(self, logits: Tensor) -> Plane:
        """SAM's logits, on the voxels of the crop alone."""
        return _resized(logits, self.shape).numpy()

    def placed(self, part: Region) -> Region:
        """A region of the crop alone, on the whole slice."""
        region = np.zeros(self.slice_shape, dtype=bool)
        region[self.box] = part
        return region

    def cuts(self, region: Region) -> bool:
        """Whether the region reaches a side of the crop beyond which the slice goes on."""
        part = region[self.box]
        sides = (part[0], part[:, 0], part[-1], part[:, -1])
        inner = (*np.greater(self.first, 0), *np.less(self.end, self.slice_shape))
        return any(is_inner and side.any() for side, is_inner in zip(sides, inner, strict=True))


def _resized(plane: Tensor, shape: tuple[int, int], mode: str = "bilinear") -> Tensor:
    return functional.interpolate(plane[None, None], shape, mode=mode, antialias=True)[0, 0]
