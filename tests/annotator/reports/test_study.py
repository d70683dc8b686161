import numpy as np
import pytest
from playwright.sync_api import expect

from annotator.administration.deleting import delete_patients
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Proposal, Reading
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.reports.study.planning import record_study
from annotator.reports.study.reader import read_simulated
from annotator.scans.models import Patient, Split
from imaging.errors import InputError
from tests.annotator.reports.work import block, confirmed_scan, propose
from tests.factories import add_scan, log_in, make_project, phantom_case, run_jobs


def test_a_study_needs_a_finished_training_scan_for_each_iteration(project):
    confirmed_scan(project, "a", block(5))
    with pytest.raises(InputError, match="for each iteration: 2, and the project has 1"):
        record_study(project, iterations=2)
    assert Project.objects.count() == 1


def test_the_simulated_reader_counts_only_what_the_proposal_left_to_do(project):
    truth = block(20) + block(20, index=4)
    source = confirmed_scan(project, "a", truth)
    scan = add_scan(make_project("Copy", simulated=True))
    propose(scan, block(20))

    read_simulated(scan, source)

    reading = scan.readings.get()
    assert np.array_equal(read_truth(reading, scan.project.layer("lesions")), truth)
    effort = reading.simulated
    assert (effort.slices, effort.unaided_slices) == (1, 2)
    assert 0 < effort.contour_mm == pytest.approx(effort.unaided_contour_mm / 2)


def test_the_simulated_reader_takes_each_layer_from_the_reading_that_holds_its_truth(project):
    source = confirmed_scan(project, "a", block(20))
    store_confirmed(source, {"lungs": block(40)}, source=Reading.Source.CONSENSUS)
    scan = add_scan(record_study(project, iterations=1).project)

    read_simulated(scan, source)

    found = [read_truth(scan.readings.get(), layer) for layer in scan.project.layers]
    assert np.array_equal(found, [block(40), block(20)])


def test_a_study_runs_in_its_own_project_with_counts_and_no_minutes(page, live_server, project, lead):
    for seed, split in enumerate([Split.VALIDATION, *[Split.TRAIN] * 4]):
        volume, masks = phantom_case(seed)
        # One scan has no lung mask, so the study keeps to the lesions.
        kept = masks if seed else {"lesions": masks["lesions"]}
        store_confirmed(add_scan(project, volume, name=f"p{seed}", split=split), kept, source=Reading.Source.IMPORTED)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/reports/")
    page.get_by_label("Iterations").fill("2")
    page.get_by_label("Seconds of training each").fill("1")
    page.get_by_role("button", name="Start a simulated study").click()
    expect(page.locator("#simulated")).to_contain_text("A simulated reader")

    run_jobs(Queue.REPORTS)

    assert list(Job.objects.filter(state=Job.State.FAILED).values_list("message")) == []
    expect(page.locator("#dice-chart .point")).to_have_count(3)
    proposers = Proposal.objects.filter(readings__scan__patient__split=Split.TRAIN).values("model").distinct()
    expect(page.locator("#effort-chart .point")).to_have_count(proposers.count())
    expect(page.locator('[data-row="contour_cm"][data-iteration="unassisted"]')).to_contain_text("4 scans")
    expect(page.locator("#iterations")).not_to_contain_text("Minutes")
    expect(page.locator("#by-reader")).to_contain_text("Simulated reader")
    page.locator("#by-reader .bar").click()
    expect(page.locator("#behind-rows tr")).to_have_count(4)
    study = Project.objects.get(simulated=True)
    assert (study.name, [layer.name for layer in study.layers]) == ("Study (simulated)", ["lesions"])
    assert list(study.iterations.values_list("scans", flat=True)) == [2, 3]
    readings = Reading.objects.filter(scan__project=study)
    assert set(readings.values_list("source", "work_seconds")) == {(Reading.Source.SIMULATED, 0)}
    project.refresh_from_db()
    assert project.iteration == 0
    assert not Reading.objects.filter(scan__project=project).exclude(source=Reading.Source.IMPORTED).exists()

    delete_patients(project, project.patients.filter(name="p1"))
    assert not Patient.objects.filter(name="p1").exists()
