"""What a classifier sees of a scan."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from active_learning.texture.neighbourhood import Grey, grey_levels
from imaging.burden.layers import chest_layers
from imaging.burden.severity import LOBE_ROLES
from imaging.intensities import SOFT_TISSUE_HU
from imaging.layers import Layer
from imaging.meanings import MEANINGS

PIXELS = 224
SAMPLED_SLICES = 16
OF_THE_LUNGS = ("lung", "right_lung", "left_lung", *LOBE_ROLES, "ground_glass", "consolidation", "nodule")


def sampled_slices(slices: int) -> list[int]:
    """An even sample that leaves out the first and last tenth, which seldom hold the organ."""
    return np.unique(np.linspace(0.1 * slices, 0.9 * slices, SAMPLED_SLICES).astype(int)).tolist()


def resized(grey: Grey, pixels: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((pixels, pixels), Image.Resampling.BILINEAR))


def shows_soft_tissue(layers: Sequence[Layer]) -> bool:
    """Whether the coded labels are of organs other than the lungs. A soft-tissue window would hide lung disease."""
    roles = {label.role for layer in layers for label in layer.labels}
    organs = {role for role in roles if role in MEANINGS and MEANINGS[role].is_anatomy}
    return bool(organs) and not chest_layers(layers) and roles.isdisjoint(OF_THE_LUNGS)


def picture_of(image: NDArray, *, calibrated: bool, soft_tissue: bool = False) -> Grey:
    """Hounsfield units get a fixed window; anything else is stretched over its own range."""
    if calibrated and not soft_tissue:
        return resized(grey_levels(image), PIXELS)
    low, high = SOFT_TISSUE_HU if calibrated else np.percentile(image, [0.5, 99.5])
    return resized(np.rint(np.clip((image - np.float64(low)) / (high - low or 1), 0, 1) * 255).astype(np.uint8), PIXELS)
