"""Where in a picture a classifier found its evidence, and which cases look alike."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skimage.transform import resize

from active_learning.diagnosis.choices import NETWORKS, Recipe
from active_learning.diagnosis.recipes import extract
from active_learning.texture.neighbourhood import Grey
from models_zoo.classifiers.backbones import frozen_network
from models_zoo.classifiers.calibrated import Calibrated
from models_zoo.classifiers.learners import FeatureLearner
from models_zoo.classifiers.small_cnn import SmallCnn

HEAT_PIXELS = 28
COVERS = 7
ROWS_AT_ONCE = 512


def heat_map(
    recipe: Recipe, classifier: Calibrated, picture: Grey, label: int, weights: Path | None = None
) -> tuple[str, NDArray[np.uint8]]:
    """The method's name, and the evidence for a class over the whole picture, the strongest being 255."""
    if isinstance(classifier.learner, SmallCnn):
        method, parts = "Grad-CAM", [classifier.learner.grad_cam(extract(recipe.features, picture[None])[0], label)]
    elif recipe.features in NETWORKS:
        maps = [stage[0].numpy() for stage in frozen_network(recipe.features, weights).maps(picture[None])]
        method, parts = "Grad-CAM", grad_cam(classifier, maps, label)
    else:
        method, parts = "Occlusion", [occlusion(recipe, classifier, picture, label)]
    heat = np.sum([resize(part, (HEAT_PIXELS,) * 2, order=1, mode="edge") for part in parts], axis=0).clip(0)
    return method, np.rint(255 * heat / (heat.max() or 1)).astype(np.uint8)


def _lead(classifier: Calibrated, rows: NDArray, label: int) -> NDArray:
    logits = classifier.logits(rows)
    return logits[:, label] - logits.mean(axis=1)


def grad_cam(classifier: Calibrated, maps: list[NDArray], label: int) -> list[NDArray]:
    """Each stage's channels, less their training mean, weighed by the gradient of the class's lead.

    The gradient is a difference over one standard deviation each way, which a forest and k-NN have too.
    """
    assert isinstance(classifier.learner, FeatureLearner)
    scaler, row = classifier.learner.pipeline[-2], np.hstack([stage.mean(axis=(1, 2)) for stage in maps])
    nudges = np.array_split(np.diag(scaler.scale_).astype(np.float32), 1 + len(row) // ROWS_AT_ONCE)
    rises = np.hstack([_lead(classifier, row + x, label) - _lead(classifier, row - x, label) for x in nudges])
    ends = np.cumsum([len(stage) for stage in maps])[:-1]
    gradients, means = np.split(rises / (2 * scaler.scale_), ends), np.split(scaler.mean_, ends)
    return [
        np.tensordot(gradient, stage, 1) - gradient @ mean
        for stage, gradient, mean in zip(maps, gradients, means, strict=True)
    ]


def occlusion(recipe: Recipe, classifier: Calibrated, picture: Grey, label: int) -> NDArray:
    """How much of its lead the class loses when each square is painted over with its own mean."""
    side, covered = len(picture) // COVERS, np.repeat(picture[None], COVERS**2 + 1, axis=0)
    for copy, (row, column) in zip(covered[1:], np.ndindex(COVERS, COVERS), strict=True):
        square = copy[row * side :, column * side :][:side, :side]
        square[:] = square.mean()
    leads = _lead(classifier, extract(recipe.features, covered), label)
    return (leads[0] - leads[1:]).reshape(COVERS, COVERS)


def likeness(row: NDArray, others: NDArray) -> NDArray:
    """The cosine between a row and each of the others, with every feature standardised."""
    standard = (np.vstack([row, others]) - others.mean(axis=0)) / (others.std(axis=0) + 1e-6)
    standard /= np.linalg.norm(standard, axis=1, keepdims=True).clip(1e-9)
    return standard[1:] @ standard[0]
