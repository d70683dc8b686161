import numpy as np
import pytest
from django.utils import timezone
from scipy import ndimage

from annotator.administration.label_changes import merge_label
from annotator.annotation.models import Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.assist import advising, calls, loaded
from annotator.iterations.choosing import choose
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Worker
from annotator.projects.models import Role
from annotator.projects.services import create_project
from annotator.scans.models import Split
from imaging.layers import Label, Layer
from imaging.masks import UNSURE, confirm
from imaging.metrics.overlap import dice
from tests.factories import client_of, make_user


def click(case, labels=None, **changes):
    """A click deep inside the phantom's largest lesion."""
    depth = np.stack([ndimage.distance_transform_cdt(plane) for plane in case.truth])
    index, row, column = (int(part) for part in np.unravel_index(depth.argmax(), depth.shape))
    labels = case.packed(np.zeros_like(case.truth[0]) if labels is None else labels)
    return {"gesture": "click", "index": index, "points": [[row, column]], "label": 1, "labels": labels} | changes


def test_a_click_is_answered_with_the_active_label_and_saves_nothing(workers, case, api):
    body = click(case, label=2)

    labels = case.unpacked(api.post(f"{case.url}gestures/", body).json()["labels"])

    assert np.unique(labels).tolist() == [0, 2]
    assert labels[tuple(body["points"][0])] == 2
    assert case.truth[body["index"]][labels > 0].astype(bool).mean() > 0.8
    assert not case.reading.revisions.exists()


def test_a_removal_that_misses_the_active_label_takes_the_one_it_hits_and_never_the_unsure(workers, case, api):
    labels = np.zeros_like(case.truth[0])
    labels[10:14, 10:14], labels[14:20, 10:14] = 2, UNSURE
    body = click(case, labels, gesture="box", points=[[5, 5], [25, 25]], add=False, label=1)

    refined = case.unpacked(api.post(f"{case.url}gestures/", body).json()["labels"])

    assert np.array_equal(refined, np.where(labels == UNSURE, UNSURE, 0))


def test_a_bad_gesture_is_refused_with_its_cause(workers, case, api):
    for changes, cause in [
        ({"points": [[5, 500]]}, "outside the scan"),
        ({"index": 999}, "outside the scan"),
        ({"gesture": "box"}, "box has 2 points"),
        ({"label": 9}, "no label 9"),
        ({"labels": "AAAA"}, "not a zlib stream"),
    ]:
        response = api.post(f"{case.url}gestures/", click(case) | changes)
        assert response.status_code == 400
        assert cause in response.json()["detail"]


def test_a_confirmed_slice_brings_better_proposals_for_untouched_slices_only(workers, case, api):
    before, index = case.marks(), case.worst_slice()
    assert case.advice(api).json()["slices"] == []
    case.save(index, confirm(case.truth[index]))
    case.save(index - 1, np.zeros_like(case.truth[0]))

    advice = case.advice(api).json()

    better = {offer["index"]: case.unpacked(offer["labels"]) for offer in advice["slices"]}
    assert not better.keys() & {index, index - 1}
    assert dice(better[index + 1], case.truth[index + 1]) > dice(before[index + 1], case.truth[index + 1]) + 0.05
    assert advice["doubt"][index] == 0
    assert index not in [place["index"] for place in advice["places"]]
    assert np.array_equal(case.marks()[index + 1], before[index + 1])
    assert not case.scan.project.model_versions.exists()


def test_learning_starts_from_an_imported_proposal_and_keeps_it(workers, make_case, api):
    def outside(truth):
        mask = np.zeros_like(truth)
        mask[10:50, 40:60, 20:35] = 2
        return mask

    case = make_case(imported=outside)
    case.save(30, confirm(outside(case.truth)[30]))

    advice = case.advice(api).json()

    assert advice["slices"] == []
    assert advice["dice"] is None


def test_a_reading_keeps_its_own_proposal_as_its_start_when_another_method_is_chosen(case, project):
    own = case.marks()
    case.save(0, own[0])
    choose(project, {"lesions": "fargs"})
    store_proposal(case.scan, project.layer("lesions"), case.truth, source="classical", method="fargs")

    start = loaded.open_layer(Reading.objects.get(pk=case.reading.pk), project.layer("lesions"))._start()

    assert np.array_equal(start.mask, own)
    assert start.container.any()


def test_a_merge_withdraws_the_advice_and_the_next_has_only_todays_labels(workers, case, project, api):
    index = case.worst_slice()
    case.save(index, confirm(case.truth[index]))

    def labels(advice):
        return {int(value) for offer in advice.json()["slices"] for value in np.unique(case.unpacked(offer["labels"]))}

    assert 1 in labels(case.advice(api))
    merge_label(project, project.layer("lesions"), 1, into=2)

    assert api.get(f"{case.url}advice/").status_code == 404
    assert labels(case.advice(api)) == {0, 2}


def test_a_general_layer_gets_clicks_learning_and_review_on_its_first_scan(workers, lead, api, make_case):
    project = create_project("Own", [Layer("lesions", (Label(1, "Patch", "#ffffff"),))], lead=lead)
    case = make_case(project)
    index, truth = case.worst_slice(), np.minimum(case.truth, 1)
    assert not case.marks().any()

    clicked = case.unpacked(api.post(f"{case.url}gestures/", click(case)).json()["labels"])
    case.save(index, confirm(truth[index]))
    advice = case.advice(api).json()

    better = {offer["index"]: case.unpacked(offer["labels"]) for offer in advice["slices"]}
    assert clicked.sum() > 10
    assert dice(better[index + 1], truth[index + 1]) > 0.6
    assert advice["places"]


def test_a_failure_while_learning_is_told_to_the_reader(workers, case, api, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(advising, "work_out_advice", run_out_of_memory)

    assert case.advice(api).status_code == 404
    assert "MemoryError" in api.get(case.url).json()["learning_off"]


@pytest.mark.parametrize(
    ("details", "readers", "reason"),
    [({"split": Split.VALIDATION}, 1, "measures the model"), ({"unassisted": True}, 1, "unaided"), ({}, 2, "blinded")],
)
def test_help_is_withheld_where_it_would_bias_a_measurement(make_case, project, api, details, readers, reason):
    project.readers_per_scan = readers
    project.save()
    case = make_case(**details)

    assert reason in api.get(case.url).json()["withheld"]
    for response in (
        api.post(f"{case.url}gestures/", click(case)),
        api.post(f"{case.url}advice/"),
        api.get(f"{case.url}advice/"),
    ):
        assert response.status_code == 403
        assert reason in response.json()["detail"]


def test_a_held_out_patients_lungs_still_get_help(make_case, api):
    case = make_case(split=Split.TEST)

    assert api.get(case.url.replace("lesions", "lungs")).json()["withheld"] == ""


def test_only_its_reader_gets_help_with_a_reading(case, project):
    colleague, stranger = client_of(make_user("colleague", project, Role.REVIEWER)), client_of(make_user("stranger"))

    assert colleague.get(f"{case.url}advice/").status_code == 403
    assert stranger.post(f"{case.url}gestures/", click(case)).status_code == 404


def test_a_click_is_turned_away_at_once_while_the_worker_is_down_or_starting(case, api):
    down = api.post(f"{case.url}gestures/", click(case))
    Worker.objects.create(name="one", queue=Queue.INTERACTIVE, ready=False, alive_at=timezone.now())

    assert (down.status_code, down.json()["detail"]) == (503, "The interactive worker is not running.")
    assert api.get(case.url).json()["gestures_off"] == "The interactive worker is starting."


def test_an_answer_that_came_too_late_is_not_taken_for_the_next_one(workers, case, api, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr(calls, "PATIENCE_SECONDS", 0)
        late = api.post(f"{case.url}gestures/", click(case, label=1))

    answer = api.post(f"{case.url}gestures/", click(case, label=2))

    assert (late.status_code, late.json()["detail"]) == (503, "The interactive worker did not answer.")
    assert case.unpacked(answer.json()["labels"]).max() == 2


def test_readers_share_nothing_and_the_longest_unused_scan_makes_room(case, project, monkeypatch):
    monkeypatch.setattr(loaded.OpenScan, "nbytes", loaded.MOST_SCAN_BYTES // 2)
    layer = project.layer("lesions")
    readings = [open_reading(case.scan, make_user(name, project, Role.READER)) for name in "abc"]

    first, second, third = (loaded.open_layer(reading, layer) for reading in readings)

    assert first is not second
    assert loaded.open_layer(readings[2], layer) is third
    assert loaded.open_layer(readings[0], layer) is not first
    assert len(loaded.open_scans) == 2
