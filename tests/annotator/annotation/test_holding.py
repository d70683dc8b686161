import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading
from annotator.annotation.holding import holders
from annotator.annotation.readings import copy_reading, open_reading
from annotator.annotation.work_time import record_work
from annotator.audit.models import Event
from annotator.projects.models import Role
from annotator.review.consensus import build_consensus
from annotator.review.decisions import approve, ask_for_consensus, send_back
from annotator.worklist.assigning import assign
from annotator.worklist.next_scan import next_scan
from imaging.errors import InputError
from tests.factories import client_of, make_user
from tests.teamwork import add_tiny_scans, band, read, save, truth_reading


@pytest.fixture
def scan(project):
    return add_tiny_scans(project, 1)[0]


@pytest.fixture
def ann(project):
    return make_user("ann", project, Role.READER)


@pytest.fixture
def bob(project):
    return make_user("bob", project, Role.READER)


def held(project):
    return dict(holders(project).values_list("reader__username", "state"))


def status(scan):
    scan.refresh_from_db()
    return scan.status


def rows(project, user, query=""):
    return client_of(user).get(f"/api/projects/{project.pk}/worklist/?{query}").json()["results"]


def logged():
    return list(Event.objects.values_list("text", flat=True))


def test_a_lead_who_only_looks_takes_no_place_but_one_who_starts_reading_does(project, scan, lead, ann):
    (second,) = add_tiny_scans(project, 1)
    open_reading(scan, lead)
    assert (next_scan(project, lead, after=scan.pk, ahead=True), held(project)) == (None, {})

    assert next_scan(project, lead) == second.pk
    assert next_scan(project, lead, after=second.pk, ahead=True) == scan.pk
    assert next_scan(project, ann) is None


def test_reassigning_a_begun_scan_moves_it_and_keeps_the_draft(project, scan, lead, ann, bob):
    draft = read(scan, ann, finish=False)

    said = assign(project, project.scans.all(), [bob.pk])
    save(draft, "lesions", band(0, 2))

    assert said["notes"] == ["What ann had begun is kept, and can be continued from a copy."]
    assert (next_scan(project, ann), next_scan(project, bob)) == (None, scan.pk)
    assert [(each["name"], each["state"]) for each in rows(project, lead)[0]["readers"]] == [
        ("ann", "draft"),
        ("bob", "assigned"),
    ]
    assert Event.objects.get(text="Assigned the scan from ann to bob").scan_id == scan.pk


def test_a_reader_who_draws_on_in_a_scan_that_went_to_the_pool_takes_it_again(project, scan, ann):
    draft = read(scan, ann, finish=False)
    assign(project, project.scans.all(), [])
    assert held(project) == {}

    save(draft, "lesions", band(0, 2))

    assert held(project) == {"ann": "reading"}


def test_a_draft_that_is_only_offered_again_does_not_keep_its_scan(project, scan, ann, bob):
    read(scan, ann, finish=False)
    assign(project, project.scans.all(), [])
    next_scan(project, ann)

    read(scan, bob, finish=False)

    assert held(project) == {"ann": "reserved"}


def test_the_log_says_what_others_lost_by_a_finish(project, scan, ann, bob):
    draft = read(scan, ann, finish=False)
    assign(project, project.scans.all(), [bob.pk])
    finish_reading(draft)
    assert logged()[0].endswith("at revision 1, which took the scan from bob")

    read(scan, bob)

    assert logged()[0].endswith(f"which replaced lungs, lesions in ann's reading {draft.pk} as the truth")


def test_returning_the_reading_of_someone_who_left_takes_the_scan_from_nobody(api, project, scan, lead, ann, bob):
    reading = open_reading(scan, ann)
    save(reading, "lungs", band(0, 8))
    finish_reading(reading, layers=[project.layer("lungs")])
    api.delete(f"/api/projects/{project.pk}/members/{ann.pk}/")
    read(scan, bob, finish=False)

    send_back(reading, lead, revision=reading.head, note="Too narrow")

    assert held(project) == {"bob": "reading"}


def test_a_reading_that_was_returned_and_finished_again_is_not_returned_by_reopening(project, scan, lead, ann):
    reading = read(scan, ann)
    send_back(reading, lead, revision=reading.head, note="Too narrow")
    finish_reading(reading)

    reopen_reading(reading)

    assert (held(project), truth_reading(scan)) == ({"ann": "reading"}, reading)


def test_a_finished_scan_is_not_called_assigned(project, scan, ann, bob):
    read(scan, ann)
    with pytest.raises(InputError, match="Nothing was assigned"):
        assign(project, project.scans.all(), [bob.pk])
    add_tiny_scans(project, 1)

    said = assign(project, project.scans.all(), [bob.pk])

    assert (said["summary"], said["notes"][0][:16]) == ("Gave 1 scan to bob.", "Left out 1 scan:")


def test_a_deactivated_reader_is_not_offered_and_gets_back_only_what_nobody_took(api, project, scan, ann, bob):
    (other,) = add_tiny_scans(project, 1)
    for each in (scan, other):
        read(each, ann, finish=False)
    ann.is_active = False
    ann.save()

    assert [each.username for each in api.get(f"/projects/{project.pk}/").context["team"]] == ["bob", "lead"]
    with pytest.raises(InputError, match="active members"):
        assign(project, project.scans.all(), [ann.pk])
    assert next_scan(project, bob) == scan.pk
    ann.is_active = True
    ann.save()
    assert set(holders(project).values_list("scan", "reader")) == {(scan.pk, bob.pk), (other.pk, ann.pk)}


def test_a_scan_whose_truth_was_reopened_by_someone_who_left_goes_to_an_earlier_reader(api, project, scan, ann, bob):
    first = read(scan, ann)
    reopen_reading(read(scan, bob, band(0, 4)))
    api.delete(f"/api/projects/{project.pk}/members/{bob.pk}/")

    assert next_scan(project, ann) == scan.pk
    assert open_reading(scan, ann).status == "open"
    finish_reading(first)
    assert (status(scan), truth_reading(scan)) == ("finished", first)
    assert "Removed bob, a reader, from the project" in logged()


def test_a_reading_returned_after_a_consensus_reaches_its_reader(project, scan, lead, ann, bob):
    project = change_settings(project, {"readers_per_scan": 2})
    first, second = read(scan, ann, band(0, 2)), read(scan, bob, band(0, 3))
    merged = build_consensus(ask_for_consensus(project.scans.get(), lead, method="majority"), lambda *_: None)

    send_back(first, lead, revision=first.head, note="Too narrow")

    assert (next_scan(project, ann), truth_reading(scan).source) == (scan.pk, "consensus")
    finish_reading(first)
    assert (status(scan), held(project)) == ("in_review", {})
    assert (
        f"Merged ann's reading {first.pk}, bob's reading {second.pk} by Majority into the consensus reading "
        f"{merged['reading']} at revision 1: lungs with 0 voxels marked and 0 unsure, "
        "lesions with 64 voxels marked and 32 unsure"
    ) in logged()


def test_the_log_names_the_scans_whose_truth_a_setting_changed(project, scan, lead, ann, bob):
    add_tiny_scans(project, 1)
    read(scan, ann)
    project = change_settings(project, {"readers_per_scan": 2})
    read(scan, bob)

    change_settings(project, {"readers_per_scan": 1})

    events = Event.objects.filter(text__endswith="by the change of settings").values_list("scan", "text")
    assert [(pk, text.split()[0]) for pk, text in events] == [(scan.pk, "Set"), (scan.pk, "Withdrew")]


def test_a_decision_ends_others_readings_only_on_purpose(project, scan, lead, ann, bob):
    project = change_settings(project, {"readers_per_scan": 2})
    first, _ = read(scan, ann), read(scan, bob, finish=False)

    with pytest.raises(InputError, match="still with bob"):
        approve(first, lead, revision=first.head)
    assert (status(scan), held(project), first.decisions.count()) == ("in_progress", {"bob": "reading"}, 0)

    approve(first, lead, revision=first.head, end_readings=True)
    assert (status(scan), held(project)) == ("finished", {})
    assert logged()[0] == f"Approved ann's reading {first.pk} at revision 1, which took the scan from bob"


def test_someone_who_works_alone_is_told_how_to_get_past_review(project, scan, lead):
    project = change_settings(project, {"needs_review": True})
    reading = read(scan, lead)

    with pytest.raises(InputError, match="Invite one in Team, or turn review off"):
        approve(reading, lead, revision=reading.head)
    change_settings(project, {"needs_review": False})

    assert status(scan) == "finished"


@pytest.mark.parametrize("original_finished", [True, False])
def test_a_reviewer_approves_their_own_copy_only_of_finished_work(project, scan, lead, ann, original_finished):
    change_settings(project, {"needs_review": True})
    copy = copy_reading(read(scan, ann, finish=original_finished), lead)
    finish_reading(copy)

    answer = client_of(lead).post(f"/api/readings/{copy.pk}/approve/", {"revision": copy.head, "end_readings": True})

    assert answer.status_code == (201 if original_finished else 400)


def test_a_layer_finished_alone_is_approved_alone_and_a_colleague_reads_the_rest(api, project, scan, lead, ann, bob):
    project = change_settings(project, {"needs_review": True})
    reading = open_reading(project.scans.get(), ann)
    save(reading, "lungs", band(0, 8))
    finish_reading(reading, layers=[project.layer("lungs")])
    assert api.get(f"/api/projects/{project.pk}/review/").json()["results"][0]["readings"][0]["id"] == reading.pk
    assert next_scan(project, bob) is None

    approve(reading, lead, revision=reading.head)

    assert (status(scan), truth_reading(scan, "lungs"), next_scan(project, bob)) == ("in_progress", reading, scan.pk)


def test_approving_one_layer_leaves_a_half_drawn_one_unapproved(project, scan, lead, ann):
    project = change_settings(project, {"needs_review": True})
    reading = open_reading(project.scans.get(), ann)
    save(reading, "lungs", band(0, 8))
    save(reading, "lesions", band(0, 2), [0])
    finish_reading(reading, layers=[project.layer("lungs")])

    approve(reading, lead, revision=reading.head)

    assert (truth_reading(scan, "lungs"), truth_reading(scan), held(project)) == (reading, None, {"ann": "reading"})


def test_the_worklist_shows_measured_time_and_a_blinded_reader_only_their_own(project, scan, lead, ann, bob):
    project = change_settings(project, {"readers_per_scan": 2})
    now, _ = timezone.now(), read(scan, bob)
    span = {"span_id": uuid.uuid4(), "started_at": now - timedelta(seconds=90), "ended_at": now}
    record_work(read(scan, ann), ann, **span)

    assert [(each["name"], each["seconds"]) for each in rows(project, lead)[0]["readers"]] == [
        ("bob", None),
        ("ann", 90),
    ]
    assert [each["name"] for each in rows(project, bob)[0]["readers"]] == ["bob"]
    assert rows(project, bob, f"reader={ann.pk}") == []


def test_role_and_split_changes_are_logged_from_what_to_what(api, project, scan, ann):
    api.put(f"/api/projects/{project.pk}/members/{ann.pk}/", {"role": Role.REVIEWER})
    api.post(f"/api/projects/{project.pk}/splits/", {"scans": [scan.pk], "split": "test"})

    assert logged()[:2] == [
        "Moved the scan's patient from the train split to the test split",
        "Changed ann's role from reader to reviewer",
    ]
