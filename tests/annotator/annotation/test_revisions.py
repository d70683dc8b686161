import base64
import uuid
import zlib

import numpy as np
import pytest

from annotator.annotation.finishing import finish_reading, store_confirmed
from annotator.annotation.history import slices_at
from annotator.annotation.marks import read_marks, read_truth
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import copy_reading, open_reading
from annotator.annotation.revisions import SliceEdit, record_seen, save_revision
from annotator.projects.models import Role
from imaging.errors import InputError
from imaging.masks import CONFIRMED, IGNORE, UNSURE
from tests.factories import client_of, make_user


def edit(index, *marks, layer="lesions"):
    return SliceEdit(layer, index, zlib.compress(bytes(marks)))


def propose(scan, label):
    store_proposal(
        scan, scan.project.layer("lesions"), np.full((3, 2, 2), label, np.uint8), source=Proposal.Source.CLASSICAL
    )


def first_voxels(reading, number):
    return {piece.index: zlib.decompress(piece.marks)[0] for piece in slices_at(reading, number)}


def body(voxels=(1, 0, 0, 0), change=None, **fields):
    piece = {"layer": "lesions", "index": 0, "marks": base64.b64encode(zlib.compress(bytes(voxels))).decode()}
    return {"request_id": str(uuid.uuid4()), "based_on": 0, "slices": [piece | (change or {})], **fields}


def post(api, reading, save):
    return api.post(f"/api/readings/{reading.pk}/revisions/", save)


def test_every_revision_can_be_read_back_as_its_author_saw_it(scan, lead):
    propose(scan, 1)
    reading = open_reading(scan, lead)
    save_revision(reading, [edit(0, 2, 0, 0, 0)], based_on=0)
    save_revision(reading, [edit(1, 3, 0, 0, 0)], based_on=0)
    save_revision(reading, [edit(2, 0, 0, 0, 0)], based_on=2)
    save_revision(reading, [edit(0, 3, 0, 0, 0)], based_on=1)

    assert [list(first_voxels(reading, number).values()) for number in range(5)] == [
        [1, 1, 1],
        [2, 1, 1],
        [1, 3, 1],
        [1, 3, 0],
        [3, 1, 1],
    ]
    assert read_marks(reading, reading.scan.project.layer("lesions"))[:, 0, 0].tolist() == [3, 1, 1]
    assert reading.slices.count() == 4


def test_only_confirmed_and_sure_voxels_are_truth(reading):
    save_revision(reading, [edit(1, CONFIRMED | 2, CONFIRMED, 2, CONFIRMED | UNSURE)], based_on=0, seen=[1])

    assert (
        read_truth(reading, reading.scan.project.layer("lesions")).ravel().tolist()
        == [IGNORE] * 4 + [2, 0, IGNORE, IGNORE] + [IGNORE] * 4
    )
    assert read_truth(reading, reading.scan.project.layer("lungs")) is None


def test_a_retry_applies_once_and_a_follower_builds_on_it(api, reading):
    first = body()
    follower = body((2, 0, 0, 0), follows=first["request_id"])

    answers = [post(api, reading, save) for save in (first, follower, first, follower)]

    assert [(answer.status_code, answer.json()["number"]) for answer in answers] == [(201, 1), (201, 2)] * 2
    assert read_marks(reading, reading.scan.project.layer("lesions"))[0, 0, 0] == 2


def test_a_stale_save_and_its_followers_are_kept_but_set_aside(api, reading):
    stale = body((2, 0, 0, 0))

    saves = (body(), stale, body((3, 0, 0, 0), follows=stale["request_id"]))

    assert [post(api, reading, save).status_code for save in saves] == [201, 409, 409]
    assert read_marks(reading, reading.scan.project.layer("lesions"))[0, 0, 0] == 1
    listed = api.get(f"/api/readings/{reading.pk}/revisions/").json()["results"]
    assert [(entry["number"], entry["applied"]) for entry in listed] == [(3, False), (2, False), (1, True)]


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (body((9, 0, 0, 0)), "no label 9"),
        (body((1, 0, 0)), "exactly 2 x 2"),
        (body(bytes(10**7)), "exactly 2 x 2"),
        (body((CONFIRMED | 1, 0, 0, 0)), "has not been on screen"),
        (body(change={"index": 3}), "no slice 3"),
        (body(change={"layer": "heart"}), "no layer"),
        (body(change={"marks": "é"}), "base64"),
        (body(change={"marks": "AAAA"}), "not a zlib stream"),
    ],
)
def test_a_bad_save_is_refused_with_its_cause_and_stores_nothing(api, reading, save, cause):
    answer = post(api, reading, save)

    assert (answer.status_code, reading.revisions.count()) == (400, 0)
    assert cause in answer.content.decode()


def test_a_reading_follows_new_proposals_only_until_work_begins(scan, reading, lead):
    record_seen(reading, [0, 1], [], based_on=0)
    propose(scan, 1)
    reading = open_reading(scan, lead)
    assert reading.to_revisit == [0, 1]
    assert not save_revision(reading, [edit(0, 3, 0, 0, 0)], based_on=0, seen=[0]).applied
    assert reading.to_revisit == [0, 1]

    save_revision(reading, [edit(0, 3, 0, 0, 0)], based_on=reading.head)
    propose(scan, 2)

    assert read_marks(open_reading(scan, lead), scan.project.layer("lesions"))[:, 0, 0].tolist() == [3, 1, 1]


def test_finishing_needs_every_layer_confirmed_and_the_latest_revision(reading):
    def confirm(layer):
        edits = [edit(index, *[CONFIRMED] * 4, layer=layer) for index in range(3)]
        return save_revision(reading, edits, based_on=reading.head, seen=range(3))

    confirm("lesions")
    with pytest.raises(InputError, match="3 slices are not confirmed"):
        finish_reading(reading)
    confirm("lungs")
    with pytest.raises(InputError, match="another tab"):
        finish_reading(reading, based_on=1)
    finish_reading(reading, based_on=2)

    assert not confirm("lungs").applied


def test_a_copy_keeps_confirmations_but_none_of_the_looking(scan, lead):
    mask = np.array([1, IGNORE, 0], np.uint8).repeat(4).reshape(3, 2, 2)
    imported = store_confirmed(scan, {"lesions": mask}, source=Reading.Source.IMPORTED)

    copy = copy_reading(imported, lead)

    assert read_marks(copy, scan.project.layer("lesions"))[:, 0, 0].tolist() == [CONFIRMED | 1, 0, CONFIRMED]
    assert copy.seen == []
    with pytest.raises(InputError, match="begun your own"):
        copy_reading(imported, lead)


def test_nobody_saves_to_anothers_reading(project, reading):
    colleague = client_of(make_user("colleague", project, Role.LEAD))

    assert post(colleague, reading, body()).status_code == 403


@pytest.mark.parametrize(("readers_per_scan", "shown"), [(1, True), (2, False)])
def test_anothers_reading_is_shown_unasked_unless_the_scan_is_being_read_blind(
    project, reading, readers_per_scan, shown
):
    project.readers_per_scan = readers_per_scan
    project.save()
    save_revision(reading, [edit(0, 1, 0, 0, 0)], based_on=0)
    reviewer = client_of(make_user("reviewer", project, Role.REVIEWER))

    start = reviewer.get(f"/scans/{reading.scan_id}/?slice=99").context["start"]

    assert (start["other_reading"], start["slice"]) == (reading.pk if shown else None, 2)


def test_voxels_come_as_little_endian_slices(api, scan):
    url = f"/api/scans/{scan.pk}/voxels/"

    assert np.frombuffer(api.get(url, {"start": 1, "count": 8}).content, "<i2").tolist() == [-800, 40] * 4
    assert [api.get(url, query).status_code for query in ({"start": 3}, {"start": 0, "count": 17})] == [400, 400]
