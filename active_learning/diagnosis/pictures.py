"""What a classifier sees of a scan."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from active_learning.texture.neighbourhood import Grey, grey_levels

PIXELS = 224
SAMPLED_SLICES = 16


def sampled_slices(slices: int) -> list[int]:
    """An even sample that leaves out the first and last tenth, where a chest CT has little lung."""
    return np.unique(np.linspace(0.1 * slices, 0.9 * slices, SAMPLED_SLICES).astype(int)).tolist()


def resized(grey: Grey, pixels: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((pixels, pixels), Image.Resampling.BILINEAR))


def picture_of(image: NDArray, *, calibrated: bool) -> Grey:
    """Hounsfield units get a fixed window; anything else is stretched over its own range."""
    if calibrated:
        return resized(grey_levels(image), PIXELS)
    low, high = np.percentile(image, [0.5, 99.5])
    return resized(np.rint(np.clip((image - low) / max(high - low, 1), 0, 1) * 255).astype(np.uint8), PIXELS)
