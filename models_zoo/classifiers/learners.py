"""The one interface of all classifiers, and the six that learn from features."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from imblearn.over_sampling import SMOTE
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

Labels = NDArray[np.int64]

# SMOTE evens the classes out once the largest is this many times the smallest.
IMBALANCE = 1.5
NEIGHBOURS = 5
LEAST_PROBABILITY = 1e-4
# All that a stored learner may hold besides what skops itself trusts.
TRUSTED = [
    "sklearn.metrics.pairwise.rbf_kernel",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
]

ESTIMATORS: dict[str, Callable[[], BaseEstimator]] = {
    # Given as a function, the kernel is one matrix product, which is many times faster than libsvm's own.
    "svm": lambda: SVC(C=10, kernel=rbf_kernel),
    "knn": lambda: KNeighborsClassifier(NEIGHBOURS, weights="distance", algorithm="brute"),
    "forest": lambda: RandomForestClassifier(100, random_state=0),
    "bayes": GaussianNB,
    "perceptron": lambda: MLPClassifier((32,), learning_rate_init=0.01, max_iter=60, random_state=0),
    "deep_perceptron": lambda: MLPClassifier((128, 64, 32), learning_rate_init=0.003, max_iter=40, random_state=0),
}


class Learner(Protocol):
    def fit(self, rows: NDArray, labels: Labels) -> None: ...

    def scores(self, rows: NDArray) -> NDArray:
        """Uncalibrated evidence, by (row, class)."""

    def dumps(self) -> bytes: ...

    def loads(self, stored: bytes) -> None: ...


def balanced(rows: NDArray, labels: Labels) -> tuple[NDArray, Labels]:
    counts = np.unique(labels, return_counts=True)[1]
    if counts.max() < IMBALANCE * counts.min() or counts.min() < 2:
        return rows, labels
    return SMOTE(k_neighbors=int(min(NEIGHBOURS, counts.min() - 1)), random_state=0).fit_resample(rows, labels)


class FeatureLearner:
    """Selection of the best `keep` features, scaling and SMOTE all happen in `fit`, so they see only its rows."""

    def __init__(self, name: str, classes: int, keep: int | None = None) -> None:
        selection = [MinMaxScaler(clip=True), SelectKBest(chi2, k=keep)] if keep else []
        self.pipeline = make_pipeline(*selection, StandardScaler(), ESTIMATORS[name]())
        self.classes = classes

    def fit(self, rows: NDArray, labels: Labels) -> None:
        prepared, labels = balanced(self.pipeline[:-1].fit_transform(rows, labels), labels)
        if isinstance(estimator := self.pipeline[-1], KNeighborsClassifier):
            estimator.set_params(n_neighbors=min(NEIGHBOURS, len(labels)))
        estimator.fit(prepared, labels)

    def scores(self, rows: NDArray) -> NDArray:
        if isinstance(self.pipeline[-1], SVC):
            known = self.pipeline.decision_function(rows)
            known = np.column_stack([-known, known]) if known.ndim == 1 else known
        else:
            known = np.log(self.pipeline.predict_proba(rows).clip(LEAST_PROBABILITY))
        scores = np.full((len(rows), self.classes), np.log(LEAST_PROBABILITY))
        scores[:, self.pipeline.classes_] = known
        return scores

    def dumps(self) -> bytes:
        import skops.io

        return skops.io.dumps(self.pipeline)

    def loads(self, stored: bytes) -> None:
        import skops.io

        self.pipeline = skops.io.loads(stored, trusted=TRUSTED)
