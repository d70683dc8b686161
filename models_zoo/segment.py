"""A proposal for every layer of a scan."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical import propose

if TYPE_CHECKING:
    from models_zoo.layer_model import LayerModel


def segment(volume: Volume, layers: Sequence[Layer], models: Mapping[str, "LayerModel"]) -> dict[str, Mask]:
    """Masks on the grid of a scan in the standard layout: by its model for a layer that has one, else classical."""
    untrained = [layer for layer in layers if layer.name not in models]
    masks = propose(volume, untrained) if untrained else {}
    for layer in layers:
        if layer.name in models:
            # Imported here, so that a project without a model never waits for torch.
            from models_zoo.inference import predict_mask

            masks[layer.name] = predict_mask(models[layer.name], layer, volume)
    return masks
