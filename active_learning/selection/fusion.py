"""Boosted trees that turn all that is known of a tile into its probability of being wrong."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.svm import Features

TREES, DEPTH, RATE = 120, 4, 0.06
NODES = 2 ** (DEPTH + 1) - 1


@dataclass(frozen=True, eq=False)
class Fusion:
    """(tree, node) arrays, so that applying them takes only NumPy. A leaf leads to itself."""

    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    lower: NDArray[np.int64]
    upper: NDArray[np.int64]
    value: NDArray[np.float64]

    @classmethod
    def train(cls, features: Features, targets: NDArray[np.floating]) -> Self:
        """Regress `targets`, which lie between 0 and 1."""
        from sklearn.ensemble import GradientBoostingRegressor

        boosted = GradientBoostingRegressor(
            n_estimators=TREES,
            max_depth=DEPTH,
            learning_rate=RATE,
            min_samples_leaf=int(np.clip(len(targets) // 200, 8, 40)),
            max_features=min(features.shape[1], 8),
            subsample=0.5,
            init="zero",
            random_state=0,
        ).fit(features, targets)
        feature, lower, upper = np.zeros((3, TREES, NODES), dtype=np.int64)
        threshold, value = np.zeros((2, TREES, NODES))
        for number, (estimator,) in enumerate(boosted.estimators_):
            tree = estimator.tree_
            at, own, is_leaf = (number, slice(tree.node_count)), np.arange(tree.node_count), tree.children_left < 0
            feature[at], threshold[at], value[at] = tree.feature.clip(0), tree.threshold, RATE * tree.value.ravel()
            lower[at], upper[at] = (np.where(is_leaf, own, side) for side in (tree.children_left, tree.children_right))
        return cls(feature, threshold, lower, upper, value)

    def __call__(self, features: Features) -> NDArray[np.float64]:
        rows, total = np.arange(len(features)), np.zeros(len(features))
        for feature, threshold, lower, upper, value in zip(*vars(self).values(), strict=True):
            nodes = np.zeros(len(features), dtype=np.int64)
            for _ in range(DEPTH):
                nodes = np.where(features[rows, feature[nodes]] <= threshold[nodes], lower[nodes], upper[nodes])
            total += value[nodes]
        return total
