"""Every way to propose a layer, by name: the networks, and the classical methods."""

from imaging.layers import Layer
from models_zoo.classical.methods import METHODS, methods_for
from models_zoo.networks.architectures import ARCHITECTURES

DESCRIPTIONS = {name: architecture.description for name, architecture in ARCHITECTURES.items()} | METHODS


def offered_for(layer: Layer) -> list[str]:
    return [*ARCHITECTURES, *methods_for(layer)]
