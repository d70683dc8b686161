"""Which of a project's layers the burden is measured from."""

from collections.abc import Sequence

from imaging.burden.severity import LOBE_ROLES
from imaging.layers import Layer, layer_with
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE


def lobes_layer(layers: Sequence[Layer]) -> Layer | None:
    return next((layer for layer in layers if set(LOBE_ROLES) <= {label.role for label in layer.labels}), None)


def has_lung_lesions(layers: Sequence[Layer]) -> bool:
    """Whether the measures of the chest apply, beside the volumes of all labels."""
    return layer_with(layers, LUNG_LESION_RECIPE) is not None


def chest_layers(layers: Sequence[Layer]) -> list[Layer]:
    return [each for each in layers if each.recipe in (LUNG_RECIPE, LUNG_LESION_RECIPE) or each == lobes_layer(layers)]
