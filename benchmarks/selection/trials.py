"""For each fold: a segmenter that has not seen it, and lessons that owe nothing to it.

The lessons are the errors that a segmenter trained on one of the other two folds makes on the second, and the other
way round. In a project, too, they come from an earlier and weaker model than the one that is judged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from active_learning.regions.canvas import Canvas, Planes
from active_learning.regions.prediction import Prediction
from active_learning.regions.segmenter import label_chances, predict
from active_learning.regions.tiles import Tiles, tile_images
from active_learning.selection.error_data import LesionLesson, TileLesson
from active_learning.texture.riesz import riesz_texture
from benchmarks.datasets import FOLDS
from benchmarks.selection.scans import LESION_LAYER, LabelledScan, train_segmenter
from models_zoo.networks.layer_model import LayerModel

JUDGED_STEPS, TEACHING_STEPS = 1200, 500


@dataclass(frozen=True, eq=False)
class Lesson:
    patient: int
    tiles: TileLesson
    riesz_tiles: TileLesson
    lesions: LesionLesson | None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`chance` is the segmenter's probability of a lesion in every voxel."""

    scan: LabelledScan
    chance: Planes
    tiles: Tiles


@dataclass(frozen=True, eq=False)
class FoldTrial:
    lessons: list[Lesson]
    held_out: list[HeldOut]


def with_riesz(tiles: Tiles) -> Tiles:
    return replace(tiles, image=tile_images(tiles.prediction, tiles.kept, riesz_texture))


def train_judged(scans: Sequence[LabelledScan], fold: int) -> LayerModel:
    return train_segmenter([(scan.volume, scan.truth) for scan in scans if scan.fold != fold], JUDGED_STEPS)


def train_teacher(scans: Sequence[LabelledScan], fold: int) -> LayerModel:
    return train_segmenter([(scan.volume, scan.truth) for scan in scans if scan.fold == fold], TEACHING_STEPS)


def fold_trial(
    scans: Sequence[LabelledScan], fold: int, judged: LayerModel, teachers: Sequence[LayerModel]
) -> FoldTrial:
    lessons = [
        _lesson(scan, teachers[taught])
        for taught, shown in permutations(set(FOLDS) - {fold}, 2)
        for scan in scans
        if scan.fold == shown
    ]
    return FoldTrial(lessons, [_held_out(scan, judged) for scan in scans if scan.fold == fold])


def _lesson(scan: LabelledScan, model: LayerModel) -> Lesson:
    prediction = predict(model, LESION_LAYER, scan.volume, Canvas.of(scan.volume, scan.lungs))
    tiles = Tiles.of(prediction)
    return Lesson(
        scan.patient,
        TileLesson.of(tiles, scan.truth),
        TileLesson.of(with_riesz(tiles), scan.truth),
        LesionLesson.of(prediction.canvas, scan.truth, prediction),
    )


def _held_out(scan: LabelledScan, model: LayerModel) -> HeldOut:
    canvas = Canvas.of(scan.volume, scan.lungs)
    chances = np.array(list(label_chances(model, LESION_LAYER, scan.volume, range(len(scan.truth)))))
    return HeldOut(scan, chances[:, 0], Tiles.of(Prediction.of(canvas, chances[canvas.frame.indices], model.values)))
