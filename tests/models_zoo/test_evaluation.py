import numpy as np
import pytest

from imaging.grid import Grid
from imaging.layers import Label, Layer
from imaging.masks import IGNORE
from imaging.metrics.overlap import Overlap
from imaging.volume import Volume
from models_zoo.evaluation import Score, evaluate
from models_zoo.example import Example
from models_zoo.pipeline import Pipeline
from models_zoo.proposer import Empty, GivenMask

LAYER = Layer("heart", tuple(Label(value, "", "") for value in (1, 2, 3)))


def row(*voxels):
    return np.array([[voxels]], np.uint8)


def example(truth, unreviewed=None):
    volume = Volume(np.zeros((1, 1, 4), np.int16), Grid.axial((1, 1, 4), (1, 1, 1)))
    return Example("scan", lambda: volume, {"heart": truth}.get, lambda layer: unreviewed or {})


def test_swapping_two_labels_costs_the_mean_dice_but_not_that_of_all_labels_together():
    score = Score.of(row(2, 1, 3, 0), row(1, 2, 3, 0), LAYER)

    assert (score.dice, score.label_dice, score.mean_dice) == (1, {1: 0, 2: 0, 3: 1}, pytest.approx(1 / 3))


def test_labels_absent_from_both_masks_and_unknown_voxels_do_not_count():
    score = Score.of(row(1, 1, 0, 2), row(1, 0, 0, IGNORE), LAYER)

    assert score.together == score.labels[1] == Overlap(true_positive=1, false_positive=1, true_negative=1)
    assert score.mean_dice == score.dice == pytest.approx(2 / 3)
    assert Score.of(row(0), row(0), LAYER).mean_dice == 1


def test_a_label_has_no_dice_where_nobody_looked_for_it_but_costs_the_label_that_it_covers():
    assert Score.of(row(1, 3, 3, 0), row(1, 1, 0, 0), LAYER, {0: [3]}).label_dice == {1: pytest.approx(2 / 3)}


def test_a_patients_scans_are_pooled_and_a_label_that_nobody_looked_for_is_not_wrong():
    examples = [
        ("twice", example(row(1, 1, 3, 0))),
        ("twice", example(row(0, 0, 3, 0))),
        ("early", example(row(1, 1, 0, 0), {0: [3]})),
        ("unread", example(None)),
    ]

    given, empty = evaluate(Pipeline([LAYER]), "heart", examples, [GivenMask(row(1, 1, 3, 0)), Empty()])

    assert {patient: score.label_dice for patient, score in given.items()} == {
        "twice": {1: pytest.approx(2 / 3), 3: 1},
        "early": {1: 1},
    }
    assert empty["early"].mean_dice == 0
