"""A window for tissue of any kind. It takes only NumPy."""

import numpy as np
from numpy.typing import NDArray

# A narrower one would show little but noise.
LEAST_WIDTH_HU = 400


def tissue_window(hu: NDArray) -> tuple[float, float]:
    """Twice as wide as the middle 80% of the values, so that what stands out from them still fits."""
    low, high = np.percentile(hu, (10, 90)).tolist()
    middle, reach = (low + high) / 2, max(high - low, LEAST_WIDTH_HU / 2)
    return middle - reach, middle + reach
