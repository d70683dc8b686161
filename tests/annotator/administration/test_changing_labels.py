import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading, store_confirmed
from annotator.annotation.marks import read_marks
from annotator.annotation.models import Proposal, Reading, Revision, SliceVersion, WorkSpan
from annotator.annotation.proposals import proposal_mask, store_proposal
from annotator.annotation.truth import load_reading, truth_mask, truths
from annotator.audit.models import Event
from annotator.projects.models import Role
from annotator.review.decisions import approve
from annotator.scans.models import Scan
from annotator.worklist.next_scan import next_scan
from imaging.errors import InputError
from imaging.masks import IGNORE, labels_of
from tests.factories import client_of, make_project, make_user
from tests.teamwork import add_tiny_scans, band, read

LIVER = {"name": "liver", "labels": [{"value": 1, "name": "Liver", "color": "#e69f00"}]}


def truth_row(project, scan=0):
    """Columns 0, 4 and 8 of the lesions' truth."""
    layer = project.layer("lesions")
    return truth_mask(truths(project, layer)[scan], layer)[0, 0, [0, 4, 8]].tolist()


def statuses(project):
    return list(project.scans.order_by("pk").values_list("status", flat=True))


def unreviewed(api, project):
    groups = api.get(f"/api/projects/{project.pk}/unreviewed/").json()
    return {group["label"] or group["layer"]: [scan["name"] for scan in group["scans"]] for group in groups}


def test_no_change_rewrites_history_time_or_authorship(project, readings, layers, ann):
    now = readings[0].edited_at
    WorkSpan.objects.create(reading=readings[0], reader=ann, iteration=0, started_at=now, ended_at=now, seconds=90)
    Reading.objects.update(work_seconds=90)

    def record():
        kept = Reading.objects.values_list("reader", "work_seconds", "head", "finished_at", "edited_at")
        slices = [(*row, bytes(marks)) for *row, marks in SliceVersion.objects.values_list().order_by("pk")]
        return slices, *(
            list(rows.order_by("pk")) for rows in (kept, Revision.objects.values(), WorkSpan.objects.values())
        )

    before = record()
    layers("post", "lesions/labels/", name="Cavity")
    layers("post", "lesions/labels/4/absent/", scans=[readings[0].scan_id])
    layers("patch", "lesions/labels/1/", name="Haze", color="#123456")
    layers("patch", "lesions/labels/", order=[4, 3, 2, 1])
    layers("post", "lesions/labels/2/merge/", into=1)
    layers("patch", "lesions/labels/1/", retired=True)
    layers("post", **LIVER)
    layers("patch", "lungs/", name="chest", recipe="general", retired=True)
    layers("post", "lesions/send-back/", all=True)

    assert record() == before


def test_a_merge_shows_in_marks_proposals_and_truth(project, readings, layers):
    scan = readings[0].scan
    proposal = store_proposal(scan, project.layer("lesions"), band(0, 4, 2), source=Proposal.Source.IMPORTED)

    outcome = layers("post", "lesions/labels/2/merge/", into=1)

    reading = load_reading(readings[0].pk)
    assert np.array_equal(labels_of(read_marks(reading, project.layer("lesions"))), band(0, 8, 1))
    assert np.array_equal(proposal_mask(reading.scan, proposal), band(0, 4, 1))
    assert truth_row(project) == [1, 1, 0]
    assert statuses(project) == ["finished"] * 3
    assert outcome["consequences"] == [
        "A merge is final. In masks, proposals and exports, all of Consolidation becomes Ground glass, coded as "
        "Ground glass opacity (DCM 112120)."
    ]
    assert "no label 2" in layers("patch", "lesions/labels/2/", 400, retired=False)["detail"]


def test_a_label_follows_the_one_it_joined_into_a_second_merge(project, readings, layers):
    layers("post", "lesions/labels/2/merge/", into=1)

    outcome = layers("post", "lesions/labels/1/merge/", into=3)

    assert truth_row(project) == [3, 3, 0]
    assert outcome["summary"] == "Merged label 1 of lesions, 'Ground glass', into label 3, 'Pleural effusion'."


def test_a_retired_label_is_background_until_it_is_restored(api, project, readings, layers, ann):
    layers("patch", "lesions/labels/2/", retired=True)
    assert truth_row(project) == [1, 0, 0]
    read(*add_tiny_scans(project, 1), ann, band(0, 4, 1))

    outcome = layers("patch", "lesions/labels/2/", retired=False)

    assert (truth_row(project), truth_row(project, 3)) == ([1, 2, 0], [1, IGNORE, IGNORE])
    assert unreviewed(api, project) == {"Consolidation": ["case-3"]}
    assert outcome["unreviewed_scans"] == 1


def test_a_label_drawn_after_it_was_declared_absent_is_not_lost_as_background(project, readings, layers, ann):
    layers("post", "lesions/labels/", name="Cavity")
    layers("post", "lesions/labels/4/absent/", all=True)
    reopen_reading(readings[0])
    read(readings[0].scan, ann, band(0, 4, 4))
    layers("patch", "lesions/labels/4/", retired=True)
    reopen_reading(readings[0])
    read(readings[0].scan, ann)

    layers("patch", "lesions/labels/4/", retired=False)

    assert truth_row(project) == [IGNORE] * 3
    assert statuses(project) == ["in_progress", "finished", "finished"]


def test_a_retired_layer_keeps_its_truth_for_when_it_is_restored(project, readings, layers):
    layers("patch", "lungs/", retired=True)
    assert [(layer.name, layer.within) for layer in project.layers] == [("lesions", "")]
    assert truths(project).count() == 3

    layers("patch", "lungs/", retired=False)

    assert project.layer("lesions").within == "lungs"
    assert truths(project).count() == 6


def test_a_new_label_is_unreviewed_until_read_again_or_declared_absent(api, project, readings, layers, ann):
    outcome = layers("post", "lesions/labels/", name="Cavity")
    assert (outcome["unreviewed_scans"], outcome["no_longer_finished"]) == (3, 3)
    assert truth_row(project) == [1, 2, IGNORE]

    layers("post", "lesions/labels/4/absent/", scans=[readings[0].scan_id])
    layers("post", "lesions/send-back/", scans=[readings[1].scan_id])

    assert unreviewed(api, project) == {"Cavity": ["case-2"]}
    assert (truth_row(project), truth_row(project, 1)) == ([1, 2, 0], [1, 2, IGNORE])
    assert next_scan(project, ann) == readings[1].scan_id
    with pytest.raises(InputError, match="2 slices are not confirmed yet in the layer lesions"):
        finish_reading(load_reading(readings[1].pk))
    read(readings[1].scan, ann, band(8, 9, 4))
    assert statuses(project) == ["finished", "finished", "in_progress"]
    assert truth_row(project, 1) == [0, 0, 4]


def test_a_new_layer_goes_back_to_the_readers_and_leaves_the_other_truths(api, project, readings, layers, ann):
    assert layers("post", **LIVER)["unreviewed_scans"] == 3
    assert unreviewed(api, project) == {"liver": ["case-0", "case-1", "case-2"]}

    layers("post", "liver/send-back/", all=True)

    assert (unreviewed(api, project), truth_row(project)) == ({}, [1, 2, 0])
    read(Scan.objects.get(pk=next_scan(project, ann)), ann)
    assert statuses(project) == ["finished", "in_progress", "in_progress"]


def test_an_imported_mask_can_be_declared_free_of_a_label_but_has_no_reader_to_go_back_to(api, project, layers):
    (scan,) = add_tiny_scans(project, 1)
    store_confirmed(scan, {"lesions": band(0, 4)}, source=Reading.Source.IMPORTED)
    layers("post", "lesions/labels/", name="Cavity")

    assert layers("post", "lesions/send-back/", all=True)["summary"].endswith("of 0 scans.")
    assert (statuses(project), unreviewed(api, project)) == (["new"], {"Cavity": ["case-0"]})
    assert layers("post", "lesions/labels/4/absent/", all=True)["newly_finished"] == 1


def test_a_scan_that_was_sent_back_needs_a_new_approval(project, readings, layers, lead, ann):
    change_settings(project, {"needs_review": True})
    for reading in readings[:2]:
        approve(load_reading(reading.pk), lead, revision=reading.head)
    assert layers("post", "lesions/labels/", name="Cavity")["unreviewed_scans"] == 3

    layers("post", "lesions/send-back/", scans=[readings[0].scan_id])
    layers("post", "lesions/labels/4/absent/", all=True)
    read(readings[0].scan, ann, band(8, 9, 4))

    assert statuses(project) == ["in_review", "finished", "in_review"]


def test_a_dry_run_says_what_would_happen_and_leaves_no_trace(project, readings, layers):
    before, jobs, events = layers("get"), project.jobs.count(), Event.objects.count()

    outcome = layers("post", "lesions/labels/", name="Cavity", dry_run=True)

    assert "3 finished scans unreviewed" in outcome["consequences"][0]
    assert (layers("get"), project.jobs.count(), Event.objects.count()) == (before, jobs, events)
    assert (outcome["state"], statuses(project)) == (before["state"], ["finished"] * 3)


@pytest.mark.parametrize(
    ("body", "role"),
    [
        ({"name": "Solid nodule"}, ""),
        ({"name": "GGO", "role": "ground_glass"}, "ground_glass"),
        ({"name": "ground glass"}, "ground_glass"),
        ({"color": "#ffffff"}, "ground_glass"),
    ],
)
def test_a_rename_clears_the_coded_meaning_unless_it_is_given_again(project, layers, body, role):
    summary = layers("patch", "lesions/labels/1/", **body)["summary"]

    assert project.layer("lesions").labels[0].role == role
    assert ("from Ground glass opacity (DCM 112120) to none" in summary) == (not role)


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("patch", "lesions/labels/1/", {"role": "tumour"}, "no coded meaning 'tumour'"),
        ("patch", "lesions/labels/1/", {"name": "CONSOLIDATION"}, "already has a label"),
        ("patch", "lesions/labels/1/", {"name": " "}, "needs a name"),
        ("patch", "lesions/labels/1/", {"colour": "#ffffff"}, "no field 'colour'"),
        ("patch", "lesions/labels/1/", {"value": 9}, "no field 'value'"),
        ("patch", f"lesions/labels/{10**30}/", {"name": "A"}, "has no label"),
        ("post", "lesions/labels/", {"name": "A", "color": "red"}, "like #e69f00"),
        ("post", "lesions/labels/", {"name": "A", "value": 2}, "belongs to another label"),
        ("post", "lesions/labels/1/merge/", {"into": 1}, "into itself"),
        ("patch", "lesions/labels/", {"order": [1, 1, 2]}, "Name each label"),
        ("post", "lesions/labels/1/absent/", {}, "either some scans, or all"),
        ("post", "lesions/labels/1/absent/", {"scans": [999]}, "no scan 999"),
        ("patch", "lungs/", {"within": "lesions"}, "within itself"),
        ("patch", "lungs/", {"within": "heart"}, "no layer 'heart'"),
        ("patch", "lungs/", {"name": "lesions"}, "already a layer"),
        ("patch", "lungs/", {"name": "images"}, "choose another name"),
        ("patch", "lesions/", {"recipe": "lungs"}, "Only one layer"),
        ("patch", "lesions/", {"labels": []}, "no field 'labels'"),
        ("patch", "", {"order": ["lungs"]}, "Name each layer"),
        ("post", "", LIVER | {"recipe": "liver"}, "no recipe 'liver'"),
    ],
)
def test_a_faulty_change_is_refused_with_the_cause(layers, method, path, body, cause):
    before = layers("get")

    assert cause in str(layers(method, path, 400, **body)).replace("\\'", "'")
    assert layers("get") == before


def test_the_last_label_and_the_last_layer_stay(layers):
    layers("post", "lungs/labels/2/merge/", into=1)
    layers("patch", "lesions/", retired=True)

    assert "at least one label" in layers("patch", "lungs/labels/1/", 400, retired=True)["detail"]
    assert "at least one layer" in layers("patch", "lungs/", 400, retired=True)["detail"]


def test_a_retired_label_whose_name_was_taken_comes_back_under_another(project, layers):
    layers("patch", "lesions/labels/2/", retired=True)
    layers("post", "lesions/labels/", name="Consolidation")

    layers("patch", "lesions/labels/2/", 400, retired=False)
    layers("patch", "lesions/labels/2/", retired=False, name="Dense")

    assert [(label.value, label.name) for label in project.layer("lesions").labels[1::2]] == [
        (2, "Dense"),
        (4, "Consolidation"),
    ]


def test_the_audit_log_says_who_changed_which_from_what_to_what(api, project, readings, layers):
    last_before = Event.objects.latest("pk").pk
    layers("patch", "lesions/labels/3/", name="Fluid", color="#000000", role="effusion")
    layers("patch", "lungs/", name="chest")
    layers("patch", "lesions/", recipe="general", within="")
    layers("patch", order=["lesions", "chest"])
    layers("post", "lesions/labels/", name="Cavity", color="#ffffff")
    layers("post", "lesions/labels/4/absent/", scans=[readings[1].scan_id])
    api.patch(f"/api/projects/{project.pk}/", {"name": "Trial", "auto_train": True})

    events = Event.objects.filter(project=project, pk__gt=last_before).order_by("pk")
    assert {event.user.username for event in events} == {"lead"}
    assert [event.text for event in events] == [
        "Renamed label 3 of lesions from 'Pleural effusion' to 'Fluid'. "
        "Changed the colour of label 3 of lesions, 'Fluid', from #cc79a7 to #000000.",
        "Renamed the layer lungs to chest.",
        "Changed the recipe of lesions from lung_lesions to general. "
        "Changed what lesions lies within from chest to no layer.",
        "Reordered the layers from chest, lesions to lesions, chest.",
        "Added a label to lesions: 4 'Cavity', colour #ffffff, coded meaning none.",
        f"Declared label 4 of lesions, 'Cavity', absent from 1 scan. Their numbers: {readings[1].scan_id}.",
        "Changed the project's name from 'Study' to 'Trial'",
    ]


def test_a_change_based_on_what_another_lead_has_changed_since_is_refused(project, layers):
    seen = layers("get")["state"]
    other = client_of(make_user("other", project, Role.LEAD))
    other.patch(f"/api/projects/{project.pk}/layers/lesions/labels/1/", {"name": "Nodule", "based_on": seen})

    layers("post", "lesions/labels/1/merge/", 409, into=2, based_on=seen)

    assert project.layer("lesions").labels[0].name == "Nodule"


def test_changes_make_no_more_queries_with_more_scans(api, lead):
    def queries(scans):
        project = make_project(f"Of {scans}", lead=lead)
        ids = [read(scan, lead, band(0, 4, 2)).scan_id for scan in add_tiny_scans(project, scans)]
        counts = []
        for method, path, body in (
            ("post", "layers/lesions/labels/", {"name": "Cavity"}),
            ("get", "unreviewed/", None),
            ("post", "layers/lesions/labels/4/absent/", {"scans": ids[::2]}),
            ("patch", "layers/lesions/labels/4/", {"retired": True}),
            ("patch", "layers/lesions/labels/4/", {"retired": False}),
            ("post", "layers/lesions/labels/2/merge/", {"into": 1}),
            ("post", "layers/", LIVER),
            ("post", "layers/liver/send-back/", {"all": True}),
        ):
            with CaptureQueriesContext(connection) as made:
                assert getattr(api, method)(f"/api/projects/{project.pk}/{path}", body).status_code < 300
            counts.append(len(made))
        return counts

    assert queries(2) == queries(8)
