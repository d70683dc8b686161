import io

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from annotator.administration.label_changes import add_label, merge_label
from annotator.administration.layer_changes import change_layer
from annotator.annotation.finishing import finish_reading, reopen_reading, set_exclusion
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.annotation.unreviewed import declare_absent
from annotator.jobs.kinds import SCORE
from annotator.jobs.models import Job
from annotator.projects.models import Role
from annotator.reports.overlays import MASK_RGB, TRUTH_RGB
from annotator.reports.scoring import score_readings
from annotator.scans.models import Split
from imaging.masks import pack_slice
from tests.annotator.reports.work import (
    block,
    confirmed_scan,
    corrected_scan,
    propose,
    read_scan,
    record_iteration,
    score,
)
from tests.factories import add_scan, client_of, make_user


def figures(api, project):
    return api.get(f"/api/projects/{project.pk}/dashboard/").json()


def behind(api, project, **query):
    rows = api.get(f"/api/projects/{project.pk}/dashboard/scans/", query).json()["results"]
    return [(row["name"], row["value"]) for row in rows]


def test_an_empty_project_has_only_iteration_zero_and_no_forecast(api, project):
    shown = figures(api, project)
    assert [(c["number"], c["effort"], c["validation"]) for c in shown["iterations"]] == [(0, {}, None)]
    assert (shown["worst"], shown["forecast"]["fits"], shown["forecast"]["minutes_left"]) == ([], [], None)


def test_minutes_are_grouped_by_iteration_apart_from_unassisted_and_sampled_scans(api, project, lead):
    for name, minutes in {"a": 10, "b": 20}.items():
        corrected_scan(project, lead, name, proposed=block(5), final=block(5), minutes=minutes)
    read_scan(add_scan(project, name="unaided", unassisted=True), lead, block(5), minutes=90)
    read_scan(add_scan(project, name="sampled", split=Split.VALIDATION), lead, block(5), minutes=1)
    record_iteration(project, {})
    corrected_scan(project, lead, "c", proposed=block(5), final=block(5), minutes=4)

    shown = figures(api, project)

    assert [column["effort"]["minutes"] for column in shown["iterations"]] == [
        {"count": 2, "mean": 15, "sd": pytest.approx(50**0.5)},
        {"count": 1, "mean": 4, "sd": None},
    ]
    assert shown["unassisted"]["minutes"]["mean"] == 90
    assert behind(api, project, chart="effort", iteration=0) == [("b", 20), ("a", 10)]
    assert behind(api, project, chart="effort") == [("unaided", 90)]


def test_validation_dice_has_its_spread_and_says_when_it_is_assisted(api, project):
    first, second = (confirmed_scan(project, name, block(5), split=Split.VALIDATION).patient for name in "ab")
    record_iteration(project, {first: 0.8, second: 0.6})
    record_iteration(project, {first: 0.5, second: 0.5}, assisted=True, accepted=False)

    classical, one, two = (column["validation"] for column in figures(api, project)["iterations"])

    assert classical["dice"]["mean"] == pytest.approx(0.4)
    assert one["dice"] == {"count": 2, "mean": pytest.approx(0.7), "sd": pytest.approx(0.02**0.5)}
    assert (one["assisted"], one["accepted"], two["assisted"], two["accepted"]) == (False, True, True, False)
    assert behind(api, project, chart="validation", iteration=1) == [("b", 0.6), ("a", 0.8)]


def test_proposals_are_scored_by_label_reader_and_site_worst_first(api, project, lead):
    other = make_user("other", project, Role.READER)
    corrected_scan(project, lead, "good", proposed=block(10), final=block(10), site="North")
    corrected_scan(project, other, "poor", proposed=block(10, 2, index=5), final=block(30, 2, index=5), site="South")

    shown = figures(api, project)

    def means(groups):
        return [(group["name"], group["dice"]["mean"]) for group in shown[groups]]

    assert means("by_label") == [("Ground glass", 1), ("Consolidation", 0.5)]
    assert means("by_reader") == [("other", 0.5), ("lead", 1)]
    assert means("by_site") == [("South", 0.5), ("North", 1)]
    assert [(row["name"], row["slice"]) for row in shown["worst"]] == [("poor", 5), ("good", 4)]
    for narrowing in ({"label": 2}, {"reader": "other"}, {"site": "South"}):
        assert behind(api, project, chart="proposals", **narrowing) == [("poor", 0.5)]


def test_excluded_and_reopened_scans_are_left_out(api, project, lead):
    set_exclusion(corrected_scan(project, lead, "a", proposed=block(1), final=block(9), minutes=3).scan, "Motion")
    reopen_reading(corrected_scan(project, lead, "b", proposed=block(1), final=block(9), minutes=3))
    shown = figures(api, project)
    assert (shown["worst"], shown["iterations"][0]["effort"]) == ([], {})


def test_finishing_queues_a_scoring_that_follows_later_changes(api, project, lead, django_capture_on_commit_callbacks):
    scan = add_scan(project)
    propose(scan, block(10))
    with django_capture_on_commit_callbacks(execute=True):
        reading = read_scan(scan, lead, block(30))
    job = Job.objects.of_kind(SCORE).get()
    score_readings(job, lambda *_: None)
    assert behind(api, project, chart="proposals") == [("scan", 0.5)]

    reopen_reading(reading)
    read_scan(scan, lead, block(15))
    score_readings(job, lambda *_: None)
    assert behind(api, project, chart="proposals") == [("scan", 0.8)]
    assert " 0 " in score_readings(job, lambda *_: None)["summary"]


def test_a_score_goes_when_its_layer_is_no_longer_confirmed(project, lead):
    scan, lungs = add_scan(project), project.layer("lungs")
    store_proposal(scan, lungs, block(10), source=Proposal.Source.CLASSICAL)
    reading = read_scan(scan, lead, block(5))
    score(project)
    assert reading.scores.exists()

    reopen_reading(reading)
    save_revision(reading, [SliceEdit("lungs", i, pack_slice(block(0)[i])) for i in range(8)], based_on=reading.head)
    finish_reading(reading, layers=[project.layer("lesions")])
    score(project)
    assert not reading.scores.exists()


def test_scores_are_redone_when_labels_merge_and_survive_a_rename(api, project, lead):
    corrected_scan(project, lead, "a", proposed=block(10, label=2), final=block(30))

    def by_label():
        return [(group["name"], group["dice"]["mean"]) for group in figures(api, project)["by_label"]]

    assert by_label() == [("Ground glass", 0), ("Consolidation", 0)]
    layer = change_layer(project, project.layer("lesions"), name="opacities")
    assert " 0 " in score(project)
    merge_label(project, layer, 2, into=1)
    assert " 1 " in score(project)
    assert by_label() == [("Ground glass", 0.5)]


def test_a_proposed_label_that_the_reader_was_not_offered_is_wrong_only_once_declared_absent(api, project, lead):
    corrected_scan(project, lead, "a", proposed=block(10) + block(20, label=4, index=5), final=block(10))
    add_label(project, project.layer("lesions"), name="Nodule", color="#ffffff")
    score(project)
    assert behind(api, project, chart="proposals") == [("a", 1)]

    declare_absent(project, project.layer("lesions"), 4, project.scans.all())
    score(project)
    assert behind(api, project, chart="proposals") == [("a", 0.5)]


def test_the_forecast_covers_the_whole_scans_left_at_the_measured_pace(api, project, lead):
    for number, minutes in enumerate([8, 9, 10, 10, 11, 12]):
        read_scan(add_scan(project, name=f"done{number}"), lead, block(5), minutes=minutes)
    for name, split in {"a": Split.TRAIN, "b": Split.TRAIN, "c": Split.TEST}.items():
        add_scan(project, name=name, split=split)

    forecast = figures(api, project)["forecast"]

    assert (forecast["readings_left"], forecast["sampled_scans_left"]) == (2, 1)
    assert [fit["name"] for fit in forecast["fits"]] == ["ETSEx", "Exponential"]
    low, expected, high = forecast["minutes_left"]
    assert 12 < low < expected == pytest.approx(20, rel=0.03)
    assert expected < high < 30
    assert len(behind(api, project, chart="forecast")) == 6
    quick = api.get(f"/api/projects/{project.pk}/dashboard/", {"goodness_of_fit": "false"}).json()["forecast"]
    assert ["anderson_darling" in each["fits"][0] for each in (forecast, quick)] == [True, False]


def test_the_number_of_queries_does_not_grow_with_the_project(api, project, lead):
    def grow_and_count(names):
        for name in names:
            reader = make_user(name, project, Role.READER)
            reading = corrected_scan(project, reader, name, proposed=block(5), final=block(9), minutes=2, site=name)
            record_iteration(project, {reading.scan.patient: 0.5})
        with CaptureQueriesContext(connection) as queries:
            figures(api, project)
        return len(queries)

    assert grow_and_count("a") == grow_and_count("bcdef")


def test_the_baseline_is_picked_among_unopened_training_scans_by_a_lead(api, project, lead):
    open_reading(add_scan(project, name="opened"), lead)
    add_scan(project, name="held out", split=Split.TEST)
    fresh = add_scan(project, name="fresh")
    url = f"/api/projects/{project.pk}/baseline/"

    assert client_of(make_user("reader", project, Role.READER)).post(url, {"scans": 1}).status_code == 403
    assert "Only 1 training scan" in api.post(url, {"scans": 2}).json()["detail"]
    assert api.post(url, {"scans": 1}).status_code == 204

    assert behind(api, project, chart="baseline") == [("fresh", None)]
    fresh.refresh_from_db()
    assert open_reading(fresh, lead).ai_layers == []


def test_the_overlay_draws_the_proposal_and_the_final_mask(api, project, lead):
    reading = corrected_scan(project, lead, "a", proposed=block(30), final=np.roll(block(30), 20, axis=1))
    response = api.get(f"/api/readings/{reading.pk}/overlay/", {"layer": "lesions", "slice": 3})
    picture = np.asarray(Image.open(io.BytesIO(response.content)))
    proposal_rows, final_rows = (np.nonzero((picture == rgb).all(axis=-1))[0] for rgb in (MASK_RGB, TRUTH_RGB))
    assert proposal_rows.min() / len(picture) == pytest.approx(20 / 64, abs=0.01)
    assert final_rows.min() / len(picture) == pytest.approx(40 / 64, abs=0.01)
    assert api.get(f"/api/readings/{reading.pk}/overlay/", {"layer": "lesions", "slice": 8}).status_code == 404


def test_a_blinded_reader_reaches_no_other_readers_mask_score_or_time(project, lead):
    project.readers_per_scan, project.share_proposal_when_blinded = 2, True
    project.save()
    theirs = corrected_scan(project, lead, "a", proposed=block(10), final=block(30), minutes=5)
    api = client_of(make_user("blinded", project, Role.READER))

    shown = figures(api, project)

    assert shown["worst"] == shown["by_reader"] == shown["by_label"] == []
    assert behind(api, project, chart="proposals", reader="lead") == []
    assert behind(api, project, chart="effort", iteration=0) == []
    assert api.get(f"/api/readings/{theirs.pk}/overlay/", {"layer": "lesions", "slice": 3}).status_code == 404


def test_a_simulated_reading_never_counts_among_peoples_figures(api, project, lead):
    reading = corrected_scan(project, lead, "a", proposed=block(10), final=block(30), minutes=5)
    Reading.objects.filter(pk=reading.pk).update(source=Reading.Source.SIMULATED)
    shown = figures(api, project)
    assert (shown["worst"], shown["iterations"][0]["effort"]) == ([], {})


def test_postgresql_compiles_no_query(db):
    """It takes effect in the run on PostgreSQL."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SHOW jit")
            assert cursor.fetchone() == ("off",)
