import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imaging.metrics.overlap import dice
from models_zoo.classical.graph_cut import REACH_MM, refine
from models_zoo.prompts.gestures import Gesture, Prompt

ROWS, COLUMNS = np.ogrid[:160, :160]
NEAR, FAR = (np.hypot(ROWS - centre, COLUMNS - centre) < 15 for centre in (40, 120))
HU = (np.random.default_rng(0).normal(-850, 30, NEAR.shape) + 300 * (NEAR | FAR)).astype(np.int16)
EMPTY = np.zeros(HU.shape, dtype=np.uint8)


@pytest.mark.parametrize(
    ("gesture", "points"),
    [(Gesture.CLICK, ((42, 37),)), (Gesture.SCRIBBLE, ((35, 32), (44, 47))), (Gesture.BOX, ((20, 22), (60, 58)))],
)
def test_a_gesture_fills_the_lesion_under_it_with_the_active_label_and_no_other(gesture, points):
    refined = refine(HU, (1, 1), EMPTY, Prompt(gesture, 0, points, label=2))

    assert dice(refined, NEAR * np.uint8(2), 2) > 0.9


def test_a_removing_click_takes_away_a_leak_and_leaves_the_lesion():
    leaking = NEAR.astype(np.uint8)
    leaking[30:50, 50:75] = 1

    refined = refine(HU, (1, 1), leaking, Prompt(Gesture.CLICK, 0, ((40, 65),), add=False))

    assert dice(refined, NEAR.astype(np.uint8)) > 0.9


def test_texture_tells_a_lesion_from_lung_of_the_same_mean_density():
    rough = np.random.default_rng(1).normal(-700, np.where(NEAR, 220, 15)).astype(np.int16)

    assert dice(refine(rough, (1, 1), EMPTY, Prompt(Gesture.CLICK, 0, ((40, 40),))), NEAR.astype(np.uint8)) > 0.8


def test_adding_leaves_a_neighbouring_label_alone():
    half = (NEAR & (COLUMNS > 45)).astype(np.uint8)

    refined = refine(HU, (1, 1), half, Prompt(Gesture.CLICK, 0, ((40, 34),), label=2))

    assert np.array_equal(refined == 1, half == 1)
    assert refined[40, 34] == 2


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 159), st.integers(0, 159), st.booleans(), st.sampled_from([0.5, 1.0, 4.0]))
def test_a_click_is_obeyed_where_it_lands_and_changes_nothing_far_away(row, column, add, pixel_mm):
    mask = FAR.astype(np.uint8)

    refined = refine(HU, (pixel_mm, pixel_mm), mask, Prompt(Gesture.CLICK, 0, ((row, column),), add))

    assert refined[row, column] == add
    assert not (refined != mask)[np.hypot(ROWS - row, COLUMNS - column) * pixel_mm > REACH_MM[Gesture.CLICK]].any()
