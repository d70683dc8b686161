import base64
import uuid
import zlib

import numpy as np
import pytest

from annotator.administration.layer_changes import changing_layers
from annotator.annotation.finishing import finish_reading
from annotator.annotation.marks import read_marks, read_truth
from annotator.annotation.merging import MergeConflict, Side, SliceState, merge_slice
from annotator.annotation.models import Proposal
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.jobs.kinds import PROPOSE
from annotator.jobs.models import Job
from annotator.jobs.queueing import enqueue_once
from annotator.projects.models import ProjectLabel
from imaging.masks import CONFIRMED as C
from imaging.masks import IGNORE

BLANK = (0, 0, 0, 0)


def state(*marks, edited=True):
    return SliceState(np.array([marks], np.uint8), edited)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        (0, 1, 0, 1),
        (0, 0, 2, 2),
        (0, 1, 1, 1),
        (1, 0, 1, 0),
        (0, C, 0, C),
        (0, C, 2, 2),  # Nobody has confirmed that label.
        (0, 1, C, 1),
        (0, C, C | 2, C | 2),
        (0, 1, C | 1, C | 1),
        (C, C | 1, C, C | 1),
        (C, C | 1, 0, 1),  # They withdrew their confirmation.
        (C, 0, C, 0),
    ],
)
def test_a_voxel_takes_each_sides_change_and_is_confirmed_only_as_someone_saw_it(base, mine, theirs, merged):
    assert merge_slice(state(base), state(mine), state(theirs)).marks.item() == merged


def test_two_new_labels_conflict_and_a_preference_decides_only_those_voxels():
    sides = state(0, 0, 0), state(1, 1, 0), state(2, 0, 2)

    with pytest.raises(MergeConflict):
        merge_slice(*sides)
    assert [merge_slice(*sides, side).marks[0].tolist() for side in Side] == [[1, 1, 2], [2, 1, 2]]


def test_a_proposal_gives_way_to_a_readers_slice():
    blank, proposed, drawn = state(0, 0, edited=False), state(2, 2, edited=False), state(1, 0)

    assert merge_slice(blank, proposed, drawn) is merge_slice(blank, drawn, proposed) is drawn


def piece(marks, before=BLANK, *, index=0, layer="lesions", edited=True):
    def packed(voxels):
        return base64.b64encode(zlib.compress(bytes(voxels))).decode()

    former = {"marks": packed(before), "edited": before != BLANK}
    return {"layer": layer, "index": index, "marks": packed(marks), "edited": edited, "before": former}


@pytest.fixture
def save(api, reading):
    def post(*slices, **fields):
        body = {"request_id": uuid.uuid4(), "based_on": 0, "seen": [0, 1, 2], "slices": slices, **fields}
        return api.post(f"/api/readings/{reading.pk}/revisions/", body)

    return post


def stored(reading):
    return read_marks(reading, reading.scan.project.layer("lesions"))[0].ravel().tolist()


def test_offline_strokes_and_their_undo_merge_once_however_often_they_are_sent(save, reading):
    save(piece((0, 0, 0, 2)))
    first, second, third = (uuid.uuid4() for _ in range(3))

    for _ in range(2):
        answers = [
            save(piece((1, 0, 0, 0)), request_id=first),
            save(piece((1, 1, 0, 0), (1, 0, 0, 0)), request_id=second, follows=first),
            save(piece((1, 0, 0, 0), (1, 1, 0, 0)), request_id=third, follows=second),
        ]
        assert [(each.json()["number"], each.json()["merged"]) for each in answers] == [(2, True), (3, True), (4, True)]

    reading.refresh_from_db()
    assert (stored(reading), reading.to_revisit) == ([1, 0, 0, 2], [0])


@pytest.mark.parametrize(
    ("theirs", "first", "then", "answer", "left"),
    [
        ((1, 1, 0, 0), (0, 1, 1, 0), BLANK, 201, [1, 1, 0, 0]),
        ((C, C, 0, 0), (C, C, C, C), BLANK, 201, [C, C, 0, 0]),
        ((1, 1, 0, 0), (0, 1, 1, 0), (0, 2, 2, 0), 409, [1, 1, 1, 0]),
    ],
)
def test_taking_back_an_offline_edit_spares_the_same_edit_made_elsewhere(
    save, reading, theirs, first, then, answer, left
):
    save(piece(theirs))
    save(piece(first), request_id=(earlier := uuid.uuid4()))

    assert save(piece(then, first), follows=earlier).status_code == answer
    assert stored(reading) == left


def test_a_conflict_sets_aside_the_saves_that_follow_it_until_a_side_is_preferred(save, reading):
    save(piece((2, 0, 0, 2)))
    first = uuid.uuid4()

    assert save(piece((1, 1, 0, 0)), request_id=first).status_code == 409
    assert save(piece((1, 0, 0, 0), index=1), follows=first).status_code == 409
    assert stored(reading) == [2, 0, 0, 2]
    assert save(piece((1, 1, 0, 0)), prefer="theirs").status_code == 201
    assert stored(reading) == [2, 1, 0, 2]


def test_nothing_is_merged_into_a_layer_that_was_finished_meanwhile(save, reading, project):
    save(*(piece([C] * 4, index=index, layer="lungs") for index in range(3)))
    finish_reading(reading, layers=[project.layer("lungs")])

    assert save(piece((1, 0, 0, 0), layer="lungs"), based_on=1).status_code == 409
    assert save(piece((1, 0, 0, 0)), based_on=1).status_code == 201


def test_a_merge_goes_by_todays_labels_and_says_nothing_of_one_added_meanwhile(save, reading, project):
    layer = project.layer("lesions")
    with changing_layers(project):
        ProjectLabel.objects.filter(layer=layer.id, value=2).update(retired=True, merged_into=1)
        ProjectLabel.objects.create(layer_id=layer.id, value=9, name="new", color="#123456", position=9)
    save(piece((1, 0, 0, 9)))

    answer = save(piece((C | 2, C, C, C)), labels={"lesions": list(layer.values)})

    assert answer.json()["merged"]
    assert read_truth(reading, project.layer("lesions"))[0].ravel().tolist() == [1, IGNORE, IGNORE, IGNORE]


def test_a_layer_that_was_hidden_on_a_slice_cannot_be_confirmed_there(save):
    hidden = {"lungs": [0]}

    assert "with the layer lungs" in save(piece([C] * 4, layer="lungs"), hidden=hidden).content.decode()
    assert save(piece([C] * 4), hidden=hidden).status_code == 201


@pytest.mark.parametrize("arrived", [False, True])
def test_an_empty_slice_is_not_confirmed_until_its_proposal_is_taken_or_turned_down(api, scan, lead, project, arrived):
    enqueue_once(PROPOSE, project)
    reading = open_reading(scan, lead)
    if arrived:
        lungs = np.ones(scan.grid.shape, np.uint8)
        store_proposal(scan, project.layer("lungs"), lungs, source=Proposal.Source.CLASSICAL)
        Job.objects.all().delete()

    def confirm(**fields):
        body = {"based_on": 0, "seen": [0], "slices": [piece([C] * 4, layer="lungs", edited=False)], **fields}
        return api.post(f"/api/readings/{reading.pk}/revisions/", {"request_id": uuid.uuid4(), **body})

    assert "its proposal is awaited" in confirm().content.decode()
    assert confirm(not_awaited=["lungs"]).status_code == 201
    assert "lungs" not in api.post(f"/api/scans/{scan.pk}/readings/").json()["awaited_layers"]
