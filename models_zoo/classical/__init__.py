"""Proposals and refinements that need no training, and no torch."""

from collections.abc import Sequence

from imaging.errors import InputError
from imaging.layers import Layer
from imaging.masks import Mask
from imaging.volume import Volume
from models_zoo.classical.methods import DEFAULT_METHOD, METHODS, NO_LUNGS

__all__ = ["NO_LUNGS", "propose", "shows_lungs"]


def propose(volume: Volume, layers: Sequence[Layer], method: str = DEFAULT_METHOD) -> dict[str, Mask]:
    """A mask for each layer of a scan in the standard layout. Layers other than lungs and lesions come out empty."""
    if method not in METHODS:
        raise InputError(f"There is no classical method {method!r}; choose one of {', '.join(METHODS)}.")
    # Pages import this package for the methods' names, and must not wait for SciPy.
    from models_zoo.classical.proposal import draw_layers

    return draw_layers(volume, layers, method)


def shows_lungs(volume: Volume) -> bool:
    """Whether a scan in the standard layout holds lungs. It tells a healthy chest from a scan that is no chest CT."""
    from models_zoo.classical.proposal import chest_of

    return bool(chest_of(volume).air.any())
