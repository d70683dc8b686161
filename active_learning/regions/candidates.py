"""The parts of a proposal that are worth a look: what it found, its borders, and suspect tissue elsewhere."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from active_learning.regions.canvas import TILE_PIXELS, Planes
from active_learning.regions.context import across_slices
from active_learning.regions.prediction import CanvasPrediction
from models_zoo.classical.coarse import grow


class Kind(IntEnum):
    NONE = 0
    LESION = 1
    BORDER = 2
    SUSPECT = 3


# Under a fifth, with room for an ROI that is a little too large.
MOST_OF_CLEAR_ROI = 0.175
BORDER_PIXELS = 4
LEAST_SUSPICION = 0.002
# A tile that surely looks diseased is as suspect as a pixel to which the segmenter gives this probability.
TEXTURE_WEIGHT = 0.03


def candidate_kinds(prediction: CanvasPrediction, looks_missed: Planes) -> NDArray[np.uint8]:
    """Each canvas pixel's `Kind`. `looks_missed` is each tile's probability of holding something missed."""
    found, lesion = prediction.found, prediction.probability
    clear, near = prediction.roi & ~found, grow(found, BORDER_PIXELS)
    around = ndimage.uniform_filter(across_slices(lesion, prediction.canvas.depths_mm, 4), (1, 9, 9))
    suspicion = lesion + around / 4
    suspicion += TEXTURE_WEIGHT * looks_missed.repeat(TILE_PIXELS, axis=1).repeat(TILE_PIXELS, axis=2) * clear
    cut = max(np.quantile(suspicion[clear], 1 - MOST_OF_CLEAR_ROI), LEAST_SUSPICION) if clear.any() else 0
    doubtful = (suspicion > cut) & (clear | near | (lesion > 0.05))
    return np.select([found, doubtful & near, doubtful], [Kind.LESION, Kind.BORDER, Kind.SUSPECT]).astype(np.uint8)
