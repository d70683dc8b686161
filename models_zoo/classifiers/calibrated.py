"""Training with calibration, and cross-validation. No patient is ever on both sides of a split."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold

from models_zoo.classifiers.learners import Labels, Learner

CALIBRATION_FOLDS = 3
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled rows. `mirrored` holds those of the mirrored pictures, which are trained on and never tested on."""

    rows: NDArray
    labels: Labels
    patients: NDArray
    mirrored: NDArray | None = None

    def part(self, kept: Indices) -> "TrainingSet":
        mirrored = None if self.mirrored is None else self.mirrored[kept]
        return TrainingSet(self.rows[kept], self.labels[kept], self.patients[kept], mirrored)

    def splits(self, folds: int) -> Iterator[tuple[Indices, Indices]]:
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=0)
        return splitter.split(self.labels, self.labels, self.patients)

    def fit(self, learner: Learner) -> Learner:
        views = [self.rows] if self.mirrored is None else [self.rows, self.mirrored]
        with warnings.catch_warnings():
            # The perceptrons are stopped early on purpose.
            warnings.simplefilter("ignore", ConvergenceWarning)
            learner.fit(np.concatenate(views), np.tile(self.labels, len(views)))
        return learner


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A learner, and a logistic regression from its scores to probabilities. The last row of `weights` is the bias."""

    learner: Learner
    weights: NDArray[np.float64]

    @classmethod
    def train(cls, new_learner: Callable[[], Learner], examples: TrainingSet, *, refit: bool = True) -> Self:
        """Calibrate on scores of patients whom the scoring learner has not seen.

        With `refit` every patient is scored once, and a last learner is training them all. A network's scores change
        scale from one training to the next, so without it the one learner that was calibrated is kept.
        """
        scores, labels = [], []
        for training, unseen in list(examples.splits(CALIBRATION_FOLDS))[: None if refit else 1]:
            learner = examples.part(training).fit(new_learner())
            scores.append(learner.scores(examples.rows[unseen]))
            labels.append(examples.labels[unseen])
        weights = _calibration(np.vstack(scores), np.concatenate(labels))
        return cls(examples.fit(new_learner()) if refit else learner, weights)

    def logits(self, rows: NDArray) -> NDArray[np.float64]:
        return self.learner.scores(rows) @ self.weights[:-1] + self.weights[-1]

    def probabilities(self, rows: NDArray) -> NDArray[np.float64]:
        return softmax(self.logits(rows), axis=1)

    def write(self, archive: zipfile.ZipFile) -> None:
        archive.writestr("learner", self.learner.dumps())
        archive.writestr("calibration", self.weights.astype("<f8").tobytes())

    @classmethod
    def read(cls, archive: zipfile.ZipFile, learner: Learner, classes: int) -> Self:
        learner.loads(archive.read("learner"))
        return cls(learner, np.frombuffer(archive.read("calibration"), "<f8").reshape(-1, classes))


def _calibration(scores: NDArray, labels: Labels) -> NDArray[np.float64]:
    classes = scores.shape[1]
    # One neutral row of each class keeps a class that these patients lack from being called impossible.
    scores, labels = np.vstack([scores, np.tile(scores.mean(axis=0), (classes, 1))]), np.r_[labels, range(classes)]
    fitted = LogisticRegression(max_iter=500).fit(scores.astype(np.float64), labels)
    weights = np.vstack([fitted.coef_.T, fitted.intercept_])
    return np.hstack([-weights, weights]) / 2 if classes == 2 else weights


def cross_validate(
    train: Callable[[TrainingSet], Calibrated], examples: TrainingSet, folds: int
) -> NDArray[np.float64]:
    """Each row's probabilities, from the classifier of the fold that left its patient out."""
    probabilities = np.zeros((len(examples.labels), examples.labels.max() + 1))
    for training, unseen in examples.splits(folds):
        if unseen.size:
            probabilities[unseen] = train(examples.part(training)).probabilities(examples.rows[unseen])
    return probabilities
