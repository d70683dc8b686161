"""Simulated answers about the lesions proposed for held-out patients.

The answers are measured on the reference masks. The SVMs see only the scan and the proposal.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.lexicon import LESION_MEASURES, lexicon
from active_learning.network.questions import information_gains, next_questions
from active_learning.network.tree import UNKNOWN, Beliefs, Evidence, Table
from active_learning.selection.engine import learn_findings
from active_learning.selection.error_data import LesionData
from benchmarks.selection.trials import FoldTrial
from imaging.recipes import LUNG_LESION_RECIPE

WANTED_ACCURACY = 0.95
RANDOM_ORDERS = 20


class Interviews:
    """All the lesions of one fold, asked about together."""

    def __init__(self, trial: FoldTrial) -> None:
        concepts = [concept for concept in lexicon(LUNG_LESION_RECIPE).lesion if concept.measure]
        observer = learn_findings(concepts, [(each.patient, each.lesions) for each in trial.samples if each.lesions])
        assert observer
        self.observer, self.names = observer, [concept.name for concept in concepts]
        found = [
            sample
            for held_out in trial.held_out
            for prediction in [held_out.tiles.prediction]
            if (sample := LesionData.of(prediction.canvas, held_out.scan.truth, prediction))
        ]
        self.margins = observer.margins(np.vstack([sample.features for sample in found]))
        measures = np.vstack([sample.measures for sample in found])
        self.truth = np.column_stack([concept.measured(measures, LESION_MEASURES) for concept in concepts])

    def evidence(self, answered: NDArray[np.bool_]) -> Evidence:
        return self.observer.evidence(self.margins, np.where(answered, self.truth, UNKNOWN))

    def right(self, answered: NDArray[np.bool_]) -> NDArray[np.bool_]:
        beliefs = Beliefs(self.observer.tree, self.evidence(answered))
        return np.column_stack([beliefs.posterior(name).argmax(axis=0) for name in self.names]) == self.truth

    def curve(self, preference: Callable[[Evidence], Table]) -> list[float]:
        """The share of findings that are right after 0, 1, 2... answers about every lesion."""
        answered = np.zeros(self.truth.shape, dtype=bool)
        shares = [float(self.right(answered).mean())]
        for _ in self.names:
            asked = np.where(answered, -np.inf, preference(self.evidence(answered)).T).argmax(axis=1)
            answered[np.arange(len(asked)), asked] = True
            shares.append(float(self.right(answered).mean()))
        return shares

    def until_confident(self) -> tuple[float, float]:
        """The mean number of answers and the share right, when each lesion stops as it does in the panel."""
        answered = np.zeros(self.truth.shape, dtype=bool)
        for _ in self.names:
            asked = next_questions(self.observer.tree, self.evidence(answered), self.names)
            answered |= np.array([[name == question for name in self.names] for question in asked])
        return float(answered.sum(axis=1).mean()), float(self.right(answered).mean())


def score_fold(trial: FoldTrial) -> dict[str, Any]:
    fold, rng = Interviews(trial), np.random.default_rng(0)
    shuffled = [fold.curve(lambda _: rng.random(fold.truth.T.shape)) for _ in range(RANDOM_ORDERS)]
    return {
        "lesions": len(fold.truth),
        "ours": fold.curve(lambda evidence: information_gains(fold.observer.tree, evidence, fold.names)),
        "random": np.mean(shuffled, axis=0),
        "stopped": fold.until_confident(),
    }


def summarise(by_fold: Sequence[dict[str, Any]]) -> dict[str, Any]:
    lesions = [fold["lesions"] for fold in by_fold]
    ours, random, stopped = (
        np.average([fold[key] for fold in by_fold], axis=0, weights=lesions) for key in ("ours", "random", "stopped")
    )
    needed = [float(np.interp(WANTED_ACCURACY, curve, np.arange(len(curve)))) for curve in (ours, random)]
    return {
        "questions_vs_random": needed[1] / needed[0],
        "questions": {
            "lesions": sum(lesions),
            "answers_needed": dict(zip(("ours", "random"), needed, strict=True)),
            "right_after_answers": {"ours": ours.tolist(), "random": random.tolist()},
            "when_confident": dict(zip(("answers", "right"), stopped.tolist(), strict=True)),
        },
    }
