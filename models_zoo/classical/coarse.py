"""The reduced grid on which the classical methods work."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from imaging.masks import Mask
from imaging.volume import Volume

Region = NDArray[np.bool_]
Field = NDArray[np.floating]

DARKEST_HU, BRIGHTEST_HU = -1024, 1000
PIXEL_MM, SLICE_MM = 1.8, 2.5
# These bound time and memory, also where a file's spacing is made up.
FEWEST_PIXELS, MOST_PIXELS, MOST_SLICES = 128, 256, 200
IN_PLANE = ndimage.generate_binary_structure(3, 1) * np.array([0, 1, 0], dtype=bool)[:, None, None]


class CoarseScan:
    """A scan averaged down to voxels of about 2 mm."""

    def __init__(self, volume: Volume) -> None:
        self.full_shape = slices, rows, columns = volume.grid.shape
        slice_mm, row_mm, column_mm = volume.grid.spacing_mm
        self.group = min(slices, max(int(SLICE_MM / slice_mm), math.ceil(slices / MOST_SLICES)))
        height, width = (
            min(count, int(np.clip(count * mm / PIXEL_MM, FEWEST_PIXELS, MOST_PIXELS)))
            for count, mm in ((rows, row_mm), (columns, column_mm))
        )
        self.spacing_mm = (slice_mm * self.group, row_mm * rows / height, column_mm * columns / width)
        self.pixel_mm = math.sqrt(self.spacing_mm[1] * self.spacing_mm[2])
        self.hu = np.empty((math.ceil(slices / self.group), height, width), dtype=np.float32)
        for index in range(len(self.hu)):
            slab = np.clip(volume.voxels[index * self.group : (index + 1) * self.group], DARKEST_HU, BRIGHTEST_HU)
            mean = Image.fromarray(slab.mean(axis=0, dtype=np.float32))
            self.hu[index] = np.asarray(mean.resize((width, height), Image.Resampling.BILINEAR))

    def pixels(self, mm: float) -> int:
        return max(1, round(mm / self.pixel_mm))

    def slices(self, mm: float) -> int:
        """How many whole slices fit in `mm`, and in the scan."""
        return min(int(mm / self.spacing_mm[0]), len(self.hu))

    def paint(self, mask: Mask, region: Region, label: int, within: Mask | None = None) -> None:
        """Write `label` into the full-size `mask` over `region`, with a smooth outline, and only `within` a mask."""
        for index in range(len(mask)):
            position = np.clip((index + 0.5) / self.group - 0.5, 0, len(region) - 1)
            above, below = region[math.floor(position)], region[math.ceil(position)]
            if above.any() or below.any():
                share = above * np.float32(1 - position % 1) + below * np.float32(position % 1)
                picture = Image.fromarray((share * 255).astype(np.uint8))
                inside = np.asarray(picture.resize(mask.shape[:0:-1], Image.Resampling.BICUBIC)) > 127
                mask[index][inside if within is None else inside & (within[index] > 0)] = label


def grow(region: Region, steps: int = 1) -> Region:
    """Dilate within each slice. Shifting the array is many times quicker than SciPy's general routine."""
    for step in range(steps):
        grown = region.copy()
        grown[:, 1:] |= region[:, :-1]
        grown[:, :-1] |= region[:, 1:]
        # Crosses and squares in turn make an octagon, which is near enough to a disc.
        source = grown.copy() if step % 2 else region
        grown[..., 1:] |= source[..., :-1]
        grown[..., :-1] |= source[..., 1:]
        region = grown
    return region


def shrink(region: Region, steps: int = 1) -> Region:
    return ~grow(~region, steps)


def from_beneath(region: Region) -> Region:
    """The voxels that have some of `region` at or straight below them."""
    return np.logical_or.accumulate(region[::-1])[::-1]


def joined_to(seeds: Region, region: Region) -> Region:
    """The connected parts of `region` that hold a seed."""
    numbers, count = ndimage.label(region)
    seeded = np.zeros(count + 1, dtype=bool)
    seeded[numbers[seeds & region]] = True
    return seeded[numbers]


class Parts:
    """The connected parts of a region, within each slice or in three dimensions, and figures for each."""

    def __init__(self, region: Region, *, in_plane: bool) -> None:
        self.region = region
        numbers, self.count = ndimage.label(region, IN_PLANE if in_plane else None)
        self.numbers = numbers[region] - 1
        self.size = np.bincount(self.numbers, minlength=self.count)

    def mean(self, values: NDArray, where: Region | None = None) -> NDArray[np.float64]:
        """Each part's mean of `values`, over its voxels that are also `where`; NaN if it has none."""
        weights = np.ones(len(self.numbers)) if where is None else where[self.region]
        total = np.bincount(self.numbers, np.broadcast_to(values, self.region.shape)[self.region] * weights, self.count)
        with np.errstate(invalid="ignore"):
            return total / np.bincount(self.numbers, weights, self.count)

    def centre(self, where: Region | None = None) -> NDArray[np.float64]:
        """Each part's mean row and column, as two rows."""
        rows, columns = (np.arange(size) for size in self.region.shape[1:])
        return np.array([self.mean(rows[:, None], where), self.mean(columns, where)])

    def select(self, chosen: NDArray[np.bool_]) -> Region:
        region = np.zeros_like(self.region)
        region[self.region] = chosen[self.numbers]
        return region
