import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy import ndimage

from active_learning.in_scan.adaptation import Adaptation
from active_learning.in_scan.belief import Belief
from active_learning.in_scan.open_scan import OpenScan
from active_learning.in_scan.prior import Start
from active_learning.simulation.ways import start_from
from imaging.errors import InputError
from imaging.layers import Label, Layer
from imaging.masks import IGNORE, UNSURE, confirm, labels_of
from imaging.metrics.overlap import dice
from models_zoo.networks.scan_view import ScanView
from models_zoo.networks.settings import REACH_MM
from models_zoo.pipeline import Pipeline
from models_zoo.prompts.gestures import Gesture, Prompt
from models_zoo.prompts.simulated_gestures import click_on_largest_error
from models_zoo.proposer import Classical, GivenMask
from tests.trained import LESIONS, LUNGS, UNSEEN, masks_of, models, phantom

VOLUME, TRUTH = phantom(UNSEEN).volume(), phantom(UNSEEN).truth("lesions")
FULLEST = int((TRUTH != 0).sum(axis=(1, 2)).argmax())
EMPTY = np.zeros_like(TRUTH[0])
CLICK = click_on_largest_error(EMPTY, TRUTH[FULLEST], FULLEST)


def opened(layer=LESIONS):
    model = models()["lesions"]
    return OpenScan(VOLUME, layer, lambda: Start(masks_of(VOLUME, [layer], models())["lesions"], model), model)


def from_mask(mask, layer=LESIONS, model=None):
    return OpenScan(VOLUME, layer, lambda: Start(mask), model)


def confirmed(start, truth, *indices):
    marks = start.copy()
    marks[list(indices)] = confirm(truth[list(indices)])
    return marks


@cache
def proposal():
    return masks_of(VOLUME, [LESIONS], models())["lesions"]


@pytest.mark.parametrize("trained", [True, False])
def test_a_click_adds_a_lesion_with_the_active_label_and_nothing_far_away(trained):
    refined = (opened() if trained else from_mask(0 * TRUTH)).refine(EMPTY, CLICK)

    distance_mm = ndimage.distance_transform_edt(~CLICK.footprint(EMPTY.shape), VOLUME.grid.spacing_mm[1:])
    assert refined[CLICK.points[0]] == CLICK.label
    assert set(np.unique(refined)) == {0, CLICK.label}
    assert np.count_nonzero(refined) > 10
    assert (TRUTH[FULLEST][refined != 0] != 0).mean() > 0.7
    assert not refined[distance_mm > REACH_MM].any()


def test_removing_takes_only_the_active_label_and_adding_spares_unsure_voxels():
    labels = np.ones_like(EMPTY)
    labels[::2], labels[:, ::3] = 2, UNSURE

    removed = opened().refine(labels, Prompt(Gesture.SCRIBBLE, FULLEST, ((60, 60), (70, 70)), add=False, label=1))
    added = opened().refine(labels, CLICK)

    assert set(labels[removed != labels]) == {1}
    assert set(removed[removed != labels]) == {0}
    assert (added[labels == UNSURE] == UNSURE).all()


def test_a_box_changes_nothing_outside_itself():
    row, column = CLICK.points[0]
    box = Prompt(Gesture.BOX, FULLEST, ((row - 6, column - 6), (row + 6, column + 6)), label=CLICK.label)

    refined = opened().refine(EMPTY, box)

    assert refined.any()
    assert not refined[~box.footprint(EMPTY.shape)].any()


def test_a_click_does_not_undo_an_earlier_one():
    row, column = np.argwhere(opened().refine(EMPTY, CLICK))[0].tolist()
    earlier = Prompt(Gesture.CLICK, FULLEST, ((row, column),), add=False, label=CLICK.label)

    assert not opened().refine(EMPTY, CLICK, [earlier])[row, column]


@pytest.mark.parametrize(("point", "label"), [((500, 5), 1), ((5, 5), 9)])
def test_a_click_outside_the_scan_or_the_labels_is_refused(point, label):
    with pytest.raises(InputError):
        opened().refine(EMPTY, Prompt(Gesture.CLICK, 0, (point,), label=label))


def test_a_click_is_answered_while_the_scan_is_learning(monkeypatch):
    scan, marks, answers, learn = opened(), proposal().copy(), [], Adaptation.learn
    marks[FULLEST] = confirm(TRUTH[FULLEST])

    def click_then_learn(*arguments):
        clicking = threading.Thread(target=lambda: answers.append(scan.refine(EMPTY, CLICK)), daemon=True)
        clicking.start()
        clicking.join(60)
        assert answers
        return learn(*arguments)

    monkeypatch.setattr(Adaptation, "learn", click_then_learn)
    scan.learn(marks)

    assert answers[0].any()


def test_a_reader_who_marks_differently_teaches_the_untouched_slices_and_nothing_else_changes():
    wider = np.where(ndimage.binary_dilation(TRUTH, np.ones((1, 5, 5))), np.maximum(TRUTH, 1), 0).astype(np.uint8)
    marks, before = proposal().copy(), models()["lesions"].to_bytes()
    marks[FULLEST] = confirm(wider[FULLEST])
    marks[FULLEST + 2, :5, :5] = 3
    marks[FULLEST - 2, 64:] = confirm(wider[FULLEST - 2, 64:])

    better = opened().learn(marks, edited={FULLEST + 2})

    beside, touched = [FULLEST - 1, FULLEST + 1], [FULLEST - 2, FULLEST, FULLEST + 2]
    assert dice(better[beside], wider[beside]) > dice(proposal()[beside], wider[beside]) + 0.05
    assert np.array_equal(better[touched], labels_of(marks[touched]))
    assert models()["lesions"].to_bytes() == before


def test_a_layer_of_the_projects_own_is_learned_on_the_very_first_scan():
    torch.manual_seed(0)
    truth = (phantom(UNSEEN).truth("lungs") != 0) * np.uint8(5)
    marks = np.zeros_like(truth)
    marks[12] = confirm(truth[12])

    better = from_mask(0 * truth, Layer("air", (Label(5, "Air", "#ffffff"),))).learn(marks)

    assert dice(better[[10, 11, 13]], truth[[10, 11, 13]], 5) > 0.8


@pytest.mark.parametrize("trained", [False, True])
def test_learning_keeps_an_imported_proposal_that_is_right_whatever_is_in_use(trained):
    imported = np.zeros_like(TRUTH)
    imported[4:20, 40:60, 30:45], imported[8:10, 90, 60:80] = 2, 1

    better = from_mask(imported, model=models()["lesions"] if trained else None).learn(
        confirmed(imported, imported, 12)
    )

    assert np.array_equal(better, imported)


def test_rejecting_one_slice_of_an_imported_proposal_leaves_its_distant_slices_alone():
    imported = np.zeros_like(TRUTH)
    imported[2:22, 40:60, 30:45] = 1

    better = from_mask(imported).learn(confirmed(imported, 0 * imported, 2))

    assert np.array_equal(better[12:], imported[12:])


def test_a_model_in_use_repairs_a_poor_proposal_from_elsewhere():
    poor = np.where(np.arange(128) < 64, TRUTH, 0)

    better = from_mask(poor, model=models()["lesions"]).learn(confirmed(poor, TRUTH, FULLEST - 2, FULLEST + 2))

    beside = [FULLEST - 1, FULLEST, FULLEST + 1]
    assert dice(better[beside], TRUTH[beside]) > dice(poor[beside], TRUTH[beside]) + 0.1


@pytest.mark.parametrize("proposer", ["model", "fargs"])
def test_the_pipeline_the_simulation_and_in_scan_help_begin_from_one_mask(proposer):
    model, right_lung = models()["lesions"], GivenMask((phantom(UNSEEN).truth("lungs") == 1).astype(np.uint8))
    proposers = {"lungs": right_lung, "lesions": model if proposer == "model" else Classical(proposer)}
    mask = masks_of(VOLUME, [LUNGS, LESIONS], proposers)["lesions"]

    start = start_from(Pipeline([LUNGS, LESIONS], proposers), VOLUME, LESIONS)
    belief = Belief(ScanView.of_body(VOLUME, model.settings), LESIONS, start)

    assert np.array_equal(start.mask, mask)
    assert dice(np.stack([belief.labels(index) for index in range(len(mask))]), mask) > 0.97
    assert dice(np.stack([belief.view.labels(plane[None], [1]) for plane in belief.probability]), mask) > 0.9
    if proposer == "model":
        assert dice(mask, proposal()) < 0.9, "The left lung's lesions were cleaned away."


def test_after_a_merge_the_model_still_answers_clicks_and_learns():
    merged = replace(LESIONS, labels=LESIONS.labels[1:], former_values=((1, 2),))
    truth, start = merged.relabelled(TRUTH), merged.relabelled(proposal())

    clicked = opened(merged).refine(EMPTY, replace(CLICK, label=2))
    better = opened(merged).learn(confirmed(start, truth, FULLEST))

    assert np.count_nonzero(clicked == 2) > 10
    assert dice(better, truth, 2) > dice(start, truth, 2) - 0.02


def test_a_label_that_the_model_lacks_is_clicked_and_learned():
    added = replace(LESIONS, labels=(*LESIONS.labels, Label(4, "Spine", "#ffffff")))
    truth = np.where(ndimage.binary_opening(VOLUME.voxels > 200, np.ones((1, 5, 5))), 4, TRUTH).astype(np.uint8)

    clicked = opened(added).refine(EMPTY, replace(CLICK, label=4))
    better = opened(added).learn(confirmed(proposal(), truth, FULLEST))

    beside = [FULLEST - 1, FULLEST + 1]
    assert np.count_nonzero(clicked == 4) > 10
    assert dice(better[beside], truth[beside], 4) > 0.7
    assert dice(better * (better != 4), TRUTH) > dice(proposal(), TRUTH) - 0.05


def test_nothing_is_learned_from_unsure_voxels():
    marks = proposal().copy()
    marks[FULLEST] = IGNORE

    assert np.array_equal(opened().learn(marks), labels_of(marks))


def test_review_leads_to_a_damaged_place_and_lowers_its_estimate():
    scan, marks = opened(), proposal().copy()
    sound = scan.review(marks)
    marks[3, 40:80, 20:50] = 1

    review = scan.review(marks)

    top, left, bottom, right = review.places[0].box
    assert review.places[0].slice_index == np.argmax(review.doubt_ml) == 3
    assert top < 60 < bottom < 100
    assert left < 35 < right < 70
    assert review.estimated_dice < sound.estimated_dice - 0.05
    assert sound.estimated_dice == pytest.approx(dice(proposal(), TRUTH), abs=0.15)


def test_emphasis_moves_the_ranking_but_not_the_estimate():
    scan = opened()
    plain = scan.review(proposal())
    favoured = plain.places[3].slice_index

    review = scan.review(proposal(), lambda index: np.full((4, 4), 50 if index == favoured else 1, np.float32))

    assert review.places[0].slice_index == favoured
    assert review.estimated_dice == plain.estimated_dice


def test_a_scan_confirmed_throughout_has_nowhere_left_to_go():
    review = opened().review(confirm(TRUTH))

    assert review.places == []
    assert review.estimated_dice == 1
