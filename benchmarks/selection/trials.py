"""For each fold: a segmenter that has not seen it, and error data that owe nothing to it.

The error data are the errors that a segmenter trained on one of the other two folds makes on the second, and the other
way round. In a project, too, they come from an earlier and weaker model than the one that is assessed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from active_learning.regions.canvas import Planes
from active_learning.regions.prediction import CanvasPrediction
from active_learning.regions.tiles import Tiles, tile_images
from active_learning.selection.error_data import LesionData, TileData
from active_learning.texture.riesz import riesz_texture
from benchmarks.datasets import FOLDS
from benchmarks.selection.scans import LabelledScan, train_segmenter
from models_zoo.networks.layer_model import LayerModel

ASSESSED_STEPS, EARLIER_STEPS = 1200, 500


@dataclass(frozen=True, eq=False)
class Sample:
    patient: int
    tiles: TileData
    riesz_tiles: TileData
    lesions: LesionData | None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`probability` is the segmenter's probability of a lesion in every voxel."""

    scan: LabelledScan
    probability: Planes
    tiles: Tiles


@dataclass(frozen=True, eq=False)
class FoldTrial:
    samples: list[Sample]
    held_out: list[HeldOut]


def with_riesz(tiles: Tiles) -> Tiles:
    return replace(tiles, image=tile_images(tiles.prediction, tiles.kept, riesz_texture))


def train_assessed(scans: Sequence[LabelledScan], fold: int) -> LayerModel:
    return train_segmenter([(scan.volume, scan.truth) for scan in scans if scan.fold != fold], ASSESSED_STEPS)


def train_earlier(scans: Sequence[LabelledScan], fold: int) -> LayerModel:
    return train_segmenter([(scan.volume, scan.truth) for scan in scans if scan.fold == fold], EARLIER_STEPS)


def fold_trial(
    scans: Sequence[LabelledScan], fold: int, assessed: LayerModel, earlier: Sequence[LayerModel]
) -> FoldTrial:
    samples = [
        _sample(scan, earlier[training])
        for training, shown in permutations(set(FOLDS) - {fold}, 2)
        for scan in scans
        if scan.fold == shown
    ]
    return FoldTrial(samples, [_held_out(scan, assessed) for scan in scans if scan.fold == fold])


def _sample(scan: LabelledScan, model: LayerModel) -> Sample:
    prediction = scan.predict(model)
    tiles = Tiles.of(prediction)
    return Sample(
        scan.patient,
        TileData.of(tiles, scan.truth),
        TileData.of(with_riesz(tiles), scan.truth),
        LesionData.of(prediction.canvas, scan.truth, prediction),
    )


def _held_out(scan: LabelledScan, model: LayerModel) -> HeldOut:
    canvas, (mask, by_slice) = scan.canvas(), scan.probabilities(model, range(len(scan.truth)))
    probabilities = np.array(list(by_slice))
    prediction = CanvasPrediction.of(canvas, mask, probabilities[canvas.frame.indices])
    return HeldOut(scan, probabilities[:, 0], Tiles.of(prediction))
