"""Extremely randomised trees that turn what is known of a tile into its probability of being wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.svm import Features

TREES, DEPTH = 50, 14


@dataclass(frozen=True, eq=False)
class Fusion:
    """(tree, node) arrays, so that applying them takes only NumPy. A leaf leads to itself."""

    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    value: NDArray[np.float64]

    @classmethod
    def train(cls, features: Features, targets: NDArray[np.floating], weights: NDArray[np.floating]) -> Self:
        """Regress `targets`, which lie between 0 and 1."""
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(TREES, max_depth=DEPTH, min_samples_leaf=10, max_features=0.25, random_state=0)
        trees = [estimator.tree_ for estimator in forest.fit(features, targets, weights).estimators_]
        shape = (TREES, max(tree.node_count for tree in trees))
        feature, lower, upper = np.zeros((3, *shape), dtype=np.int64)
        threshold, value = np.zeros((2, *shape))
        for number, tree in enumerate(trees):
            at, own, is_leaf = (number, slice(tree.node_count)), np.arange(tree.node_count), tree.children_left < 0
            feature[at], threshold[at], value[at] = tree.feature.clip(0), tree.threshold, tree.value.ravel()
            lower[at], upper[at] = (np.where(is_leaf, own, side) for side in (tree.children_left, tree.children_right))
        return cls(feature, threshold, lower, upper, value)

    def __call__(self, features: Features) -> NDArray[np.float64]:
        rows, total = np.arange(len(features)), np.zeros(len(features))
        for feature, threshold, lower, upper, value in zip(*vars(self).values(), strict=True):
            nodes = np.zeros(len(features), dtype=np.int64)
            for _ in range(DEPTH):
                nodes = np.where(features[rows, feature[nodes]] <= threshold[nodes], lower[nodes], upper[nodes])
            total += value[nodes]
        return total / TREES
