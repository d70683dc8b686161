from dataclasses import replace

import numpy as np
import pytest

from annotator.annotation.models import Proposal
from annotator.annotation.proposals import proposal_mask, store_proposal
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.files import stored_names
from annotator.iterations.in_use import load_model
from annotator.iterations.scheduling import record_iteration
from annotator.iterations.training import run_iteration
from annotator.jobs.kinds import Queue
from annotator.jobs.models import Job
from annotator.scans.models import Split
from annotator.scans.patients import set_split
from imaging.errors import InputError
from imaging.masks import pack_slice
from imaging.metrics.overlap import dice
from tests.annotator.iterations.versions import add_confirmed, offer
from tests.factories import add_scan, phantom_case, run_jobs
from tests.trained import models

pytestmark = pytest.mark.django_db(transaction=True)


def iterate(project):
    job = record_iteration(project, seconds=1)
    run_jobs()
    job.refresh_from_db()
    return job


def sources(scan):
    return dict(scan.proposals.filter(current=True).values_list("layer__name", "source"))


def test_every_scan_is_proposed_unasked_but_for_held_out_lesions(project):
    volume, masks = phantom_case(3, (12, 96, 96))
    training, held_out = add_scan(project, volume), add_scan(project, name="other", split=Split.VALIDATION)

    run_jobs()

    assert sources(training) == {"lungs": "classical", "lesions": "classical"}
    assert sources(held_out) == {"lungs": "classical"}
    assert dice(proposal_mask(training, training.proposals.get(layer__name="lungs")), masks["lungs"], label=1) > 0.9


def test_a_new_model_refreshes_only_proposals_that_nobody_has_started_on(project, lead):
    untouched, begun, imported = (add_scan(project, name=name) for name in ("untouched", "begun", "imported"))
    blank = np.zeros(imported.grid.shape, np.uint8)
    store_proposal(imported, project.layer("lesions"), blank, source=Proposal.Source.IMPORTED)
    run_jobs()
    reading = open_reading(begun, lead)
    save_revision(reading, [SliceEdit("lesions", 0, pack_slice(blank[0]), edited=True)], based_on=reading.head)

    offer(project, {"lesions": models()["lesions"]})
    run_jobs()

    assert sources(untouched) == {"lungs": "classical", "lesions": "model"}
    assert untouched.proposals.count() == 2
    assert sources(begun) == {"lungs": "classical", "lesions": "classical"}
    assert sources(imported) == {"lungs": "classical", "lesions": "imported"}


def test_only_training_patients_and_confirmed_layers_are_learned_from(project):
    trained, validation, test = (add_confirmed(project, n, split, ["lesions"]) for n, split in enumerate(Split))

    job = iterate(project)

    version = project.model_versions.get()
    assert (version.layer.name, version.record["scans"]) == ("lesions", 1)
    assert list(version.patients.all()) == [trained.patient]
    assert version.scores.get().patient == validation.patient
    for scan, split in ((trained, Split.TEST), (validation, Split.TRAIN)):
        with pytest.raises(InputError, match="split is fixed"):
            set_split(scan.patient, split)
    set_split(test.patient, Split.VALIDATION)
    assert run_iteration(job, lambda *_: None)["number"] == project.iterations.get().number == 1
    assert load_model(version).values == [1, 2, 3]


def test_an_iteration_with_nothing_confirmed_names_the_cause_and_can_be_retried(project, api):
    job = iterate(project)
    assert job.state == Job.State.FAILED
    assert "Confirm some slices" in job.message

    add_confirmed(project, 1)
    api.post(f"/api/jobs/{job.pk}/retry/")
    run_jobs(Queue.TRAINING)

    assert api.get(f"/api/jobs/{job.pk}/").data["result"]["scans"] == 1


def test_an_iteration_stopped_at_its_last_moment_records_nothing(project):
    add_confirmed(project, 1)

    def stop_at_the_end(fraction, message):
        if fraction == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_iteration(record_iteration(project, seconds=1), stop_at_the_end)

    assert not project.iterations.exists()
    assert not project.model_versions.exists()
    assert not list(stored_names(f"{project.folder}/models"))


def test_a_scan_without_lungs_is_named_rather_than_silently_left_empty(project):
    volume, _ = phantom_case()
    solid = np.full_like(volume.voxels, -1000)
    solid[:, 12:52, 8:56] = 40
    add_scan(project, replace(volume, voxels=solid), name="abdomen")

    run_jobs()

    assert "abdomen: No lungs were found" in project.jobs.get(title="Proposals").message
