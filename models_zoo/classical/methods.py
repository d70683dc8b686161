"""The methods that need no training, by name. Pages read this, so it loads no SciPy."""

from imaging.layers import Layer
from imaging.recipes import LUNG_LESION_RECIPE, LUNG_RECIPE

CHEST_RECIPES = (LUNG_RECIPE, LUNG_LESION_RECIPE)
METHODS: dict[str, str] = {
    "threshold": "Threshold: the air inside the body, completed out to the ribs",
    "fuzzy-connectedness": "Fuzzy connectedness, from seeds found in each lung",
    "fargs": "FARGS: fuzzy c-means and region growing, for lungs and lesions",
    "rilml": "RILML: a graph cut with a k-NN boundary term and a Poisson shape term",
}

NO_LUNGS = "No lungs were found in this scan, so its proposal is empty. Check that it is a chest CT."


def methods_for(layer: Layer) -> list[str]:
    return list(METHODS) if layer.recipe in CHEST_RECIPES else []
