"""Running a segmenter over a scan, a few slices at a time."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.device import run
from models_zoo.layer_model import LayerModel
from models_zoo.scan_view import SLICES_AT_ONCE, ScanView

SIDE_DOUBT_MM = 20


@torch.no_grad()
def probabilities(segmenter: nn.Module, images: Tensor, stacks: NDArray[np.intp]) -> Tensor:
    """The (slice, label, row, column) probabilities for the stacks of three `images`, in float16."""
    batches = torch.from_numpy(stacks).split(SLICES_AT_ONCE)
    return torch.cat([run(segmenter, images[batch].float()).softmax(dim=1)[:, 1:].half().cpu() for batch in batches])


def take_sides(planes: Tensor, layer: Layer, view: ScanView) -> Tensor:
    """Weigh right against left lung by where they lie in the body, which a network sees poorly from a crop.

    The weight is mild near the midline, which a lung may cross, and decisive away from it.
    """
    leftwards = torch.tensor([{"right_lung": -1.0, "left_lung": 1.0}.get(label.role, 0.0) for label in layer.labels])
    if not leftwards.any():
        return planes
    planes = planes.float()
    across = torch.linspace(-0.5, 0.5, planes.shape[-1]) * view.box_shape[1] * view.volume.grid.spacing_mm[2]
    weighed = (planes + 1e-4).log() + leftwards[:, None, None] * across / SIDE_DOUBT_MM
    return weighed.softmax(dim=-3) * planes.sum(dim=-3, keepdim=True)


def predict_mask(model: LayerModel, layer: Layer, volume: Volume) -> Mask:
    view = ScanView(volume, model.settings.pixel_mm)
    mask = np.zeros(volume.grid.shape, dtype=np.uint8)
    for indices in np.array_split(np.arange(len(mask)), -(-len(mask) // (8 * SLICES_AT_ONCE))):
        for index, planes in zip(indices, probabilities(model.segmenter, *view.stacks(indices)), strict=True):
            mask[index] = view.labels(take_sides(planes, layer, view), model.values)
    return mask
