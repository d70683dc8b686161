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
from active_learning.selection.error_map import ErrorMap
from active_learning.selection.error_model import ErrorDataset, ErrorModel, fusion_inputs, posteriors
from benchmarks.datasets import WITHOUT_LESIONS
from benchmarks.selection.trials import FoldTrial, HeldOut, with_riesz
from imaging.metrics.overlap import dice
from imaging.recipes import LUNG_LESION_RECIPE

Ranker = Callable[[Tiles], Planes]

WRONG_SHARE = 0.1


def _ranker(dataset: ErrorDataset, *, context: bool, svms: bool, network: bool) -> Ranker:
    """The engine's own fusion, given only some of its inputs. It always has the tile's entropy."""

    def inputs(signs: Features, margins: Margins) -> Features:
        probabilities = posteriors(dataset.observer, margins) if network else {}
        return fusion_inputs(signs if context else signs[:, [ENTROPY]], margins if svms else {}, probabilities)

    fusion = dataset.fuse(inputs(dataset.tiles.context, dataset.margins))

    def rank(tiles: Tiles) -> Planes:
        return tiles.spread(1 + fusion(inputs(tiles.context, _margins(dataset, tiles))))

    return rank


def _network_alone(dataset: ErrorDataset) -> Ranker:
    return lambda tiles: tiles.spread(posteriors(dataset.observer, _margins(dataset, tiles))[NEEDS_CORRECTION])


@lru_cache(maxsize=1)
def _margins(dataset: ErrorDataset, tiles: Tiles) -> Margins:
    """Most of the rankers share them."""
    return dataset.observer.margins(np.hstack([tiles.image, tiles.context]))


def _image_only(trial: FoldTrial, part: str) -> ErrorDataset:
    """SVMs as the paper has them, which see texture, density and position but nothing of the segmenter."""
    concepts = [replace(concept, image_only=True) for concept in lexicon(LUNG_LESION_RECIPE).tile]
    dataset = ErrorDataset.of(concepts, [(sample.patient, getattr(sample, part)) for sample in trial.samples])
    assert dataset
    return dataset


def score_fold(trial: FoldTrial) -> list[dict[str, Any]]:
    dataset = ErrorDataset.of(
        lexicon(LUNG_LESION_RECIPE).tile, [(sample.patient, sample.tiles) for sample in trial.samples]
    )
    assert dataset
    error_model = ErrorModel.learn(dataset)
    by_riesz = _ranker(_image_only(trial, "riesz_tiles"), context=False, svms=True, network=False)
    rankers: dict[str, Ranker] = {
        "entropy_riesz_svms": lambda tiles: by_riesz(with_riesz(tiles)),
        "entropy_texture_svms": _ranker(_image_only(trial, "tiles"), context=False, svms=True, network=False),
        "network_alone": _network_alone(dataset),
        "entropy_svms": _ranker(dataset, context=False, svms=True, network=False),
        "entropy_svms_network": _ranker(dataset, context=False, svms=True, network=True),
        "entropy_context": _ranker(dataset, context=True, svms=False, network=False),
        "entropy_context_svms_network": _ranker(dataset, context=True, svms=True, network=True),
    }
    return [_score_scan(held_out, error_model, rankers) for held_out in trial.held_out]


def _score_scan(held_out: HeldOut, error_model: ErrorModel, rankers: dict[str, Ranker]) -> dict[str, Any]:
    scan, tiles = held_out.scan, held_out.tiles
    frame, error_map = tiles.prediction.canvas.frame, ErrorMap(tiles, error_model)
    proposed, lungs = held_out.probability > 0.5, scan.true_lungs > 0
    errors = proposed != (scan.truth > 0)
    in_lungs = np.array([frame.lattice.means(plane) for plane in lungs]) > 0
    wrong = np.array([frame.lattice.means(plane) for plane in errors])[in_lungs] > WRONG_SHARE
    scores = {
        "entropy": np.array([frame.lattice.means(entropy_bits(plane[None])) for plane in held_out.probability]),
        **{name: _unframed(rank(tiles), frame, in_lungs.shape) for name, rank in rankers.items()},
        "default": _unframed(error_map.wrong, frame, in_lungs.shape),
    }
    candidates = proposed.copy()
    candidates[frame.indices] |= np.array([frame.restore(kinds) for kinds in error_map.kinds]) > 0
    return {
        "scan": scan.name,
        "dice": dice(proposed.astype(np.uint8), scan.truth),
        "wrong_tiles": int(wrong.sum()),
        "expected_wrong_tiles": float(scores["default"][in_lungs].sum()),
        "brier": float(brier_score_loss(wrong, scores["default"][in_lungs])),
        "engine_used": error_model.trial.won,
        "network_used": error_model.with_network,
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
