"""Each tile's probability of being wrong: from the segmenter's uncertainty, the SVMs and their network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from active_learning.concepts.lexicon import NEEDS_CORRECTION, TILE_MEASURES, Concept
from active_learning.concepts.observer import Integers, Margins, Observer, Rows
from active_learning.concepts.svm import Features
from active_learning.network.tree import UNKNOWN, Beliefs
from active_learning.regions.context import ENTROPY
from active_learning.selection.error_data import TileData
from active_learning.selection.fusion import Fusion

Probabilities = dict[str, NDArray[np.float64]]

FEWEST_PATIENTS, FEWEST_OF_EACH = 3, 40
MOST_TILES = 12_000
# Out of fold, a ranking must beat a simpler one by this factor on average, and for most patients.
LEAST_GAIN = 1.02


@dataclass(frozen=True)
class Trial:
    """Average precision at finding wrong tiles, as a mean over patients held out in turn."""

    patients: int
    engine_ap: float
    entropy_ap: float
    patients_better: int

    @property
    def won(self) -> bool:
        return _wins(self.engine_ap / self.entropy_ap, self.patients_better / self.patients)


@dataclass(frozen=True, eq=False)
class ErrorDataset:
    """Many patients' tiles, with the observer learned from them and its out-of-fold margins."""

    tiles: TileData
    rows: Rows
    observer: Observer
    margins: Margins

    @classmethod
    def of(cls, concepts: Sequence[Concept], samples: Sequence[tuple[int, TileData]]) -> Self | None:
        """From (patient, sample) pairs; None if they are too few to learn from and to check."""
        if not samples:
            return None
        patients = np.concatenate([np.full(len(sample.weights), patient) for patient, sample in samples])
        kept = np.random.default_rng(0).permutation(len(patients))[:MOST_TILES]
        parts = zip(*(vars(sample).values() for _, sample in samples), strict=True)
        tiles = TileData(*(np.concatenate(part)[kept] for part in parts))
        states = np.column_stack([concept.measured(tiles.measures, TILE_MEASURES) for concept in concepts])
        rows = Rows(np.hstack([tiles.image, tiles.context]), states, patients[kept], tiles.image.shape[1])
        wrong = _needs_correction(concepts, states)
        if len(np.unique(rows.patients[wrong])) < FEWEST_PATIENTS or min(wrong.sum(), (~wrong).sum()) < FEWEST_OF_EACH:
            return None
        observer, margins = Observer.learn(concepts, rows)
        return cls(tiles, rows, observer, margins) if NEEDS_CORRECTION in margins else None

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return _needs_correction(self.observer.concepts, self.rows.states)

    @property
    def targets(self) -> Features:
        """A ramp through the cut, since a tile that is 9% wrong is hardly different from one that is 11%."""
        concept = next(concept for concept in self.observer.concepts if concept.name == NEEDS_CORRECTION)
        share = self.tiles.measures[:, TILE_MEASURES.index(concept.measure)]
        return (0.5 + (share / concept.cuts[0] - 1) / 1.6).clip(0, 1)

    @property
    def balance(self) -> NDArray[np.float64]:
        """Weights by which a patient with few errors counts about as much as one with many."""
        numbers = np.unique(self.rows.patients, return_inverse=True)[1]
        return 1 / (np.bincount(numbers, self.wrong) + 30)[numbers]

    def fuse(self, inputs: Features, training: NDArray[np.bool_] | slice = slice(None)) -> Fusion:
        return Fusion.train(inputs[training], self.targets[training], self.balance[training])

    def out_of_fold(self, inputs: Features) -> NDArray[np.float64]:
        """Each tile's score by a fusion that never saw its patient."""
        scores = np.zeros(len(inputs))
        for held_out in self.rows.folds():
            scores[held_out] = self.fuse(inputs, ~held_out)(inputs[held_out])
        return scores

    def precisions(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """The average precision of `scores` for each patient who has a wrong tile."""
        from sklearn.metrics import average_precision_score

        wrong, patients = self.wrong, self.rows.patients
        return np.array(
            [
                average_precision_score(wrong[own], scores[own], sample_weight=self.tiles.weights[own])
                for own in patients == np.unique(patients[wrong])[:, None]
            ]
        )


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Ranks by the simplest of three scores that no other clearly beat on the project's own patients.

    They are the tile's entropy, the fusion of its context, and, if `with_network`, the fusion of its context with the
    SVMs and the network. `calibration` is the slope and offset that turn the score into log odds.
    """

    observer: Observer
    fusion: Fusion
    with_network: bool
    trial: Trial
    calibration: Sequence[float]

    @classmethod
    def learn(cls, dataset: ErrorDataset) -> Self:
        from sklearn.linear_model import LogisticRegression

        context, margins = dataset.tiles.context, dataset.margins
        everything = fusion_inputs(context, margins, posteriors(dataset.observer, margins))
        by_entropy = context[:, ENTROPY]
        by_context, by_everything = dataset.out_of_fold(context), dataset.out_of_fold(everything)
        entropy_ap, context_ap = dataset.precisions(by_entropy), dataset.precisions(by_context)
        everything_ap = dataset.precisions(by_everything)
        with_network = _wins(everything_ap.mean() / context_ap.mean(), (everything_ap > context_ap).mean())
        inputs, scores, ap = (
            (everything, by_everything, everything_ap) if with_network else (context, by_context, context_ap)
        )
        trial = Trial(len(ap), float(ap.mean()), float(entropy_ap.mean()), int((ap > entropy_ap).sum()))
        used = _stretched(scores) if trial.won else by_entropy
        line = LogisticRegression(C=100).fit(used[:, None], dataset.wrong)
        # A falling line would turn the order upside down.
        calibration = [max(float(line.coef_[0, 0]), 0.1), float(line.intercept_[0])]
        return cls(dataset.observer, dataset.fuse(inputs), with_network, trial, calibration)

    def __call__(self, image: Features, context: Features) -> Probabilities:
        """For each concept, each tile's probability of its last state, which is "yes"."""
        margins = self.observer.margins(np.hstack([image, context]))
        probabilities = posteriors(self.observer, margins)
        inputs = fusion_inputs(context, margins, probabilities) if self.with_network else context
        scores = _stretched(self.fusion(inputs)) if self.trial.won else context[:, ENTROPY]
        slope, offset = self.calibration
        return probabilities | {NEEDS_CORRECTION: expit(slope * scores + offset)}


def posteriors(observer: Observer, margins: Margins) -> Probabilities:
    """The network's posteriors, given the SVMs' observations alone."""
    rows = len(next(iter(margins.values())))
    beliefs = Beliefs(observer.tree, observer.evidence(margins, np.full((rows, len(observer.concepts)), UNKNOWN)))
    return {concept.name: beliefs.posterior(concept.name)[-1] for concept in observer.concepts}


def fusion_inputs(context: Features, margins: Margins, probabilities: Probabilities) -> Features:
    return np.column_stack([context, *(each[:, -1] for each in margins.values()), *probabilities.values()]).astype(
        np.float32
    )


def _stretched(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Roughly the log odds, but finite at 0 and 1."""
    return np.arcsinh(scores / 0.02) - np.arcsinh((1 - scores) / 0.02)


def _needs_correction(concepts: Sequence[Concept], states: Integers) -> NDArray[np.bool_]:
    return states[:, [concept.name for concept in concepts].index(NEEDS_CORRECTION)] == 1


def _wins(gain: float, share_of_patients_better: float) -> bool:
    return bool(gain >= LEAST_GAIN and share_of_patients_better > 0.5)
