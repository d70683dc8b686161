"""From a scan to its masks, by one of the methods."""

import logging
from collections.abc import Sequence

import numpy as np

from imaging.layers import LESIONS, LUNGS, Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical import fargs, fuzzy_connectedness
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.classical.chest import Chest
from models_zoo.classical.coarse import CoarseScan, Region
from models_zoo.classical.lesions import find_lesions, outline_by_threshold
from models_zoo.classical.methods import NO_LUNGS

logger = logging.getLogger(__name__)


def chest_of(volume: Volume) -> Chest:
    return Chest(CoarseScan(in_hounsfield(volume)))


def draw_layers(volume: Volume, layers: Sequence[Layer], method: str) -> dict[str, Mask]:
    masks = {layer.name: np.zeros(volume.hu.shape, dtype=np.uint8) for layer in layers}
    named = {layer.name: layer for layer in layers}
    if not {LUNGS, LESIONS} & named.keys():
        return masks
    chest = chest_of(volume)
    scan = chest.scan
    if not (chest.air.any() and (air := _find_air(chest, method)).any()):
        logger.warning(NO_LUNGS)
        return masks
    right, left = chest.lungs(air)
    if LUNGS in named:
        scan.paint(masks[LUNGS], right, _label(named[LUNGS], "right_lung"))
        scan.paint(masks[LUNGS], left, _label(named[LUNGS], "left_lung"))
    if LESIONS in named:
        outline = fargs.outline_lesions if method == "fargs" else outline_by_threshold
        lesions, consolidation = find_lesions(scan, right | left, outline)
        scan.paint(masks[LESIONS], lesions, _label(named[LESIONS], "ground_glass"), within=masks.get(LUNGS))
        scan.paint(masks[LESIONS], consolidation, _label(named[LESIONS], "consolidation"), within=masks[LESIONS])
    return masks


def _find_air(chest: Chest, method: str) -> Region:
    match method:
        case "fuzzy-connectedness":
            return fuzzy_connectedness.find_air(chest)
        case "fargs":
            return fargs.find_air(chest)
        case "rilml":
            # Imported here, since scikit-learn and SimpleITK take longer to load than the other methods to run.
            from models_zoo.classical import rilml

            return rilml.find_air(chest)
        case _:
            return chest.air


def _label(layer: Layer, role: str) -> int:
    return next((label.value for label in layer.labels if label.role == role), layer.values[0])
