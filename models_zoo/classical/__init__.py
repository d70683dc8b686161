"""Proposals and refinements that need no training, and no torch."""

from collections.abc import Sequence

from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical.methods import DEFAULT_METHOD, NO_LUNGS

__all__ = ["NO_LUNGS", "propose", "shows_lungs"]


def propose(volume: Volume, layers: Sequence[Layer], method: str = DEFAULT_METHOD) -> dict[str, Mask]:
    """A mask for each layer of a scan in the standard layout. Layers other than lungs and lesions come out empty."""
    from models_zoo.pipeline import Pipeline
    from models_zoo.proposer import Classical

    pipeline = Pipeline(layers, {layer.name: Classical(method) for layer in layers if layer.recipe.first_proposer})
    return {name: prediction.mask for name, prediction in pipeline.run(volume).items()}


def shows_lungs(volume: Volume) -> bool:
    from models_zoo.proposer import AnalysedScan

    return AnalysedScan(volume).chest.shows_lungs
