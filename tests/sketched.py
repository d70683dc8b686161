"""Phantoms with a made-up segmenter's probabilities, for tests of the engine that need no network."""

import numpy as np
from scipy import ndimage

from active_learning.regions.canvas import Canvas
from active_learning.regions.prediction import CanvasPrediction
from active_learning.regions.tiles import Tiles
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.recipes import LUNG_LESION_RECIPE
from imaging.volume import Volume


def sketched(seed, outline=lambda phantom: phantom.lesions > 0, shape=(10, 128, 128)):
    """The tiles of a proposal that is a blurred `outline`, and the phantom's true binary lesions."""
    phantom = chest_phantom(seed, shape)
    canvas = Canvas.of(Volume(phantom.hu, Grid.axial(shape, phantom.spacing_mm)), phantom.lungs, LUNG_LESION_RECIPE)
    probabilities = ndimage.gaussian_filter(outline(phantom).astype(np.float32), (0, 0.6, 0.6))
    prediction = CanvasPrediction.of(
        canvas, (probabilities > 0.5).astype(np.uint8), probabilities[canvas.frame.indices, None]
    )
    return Tiles.of(prediction), (phantom.lesions > 0).astype(np.uint8)


def right_side_only(phantom):
    """A segmenter that is blind, and sure of itself, in the left lung."""
    return (phantom.lesions > 0) & (phantom.lungs == 1)
