"""Lesions as they are seen on one slice: their measures, and the features that SVMs error_model them by."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.concepts.lexicon import LESION_MEASURES
from active_learning.concepts.svm import Features
from active_learning.regions.canvas import PIXEL_MM, Canvas
from active_learning.texture.ltrp_var import patch_texture
from active_learning.texture.neighbourhood import grey_levels
from imaging.masks import Mask
from imaging.recipes import Recipe
from imaging.volume import Volume

Plane = NDArray[np.bool_]

# Smaller specks have no shape or texture to speak of.
SMALLEST_MM2 = 25
TOUCHING_MM = 3


class Lesions:
    """The connected parts of an `outline` on the canvas's slice `position`. `owners` numbers them from 1."""

    def __init__(self, canvas: Canvas, position: int, outline: Plane, smallest_mm2: float = SMALLEST_MM2) -> None:
        self.canvas, self.position = canvas, position
        parts, _ = ndimage.label(outline, np.ones((3, 3)))
        kept = np.bincount(parts.ravel()) * PIXEL_MM**2 >= smallest_mm2
        kept[0] = False
        self.owners = (kept.cumsum() * kept).astype(np.int32)[parts]
        self.count = int(kept.sum())
        self._inside = self.owners > 0

    def _mean(self, values: NDArray, where: Plane | None = None, owners: NDArray | None = None) -> NDArray[np.float64]:
        """Each lesion's mean over its pixels `where`; 0 if it has none."""
        where = self._inside if where is None else where
        numbers = (self.owners if owners is None else owners)[where]
        total, size = (np.bincount(numbers, each, self.count + 1)[1:] for each in (values[where], None))
        return total / size.clip(1)

    @cached_property
    def pixels(self) -> NDArray[np.intp]:
        return np.bincount(self.owners.ravel(), minlength=self.count + 1)[1:]

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """(lesion, row and column) on the canvas."""
        return np.stack([self._mean(along) for along in np.indices(self.owners.shape)], axis=1)

    @cached_property
    def _length_mm(self) -> NDArray[np.float64]:
        """The long axis of the ellipse with the same moments."""
        down, across = np.indices(self.owners.shape)
        rows, columns = self.centres.T
        tall, wide = self._mean(down**2) - rows**2, self._mean(across**2) - columns**2
        skew = self._mean(down * across) - rows * columns
        return 4 * PIXEL_MM * np.sqrt((tall + wide) / 2 + np.hypot((tall - wide) / 2, skew) + 1 / 12)

    @cached_property
    def measures(self) -> Features:
        """(lesion, `LESION_MEASURES`)."""
        hu = self.canvas.hu[self.position]
        edge_mm = self.canvas.edge_mm(self.position, including=self._inside)
        rim = self._inside & ~ndimage.binary_erosion(self._inside, iterations=2)
        nearest = ndimage.maximum_filter(self.owners, 5)
        beside = (nearest > 0) & ~self._inside & (edge_mm > TOUCHING_MM)
        outside_hu = self._mean(hu, beside, nearest)
        top, bottom = self.canvas.roi_depths_mm
        measures = {
            "mean_hu": self._mean(hu),
            # A lesion that fills the ROI has nothing beside it, and so no step.
            "edge_step_hu": np.where(outside_hu == 0, 0, self._mean(hu, rim) - outside_hu),
            "length_mm": self._length_mm,
            "roundness": self.pixels * PIXEL_MM**2 / (np.pi / 4 * self._length_mm**2),
            "leftwards": self.centres[:, 1] / self.owners.shape[1],
            "downwards": np.full(self.count, (self.canvas.depths_mm[self.position] - top) / max(bottom - top, 1)),
            "inwards": self._mean(edge_mm) / max(edge_mm.max(), 1),
            "pleural_share": self._mean(edge_mm <= TOUCHING_MM, rim),
        }
        return np.stack([measures[name] for name in LESION_MEASURES], axis=1, dtype=np.float32)

    @property
    def features(self) -> Features:
        """Shape, position and density, then texture."""
        measures = np.sign(self.measures) * np.sqrt(np.abs(self.measures))
        texture = patch_texture(grey_levels(self.canvas.levels[self.position]), self.owners, self.count)
        return np.column_stack([measures, np.log(self._length_mm), np.log(self.pixels), texture]).astype(np.float32)

    def matches(self, others: "Lesions") -> NDArray[np.intp]:
        """For each lesion, the index of the one among `others` that covers most of it; -1 if none touches it."""
        shared = np.zeros((self.count + 1, others.count + 1), dtype=np.intp)
        np.add.at(shared, (self.owners[self._inside], others.owners[self._inside]), 1)
        shared[:, 0] = 0
        return shared[1:].argmax(axis=1) - 1


def lesion_features(volume: Volume, roi: Mask, recipe: Recipe, index: int, lesion: Plane) -> Features:
    """Of one connected lesion, given at the scan's size on the slice `index`."""
    roi = roi.copy()
    roi[index] |= lesion
    canvas = Canvas.of(volume, roi, recipe, [index])
    coverage = canvas.frame.reduce([lesion])[0]
    # However small or thin it is, its fullest pixel remains.
    parts = Lesions(canvas, 0, coverage >= min(0.5, coverage.max()), smallest_mm2=0)
    return parts.features[parts.pixels.argmax()]
