"""One concept's multi-class RBF-SVM. Once trained it is plain arrays, and applying it takes only NumPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]

MOST_ROWS = 2000
ROWS_AT_ONCE = 2048
PENALTY = 1.0
# The kernel falls to exp(-WIDTH) between two typical rows.
WIDTH = 0.15


@dataclass(frozen=True, eq=False)
class Svm:
    """Each of `classes` against the rest. `support` holds rows less `centre`, times `scale`."""

    classes: NDArray[np.int64]
    centre: Features
    scale: Features
    support: Features
    weights: Features
    offsets: Features

    @classmethod
    def train(cls, features: Features, states: NDArray[np.integer]) -> Self:
        """Learn from an even sample of the rows, which must hold at least two states."""
        from sklearn.svm import SVC

        classes, first = np.unique(states, return_index=True)
        centre, scale = features.mean(axis=0), _relevant_scale(features, states)
        kept = np.union1d(first, np.linspace(0, len(states) - 1, MOST_ROWS).astype(int))
        rows, states = (features[kept] - centre) * scale, states[kept]
        similarity = _kernel(rows, rows).astype(np.float64)
        weights, offsets = np.zeros((len(rows), len(classes)), np.float32), np.zeros(len(classes), np.float32)
        for column in range(len(classes) == 2, len(classes)):
            machine = SVC(C=PENALTY, kernel="precomputed").fit(similarity, states == classes[column])
            weights[machine.support_, column], offsets[column] = machine.dual_coef_[0], machine.intercept_[0]
        if len(classes) == 2:
            weights[:, 0], offsets[0] = -weights[:, 1], -offsets[1]
        used = weights.any(axis=1)
        return cls(classes.astype(np.int64), centre, scale, rows[used], weights[used], offsets)

    def margins(self, features: Features, states: int) -> Features:
        """A (row, state) score that is positive inside a state's class. States never seen score -2."""
        margins = np.full((len(features), states), -2, dtype=np.float32)
        for start in range(0, len(features), ROWS_AT_ONCE):
            rows = (features[start : start + ROWS_AT_ONCE] - self.centre) * self.scale
            margins[start : start + len(rows), self.classes] = _kernel(rows, self.support) @ self.weights + self.offsets
        return margins


def _relevant_scale(features: Features, states: NDArray[np.integer]) -> Features:
    """Weigh each feature by the share of its variance that lies between the classes.

    All concepts see the same features, and dozens of texture bins would otherwise drown the one that tells the side.
    """
    variance = features.var(axis=0) + 1e-6
    between = sum(
        np.mean(states == state) * (features[states == state].mean(axis=0) - features.mean(axis=0)) ** 2
        for state in np.unique(states)
    )
    relevance = (between / variance) ** 2 + 1e-9
    return np.sqrt(WIDTH / 2 * relevance / relevance.sum() / variance, dtype=np.float32)


def _kernel(rows: Features, others: Features) -> Features:
    exponent = 2 * rows @ others.T
    exponent -= (rows**2).sum(axis=1)[:, None]
    exponent -= (others**2).sum(axis=1)
    return np.exp(exponent, out=exponent)
