"""A proposal for every layer of a scan, and what to be wary of in it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from imaging.layers import LESIONS, LUNGS, Label, Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical import propose, shows_lungs
from models_zoo.classical.calibration import in_hounsfield
from models_zoo.classical.methods import DEFAULT_METHOD, NO_LUNGS
from models_zoo.cleaning import drop_strays, is_whole_chest
from models_zoo.networks.out_of_distribution import traits_of, unlike

if TYPE_CHECKING:
    from models_zoo.networks.layer_model import LayerModel

# By layer: a trained model, or the name of a classical method. A layer left out gets the default method.
Proposers: TypeAlias = Mapping[str, "LayerModel | str"]


def segment(volume: Volume, layers: Sequence[Layer], proposers: Proposers) -> dict[str, Mask]:
    """Masks on the grid of a scan in the standard layout. The lungs, where there are any, vet a network's lesions."""
    named = {layer.name: layer for layer in layers}
    vets = LESIONS in named and not isinstance(proposers.get(LESIONS, ""), str) and is_whole_chest(volume.grid)
    if vets and LUNGS not in named and not isinstance(model := proposers.get(LUNGS, ""), str):
        named[LUNGS] = Layer(LUNGS, tuple(Label(value, "", "") for value in model.values))
    masks = _proposals(volume, named.values(), proposers)
    if vets and LUNGS in masks:
        drop_strays(masks[LESIONS], named[LESIONS], masks[LUNGS])
    return {layer.name: masks[layer.name] for layer in layers}


def _proposals(volume: Volume, layers: Iterable[Layer], proposers: Proposers) -> dict[str, Mask]:
    masks: dict[str, Mask] = {}
    by_method: dict[str, list[Layer]] = {}
    for layer in layers:
        proposer = proposers.get(layer.name, DEFAULT_METHOD)
        if isinstance(proposer, str):
            by_method.setdefault(proposer, []).append(layer)
        else:
            # Imported here, so that a project without a model never waits for torch.
            from models_zoo.networks.inference import predict_mask

            masks[layer.name] = predict_mask(proposer, layer, volume)
    for method, its_layers in by_method.items():
        masks |= propose(volume, its_layers, method)
    return masks


def cautions(volume: Volume, masks: Mapping[str, Mask], proposers: Proposers) -> dict[str, str]:
    """For each of the masks that `segment` gave, a sentence if the reader has reason to doubt it, else ""."""
    volume = in_hounsfield(volume)
    models = {name: model for name in masks if not isinstance(model := proposers.get(name, ""), str)}
    traits = traits_of(volume) if models else {}
    found = dict.fromkeys(masks, "") | {
        name: unlike(m.record.get("familiar", {}), traits) for name, m in models.items()
    }
    if LUNGS in masks:
        if not masks[LUNGS].any():
            found[LUNGS] = NO_LUNGS
    elif LESIONS in masks and not masks[LESIONS].any() and not shows_lungs(volume):
        found[LESIONS] = NO_LUNGS
    return found
