"""A window for tissue of any kind. It takes only NumPy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from imaging.standardising import Intensities
from imaging.volume import Volume

# A narrower one would show little but noise.
LEAST_WIDTH_HU = 400
TISSUE_MEAN_HU, TISSUE_DEVIATION_HU = 40, 150


def on_hounsfield_scale(volume: Volume) -> Callable[[NDArray], NDArray]:
    """Leaves Hounsfield units as they are, and gives other values the mean and spread that tissue has in those."""
    if volume.calibrated:
        return lambda values: values
    found = Intensities.of(volume.voxels)
    return lambda values: (
        (values.astype(np.float32) - found.mean) * (TISSUE_DEVIATION_HU / found.deviation) + TISSUE_MEAN_HU
    )


def tissue_window(hu: NDArray) -> tuple[float, float]:
    """Twice as wide as the middle 80% of the values, so that what stands out from them still fits."""
    low, high = np.percentile(hu, (10, 90)).tolist()
    middle, reach = (low + high) / 2, max(high - low, LEAST_WIDTH_HU / 2)
    return middle - reach, middle + reach
