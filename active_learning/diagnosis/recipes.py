"""Carrying a recipe out: from pictures to rows, and from rows to a classifier."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from active_learning.descriptors.catalogue import DESCRIPTORS
from active_learning.diagnosis.choices import BORDER, CNNS, NETWORKS, PIXELS, ClassifierRecipe
from active_learning.diagnosis.pictures import resized
from active_learning.texture.neighbourhood import Grey
from models_zoo.classifiers import small_cnn
from models_zoo.classifiers.backbones import frozen_network
from models_zoo.classifiers.calibrated import Calibrated, TrainingSet
from models_zoo.classifiers.learners import FeatureLearner, Learner

FARGS_KEPT = 12
CNN_STEPS = 600


def border(grey: Grey) -> NDArray:
    """The outer sixteenth of a picture. What can be told from it comes from the source, and not from the lungs."""
    inside = np.pad(np.ones((28, 28), dtype=bool), 2)
    return resized(grey, 32)[~inside]


def extract(features: str, pictures: NDArray[np.uint8], weights: Path | None = None) -> NDArray:
    """One row for each picture. Nothing here learns, so rows can be kept and shared among folds."""
    if features in NETWORKS:
        return frozen_network(features, weights).features(pictures)
    if features == PIXELS:
        return np.array([resized(picture, small_cnn.PIXELS) for picture in pictures])
    describe = border if features == BORDER else DESCRIPTORS[features]
    return np.array([describe(np.array(picture)) for picture in pictures], dtype=np.float32)


def new_learner(recipe: ClassifierRecipe, classes: int, steps: int = CNN_STEPS) -> Learner:
    if recipe.learner in CNNS:
        return small_cnn.SmallCnn(recipe.learner, classes, steps)
    return FeatureLearner(recipe.learner, classes, FARGS_KEPT if recipe.features == "fargs" else None)


def trainer(recipe: ClassifierRecipe, classes: int, steps: int = CNN_STEPS) -> Callable[[TrainingSet], Calibrated]:
    return partial(Calibrated.train, partial(new_learner, recipe, classes, steps), refit=recipe.learner not in CNNS)
