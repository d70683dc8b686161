import pytest

from annotator.administration.settings_changes import change_settings
from annotator.annotation.finishing import finish_reading, reopen_reading
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Decision
from annotator.annotation.readings import open_reading
from annotator.jobs.kinds import BUILD_CONSENSUS, Queue
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from imaging.layers import LESIONS
from imaging.masks import IGNORE
from tests.factories import run_jobs
from tests.teamwork import band, read, save, truth_reading


@pytest.fixture
def readings(transactional_db, project, scan, readers):
    change_settings(project, {"readers_per_scan": 3})
    return [read(scan, reader, band(start, start + 8)) for reader, start in zip(readers, (0, 2, 4), strict=True)]


def test_agreement_is_measured_by_itself_and_dropped_when_a_reading_reopens(api, project, readings):
    run_jobs(Queue.IMPORTS)
    url = f"/api/projects/{project.pk}/agreement/"

    lesions = [
        (pair["first_reader"], pair["second_reader"], pair["dice"], pair["kappa"])
        for pair in api.get(url).json()
        if pair["layer"] == LESIONS
    ]

    assert lesions == [("ann", "bob", 0.75, 0.5), ("ann", "cat", 0.5, 0), ("bob", "cat", 0.75, 0.5)]
    (row,) = api.get(f"/api/projects/{project.pk}/review/").json()["results"]
    assert row["dice"] == {LESIONS: pytest.approx(2 / 3)}
    reopen_reading(readings[0])
    assert {pair["first_reader"] for pair in api.get(url).json()} == {"bob"}


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_a_consensus_becomes_the_truth_once_however_often_its_job_runs(api, scan, readings, method):
    job = api.post(f"/api/scans/{scan.pk}/consensus/", {"method": method}).json()
    run_jobs(Queue.IMPORTS)
    Job.objects.filter(pk=job["id"]).update(state=Job.State.QUEUED)
    run_jobs(Queue.IMPORTS)

    scan.refresh_from_db()
    truth = truth_reading(scan)
    assert (scan.status, truth.source, truth.head, Decision.objects.count()) == ("finished", "consensus", 1, 1)
    assert (read_truth(truth, scan.project.layer(LESIONS)) == band(2, 10)).all()


def test_where_two_readers_disagree_the_consensus_is_unsure(api, scan, readings):
    reopen_reading(readings[2])

    assert api.post(f"/api/scans/{scan.pk}/consensus/", {"method": "staple"}).status_code == 400
    assert "still with cat" in api.post(f"/api/scans/{scan.pk}/consensus/", {"method": "majority"}).text
    api.post(f"/api/scans/{scan.pk}/consensus/", {"method": "majority", "end_readings": True})
    run_jobs(Queue.IMPORTS)

    expected = band(0, 2, IGNORE) + band(2, 8) + band(8, 10, IGNORE)
    assert (read_truth(truth_reading(scan), scan.project.layer(LESIONS)) == expected).all()


def test_layers_taken_over_before_blinding_count_in_no_agreement_and_cast_no_vote(
    transactional_db, api, project, scan, readers
):
    first = open_reading(scan, readers[0])
    save(first, "lungs", band(0, 8))
    finish_reading(first, layers=[project.layer("lungs")])
    second = open_reading(project.scans.get(), readers[1])
    save(second, LESIONS, band(0, 4))
    change_settings(project, {"readers_per_scan": 2})
    save(first, LESIONS, band(0, 2))
    for reading in project.scans.get().readings.all():
        finish_reading(reading)

    measured = api.get(f"/api/scans/{scan.pk}/agreement/").json()
    api.post(f"/api/scans/{scan.pk}/consensus/", {"method": "majority", "end_readings": True})
    run_job(Job.objects.of_kind(BUILD_CONSENSUS).get().pk)

    assert [(each["layer"], each["dice"]) for each in measured] == [(LESIONS, pytest.approx(2 / 3))]
    assert (truth_reading(scan).source, truth_reading(scan, "lungs")) == ("consensus", None)
