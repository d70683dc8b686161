"""Finding the wrong tiles of patients that neither the segmenter nor the engine has seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, brier_score_loss

from active_learning.concepts.lexicon import NEEDS_CORRECTION, lexicon
from active_learning.concepts.observer import Margins
from active_learning.concepts.svm import Features
from active_learning.regions.canvas import Frame, Planes
from active_learning.regions.context import ENTROPY
from active_learning.regions.prediction import entropy_bits
from active_learning.regions.tiles import Tiles
from active_learning.selection.error_model import Judge, Schooling, chances_of, fusion_inputs
from active_learning.selection.survey import Survey
from benchmarks.datasets import WITHOUT_LESIONS
from benchmarks.selection.trials import FoldTrial, HeldOut, with_riesz
from imaging.metrics.overlap import dice

Ranker = Callable[[Tiles], Planes]

WRONG_SHARE = 0.1


def _ranker(schooling: Schooling, *, context: bool, svms: bool, network: bool) -> Ranker:
    """The engine's own fusion, given only some of its inputs. It always has the tile's entropy."""

    def inputs(signs: Features, margins: Margins) -> Features:
        chances = chances_of(schooling.observer, margins) if network else {}
        return fusion_inputs(signs if context else signs[:, [ENTROPY]], margins if svms else {}, chances)

    fusion = schooling.fuse(inputs(schooling.tiles.context, schooling.margins))

    def rank(tiles: Tiles) -> Planes:
        return tiles.spread(1 + fusion(inputs(tiles.context, _margins(schooling, tiles))))

    return rank


def _network_alone(schooling: Schooling) -> Ranker:
    return lambda tiles: tiles.spread(chances_of(schooling.observer, _margins(schooling, tiles))[NEEDS_CORRECTION])


@lru_cache(maxsize=1)
def _margins(schooling: Schooling, tiles: Tiles) -> Margins:
    """Most of the rankers share them."""
    return schooling.observer.margins(np.hstack([tiles.image, tiles.context]))


def _image_only(trial: FoldTrial, part: str) -> Schooling:
    """SVMs as the paper has them, which see texture, density and position but nothing of the segmenter."""
    concepts = [replace(concept, image_only=True) for concept in lexicon().tile]
    schooling = Schooling.of(concepts, [(lesson.patient, getattr(lesson, part)) for lesson in trial.lessons])
    assert schooling
    return schooling


def score_fold(trial: FoldTrial) -> list[dict[str, Any]]:
    schooling = Schooling.of(lexicon().tile, [(lesson.patient, lesson.tiles) for lesson in trial.lessons])
    assert schooling
    judge = Judge.learn(schooling)
    by_riesz = _ranker(_image_only(trial, "riesz_tiles"), context=False, svms=True, network=False)
    rankers: dict[str, Ranker] = {
        "entropy_riesz_svms": lambda tiles: by_riesz(with_riesz(tiles)),
        "entropy_texture_svms": _ranker(_image_only(trial, "tiles"), context=False, svms=True, network=False),
        "network_alone": _network_alone(schooling),
        "entropy_svms": _ranker(schooling, context=False, svms=True, network=False),
        "entropy_svms_network": _ranker(schooling, context=False, svms=True, network=True),
        "entropy_context": _ranker(schooling, context=True, svms=False, network=False),
        "entropy_context_svms_network": _ranker(schooling, context=True, svms=True, network=True),
    }
    return [_score_scan(held_out, judge, rankers) for held_out in trial.held_out]


def _score_scan(held_out: HeldOut, judge: Judge, rankers: dict[str, Ranker]) -> dict[str, Any]:
    scan, tiles = held_out.scan, held_out.tiles
    frame, survey = tiles.prediction.canvas.frame, Survey(tiles, judge)
    proposed, lungs = held_out.chance > 0.5, scan.true_lungs > 0
    errors = proposed != (scan.truth > 0)
    in_lungs = np.array([frame.lattice.means(plane) for plane in lungs]) > 0
    wrong = np.array([frame.lattice.means(plane) for plane in errors])[in_lungs] > WRONG_SHARE
    scores = {
        "entropy": np.array([frame.lattice.means(entropy_bits(plane[None])) for plane in held_out.chance]),
        **{name: _unframed(rank(tiles), frame, in_lungs.shape) for name, rank in rankers.items()},
        "default": _unframed(survey.wrong, frame, in_lungs.shape),
    }
    candidates = proposed.copy()
    candidates[frame.indices] |= np.array([frame.restore(kinds) for kinds in survey.kinds]) > 0
    return {
        "scan": scan.name,
        "dice": dice(proposed.astype(np.uint8), scan.truth),
        "wrong_tiles": int(wrong.sum()),
        "expected_wrong_tiles": float(scores["default"][in_lungs].sum()),
        "brier": float(brier_score_loss(wrong, scores["default"][in_lungs])),
        "engine_used": judge.trial.won,
        "network_used": judge.with_network,
        "ap": {name: float(average_precision_score(wrong, each[in_lungs])) for name, each in scores.items()},
        "wrong_ml": float(errors.sum(axis=(1, 2)) @ scan.volume.grid.voxel_ml),
        "coverage": float(candidates[errors].mean()),
        "share_of_clear_lung": float(candidates[lungs & ~proposed].mean()),
    }


def _unframed(framed: Planes, frame: Frame, shape: tuple[int, ...]) -> Planes:
    """Lung that the engine's own lung mask lacks gets the lowest score."""
    whole = np.zeros(shape, dtype=np.float32)
    whole[np.ix_(frame.indices, np.array(frame.rows), np.array(frame.columns))] = framed
    return whole


def summarise(by_scan: Sequence[dict[str, Any]]) -> dict[str, Any]:
    counted = [scan for scan in by_scan if scan["scan"] != WITHOUT_LESIONS]
    ap = {name: fmean(scan["ap"][name] for scan in counted) for name in counted[0]["ap"]}
    coverage = [scan["coverage"] for scan in counted]
    return {
        "error_ap_vs_entropy": ap["default"] / ap["entropy"],
        "error_coverage": fmean(coverage),
        "error_coverage_pooled": fmean(coverage, [scan["wrong_ml"] for scan in counted]),
        "largest_share_of_clear_lung": max(scan["share_of_clear_lung"] for scan in by_scan),
        "scans_ranked_better_than_entropy": sum(scan["ap"]["default"] > scan["ap"]["entropy"] for scan in counted),
        "error_ap": ap,
        "segmenter_dice": fmean(scan["dice"] for scan in counted),
        "errors_by_scan": list(by_scan),
    }
