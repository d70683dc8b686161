"""What is believed of a scan before the reader has confirmed any of it."""

import torch
from torch import Tensor
from torch.nn import functional

from imaging.layers import LESIONS, LUNGS, Label, Layer
from imaging.masks import Mask
from models_zoo.classical import propose
from models_zoo.cleaning import drop_strays, is_whole_chest
from models_zoo.networks.inference import slice_probabilities
from models_zoo.networks.layer_model import LayerModel
from models_zoo.networks.scan_view import ScanView

# How often the classical proposal is right where it marks a voxel, and wrong where it marks none but might have.
LUNGS_TRUST, LESIONS_TRUST, MISSES = 0.985, 0.8, 0.025
AROUND_LUNGS_PIXELS = 5


def first_opinion(view: ScanView, layer: Layer, model: LayerModel | None) -> Tensor:
    """(slice, label, row, column) probabilities in float16, from the model or else the classical proposal."""
    opinion = torch.empty((len(view.depths_mm), len(layer.labels), *view.shape), dtype=torch.float16)
    if model:
        for index, planes in enumerate(slice_probabilities(model.segmenter, layer, view)):
            opinion[index] = planes
        return opinion
    masks = propose(view.volume, [Layer(LUNGS, (Label(1, "", ""),)), layer] if layer.name == LESIONS else [layer])
    in_lungs_only = layer.name == LESIONS and masks[LUNGS].any()
    for index, mask in enumerate(masks[layer.name]):
        marked = view.shares(mask, layer.values)[1:] / 255
        marked = marked.lerp(functional.avg_pool2d(marked, 3, stride=1, padding=1), 0.5)  # Edges are less sure.
        if layer.name == LUNGS:
            opinion[index] = marked * LUNGS_TRUST + 1e-3
        else:
            possible = _widened(view.coverage(masks[LUNGS][index] != 0)) if in_lungs_only else 1
            opinion[index] = marked * LESIONS_TRUST + possible * MISSES / len(layer.labels)
    return opinion


def strays(view: ScanView, layer: Layer, opinion: Tensor, lungs: Mask) -> dict[int, Tensor]:
    """By slice, the pixels in and around those of a model's lesions that its proposal leaves out."""
    if layer.name != LESIONS or not is_whole_chest(view.volume.grid):
        return {}
    values = torch.tensor(layer.values, dtype=torch.uint8)
    found = torch.stack([values[planes.max(dim=0).indices] * (planes.sum(dim=0) > 0.5) for planes in opinion])
    kept = found.clone()
    drop_strays(kept.numpy(), layer, torch.stack([view.coverage(plane != 0) > 127 for plane in lungs]).byte().numpy())
    return {
        index: _widened(before != after)[0] & (after == 0)
        for index, (before, after) in enumerate(zip(found, kept, strict=True))
        if not before.equal(after)
    }


def _widened(coverage: Tensor) -> Tensor:
    side = 2 * AROUND_LUNGS_PIXELS + 1
    return functional.avg_pool2d(coverage[None].float(), side, stride=1, padding=AROUND_LUNGS_PIXELS) > 0
