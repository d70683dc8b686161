"""SAM's real weights, on balls in a small noisy volume."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from imaging.errors import InputError
from imaging.grid import Grid
from imaging.metrics.overlap import dice
from imaging.volume import Volume
from models_zoo.prompts import sam as sam_module
from models_zoo.prompts.gestures import DrawnSlice, Gesture, Prompt
from models_zoo.prompts.outline import Outline
from models_zoo.prompts.regions import between
from models_zoo.prompts.sam import NAME, NoWeights, load_sam
from models_zoo.prompts.tracker import Tracker
from tests.balls import SHAPE, SPACING_MM, ball, scan_of

BALL = ball((8, 32, 30), 10)
BOX = Prompt(Gesture.BOX, 8, ((22, 20), (42, 40)))


@pytest.fixture(scope="module")
def tracker(sam):
    return Tracker(sam, scan_of(BALL))


def masks(tracker, gesture, current=None, earlier=()):
    start = None if current is None else Outline.of(current)
    return [outline.whole(SHAPE) for outline in tracker.answer(gesture, start, earlier)]


def overlap(one, other):
    return dice(one.astype(np.uint8), other.astype(np.uint8), 1)


def click(index, row, column, add=True):
    return Prompt(Gesture.CLICK, index, ((row, column),), add)


@pytest.mark.parametrize(
    "gesture",
    [
        BOX,
        Prompt(Gesture.SCRIBBLE, 8, ((28, 26), (35, 33))),
        Prompt(Gesture.LASSO, 8, ((21, 24), (21, 36), (32, 42), (43, 36), (43, 24), (32, 18))),
        Prompt(Gesture.BOX, 30, ((5, 22), (11, 42)), axis=2),
    ],
    ids=lambda gesture: f"{gesture.gesture} along {gesture.axis}",
)
def test_one_gesture_gives_its_slice_and_then_the_whole_ball(tracker, gesture):
    first, *_, last = masks(tracker, gesture)

    assert np.unique(first.nonzero()[gesture.axis]).tolist() == [gesture.slice_index]
    assert overlap(last, BALL) > 0.85


def test_a_slice_drawn_near_an_end_is_kept_and_carried_through(tracker):
    last = masks(tracker, DrawnSlice(5, BALL[5]))[-1]

    assert (last[5] == BALL[5]).all()
    assert overlap(last, BALL) > 0.85


@pytest.mark.parametrize("gesture", [click(8, 2, 2), Prompt(Gesture.BOX, 8, ((0, 0), (3, 3))), click(8, 32, 30, False)])
def test_a_gesture_on_air_or_a_removal_from_nothing_ends_at_once(tracker, gesture):
    (only,) = masks(tracker, gesture)

    assert not only.any()


def test_a_removing_click_beyond_the_end_stops_the_object_there_for_good(tracker):
    too_long, stop = BALL.copy(), click(12, 32, 30, add=False)
    too_long[12:] = BALL[11]

    assert (masks(tracker, stop, too_long, [BOX])[-1] == BALL).all()
    stop, short = click(10, 32, 30, add=False), BALL & (np.arange(SHAPE[0]) < 10)[:, None, None]
    assert not masks(tracker, BOX, short, [BOX, stop])[-1][10:].any()


def test_an_adding_click_beyond_the_end_lengthens_the_object(tracker):
    short = BALL & (np.arange(SHAPE[0]) < 9)[:, None, None]

    last = masks(tracker, click(10, 32, 30), short, [BOX])[-1]

    assert last[short].all()
    assert overlap(last[9:], BALL[9:]) > 0.8


def test_a_click_in_a_missed_part_adds_it_on_the_neighbouring_slices_too(tracker):
    cut = BALL & (np.arange(SHAPE[2]) < 33)

    last = masks(tracker, click(8, 32, 36), cut, [BOX])[-1]

    assert last[cut].all()
    assert overlap(last, BALL) > 0.95


def test_a_removing_click_takes_a_whole_leak_and_spares_the_object(tracker):
    leak = ball((8, 32, 46), 7) & ~BALL

    last = masks(tracker, click(8, 32, 46, add=False), BALL | leak, [BOX])[-1]

    assert last[leak].mean() < 0.1
    assert last[BALL].mean() > 0.98


def test_a_removal_on_one_slice_spares_a_slice_that_was_drawn(tracker):
    gesture, drawn = click(8, 32, 36, add=False), DrawnSlice(7, BALL[7])

    assert (masks(tracker, gesture, BALL, [BOX])[-1][7] != BALL[7]).any()
    assert (masks(tracker, gesture, BALL, [BOX, drawn])[-1][7] == BALL[7]).all()


def test_a_long_object_on_thin_slices_takes_few_steps_and_has_no_gaps(sam):
    tube = np.repeat(ball((8, 32, 32), 20)[8:9], 200, axis=0)
    volume = Volume(scan_of(tube).voxels, Grid.axial(tube.shape, (0.25, 1, 1)))

    steps = list(Tracker(sam, volume).answer(Prompt(Gesture.BOX, 100, ((12, 12), (52, 52)))))

    assert len(steps) < 20
    assert steps[-1].whole(tube.shape)[:, 32, 32].all()


def test_a_gesture_is_checked_against_the_slices_of_its_own_plane(tracker):
    with pytest.raises(InputError, match="outside the scan"):
        masks(tracker, Prompt(Gesture.CLICK, 32, ((SHAPE[0], 30),), axis=1))


def test_skipped_slices_take_the_shapes_in_between():
    small, large = ball((8, 32, 32), 4)[8], ball((8, 32, 32), 12)[8]

    (middle,) = between(small, large, 1, SPACING_MM[1:])

    assert overlap(middle, ball((8, 32, 32), 8)[8]) > 0.92


def test_missing_or_wrong_weights_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(sam_module, "from_hub", lambda repository: None)
    with pytest.raises(NoWeights, match="hub could not be reached"):
        load_sam(None)
    with pytest.raises(NoWeights, match=f"Put it in .*{NAME}"):
        load_sam(tmp_path)
    (tmp_path / NAME).mkdir()
    save_file({"other": np.zeros(1)}, tmp_path / NAME / "model.safetensors")
    with pytest.raises(NoWeights, match="does not hold the weights"):
        load_sam(tmp_path)
