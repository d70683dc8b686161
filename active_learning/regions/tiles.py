"""Every tile that holds some of the ROI, with its features, and what a reader's corrections say of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.lexicon import TILE_MEASURES
from active_learning.concepts.svm import Features
from active_learning.regions.appearance import DENSITY_BANDS, Texture, tile_appearance
from active_learning.regions.canvas import Planes, tile_means
from active_learning.regions.context import tile_context
from active_learning.regions.prediction import CanvasPrediction
from active_learning.texture.ltrp_var import patch_texture
from imaging.masks import IGNORE, Mask

# A tile counts as confirmed if no more than this share of it is not.
MOST_UNKNOWN = 0.01


@dataclass(frozen=True, eq=False)
class Tiles:
    """One row for each framed tile that is `kept`. `image` is how it looks and where it lies."""

    prediction: CanvasPrediction
    kept: NDArray[np.bool_]
    image: Features
    context: Features

    @classmethod
    def of(cls, prediction: CanvasPrediction) -> Self:
        kept = tile_means(prediction.roi | (prediction.probability > 0.05)) > 0
        return cls(prediction, kept, tile_images(prediction, kept, patch_texture), tile_context(prediction)[kept])

    def spread(self, values: NDArray) -> Planes:
        """From a value for each row to (slice, tile row, tile column), with 0 in the tiles not kept."""
        planes = np.zeros(self.kept.shape, dtype=np.float32)
        planes[self.kept] = values
        return planes

    @property
    def densities(self) -> list[Planes]:
        """For each band of density, the share of each tile that is such tissue of the ROI."""
        inside = tile_means(self.prediction.roi)
        return [self.spread(roots**2) * inside for roots in self.image.T[:DENSITY_BANDS]]

    def measures(self, truth: Mask) -> Features:
        """(row, `TILE_MEASURES`) against the whole scan's truth; NaN for tiles that are not confirmed."""
        frame = self.prediction.canvas.frame
        measures = np.full((*frame.shape, len(TILE_MEASURES)), np.nan, dtype=np.float32)
        for position, index in enumerate(frame.indices):
            proposed, known = self.prediction.proposal[position], truth[index] != IGNORE
            if known.any():
                found, wanted = proposed > 0, truth[index] > 0
                shares = (proposed != truth[index], wanted & ~found, found & ~wanted, wanted)
                confirmed = frame.tile_means(~known) <= MOST_UNKNOWN
                measures[position, confirmed] = np.dstack([frame.tile_means(s & known) for s in shares])[confirmed]
        return measures[self.kept]


def tile_images(prediction: CanvasPrediction, kept: NDArray[np.bool_], texture: Texture) -> Features:
    canvas = prediction.canvas
    slices, rows, columns = np.nonzero(kept)
    top, bottom = canvas.roi_depths_mm
    position = [
        (canvas.depths_mm[slices] - top) / max(bottom - top, 1),
        (rows + 0.5) / kept.shape[1],
        np.abs(2 * (columns + 0.5) / kept.shape[2] - 1),
    ]
    return np.column_stack([tile_appearance(canvas, prediction.roi, texture)[kept], *position]).astype(np.float32)
