"""`./run bench selection`: how well the engine finds errors, chooses what to draw, and asks about findings.

Every training is bounded by steps, so only the figures of `speed` depend on the machine's load.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from active_learning.selection.selectors import SELECTORS
from benchmarks.datasets import FOLDS
from benchmarks.selection import curves, errors, questions, speed, trials
from benchmarks.selection.scans import LabelledScan, labelled_scans
from benchmarks.selection.workers import side_by_side
from models_zoo.networks.layer_model import LayerModel


def measure() -> dict[str, Any]:
    scans = labelled_scans()
    thinned = [scan.thinned(curves.SLICE_GAP_MM) for scan in scans]
    assessed, earlier, starts = side_by_side(
        "Training",
        [partial(trials.train_assessed, scans, fold) for fold in FOLDS],
        [partial(trials.train_earlier, scans, fold) for fold in FOLDS],
        [partial(curves.start_of, thinned, seed) for seed in curves.SEEDS],
    )
    by_fold, *by_arm = side_by_side(
        "Folds and learning curves",
        [partial(_score_fold, scans, fold, assessed[fold], earlier) for fold in FOLDS],
        *([partial(curves.curve_of, start, arm) for start in starts] for arm in SELECTORS),
    )
    return {
        **errors.summarise([scan for by_scan, _ in by_fold for scan in by_scan]),
        **questions.summarise([asked for _, asked in by_fold]),
        **curves.summarise(dict(zip(SELECTORS, by_arm, strict=True))),
        **speed.measure(scans),
    }


def _score_fold(
    scans: Sequence[LabelledScan], fold: int, assessed: LayerModel, earlier: Sequence[LayerModel]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    trial = trials.fold_trial(scans, fold, assessed, earlier)
    return errors.score_fold(trial), questions.score_fold(trial)
