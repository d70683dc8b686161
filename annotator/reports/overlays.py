"""Pictures of a slice with two masks on it. The colours stay distinct under the common colour blindnesses."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from imaging.burden.layers import chest_layers
from imaging.intensities import SOFT_TISSUE_HU, automatic_window
from imaging.layers import Layer
from imaging.masks import Mask
from imaging.metrics.overlap import known_parts
from imaging.metrics.surface import surface_of
from imaging.volume import Volume, Voxels

LONGER_SIDE_PX = 448
MASK_RGB, TRUTH_RGB, BOTH_RGB = (255, 140, 0), (60, 170, 255), (0, 190, 130)


def outline(region: NDArray[np.bool_], known: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Two pixels wide, so that it still shows in a thumbnail."""
    outer = surface_of(region, known)
    return outer | surface_of(region & ~outer, known)


def window_for(image: Voxels, layer: Layer, mask: Mask, truth: Mask, *, calibrated: bool) -> tuple[float, float]:
    """Outside the chest, CT is windowed to what is outlined: soft tissue for a liver, wider for bone or a nodule."""
    if not calibrated:
        return automatic_window(image[None])
    if chest_layers([layer]):
        return layer.recipe.window_hu
    region = np.isin(truth, layer.values)
    region = region if region.any() else np.isin(mask, layer.values)
    if not region.any():
        return SOFT_TISSUE_HU
    low, high = np.percentile(image[ndimage.binary_dilation(region, iterations=2)], [5, 95])
    return min(low, SOFT_TISSUE_HU[0]), max(high, SOFT_TISSUE_HU[1])


def overlay(volume: Volume, layer: Layer, index: int, mask: Mask, truth: Mask, *, regions: bool = False) -> Image.Image:
    """A slice of the first sequence in its true proportions, with the outlines of two masks or their `regions`."""
    extent_mm = np.multiply(mask.shape, volume.grid.spacing_mm[1:])
    height, width = (max(1, round(side)) for side in extent_mm * LONGER_SIDE_PX / extent_mm.max())

    def resized(pixels: NDArray[np.generic], how: Image.Resampling = Image.Resampling.NEAREST) -> NDArray[np.uint8]:
        return np.asarray(Image.fromarray(pixels.astype(np.uint8)).resize((width, height), how))

    image = volume.voxels[index]
    grey = np.interp(image, window_for(image, layer, mask, truth, calibrated=volume.calibrated), (0, 255))
    picture = np.dstack([resized(grey, Image.Resampling.BILINEAR)] * 3)
    found, wanted, known = known_parts(resized(mask), resized(truth))
    if not regions:
        found, wanted = outline(found, known), outline(wanted, known)
    opacity = 0.55 if regions else 1
    for part, colour in ((found & ~wanted, MASK_RGB), (wanted & ~found, TRUTH_RGB), (found & wanted, BOTH_RGB)):
        picture[part] = (1 - opacity) * picture[part] + opacity * np.array(colour)
    picture[~known] //= 3
    return Image.fromarray(picture)
