"""The probabilities of the open scan before the reader has confirmed any of it."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from imaging.layers import Label, Layer
from imaging.masks import Mask
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE
from models_zoo.networks.inference import slice_probabilities
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView
from models_zoo.pipeline import Pipeline

# How often a proposal is right where it marks a voxel, and wrong where it marks none but might have.
TRUST, MISSES = 0.8, 0.025
LUNGS_TRUST, LUNGS_MISSES = 0.985, 0.001
MARGIN_PIXELS = 5
ANY_LUNG = Layer("any lung", (Label(1, "", ""),), LUNG_RECIPE)


@dataclass(frozen=True, eq=False)
class Start:
    """What a reading began from: its proposal's `mask`, and the `model` that made it, if one did.

    Without a model, labels are looked for only near `container`, the mask of the layer that this one lies within.
    """

    mask: Mask
    model: LayerModel | None = None
    container: Mask | None = None


@dataclass(frozen=True, eq=False)
class Prior:
    """`probabilities` are by (slice, label, row, column) of the view, in float16.

    `cleared` holds, by slice, the pixels in and around what the pipeline cleaned out of a model's mask.
    """

    probabilities: Tensor
    cleared: dict[int, Tensor]

    @classmethod
    def of(cls, view: ScanView, layer: Layer, start: Start) -> "Prior":
        prior = cls(torch.empty((len(view.depths_mm), len(layer.labels), *view.shape), dtype=torch.float16), {})
        if start.model:
            prior._from_model(view, layer, start.model, start.mask)
        else:
            prior._from_mask(view, layer, start)
        return prior

    def _from_model(self, view: ScanView, layer: Layer, model: LayerModel, mask: Mask) -> None:
        for index, planes in enumerate(slice_probabilities(model, layer, view)):
            self.probabilities[index] = planes
            if not (found := planes.sum(dim=0) > 0.5).any():
                continue
            kept = view.coverage(mask[index] != 0) > 0
            missing = found & ~_widened(kept, 1)
            # A speck may have been lost in enlarging, rather than cleaned away.
            if (
                missing.any()
                and (missing := missing & (view.coverage(view.labels(planes, layer.values) != 0) > 0)).any()
            ):
                self.cleared[index] = _widened(missing, MARGIN_PIXELS) & ~kept
                self.probabilities[index][:, self.cleared[index]] = 0

    def _from_mask(self, view: ScanView, layer: Layer, start: Start) -> None:
        is_lungs = layer.recipe == LUNG_RECIPE and start.mask.any()
        trust, misses = (LUNGS_TRUST, LUNGS_MISSES) if is_lungs else (TRUST, MISSES)
        container = start.container
        if container is None and layer.recipe == LUNG_LESION_RECIPE:
            container = Pipeline([ANY_LUNG]).run(view.volume)[ANY_LUNG.name].mask
        if container is not None and not container.any():
            container = None
        for index, mask in enumerate(start.mask):
            marked = view.soft_labels(mask, layer.values)[1:] / 255
            marked = marked.lerp(functional.avg_pool2d(marked, 3, stride=1, padding=1), 0.5)  # Edges are less sure.
            possible = 1 if container is None else _widened(view.coverage(container[index] != 0), MARGIN_PIXELS)
            self.probabilities[index] = marked * trust + possible * misses / len(layer.labels)


def _widened(region: Tensor, pixels: int) -> Tensor:
    return functional.avg_pool2d(region[None].float(), 2 * pixels + 1, stride=1, padding=pixels)[0] > 0
