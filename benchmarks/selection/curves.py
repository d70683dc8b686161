"""Learning curves: a simulated reader corrects the regions that each selector chooses, and the model learns from them.

To keep five seeds of six arms affordable, scans are thinned, pixels are coarse, and each round is a short warm start.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from active_learning.concepts.lexicon import lexicon
from active_learning.regions.lattice import window
from active_learning.regions.tiles import Tiles
from active_learning.selection.engine import Engine
from active_learning.selection.error_data import TileData
from active_learning.selection.error_map import ErrorMap
from active_learning.selection.selectors import SELECTORS
from active_learning.simulation.effort import contour_to_draw_mm
from benchmarks.datasets import WITHOUT_LESIONS
from benchmarks.selection.scans import LESION_LAYER, SETTINGS, LabelledScan, train_segmenter
from imaging.masks import IGNORE, Mask
from imaging.metrics.overlap import dice
from imaging.recipes import LUNG_LESION_RECIPE
from models_zoo.networks.layer_model import LayerModel

# The contour drawn so far and the validation Dice, at the start and after each round.
Curve = list[tuple[float, float]]

SEEDS = range(5)
ROUNDS, REGIONS_A_ROUND = 4, 16
SLICE_GAP_MM = 18
FIRST_SLICES, FIRST_STEPS, STEPS_A_ROUND = 2, 120, 70
COARSE = replace(SETTINGS, pixel_mm=2.5, crop_pixels=48)
WARM = replace(COARSE, learning_rate=COARSE.learning_rate / 2)


@dataclass(frozen=True, eq=False)
class Start:
    """What all the arms of one seed begin from: a model of two whole slices, and its proposals."""

    seed: int
    pool: Sequence[LabelledScan]
    validation: Sequence[LabelledScan]
    truths: Sequence[Mask]
    contour_mm: float
    model: LayerModel
    dice: float
    tiles: Sequence[Tiles]


def start_of(scans: Sequence[LabelledScan], seed: int) -> Start:
    rng = np.random.default_rng(seed)
    pool = [scan for scan in scans if scan.fold != seed % 3]
    validation = [scan for scan in scans if scan.fold == seed % 3 and scan.name != WITHOUT_LESIONS]
    truths, contour_mm = [np.full_like(scan.truth, IGNORE) for scan in pool], 0.0
    for number in rng.choice(
        [n for n, scan in enumerate(pool) if scan.name != WITHOUT_LESIONS], FIRST_SLICES, replace=False
    ):
        scan = pool[number]
        index = rng.choice(np.flatnonzero(scan.truth.any(axis=(1, 2))))
        truths[number][index] = drawn = scan.truth[index]
        contour_mm += contour_to_draw_mm(np.zeros_like(drawn), drawn, scan.volume.grid.spacing_mm[1:])
    confirmed = [(scan.volume, truth) for scan, truth in zip(pool, truths, strict=True)]
    model = train_segmenter(confirmed, FIRST_STEPS, seed=seed, settings=COARSE)
    tiles = [Tiles.of(s.predict(model)) for s in pool]
    return Start(seed, pool, validation, truths, contour_mm, model, _mean_dice(model, validation), tiles)


def _mean_dice(model: LayerModel, scans: Sequence[LabelledScan]) -> float:
    name = LESION_LAYER.name
    return fmean(dice(scan.pipeline(model).run(scan.volume, [name])[name].mask, scan.truth) for scan in scans)


def curve_of(start: Start, arm: str) -> Curve:
    return Arm(start, arm).curve()


class Arm:
    """One selector's rounds."""

    def __init__(self, start: Start, selector: str) -> None:
        self.start, self.selector = start, selector
        self.truths = [truth.copy() for truth in start.truths]
        self.model, self.contour_mm = start.model, start.contour_mm
        self.rng = np.random.default_rng(start.seed)

    def curve(self) -> Curve:
        points = [(self.contour_mm, self.start.dice)]
        for iteration in range(1, ROUNDS + 1):
            self.correct(iteration)
            confirmed = [(scan.volume, truth) for scan, truth in zip(self.start.pool, self.truths, strict=True)]
            seed = 100 * self.start.seed + iteration
            self.model = train_segmenter(confirmed, STEPS_A_ROUND, seed=seed, settings=WARM, start=self.model)
            points.append((self.contour_mm, _mean_dice(self.model, self.start.validation)))
        return points

    def correct(self, iteration: int) -> None:
        pool, tiles = self.start.pool, self.start.tiles
        if iteration > 1:
            canvases = [each.prediction.canvas for each in tiles]
            tiles = [Tiles.of(s.predict(self.model, c)) for s, c in zip(pool, canvases, strict=True)]
        error_model = (
            Engine.learn(lexicon(LUNG_LESION_RECIPE), self.samples(), []).error_model
            if self.selector == "rilml"
            else None
        )
        regions = [
            region
            for number, scan in enumerate(pool)
            for region in ErrorMap(tiles[number], error_model).regions(scan.patient, number, self.truths[number])
        ]
        for region in SELECTORS[self.selector](regions, iteration, self.rng).choose(REGIONS_A_ROUND):
            scan, prediction, box = pool[region.scan], tiles[region.scan].prediction, window(region.box)
            shown = prediction.proposal[prediction.canvas.frame.locate(region.slice_index, region.box)[0]][box]
            self.truths[region.scan][region.slice_index][box] = drawn = scan.truth[region.slice_index][box]
            self.contour_mm += contour_to_draw_mm(shown, drawn, scan.volume.grid.spacing_mm[1:])

    def samples(self) -> list[tuple[int, TileData]]:
        """As in a project, corrections are compared with the last model that had not trained on the patient."""
        start = self.start
        seen = {scan.patient for scan, first in zip(start.pool, start.truths, strict=True) if (first != IGNORE).any()}
        return [
            (scan.patient, TileData.of(tiles, truth))
            for scan, tiles, truth in zip(start.pool, start.tiles, self.truths, strict=True)
            if scan.patient not in seen
        ]


def _spent_to_reach(target: float, spent: NDArray[np.float64], dices: NDArray[np.float64]) -> float:
    """Where a curve first gets to `target`, between its points."""
    first = int(np.argmax(dices >= target))
    pair = slice(max(first - 1, 0), first + 1)
    return float(np.interp(target, dices[pair], spent[pair]))


def summarise(by_seed: Mapping[str, Sequence[Curve]]) -> dict[str, Any]:
    """From each arm's curves."""
    means = {name: np.mean(curves, axis=0).T for name, curves in by_seed.items()}
    compared = [means["lesion_random"], means["rilml"]]
    target = min(dices.max() for _, dices in compared)
    contours = [_spent_to_reach(target, contour_mm, dices) for contour_mm, dices in compared]
    rounds = [_spent_to_reach(target, np.arange(ROUNDS + 1.0), dices) for _, dices in compared]
    return {
        "contour_vs_random": contours[0] / contours[1],
        "learning_curves": {
            "dice_compared_at": float(target),
            "contour_mm_needed": dict(zip(("lesion_random", "rilml"), contours, strict=True)),
            "rounds_needed": dict(zip(("lesion_random", "rilml"), rounds, strict=True)),
            "regions_a_round": REGIONS_A_ROUND,
            "mean": {name: {"contour_mm": c.tolist(), "dice": d.tolist()} for name, (c, d) in means.items()},
            "by_seed": by_seed,
        },
    }
