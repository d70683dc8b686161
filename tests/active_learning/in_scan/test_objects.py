from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from active_learning.in_scan import open_scan
from active_learning.in_scan.objects import Objects, drawn_slice
from imaging.layers import Label, Layer
from imaging.masks import confirm
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.training.deriving import settings_for_scan
from tests.tracking import FIRST, SECOND, SHAPE, BrightnessTracker, two_blocks

LAYER = Layer("blocks", (Label(1, "One", "#ffffff"), Label(2, "Two", "#000000")))
VOLUME = two_blocks()
TRACKER = BrightnessTracker(None, VOLUME)
BLANK = np.zeros(SHAPE, dtype=np.uint8)


def click(index, row, column, add=True):
    return Prompt(Gesture.CLICK, index, ((row, column),), add)


def changed(changes):
    return list(changes)[-1].voxels.whole(SHAPE)


@pytest.fixture
def untrained():
    return Objects(open_scan.OpenScan(VOLUME, LAYER, None))


@pytest.fixture
def trained(monkeypatch):
    """Its click network changes five by five voxels around a click."""

    def refine(volume, layer, model, labels, prompt, earlier):
        refined = labels.copy()
        refined[prompt.window(labels.shape, (2, 2))] = prompt.label * prompt.add
        return refined

    monkeypatch.setattr(open_scan, "refine", refine)
    settings = settings_for_scan(LAYER, VOLUME)
    model = SimpleNamespace(clicker=True, unknown_labels=lambda _: [], refusal=lambda _: "", settings=settings)
    return Objects(open_scan.OpenScan(VOLUME, LAYER, None, model))


@pytest.mark.parametrize(
    ("gesture", "local"),
    [
        (click(5, 10, 16), True),
        (click(5, 10, 14, add=False), True),
        (click(5, 30, 30), False),
        (click(5, 10, 10, add=False), False),
    ],
    ids=["an edge, outwards", "an edge, inwards", "a missed object", "a false object"],
)
def test_the_click_network_corrects_edges_and_leaves_whole_objects_to_3d(trained, gesture, local):
    labels, is_object = trained.on_slice(FIRST[5].astype(np.uint8), gesture, [], tracks=True)

    assert is_object != local
    assert labels[gesture.points[0]] == gesture.add


def test_without_a_tracker_adding_stays_on_the_slice_and_a_false_object_still_goes_whole(untrained):
    marks, removal = (FIRST | SECOND).astype(np.uint8), click(5, 10, 10, add=False)

    added, is_object = untrained.on_slice(BLANK[5], click(5, 10, 10), [], tracks=False)

    assert (added[10, 10], is_object) == (1, False)
    assert untrained.on_slice(marks[5], removal, [], tracks=False)[1]
    assert np.array_equal(changed(untrained.answer(None, marks, removal)), FIRST)


def test_a_click_on_another_label_relabels_on_its_slice_only(untrained):
    labels, is_object = untrained.on_slice(2 * FIRST[5].astype(np.uint8), click(5, 10, 10), [], tracks=True)

    assert (labels[10, 10], is_object) == (1, False)


def test_a_click_on_the_edge_of_an_older_mask_corrects_that_object_and_no_other(untrained):
    marks = (FIRST | SECOND).astype(np.uint8)

    removed = changed(untrained.answer(TRACKER, marks, click(7, 5, 5, add=False)))

    assert np.array_equal(removed, FIRST & (np.arange(12) >= 7)[:, None, None])


def test_a_carried_slice_adds_nothing_to_another_that_the_reader_has_outlined(untrained):
    marks = BLANK.copy()
    marks[4], marks[8, 6:14, 6:14] = FIRST[4], 1

    added = changed(untrained.carry(TRACKER, marks, drawn_slice(marks, 1, 0, 4), 1, edited={4, 8}))

    assert np.flatnonzero(added.any(axis=(1, 2))).tolist() == [2, 3, 5, 6, 7, 9]


@pytest.mark.parametrize(("confirmed", "area"), [(np.s_[5:15, 5:15], 64), (np.s_[7:12, 7:12], 25)])
def test_a_missed_object_is_outlined_by_whichever_did_better_on_the_confirmed_slices(trained, confirmed, area):
    marks = BLANK.copy()
    marks[3][confirmed] = 1
    marks[3:5] = confirm(marks[3])

    trained.compare_on(TRACKER, marks)

    assert changed(trained.answer(TRACKER, marks, click(5, 30, 30)))[5].sum() == area


def test_a_click_for_a_lesion_does_not_take_the_organ_around_it():
    objects = Objects(open_scan.OpenScan(VOLUME, replace(LAYER, within="organ"), None))
    everything = BrightnessTracker(None, VOLUME)
    everything.parts[:] = 1

    first = next(objects.answer(everything, BLANK, click(5, 10, 10))).voxels.whole(SHAPE)

    assert first[5, 10, 10]
    assert not (first & ~FIRST).any()
