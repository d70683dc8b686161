"""A layer's region of interest (ROI): the part of a scan in which its errors are looked for."""

import numpy as np
from scipy import ndimage

from imaging.layers import Layer, layer_with, preset
from imaging.masks import Mask
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE
from imaging.standardising import Intensities
from imaging.volume import Modality, Volume
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.classical.coarse import grow, shrink
from models_zoo.pipeline import Pipeline

TISSUE_HU = -500
BODY_PIXEL_MM = 3


def roi_of(volume: Volume, layer: Layer, container: Mask | None) -> Mask:
    """The mask of the layer that this one lies within. Without one, the lungs for lung lesions, and else the body."""
    if container is not None:
        return container
    if layer.recipe.derived or volume.modality is not Modality.CT:
        return body_mask(volume)
    if layer.recipe != LUNG_LESION_RECIPE:
        return body_mask(in_hounsfield(volume))
    lungs = layer_with(preset("lesion"), LUNG_RECIPE)
    assert lungs
    return Pipeline([lungs]).run(volume)[lungs.name].mask


def body_mask(volume: Volume) -> Mask:
    """Tissue thicker than a scanner's table, with the air that it encloses; everything, if there is none."""
    voxels, (_, rows, columns) = volume.voxels, volume.grid.shape
    background = TISSUE_HU if volume.calibrated else Intensities.of(voxels).background
    down, across = (max(1, round(BODY_PIXEL_MM / mm)) for mm in volume.grid.spacing_mm[1:])
    tissue = grow(shrink(voxels[:, ::down, ::across] > background, 2), 2)
    body = np.array([ndimage.binary_fill_holes(plane) for plane in tissue]) | ~tissue.any()
    return body.repeat(across, axis=2).repeat(down, axis=1)[:, :rows, :columns].view(np.uint8)
