"""One sequence as a stack of slices along one axis: where to crop it, how to window it, and its embeddings."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from imaging.volume import Volume, Voxels
from models_zoo.prompts.crop import Crop
from models_zoo.prompts.regions import Region
from models_zoo.prompts.sam import Embedding, Sam

# A crop's sides over those of the object's box.
CONTEXT = 2.2
FEWEST_VOXELS = 24
WINDOW_PERCENTILES = (0.5, 99.5)
SOFT_TISSUE_HU, AIR_HU, LUNG_BELOW_HU = (-200.0, 300.0), -1000, -400
# With more air or lung than this share around it, an object is seen against them and not in the soft-tissue window.
MOST_AIR = 0.3
# Air is this lowest share of a slice's range of values.
DARKEST_SHARE = 0.05


class Embeddings:
    """The latest ones, at about half a megabyte each. Threads may share it."""

    def __init__(self) -> None:
        self.kept: LRUCache[tuple[int, Crop, int], Embedding] = LRUCache(128)
        self.lock = threading.Lock()


class Stack:
    def __init__(self, sam: Sam, volume: Volume, axis: int, embeddings: Embeddings) -> None:
        self.sam, self.axis, self._embeddings, self._in_hu = sam, axis, embeddings, volume.calibrated
        self.planes = np.moveaxis(volume.voxels, axis, 0)
        self.step_mm = volume.grid.spacing_mm[axis]
        self.spacing_mm = np.delete(volume.grid.spacing_mm, axis)

    def embed(self, index: int, crops: Sequence[Crop]) -> list[Embedding]:
        kept, lock = self._embeddings.kept, self._embeddings.lock
        with lock:
            found = {crop: kept[self.axis, crop, index] for crop in crops if (self.axis, crop, index) in kept}
        if missing := [crop for crop in crops if crop not in found]:
            pictures = torch.stack([crop.picture(self.planes[index]) for crop in missing])
            found.update(zip(missing, self.sam.embed(pictures), strict=True))
            with lock:
                kept.update({(self.axis, crop, index): found[crop] for crop in missing})
        return [found[crop] for crop in crops]

    def crop_around(self, index: int, corners: NDArray[np.intp]) -> Crop:
        """For an object in this box. A long one is stretched most of the way to a square."""
        size_mm = (corners[1] - corners[0] + 1) * self.spacing_mm
        return self.crop_of(index, corners.mean(axis=0), CONTEXT * size_mm**0.75 * size_mm.max() ** 0.25)

    def known_crop_around(self, index: int, corners: NDArray[np.intp]) -> Crop:
        """A crop whose slices have been embedded, if one is about right, since that saves most of the work."""
        fresh = self.crop_around(index, corners)
        with self._embeddings.lock:
            known = [crop for axis, crop, _ in self._embeddings.kept if axis == self.axis]
        margin = (corners[1] - corners[0]) // 8
        first, last = np.maximum(corners[0] - margin, 0), np.minimum(corners[1] + margin + 1, fresh.slice_shape)
        suitable = [
            crop
            for crop in known
            if (crop.first <= first).all()
            and (last <= crop.end).all()
            and np.prod(crop.shape) < 3 * np.prod(fresh.shape)
        ]
        return max(suitable, key=suitable.count, default=fresh)

    def crop_of(self, index: int, centre: ArrayLike, size_mm: ArrayLike) -> Crop:
        """It is moved and cut to fit in the slice, and windowed to what it holds."""
        plane, size = self.planes[index], np.divide(size_mm, self.spacing_mm)
        rows, columns = _box(plane.shape, centre, np.maximum(size, FEWEST_VOXELS))
        low, high = np.percentile(self._measured(plane[rows, columns]), WINDOW_PERCENTILES).tolist()
        near = plane[_box(plane.shape, centre, size * 1.2 / CONTEXT)]
        if self._in_hu and (near < LUNG_BELOW_HU).mean() < MOST_AIR and np.median(near) < SOFT_TISSUE_HU[1]:
            low, high = np.clip((low, high), *SOFT_TISSUE_HU).tolist()
        return Crop(plane.shape, (rows.start, columns.start), (rows.stop, columns.stop), (low, high))

    def is_blank(self, index: int, corners: NDArray[np.intp]) -> bool:
        """Whether a box and its near surroundings hold only air, or only one value."""
        plane = self.planes[index]
        near = _box(plane.shape, corners.mean(axis=0), (corners[1] - corners[0]) * 1.2 + 5)
        return bool(plane[near].min() == plane[near].max() or self._air(index)[near].mean() > 0.99)

    def is_outside(self, index: int, marked: Region) -> bool:
        """Whether all that is marked lies in air that reaches the edge of the slice."""
        return not ndimage.binary_fill_holes(~self._air(index))[marked].any()

    def _air(self, index: int) -> Region:
        plane = self.planes[index]
        darkest, brightest = (AIR_HU, -AIR_HU) if self._in_hu else np.percentile(plane, WINDOW_PERCENTILES)
        return plane <= darkest + DARKEST_SHARE * (brightest - darkest)

    def _measured(self, voxels: Voxels) -> Voxels:
        """Scanners fill what lies outside their field with values far below air's."""
        return np.maximum(voxels, AIR_HU) if self._in_hu else voxels


def _box(shape: tuple[int, ...], centre: ArrayLike, size: ArrayLike) -> tuple[slice, ...]:
    sides = np.clip(np.rint(size), 1, shape).astype(int)
    first = np.clip(np.rint(np.add(centre, 0.5) - sides / 2), 0, shape - sides).astype(int)
    return tuple(map(slice, first.tolist(), (first + sides).tolist()))
