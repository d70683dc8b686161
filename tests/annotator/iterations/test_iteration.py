from dataclasses import replace

import numpy as np
import pytest
from annotator.iterations.recording import judge

from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import proposal_mask, store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.iterations.models import ModelVersion, ValidationScore
from annotator.iterations.scheduling import record_iteration
from annotator.iterations.training import run_iteration
from annotator.iterations.validation import score_patient
from annotator.iterations.versions import active_versions, load_models
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.scans.models import Split
from annotator.scans.patients import set_split
from imaging.errors import InputError
from imaging.masks import IGNORE, pack_slice
from imaging.metrics.overlap import dice
from models_zoo.segment import segment
from tests.factories import add_scan, phantom_case, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def add_confirmed(project, seed, split=Split.TRAIN, layers=("lungs", "lesions"), patient=None):
    volume, masks = phantom_case(seed)
    scan = add_scan(project, volume, name=f"case{seed}", split=split, patient=patient)
    return store_confirmed(scan, {name: masks[name] for name in layers}, source=Reading.Source.IMPORTED)


def iterate(project):
    job = record_iteration(project, seconds=1)
    run_jobs()
    job.refresh_from_db()
    return job


def sources(scan):
    return dict(scan.proposals.filter(current=True).values_list("layer", "source"))


def test_every_scan_is_proposed_unasked_but_for_held_out_lesions(project):
    volume, masks = phantom_case(3, (12, 96, 96))
    training, held_out = add_scan(project, volume), add_scan(project, name="other", split=Split.VALIDATION)

    run_jobs()

    assert sources(training) == {"lungs": "classical", "lesions": "classical"}
    assert sources(held_out) == {"lungs": "classical"}
    assert dice(proposal_mask(training.proposals.get(layer="lungs")), masks["lungs"], label=1) > 0.9


def test_a_new_model_refreshes_only_proposals_that_nobody_has_started_on(project, lead):
    add_confirmed(project, 11)
    untouched, begun, imported = (add_scan(project, name=name) for name in ("untouched", "begun", "imported"))
    blank = np.zeros(imported.grid.shape, np.uint8)
    store_proposal(imported, "lesions", blank, source=Proposal.Source.IMPORTED)
    run_jobs()
    reading = open_reading(begun, lead)
    save_revision(reading, [SliceEdit("lesions", 0, pack_slice(blank[0]), edited=True)], based_on=reading.head)

    job = iterate(project)

    assert "no validation Dice" in job.message
    assert "that of the classical lungs" in job.message, "A second's training cannot match them."
    assert sources(untouched) == {"lungs": "classical", "lesions": "model"}
    assert untouched.proposals.count() == 2
    assert sources(begun) == {"lungs": "classical", "lesions": "classical"}
    assert sources(imported) == {"lungs": "classical", "lesions": "imported"}


def test_only_training_patients_and_confirmed_layers_are_learned_from(project):
    trained, validation, test = (add_confirmed(project, n, split, ["lesions"]) for n, split in enumerate(Split))

    job = iterate(project)

    version = project.model_versions.get()
    assert (version.layer, version.record["scans"]) == ("lesions", 1)
    assert list(version.patients.all()) == [trained.scan.patient]
    assert version.scores.get().patient == validation.scan.patient
    for reading, split in ((trained, Split.TEST), (validation, Split.TRAIN)):
        with pytest.raises(InputError, match="split is fixed"):
            set_split(reading.scan.patient, split)
    set_split(test.scan.patient, Split.VALIDATION)
    assert run_iteration(job, lambda *_: None)["number"] == project.iterations.get().number == 1
    assert load_models([version])["lesions"].values == [1, 2, 3]


def test_a_patient_is_scored_over_the_confirmed_voxels_of_all_their_scans(project):
    readings, proposed, truths = [], [], []
    for seed in (1, 2):
        volume, masks = phantom_case(seed)
        truth = masks["lesions"].copy()
        truth[::2] = IGNORE
        scan = add_scan(project, volume, name=f"date{seed}", patient="one", split=Split.VALIDATION)
        readings.append(store_confirmed(scan, {"lesions": truth}, source=Reading.Source.IMPORTED))
        proposed.append(segment(volume, [project.layer("lesions")], {})["lesions"])
        truths.append(truth)
    add_confirmed(project, 3, layers=["lesions"])
    iterate(project)

    score = score_patient(readings, load_models(project.model_versions.all()), {})["lesions"]

    assert score.previous_dice == pytest.approx(dice(np.concatenate(proposed), np.concatenate(truths)))
    assert not score.assisted


def test_a_worse_model_is_recorded_but_not_used_until_the_lead_chooses_it(project, api):
    patient = add_scan(project, split=Split.VALIDATION).patient
    versions = []
    for number, (new, previous) in enumerate([(0.8, 0.6), (0.7, 0.8)], start=1):
        iteration = project.iterations.create(number=number, scans=1, slices=6)
        record = {"notes": [], "seconds": 1, "steps": 20, "settings": {"architecture": "fast"}}
        versions.append(ModelVersion(project=project, iteration=iteration, layer="lesions", record=record))
        judge(versions[-1], [ValidationScore(patient=patient, dice=new, previous_dice=previous, assisted=False)])

    assert [version.accepted for version in versions] == [True, False]
    assert active_versions(project).get() == versions[0]

    api.post(f"/api/projects/{project.pk}/models/{versions[1].pk}/activate/")

    assert active_versions(project).get() == versions[1]


def test_an_iteration_with_nothing_confirmed_names_the_cause_and_can_be_retried(project, api):
    job = iterate(project)
    assert job.state == Job.State.FAILED
    assert "Confirm some slices" in job.message

    add_confirmed(project, 1)
    api.post(f"/api/jobs/{job.pk}/retry/")
    run_jobs(Queue.TRAINING)

    assert api.get(f"/api/jobs/{job.pk}/").data["result"]["slices"] == 8


def test_an_iteration_stopped_at_its_last_moment_records_nothing(project):
    add_confirmed(project, 1)

    def stop_at_the_end(fraction, message):
        if fraction == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_iteration(record_iteration(project, seconds=1), stop_at_the_end)

    assert not project.iterations.exists()
    assert not project.model_versions.exists()


def test_a_scan_without_lungs_is_named_rather_than_silently_left_empty(project):
    volume, _ = phantom_case()
    solid = np.full_like(volume.hu, -1000)
    solid[:, 12:52, 8:56] = 40
    add_scan(project, replace(volume, hu=solid), name="abdomen")

    run_jobs()

    assert "abdomen: No lungs were found" in project.jobs.get(title="Proposals").message
