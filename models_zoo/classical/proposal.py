"""From a scan to its masks, by one of the methods."""

import numpy as np

from imaging.layers import Layer
from imaging.layout import Layout
from imaging.masks import Mask
from imaging.recipes import LUNG_RECIPE
from imaging.volume import Volume
from models_zoo.classical import fargs, fuzzy_connectedness
from models_zoo.classical.chest import Chest
from models_zoo.classical.coarse import CoarseScan, Region
from models_zoo.classical.lesions import find_lesions, outline_by_threshold

RIGHT, LEFT = 1, 2


class ChestAnalysis:
    """Finds the lungs of a scan in Hounsfield units once for each method, and draws both chest layers from them."""

    def __init__(self, volume: Volume) -> None:
        self._turn = Layout.to_axial(volume.grid)
        self._scan = CoarseScan(self._turn.volume(volume))
        self._chest = Chest(self._scan)
        self._found: dict[str, tuple[Region, Mask]] = {}
        self.shows_lungs = bool(self._chest.air.any())

    def mask(self, layer: Layer, method: str) -> Mask:
        """Lesions lie in the lungs that the same method finds, whatever proposes the lungs' own layer."""
        scan, (lungs, sides) = self._scan, self._lungs(method)
        mask = np.zeros(scan.full_shape, dtype=np.uint8)
        if layer.recipe == LUNG_RECIPE:
            right, left = np.uint8(_label(layer, "right_lung")), np.uint8(_label(layer, "left_lung"))
            for index, plane in enumerate(sides):
                mask[index] = (plane == RIGHT) * right + (plane == LEFT) * left
        else:
            outline = fargs.outline_lesions if method == "fargs" else outline_by_threshold
            lesions, consolidation = find_lesions(scan, lungs, outline)
            scan.paint(mask, lesions, _label(layer, "ground_glass"), within=sides)
            scan.paint(mask, consolidation, _label(layer, "consolidation"), within=mask)
        return np.ascontiguousarray(self._turn.inverse.array(mask))

    def _lungs(self, method: str) -> tuple[Region, Mask]:
        """Both lungs on the coarse grid, and a mask of `RIGHT` and `LEFT` on the scan's."""
        if method not in self._found:
            lungs, sides = np.zeros_like(self._chest.air), np.zeros(self._scan.full_shape, dtype=np.uint8)
            if self.shows_lungs and (air := _find_air(self._chest, method)).any():
                for side, lung in zip((RIGHT, LEFT), self._chest.lungs(air), strict=True):
                    self._scan.paint(sides, lung, side)
                    lungs |= lung
            self._found[method] = lungs, sides
        return self._found[method]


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
    return next((label.value for label in layer.labels if label.role == role), min(layer.values))
