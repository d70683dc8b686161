"""From a scan to its masks, by one of the methods."""

import logging
from collections.abc import Sequence

import numpy as np

from imaging.layers import LESIONS, LUNGS, Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.classical.coarse import CoarseScan
from models_zoo.classical.lesions import find_lesions
from models_zoo.classical.lungs import find_lungs
from models_zoo.classical.methods import NO_LUNGS

logger = logging.getLogger(__name__)


def draw_layers(volume: Volume, layers: Sequence[Layer], method: str) -> dict[str, Mask]:
    masks = {layer.name: np.zeros(volume.hu.shape, dtype=np.uint8) for layer in layers}
    named = {layer.name: layer for layer in layers}
    if not {LUNGS, LESIONS} & named.keys():
        return masks
    scan = CoarseScan(in_hounsfield(volume))
    right, left = find_lungs(scan)
    if not (right.any() or left.any()):
        logger.warning(NO_LUNGS)
    if LUNGS in named:
        scan.paint(masks[LUNGS], right, _label(named[LUNGS], "right_lung"))
        scan.paint(masks[LUNGS], left, _label(named[LUNGS], "left_lung"))
    if LESIONS in named:
        lesions, consolidation = find_lesions(scan, right | left)
        scan.paint(masks[LESIONS], lesions, _label(named[LESIONS], "ground_glass"), within=masks.get(LUNGS))
        scan.paint(masks[LESIONS], consolidation, _label(named[LESIONS], "consolidation"), within=masks[LESIONS])
    return masks


def _label(layer: Layer, role: str) -> int:
    return next((label.value for label in layer.labels if label.role == role), layer.values[0])
