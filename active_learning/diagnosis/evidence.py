"""Where in a picture a classifier found its evidence, and which cases look alike."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skimage.transform import resize
from skimage.util import view_as_blocks

from active_learning.diagnosis.choices import NETWORKS, ClassifierRecipe
from active_learning.diagnosis.recipes import extract
from active_learning.texture.neighbourhood import Grey
from models_zoo.classifiers.backbones import frozen_network
from models_zoo.classifiers.calibrated import Calibrated
from models_zoo.classifiers.small_cnn import SmallCnn

HEAT_PIXELS = 28
TILE_PIXELS = 32
ROWS_AT_ONCE = 512


def heat_map(
    recipe: ClassifierRecipe,
    classifier: Calibrated,
    picture: Grey,
    label: int,
    taught: NDArray,
    weights: Path | None = None,
) -> tuple[str, NDArray[np.uint8]]:
    """The method's name, and the evidence for a class over the picture, at most 255. `taught` are training rows."""
    (row,) = extract(recipe.features, picture[None], weights)
    if isinstance(classifier.learner, SmallCnn):
        method, parts = "Grad-CAM", [classifier.learner.grad_cam(row, label)]
    elif recipe.features in NETWORKS:
        maps = [stage[0].numpy() for stage in frozen_network(recipe.features, weights).maps(picture[None])]
        method, parts = "Grad-CAM", weighed(maps, gradient(classifier, row, label, taught))
    else:
        tiles = view_as_blocks(picture, (TILE_PIXELS, TILE_PIXELS))
        textures = extract(recipe.features, np.concatenate(tiles)).T.reshape(-1, *tiles.shape[:2])
        method, parts = "Texture by tile", weighed([textures], gradient(classifier, row, label, taught))
    heat = np.sum([resize(part, (HEAT_PIXELS,) * 2, order=1, mode="edge") for part in parts], axis=0).clip(0)
    return method, np.rint(255 * heat / (heat.max() or 1)).astype(np.uint8)


def gradient(classifier: Calibrated, row: NDArray, label: int, taught: NDArray) -> NDArray:
    """Of the class's lead over the others, as a difference over one standard deviation each way, so a forest has one.

    It is taken half way from the mean training row, because an RBF-SVM is flat at a typical member of a class.
    """
    middle, spread, rises = (row + taught.mean(axis=0)) / 2, taught.std(axis=0), []
    for start in range(0, len(row), ROWS_AT_ONCE):
        nudges = np.eye(min(ROWS_AT_ONCE, len(row) - start), len(row), start, dtype=row.dtype) * spread
        change = classifier.logits(middle + nudges) - classifier.logits(middle - nudges)
        rises.append(change[:, label] - change.mean(axis=1))
    return np.hstack(rises) / (2 * np.where(spread > 0, spread, np.inf))


def weighed(maps: list[NDArray], by_channel: NDArray) -> list[NDArray]:
    """For each (channel, row, column) map, how much more each place speaks for the class than its average place."""
    parts = np.split(by_channel, np.cumsum([len(stage) for stage in maps])[:-1])
    sums = [np.tensordot(part, stage, 1) for part, stage in zip(parts, maps, strict=True)]
    return [each - each.mean() for each in sums]


def likeness(row: NDArray, others: NDArray) -> NDArray:
    """The cosine between a row and each of the others, with every feature standardised."""
    standard = (np.vstack([row, others]) - others.mean(axis=0)) / (others.std(axis=0) + 1e-6)
    standard /= np.linalg.norm(standard, axis=1, keepdims=True).clip(1e-9)
    return standard[1:] @ standard[0]
