"""The volume of each label, in any anatomy."""

import numpy as np

from imaging.grid import Grid
from imaging.layers import Layer
from imaging.masks import Mask


def label_volumes_ml(mask: Mask, layer: Layer, grid: Grid) -> list[float]:
    """In the order of the layer's labels. Each slice counts with its own thickness."""
    counts = np.array([np.bincount(image.ravel(), minlength=256)[layer.values] for image in mask])
    return (grid.voxel_ml @ counts).tolist()
